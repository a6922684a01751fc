"""After the outline of GAPC (Bi et al., 2020). The formulas are ours."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.affinity import Messages, exchange
from clustering.engines.parts.election import candidates, elect
from clustering.engines.parts.membership import join, keep_clusters, lonely_heads
from clustering.engines.parts.tables import between, heard_speed, mutual, narrowed, same_direction
from clustering.errors import InputError
from clustering.view import View

_PATIENCE = 15
"""Rounds without a change of exemplars that count as convergence."""


class GapcLike(Engine):
    """Affinity propagation with data rates, among vehicles that move alike (our outline of GAPC)."""

    centralised = True  # The preference, the top speed and the test of convergence range over the fleet.

    max_angle: float = Field(default=45.0, ge=0, le=180, description="Degrees that count as one direction.")
    max_speed_gap: float = Field(default=0.5, ge=0, description="The same for speed, over the top speed.")
    owned_rate: float = Field(default=6.0, gt=0, le=1e6, description="OCR, the Mbit/s that a head can carry.")
    required_rate: float = Field(default=0.2, ge=1e-6, description="RCR, the Mbit/s that a member needs.")
    damping: float = Field(default=0.5, ge=0, lt=1, description="The share of the old message that stays.")
    iterations: int = Field(default=200, ge=1, le=10_000, description="Most rounds of one election.")

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        if self.required_rate > self.owned_rate:
            raise InputError("gapc-like's required_rate is above its owned_rate, so none can join: lower it.")

    def start(self) -> None:
        self._top_speed = 1.0

    def assign(self, view: View) -> Assignment:
        self._top_speed = float(view.snapshot.speed.max(initial=self._top_speed))
        head = keep_clusters(view)
        normal = narrowed(view, same_direction(view, self.max_angle) & mutual(view))
        normal = narrowed(normal, self._speed_gap(normal) <= self.max_speed_gap)
        self._join(normal, head)
        head[lonely_heads(view, head)] = NONE
        self._join(normal, head)
        self._elect(normal, head)
        head[lonely_heads(view, head)] = NONE
        self._join(normal, head)
        return view.assignment(head)

    def _speed_gap(self, view: View) -> Floats:
        return np.abs(heard_speed(view) - view.snapshot.speed[view.neighbours.owner]) / self._top_speed

    def _join(self, normal: View, head: Ints) -> None:
        """Minimise the mean of d / R, |v − the cluster's mean v| / v_max and Σ RCR / OCR, which stays ≤ 1."""
        tables, speed = normal.neighbours, normal.snapshot.speed
        load = self.required_rate / self.owned_rate

        def impact(chooser: Ints, link: Ints) -> Floats:
            inside, offered = head >= 0, tables.other[link]
            size = np.bincount(head[inside])[offered]
            mean_speed = np.bincount(head[inside], speed[inside])[offered] / size
            gap: Floats = np.abs(speed[chooser] - mean_speed) / self._top_speed
            return -(tables.distance[link] / normal.rules.range_m + gap + size * load) / 3

        join(normal, head, impact, capacity=int(1 / load + 1e-9))

    def _elect(self, normal: View, head: Ints) -> None:
        """Affinity propagation among the free, with s = −(d / R + |Δv| / v_max + RCR / OCR)."""
        standing = candidates(normal, head)
        if not len(standing):
            return
        free = narrowed(normal, between(normal, head == NONE))
        tables = free.neighbours
        alike = -(tables.distance / free.rules.range_m + self._speed_gap(free))
        alike -= self.required_rate / self.owned_rate
        messages = Messages(*np.zeros((2, len(alike))), *np.zeros((2, len(free))))
        preference = float(np.median(alike))
        exchange(
            tables.start, tables.other, alike, preference, messages, self.damping, self.iterations, _PATIENCE
        )

        exemplars = standing[messages.evidence[standing] > 0]
        head[exemplars] = exemplars
        free.explain("exemplar", exemplars, exemplars, messages.evidence[exemplars])
        self._join(normal, head)
        # Exact ties, as in any pair, leave affinity propagation without an exemplar.
        head[lonely_heads(normal, head)] = NONE
        elect(free, head, candidates(free, head), messages.evidence, messages.own_terms)
        self._join(normal, head)
