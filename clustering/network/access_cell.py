"""The cell behind the clusters: its base station, its devices' reports, and the link budget."""

import math
from dataclasses import dataclass, field

import numpy as np

from clustering.arrays import Floats, Ints
from clustering.snapshot import Snapshot

REPORT_BYTES = "report_bytes"
"""The column of a `CellSnapshot`: the size of the report that a device raises now, or 0."""
STATION_DISTANCE = "base_station_distance_m"
"""What the uplink adds to an engine's view."""

POWER_W = 10 ** (23 / 10) / 1000
_BLOCK_HZ = 180e3
_NOISE_W = 10 ** (-121.45 / 10) / 1000  # Over one block.
_WAVELENGTH_M = 299_792_458 / 900e6
_BLOCK_SYMBOLS = 144  # 12 subcarriers, and 12 of a subframe's 14 symbols.
_MOST_BITS_PER_SYMBOL = 2.4  # 16-QAM at a code rate of 0.6.
_SNR_GAP = -math.log(5 * 5e-4) / 1.5  # Of adaptive QAM, at the target bit error rate.


@dataclass(frozen=True, eq=False)
class CellSnapshot(Snapshot):
    """The active devices of a cell whose base station, at the origin, also knows the sleeping ones."""

    registered: Floats = field(kw_only=True)
    """(D, 3) the position of every device, by key."""


class BaseStation:
    """At `place`; without one, in the middle of the box around all the traffic seen so far."""

    def __init__(self, place: tuple[float, float] | None = None) -> None:
        self._fixed = place is not None
        self._place = np.array([*(place or (0, 0)), 0], np.float64)
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)

    def follow(self, snapshot: Snapshot) -> None:
        if len(snapshot) and not (self._fixed or isinstance(snapshot, CellSnapshot)):
            ground = snapshot.position[:, :2].T.copy()
            self._low = np.minimum(self._low, ground.min(axis=1))
            self._high = np.maximum(self._high, ground.max(axis=1))
            self._place[:2] = (self._low + self._high) / 2

    def distance(self, position: Floats) -> Floats:
        return apart(position, self._place)


def apart(here: Floats, there: Floats) -> Floats:
    """(N,) metres from each of the (N, 3) points to its counterpart, or to one point."""
    offset = here - there
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offset, offset)))


def channel_gain(distance: Floats) -> Floats:
    """|h|² by Friis at 900 MHz, with nothing nearer than 1 m."""
    return (_WAVELENGTH_M / (4 * math.pi * np.maximum(distance, 1))) ** 2


def joules_per_bit(distance: Floats) -> Floats:
    """p / r of eqs. 3 and 4, with the Shannon rate r of eqs. 1 and 2 over one block's width."""
    return POWER_W / (_BLOCK_HZ * np.log2(1 + _snr(distance)))


def block_bits(distance: Floats) -> Floats:
    """What one resource block carries in one subframe, by adaptive modulation."""
    return _BLOCK_SYMBOLS * np.minimum(np.log2(1 + _snr(distance) / _SNR_GAP), _MOST_BITS_PER_SYMBOL)


def report_sizes(rng: np.random.Generator, count: int) -> Ints:
    """Bytes of periodic reports: Pareto with shape 2.5 from 20, cut off at 200."""
    return np.rint(np.minimum(20 * (1 + rng.pareto(2.5, count)), 200)).astype(np.int64)


def _snr(distance: Floats) -> Floats:
    return POWER_W * channel_gain(distance) / _NOISE_W
