"""Loss through buildings, seen from above: so much per wall, and so much per metre inside (as in Veins)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, kernel

WALL_DB = 9.0
INSIDE_DB_PER_M = 0.4
_CELL_M = 12.0
_MOST_CELLS_ACROSS = 1500
_SLACK = 1e-3
"""In cells: more than the rounding of a stored coordinate."""


class Walls(NamedTuple):
    """Walls cut at the lines of a square grid, so that each piece lies in one cell and is met once.

    Along a row of cells the pieces are contiguous, and empty cells cost nothing. A second copy, with x and y
    exchanged, does the same for steep lines. Coordinates are in cells.
    """

    origin: Floats
    cell_m: float
    first: NDArray[np.int32]
    """(2, side, side + 1) by copy, row and column: where the cell's pieces begin."""
    pieces: NDArray[np.float32]
    """(P, 4) both ends, with the inside to the left."""
    enclosing: NDArray[np.int32]
    """(side, side + 1) how many buildings a cell without walls is in."""

    @classmethod
    def of(cls, corners: Floats, sizes: Ints) -> "Walls":
        """From the (C, 2) corners of outlines that follow one another, `sizes` of them in each."""
        if not len(corners):
            first = np.zeros((2, 0, 1), np.int32)
            return cls(np.zeros(2), _CELL_M, first, np.empty((0, 4), np.float32), first[0])
        extent = float(np.ptp(corners, axis=0).max())
        cell_m = max(_CELL_M, extent / _MOST_CELLS_ACROSS)
        origin = corners.min(axis=0) - cell_m / math.pi  # Round coordinates stay off the grid's lines.
        side = int(extent / cell_m) + 2
        pieces = _cut(_cut(_anticlockwise((corners - origin) / cell_m, sizes), 0), 1)
        pieces = np.vstack([pieces, pieces[:, ::-1]])
        column, row = ((pieces[:, :2] + pieces[:, 2:]) / 2).astype(np.int64).T
        entering = (pieces[:, 1] > row + 0.5).astype(np.int64) - (pieces[:, 3] > row + 0.5)
        row[len(row) // 2 :] += side
        cell = row * (side + 1) + column
        counts = np.bincount(cell, minlength=2 * side * (side + 1))
        first = (np.cumsum(counts) - counts).astype(np.int32).reshape(2, side, side + 1)
        enclosing = np.bincount(cell, entering, first.size).reshape(first.shape)[0].cumsum(axis=1)
        ordered = pieces[np.argsort(cell, kind="stable")].astype(np.float32)
        return cls(origin, cell_m, first, ordered, enclosing.astype(np.int32))

    def locate(self, position: Floats) -> Floats:
        """(N, 3) each point's x and y in cells, and the number of buildings that it is in."""
        located = np.zeros((len(position), 3))
        located[:, :2] = (position[:, :2] - self.origin) / self.cell_m
        _count_enclosing(self.first, self.pieces, self.enclosing, located)
        return located

    def loss_db(self, near: Floats, far: Floats) -> Floats:
        """(M,) the loss between each of (M, 3) points and its partner."""
        if not len(self.pieces):
            return np.zeros(len(near))
        return _trace_each(self.first, self.pieces, self.cell_m, self.locate(near), self.locate(far))


NO_WALLS = Walls.of(np.empty((0, 2)), np.empty(0, np.int64))


def _anticlockwise(corners: Floats, sizes: Ints) -> Floats:
    """(W, 4) the walls of the outlines, which may be open or closed and run either way round."""
    begin = np.cumsum(sizes) - sizes
    following = np.arange(1, len(corners) + 1)
    following[begin + sizes - 1] = begin
    walls = np.hstack([corners, corners[following]])
    area = np.add.reduceat(walls[:, 0] * walls[:, 3] - walls[:, 2] * walls[:, 1], begin)
    clockwise = np.repeat(area < 0, sizes)
    walls[clockwise] = walls[clockwise][:, [2, 3, 0, 1]]
    return np.asarray(walls[(walls[:, :2] != walls[:, 2:]).any(axis=1)])


def _cut(walls: Floats, axis: int) -> Floats:
    """Cut (W, 4) walls wherever this coordinate is a whole number."""
    low, high = np.floor(walls[:, axis]), np.floor(walls[:, axis + 2])
    parts = np.abs(high - low).astype(np.int64) + 1
    wall = np.repeat(np.arange(len(walls)), parts)
    number = np.arange(len(wall)) - (np.cumsum(parts) - parts)[wall]
    pieces, cut = walls[wall], np.flatnonzero(number)
    line = low[wall[cut]] + np.where((high > low)[wall[cut]], number[cut], 1 - number[cut])
    begin, run = pieces[cut, :2], pieces[cut, 2:] - pieces[cut, :2]
    points = begin + run * ((line - begin[:, axis]) / run[:, axis])[:, None]
    pieces[cut, :2] = pieces[cut - 1, 2:] = points
    return pieces


@kernel
def _count_enclosing(
    first: NDArray[np.int32], pieces: NDArray[np.float32], enclosing: NDArray[np.int32], located: Floats
) -> None:
    """The winding number: that of the nearest empty cell due west, and the walls on the way from there."""
    side = first.shape[1]
    for point in range(len(located)):
        x, y = located[point, 0], located[point, 1]
        if not (0 <= x < side and 0 <= y < side):
            continue
        row, west = int(y), int(x)
        while west >= 0 and first[0, row, west] < first[0, row, west + 1]:
            west -= 1
        located[point, 2] = enclosing[row, west] if west >= 0 else 0
        for piece in range(first[0, row, west + 1], first[0, row, int(x) + 1]):
            below, above = pieces[piece, 1] - y, pieces[piece, 3] - y
            if (below > 0) != (above > 0):
                share = below / (below - above)
                if pieces[piece, 0] + share * (pieces[piece, 2] - pieces[piece, 0]) < x:
                    located[point, 2] += 1 if below > 0 else -1


@kernel
def trace(
    first: NDArray[np.int32],
    pieces: NDArray[np.float32],
    cell_m: float,
    near: tuple[float, float, float],
    far: tuple[float, float],
    limit_db: float,
) -> float:
    """The loss from one located point to another, or any figure above `limit_db` once it is past that."""
    (x, y, inside), run, rise = near, far[0] - near[0], far[1] - near[1]
    copy, side = int(abs(rise) > abs(run)), first.shape[1]
    if copy:
        x, y, run, rise = y, x, rise, run
    full_db = INSIDE_DB_PER_M * cell_m * math.sqrt(run * run + rise * rise)
    low = max(math.floor(min(y, y + rise) - _SLACK), 0)
    high = min(math.floor(max(y, y + rise) + _SLACK), side - 1)
    per_row = 1 / (rise if abs(rise) > 1e-12 else 1e-12)
    loss_db = 0.0  # Up to a share t of the way, the loss is loss_db + inside * t * full_db.
    for step in range(high - low + 1):
        row = low + step if rise >= 0 else high - step
        bottom = min(max((row - _SLACK - y) * per_row, 0.0), 1.0)
        top = min(max((row + 1 + _SLACK - y) * per_row, 0.0), 1.0)
        west, east = min(bottom * run, top * run) + x - _SLACK, max(bottom * run, top * run) + x + _SLACK
        begin = first[copy, np.uint64(row), np.uint64(min(max(west, 0.0), side))]
        end = first[copy, np.uint64(row), np.uint64(min(max(east + 1, 0.0), side))]
        for piece in range(np.uint64(begin), np.uint64(end)):
            ax, ay = pieces[piece, 0] - x, pieces[piece, 1] - y
            bx, by = pieces[piece, 2] - x, pieces[piece, 3] - y
            left_a, left_b = run * ay - rise * ax, run * by - rise * bx
            if (left_a > 0) != (left_b > 0):
                share = (ax * by - ay * bx) / (left_b - left_a)
                if 0 <= share <= 1:
                    entering = 1.0 if left_a > 0 else -1.0
                    inside += entering
                    loss_db += WALL_DB - entering * share * full_db
        so_far_db = loss_db + inside * max(bottom, top) * full_db
        if so_far_db > limit_db:
            return so_far_db
    return loss_db + inside * full_db


@kernel
def _trace_each(
    first: NDArray[np.int32], pieces: NDArray[np.float32], cell_m: float, near: Floats, far: Floats
) -> Floats:
    loss_db = np.empty(len(near))
    for pair in range(len(near)):
        begin, end = (near[pair, 0], near[pair, 1], near[pair, 2]), (far[pair, 0], far[pair, 1])
        loss_db[pair] = trace(first, pieces, cell_m, begin, end, np.inf)
    return loss_db
