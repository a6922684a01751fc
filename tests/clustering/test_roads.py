import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.errors import InputError
from clustering.fleet import Fleet
from clustering.roads import RoadAhead, RoadNetwork, RoutePool, Turn
from tests.support import road_of, snapshot_of

# Edge 0 comes from the west into a crossroads; 1 leaves east, 2 north, 3 south and 4 west.
CROSSROADS = RoadNetwork.of_segments(
    [(0, 0), (-100, 0), (50, 0), (0, 60), (0, -70)], [1, 0, 0, 0, 0], [0, 2, 3, 4, 1]
)


def test_what_lies_ahead_at_a_crossroads():
    road = road_of(CROSSROADS, [0] * 5, [10, 20, 30, 40, 50], [[0, 1], [0, 2], [0, 3], [0, 4, 0], [0]])
    assert road.distance_to_junction.tolist() == [90, 80, 70, 60, 50]
    assert road.turn.tolist() == [Turn.STRAIGHT, Turn.LEFT, Turn.RIGHT, Turn.BACK, -1]
    assert road.next_edge.tolist() == [1, 2, 3, 4, -1]
    assert road.next_lane_length.tolist() == [50, 60, 70, 100, 0]
    assert road.route_of(3).tolist() == [0, 4, 0]


def test_a_parked_vehicle_keeps_its_place_on_the_edge():
    road = road_of(CROSSROADS, [-1], [25], [[0, 2]])
    assert (road.edge[0], road.distance_to_junction[0], road.in_junction[0]) == (0, 75, False)


def test_only_adjoining_edges_have_a_connection():
    found = CROSSROADS.connection(np.array([0, 4, 1, 1, -1, 4]), np.array([2, 0, 2, -1, 1, 4]))
    assert found.tolist() == [1, 4, -1, -1, -1, -1]


def test_what_is_missing_is_named():
    with pytest.raises(InputError, match="list 'signals'"):
        _ = road_of(CROSSROADS, [0], [0], [[0]]).light


def test_straight_roads_run_through_each_vehicle_along_its_heading():
    road = RoadAhead.straight(snapshot_of({"a": (210, 7, 3, 0), "b": (5, 50, 0, -2)}), blocks=3)
    assert road.distance_to_junction == pytest.approx([190, 50])
    ends = road.network.junction_position[road.network.edge_to[road.route_of(1)]]
    assert ends == pytest.approx(np.array([(5, 0), (5, -200), (5, -400)]))
    assert (road.turn.tolist(), road.light.tolist()) == ([Turn.STRAIGHT] * 2, [-1, -1])
    assert RoadAhead.straight(snapshot_of({})).switch_s.shape == (0,)


ROUTES = st.none() | st.lists(st.integers(0, 99), min_size=1, max_size=6)


@given(st.lists(st.dictionaries(st.sampled_from("abcde"), ROUTES), max_size=30))
def test_the_pool_stays_small_and_never_changes_what_it_gave_out(instants):
    fleet, pool, routes, given_out = Fleet(), RoutePool(), {}, []
    for changes in instants:
        snapshot = snapshot_of(dict.fromkeys(changes, (0, 0)), fleet)
        rows = [row for row, name in enumerate(snapshot.ids) if changes[name] or name not in routes]
        routes = {name: changes[name] or routes.get(name, [0]) for name in snapshot.ids}
        wanted = list(routes.values())
        given_out.append((pool.advance(snapshot, np.array(rows, int), [wanted[row] for row in rows]), wanted))
    for (edges, start, end), wanted in given_out:
        assert [edges[first:last].tolist() for first, last in zip(start, end, strict=True)] == wanted
        assert len(edges) <= 4 * 5 * 6
