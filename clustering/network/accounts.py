"""One engine's account of messages, data and energy."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from clustering.arrays import Floats, frozen
from clustering.links.graph import Links
from clustering.metrics.observer import Observer
from clustering.metrics.referee import ratio
from clustering.metrics.verdict import Verdict
from clustering.network.flows import Flows
from clustering.network.messages import KINDS, Messages
from clustering.view import NETWORK_COLUMNS, SWITCHED_OFF, View

_CIRCUIT_W = 0.1
_AMPLIFIER_EFFICIENCY = 0.25


class Accounts(Observer):
    """Sends what an assignment implies. Without `flows` that is only the control messages."""

    def __init__(
        self, messages: Messages, flows: Flows | None, power_dbm: float = 23.0, reported: bool = True
    ) -> None:
        self._messages, self._flows, self._reported = messages, flows, reported
        self._amplifier_w = 10 ** (power_dbm / 10 - 3) / _AMPLIFIER_EFFICIENCY
        self._energy_j: Floats = np.empty(0)
        self._drops: Floats = np.empty(0)
        self._totals: defaultdict[str, float] = defaultdict(float)

    def prepare(self, view: View, links: Links) -> tuple[View, Links]:
        self._energy_j = frozen(view.snapshot.carry(self._energy_j, 0.0))
        self._drops = frozen(view.snapshot.carry(self._drops, 0.0))
        own = dict(zip(NETWORK_COLUMNS, (self._energy_j, self._drops), strict=True))
        return dataclasses.replace(view, own={**view.own, **own}), links

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        active = ~view.own.get(SWITCHED_OFF, np.zeros(len(view), np.bool_))
        control = self._messages.count(view, verdict, active)
        energy_j = self._energy(control.sending_s, control.sending_s, control.receiving_s)
        interval_s = view.rules.interval_s
        counts = {**control.packets, "bytes": control.size_bytes}
        counts |= {"time_s": interval_s, "vehicle_s": len(view) * interval_s}
        if self._flows:
            sent = self._flows.send(verdict, view.rules, active)
            energy_j += self._energy(sent.sending_s, sent.amplified_s, sent.receiving_s)
            self._drops = self._drops + sent.drops
            counts |= {name: getattr(sent, name) for name in ("generated", "delivered", "delay_s", "hops")}
        self._energy_j = self._energy_j + energy_j
        if not (measured and self._reported):
            return {}
        counts["energy_j"] = float(energy_j.sum())
        for name, count in counts.items():
            self._totals[name] += count
        return self._columns(counts)

    def summary(self) -> Mapping[str, float]:
        if not self._reported:
            return {}
        return self._columns(self._totals) | {f"{kind}_messages": self._totals[kind] for kind in KINDS}

    def _energy(self, sending_s: Floats, amplified_s: Floats, receiving_s: Floats) -> Floats:
        return _CIRCUIT_W * (sending_s + receiving_s) + self._amplifier_w * amplified_s

    def _columns(self, count: Mapping[str, float]) -> dict[str, float]:
        columns = {}
        if self._flows:
            delivered = count["delivered"]
            columns = {
                "delivery_ratio": ratio(delivered, count["generated"]),
                "delay_ms": ratio(1000 * count["delay_s"], delivered),
                "route_hops": ratio(count["hops"], delivered),
                "throughput_kbit_per_s": ratio(delivered * self._flows.packet_bytes / 125, count["time_s"]),
                "control_packets_per_delivered": ratio(sum(count[kind] for kind in KINDS), delivered),
            }
        overhead = ratio(count["bytes"], count["vehicle_s"])
        return columns | {"overhead_bytes_per_vehicle_s": overhead, "energy_j": count["energy_j"]}
