"""A table that says in one look-up whether walls stand between two points, so that few links are traced.

It holds a fan of parallel lines, 3 m apart, for each of 256 directions. A line has a bit per stretch, set if
a wall crosses it there. A link is judged by the nearest line: at most 3.1 m off over 400 m.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, kernel
from clustering.links.walls import Walls

CLEAR, UNSURE, BLOCKED, BLOCKED_TWICE = range(4)
LEAST_WALLS = (0, 0, 2, 4)
"""For each answer, between two points that are outdoors."""
_SLOPES = 128
_SPACING_M = 3.0
_STRETCHES_PER_REACH = 30  # So that a link's bits fit in one 32-bit window.
_MOST_WORDS = 2**27


class Sightlines(NamedTuple):
    """Lengths are in the cells of `Walls`, and steep lines have x and y exchanged, as they have there."""

    bits: NDArray[np.uint32]
    """By copy, slope, line and word. The first and last line and stretch are empty, for all outside."""
    side: float
    lines_per_cell: float
    stretches_per_cell: float

    @classmethod
    def of(cls, walls: Walls, reach_m: float) -> "Sightlines":
        """For links of up to `reach_m`. Past a map of about 15 km across, every answer is UNSURE."""
        side, lines_per_cell = float(walls.first.shape[1]), walls.cell_m / _SPACING_M
        stretches_per_cell = min(walls.cell_m * _STRETCHES_PER_REACH / reach_m, 1.0)
        shape = (2, _SLOPES, int(2 * side * lines_per_cell) + 4, int(side * stretches_per_cell + 2) // 32 + 2)
        if math.prod(shape) > _MOST_WORDS:
            return cls(np.full((2, _SLOPES, 1, 2), 2, np.uint32), side, 0.0, 0.0)
        table = cls(np.zeros(shape, np.uint32), side, lines_per_cell, stretches_per_cell)
        _mark(*table, walls.pieces)
        return table


@kernel
def _line(x: float, y: float, fan: int, side: float, lines_per_cell: float) -> float:
    """Where a point lies across a fan: line n is at n."""
    slope = (fan + 0.5) * (2 / _SLOPES) - 1
    return (y + side / 2 - slope * (x - side / 2)) * lines_per_cell + 1


@kernel
def _mark(
    bits: NDArray[np.uint32],
    side: float,
    lines_per_cell: float,
    stretches_per_cell: float,
    pieces: NDArray[np.float32],
) -> None:
    half = len(pieces) // 2
    for copy in range(2):
        for fan in range(_SLOPES):
            for piece in range(copy * half, (copy + 1) * half):
                ax, ay, bx, by = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
                a, b = _line(ax, ay, fan, side, lines_per_cell), _line(bx, by, fan, side, lines_per_cell)
                for line in range(int(min(a, b)) + 1, int(max(a, b)) + 1):
                    stretch = int((ax + (bx - ax) * (line - a) / (b - a)) * stretches_per_cell + 1)
                    bits[copy, fan, line, stretch >> 5] |= np.uint32(1 << (stretch & 31))


@kernel
def look(
    flat: NDArray[np.uint32],
    lines: int,
    words: int,
    scale: tuple[float, float, float],
    here: tuple[float, float, float],
    far: Floats,
    count: int,
    scratch: Ints,
    sight: Ints,
) -> None:
    """Fill `sight` with the answers from a located point to the first `count` of the (3, N) `far` ones.

    The table is seldom in the cache. Reading it in a loop that does nothing else overlaps the waits.
    """
    for each in range(count):
        sight[each], scratch[0, each], scratch[1, each] = _address(
            here[0], here[1], far[0, each], far[1, each], lines, words, scale
        )
    for each in range(count):
        word = np.uint64(sight[each])
        sight[each] = np.int64(flat[word]) | np.int64(flat[word + np.uint64(1)]) << 32
    for each in range(count):
        answer = _answer(sight[each] >> scratch[0, each], scratch[1, each])
        sight[each] = UNSURE if (here[2] != 0) | (far[2, each] != 0) else answer


@kernel
def _address(
    ax: float, ay: float, bx: float, by: float, lines: int, words: int, scale: tuple[float, float, float]
) -> tuple[int, int, int]:
    """For a link: its first word in the flattened bits, its first bit there, and how many more it spans.

    It has no branch and reads no memory, so that a loop over it runs on several links at once.
    """
    side, lines_per_cell, stretches_per_cell = scale
    steep = abs(by - ay) > abs(bx - ax)
    x0, y0 = (ay, ax) if steep else (ax, ay)
    x1, y1 = (by, bx) if steep else (bx, by)
    slope = (y1 - y0) / (x1 - x0 if x1 != x0 else 1.0)
    fan = np.int32(min((slope + 1) * (_SLOPES / 2), _SLOPES - 1.0))
    across = _line((x0 + x1) / 2, (y0 + y1) / 2, fan, side, lines_per_cell)  # type: ignore[arg-type]
    line, last = np.int32(min(max(across + 0.5, 0.0), lines - 1.0)), (words - 1) * 32 - 1.0
    begin = np.int32(min(max(min(x0, x1) * stretches_per_cell + 1, 0.0), last))
    end = np.int32(min(max(max(x0, x1) * stretches_per_cell + 1, 0.0), last))
    word = ((steep * _SLOPES + fan) * lines + line) * words + (begin >> 5)
    return word, begin & 31, end - begin  # type: ignore[return-value]


@kernel
def _answer(window: int, span: int) -> int:
    """A wall in the stretch of either end may lie beyond that end, which gives UNSURE."""
    ends = 1 << span
    between = window & (ends - 1) & ~1
    but_one = between & (between - 1)
    return int(window & (2 * ends - 1) != 0) + int(between != 0) + int(but_one & (but_one - 1) != 0)
