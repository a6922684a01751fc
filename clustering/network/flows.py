"""Constant-rate flows, sent hop by hop within one instant, with retries and a queue at each vehicle."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.links.draws import due, mix, token, uniform, uniforms
from clustering.links.frames import SIFS_S, SLOT_S, airtime_s
from clustering.links.graph import LossyLinks
from clustering.metrics.verdict import Verdict
from clustering.network.routes import find_routes
from clustering.snapshot import Snapshot
from clustering.view import Rules

_CONTENTION_S = SIFS_S + (6 + 15 / 2) * SLOT_S  # Best effort: AIFSN 6, and the mean back-off of CWmin 15.
_ACKNOWLEDGEMENT_S = SIFS_S + 64e-6
_QUEUE_PACKETS = 50
_MOST_BUSY = 0.95


@dataclass(frozen=True, eq=False)
class Sent:
    """One interval's data."""

    generated: int
    delivered: int
    delay_s: float
    """The total over the delivered packets, as is `hops`."""
    hops: int
    drops: Floats
    """(N,) packets that ended at each vehicle: with no route, a full queue, or no retry left."""
    sending_s: Floats
    """(N,) time on the air."""
    amplified_s: Floats
    """(N,) the same, each frame weighted by its power as a multiple of the usual."""
    receiving_s: Floats


@dataclass(frozen=True)
class Flows:
    """Every vehicle is a source."""

    rate_hz: float = 1.0
    packet_bytes: int = 512
    destination: Literal["vehicle", "head", "roadside"] = "vehicle"
    sinks: int = 10
    retries: int = 3

    def send(self, verdict: Verdict, rules: Rules, active: Bools) -> Sent:
        snapshot, links, count = verdict.snapshot, verdict.links, len(active)
        phase = uniforms(token(rules.seed, "flow phase"), snapshot.keys)
        packets = due(phase, self.rate_hz, snapshot.time_ms, rules.interval_ms) * active
        sink = self._sinks(verdict, rules.seed)
        packets[(sink == np.arange(count)) & (verdict.is_head | (self.destination == "vehicle"))] = 0
        start, hops = find_routes(verdict, rules, sink)

        frame_s = airtime_s(float(self.packet_bytes))
        busy = np.append(links.busy if isinstance(links, LossyLinks) else np.zeros(count), 0.0)
        attempt_s = (_CONTENTION_S + frame_s + _ACKNOWLEDGEMENT_S) / (1 - np.minimum(busy, _MOST_BUSY))
        attempts = (1 - (1 - hops.delivery) ** (self.retries + 1)) / hops.delivery
        offered = np.bincount(hops.sender, np.repeat(packets, np.diff(start)) * attempts, count + 1)
        load = offered * attempt_s / rules.interval_s
        load[count] = 0.0
        waiting = load / np.maximum(2 * (1 - load), 1e-9)  # M/D/1, in packets.
        delivered, delay_s, hop_count, drops, frames, amplified, received = _transmit(
            mix(token(rules.seed, "flows"), snapshot.time_ms),
            np.append(snapshot.keys, snapshot.keys_issued),
            packets,
            start,
            *hops,
            1 / np.maximum(load, 1),
            np.minimum(waiting, _QUEUE_PACKETS) * attempt_s,
            attempt_s,
            self.retries,
        )
        times = (each[:count] * frame_s for each in (frames, amplified, received))
        return Sent(int(packets.sum()), delivered, delay_s, hop_count, drops[:count], *times)

    def _sinks(self, verdict: Verdict, seed: int) -> Ints:
        """(N,) the row to which each vehicle sends; its own if it has nowhere to send to."""
        count = len(verdict.head)
        if self.destination == "head":
            return np.where(verdict.head == NONE, np.arange(count), verdict.head)
        if self.destination == "roadside":
            return np.full(count, count)
        return _pair_off(verdict.snapshot, self.sinks, token(seed, "sinks"))


def _pair_off(snapshot: Snapshot, sinks: int, state: int) -> Ints:
    """The vehicles with the lowest draws are the sinks, and each source keeps to one while it is."""
    rows = np.argsort(uniforms(state, snapshot.keys))[:sinks]
    chosen, best = np.arange(len(snapshot)), np.full(len(snapshot), np.inf)
    for row in rows:
        draw = uniforms(mix(state, snapshot.keys[row]), snapshot.keys)
        draw[row] = np.inf
        chosen[draw < best] = row
        best = np.minimum(draw, best)
    return chosen


@kernel
def _transmit(
    state: int,
    keys: Ints,
    packets: Ints,
    start: Ints,
    sender: Ints,
    receiver: Ints,
    delivery: Floats,
    power: Floats,
    admitted: Floats,
    wait_s: Floats,
    attempt_s: Floats,
    retries: int,
) -> tuple[int, float, int, Floats, Floats, Floats, Floats]:
    """A draw belongs to a packet, a link and an attempt: engines that share a hop share its outcome."""
    drops, frames = np.zeros(len(keys)), np.zeros(len(keys))
    amplified, received = np.zeros(len(keys)), np.zeros(len(keys))
    delivered, delay_s, hop_count = 0, 0.0, 0
    for source in range(len(packets)):
        for number in range(packets[source]):
            packet, taken_s = mix(mix(state, keys[source]), number), 0.0
            row, arrived = source, False
            for hop in range(start[source], start[source + 1]):
                row, arrived = sender[hop], False
                event = mix(mix(packet, keys[row]), keys[receiver[hop]])
                taken_s += wait_s[row]
                for attempt in range(retries + 1 if uniform(event, retries + 1) < admitted[row] else 0):
                    frames[row] += 1
                    amplified[row] += power[hop]
                    received[receiver[hop]] += 1
                    taken_s += attempt_s[row]
                    arrived = uniform(event, attempt) < delivery[hop]
                    if arrived:
                        break
                if not arrived:
                    break
            if arrived:
                delivered, delay_s = delivered + 1, delay_s + taken_s
                hop_count += start[source + 1] - start[source]
            else:
                drops[row] += 1
    return delivered, delay_s, hop_count, drops, frames, amplified, received
