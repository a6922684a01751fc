"""What the two DBSCAN engines share: clusters from the neighbour graph, with medoids as heads."""

import math

import numpy as np

from clustering.arrays import Floats, Ints, kernel
from clustering.engines.parts.dbscan import dbscan
from clustering.engines.parts.partitioned import PartitionEngine, clusters_of
from clustering.view import View

_MEDOID_SAMPLE = 256


class DensityEngine(PartitionEngine):
    def density_labels(self, view: View, reach: float, min_points: int) -> Ints:
        """DBSCAN on true positions, with eps = `reach` × the range."""
        return dbscan(view.snapshot.position, reach * view.rules.range_m, min_points)

    def merit(self, view: View, labels: Ints, rows: Ints) -> tuple[str, Floats]:
        """The mean distance to the cluster; to an even sample of a large one, which keeps the cost linear."""
        means = []
        for cluster in clusters_of(labels, rows):
            points = view.snapshot.position[cluster]
            sample = points[:: math.ceil(len(points) / _MEDOID_SAMPLE)].copy()
            means.append(distances(points, sample).mean(axis=1))
        return "medoid", -np.concatenate(means)


@kernel
def distances(points: Floats, sample: Floats) -> Floats:
    """(N, S) from each of the 3-D points to each of a small sample."""
    apart = np.empty((len(points), len(sample)))
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        for far in range(len(sample)):
            square = (sample[far, 0] - x) ** 2 + (sample[far, 1] - y) ** 2 + (sample[far, 2] - z) ** 2
            apart[row, far] = math.sqrt(square)
    return apart
