"""Lowest-ID clustering (Ephremides, Wieselthier and Baker; Gerla and Tsai)."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from clustering.engines.parts.weighted import LeastChangeEngine
from clustering.view import View


class LowestId(LeastChangeEngine):
    """The vehicle that appeared first heads its neighbours; least-cluster-change maintenance."""

    def scores(self, view: View) -> Mapping[str, ArrayLike]:
        return {"key": -view.snapshot.keys}
