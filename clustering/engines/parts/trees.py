"""Multi-hop clusters, as trees in which each member follows a parent towards the head."""

import numpy as np

from clustering.arrays import NONE, Bools, Ints
from clustering.assignment import GONE, Assignment
from clustering.engines.parts.membership import Preference, choose, keep_leaders, member_counts
from clustering.view import View


class Trees:
    """One instant's trees, beginning with the last instant's less the links that are lost.

    A vehicle that has lost its parent takes its followers along until `prune`.
    """

    def __init__(self, view: View, last: Assignment | None, max_hops: int) -> None:
        self._view, self._max_hops = view, max_hops
        keys = np.empty(0, np.int64) if last is None or last.parent is None else last.parent
        self._parent_key: Ints = view.snapshot.carry(keys, NONE)
        rows = view.snapshot.rows_of(self._parent_key)
        rows[(rows == NONE) & (self._parent_key != NONE)] = GONE
        rows[(rows >= 0) & (view.snapshot.previous_row[rows.clip(0)] == NONE)] = NONE  # It teleported.
        previous = np.where(view.previous_head == view.rows, view.rows, rows)
        self.parent = keep_leaders(view, previous, self._parent_key)
        """(N,) a row, NONE or GONE. A head is its own parent."""

    @property
    def is_head(self) -> Bools:
        return np.asarray(self.parent == self._view.rows)

    @property
    def children(self) -> Ints:
        return member_counts(self.parent)

    def trace(self) -> tuple[Ints, Ints]:
        """Each vehicle's head and its hops to it. The head is NONE if too far, and GONE past a departed."""
        above = np.append(self.parent, (GONE, NONE))
        reached, depth = self._view.rows, np.zeros(len(self.parent), np.int64)
        for _ in range(self._max_hops):
            climbing = above[reached] != reached
            if not climbing.any():
                break
            reached, depth = above[reached], depth + climbing
        return np.where(above[reached] == reached, reached, NONE), depth

    def attach(self, view: View, prefer: Preference, head_room: int, member_room: int, rule: str) -> None:
        """Free vehicles follow a head or a member that is short of the hop limit, while there is room."""
        for _ in range(self._max_hops):
            head, depth = self.trace()
            room = np.where(depth == 0, head_room, member_room) - self.children
            before = self.parent.copy()
            choose(view, self.parent, room * ((head >= 0) & (depth < self._max_hops)), prefer, rule)
            if np.array_equal(before, self.parent):
                break

    def prune(self) -> bool:
        """Free the members that have no head within the hop limit, and say if there were any."""
        cut = (self.trace()[0] == NONE) & (self.parent != NONE)
        self.parent[cut] = NONE
        return bool(cut.any())

    def assignment(self) -> Assignment:
        """Behind a departed parent, vehicles claim their old head until the entry times out."""
        view, head = self._view, self.trace()[0]
        old = view.previous_head
        claim = np.where(head == GONE, np.where((old < 0) | self.is_head[old.clip(0)], old, NONE), head)
        keys = np.where(self.parent == GONE, self._parent_key, view.snapshot.keys[self.parent.clip(0)])
        return view.assignment(claim, parent=np.where((claim == NONE) | self.is_head, NONE, keys))
