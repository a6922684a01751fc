"""The mean power at which each vehicle receives each other, as a sparse graph."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.errors import InputError
from clustering.links.disc import MAX_LINKS
from clustering.links.reception import LEVEL_STEP_DB, WEAKEST_DBM, distance_at, path_loss_db
from clustering.links.sightlines import CLEAR, LEAST_WALLS, UNSURE, Sightlines, address, look_up
from clustering.links.walls import WALL_DB, Walls, trace
from clustering.snapshot import Snapshot

Rows = NDArray[np.int32]
Levels = NDArray[np.int16]
_SAMPLES_PER_M = 8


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
        order, spans = _sweep(position, self._reach_m)
        room = int((spans[:, :, 1] - spans[:, :, 0]).sum())
        if room > 2 * MAX_LINKS:
            raise InputError(
                f"{len(position):,} vehicles that carry {self._reach_m:.0f} m have too many links; the limit "
                f"is about {MAX_LINKS:,}: use a lower --tx-power or fewer vehicles."
            )
        pairs = np.empty((room + 1, 3), np.int32)
        kept = _keep(
            self._pairs, np.where(np.append(still, False)[snapshot.next_row], snapshot.next_row, NONE), pairs
        )
        walls, (bits, *scale), placed = self._walls, self._sightlines, position[order]
        found = _find(
            pairs[kept:],
            order,
            still[order],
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
        return Signals(*_sorted_rows(self._pairs, len(position)))


def _sweep(position: Floats, reach_m: float) -> tuple[Ints, Ints]:
    """An order by bands and then by x, and (N, 2, 2) the two spans of it in which later partners can be."""
    x, y = (position[:, axis] - position[:, axis].min(initial=np.inf) for axis in (0, 1))
    width = x.max(initial=0.0) + 3 * reach_m
    key = np.floor(y / reach_m) * width + x
    order = np.argsort(key, kind="stable")
    key = key[order]
    edges = [np.searchsorted(key, key + ahead) for ahead in (reach_m, width - reach_m, width + reach_m)]
    return order, np.column_stack([np.arange(1, len(key) + 1), *edges]).reshape(-1, 2, 2)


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
def _in_reach(
    point: Floats, still: Bools, place: int, spans: Ints, most: float, partner: Rows, square: Floats
) -> int:
    """Fill `partner` and `square` with those whose squared distance is at `most` that. Gives how many."""
    x, y, z, moved, count = point[0, place], point[1, place], point[2, place], not still[place], 0
    for band in range(2):
        for near in range(np.uint64(spans[place, band, 0]), np.uint64(spans[place, band, 1])):
            apart = (point[0, near] - x) ** 2 + (point[1, near] - y) ** 2 + (point[2, near] - z) ** 2
            partner[np.uint64(count)], square[np.uint64(count)] = near, apart
            count += (apart <= most) & (moved | (not still[near]))
    return count


@kernel
def _find(
    pairs: Rows,
    order: Ints,
    still: Bools,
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
    """Add the audible pairs of which one has moved, and count them. Short loops overlap their look-ups."""
    count, total = len(spans), 0
    partner, square, sight = np.empty(count, np.int32), np.empty(count), np.zeros(count, np.int32)
    word, shift, span = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    far_x, far_y = np.empty(count), np.empty(count)
    flat, lines, words = bits.ravel(), bits.shape[2], bits.shape[3]
    for place in range(count):
        here = located[0, place], located[1, place], located[2, place]
        found = _in_reach(point, still, place, spans, fatal_square[CLEAR], partner, square)
        if len(pieces):
            for each in range(found):
                near = np.uint64(partner[each])
                far_x[each], far_y[each] = located[0, near], located[1, near]
            for each in range(found):
                word[each], shift[each], span[each] = address(
                    here[0], here[1], far_x[each], far_y[each], lines, words, scale
                )
            for each in range(found):
                sight[each] = look_up(flat, word[each], shift[each], span[each])
            kept = np.uint64(0)
            for each in range(found):
                indoors = (here[2] != 0) | (located[2, np.uint64(partner[each])] != 0)
                answer = UNSURE if indoors else sight[each]
                partner[kept], square[kept], sight[kept] = partner[each], square[each], answer
                kept += np.uint64(square[kept] <= fatal_square[np.uint64(answer)])
            found = np.int64(kept)  # type: ignore[assignment]
        for each in range(found):
            power_dbm = open_dbm[np.uint64(math.sqrt(square[each]) * _SAMPLES_PER_M)]
            if sight[each] != CLEAR:
                there = located[0, partner[each]], located[1, partner[each]]
                power_dbm -= trace(cells, pieces, cell_m, here, there, power_dbm - faintest_dbm)
            pairs[total, 0], pairs[total, 1] = order[place], order[np.uint64(partner[each])]
            pairs[total, 2] = (max(power_dbm, WEAKEST_DBM) - WEAKEST_DBM) / LEVEL_STEP_DB + 0.5
            total += power_dbm >= faintest_dbm
    return total


@kernel
def _sorted_rows(pairs: Rows, count: int) -> tuple[Ints, Rows, Levels]:
    """Write each pair at both ends; then writing each link at its far end, in row order, sorts the rows."""
    start = np.zeros(count + 1, np.int64)
    for pair in range(len(pairs)):
        start[np.uint64(pairs[pair, 0] + 1)] += 1
        start[np.uint64(pairs[pair, 1] + 1)] += 1
    for row in range(count):
        start[row + 1] += start[row]
    free, mixed, mixed_level = start.copy(), np.empty(start[-1], np.int32), np.empty(start[-1], np.int16)
    for pair in range(len(pairs)):
        one, two, level = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1]), pairs[pair, 2]
        here, there = np.uint64(free[one]), np.uint64(free[two])
        mixed[here], mixed[there], mixed_level[here], mixed_level[there] = two, one, level, level
        free[one] += 1
        free[two] += 1
    free, other, sorted_level = start.copy(), np.empty(start[-1], np.int32), np.empty(start[-1], np.int16)
    for row in range(count):
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far = np.uint64(mixed[link])
            there = np.uint64(free[far])
            other[there], sorted_level[there] = row, mixed_level[link]
            free[far] += 1
    return start, other, sorted_level
