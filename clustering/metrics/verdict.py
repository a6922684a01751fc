"""Which of an engine's claims count at one instant."""

from dataclasses import dataclass

import numpy as np

from clustering.arrays import NONE, Bools, Ints, frozen, kernel
from clustering.assignment import Assignment
from clustering.links.graph import Links
from clustering.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Verdict:
    """An assignment after the referee has checked it against the true links. Vehicles are rows."""

    snapshot: Snapshot
    links: Links
    assignment: Assignment
    claimed_head: Ints
    """(N,) each vehicle's head as the engine has it: a row, NONE or GONE."""
    head: Ints
    """(N,) the head that each vehicle counts under, or NONE if it counts as isolated."""
    hops: Ints
    """(N,) links to that head: 0 for a head, NONE for the isolated."""
    relay: Ints
    """(N,) a member's next step on a shortest way to its head; NONE for everyone else."""

    @property
    def is_head(self) -> Bools:
        return np.asarray(self.hops == 0)

    @property
    def is_member(self) -> Bools:
        return self.hops > 0

    @property
    def is_isolated(self) -> Bools:
        return np.asarray(self.hops == NONE)


def judge(snapshot: Snapshot, links: Links, assignment: Assignment, claimed: Ints, max_hops: int) -> Verdict:
    """A member counts if it reaches its head through its own cluster; a head, if any member does."""
    head, hops, relay = _reach(links.start, links.other, claimed, max_hops)
    return Verdict(snapshot, links, assignment, claimed, frozen(head), frozen(hops), frozen(relay))


@kernel
def _reach(start: Ints, other: Ints, claimed: Ints, max_hops: int) -> tuple[Ints, Ints, Ints]:
    count = len(claimed)
    head, hops, relay = np.full(count, NONE), np.full(count, NONE), np.full(count, NONE)
    queue = np.empty(count, np.int64)
    for root in range(count):
        if claimed[root] != root:
            continue
        queue[0], hops[root] = root, 0
        done, queued = 0, 1
        while done < queued and hops[queue[done]] < max_hops:
            row = queue[done]
            done += 1
            for link in range(start[row], start[row + 1]):
                near = other[link]
                if claimed[near] == root and hops[near] == NONE:
                    head[near], hops[near], relay[near] = root, hops[row] + 1, row
                    queue[queued] = near
                    queued += 1
        if queued > 1:
            head[root] = root
        else:
            hops[root] = NONE
    return head, hops, relay
