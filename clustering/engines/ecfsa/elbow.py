"""Choosing k by the elbow of the inertia curve."""

from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats, Ints
from clustering.engines.parts.kmeans import lloyd, seed_rows

_MOST_POINTS = 1000
_RUNGS = 20


class Curve(NamedTuple):
    k: Ints
    inertia: Floats

    @property
    def elbow(self) -> int:
        """The k that lies farthest below the curve's chord. The paper reads it off Figure 5 by eye."""
        chord = np.interp(self.k, self.k[[0, -1]], self.inertia[[0, -1]])
        return int(self.k[np.argmax(chord - self.inertia)])


def inertia_curve(position: Floats, max_k: int, rng: np.random.Generator) -> Curve:
    """Inertia on a geometric ladder of k, up to `max_k` or half the points. A large fleet is sampled."""
    if len(position) > _MOST_POINTS:
        position = position[rng.choice(len(position), _MOST_POINTS, replace=False)]
    seeds = position[seed_rows(position, max(min(max_k, len(position) // 2), 1), rng)]
    ladder = np.unique(np.rint(np.geomspace(1, len(seeds), _RUNGS)).astype(np.int64))
    return Curve(ladder, np.array([lloyd(position, seeds[:k], iterations=20).inertia for k in ladder]))
