"""The perfect disc: two vehicles are linked while at most the range apart."""

import math
from dataclasses import dataclass

import numpy as np

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.errors import InputError
from clustering.links.graph import Links, Neighbours, Rows, distances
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
    order = np.argsort(cell)
    start, other, distance = _pairs(points, float(radius), order, *_around(cell, width, order), MAX_LINKS)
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
def _around(cell: Ints, width: int, order: Ints) -> tuple[Ints, Ints, Rows]:
    """For each occupied cell, the rows in and around it, ascending, so that links are found in order.

    Gives where each cell begins in `order`, where it begins in those rows, and the rows.
    """
    own, home, count = np.empty(len(cell) + 1, np.int64), np.empty(len(cell), np.int64), 0
    for place in range(len(cell)):
        own[count] = place
        count += place == 0 or cell[order[place]] != cell[order[place - 1]]
        home[order[place]] = count - 1
    own[count] = len(cell)
    beside, first = np.zeros((count + 1, 3, 2), np.int64), np.zeros(count + 1, np.int64)
    for each in range(count):
        first[each + 1] = first[each]
        for band in range(3):  # Three adjacent cells are one stretch of the sorted order.
            middle = cell[order[own[each]]] + (band - 1) * width
            low, high = beside[each - 1, band, 0], beside[each - 1, band, 1]  # At first, the spare zeros.
            while low < count and cell[order[own[low]]] < middle - 1:
                low += 1
            while high < count and cell[order[own[high]]] <= middle + 1:
                high += 1
            beside[each, band, 0], beside[each, band, 1] = low, high
            first[each + 1] += own[high] - own[low]
    rows, free = np.empty(first[-1], np.int32), first.copy()
    for row in range(len(cell)):
        for band in range(3):
            for near in range(np.uint64(beside[home[row], band, 0]), np.uint64(beside[home[row], band, 1])):
                rows[np.uint64(free[near])] = row
                free[near] += 1
    return own[: count + 1], first, rows


@kernel
def _pairs(
    points: Floats, radius: float, order: Ints, own: Ints, first: Ints, rows: Rows, limit: int
) -> tuple[Ints, Ints, Floats]:
    """Links in sorted rows. Past `limit` it gives up, with the count so far in `start[-1]`."""
    count, total, room = len(points), 0, 0
    for cell in range(len(own) - 1):
        room += (own[cell + 1] - own[cell]) * (first[cell + 1] - first[cell])
    found = np.empty(min(room, limit + count) + 1, np.int32)
    start, begin = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    xs, ys, zs, linked = np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int64)
    for cell in range(len(own) - 1):
        around, base = first[cell + 1] - first[cell], np.uint64(first[cell])
        for near in range(np.uint64(around)):
            far = np.uint64(rows[base + near])
            xs[near], ys[near], zs[near] = points[far, 0], points[far, 1], points[far, 2]
        for place in range(own[cell], own[cell + 1]):
            row = order[place]
            x, y, z, begin[row] = points[row, 0], points[row, 1], points[row, 2], total
            for near in range(np.uint64(around)):
                square = (xs[near] - x) ** 2 + (ys[near] - y) ** 2 + (zs[near] - z) ** 2
                linked[near] = (square <= radius * radius) & (rows[base + near] != row)
            for near in range(np.uint64(around)):
                found[np.uint64(total)] = rows[base + near]
                total += linked[near]  # No branch to mispredict.
            start[row + 1] = total - begin[row]
            if total > limit:
                start[count] = total
                return start, np.empty(0, np.int64), np.empty(0)
    other = np.empty(total, np.int64)
    for row in range(count):
        start[row + 1] += start[row]
        for link in range(np.uint64(start[row + 1] - start[row])):
            other[np.uint64(start[row]) + link] = found[np.uint64(begin[row]) + link]
    return start, other, distances(start, other, points, points)
