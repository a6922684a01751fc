"""After the outline of JCV, junction-based clustering (Mukhtaruzzaman and Atiquzzaman, 2021).

The formulas are ours.
"""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.election import merge_heads, settle
from clustering.engines.parts.membership import keep_clusters
from clustering.engines.parts.tables import narrowed, same_direction
from clustering.engines.parts.timers import Stopwatch
from clustering.view import View


class JcvLike(Engine):
    """Clusters of vehicles that take the same way through the next junction (our outline of JCV)."""

    needs = ("road",)

    merge: bool = Field(
        default=True, description="Of two heads bound for one edge, the lower-scoring resigns."
    )
    fallback: bool = Field(
        default=True, description="Those with nobody on their way cluster with same-direction neighbours."
    )
    max_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that count as one direction.")

    def start(self) -> None:
        self._on_road = Stopwatch()

    def assign(self, view: View) -> Assignment:
        """A HELLO carries its sender's edge, next edge and turn."""
        road, owner, other = view.snapshot.road, view.neighbours.owner, view.neighbours.other
        converging = narrowed(view, road.next_edge[owner] == road.next_edge[other])
        near, far = converging.neighbours.owner, converging.neighbours.other
        group = narrowed(converging, road.edge[near] == road.edge[far])
        terms = _measures(view, group, self._on_road.seconds(view))
        score: Floats = np.mean(list(terms.values()), axis=0)

        head = keep_clusters(view)
        if self.merge:
            merge_heads(narrowed(converging, road.next_edge[near] != NONE), head, score, terms)
        settle(group, head, score, terms)
        if self.fallback:
            settle(narrowed(view, same_direction(view, self.max_angle)), head, score, terms)
        return view.assignment(head)


def _measures(view: View, group: View, on_road_s: Floats) -> dict[str, Floats]:
    """The four measures, each from 0 to 1. A vehicle's group is its neighbours on the same two edges."""
    tables, mates, turn = view.neighbours, group.neighbours, view.snapshot.road.turn
    gap = mates.position - view.snapshot.position.take(mates.owner, axis=0)
    off_centre = np.sqrt(sum(mates.sum(axis) ** 2 for axis in gap.T)) / (mates.degree + 1)

    def share_of_largest(values: Floats) -> Floats:
        largest = values.copy()
        np.maximum.at(largest, mates.owner, values[mates.other])
        return np.divide(values, largest, out=np.ones(len(view)), where=largest > 0)

    return {
        "closeness": np.maximum(1 - off_centre / view.rules.range_m, 0),
        "same_turn": tables.mean(turn[tables.owner] == turn[tables.other]),
        "degree": share_of_largest(tables.degree.astype(np.float64)),
        "time_on_road": share_of_largest(on_road_s),
    }
