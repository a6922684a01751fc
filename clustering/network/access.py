"""The LTE-M uplink behind any engine: members hand their reports to heads, and the rest send their own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clustering.arrays import NONE, Floats, Ints, frozen
from clustering.assignment import GONE
from clustering.links.graph import Links
from clustering.metrics.observer import Observer
from clustering.metrics.referee import ratio
from clustering.metrics.verdict import Verdict
from clustering.network import access_cell as cell
from clustering.network.access_channel import PERIOD_MS, Channel, ChannelRules, Report, Tally
from clustering.seeds import stable_hash, stream
from clustering.snapshot import Snapshot
from clustering.view import SWITCHED_OFF, Rules, View


class PeriodicReports:
    """A report per vehicle and period. They depend on the traffic and the seed alone, not on the engine."""

    def __init__(self, rules: Rules, period_ms: int) -> None:
        self._interval_ms, self._period_ms = rules.interval_ms, period_ms
        self._rng = stream(rules.seed, "uplink reports")
        self._phase_ms = np.empty(0, np.int64)  # By key.

    def raised(self, snapshot: Snapshot) -> tuple[Ints, Ints, Ints]:
        """The rows, times and bytes of the reports from this instant to the next."""
        if isinstance(snapshot, cell.CellSnapshot):
            sizes = snapshot[cell.REPORT_BYTES]
            rows = np.flatnonzero(sizes)
            return rows, np.full(len(rows), snapshot.time_ms), sizes[rows]
        if snapshot.keys_issued > len(self._phase_ms):
            drawn = self._rng.integers(self._period_ms, size=snapshot.keys_issued)
            self._phase_ms = np.append(self._phase_ms, drawn)
        first_ms = (self._phase_ms[snapshot.keys] - snapshot.time_ms) % self._period_ms
        offset_ms = first_ms[:, None] + np.arange(0, self._interval_ms, self._period_ms)
        due = offset_ms < self._interval_ms
        rows = np.nonzero(due)[0]
        return rows, snapshot.time_ms + offset_ms[due], cell.report_sizes(self._rng, len(rows))


class Uplink(Observer):
    """One engine's own cell: its buffers, retries and blocks outlive a device's stay in the snapshots."""

    def __init__(
        self,
        rules: Rules,
        channel: ChannelRules,
        period_ms: int = 10_000,
        hold_ms: int = 0,
        station: tuple[float, float] | None = None,
    ) -> None:
        self._rules, self._preambles, self._hold_ms = rules, channel.preambles, hold_ms
        self._channel = Channel(channel, stable_hash(rules.seed, "uplink access"))
        self._reports = PeriodicReports(rules, period_ms)
        self._station = cell.BaseStation(station)
        self._window = Tally()

    def prepare(self, view: View, links: Links) -> tuple[View, Links]:
        self._station.follow(view.snapshot)
        distance = frozen(self._station.distance(view.snapshot.position))
        return replace(view, own={**view.own, cell.STATION_DISTANCE: distance}), links

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        tally = self._channel.tally = self._window if measured else Tally()
        before = replace(tally)
        rows, time_ms, size = self._reports.raised(verdict.snapshot)
        if SWITCHED_OFF in view.own:
            self._channel.failed.update(view.snapshot.keys[view.own[SWITCHED_OFF]].tolist())
            on = ~view.own[SWITCHED_OFF][rows]
            rows, time_ms, size = rows[on], time_ms[on], size[on]
        if len(rows):
            self._hand_over(verdict, rows, time_ms, 8 * size)
        self._channel.run(verdict.snapshot.time_ms, verdict.snapshot.time_ms + self._rules.interval_ms)
        return {
            "reports_delivered": tally.delivered - before.delivered,
            "reports_lost": tally.lost - before.lost,
            "reports_waiting": self._channel.waiting,
            "collided_preambles": tally.collided_preambles - before.collided_preambles,
        }

    def summary(self) -> Mapping[str, float]:
        total = self._window
        subframes = total.periods * PERIOD_MS
        return {
            "access_success": ratio(total.delivered, total.delivered + total.lost),
            "collision_probability": ratio(total.collided_preambles, total.periods * self._preambles),
            "preambles_per_access": ratio(total.connection_tries, total.connections),
            "reports_per_access": ratio(total.delivered, total.connections),
            "bits_per_block": ratio(total.bits, total.blocks),
            "blocks_per_subframe": ratio(total.blocks, subframes),
            "uplink_throughput_kbps": ratio(total.bits, subframes),
            "uplink_delay_s": ratio(total.delay_ms / 1000, total.delivered),
            "uplink_energy_j": total.link_energy_j,
            "access_energy_j": total.transmissions * cell.POWER_W / 1000,
        }

    def _hand_over(self, verdict: Verdict, rows: Ints, time_ms: Ints, bits: Ints) -> None:
        """Carry the reports of `rows` to their senders, at the cost of eq. 3 for each hop."""
        snapshot = verdict.snapshot
        at, clustered = rows.copy(), verdict.head[rows] != NONE
        while len(moving := np.flatnonzero(verdict.relay[at] != NONE)):
            onward = verdict.relay[at[moving]]
            self._spend(bits[moving], cell.apart(snapshot.position[at[moving]], snapshot.position[onward]))
            at[moving] = onward
        sender, place = snapshot.keys[at], snapshot.position[at]
        if isinstance(snapshot, cell.CellSnapshot):
            # A sleeping head is in no snapshot, but it is still there, and wakes for a member in range.
            head = np.asarray(verdict.assignment.head)[rows]
            hop = cell.apart(place, snapshot.registered[head])
            wakes = (verdict.claimed_head[rows] == GONE) & (hop <= self._rules.range_m)
            if self._channel.failed:
                wakes &= ~np.isin(head, list(self._channel.failed))
            self._spend(bits[wakes], hop[wakes])
            sender[wakes], clustered[wakes] = head[wakes], True
            place = snapshot.registered[sender]
        distance = self._station.distance(place)
        link = cell.block_bits(distance), cell.joules_per_bit(distance)
        columns = (time_ms, sender, bits, *link, clustered * self._hold_ms)
        order = np.argsort(time_ms, kind="stable")
        for values in zip(*(column[order].tolist() for column in columns), strict=True):
            self._channel.offer(Report(*values))

    def _spend(self, bits: Ints, distance: Floats) -> None:
        self._channel.tally.link_energy_j += float(bits @ cell.joules_per_bit(distance))
