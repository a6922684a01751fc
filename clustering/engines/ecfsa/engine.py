"""E-CFSA's stages: k-means by the elbow, heads ranked by the network, and takeover without reclustering."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment, Table
from clustering.engine import Engine
from clustering.engines.ecfsa.elbow import inertia_curve
from clustering.engines.ecfsa.network import FEATURES, SHIPPED, Network
from clustering.engines.parts.election import hears_own_cluster
from clustering.engines.parts.kmeans import kmeans, lloyd
from clustering.engines.parts.labels import best_of_each, keep_heads, match_labels, ranks, spread
from clustering.nearest import nearest
from clustering.view import NETWORK_COLUMNS, View

_TO_FEATURE_UNITS = np.array([1000.0, 1.0])  # mW, and drops per second.
_MEMORY_S = 10.0


class Ecfsa(Engine):
    """K-means by the elbow; a CNN ranks several heads per cluster, which take over in turn."""

    centralised = True
    needs = NETWORK_COLUMNS

    heads: int = Field(default=3, ge=1, le=20, description="Ranked heads per cluster; the first one leads.")
    k: int | None = Field(default=None, ge=1, le=5000, description="A fixed number of clusters.")
    max_k: int = Field(default=100, ge=3, le=500, description="Where the elbow's curve ends.")
    score: Literal["cnn", "random"] = Field(default="cnn", description="The network, or an ablation.")
    weights: str | None = Field(default=None, description="A weights.npz from `train`. Default: the shipped.")

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        self._network = Network.load(Path(self.weights or SHIPPED)) if self.score == "cnn" else None

    def start(self) -> None:
        self._centres, self._ids = np.empty((0, 3)), np.empty(0, np.int64)
        self._cluster, self._rank = np.empty(0, np.int64), np.empty(0, np.int64)
        self._issued = self._sized_for = 0
        self._counters, self._recent = np.empty((0, 2)), np.empty((0, 3))
        self._tables: dict[str, Table] = {}

    def assign(self, view: View) -> Assignment:
        self._follow_counters(view)
        cluster, rank = view.snapshot.carry(self._cluster, NONE), view.snapshot.carry(self._rank, NONE)
        if not len(view):
            self._cluster, self._rank = cluster, rank
            return view.assignment([])
        if not 0.5 * self._sized_for < len(view) < 1.5 * self._sized_for:
            labels, rank = self._recluster(view, cluster, self._choose_k(view))
        else:
            labels = nearest(view.snapshot.position, self._centres)[0]
            able = hears_own_cluster(view, labels)
            rank[~able | (self._ids[labels] != cluster)] = NONE
            if not np.isin(labels[able], labels[rank != NONE]).all():  # A cluster has used up its heads.
                labels, rank = self._recluster(view, cluster, None)
        self._cluster, self._rank = self._ids[labels], _closed_up(labels, rank)
        leaders = best_of_each(np.where(self._rank == 0, labels, NONE), len(self._ids), np.zeros(len(view)))
        head = spread(leaders, labels)
        return view.assignment(
            head,
            cluster=np.where(head == NONE, NONE, self._cluster),
            backup_rank=np.maximum(self._rank, 0),
            tables=dict(self._tables),
        )

    def features(self, view: View) -> Floats:
        """(N, 4) the network's inputs. Energy and drops are recent rates, and NaN for a newcomer."""
        seconds = self._recent[:, 2:]
        rates = self._recent[:, :2] / np.where(seconds > 0, seconds, np.nan) * _TO_FEATURE_UNITS
        return np.column_stack([view.neighbours.degree, view.snapshot.speed, rates])

    def _follow_counters(self, view: View) -> None:
        """Fading sums of energy, drops and the seconds in which they were spent."""
        counters = np.column_stack([view[name] for name in NETWORK_COLUMNS]).astype(np.float64)
        interval_s = view.rules.interval_s
        self._recent = view.snapshot.carry(self._recent, 0.0) * math.exp(-interval_s / _MEMORY_S)
        known = (view.snapshot.previous_row != NONE)[:, None]
        self._recent[:, :2] += known * np.maximum(counters - view.snapshot.carry(self._counters, 0.0), 0)
        self._recent[:, 2:] += known * interval_s
        self._counters = counters

    def _choose_k(self, view: View) -> int:
        self._sized_for = len(view)
        if self.k is not None:
            return self.k
        curve = inertia_curve(view.snapshot.position, self.max_k, self.rng)
        self._tables["inertia_against_k"] = {**curve._asdict(), "chosen": curve.k == curve.elbow}
        return curve.elbow

    def _recluster(self, view: View, previous: Ints, k: int | None) -> tuple[Ints, Ints]:
        """Eqs. 18 and 19, from the present centres unless there is a new `k`. Gives labels and ranks."""
        position = view.snapshot.position
        labels, self._centres, _ = kmeans(position, k, self.rng) if k else lloyd(position, self._centres, 20)
        self._ids, self._issued = match_labels(previous, labels, len(self._centres), self._issued)
        return labels, self._rank_heads(view, labels)

    def _rank_heads(self, view: View, labels: Ints) -> Ints:
        """(N,) 0 for a leader, then 1, 2, ... by score, or NONE. Ours: a leader that can go on does."""
        features, able = self.features(view), hears_own_cluster(view, labels)
        score = self._network.score(features) if self._network else self.rng.random(len(view))
        count, standing = len(self._ids), np.where(able, labels, NONE)
        sitting = keep_heads(view, labels, count, able)
        leaders = np.where(sitting == NONE, best_of_each(standing, count, score), sitting)
        if view.explaining:
            stood = np.flatnonzero(able & (sitting[labels] == NONE))
            terms = dict(zip(FEATURES, features[stood].T, strict=True))
            view.explain("highest network score", stood, leaders[labels[stood]], score[stood], terms)
        rank, chosen = np.full(len(view), NONE), leaders
        for place in range(self.heads):
            rows = chosen[chosen != NONE]
            rank[rows], standing[rows] = place, NONE
            chosen = best_of_each(standing, count, score)
        return rank


def _closed_up(labels: Ints, rank: Ints) -> Ints:
    """The heads that remain move up into the places of those that dropped out."""
    rows = np.flatnonzero(rank != NONE)
    rows = rows[np.argsort(rank[rows])]
    rank[rows] = ranks(labels[rows])
    return rank
