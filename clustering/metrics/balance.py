"""How even the clusters' sizes are."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from clustering.arrays import NONE, Ints
from clustering.metrics.observer import Observer
from clustering.metrics.referee import ratio
from clustering.metrics.verdict import Verdict
from clustering.view import View

_COLUMNS = ("size_cv", "size_ratio", "largest_cluster", "claimed_size_cv", "claimed_size_ratio")


class Balance(Observer):
    """Means over the instants that have a cluster. Sizes include the head."""

    def __init__(self) -> None:
        self._totals: defaultdict[str, float] = defaultdict(float)
        self._instants: defaultdict[str, int] = defaultdict(int)

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        if not measured:
            return {}
        figures = {}
        for prefix, head in (("", verdict.head), ("claimed_", np.asarray(verdict.assignment.head))):
            if len(sizes := _sizes(head)):
                figures[f"{prefix}size_cv"] = float(sizes.std() / sizes.mean())
                figures[f"{prefix}size_ratio"] = float(sizes.max() / sizes.min())
                figures[f"{prefix}largest_cluster"] = float(sizes.max())
        for name, value in figures.items():
            self._totals[name] += value
            self._instants[name] += 1
        return {name: figures.get(name, np.nan) for name in _COLUMNS}

    def summary(self) -> Mapping[str, float]:
        return {name: ratio(self._totals[name], self._instants[name]) for name in _COLUMNS}


def _sizes(head: Ints) -> Ints:
    return np.unique(head[head != NONE], return_counts=True)[1]
