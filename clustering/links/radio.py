"""The 802.11p link model: path loss, shadowing, channel load, buildings and jammers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.links.graph import LEAST_DELIVERY, LossyLinks, Neighbours
from clustering.links.hellos import Audible, HelloTables
from clustering.links.propagation import Levels, Propagation, Rows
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
        delivery, start, other, distance, both_ways = _receive(
            *signals, reception.decoded, reception.spared, noise_row, load_row, position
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
        links = LossyLinks(frozen(start), frozen(other), frozen(distance), frozen(both_ways), busy, assess)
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
    position: Floats,
) -> tuple[_Shares, Ints, Ints, Floats, Floats]:
    """Each link's delivery at its owner; then the true links, and their delivery in the worse direction."""
    delivery, true_start = np.empty(len(other), np.float32), np.zeros(len(start), np.int64)
    true_other, both_ways, count = np.empty(len(other), np.int64), np.empty(len(other)), 0
    for row in range(len(position)):
        noise, load = np.uint64(noise_row[row]), np.uint64(load_row[row])
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far, step = np.uint64(other[link]), np.uint64(level[link])
            here = decoded[noise, step] * spared[load, step]
            there = decoded[np.uint64(noise_row[far]), step] * spared[np.uint64(load_row[far]), step]
            delivery[link] = here
            true_other[np.uint64(count)], both_ways[np.uint64(count)] = far, min(here, there)
            count += min(here, there) >= LEAST_DELIVERY
        true_start[row + 1] = count
    distance = np.empty(count)
    for row in range(len(position)):
        x, y, z = position[row, 0], position[row, 1], position[row, 2]
        for link in range(np.uint64(true_start[row]), np.uint64(true_start[row + 1])):
            far = np.uint64(true_other[link])
            distance[link] = math.sqrt(
                (position[far, 0] - x) ** 2 + (position[far, 1] - y) ** 2 + (position[far, 2] - z) ** 2
            )
    return delivery, true_start, true_other[:count], distance, both_ways[:count]
