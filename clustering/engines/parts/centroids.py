"""Lloyd's iteration for many clusters on a map, from a good guess.

`kmeans.lloyd` serves any dimension, but tries every centre for every point. With a cluster per dozen
vehicles that grows as N², while here each vehicle tries only the centres in its own strip of the map.
"""

import numpy as np

from clustering.arrays import Floats, Ints, kernel

_MOST_ITERATIONS = 100


def track_centroids(position: Floats, centres: Floats, guess: Ints) -> tuple[Ints, Floats]:
    """Labels and centres once no label changes. The (N,) `guess` affects only the cost, and ties."""
    labels, centres = guess.clip(0, len(centres) - 1), centres.copy()
    square, axes = np.empty(len(position)), position.T.copy()
    for iteration in range(_MOST_ITERATIONS):
        if not _relabel(position, centres, np.argsort(centres[:, 0]), labels, square) and iteration:
            break
        sizes = np.bincount(labels, minlength=len(centres))
        for axis, values in enumerate(axes):
            centres[:, axis] = np.bincount(labels, values, len(centres)) / np.maximum(sizes, 1)
        if not sizes.all():  # An idle centre takes an outlier.
            idle = np.flatnonzero(sizes == 0)
            centres[idle] = position[np.resize(np.argsort(-square, kind="stable"), len(idle))]
    return labels, centres


@kernel
def _relabel(position: Floats, centres: Floats, order: Ints, labels: Ints, square: Floats) -> int:
    """Sweep both ways in x from each point's own centre, until none can be nearer. Counts the changes."""
    rank, lined_up = np.empty(len(order), np.int64), np.empty((len(order), 3))
    for place in range(len(order)):
        rank[order[place]] = place
        for axis in range(3):
            lined_up[place, axis] = centres[order[place], axis]
    changed = 0
    for row in range(len(position)):
        x, y, z, own = position[row, 0], position[row, 1], position[row, 2], rank[labels[row]]
        best, least = own, np.inf
        for first, stop, step in ((own, len(order), 1), (own - 1, -1, -1)):
            for place in range(first, stop, step):
                at = np.uint64(place)
                beyond = step * (lined_up[at, 0] - x)
                if beyond * abs(beyond) >= least:
                    break
                tried = beyond**2 + (lined_up[at, 1] - y) ** 2 + (lined_up[at, 2] - z) ** 2
                if tried < least:
                    best, least = place, tried
        labels[row], square[row] = order[best], least
        changed += best != own
    return changed
