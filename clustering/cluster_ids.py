"""Cluster ids that survive a handover, for engines that name only heads."""

import numpy as np

from clustering.arrays import NONE, Ints, kernel
from clustering.assignment import GONE
from clustering.snapshot import Snapshot


class ClusterIds:
    """A head keeps its id. A new head inherits its old cluster's if that lost its head, or gets a new one."""

    def __init__(self) -> None:
        self._cluster = np.empty(0, np.int64)
        self._issued = 0

    def advance(self, snapshot: Snapshot, previous_head: Ints, head: Ints) -> Ints:
        """(N,) ids, or NONE, from each vehicle's last and present head as rows."""
        self._cluster, self._issued = _hand_down(
            snapshot.carry(self._cluster, NONE), previous_head, head, self._issued
        )
        return self._cluster


@kernel
def _hand_down(previous: Ints, previous_head: Ints, head: Ints, issued: int) -> tuple[Ints, int]:
    cluster = np.full(len(head), NONE)
    inherited = [NONE]
    for row in range(len(head)):
        if head[row] == GONE or (head[row] == row and previous_head[row] == row):
            cluster[row] = previous[row]
        elif head[row] == row:
            old = previous_head[row]
            if (old < 0 or head[old] != old) and previous[row] not in inherited:
                cluster[row] = previous[row]
                inherited.append(previous[row])
            else:
                cluster[row] = issued
                issued += 1
    for row in range(len(head)):
        if head[row] >= 0:
            cluster[row] = cluster[head[row]]
    return cluster, issued
