"""The control messages that an engine's assignments imply, counted by one rule for all engines."""

from dataclasses import dataclass

import numpy as np

from clustering.arrays import Bools, Floats
from clustering.links.frames import HEADER_BYTES, airtime_s
from clustering.metrics.verdict import Verdict
from clustering.view import View

KINDS = ("hello", "request", "join", "update")
_EXCHANGE_BYTES = 16.0
_BYTES_PER_MEMBER = 4


@dataclass(frozen=True, eq=False)
class Control:
    """One interval's control messages."""

    packets: dict[str, float]
    """Transmissions of each of `KINDS`."""
    size_bytes: float
    """Of them all, with their headers."""
    sending_s: Floats
    """(N,) time on the air."""
    receiving_s: Floats


class Messages:
    """Everyone sends HELLOs. A new member sends a REQUEST and gets a JOIN, over each hop to its head.
    A head whose cluster is new or has changed broadcasts one update that lists it."""

    def __init__(self, hello_rate: float, hello_bytes: int) -> None:
        self._hello_rate, self._hello_bytes = hello_rate, hello_bytes
        self._sizes = np.empty(0, np.int64)

    def count(self, view: View, verdict: Verdict, active: Bools) -> Control:
        head, links, everyone = verdict.claimed_head, verdict.links, len(view)
        hellos = active * self._hello_rate * view.rules.interval_s
        extra = verdict.assignment.extra_hello_bytes
        hello_bytes = np.full(everyone, float(self._hello_bytes)) + (0 if extra is None else extra)
        hello_s = hellos * airtime_s(hello_bytes)

        under = np.flatnonzero((head >= 0) & active)
        moved = under[head[under] != view.previous_head[under]]
        sizes = np.bincount(head[under], minlength=everyone)
        changed = sizes != view.snapshot.carry(self._sizes, 0)
        changed[head[moved]] = True
        changed &= (head == view.rows) & active
        self._sizes = sizes
        update_bytes = _EXCHANGE_BYTES + _BYTES_PER_MEMBER * sizes.astype(np.float64)
        update_s = changed * airtime_s(update_bytes)

        # Each end sends one frame and receives one. A relay's share is put down to the member.
        joiners = moved[head[moved] != moved]
        hops = np.maximum(verdict.hops[joiners], 1)
        frames = np.bincount(head[joiners], minlength=everyone)
        frames[joiners] += 2 * hops - 1
        exchange_s = frames * airtime_s(_EXCHANGE_BYTES)

        broadcast_s, exchanges = hello_s + update_s, float(hops.sum())
        packets = (float(hellos.sum()), exchanges, exchanges, float(changed.sum()))
        payload = hellos @ hello_bytes + 2 * exchanges * _EXCHANGE_BYTES + update_bytes[changed].sum()
        return Control(
            dict(zip(KINDS, packets, strict=True)),
            float(payload) + HEADER_BYTES * sum(packets),
            broadcast_s + exchange_s,
            links.sum(broadcast_s.take(links.other)) + exchange_s,
        )
