from types import SimpleNamespace

import numpy as np
import pytest

from bridge.outputs import positions
from tests.support import First, World, wandering


@pytest.mark.parametrize(("budget", "stride"), [(10_000, 1), (400, 4), (10, 64)])
def test_frames_are_thinned_evenly_to_the_budget_and_keep_their_contents(monkeypatch, budget, stride):
    monkeypatch.setattr(positions, "_MOST_SAMPLES", budget)
    world, kept, instants = World(First()), positions.Positions(), list(wandering(1))
    for vehicles in instants:
        world.step(vehicles)
        kept.add([world.outcome])
    arrays = kept.arrays(SimpleNamespace(fleet=world.fleet))
    assert arrays["time_ms"].tolist() == list(range(0, 30_000, 1000 * stride))
    last, vehicles = slice(arrays["frame_start"][-2], None), instants[arrays["time_ms"][-1] // 1000]
    xy = np.array([vehicles[name][:2] for name in arrays["ids"][arrays["vehicle"][last]]])
    assert arrays["xy"][last] == pytest.approx(xy, abs=0.001)
    assert not arrays["head"][0, last].any()
    assert (arrays["connected"][0, last][1:] == (np.hypot(*(xy - xy[0]).T) <= 200)[1:]).all()
