"""The walls of buildings, seen from above, on a grid that finds those near a line."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.links.tracing import trace

_CELL_M = 12.0
_MOST_CELLS_ACROSS = 1500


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
        points = frozen(np.ascontiguousarray(position, np.float64).view())
        return _locate(self.first, self.pieces, self.enclosing, self.origin, self.cell_m, points)

    def loss_db(self, near: Floats, far: Floats) -> Floats:
        """(M,) the loss between each of (M, 3) points and its partner."""
        if not len(self.pieces):
            return np.zeros(len(near))
        located, ends = self.locate(np.vstack([near, far])), np.arange(2 * len(near), dtype=np.int32)
        ends = np.ascontiguousarray(ends.reshape(2, -1).T)
        return trace(self.first, self.pieces, self.cell_m, located, ends, np.full(len(near), np.inf))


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
def _locate(
    first: NDArray[np.int32],
    pieces: NDArray[np.float32],
    enclosing: NDArray[np.int32],
    origin: Floats,
    cell_m: float,
    position: Floats,
) -> Floats:
    """The winding number is that of the nearest empty cell due west, and the walls on the way from there."""
    side, located = first.shape[1], np.zeros((len(position), 3))
    for point in range(len(position)):
        x, y = (position[point, 0] - origin[0]) / cell_m, (position[point, 1] - origin[1]) / cell_m
        located[point, 0], located[point, 1] = x, y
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
    return located
