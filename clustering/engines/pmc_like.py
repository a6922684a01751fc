"""After the outline of PMC, passive multi-hop clustering (Zhang et al., 2019). The details are ours."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.election import candidates
from clustering.engines.parts.kinematics import link_lifetime, relative_speed
from clustering.engines.parts.membership import Preference, choose
from clustering.engines.parts.tables import narrowed, same_direction
from clustering.engines.parts.trees import Trees
from clustering.view import View


class PmcLike(Engine):
    """Each vehicle follows its neighbour of best priority, over several hops (our outline of PMC)."""

    hops: int = Field(default=2, ge=1, description="The deepest a cluster goes, if --max-hops allows.")
    follow_weight: float = Field(default=1 / 3, ge=0, description="α, the weight of 1 / N_follow.")
    delivery_weight: float = Field(default=1 / 3, ge=0, description="β, the weight of ETX.")
    lifetime_weight: float = Field(default=1 / 3, ge=0, description="γ, the weight of 1 / link lifetime.")
    hello: float = Field(default=1.0, ge=1e-3, description="The HELLO period that ETX assumes, in seconds.")
    max_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that count as one direction.")

    def start(self) -> None:
        self._last: Assignment | None = None

    def assign(self, view: View) -> Assignment:
        peers = narrowed(view, same_direction(view, self.max_angle))
        trees = Trees(view, self._last, min(self.hops, view.rules.max_hops))
        following = (peers.neighbours.degree + trees.children).astype(np.float64)

        def priority(_: Ints, link: Ints) -> Floats:
            return -self._priority(peers, following, link)

        self._follow(peers, trees, following, priority)
        while trees.prune():
            self._follow(peers, trees, following, priority)
        trees.parent[trees.is_head & (trees.children == 0)] = NONE
        self._follow(peers, trees, following, priority)
        self._last = trees.assignment()
        return self._last

    def _priority(self, peers: View, following: Floats, link: Ints) -> Floats:
        """PRI = α / N_follow + β ETX + γ / LET. ETX is (1 + the HELLOs missed in a row)², for both ways."""
        tables = peers.neighbours
        missed = tables.heard_age_s[tables.slot[link]] // self.hello
        return (
            self.follow_weight / np.maximum(following[tables.other[link]], 1)
            + self.delivery_weight * (1 + missed) ** 2
            + self.lifetime_weight / np.maximum(link_lifetime(peers, link), 1e-3)
        )

    def _follow(self, peers: View, trees: Trees, following: Floats, priority: Preference) -> None:
        """Free vehicles follow someone in a cluster. The rest pick one another, which brings out heads."""
        while True:
            trees.attach(peers, priority, len(peers), len(peers), "follow")
            standing = candidates(peers, trees.parent)
            if not len(standing):
                return
            heads = _natural_heads(peers, trees.parent, standing, following, priority)
            trees.parent[heads] = heads


def _natural_heads(
    peers: View, parent: Ints, standing: Ints, following: Floats, priority: Preference
) -> Ints:
    """Those with a larger N_follow and less relative speed than their pick, and the best of each cycle."""
    pick = parent.copy()
    choose(peers, pick, (parent == NONE) * len(peers), priority, "pick")
    drift = peers.neighbours.mean(relative_speed(peers))
    rows = standing[np.lexsort((drift[standing], -following[standing]))]  # Best first.
    place = np.full(len(peers), NONE)
    place[rows] = own = np.arange(len(rows))
    ahead = place[pick[rows]]
    outranks = (following[rows] > following[pick[rows]]) & (drift[rows] < drift[pick[rows]])
    best, ahead = own, np.where(outranks | (ahead == NONE), own, ahead)
    for _ in range(len(rows).bit_length()):  # Doubling the stride ends on a cycle, having seen all of it.
        best, ahead = np.minimum(best, best[ahead]), ahead[ahead]
    winner: Ints = rows[best[ahead]]
    peers.explain("most followed", rows, winner, following[rows], {"relative_speed": drift[rows]})
    return np.unique(winner)
