"""Samples from a run: what the engine saw of a vehicle, and how many of its links then lasted."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bridge.plan import make_plan
from bridge.session import execute
from clustering.arrays import Floats, Ints
from clustering.assignment import Assignment
from clustering.engines.ecfsa import Ecfsa
from clustering.engines.ecfsa.network import FEATURES
from clustering.seeds import stream
from clustering.view import View

WARMUP_S = 20
_EVERY_MS = 2000
_MOST_PER_RUN = 2000  # So that large fleets do not drown the small ones.


class Samples(NamedTuple):
    features: Floats
    """(S, 4)"""
    kept: Floats
    """(S,) the label: the share of the vehicle's links that it still has at the horizon."""

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        nothing = cls(np.empty((0, len(FEATURES))), np.empty(0))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class LinkWatch:
    """Labels each sample once its horizon has come. A vehicle that has left has kept no link."""

    def __init__(self, horizon_ms: int, warmup_ms: int) -> None:
        self.labelled: list[Samples] = []
        self._horizon_ms, self._warmup_ms = horizon_ms, warmup_ms
        self._begin_ms: int | None = None
        self._waiting: dict[int, tuple[Floats, Ints, Ints]] = {}

    def see(self, view: View, features: Floats) -> None:
        keys, tables, now_ms = view.snapshot.keys, view.neighbours, view.snapshot.time_ms
        if self._begin_ms is None:
            self._begin_ms = now_ms + self._warmup_ms
        pairs = keys[tables.owner] << 32 | keys[tables.other]
        if now_ms in self._waiting:
            earlier, owner, old_pairs = self._waiting.pop(now_ms)
            had = np.bincount(owner, minlength=len(earlier))
            kept = np.bincount(owner, np.isin(old_pairs, pairs, assume_unique=True), len(earlier))
            self.labelled.append(Samples(earlier[had > 0], kept[had > 0] / had[had > 0]))
        if now_ms >= self._begin_ms and (now_ms - self._begin_ms) % _EVERY_MS == 0:
            self._waiting[now_ms + self._horizon_ms] = features, tables.owner, pairs


class _Untrained(Ecfsa):
    """Ranks its heads at random, so that new weights do not depend on old ones."""

    report: Callable[[View, Floats], None]

    def assign(self, view: View) -> Assignment:
        assignment = super().assign(view)
        self.report(view, self.features(view))
        return assignment


def gather(settings: Mapping[str, Any], horizon_s: int) -> Samples:
    """Run a scenario with these settings of `run`, and sample it."""
    watch, engine = LinkWatch(1000 * horizon_s, 1000 * WARMUP_S), _Untrained(score="random")
    engine.report = lambda view, features: watch.see(view, features)  # A run copies all but functions.
    plan = make_plan({**settings, "engines": engine, "warmup": WARMUP_S, "interval": 1, "positions": False})
    with tempfile.TemporaryDirectory() as folder:
        execute(plan, folder)
    features, kept = Samples.joined(watch.labelled)
    chosen = stream(plan.settings.seed, "samples").permutation(len(kept))[:_MOST_PER_RUN]
    return Samples(features[chosen], kept[chosen])
