"""The adaptive K-means paper's comparator: heads chosen by position alone, one per so many devices."""

import math

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.kmeans import lloyd, seed_rows
from clustering.engines.parts.labels import best_of_each, keep_heads, spread
from clustering.engines.parts.timers import Period
from clustering.nearest import nearest
from clustering.network.access_cell import CellSnapshot
from clustering.view import SWITCHED_OFF, View


class FixedKmeans(Engine):
    """K-means with one head per `ratio` devices, asleep or not; the head is nearest the centre."""

    centralised = True

    ratio: float = Field(default=30, ge=2, description="Devices per head: 30 is the paper's 1:30.")
    period: float = Field(
        default=30, gt=0, le=1e6, description="Seconds between formations, on moving traffic."
    )

    def start(self) -> None:
        self._head_by_key: Ints | None = None
        self._centres = np.empty((0, 3))
        self._period = Period(self.period)

    def assign(self, view: View) -> Assignment:
        snapshot = view.snapshot
        if not len(view):
            return view.assignment([])
        if not isinstance(snapshot, CellSnapshot):
            return view.assignment(self._on_the_move(view))
        if self._head_by_key is None:
            self._centres = self._partition(snapshot.registered)
            labels, square = nearest(snapshot.registered, self._centres)
            self._head_by_key = spread(best_of_each(labels, len(self._centres), -square), labels)
        return Assignment(self._head_by_key[snapshot.keys])

    def _on_the_move(self, view: View) -> Ints:
        """The regions hold from one formation to the next, and a head stays while it is in its own."""
        snapshot = view.snapshot
        if self._period.due_or_resized(view):
            self._centres = self._partition(snapshot.position)
        labels, square = nearest(snapshot.position, self._centres)
        labels[view.own.get(SWITCHED_OFF, False)] = NONE
        central = best_of_each(labels, len(self._centres), -square)
        sitting = keep_heads(view, labels, len(self._centres))
        return spread(np.where(sitting == NONE, central, sitting), labels)

    def _partition(self, position: Floats) -> Floats:
        seeds = seed_rows(position, math.ceil(len(position) / self.ratio), self.rng, trials=1)
        return lloyd(position, position[seeds], iterations=30).centres
