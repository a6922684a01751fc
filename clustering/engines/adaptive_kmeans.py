"""Adaptive K-means: DBSCAN seeds the clusters of the active devices, and K-means refines them."""

import math

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.dbscan import dbscan
from clustering.engines.parts.labels import ranks
from clustering.engines.parts.membership import lonely_heads
from clustering.network.access_cell import STATION_DISTANCE, BaseStation, apart, channel_gain
from clustering.view import SWITCHED_OFF, View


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
        active = view.rows[~view.own[SWITCHED_OFF]] if SWITCHED_OFF in view.own else view.rows
        if len(active) <= self.trigger:
            return view.assignment(head)
        radius = self.radius or view.rules.range_m
        labels = dbscan(view.snapshot.position[active], self.eps or radius, self.min_points)
        dense = active[labels != NONE]  # Noise connects directly.
        if len(dense):
            head[dense] = self._refine(view, dense, labels[labels != NONE], radius)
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
            labels, square = nearest_heads(position, heads)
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
        place = ranks(head[rows[order]])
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
    sizes = np.bincount(labels)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # A radix sort.
    bounds = np.append(0, np.cumsum(sizes[sizes > 0]))
    axes = np.ascontiguousarray(position.T).take(order, axis=1)
    return order[_best_of_groups(axes, gain_db[order], bounds, float(gain_worth_m))]


def nearest_heads(position: Floats, heads: Ints) -> tuple[Ints, Floats]:
    """Each point's nearest of the `heads` rows, as an index into them, and the squared distance to it.

    k grows with the fleet here, so it searches outwards along x instead of trying every head.
    """
    order = np.argsort(position[heads, 0], kind="stable")
    sites = position[heads[order]]
    place, square = _search_outwards(position, sites, np.searchsorted(sites[:, 0], position[:, 0]))
    return order[place], square


@kernel
def _search_outwards(position: Floats, sites: Floats, start: Ints) -> tuple[Ints, Floats]:
    place, least = np.zeros(len(position), np.int64), np.empty(len(position))
    for row in range(len(position)):
        x, y, z = position[row, 0], position[row, 1], position[row, 2]
        found, best = 0, np.inf
        for step in (1, -1):
            site = start[row] - (step < 0)
            while 0 <= site < len(sites) and (sites[site, 0] - x) ** 2 < best:
                square = (sites[site, 0] - x) ** 2 + (sites[site, 1] - y) ** 2 + (sites[site, 2] - z) ** 2
                found, best = site if square < best else found, min(square, best)
                site += step
        place[row], least[row] = found, best
    return place, least


@kernel
def _best_of_groups(axes: Floats, gain_db: Floats, bounds: Ints, gain_worth_m: float) -> Ints:
    """Exact without all pairs: mean distance is convex, so its tangent at one point bounds it at the rest."""
    best = np.empty(len(bounds) - 1, np.int64)
    bonuses, floors, scratch = np.empty(len(gain_db)), np.full(len(gain_db), -np.inf), np.empty(len(gain_db))
    for group in range(len(best)):
        rows = slice(bounds[group], bounds[group + 1])
        x, y, z, gain = axes[0][rows], axes[1][rows], axes[2][rows], gain_db[rows]
        bonus, floor = bonuses[rows], floors[rows]
        low = high = gain[0]
        for row in range(len(gain)):
            low, high = min(low, gain[row]), max(high, gain[row])
        for row in range(len(gain)):
            bonus[row] = gain_worth_m * (gain[row] - low) / (high - low) if high > low else 0.0
        least, winner, tried, lowest = np.inf, 0, 0, -np.inf
        while lowest < least:
            mean, slope_x, slope_y, slope_z = _mean_distance(x, y, z, tried, scratch)
            if (mean - bonus[tried], tried) < (least, winner):
                least, winner = mean - bonus[tried], tried
            level = mean - slope_x * x[tried] - slope_y * y[tried] - slope_z * z[tried]
            floor[tried] = lowest = np.inf
            for row in range(len(gain)):
                tangent = level + slope_x * x[row] + slope_y * y[row] + slope_z * z[row]
                floor[row] = max(floor[row], tangent - bonus[row])
                if floor[row] < lowest:
                    lowest, tried = floor[row], row
        best[group] = bounds[group] + winner
    return best


@kernel
def _mean_distance(
    x: Floats, y: Floats, z: Floats, row: int, inverse: Floats
) -> tuple[float, float, float, float]:
    """From `row` to the other points, and the gradient of that."""
    x0, y0, z0 = x[row], y[row], z[row]
    for other in range(len(x)):  # Apart from the sums, so that the processor takes several roots at once.
        square = (x0 - x[other]) ** 2 + (y0 - y[other]) ** 2 + (z0 - z[other]) ** 2
        inverse[other] = 1 / math.sqrt(square + 1e-30)
    total = slope_x = slope_y = slope_z = 0.0
    for other in range(len(x)):
        dx, dy, dz = x0 - x[other], y0 - y[other], z0 - z[other]
        total += (dx * dx + dy * dy + dz * dz) * inverse[other]
        slope_x += dx * inverse[other]
        slope_y += dy * inverse[other]
        slope_z += dz * inverse[other]
    others = max(len(x) - 1, 1)
    return total / others, slope_x / others, slope_y / others, slope_z / others
