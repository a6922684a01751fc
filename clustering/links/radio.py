"""The 802.11p link model: path loss, shadowing, channel load, buildings and jammers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.links.graph import LEAST_DELIVERY, LossyLinks, Neighbours, Rows, distances
from clustering.links.hellos import Audible, HelloTables
from clustering.links.propagation import Levels, Propagation
from clustering.links.reception import Reception, busy_ratio, level_of
from clustering.links.walls import NO_WALLS, Walls
from clustering.snapshot import Snapshot
from clustering.view import Rules

_Shares = NDArray[np.float32]


class Jammer(NamedTuple):
    """A steady source of noise across the channel."""

    position: tuple[float, float, float]
    power_w: float


@dataclass(frozen=True)
class Transceiver:
    """What every vehicle's radio does."""

    power_dbm: float = 23.0
    shadowing_db: float = 3.0
    beacon_rate_hz: float = 10.0
    beacon_bytes: int = 190
    hello_rate_hz: float = 1.0
    hello_timeout_s: float = 3.0


class _TrueLinks(LossyLinks):
    """Few runs read their lengths, so those wait until asked for."""

    _position: Floats

    def __init__(self, position: Floats, **fields: object) -> None:
        vars(self).update(fields, _position=position)

    @cached_property
    def distance(self) -> Floats:
        return frozen(distances(self.start, self.other, self._position, self._position))


class Radio:
    """Works out each instant's channel once, for all engines."""

    def __init__(
        self, rules: Rules, transceiver: Transceiver, walls: Walls = NO_WALLS, jammers: Sequence[Jammer] = ()
    ) -> None:
        self._transceiver = transceiver
        self._jammers = [jammer for jammer in jammers if jammer.power_w]
        self._reception = Reception(transceiver.power_dbm, transceiver.shadowing_db, transceiver.beacon_bytes)
        self._propagation = Propagation(transceiver.power_dbm, self._reception.faintest_dbm, walls)
        self._tables = HelloTables(
            transceiver.hello_rate_hz, transceiver.hello_timeout_s, rules.interval_ms, rules.seed
        )

    def connect(self, snapshot: Snapshot) -> tuple[LossyLinks, Neighbours]:
        reception, position = self._reception, snapshot.position
        signals = self._propagation.signals(snapshot)
        sensed, senders = _sense(signals.start, signals.level, reception.sensed)
        load = senders * self._transceiver.beacon_rate_hz * reception.frame_s
        load_row, noise_row = reception.load_rows(load), reception.noise_rows(self._jamming_mw(position))
        delivery, start, other, both_ways = _receive(
            *signals, reception.decoded, reception.spared, noise_row, load_row
        )

        def assess(rows: Ints, far_rows: Ints, far_position: Floats, gain_db: float) -> Floats:
            loss_db = self._propagation.loss_db(position[rows], far_position)
            level = level_of(self._transceiver.power_dbm + gain_db - loss_db)
            here, there = (
                reception.decoded[noise_row[end], level] * reception.spared[load_row[end], level]
                for end in (rows, far_rows)
            )
            return np.asarray(np.minimum(here, there))

        busy = frozen(busy_ratio(load))
        links = _TrueLinks(
            position,
            start=frozen(start),
            other=frozen(other),
            delivery=frozen(both_ways),
            busy=busy,
            assess=assess,
        )
        return links, self._tables.update(snapshot, Audible(signals.start, signals.other, delivery, sensed))

    def _jamming_mw(self, position: Floats) -> Floats:
        total = np.zeros(len(position))
        for jammer in self._jammers:
            loss_db = self._propagation.loss_db(position, np.broadcast_to(jammer.position, position.shape))
            total += 1000 * jammer.power_w * 10 ** (-loss_db / 10)
        return total


@kernel
def _sense(start: Ints, level: Levels, by_level: Floats) -> tuple[_Shares, Floats]:
    """The chance of sensing each link's frames, and each vehicle's total of that."""
    sensed, senders = np.empty(len(level), np.float32), np.empty(len(start) - 1)
    for row in range(len(senders)):
        total = 0.0
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            sensed[link] = by_level[np.uint64(level[link])]
            total += sensed[link]
        senders[row] = total
    return sensed, senders


@kernel
def _receive(
    start: Ints,
    other: Rows,
    level: Levels,
    decoded: Floats,
    spared: Floats,
    noise_row: Ints,
    load_row: Ints,
) -> tuple[_Shares, Ints, Ints, Floats]:
    """Each link's delivery at its owner; then the true links, and their delivery in the worse direction."""
    delivery, true_start = np.empty(len(other), np.float32), np.zeros(len(start), np.int64)
    true_other, both_ways, count = np.empty(len(other), np.int64), np.empty(len(other)), 0
    noise, load = (
        (noise_row * decoded.shape[1]).astype(np.uint32),
        (load_row * spared.shape[1]).astype(np.uint32),
    )
    by_noise, by_load = decoded.ravel(), spared.ravel()
    for row in range(len(noise_row)):
        own_noise, own_load = noise[row], load[row]
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far, step = np.uint32(other[link]), np.uint16(level[link])
            here = by_noise[own_noise + step] * by_load[own_load + step]
            worse = min(here, by_noise[noise[far] + step] * by_load[load[far] + step])
            delivery[link] = here
            true_other[np.uint64(count)], both_ways[np.uint64(count)] = far, worse
            count += worse >= LEAST_DELIVERY
        true_start[row + 1] = count
    return delivery, true_start, true_other[:count], both_ways[:count]
