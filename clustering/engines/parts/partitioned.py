"""The frame of an algorithm that partitions the whole fleet: it supplies labels, and gets continuity."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints, frozen
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.election import hears_own_cluster
from clustering.engines.parts.labels import best_of_each, keep_heads, match_labels, spread
from clustering.view import View


class PartitionEngine(Engine):
    """Matches each instant's clusters to the last ones, and elects only where no sitting head qualifies."""

    centralised = True

    keep_head: bool = Field(default=True, description="Off, every cluster elects at every instant.")

    @abstractmethod
    def partition(self, view: View, previous: Ints) -> Ints:
        """(N,) labels from 0, or NONE. `previous` has the last ones on today's rows, and may be reused."""

    @abstractmethod
    def merit(self, view: View, labels: Ints, rows: Ints) -> tuple[str, Floats]:
        """The election's name and a score for each of `rows`, which are whole clusters, one after another."""

    def start(self) -> None:
        self._labels: Ints = np.empty(0, np.int64)
        self._ids: Ints = np.empty(0, np.int64)
        self._ids_issued = 0

    def assign(self, view: View) -> Assignment:
        previous = view.snapshot.carry(self._labels, NONE)
        previous_ids = spread(self._ids, previous)
        self._labels = labels = self.partition(view, previous) if len(view) else previous
        count = int(labels.max(initial=NONE)) + 1
        self._ids, self._ids_issued = match_labels(previous_ids, labels, count, self._ids_issued)
        heads = self._heads(view, labels, count)
        return view.assignment(spread(heads, labels), cluster=frozen(spread(self._ids, labels)))

    def _heads(self, view: View, labels: Ints, count: int) -> Ints:
        qualifies = qualified(view, labels, count)
        heads = keep_heads(view, labels, count, qualifies & self.keep_head)
        rows = np.flatnonzero((labels != NONE) & (spread(heads, labels) == NONE))
        if not len(rows):
            return heads
        rows = rows[np.argsort(labels[rows], kind="stable")]
        rule, score = self.merit(view, labels, rows)
        rows, score = rows[qualifies[rows]], score[qualifies[rows]].round(9)  # Rounding error breaks no tie.
        heads = np.maximum(heads, spread(rows, best_of_each(labels[rows], count, score)))
        view.explain(rule, rows, heads[labels[rows]], score)
        return heads


def qualified(view: View, labels: Ints, count: int) -> Bools:
    """(N,) who may head its cluster: it hears one of that cluster, or nobody there does."""
    linked = hears_own_cluster(view, labels)
    unlinked: Bools = np.bincount(labels[linked], minlength=count + 1) == 0
    return linked | unlinked[labels]


def clusters_of(labels: Ints, rows: Ints) -> list[Ints]:
    """Split `rows`, which are in order of their labels, into an array per cluster."""
    return np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)
