"""Algorithm 1: k-means++ centres, filled up to a capacity."""

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.engines.parts.kmeans import seed_rows
from clustering.nearest import nearest


def partition(position: Floats, k: int, capacity: int, relaxation: int, rng: np.random.Generator) -> Ints:
    """(N,) labels, NONE where no partition has room. As printed, the centres are never moved."""
    return allocate(position, position[seed_rows(position, k, rng, trials=1)], capacity, relaxation)


def allocate(position: Floats, centres: Floats, capacity: int, relaxation: int) -> Ints:
    """Steps 5 to 7. We follow step 6, the nearest partition with room, where the listing tries only one."""
    favourite, square = nearest(position, centres)
    order = np.argsort(square, kind="stable")
    return _fill(np.array(position), np.array(centres), favourite, order, capacity, relaxation)


@kernel
def _fill(position: Floats, centres: Floats, favourite: Ints, order: Ints, capacity: int, extra: int) -> Ints:
    labels, sizes, placed = np.full(len(position), NONE), np.zeros(len(centres), np.int64), 0
    for limit in range(capacity, capacity + extra + 1):
        for row in order[placed : limit * len(centres)]:
            best, least = favourite[row], np.inf
            for centre in range(len(centres) if sizes[best] >= limit else 0):
                square = 0.0
                for axis in range(3):
                    square += (position[row, axis] - centres[centre, axis]) ** 2
                if sizes[centre] < limit and square < least:
                    best, least = centre, square
            labels[row] = best
            sizes[best] += 1
            placed += 1
    return labels
