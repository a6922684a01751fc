"""The nearest of a few centres to each of many points, in any dimension."""

import numpy as np

from clustering.arrays import Floats, Ints, kernel


def nearest(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest centre, the first of equals, and the squared distance to it."""
    if len(points) and (not len(centres) or points.shape[1] != centres.shape[1]):
        raise ValueError(f"Points of shape {points.shape} cannot go to centres of shape {centres.shape}.")
    return _nearest(plain_copy(points.T), plain_copy(centres))


def plain_copy(values: Floats) -> Floats:
    """A writable copy in row order, so that each kernel is compiled for one type of array only."""
    return np.array(values, np.float64, order="C")


@kernel
def squares_from(columns: Floats, centre: Floats, square: Floats) -> None:
    """Axis by axis over (D, N) `columns`, which the processor does for several points at once."""
    for point in range(len(square)):
        square[point] = 0.0
    for axis in range(len(columns)):
        origin = centre[axis]
        for point in range(len(square)):
            square[point] += (columns[axis, point] - origin) ** 2


@kernel
def _nearest(columns: Floats, centres: Floats) -> tuple[Ints, Floats]:
    count = columns.shape[1]
    labels, least, square = np.zeros(count, np.int64), np.full(count, np.inf), np.empty(count)
    for centre in range(len(centres)):
        squares_from(columns, centres[centre], square)
        for point in range(count):
            labels[point] = centre if square[point] < least[point] else labels[point]
            least[point] = min(square[point], least[point])
    return labels, least
