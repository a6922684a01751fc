import numpy as np

from bridge.mobility.movers import uav_swarm
from bridge.settings.run import RunSettings


def flown(**settings):
    source = uav_swarm.open_source(RunSettings.parse({"duration": 40, **settings}), {}, ())
    return [(each.position, each.velocity) for each in source.snapshots()]


def test_the_swarm_keeps_to_table_1_at_any_interval():
    position, velocity = np.array(flown(interval=0.1)).swapaxes(0, 1)
    speed = np.linalg.norm(velocity, axis=2)
    assert position.shape == (400, 200, 3)
    assert 0 <= position.min() < position.max() <= 1000
    assert 20 <= speed.min() < speed.max() <= 30
    assert np.ptp(speed, axis=0).max() < 1e-9
    turning = np.linalg.norm(np.diff(velocity, axis=0), axis=2) / 0.1
    assert 5 < np.percentile(turning, 99) <= 10
    assert np.array_equal(flown(interval=2)[-1][0], position[380])
