"""The perfect disc: two vehicles are linked while at most the range apart."""

import math
from dataclasses import dataclass

import numpy as np

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.errors import InputError
from clustering.links.graph import Links, Neighbours
from clustering.snapshot import Snapshot

MAX_LINKS = 20_000_000
"""At one instant, counting each direction."""


@dataclass(frozen=True)
class Disc:
    range_m: float

    def connect(self, snapshot: Snapshot) -> tuple[Links, Neighbours]:
        links = within(snapshot.position, self.range_m)
        return links, Neighbours(
            links.start,
            links.other,
            links.distance,
            slot=links.other,
            heard_position=snapshot.position,
            heard_velocity=snapshot.velocity,
            heard_age_s=frozen(np.zeros(len(snapshot))),
        )


def within(position: Floats, radius: float) -> Links:
    """Link every two of the (N, 3) points that are at most `radius` apart.

    A grid of cells, because it yields sorted rows several times faster than a k-d tree's pairs can be sorted.
    """
    points = frozen(np.ascontiguousarray(position).view())
    cell, width = _cells(points, float(radius))
    start, other, distance = _pairs(points, float(radius), cell, width, np.argsort(cell), MAX_LINKS)
    if start[-1] > MAX_LINKS:
        raise InputError(
            f"{len(points):,} vehicles with a range of {radius:g} m have more than {MAX_LINKS:,} links, "
            "which is the limit: use a shorter range or fewer vehicles."
        )
    return Links(frozen(start), frozen(other), frozen(distance))


@kernel
def _cells(points: Floats, radius: float) -> tuple[Ints, int]:
    """Number the cells row by row, with a spare column so that no row runs into the next."""
    size = radius * (1 + 1e-9)  # Rounding must not put a linked pair two cells apart.
    west = south = math.inf
    east = -math.inf
    for row in range(len(points)):
        west, east = min(west, points[row, 0]), max(east, points[row, 0])
        south = min(south, points[row, 1])
    width = int((east - west) / size) + 2 if len(points) else 1
    cell = np.empty(len(points), np.int64)
    for row in range(len(points)):
        cell[row] = int((points[row, 1] - south) / size) * width + int((points[row, 0] - west) / size)
    return cell, width


@kernel
def _pairs(
    points: Floats, radius: float, cell: Ints, width: int, order: Ints, limit: int
) -> tuple[Ints, Ints, Floats]:
    """Links in sorted rows. Past `limit` it gives up, with the count so far in `start[-1]`."""
    count = len(points)
    x, y, z = np.empty(count), np.empty(count), np.empty(count)
    for place in range(count):
        x[place], y[place], z[place] = (
            points[order[place], 0],
            points[order[place], 1],
            points[order[place], 2],
        )
    found = np.empty(min(limit, count * 256) + count, np.int32)
    first, start = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    low, high = np.zeros(3, np.int64), np.zeros(3, np.int64)
    total = 0
    for place in range(count):
        row = order[place]
        if total + count > len(found):
            grown = np.empty(2 * len(found), np.int32)
            for link in range(total):
                grown[link] = found[link]
            found = grown
        first[row] = total
        for band in range(3):  # Three adjacent cells are one stretch of the sorted order.
            middle = cell[row] + (band - 1) * width
            while low[band] < count and cell[order[low[band]]] < middle - 1:
                low[band] += 1
            while high[band] < count and cell[order[high[band]]] <= middle + 1:
                high[band] += 1
            for near in range(np.uint64(low[band]), np.uint64(high[band])):
                square = (x[near] - x[place]) ** 2 + (y[near] - y[place]) ** 2 + (z[near] - z[place]) ** 2
                found[np.uint64(total)] = order[near]
                total += (square <= radius * radius) & (order[near] != row)  # No branch to mispredict.
        start[row + 1] = total - first[row]
        if total > limit:
            start[count] = total
            return start, np.empty(0, np.int64), np.empty(0)
    return _transposed(points, start, first, found)


@kernel
def _transposed(
    points: Floats, start: Ints, first: Ints, found: np.ndarray[tuple[int], np.dtype[np.int32]]
) -> tuple[Ints, Ints, Floats]:
    """The graph is symmetric, so writing each link at its far end, in row order, sorts every row."""
    for row in range(len(points)):
        start[row + 1] += start[row]
    other, distance = np.empty(start[-1], np.int64), np.empty(start[-1])
    free = start.copy()
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        for link in range(np.uint64(first[row]), np.uint64(first[row] + start[row + 1] - start[row])):
            far = np.uint64(found[link])
            place = np.uint64(free[far])
            other[place] = row
            distance[place] = math.sqrt(
                (points[far, 0] - x) ** 2 + (points[far, 1] - y) ** 2 + (points[far, 2] - z) ** 2
            )
            free[far] += 1
    return start, other, distance
