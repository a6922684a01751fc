"""Extra columns: whatever watches one engine's refereed assignments, users' metrics included."""

import math
from collections.abc import Callable, Mapping

from clustering.errors import EngineError
from clustering.links.graph import Links
from clustering.metrics.referee import ratio
from clustering.metrics.verdict import Verdict
from clustering.plugins import users_traceback
from clustering.snapshot import Snapshot
from clustering.view import View

Metric = Callable[[Snapshot, Verdict], float | None]


class Observer:
    """Follows one engine through a run, warm-up included. Each engine has its own instances."""

    def prepare(self, view: View, links: Links) -> tuple[View, Links]:
        """Add what the engine's earlier choices caused to its view, and to the links it is judged on."""
        return view, links

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        """Take in an instant. What it returns at a measured one joins the timeline: always the same names."""
        return {}

    def summary(self) -> Mapping[str, float]:
        """Its columns of the summary."""
        return {}


class UserMetric(Observer):
    """The mean of a function over the measured instants, leaving out those where it gives None or NaN."""

    def __init__(self, name: str, metric: Metric) -> None:
        self._name, self._metric = name, metric
        self._total, self._count = 0.0, 0

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        if not measured:
            return {}
        try:
            given = self._metric(verdict.snapshot, verdict)
            value = math.nan if given is None else float(given)
        except (Exception, SystemExit) as error:
            raise EngineError(
                f"Metric {self._name!r} failed at {verdict.snapshot.time_s:g} s. "
                f"It must return one number, or None.\n{users_traceback(error)}"
            ) from error
        if not math.isnan(value):
            self._total += value
            self._count += 1
        return {self._name: value}

    def summary(self) -> Mapping[str, float]:
        return {self._name: ratio(self._total, self._count)}
