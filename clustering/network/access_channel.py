"""LTE's four-step random access, and the resource blocks that it shares with the data."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

PERIOD_MS = 5
"""Between access opportunities. Each takes every block of one subframe."""
_DATA_SUBFRAMES = PERIOD_MS - 1
_UNANSWERED_MS = 8  # The preamble, its processing and the response window.
_TO_MSG3_MS = 9  # The preamble, the response and their processing.
_MSG3_TO_MSG4_MS = 6
_CONTENTION_TIMER_MS = 48
_HARQ_ERROR, _HARQ_TRIES = 0.1, 5
_MSG3_ROUND_MS, _MSG4_ROUND_MS = 8, 5


@dataclass(frozen=True)
class ChannelRules:
    preambles: int = 54
    tries: int = 10
    backoff_ms: float = 20
    grants: int = 15
    """Per opportunity."""
    blocks: int = 6
    """Per subframe."""
    signalling_blocks: int = 1
    """Per connection, besides Msg3."""
    grant_collided: bool = False
    """Whether a collided preamble is answered, so that its senders fail only at Msg3."""


class Report(NamedTuple):
    """Data that reaches the device which is to send it to the base station."""

    time_ms: int
    sender: int
    bits: int
    block_bits: float
    joules_per_bit: float
    hold_ms: int = 0
    """How long a sender with an empty buffer waits for more."""


@dataclass(slots=True)
class Tally:
    """Counts of events, each taken in the period in which it is decided."""

    periods: int = 0
    lone_preambles: int = 0
    collided_preambles: int = 0
    transmissions: int = 0
    """Preambles and Msg3s that devices sent."""
    connections: int = 0
    connection_tries: int = 0
    delivered: int = 0
    lost: int = 0
    delay_ms: float = 0.0
    bits: int = 0
    blocks: int = 0
    link_energy_j: float = 0.0


@dataclass(slots=True)
class _Buffer:
    first: Report
    reports: int = 0
    bits: int = 0
    raised_ms: int = 0
    """The sum of its reports' times."""
    tries: int = 0


class Channel:
    """One cell's uplink. A sender's buffer takes in reports until it is granted, and is lost as a whole."""

    def __init__(self, rules: ChannelRules, seed: int) -> None:
        self.tally = Tally()
        self.failed: set[int] = set()
        """The senders whose radios are off. What they hold is lost when their turn comes."""
        self._rules = rules
        self._random = random.Random(seed).random  # Several times faster than NumPy for single draws.
        self._arriving: defaultdict[int, list[Report]] = defaultdict(list)
        self._due: defaultdict[int, list[_Buffer]] = defaultdict(list)
        self._buffers: dict[int, _Buffer] = {}
        self._promised_blocks = 0

    @property
    def waiting(self) -> int:
        """The reports that are neither delivered nor lost."""
        buffered = sum(buffer.reports for buffer in self._buffers.values())
        return buffered + sum(map(len, self._arriving.values()))

    def offer(self, report: Report) -> None:
        self._arriving[_next_opportunity(report.time_ms)].append(report)

    def run(self, begin_ms: int, end_ms: int) -> None:
        """Play the opportunities from `begin_ms` to just before `end_ms`."""
        capacity = self._rules.blocks * _DATA_SUBFRAMES
        opportunities = range(_next_opportunity(begin_ms), _next_opportunity(end_ms))
        self.tally.periods += len(opportunities)
        for opportunity in opportunities:
            for report in self._arriving.pop(opportunity, ()):
                self._take(report)
            if opportunity in self._due:
                due = self._due.pop(opportunity)
                self._contend(self._working(due) if self.failed else due, opportunity * PERIOD_MS, capacity)
            if self._promised_blocks:
                used = min(self._promised_blocks, capacity)
                self._promised_blocks -= used
                self.tally.blocks += used

    def _take(self, report: Report) -> None:
        buffer = self._buffers.get(report.sender)
        if buffer is None:
            buffer = self._buffers[report.sender] = _Buffer(report)
            self._due[_next_opportunity(report.time_ms + report.hold_ms)].append(buffer)
        buffer.reports += 1
        buffer.bits += report.bits
        buffer.raised_ms += report.time_ms

    def _working(self, due: list[_Buffer]) -> list[_Buffer]:
        for buffer in due:
            if buffer.first.sender in self.failed:
                self._lose(buffer)
        return [buffer for buffer in due if buffer.first.sender not in self.failed]

    def _contend(self, senders: list[_Buffer], now_ms: int, capacity: int) -> None:
        """Msg1 and Msg2. A grant needs a block that no earlier connection has been promised."""
        chosen: defaultdict[int, list[_Buffer]] = defaultdict(list)
        for sender in senders:
            sender.tries += 1
            chosen[int(self._random() * self._rules.preambles)].append(sender)
        self.tally.transmissions += len(senders)
        grants = self._rules.grants
        for _, group in sorted(chosen.items()):  # By preamble, which favours nobody.
            self.tally.lone_preambles += len(group) == 1
            self.tally.collided_preambles += len(group) > 1
            if self._detected(group) and grants and self._promised_blocks < capacity:
                grants -= 1
                self._resolve(group, now_ms, capacity)
            else:
                for sender in group:
                    self._retry(sender, now_ms + _UNANSWERED_MS)

    def _detected(self, group: list[_Buffer]) -> bool:
        """Power ramping: try i is heard with probability 1 - exp(-i)."""
        if len(group) > 1 and not self._rules.grant_collided:
            return False
        return self._random() >= math.exp(-sum(sender.tries for sender in group))

    def _resolve(self, group: list[_Buffer], now_ms: int, capacity: int) -> None:
        """Msg3 and Msg4. Senders that share a grant spoil each other's Msg3."""
        alone = len(group) == 1
        msg3, msg4 = (self._harq_failures(), self._harq_failures()) if alone else (0, 0)
        sent = min(msg3 + 1, _HARQ_TRIES)
        self._promised_blocks += sent
        self.tally.transmissions += sent * len(group)
        if alone and max(msg3, msg4) < _HARQ_TRIES:
            handshake_ms = _TO_MSG3_MS + _MSG3_TO_MSG4_MS + msg3 * _MSG3_ROUND_MS + msg4 * _MSG4_ROUND_MS
            self._deliver(group[0], now_ms + handshake_ms, capacity)
        else:
            for sender in group:
                self._retry(sender, now_ms + _TO_MSG3_MS + _CONTENTION_TIMER_MS)

    def _harq_failures(self) -> int:
        failures = 0
        while failures < _HARQ_TRIES and self._random() < _HARQ_ERROR:
            failures += 1
        return failures

    def _deliver(self, buffer: _Buffer, connected_ms: int, capacity: int) -> None:
        self._promised_blocks += self._rules.signalling_blocks
        self._promised_blocks += math.ceil(buffer.bits / buffer.first.block_bits)
        done_ms = connected_ms + self._promised_blocks / capacity * PERIOD_MS
        tally = self.tally
        tally.connections += 1
        tally.connection_tries += buffer.tries
        tally.delivered += buffer.reports
        tally.delay_ms += buffer.reports * done_ms - buffer.raised_ms
        tally.bits += buffer.bits
        tally.link_energy_j += buffer.bits * buffer.first.joules_per_bit
        del self._buffers[buffer.first.sender]

    def _retry(self, buffer: _Buffer, failed_ms: int) -> None:
        if buffer.tries < self._rules.tries:
            self._due[_next_opportunity(failed_ms + self._random() * self._rules.backoff_ms)].append(buffer)
        else:
            self._lose(buffer)

    def _lose(self, buffer: _Buffer) -> None:
        self.tally.lost += buffer.reports
        del self._buffers[buffer.first.sender]


def _next_opportunity(time_ms: float) -> int:
    return math.ceil(time_ms / PERIOD_MS)
