"""DBSCAN with its two parameters tuned by a sparrow search: our reading of an ablation in SDPC."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.engines.parts import swarm
from clustering.engines.parts.dbscan import dbscan_of_links
from clustering.engines.parts.density import DensityEngine, distances
from clustering.engines.parts.timers import Period
from clustering.links.disc import within
from clustering.view import View


class DbscanSsa(DensityEngine):
    """DBSCAN whose eps and minPts a sparrow search tunes for the silhouette; heads are medoids."""

    period: float = Field(default=10.0, gt=0, le=1e6, description="Seconds between searches.")
    eps_steps: int = Field(default=10, ge=1, le=100, description="Even steps of eps, up to the range.")
    max_min_points: int = Field(default=6, ge=2, le=50, description="minPts is searched from 2 to this.")
    sample: int = Field(default=200, ge=2, le=2000, description="Vehicles whose silhouettes are averaged.")
    population: int = Field(default=30, ge=2, le=10_000, description="Sparrows.")
    iterations: int = Field(default=50, ge=1, le=10_000, description="Most iterations of one search.")

    def start(self) -> None:
        super().start()
        self._period = Period(self.period)
        steps = np.mgrid[1 : self.eps_steps + 1, 2 : self.max_min_points + 1].reshape(2, -1)
        self._choices: Floats = np.column_stack((steps[0] / self.eps_steps, steps[1]))
        self._chosen = (self.eps_steps - 1) // 2 * (self.max_min_points - 1)  # Half the range, and 2.

    def partition(self, view: View, previous: Ints) -> Ints:
        if self._period.due_or_resized(view):
            self._tune(view)
        reach, min_points = self._choices[self._chosen]
        return self.density_labels(view, reach, int(min_points))

    def _tune(self, view: View) -> None:
        """Each pair that the sparrows visit is scored once. The pair in use stays unless they beat it."""
        position, range_m = view.snapshot.position, view.rules.range_m
        links = within(position, range_m)
        sample = self.rng.permutation(len(view))[: self.sample]
        apart = distances(position.copy(), position[sample])
        fitness = np.full(len(self._choices), np.nan)
        settings, rng = swarm.Swarm(self.population, self.iterations), self.rng
        found, beginning = self._chosen, rng.bit_generator.state
        while np.isnan(fitness[found]):
            reach, min_points = self._choices[found]
            fitness[found] = -silhouette(
                dbscan_of_links(links, reach * range_m, int(min_points)), sample, apart
            )
            rng.bit_generator.state = beginning
            found = swarm.search(self._choices, fitness, settings, True, rng)
        if fitness[found] < fitness[self._chosen]:
            self._chosen = found


@kernel
def silhouette(labels: Ints, sample: Ints, apart: Floats) -> float:
    """The mean of (b − a) / max(a, b) over the `sample` rows, from everyone's (N, S) distances to them.

    Noise scores 0, as a cluster of one does, and so does everyone if there is only one cluster.
    """
    count = 0
    for label in labels:
        count = max(count, label + 1)
    totals, sizes = np.zeros((count, len(sample))), np.zeros(count)
    for row in range(len(labels)):
        label = labels[row]
        if label != NONE:
            sizes[label] += 1
            for place in range(len(sample)):
                totals[label, place] += apart[row, place]
    total = 0.0
    for place in range(len(sample) if count > 1 else 0):
        own = labels[sample[place]]
        if own != NONE and sizes[own] > 1:
            inside, outside = totals[own, place] / (sizes[own] - 1), np.inf
            for label in range(count):
                if label != own:
                    outside = min(outside, totals[label, place] / sizes[label])
            total += (outside - inside) / max(inside, outside)
    return total / len(sample)
