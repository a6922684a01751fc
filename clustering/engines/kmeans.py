"""k-means on positions, carried on from one instant to the next."""

import numpy as np
from pydantic import Field

from clustering.arrays import Floats, Ints
from clustering.engines.parts.election import cover_size
from clustering.engines.parts.kmeans import kmeans, lloyd
from clustering.engines.parts.partitioned import PartitionEngine
from clustering.engines.parts.timers import Period
from clustering.nearest import nearest
from clustering.view import View


class KMeans(PartitionEngine):
    """k-means on positions, with as many clusters as cover the fleet; heads nearest the centroids."""

    k: int | None = Field(default=None, ge=1, description="A fixed number of clusters.")
    period: float = Field(default=10.0, gt=0, le=1e6, description="Seconds between updates of k.")

    def start(self) -> None:
        super().start()
        self._period = Period(self.period)
        self._centres: Floats = np.empty((0, 3))

    def partition(self, view: View, previous: Ints) -> Ints:
        """Lloyd's iteration starts from the last centres, so that clusters change only as traffic does."""
        position = view.snapshot.position
        if self._period.due_or_resized(view):
            self._resize(position, min(self.k or cover_size(view), len(view)))
            previous = nearest(position, self._centres)[0]
        labels, self._centres, _ = lloyd(position, self._centres, guess=previous)
        return labels

    def merit(self, view: View, labels: Ints, rows: Ints) -> tuple[str, Floats]:
        gap = view.snapshot.position[rows] - self._centres[labels[rows]]
        return "nearest the centroid", -np.linalg.norm(gap, axis=1)

    def _resize(self, position: Floats, k: int) -> None:
        """Drop the smallest clusters, or add centres at the vehicles that are farthest from any."""
        if not len(self._centres):
            self._centres = kmeans(position, k, self.rng).centres
            return
        labels, square = nearest(position, self._centres)
        sizes = np.bincount(labels, minlength=len(self._centres))
        centres = list(self._centres[np.sort(np.argsort(-sizes, kind="stable")[:k])])
        while len(centres) < k and square.max() > 0:
            centres.append(position[np.argmax(square)])
            square = np.minimum(square, nearest(position, centres[-1][None])[1])
        self._centres = np.array(centres)
