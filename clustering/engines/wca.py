"""The Weighted Clustering Algorithm (Chatterjee, Das and Turgut, 2002), as recalled."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from clustering.arrays import Floats
from clustering.engines.parts.weighted import WeightedEngine
from clustering.view import View


class Wca(WeightedEngine):
    """The lowest weight of degree difference, distances, speed and time served is head (WCA)."""

    ideal_degree: int = Field(default=10, ge=0, le=100_000, description="δ, the ideal number of members.")
    degree_weight: float = Field(default=0.7, ge=0, description="Weight of |degree − δ|.")
    distance_weight: float = Field(
        default=0.2, ge=0, description="Weight of the summed distances, in ranges."
    )
    speed_weight: float = Field(default=0.05, ge=0, description="Weight of the mean speed so far, in m/s.")
    service_weight: float = Field(default=0.05, ge=0, description="Weight of the seconds served as head.")

    def start(self) -> None:
        self._totals: Floats = np.empty((0, 3))

    def scores(self, view: View) -> Mapping[str, ArrayLike]:
        """−W. Distances are in ranges, because in metres they would swamp the other terms."""
        now = np.column_stack((np.ones(len(view)), view.snapshot.speed, view.previous_head == view.rows))
        self._totals = view.snapshot.carry(self._totals, 0.0) + now
        tables, (instants, speeds, served) = view.neighbours, self._totals.T
        return {
            "degree_difference": -self.degree_weight * abs(tables.degree - self.ideal_degree),
            "distances": -self.distance_weight * tables.sum(tables.distance) / view.rules.range_m,
            "mean_speed": -self.speed_weight * speeds / instants,
            "time_served": -self.service_weight * served * view.rules.interval_s,
        }
