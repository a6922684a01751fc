"""The adaptive K-means paper's comparator: heads chosen by position alone, one per so many devices."""

import math

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.kmeans import lloyd, nearest, seed_rows
from clustering.engines.parts.labels import best_of_each, keep_heads, spread
from clustering.network.access_cell import CellSnapshot
from clustering.view import View


class FixedKmeans(Engine):
    """K-means with one head per `ratio` devices, asleep or not; the head is nearest the centre."""

    centralised = True

    ratio: float = Field(default=30, ge=2, description="Devices per head: 30 is the paper's 1:30.")
    period: float = Field(default=30, gt=0, description="Seconds between formations, on moving traffic.")

    def start(self) -> None:
        self._head_by_key: Ints | None = None
        self._centres = np.empty((0, 3))
        self._formed_s = -math.inf
        self._formed_for = 0

    def assign(self, view: View) -> Assignment:
        snapshot = view.snapshot
        if not len(view):
            return view.assignment([])
        if not isinstance(snapshot, CellSnapshot):
            return view.assignment(self._on_the_move(view))
        if self._head_by_key is None:
            self._centres = self._partition(snapshot.registered)
            labels, central = self._regions(snapshot.registered)
            self._head_by_key = spread(central, labels)
        return Assignment(self._head_by_key[snapshot.keys])

    def _on_the_move(self, view: View) -> Ints:
        """Regions are fixed for a period, or until the fleet has grown or shrunk by half."""
        snapshot = view.snapshot
        resized = not 0.5 * self._formed_for < len(view) < 1.5 * self._formed_for
        if resized or snapshot.time_s >= self._formed_s + self.period:
            self._centres = self._partition(snapshot.position)
            self._formed_s, self._formed_for = snapshot.time_s, len(view)
        labels, central = self._regions(snapshot.position)
        sitting = keep_heads(view, labels, len(self._centres))
        return spread(np.where(sitting == NONE, central, sitting), labels)

    def _partition(self, position: Floats) -> Floats:
        seeds = seed_rows(position, math.ceil(len(position) / self.ratio), self.rng, trials=1)
        return lloyd(position, position[seeds], iterations=30).centres

    def _regions(self, position: Floats) -> tuple[Ints, Ints]:
        """Each point's region, and the point nearest each region's centre."""
        labels, square = nearest(position, self._centres)
        return labels, best_of_each(labels, len(self._centres), -square)
