import re

import numpy as np
import pandas as pd
import pytest

import bridge


def test_ns3_nodes_are_where_the_vehicles_were_and_under_their_heads(tmp_path):
    seen = []
    settings = {"vehicles": 15, "duration": 40, "progress": lambda _, snapshot: seen.append(snapshot)}
    bridge.export_ns3("grid,size=2,block=100", "lowest-id", out=tmp_path, **settings)
    trace = (tmp_path / "mobility.tcl").read_text(encoding="utf-8")
    first = re.findall(r"\((\d+)\) set X_ (\S+)\n\S+ set Y_ (\S+)", trace)
    place = {int(node): np.array([x, y], float) for node, x, y in first}
    orders = np.array(re.findall(r'at (\S+) "\$node_\((\d+)\) setdest (\S+) (\S+) (\S+)"', trace), float)
    for snapshot in seen:
        for key, position in zip(snapshot.keys, snapshot.position, strict=True):
            assert place[key] == pytest.approx(position[:2], abs=0.05)
        for _, node, *goal, speed in orders[orders[:, 0] == snapshot.time_s]:
            way = goal - place[node]
            place[node] += way * min(1, speed / max(np.linalg.norm(way), 1e-9))
    ids = pd.read_csv(tmp_path / "nodes.csv", index_col="node").vehicle
    heads, spells = pd.read_csv(tmp_path / "heads.csv"), bridge.Result(tmp_path / "run").assignments
    assert len(ids) == len(place) > 15
    assert sorted(zip(ids[heads.node], ids[heads["head"]], heads.begin, strict=True)) == sorted(
        zip(spells.vehicle, spells["head"], spells.begin, strict=True)
    )
    with pytest.raises(bridge.InputError, match="already has mobility"):
        bridge.export_ns3(out=tmp_path)


def test_iot_cell_is_refused(tmp_path):
    with pytest.raises(bridge.InputError, match="scenario that moves"):
        bridge.export_ns3("iot-cell,radius=500", "direct", vehicles=300, duration=0.2, out=tmp_path)
