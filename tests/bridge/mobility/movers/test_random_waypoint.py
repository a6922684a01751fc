import math

import numpy as np
import pytest

from bridge import InputError
from bridge.mobility.movers.random_waypoint import open_source
from bridge.settings.run import RunSettings


def snapshots(parameters=None, needs=(), **settings):
    given = RunSettings(scenario="random-waypoint", **settings)
    return list(open_source(given, parameters or {}, needs).snapshots())


@pytest.mark.parametrize(("nodes", "side"), [(100, 500), (200, 1000)])
def test_nodes_fill_the_papers_square_and_never_jump(nodes, side):
    position = np.array([each.position for each in snapshots(vehicles=nodes)])
    assert position.shape == (200, nodes, 3)
    assert 0 <= position.min() < 0.95 * side < position.max() <= side
    assert 20 < np.linalg.norm(np.diff(position, axis=0), axis=2).max() <= 25


def test_the_mean_speed_is_steady_from_the_start():
    for snapshot in snapshots(vehicles=4000, interval=200, duration=1000):
        assert snapshot.speed.mean() == pytest.approx(24 / math.log(25), rel=0.06)


def test_nodes_rest_for_their_share_of_the_time():
    leg_s = 0.5214 * 1000 / 10  # The mean distance between two points of a square.
    instants = snapshots({"pause": "30", "min_speed": "10"}, vehicles=3000, max_speed=10, interval=50)
    for snapshot in instants:
        assert np.mean(snapshot.speed == 0) == pytest.approx(30 / (30 + leg_s), abs=0.035)


def test_those_with_a_radio_move_as_they_would_among_all():
    everyone, some = snapshots(duration=30)[-1], snapshots(duration=30, penetration=0.5)[-1]
    assert 30 < len(some) < 70
    assert np.array_equal(everyone.position[np.isin(everyone.ids, some.ids)], some.position)


def test_what_it_cannot_give_is_refused():
    with pytest.raises(InputError, match="has no road"):
        snapshots(needs=["road"])
    with pytest.raises(InputError, match="above --max-speed"):
        snapshots({"min_speed": "30"})
