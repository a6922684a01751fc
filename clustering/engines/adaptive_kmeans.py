"""Adaptive K-means: DBSCAN seeds the clusters of the active devices, and K-means refines them."""

import math

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.dbscan import dbscan
from clustering.engines.parts.kmeans import nearest
from clustering.engines.parts.membership import lonely_heads
from clustering.network.access_cell import STATION_DISTANCE, BaseStation, apart, channel_gain
from clustering.view import View


class AdaptiveKmeans(Engine):
    """DBSCAN finds k; K-means picks central heads with a good uplink; the overflow connects directly."""

    centralised = True

    radius: float | None = Field(default=None, ge=1, description="R0, in m. Default: the radio range.")
    eps: float | None = Field(default=None, ge=1, description="DBSCAN's Eps, in m. Default: R0.")
    min_points: int = Field(default=2, ge=1, le=100_000, description="DBSCAN's MinPts, the point included.")
    max_size: int = Field(default=27, ge=2, le=100_000, description="Z: most devices in a cluster.")
    trigger: int = Field(default=0, ge=0, description="With this many active devices or fewer, none cluster.")
    gain_weight: float = Field(default=1.0, ge=0, description="w: the weight of the gain in the head rule.")
    iterations: int = Field(default=10, ge=1, le=1000, description="Most rounds of K-means.")
    tolerance: float = Field(default=1e-3, ge=0, description="ε: the change in U that ends them, relative.")

    def start(self) -> None:
        self._station = BaseStation()

    def assign(self, view: View) -> Assignment:
        self._station.follow(view.snapshot)
        head = np.full(len(view), NONE)
        if len(view) <= self.trigger:
            return view.assignment(head)
        radius = self.radius or view.rules.range_m
        labels = dbscan(view.snapshot.position, self.eps or radius, self.min_points)
        dense = np.flatnonzero(labels != NONE)  # Noise connects directly.
        if len(dense):
            head[dense] = self._refine(view, dense, labels[dense], radius)
            self._cap(view.snapshot.position, head, dense, radius)
            head[lonely_heads(view, head)] = NONE
        return view.assignment(head)

    def _refine(self, view: View, rows: Ints, labels: Ints, radius: float) -> Ints:
        """Lines 18 to 25: heads by eq. 7, then each device to its nearest head, until eq. 8's U settles."""
        position = view.snapshot.position[rows]
        distance = view.own.get(STATION_DISTANCE)
        gain_db = 10 * np.log10(
            channel_gain(self._station.distance(position) if distance is None else distance[rows])
        )
        objective = math.inf
        for _ in range(self.iterations):
            electorate = labels
            heads = choose_heads(position, labels, gain_db, self.gain_weight * radius)
            labels, square = nearest(position, position[heads])
            before, objective = objective, float(square.sum())
            if np.array_equal(labels, electorate) or abs(before - objective) <= self.tolerance * objective:
                break
        if view.explaining:
            for head in heads:
                self._explain(
                    view, rows, np.flatnonzero(electorate == electorate[head]), head, gain_db, radius
                )
        return rows[heads[labels]]

    def _cap(self, position: Floats, head: Ints, rows: Ints, radius: float) -> None:
        """Line 26: those beyond R0 of their head, and all but its nearest Z, connect directly."""
        distance = apart(position[rows], position[head[rows]])
        order = np.lexsort((head[rows] != rows, distance, head[rows]))
        grouped = head[rows[order]]
        place = np.arange(len(rows)) - np.searchsorted(grouped, grouped)
        head[rows[order[(place >= self.max_size) | (distance[order] > radius)]]] = NONE

    def _explain(
        self, view: View, rows: Ints, group: Ints, head: int, gain_db: Floats, radius: float
    ) -> None:
        position = view.snapshot.position[rows[group]]
        mean = np.array([apart(position, own).sum() for own in position]) / max(len(group) - 1, 1)
        gain = (gain_db[group] - gain_db[group].min()) / (np.ptp(gain_db[group]) or 1)
        score = self.gain_weight * gain - mean / radius
        view.explain(
            "distance and gain", rows[group], rows[head], score, {"mean_distance": mean, "gain": gain}
        )


def choose_heads(position: Floats, labels: Ints, gain_db: Floats, gain_worth_m: float) -> Ints:
    """Eq. 7 for each label in use: the least mean distance to the others, less the worth of its gain.

    Ours: the paper maximises, which picks the rim, and adds metres to a raw gain. Here the gain in dB is
    scaled from 0 to 1 within the cluster, and the best is worth w R0 metres.
    """
    order = np.argsort(labels, kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(labels)))
    return order[_best_of_groups(position[order], gain_db[order], np.unique(bounds), float(gain_worth_m))]


@kernel
def _best_of_groups(position: Floats, gain_db: Floats, bounds: Ints, gain_worth_m: float) -> Ints:
    """Exact without all pairs: mean distance is convex, so its tangent at one point bounds it at the rest."""
    best = np.empty(len(bounds) - 1, np.int64)
    bonus, floor = np.empty(len(position)), np.full(len(position), -np.inf)
    for group in range(len(best)):
        first, last = bounds[group], bounds[group + 1]
        low = high = gain_db[first]
        for row in range(first, last):
            low, high = min(low, gain_db[row]), max(high, gain_db[row])
        for row in range(first, last):
            bonus[row] = gain_worth_m * (gain_db[row] - low) / (high - low) if high > low else 0.0
        least, tried = np.inf, first
        best[group] = first
        while floor[tried] < least:
            mean, slope_x, slope_y, slope_z = _mean_distance(position, first, last, tried)
            if (mean - bonus[tried], tried) < (least, best[group]):
                least, best[group] = mean - bonus[tried], tried
            x, y, z = position[tried, 0], position[tried, 1], position[tried, 2]
            floor[tried] = np.inf
            for row in range(first, last):
                rise = slope_x * (position[row, 0] - x) + slope_y * (position[row, 1] - y)
                floor[row] = max(floor[row], mean + rise + slope_z * (position[row, 2] - z) - bonus[row])
                if floor[row] < floor[tried]:
                    tried = row
    return best


@kernel
def _mean_distance(position: Floats, first: int, last: int, row: int) -> tuple[float, float, float, float]:
    """From `row` to the others of its group, and the gradient of that."""
    total = slope_x = slope_y = slope_z = 0.0
    for other in range(first, last):
        x, y = position[row, 0] - position[other, 0], position[row, 1] - position[other, 1]
        z = position[row, 2] - position[other, 2]
        distance = math.sqrt(x * x + y * y + z * z)
        if distance > 0:
            total += distance
            slope_x, slope_y, slope_z = slope_x + x / distance, slope_y + y / distance, slope_z + z / distance
    others = max(last - first - 1, 1)
    return total / others, slope_x / others, slope_y / others, slope_z / others
