"""A run as ns-3 can replay it: an ns-2 mobility trace, a map of node numbers and the head schedule."""

import bisect
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bridge import sumo_install
from bridge.api import run
from bridge.mobility.timing import Timing
from bridge.outputs.layout import write_whole
from bridge.outputs.result import Result
from bridge.outputs.tables import line
from bridge.plan import GivenEngines
from bridge.session import Progress
from clustering.arrays import Floats, Ints
from clustering.errors import InputError, RunError
from clustering.options import split_spec
from clustering.snapshot import Snapshot

MOBILITY, NODES, HEADS, RUN = "mobility.tcl", "nodes.csv", "heads.csv", "run"


def export_ns3(
    scenario: str | os.PathLike[str] | None = None,
    engines: GivenEngines | None = None,
    *,
    out: str | os.PathLike[str],
    progress: Progress | None = None,
    **settings: Any,
) -> Path:
    """Run as `run` does, into `out/run`, and write `mobility.tcl`, `nodes.csv` and `heads.csv` beside it."""
    if split_spec(os.fspath(scenario or ""))[0] == "iot-cell":
        raise InputError(
            "The devices of iot-cell do not move, so there is no trace. Give a scenario that moves."
        )
    folder, exporter = Path(out), sumo_install.home() / "tools" / "traceExporter.py"
    if present := [name for name in (MOBILITY, NODES, HEADS) if (folder / name).exists()]:
        raise InputError(f"{folder} already has {present[0]}. Give another folder.")
    if not exporter.is_file():
        raise InputError(f"{exporter} is missing. Install SUMO with its tools.")
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "fcd.xml")
        with trace.open("w", encoding="utf-8") as file:
            nodes = _Nodes(file, progress)
            file.write("<fcd-export>\n")
            result = run(scenario, engines, out=folder / RUN, progress=nodes.record, **settings)
            file.write("</fcd-export>\n")
        options = ["--fcd-input", trace, "--ns2mobility-output", folder.absolute() / MOBILITY]
        command = [sys.executable, exporter, *options, "--orig-ids", "--ignore-gaps"]
        done = subprocess.run(
            list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace"
        )
    if done.returncode:
        raise RunError(f"SUMO's traceExporter failed: {sumo_install.explain_failure(done.stderr)}")
    write_whole(folder / NODES, "".join(map(line, [("node", "vehicle", "begin", "end"), *nodes.rows()])))
    write_whole(folder / HEADS, "".join(map(line, _schedule(result, nodes))))
    return folder


class _Nodes:
    """Writes traceExporter's input. A node's number is its vehicle's key.

    Each record becomes a `setdest`, so it holds where the node is to be at the next instant, and the speed
    that gets it there. With SUMO's own records, nodes would trail behind the vehicles.
    """

    def __init__(self, file: TextIO, progress: Progress | None) -> None:
        self._file, self._progress = file, progress
        self._ids: list[str] = []
        self._state = np.empty((0, 4))  # By key: x, y, and when it was first and last on the road.

    def record(self, timing: Timing, snapshot: Snapshot) -> None:
        keys, xy, interval_s = snapshot.keys, snapshot.position[:, :2], timing.interval_ms / 1000
        new = keys >= len(self._ids)
        speed = np.linalg.norm(xy[~new] - self._state[keys[~new], :2], axis=1) / interval_s
        self._write(snapshot.time_ms - timing.interval_ms, keys[~new], xy[~new], speed)
        self._write(snapshot.time_ms, keys[new], xy[new], np.zeros(new.sum()))
        self._ids += snapshot.ids[new].tolist()
        self._state = np.vstack([self._state, np.full((new.sum(), 4), snapshot.time_s)])
        self._state[keys, :2], self._state[keys, 3] = xy, (snapshot.time_ms + timing.interval_ms) / 1000
        if self._progress:
            self._progress(timing, snapshot)

    def rows(self) -> list[tuple[int, str, float, float]]:
        return list(zip(range(len(self._ids)), self._ids, *self._state[:, 2:].T.tolist(), strict=True))

    def _write(self, time_ms: int, keys: Ints, xy: Floats, speed: Floats) -> None:
        if len(keys):
            records = "".join(
                f'<vehicle id="{key}" x="{x:.2f}" y="{y:.2f}" speed="{pace:.2f}"/>\n'
                for key, (x, y), pace in zip(keys.tolist(), xy.tolist(), speed.tolist(), strict=True)
            )
            self._file.write(f'<timestep time="{time_ms / 1000}">\n{records}</timestep>\n')


def _schedule(result: Result, nodes: _Nodes) -> list[tuple[object, ...]]:
    """`assignments.csv` by node number. An id that was used again belongs to its latest node."""
    bearers = defaultdict(list)
    for node, vehicle, begin, _ in nodes.rows():
        bearers[vehicle].append((begin, node))

    def node_of(vehicle: str, time_s: float) -> int:
        return bearers[vehicle][bisect.bisect(bearers[vehicle], time_s, key=lambda each: each[0]) - 1][1]

    spells = result.assignments.sort_values("begin", kind="stable").itertuples(index=False, name=None)
    return [("engine", "node", "head", "begin", "end")] + [
        (engine, node_of(vehicle, begin), node_of(head, begin), begin, end)
        for engine, vehicle, head, begin, end in spells
    ]
