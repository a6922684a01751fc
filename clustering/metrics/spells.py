"""Unbroken runs of instants under one head."""

from dataclasses import dataclass

import numpy as np

from clustering.arrays import NONE, Ints, frozen, kernel
from clustering.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Spells:
    """Spells that ended together. Vehicles and heads are keys, and `end_ms` is exclusive."""

    vehicle: Ints
    head: Ints
    begin_ms: Ints
    end_ms: int
    last_row: Ints
    """Each vehicle's row at the spell's last instant."""

    def __len__(self) -> int:
        return len(self.vehicle)


class SpellTracker:
    """Follows each vehicle's head from instant to instant."""

    def __init__(self) -> None:
        self._keys = self._head = frozen(np.empty(0, np.int64))
        self._begin_ms = np.empty(0, np.int64)

    def advance(self, snapshot: Snapshot, head: Ints) -> Spells:
        """Take each vehicle's head as a key, and give the spells that this instant ends."""
        head = frozen(np.array(head, np.int64))
        begin_ms, ended = _advance(snapshot.next_row, self._head, self._begin_ms, head, snapshot.time_ms)
        spells = self._spells(ended, snapshot.time_ms)
        self._keys, self._head, self._begin_ms = snapshot.keys, head, begin_ms
        return spells

    def still_open(self, end_ms: int) -> Spells:
        """The spells that are running, as if they ended at `end_ms`."""
        return self._spells(np.flatnonzero(self._head != NONE), end_ms)

    def _spells(self, rows: Ints, end_ms: int) -> Spells:
        return Spells(self._keys[rows], self._head[rows], self._begin_ms[rows], end_ms, rows)


@kernel
def _advance(next_row: Ints, old_head: Ints, old_begin: Ints, head: Ints, time_ms: int) -> tuple[Ints, Ints]:
    begin = np.full(len(head), time_ms)
    ended = np.empty(len(old_head), np.int64)
    count = 0
    for old in range(len(old_head)):
        if next_row[old] != NONE and head[next_row[old]] == old_head[old]:
            begin[next_row[old]] = old_begin[old]
        elif old_head[old] != NONE:
            ended[count] = old
            count += 1
    return begin, ended[:count]
