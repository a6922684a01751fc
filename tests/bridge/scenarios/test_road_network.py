import gzip

import numpy as np
import pytest
import sumolib

from bridge import sumo_install
from bridge.scenarios.road_network import (
    boundary,
    load_road_ids,
    load_road_network,
    lon_lat_to_xy,
    street_outlines,
)
from clustering.errors import InputError
from clustering.roads import Turn

BERLIN = sumo_install.home() / "tools/game/DRT/osm.net.xml"


@pytest.fixture(scope="module")
def reference():
    return sumolib.net.readNet(str(BERLIN), withInternal=True)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "grid.net.xml"
    sumo_install.run_tool("netgenerate", ["--grid", "--grid.number=3", "--no-internal-links", "-o", path])
    return path


def test_lanes_and_edges_equal_sumolibs(reference):
    network, ids = load_road_network(BERLIN), load_road_ids(BERLIN)
    assert set(ids.edges) == {edge.getID() for edge in reference.getEdges(withInternal=False)}
    for name, index in ids.lanes.items():
        lane = reference.getLane(name)
        shape = network.lane_points[network.lane_point_start[index] : network.lane_point_start[index + 1]]
        assert (network.lane_length[index], network.lane_speed[index]) == (lane.getLength(), lane.getSpeed())
        assert list(map(tuple, shape)) == lane.getShape()
        assert network.lane_internal[index] == name.startswith(":")
    for name, index in ids.edges.items():
        assert (
            tuple(network.junction_position[network.edge_to[index]])
            == reference.getEdge(name).getToNode().getCoord()
        )


def test_connections_equal_sumolibs(reference):
    network, ids = load_road_network(BERLIN), load_road_ids(BERLIN)
    letters = {Turn.STRAIGHT: "s", Turn.LEFT: "l", Turn.RIGHT: "r", Turn.BACK: "t"}
    names = list(ids.edges)
    assert len(network.connection_from) > 1000
    for index, (before, after) in enumerate(zip(network.connection_from, network.connection_to, strict=True)):
        ways = reference.getEdge(names[before]).getConnections(reference.getEdge(names[after]))
        assert letters[network.connection_turn[index]] in {way.getDirection().lower() for way in ways}
        assert network.connection_signal[index] in {
            network.signal_start[ids.signals[way.getTLSID()]] + way.getTLLinkIndex()
            if way.getTLLinkIndex() >= 0
            else -1
            for way in ways
        }


def test_degrees_become_metres_as_in_sumolib(reference):
    assert lon_lat_to_xy(BERLIN, 13.53, 52.43) == pytest.approx(reference.convertLonLat2XY(13.53, 52.43))
    assert list(boundary(BERLIN)) == reference.getBoundary()
    with pytest.raises(InputError, match="give both in degrees"):
        lon_lat_to_xy(BERLIN, 1200, 600)


def test_a_grid_has_no_degrees(grid):
    with pytest.raises(InputError, match="not geo-referenced"):
        lon_lat_to_xy(grid, 13, 52)


def test_a_two_way_street_is_one_outline(grid):
    outlines = street_outlines(grid)
    assert outlines["street_start"].tolist() == list(range(0, 25, 2))
    assert outlines["junctions"].shape == (9, 2)
    assert (
        np.hypot(*(outlines["street_points"][::2] - outlines["street_points"][1::2]).T).tolist() == [100] * 12
    )


def test_a_packed_network_gives_the_same(grid, tmp_path):
    packed = tmp_path / "grid.net.xml.gz"
    packed.write_bytes(gzip.compress(grid.read_bytes()))
    assert load_road_network(packed).edge_points.tolist() == load_road_network(grid).edge_points.tolist()
    assert not load_road_network(packed).connection_length.any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<routes/>", "not a SUMO network"),
        ("<net><edge", "cut short"),
        ('<net><edge id="a" from="b" to="c"/></net>', "not a complete"),
        ("<net/>", "no roads"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    path = tmp_path / "bad.net.xml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_road_network(path)
