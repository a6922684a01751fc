"""Random clusters: the floor that any method should clear."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.engines.parts.election import cover_size
from clustering.engines.parts.partitioned import PartitionEngine
from clustering.engines.parts.timers import Period
from clustering.view import View


class Random(PartitionEngine):
    """Uniformly random clusters, wherever their vehicles are, with a random head in each."""

    k: int | None = Field(default=None, ge=1, description="A fixed number of clusters.")
    period: float = Field(default=10.0, gt=0, le=1e6, description="Seconds between updates of k.")

    def start(self) -> None:
        super().start()
        self._period = Period(self.period)
        self._count = 0

    def partition(self, view: View, previous: Ints) -> Ints:
        """A label is drawn once. When k changes, as few vehicles move as keep the labels uniform."""
        before = self._count
        if self._period.due_or_resized(view):
            self._count = min(self.k or cover_size(view), len(view))
        drawn = self.rng.integers(self._count, size=len(view))
        return np.where((previous == NONE) | (previous >= self._count) | (drawn >= before), drawn, previous)

    def merit(self, view: View, labels: Ints, rows: Ints) -> tuple[str, Floats]:
        return "lot", self.rng.random(len(rows))
