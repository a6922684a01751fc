"""APROVE (Shea, Hassanabadi and Valaee, 2009): affinity propagation that runs on while vehicles move."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.parts.affinity import Messages, exchange
from clustering.engines.parts.election import settle
from clustering.engines.parts.membership import keep_clusters
from clustering.engines.parts.tables import LinkMemory, mutual, narrowed, same_direction
from clustering.engines.parts.timers import Period
from clustering.view import View

_BYTES_PER_NEIGHBOUR = 12.0
"""An id, a responsibility and an availability."""
_MOST_ROUNDS = 200
"""At one instant. Positions stand still within it, so the messages have settled by then."""


class Aprove(Engine):
    """Affinity propagation on present and predicted distance among same-direction vehicles (APROVE)."""

    period: float = Field(default=10.0, gt=0, le=1e6, description="CI, the seconds between elections.")
    round_time: float = Field(default=1.0, gt=0, le=1e6, description="Seconds between rounds of messages.")
    look_ahead: float = Field(
        default=30.0, ge=0, description="τ_f, the seconds that positions are predicted."
    )
    preference: float = Field(
        default=-2000.0, le=0, description="s(i, i) in metres. Lower gives fewer heads."
    )
    damping: float = Field(default=0.5, ge=0, lt=1, description="λ, the share of the old message that stays.")
    max_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that count as one direction.")

    def start(self) -> None:
        self._elections, self._rounds = Period(self.period), Period(self.round_time)
        self._responsibility, self._availability = LinkMemory(), LinkMemory()
        self._own: tuple[Floats, Floats] = np.empty(0), np.empty(0)

    def assign(self, view: View) -> Assignment:
        peers = narrowed(view, same_direction(view, self.max_angle) & mutual(view))
        messages = self._exchange_messages(peers)
        head = self._elect(peers, messages) if self._elections.ticks(view) else keep_clusters(view)

        def evidence(_: Ints, link: Ints) -> Floats:
            return messages.responsibility[link] + messages.availability[link]

        settle(peers, head, messages.evidence, messages.own_terms, evidence)
        return view.assignment(head, extra_hello_bytes=_BYTES_PER_NEIGHBOUR * peers.neighbours.degree)

    def _exchange_messages(self, peers: View) -> Messages:
        """The messages carry over from round to round; a new neighbour's start at 0."""
        tables, carry = peers.neighbours, peers.snapshot.carry
        self._own = carry(self._own[0], 0.0), carry(self._own[1], 0.0)
        messages = Messages(
            self._responsibility.recall(peers, 0), self._availability.recall(peers, 0), *self._own
        )
        if rounds := min(self._rounds.ticks(peers), _MOST_ROUNDS):
            alike = similarity(peers, self.look_ahead)
            exchange(
                tables.start, tables.other, alike, self.preference, messages, self.damping, rounds, rounds
            )
        return messages

    def _elect(self, peers: View, messages: Messages) -> Ints:
        """Every CI, the vehicles with r(i, i) + a(i, i) > 0 are the heads, and all others choose again.

        One that hears no such exemplar heads itself, so a sitting head that hears none stays.
        """
        rows = np.flatnonzero(messages.evidence > 0)
        if peers.explaining:
            terms = {name: term[rows] for name, term in messages.own_terms.items()}
            peers.explain("exemplar", rows, rows, messages.evidence[rows], terms)
        hears_exemplar = peers.neighbours.sum(messages.evidence[peers.neighbours.other] > 0) > 0
        stays = (peers.previous_head == peers.rows) & ~hears_exemplar
        return np.where((messages.evidence > 0) | stays, peers.rows, NONE)


def similarity(view: View, look_ahead: float) -> Floats:
    """(L,) s(i, j) = −(‖p_i − p_j‖ + ‖p_i' − p_j'‖), with p' = p + v τ_f."""
    tables, snapshot = view.neighbours, view.snapshot
    gap = (tables.heard_position + look_ahead * tables.heard_velocity).take(tables.slot, axis=0)
    gap -= (snapshot.position + look_ahead * snapshot.velocity).take(tables.owner, axis=0)
    later: Floats = np.sqrt(np.einsum("ij,ij->i", gap, gap))
    return -(tables.distance + later)
