"""The mean power at which each vehicle receives each other, as a sparse graph."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.errors import InputError
from clustering.links.disc import MAX_LINKS
from clustering.links.reception import LEVEL_STEP_DB, WEAKEST_DBM, distance_at, path_loss_db
from clustering.links.sightlines import CLEAR, LEAST_WALLS, Sightlines, look
from clustering.links.walls import WALL_DB, Walls, trace
from clustering.snapshot import Snapshot

Rows = NDArray[np.int32]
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
        self._fatal_m = distance_at(power_dbm - faintest_dbm - WALL_DB * np.array(LEAST_WALLS))
        """For each answer of the sightlines, the length beyond which a link is sure to be too faint."""
        self._sightlines = Sightlines.of(walls, self._reach_m)
        self._position: Floats = np.empty((0, 3))
        self._pairs = np.empty((0, 3), np.int32)
        """The last instant's audible pairs, once each: two rows and a level."""

    def loss_db(self, near: Floats, far: Floats) -> Floats:
        """(M,) between each of (M, 3) points and its partner, with every wall traced."""
        return path_loss_db(np.linalg.norm(far - near, axis=1)) + self._walls.loss_db(near, far)

    def signals(self, snapshot: Snapshot) -> Signals:
        """Take the next snapshot. A pair of which neither has moved, as in a queue, keeps its level."""
        position = snapshot.position
        still = (snapshot.carry(self._position, np.nan) == position).all(axis=1)
        order, spans = _sweep(position, still, self._reach_m)
        room = int((spans[:, :, 1] - spans[:, :, 0]).sum())
        if max(room, len(self._pairs)) > 2 * MAX_LINKS:
            raise InputError(
                f"{len(position):,} vehicles that carry {self._reach_m:.0f} m have too many links; the limit "
                f"is about {MAX_LINKS:,}: use a lower --tx-power or fewer vehicles."
            )
        pairs = np.empty((len(self._pairs) + room + 1, 3), np.int32)
        kept = _keep(
            self._pairs, np.where(np.append(still, False)[snapshot.next_row], snapshot.next_row, NONE), pairs
        )
        walls, (bits, *scale), placed = self._walls, self._sightlines, position[order]
        found = _find(
            pairs[kept:],
            order,
            np.ascontiguousarray(placed.T),
            np.ascontiguousarray(walls.locate(placed).T),
            spans,
            self._fatal_m**2,
            self._faintest_dbm,
            self._open_dbm,
            bits,
            (scale[0], scale[1], scale[2]),
            walls.first,
            walls.pieces,
            walls.cell_m,
        )
        self._position, self._pairs = position, pairs[: kept + found]
        start, links = _sorted_rows(self._pairs, len(position))
        return Signals(start, links >> _LEVEL_BITS, (links & _LEVEL_MASK).astype(np.int16))


def _sweep(position: Floats, still: Bools, reach_m: float) -> tuple[Ints, Ints]:
    """An order: the M that have moved first, then by bands, then by x.

    Also (M, 5, 2), the spans of it with each one's partners: two of later movers, and three of the rest.
    """
    x, y = (position[:, axis] - position[:, axis].min(initial=np.inf) for axis in (0, 1))
    width, band = x.max(initial=0.0) + 3 * reach_m, np.floor(y / reach_m)
    rest = (band.max(initial=0.0) + 3) * width
    key = band * width + x + still * rest
    order = np.argsort(key, kind="stable")
    key, movers = key[order], len(key) - np.count_nonzero(still)
    ahead = np.array([0, width, rest - width, rest, rest + width])[:, None] + (-reach_m, reach_m)
    spans = np.searchsorted(key, ahead[:, :, None] + key[:movers])
    spans[0, 0] = np.arange(1, movers + 1)
    return order, np.ascontiguousarray(spans.transpose(2, 0, 1))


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
def _in_reach(point: Floats, place: int, spans: Ints, most: float, partner: Rows, square: Floats) -> int:
    """Fill `partner` and `square` with those whose squared distance is at `most` that. Gives how many."""
    x, y, z, count = point[0, place], point[1, place], point[2, place], 0
    for span in range(spans.shape[1]):
        for near in range(np.uint64(spans[place, span, 0]), np.uint64(spans[place, span, 1])):
            apart = (point[0, near] - x) ** 2 + (point[1, near] - y) ** 2 + (point[2, near] - z) ** 2
            partner[np.uint64(count)], square[np.uint64(count)] = near, apart
            count += apart <= most
    return count


@kernel
def _find(
    pairs: Rows,
    order: Ints,
    point: Floats,
    located: Floats,
    spans: Ints,
    fatal_square: Floats,
    faintest_dbm: float,
    open_dbm: Floats,
    bits: NDArray[np.uint32],
    scale: tuple[float, float, float],
    cells: NDArray[np.int32],
    pieces: NDArray[np.float32],
    cell_m: float,
) -> int:
    """Add the audible pairs of which one has moved, and count them. Short loops take several at once."""
    count, total = len(order), 0
    partner, square, hopeful = np.empty(count, np.int32), np.empty(count), np.empty(count, np.int32)
    sight, far, scratch = np.full(count, CLEAR), np.empty((3, count)), np.empty((2, count), np.int64)
    flat, lines, words = bits.ravel(), bits.shape[2], bits.shape[3]
    for place in range(len(spans)):
        here = located[0, place], located[1, place], located[2, place]
        found, kept = _in_reach(point, place, spans, fatal_square[CLEAR], partner, square), 0
        if len(pieces):
            for each in range(found):
                near = np.uint64(partner[each])
                far[0, each], far[1, each], far[2, each] = (
                    located[0, near],
                    located[1, near],
                    located[2, near],
                )
            look(flat, lines, words, scale, here, far, found, scratch, sight)
        for each in range(found):
            hopeful[np.uint64(kept)] = each
            kept += square[each] <= fatal_square[np.uint64(sight[each])]
        for index in range(kept):
            link, pair = np.uint64(hopeful[index]), np.uint64(total)
            power_dbm = open_dbm[np.uint64(math.sqrt(square[link]) * _SAMPLES_PER_M)]
            if sight[link] != CLEAR:
                there = far[0, link], far[1, link]
                power_dbm -= trace(cells, pieces, cell_m, here, there, power_dbm - faintest_dbm)
            pairs[pair, 0], pairs[pair, 1] = order[place], order[np.uint64(partner[link])]
            pairs[pair, 2] = (max(power_dbm, WEAKEST_DBM) - WEAKEST_DBM) / LEVEL_STEP_DB + 0.5
            total += power_dbm >= faintest_dbm
    return total


@kernel
def _sorted_rows(pairs: Rows, count: int) -> tuple[Ints, Rows]:
    """Each link as its far row and level in one number. Writing links at their far ends, in row order, sorts.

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
    return start, links


@kernel
def _mirror(links: Rows, begin: Ints, end: Ints, free: Ints) -> None:
    """Write this part of each row's links at their far ends, from `free` on."""
    for row in range(len(begin)):
        for link in range(np.uint64(begin[row]), np.uint64(end[row])):
            far = np.uint64(links[link] >> _LEVEL_BITS)
            links[np.uint64(free[far])] = row << _LEVEL_BITS | links[link] & _LEVEL_MASK
            free[far] += 1
