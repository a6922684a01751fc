"""Highest-degree clustering (Gerla and Tsai)."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from clustering.engines.parts.weighted import LeastChangeEngine
from clustering.view import View


class HighestDegree(LeastChangeEngine):
    """The vehicle with the most neighbours heads them; least-cluster-change maintenance."""

    def scores(self, view: View) -> Mapping[str, ArrayLike]:
        return {"degree": view.neighbours.degree}
