"""The mean power at which each vehicle receives each other, as a sparse graph."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.errors import InputError
from clustering.links.disc import MAX_LINKS
from clustering.links.graph import Rows
from clustering.links.reception import LEVEL_STEP_DB, WEAKEST_DBM, distance_at, path_loss_db
from clustering.links.sightlines import BLOCKED, BLOCKED_TWICE, CLEAR, LANES, LEAST_WALLS, Sightlines, look
from clustering.links.tracing import WALL_DB, trace
from clustering.links.walls import Walls
from clustering.snapshot import Snapshot

Levels = NDArray[np.int16]
_SAMPLES_PER_M = 8
_LEVEL_BITS = 9  # Which leaves room for four million rows in 32 bits.
_LEVEL_MASK = 2**_LEVEL_BITS - 1


class Signals(NamedTuple):
    """Every link that is not too faint, both ways, in sorted rows."""

    start: Ints
    other: Rows
    level: Levels


class Propagation:
    def __init__(self, power_dbm: float, faintest_dbm: float, walls: Walls) -> None:
        self._walls, self._faintest_dbm = walls, faintest_dbm
        self._reach_m = float(distance_at(power_dbm - faintest_dbm))
        sampled_m = (np.arange(int(self._reach_m * _SAMPLES_PER_M) + 2) + 0.5) / _SAMPLES_PER_M
        self._open_dbm = power_dbm - path_loss_db(sampled_m)
        self._open_level = _levels(self._open_dbm, faintest_dbm)
        self._fatal_m = distance_at(power_dbm - faintest_dbm - WALL_DB * np.array(LEAST_WALLS))
        """For each answer of the sightlines, the length beyond which a link is sure to be too faint."""
        self._sightlines = Sightlines.of(walls, self._reach_m)
        self._position: Floats = frozen(np.empty((0, 3)))
        self._pairs = np.empty((0, 3), np.int32)
        """The last instant's audible pairs, once each: two rows and a level."""

    def loss_db(self, near: Floats, far: Floats) -> Floats:
        """(M,) between each of (M, 3) points and its partner, with every wall traced."""
        return path_loss_db(np.linalg.norm(far - near, axis=1)) + self._walls.loss_db(near, far)

    def signals(self, snapshot: Snapshot) -> Signals:
        """Take the next snapshot. A pair of which neither has moved, as in a queue, keeps its level."""
        position = snapshot.position
        key, row_now, width, rest = _keys(position, self._position, snapshot.previous_row, self._reach_m)
        order = np.argsort(key, kind="stable")
        spans, room = _spans(key[order], width, rest, self._reach_m)
        if max(room, len(self._pairs)) > 2 * MAX_LINKS:
            raise InputError(
                f"{len(position):,} vehicles that carry {self._reach_m:.0f} m have too many links; the limit "
                f"is about {MAX_LINKS:,}: use a lower --tx-power or fewer vehicles."
            )
        pairs = np.empty((len(self._pairs) + room + 2, 3), np.int32)
        kept = _keep(self._pairs, row_now, pairs)
        located, (bits, *scale) = self._walls.locate(position), self._sightlines
        tables = self._fatal_m**2, self._open_level, bits, (scale[0], scale[1], scale[2])
        count, shaded = _find(pairs, kept, order, position, located, spans, *tables)
        if shaded < len(pairs):
            traced = self._traced(pairs[shaded:], located)
            pairs[count : count + len(traced)] = traced
            count += len(traced)
        self._position, self._pairs = position, pairs[:count]
        return Signals(*_sorted_rows(self._pairs, len(position)))

    def _traced(self, pairs: Rows, located: Floats) -> Rows:
        """Those of the pairs that are audible through the walls, with levels for their sampled distances."""
        walls, open_dbm = self._walls, self._open_dbm.take(pairs[:, 2])
        limit_db = open_dbm - self._faintest_dbm
        loss_db = trace(walls.first, walls.pieces, walls.cell_m, located, pairs, limit_db)
        pairs[:, 2] = level = _levels(open_dbm - loss_db, self._faintest_dbm)
        return pairs.compress(level != NONE, axis=0)


def _levels(power_dbm: Floats, faintest_dbm: float) -> Rows:
    """NONE where the power is too faint."""
    steps = (np.maximum(power_dbm, WEAKEST_DBM) - WEAKEST_DBM) / LEVEL_STEP_DB + 0.5
    return np.where(power_dbm >= faintest_dbm, steps, NONE).astype(np.int32)


@kernel
def _keys(
    position: Floats, before: Floats, previous_row: Ints, reach_m: float
) -> tuple[Floats, Ints, float, float]:
    """Keys that sort those that have moved first, then by bands, then by x.

    Also each earlier row's row now, if it has not moved; and what a band and a standstill add to a key.
    """
    west = south = math.inf
    east = north = -math.inf
    for row in range(len(position)):
        west, east = min(west, position[row, 0]), max(east, position[row, 0])
        south, north = min(south, position[row, 1]), max(north, position[row, 1])
    width = east - west + 3 * reach_m
    rest = (np.floor((north - south) / reach_m) + 3) * width
    key, row_now = np.empty(len(position)), np.full(len(before), NONE)
    for row in range(len(position)):
        x, y, z, old = position[row, 0], position[row, 1], position[row, 2], previous_row[row]
        key[row] = np.floor((y - south) / reach_m) * width + (x - west)
        if old != NONE and (before[old, 0], before[old, 1], before[old, 2]) == (x, y, z):
            key[row], row_now[old] = key[row] + rest, row
    return key, row_now, width, rest


@kernel
def _spans(key: Floats, width: float, rest: float, reach_m: float) -> tuple[Ints, int]:
    """(M, 5, 2) the spans of the sorted keys with each mover's partners, and how many they hold in all.

    Two are of later movers, and three of the rest.
    """
    movers = room = 0
    while movers < len(key) and key[movers] < rest:
        movers += 1
    spans = np.empty((movers, 5, 2), np.int64)
    for span, ahead in enumerate((0.0, width, rest - width, rest, rest + width)):
        low = high = 0
        for place in range(movers):
            while low < len(key) and (key[low] < ahead - reach_m + key[place] if span else low <= place):
                low += 1
            while high < len(key) and key[high] < ahead + reach_m + key[place]:
                high += 1
            spans[place, span, 0], spans[place, span, 1] = low, high
            room += high - low
    return spans, room


@kernel
def _keep(old: Rows, row_now: Ints, pairs: Rows) -> int:
    """Copy to `pairs` those of which both have a row now. Gives how many."""
    count = np.uint64(0)
    for pair in range(len(old)):
        one, two = row_now[np.uint64(old[pair, 0])], row_now[np.uint64(old[pair, 1])]
        pairs[count, 0], pairs[count, 1], pairs[count, 2] = one, two, old[pair, 2]
        count += np.uint64((one != NONE) & (two != NONE))
    return int(np.int64(count))


@kernel
def _measure(point: Floats, order: Ints, place: int, spans: Ints, partner: Rows, square: Floats) -> int:
    """Fill `partner` and `square` with the rows in the spans and their squared distances. Gives how many."""
    x, y, z, count = point[0, place], point[1, place], point[2, place], np.uint64(0)
    for span in range(len(spans)):
        first, size = np.uint64(spans[span, 0]), np.uint64(spans[span, 1] - spans[span, 0])
        for each in range(size):
            far, to = first + each, count + each
            partner[to] = order[far]
            square[to] = (point[0, far] - x) ** 2 + (point[1, far] - y) ** 2 + (point[2, far] - z) ** 2
        count += size
    return int(np.int64(count))


@kernel
def _find(
    pairs: Rows,
    clear: int,
    order: Ints,
    position: Floats,
    located: Floats,
    spans: Ints,
    fatal_square: Floats,
    open_level: Rows,
    bits: NDArray[np.uint32],
    scale: tuple[float, float, float],
) -> tuple[int, int]:
    """Put down the pairs of which one has moved and which may be audible. Short loops take several at once.

    Those in the clear follow the first `clear` of `pairs`, with their levels. Those to be traced fill it from
    the back, with their sampled distances. Gives where the first kind ends, and where the second begins.
    """
    room, shaded = len(order) + LANES, len(pairs) - 1
    point, cell = np.zeros((3, room)), np.zeros((3, room))
    for place in range(len(order)):
        for axis in range(3):
            point[axis, place], cell[axis, place] = position[order[place], axis], located[order[place], axis]
    partner, square, hopeful = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
    sight, scratch = np.full(room, CLEAR), np.empty((4, room), np.int32)
    reach, once, twice = fatal_square[CLEAR], fatal_square[BLOCKED], fatal_square[BLOCKED_TWICE]
    for place in range(len(spans)):
        found, kept = _measure(point, order, place, spans[place], partner, square), 0
        if scale[0]:  # Otherwise there are no walls.
            look(bits, scale, cell, place, spans[place], scratch, sight)
        for each in range(found):
            fatal = twice if sight[each] == BLOCKED_TWICE else once if sight[each] == BLOCKED else reach
            scratch[0, each] = square[each] <= fatal
        for each in range(found):
            hopeful[np.uint64(kept)] = each
            kept += scratch[0, each]
        for index in range(kept):
            link, front, back = np.uint64(hopeful[index]), np.uint64(clear), np.uint64(shaded)
            sample = np.uint32(int(math.sqrt(square[link]) * _SAMPLES_PER_M))
            near, far, level, is_clear = order[place], partner[link], open_level[sample], sight[link] == CLEAR
            pairs[front, 0], pairs[front, 1], pairs[front, 2] = near, far, level
            pairs[back, 0], pairs[back, 1], pairs[back, 2] = near, far, sample
            clear, shaded = clear + (is_clear & (level != NONE)), shaded - (not is_clear)
    return clear, shaded + 1


@kernel
def _sorted_rows(pairs: Rows, count: int) -> tuple[Ints, Rows, Levels]:
    """Writing links at their far ends, in row order, sorts. On the way, a far row and a level are one number.

    A row's links to lower rows are put down in any order. They give those to higher rows, which sort them.
    """
    lower, higher = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for pair in range(len(pairs)):
        lower[np.uint64(max(pairs[pair, 0], pairs[pair, 1]))] += 1
        higher[np.uint64(min(pairs[pair, 0], pairs[pair, 1]))] += 1
    start, middle = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    for row in range(count):
        middle[row] = start[row] + lower[row]
        start[row + 1] = middle[row] + higher[row]
    links, free = np.empty(start[-1], np.int32), start.copy()
    for pair in range(len(pairs)):
        low, high = min(pairs[pair, 0], pairs[pair, 1]), np.uint64(max(pairs[pair, 0], pairs[pair, 1]))
        links[np.uint64(free[high])] = low << _LEVEL_BITS | pairs[pair, 2]
        free[high] += 1
    _mirror(links, start[:-1], middle, free)
    _mirror(links, middle, start[1:], start.copy())
    level = np.empty(len(links), np.int16)
    for link in range(len(links)):
        links[link], level[link] = links[link] >> _LEVEL_BITS, links[link] & _LEVEL_MASK
    return start, links, level


@kernel
def _mirror(links: Rows, begin: Ints, end: Ints, free: Ints) -> None:
    """Write this part of each row's links at their far ends, from `free` on."""
    for row in range(len(begin)):
        for link in range(np.uint64(begin[row]), np.uint64(end[row])):
            far = np.uint64(links[link] >> _LEVEL_BITS)
            links[np.uint64(free[far])] = row << _LEVEL_BITS | links[link] & _LEVEL_MASK
            free[far] += 1
