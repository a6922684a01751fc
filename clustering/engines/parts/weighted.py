"""The frame of a weight-based algorithm: it supplies score terms, and gets the rest."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.election import merge_heads, settle
from clustering.engines.parts.membership import keep_clusters
from clustering.view import View


class WeightedEngine(Engine):
    """Elects the vehicle whose `scores` add up highest, and keeps a head for as long as it has a member."""

    merge: bool = Field(default=False, description="Of two heads that meet, the lower-scoring resigns.")

    @abstractmethod
    def scores(self, view: View) -> Mapping[str, ArrayLike]:
        """Named (N,) terms, already weighted. Larger is better, so negate a cost."""

    def prefer(self, view: View, link: Ints, score: Floats) -> Floats:
        """Rate the heads at the far end of these links in `view.neighbours`. By default, by their score."""
        return score[view.neighbours.other[link]]

    def maintain(self, view: View, score: Floats, terms: Mapping[str, Floats]) -> Ints:
        """Each vehicle's head as a row, for as much of the last clusters as carries over."""
        head = keep_clusters(view)
        if self.merge:
            merge_heads(view, head, score, terms)
        return head

    def assign(self, view: View) -> Assignment:
        terms = self._checked_terms(view)
        with np.errstate(invalid="raise"):  # Terms of +inf and -inf leave a vehicle with no rank.
            score: Floats = sum(terms.values(), np.zeros(len(view)))

        def prefer(_: Ints, link: Ints) -> Floats:
            return self.prefer(view, link, score)

        head = self.maintain(view, score, terms)
        settle(view, head, score, terms, prefer)
        return view.assignment(head)

    def _checked_terms(self, view: View) -> dict[str, Floats]:
        given = self.scores(view) if len(view) else {}
        if not isinstance(given, Mapping):
            raise TypeError(f"`scores` must return a dict of named terms, not {type(given).__name__}.")
        terms = {name: np.asarray(term, np.float64) for name, term in given.items()}
        for name, term in terms.items():
            if term.shape != (len(view),):
                raise ValueError(
                    f"Score term {name!r} has shape {term.shape} for {len(view)} vehicles. "
                    "Reduce a value per link with `view.neighbours.mean`."
                )
            if np.isnan(term).any():
                vehicle = view.snapshot.ids[np.argmax(np.isnan(term))]
                raise ValueError(f"Score term {name!r} is NaN for vehicle {vehicle!r}.")
        return terms


class LeastChangeEngine(WeightedEngine):
    """Least-cluster-change maintenance: an election only where heads meet or a vehicle hears no head."""

    merge: bool = Field(default=True, description="Of two heads that meet, the lower-scoring resigns.")
    least_change: bool = Field(default=True, description="Off, all clusters form afresh at every instant.")

    def maintain(self, view: View, score: Floats, terms: Mapping[str, Floats]) -> Ints:
        return super().maintain(view, score, terms) if self.least_change else np.full(len(view), NONE)
