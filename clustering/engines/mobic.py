"""MOBIC (Basu, Khan and Little, 2001), as recalled."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from clustering.arrays import Floats, Ints
from clustering.engines.parts.election import merge_heads
from clustering.engines.parts.membership import keep_clusters
from clustering.engines.parts.tables import HeadContacts, LinkMemory
from clustering.engines.parts.timers import Period
from clustering.engines.parts.weighted import WeightedEngine
from clustering.view import View

_UNMEASURED = 1e6
"""The M of a vehicle that has not yet heard anyone twice, which ranks it last."""
_NEAR_FIELD_M = 1.0


class Mobic(WeightedEngine):
    """The vehicle whose neighbours' signal strengths change least is head (MOBIC)."""

    merge: bool = Field(
        default=True, description="Of two heads that stay in contact, the more mobile resigns."
    )
    contention: float = Field(default=4.0, ge=0, le=1e6, description="Seconds of contact before a merge.")
    period: float = Field(default=2.0, gt=0, le=1e6, description="Seconds between the HELLOs compared.")

    def start(self) -> None:
        self._period = Period(self.period)
        self._contacts = HeadContacts(self.contention)
        self._distance = LinkMemory()
        self._mobility: Floats = np.empty(0)

    def scores(self, view: View) -> Mapping[str, ArrayLike]:
        self._mobility = view.snapshot.carry(self._mobility, _UNMEASURED)
        if self._period.ticks(view):
            self._measure(view)
        return {"mobility": -self._mobility}

    def maintain(self, view: View, score: Floats, terms: Mapping[str, Floats]) -> Ints:
        head = keep_clusters(view)
        if self.merge:
            merge_heads(self._contacts.lasting(view, head == view.rows), head, score, terms)
        return head

    def _measure(self, view: View) -> None:
        """M = the mean of (10 log10(P_new / P_old))², which in free space is (20 log10(d_old / d_new))²."""
        tables = view.neighbours
        old, new = self._distance.recall(view, np.nan), np.maximum(tables.distance, _NEAR_FIELD_M)
        fresh = tables.age_s < max(self.period, view.rules.interval_s)
        twice = fresh & ~np.isnan(old)
        change = 20 * np.log10(np.where(twice, old / new, 1.0))
        heard = tables.sum(twice)
        np.divide(tables.sum(change**2), heard, out=self._mobility, where=heard > 0)
        old[:] = np.where(fresh, new, np.nan)
