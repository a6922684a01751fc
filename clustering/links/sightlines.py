"""A table that says in one look-up whether walls stand between two points, so that few links are traced.

It holds a fan of parallel lines, 3 m apart, for each of 256 directions. A line has a bit per stretch, set if
a wall crosses it there. A link is judged by the nearest line: at most 3.1 m off over 400 m.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, kernel
from clustering.links.graph import Rows
from clustering.links.walls import Walls

CLEAR, UNSURE, BLOCKED, BLOCKED_TWICE = range(4)
LEAST_WALLS = (0, 0, 2, 4)
"""For each answer, between two points that are outdoors."""
LANES = 8
"""`look` takes so many links at once. The arrays that it is given need that much room past their ends."""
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
def _line(x: float, y: float, fan: float, side: float, lines_per_cell: float) -> float:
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
    for piece in range(len(pieces)):
        copy = np.uint64(piece >= len(pieces) // 2)
        ax, ay, bx, by = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        for fan in range(_SLOPES):
            a, b = _line(ax, ay, fan, side, lines_per_cell), _line(bx, by, fan, side, lines_per_cell)
            low, high = int(min(a, b)), int(max(a, b))
            # A piece's width changes slowly from fan to fan, so that this loop's length is predictable.
            for line in range(low + 1, low + int(abs(b - a)) + 2):
                crosses = line <= high
                x = ax + (bx - ax) * (line - a) / (b - a)
                stretch = int((x if crosses else 0.0) * stretches_per_cell + 1)
                word, bit = np.uint64(stretch >> 5), np.uint32(crosses << (stretch & 31))
                bits[copy, fan, np.uint64(line), word] |= bit


@kernel
def look(
    bits: NDArray[np.uint32],
    scale: tuple[float, float, float],
    located: Floats,
    place: int,
    spans: Ints,
    scratch: Rows,
    sight: Ints,
) -> None:
    """Fill `sight` with the answers from one of the (3, N) located points to those in the (S, 2) spans.

    The table is seldom in the cache. Reading it in a loop that does nothing else overlaps the waits.
    """
    flat, lines, words = bits.ravel(), bits.shape[2], bits.shape[3]
    x, y, inside, count = located[0, place], located[1, place], located[2, place], np.uint64(0)
    for span in range(len(spans)):
        first, size = np.uint64(spans[span, 0]), spans[span, 1] - spans[span, 0]
        for each in range(np.uint64(size + -size % LANES)):
            far, to = first + each, count + each
            line, begin, end = _address(x, y, located[0, far], located[1, far], lines, words, scale)
            scratch[0, to] = line + (begin >> 5) if end - begin < 32 else 0
            scratch[1, to], scratch[2, to] = begin & 31, (end - begin) & 31
            scratch[3, to] = (inside != 0) | (located[2, far] != 0)
        count += np.uint64(size)
    for each in range(count):
        word = np.uint64(scratch[0, each])
        sight[each] = np.int64(flat[word]) | np.int64(flat[word + np.uint64(1)]) << 32
    for each in range(count):
        answer = _answer(sight[each] >> scratch[1, each], scratch[2, each])
        sight[each] = UNSURE if scratch[3, each] else answer


@kernel
def _address(
    ax: float, ay: float, bx: float, by: float, lines: int, words: int, scale: tuple[float, float, float]
) -> tuple[int, int, int]:
    """For a link: the first word of its line in the flattened bits, and its first and last stretch.

    It has no branch and reads no memory, so that a loop over it runs on several links at once.
    """
    side, lines_per_cell, stretches_per_cell = scale
    steep = abs(by - ay) > abs(bx - ax)
    x0, y0 = (ay, ax) if steep else (ax, ay)
    x1, y1 = (by, bx) if steep else (bx, by)
    slope = (y1 - y0) / (x1 - x0 if x1 != x0 else 1.0)
    fan = np.floor(min((slope + 1) * (_SLOPES / 2), _SLOPES - 1.0))
    across = _line((x0 + x1) / 2, (y0 + y1) / 2, fan, side, lines_per_cell)
    line, last = np.floor(min(max(across + 0.5, 0.0), lines - 1.0)), (words - 1) * 32 - 1.0
    begin = min(max(min(x0, x1) * stretches_per_cell + 1, 0.0), last)
    end = min(max(max(x0, x1) * stretches_per_cell + 1, 0.0), last)
    word = ((fan + _SLOPES if steep else fan) * lines + line) * words
    return np.int32(word), np.int32(begin), np.int32(end)  # type: ignore[return-value]


@kernel
def _answer(window: int, span: int) -> int:
    """A wall in the stretch of either end may lie beyond that end, which gives UNSURE."""
    ends = 1 << span
    between = window & (ends - 1) & ~1
    but_one = between & (between - 1)
    return int(window & (2 * ends - 1) != 0) + int(between != 0) + int(but_one & (but_one - 1) != 0)
