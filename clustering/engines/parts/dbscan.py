"""DBSCAN on a sparse graph. Compiled here, because importing scikit-learn takes longer than a run."""

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.links.disc import within
from clustering.links.graph import Links


def dbscan(points: Floats, eps: float, min_points: int) -> Ints:
    """(N,) a label from 0 for each of the (N, 2) or (N, 3) points, or NONE for noise.

    A core point has `min_points` within `eps`, itself included. Labels are numbered by their first core
    point, and a border point takes the lowest that reaches it. The cost follows the pairs within `eps`.
    """
    spatial = np.zeros((len(points), 3))
    spatial[:, : points.shape[1]] = points
    return dbscan_of_links(within(spatial, eps), np.inf, min_points)


def dbscan_of_links(links: Links, eps: float, min_points: int) -> Ints:
    """The same on symmetric links that are at hand, passing over those longer than `eps`."""
    return _expand(links.start, links.other, links.distance, float(eps), int(min_points))


@kernel
def _expand(start: Ints, other: Ints, distance: Floats, eps: float, min_points: int) -> Ints:
    count = len(start) - 1
    core = np.empty(count, np.bool_)
    for row in range(count):
        near = 1
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            near += distance[link] <= eps
        core[row] = near >= min_points
    labels, stack = np.full(count, NONE), np.empty(count, np.int64)
    label = 0
    for seed in range(count):
        if labels[seed] != NONE or not core[seed]:
            continue
        labels[seed], stack[0], waiting = label, seed, 1
        while waiting:
            waiting -= 1
            row = stack[waiting]
            for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                reached = np.uint64(other[link])
                if (labels[reached] == NONE) & (distance[link] <= eps):
                    labels[reached], stack[waiting] = label, reached
                    waiting += core[reached]
        label += 1
    return labels
