import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.sdpc.peaks import fitness, literal_peaks, pairwise_peaks
from tests.support import view_of, wandering


def test_pairwise_peaks_worked_out():
    # D² is 0.25 for a-b, 0.25 + 0.36 for b-c, and 1 + 0.36 for a-c. d is alone, at D² = 16 from c.
    view = view_of({"a": (0, 0, 10, 0), "b": (100, 0, 10, 0), "c": (200, 0, 4, 0), "d": (1000, 0, 4, 0)})
    density, separation = pairwise_peaks(view, np.arange(4), 10.0)
    # Q = 0.11750, 0.26288 and 0.49338, so d_c = 0.30544, and the kernels are 0.86244, 0.47678 and 0.07359.
    assert density == pytest.approx([0.93603, 1.33922, 0.55037, 0], abs=2e-5)
    # b is the densest, so it takes its largest Q: to d, at D² = 4.5² + 0.36.
    assert separation == pytest.approx(
        [0.11750, 1 - math.exp(-20.61 / 2), 0.26288, 1 - math.exp(-8)], abs=1e-5
    )
    assert fitness(density, separation) == pytest.approx([9.092, 0.7467, 6.912, math.inf], rel=1e-3)


def test_literal_peaks_worked_out():
    view = view_of({"a": (0, 0, 10, 0), "b": (100, 0, 0, 6), "c": (1000, 0, 5, 0)})
    # At right angles cos θ = 0, so V = v / √2. S = 100 / 2, and n / N = 1 / 3.
    q = [(1 / (speed / math.sqrt(2) + 0.1) / 50.1 / 3) ** 2 / 2 for speed in (10, 6)]
    density, separation = literal_peaks(view, np.arange(3))
    assert separation == pytest.approx([*q, 0], rel=1e-5)
    # The cut-off is half of b's q, as c's is 0.
    assert density == pytest.approx([2 * math.exp(-((2 * q[0] / q[1]) ** 2)), 2 * math.exp(-4), 2], rel=1e-5)


@given(st.integers(0, 2**16))
def test_pairwise_peaks_equal_the_full_matrices(seed):
    view = view_of(next(wandering(seed, vehicles=50)))
    position, velocity = view.snapshot.position, view.snapshot.velocity
    distance = np.linalg.norm(position[:, None] - position, axis=2)
    q = 1 - np.exp(-((distance / 200) ** 2 + ((velocity[:, None] - velocity) ** 2).sum(axis=2) / 14**2) / 2)
    near = (distance <= 200) & (distance > 0)
    density = (np.exp(-((2 * q / (q[near].max() + q[near].min())) ** 2)) * near).sum(axis=1)
    order = np.argsort(-density, kind="stable")
    separation = np.empty(len(view))
    for rank, row in enumerate(order):
        separation[row] = q[row, order[:rank]].min() if rank else q[row].max()
    some = np.arange(0, len(view), 3)
    np.testing.assert_allclose(
        pairwise_peaks(view, some, 14.0), (density[some], separation[some]), atol=1e-12
    )
