import math

import numpy as np
import pytest

from clustering.engines.parts import swarm


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 1000, (count, 2))
    return points[np.argsort(points[:, 0])], rng.uniform(1, 2, count), rng


def test_the_moves_of_eqs_6_to_8():
    assert swarm.produce(0.8, 5, 50, True, 0.1, 9.0) == pytest.approx(0.8 / math.e)
    assert swarm.produce(0.8, 5, 50, False, 0.1, -0.3) == pytest.approx(0.5)
    assert swarm.starve(-0.5, 0.5, 2, 2.0) == pytest.approx(2 * math.exp(0.25))
    # |X - X_P| = (0.4, 0.2) and A⁺ = (0.5, -0.5), so both coordinates move by 0.1.
    assert swarm.scrounge(0.5, 0.0, 0.1, 0.2, 1.0, -1.0) == pytest.approx((0.2, 0.3))
    assert swarm.scout(0.5, 0.1, -0.5, False, 4.0, 0.5, 0.8) == pytest.approx(0.1 + 0.5 * 0.4)
    assert swarm.scout(0.5, 0.1, -0.5, True, 4.0, 0.5, 0.8) == pytest.approx(0.5 + 0.8 * 1.0 / 4)


def hit_rate(count, settings, sparrows=True):
    cases = (scattered(seed, count) for seed in range(200))
    return np.mean([swarm.search(p, f, settings, sparrows, rng) == f.argmin() for p, f, rng in cases])


@pytest.mark.parametrize("sparrows", [True, False])
@pytest.mark.parametrize(("count", "least"), [(2, 1), (10, 0.85), (20, 0.75), (50, 0.55)])
def test_the_search_mostly_reaches_the_exact_optimum(count, least, sparrows):
    assert hit_rate(count, swarm.Swarm(), sparrows) >= least


def test_iterating_and_waiting_longer_for_convergence_both_help():
    rates = [
        hit_rate(50, swarm.Swarm(iterations=most, patience=calm))
        for most, calm in ((0, 5), (50, 5), (50, 50))
    ]
    assert rates[0] + 0.1 < rates[1] < rates[2]


def test_a_costly_fitness_is_asked_for_only_where_the_search_goes():
    points, fitness, _ = scattered(3, 3000)
    known = np.full(len(fitness), np.nan)
    while np.isnan(known[best := swarm.search(points, known, swarm.Swarm(), True, np.random.default_rng(1))]):
        known[best] = fitness[best]
    assert fitness[best] == np.nanmin(known)
    assert 30 <= np.isfinite(known).sum() < 1000
