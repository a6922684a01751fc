"""DBSCAN on positions (Ester, Kriegel, Sander and Xu, 1996)."""

from pydantic import Field

from clustering.arrays import Ints
from clustering.engines.parts.density import DensityEngine
from clustering.view import View


class Dbscan(DensityEngine):
    """DBSCAN on positions; each cluster's head is its medoid."""

    reach: float = Field(default=0.5, ge=1e-3, le=10, description="eps, as a share of the range.")
    min_points: int = Field(default=2, ge=1, le=100_000, description="minPts, the vehicle itself included.")

    def partition(self, view: View, previous: Ints) -> Ints:
        return self.density_labels(view, self.reach, self.min_points)
