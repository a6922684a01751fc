"""VMaSC (Ucar, Coleri Ergen and Ozkasap, 2013). Its rules and timers are as recalled."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.election import candidates, elect
from clustering.engines.parts.tables import HeadContacts, between, heard_speed, narrowed, same_direction
from clustering.engines.parts.timers import Stopwatch
from clustering.engines.parts.trees import Trees
from clustering.view import View


class Vmasc(Engine):
    """Multi-hop clusters around the vehicles of least relative speed (VMaSC)."""

    max_members: int = Field(default=5, ge=1, le=100_000, description="Direct members of a head.")
    max_children: int = Field(default=1, ge=0, le=100_000, description="Vehicles that a member relays for.")
    listen: float = Field(default=2.0, ge=0, description="IN_TIMER: seconds that a new vehicle only listens.")
    head_timeout: float = Field(default=2.0, ge=0, description="Seconds that a head with no member waits.")
    merge_after: float = Field(default=2.0, ge=0, le=1e6, description="MERGE_TIMER: seconds of contact.")
    max_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that count as one direction.")

    def start(self) -> None:
        self._last: Assignment | None = None
        self._on_road, self._lonely = Stopwatch(), Stopwatch()
        self._contacts = HeadContacts(self.merge_after)

    def assign(self, view: View) -> Assignment:
        ready = self._on_road.seconds(view) >= self.listen
        peers = narrowed(view, same_direction(view, self.max_angle) & between(view, ready))
        score = -relative_mobility(peers)
        trees = Trees(view, self._last, view.rules.max_hops)
        lonely = self._lonely.seconds(view, trees.is_head & (trees.children == 0))
        trees.parent[lonely >= self.head_timeout] = NONE
        self._merge(self._contacts.lasting(peers, trees.is_head), trees, score)
        self._hold_elections(peers, trees, score)
        while trees.prune():
            self._hold_elections(peers, trees, score)
        self._last = trees.assignment()
        return self._last

    def _hold_elections(self, peers: View, trees: Trees, score: Floats) -> None:
        """Try heads, then members, least mobile first. Of those left over, the least mobile become heads."""

        def least_mobile(_: Ints, link: Ints) -> Floats:
            return score[peers.neighbours.other[link]]

        while True:
            trees.attach(peers, least_mobile, self.max_members, 0, "join")
            if peers.rules.max_hops > 1:
                trees.attach(peers, least_mobile, self.max_members, self.max_children, "join a relay")
            standing = candidates(peers, trees.parent)
            if not len(standing):
                return
            elect(peers, trees.parent, standing, score, rule="least mobility")

    def _merge(self, contacts: View, trees: Trees, score: Floats) -> None:
        """The more mobile head follows the other, with its members behind it, if all the limits allow."""
        loser, winner = contacts.neighbours.owner, contacts.neighbours.other
        (head, depth), children = trees.trace(), trees.children
        height = np.zeros(len(contacts), np.int64)
        np.maximum.at(height, head[head >= 0], depth[head >= 0])
        beaten = (score[loser] < score[winner]) | ((score[loser] == score[winner]) & (loser > winner))
        fits = (height[loser] < contacts.rules.max_hops) & (children[loser] <= self.max_children)
        merged: set[int] = set()
        for link in sorted(np.flatnonzero(beaten & fits), key=lambda link: -score[winner[link]]):
            pair = [loser[link], winner[link]]
            if children[pair[1]] < self.max_members and merged.isdisjoint(pair):
                trees.parent[pair[0]] = pair[1]
                merged.update(pair)
                contacts.explain("heads met", pair, pair[1], score[pair])


def relative_mobility(peers: View) -> Floats:
    """(N,) m = the mean |v_i − v_j| over the vehicles within the hop limit; 0 without any."""
    tables = peers.neighbours
    return _mean_gap(
        tables.start, tables.other, peers.snapshot.speed, heard_speed(peers), peers.rules.max_hops
    )


@kernel
def _mean_gap(start: Ints, other: Ints, speed: Floats, heard: Floats, max_hops: int) -> Floats:
    """A farther vehicle's speed is as its relay heard it."""
    mean = np.zeros(len(speed))
    seen_by, queue = np.full(len(speed), NONE), np.empty(len(speed), np.int64)
    for row in range(len(speed)):
        queue[0], seen_by[row] = row, row
        done, queued, total = 0, 1, 0.0
        for _ in range(min(max_hops, len(speed))):
            ring, done = range(done, queued), queued
            for place in ring:
                for link in range(np.uint64(start[queue[place]]), np.uint64(start[queue[place] + 1])):
                    far = np.uint64(other[link])
                    if seen_by[far] != row:
                        seen_by[far], queue[queued] = row, far
                        queued += 1
                        total += abs(speed[row] - heard[link])
        mean[row] = total / max(queued - 1, 1)
    return mean
