"""The chance that an 802.11p frame arrives, tabulated once a run.

It is the analytical model of Sepulcre et al. (IEEE TVT, doi 10.1109/TVT.2021.3124708), which has vehicles
spread evenly along a road. We look it up by received power, which stands for the distance in the open, and by
the load that the receiver senses, which stands for the density.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Ints
from clustering.links.frames import BIT_RATE, SLOT_S, airtime_s

SENSITIVITY_DBM = -85.0
NOISE_DBM = -95.0
WEAKEST_DBM = -115.0
LEVEL_STEP_DB = 0.25
"""Level n is a mean received power of `WEAKEST_DBM` + n steps."""
_LEVELS_DBM = np.arange(WEAKEST_DBM, 0, LEVEL_STEP_DB)
_NOISE_STEP_DB, _MOST_NOISE_RISE_DB = 0.5, 110
_LOAD_STEP, _MOST_LOAD = 0.01, 8
_CARRIER_GHZ, _BANDWIDTH_HZ = 5.89, 10e6
_EB_N0_DB = (5, 10, 15, 20, 25, 30, 35)
_FRAME_ERROR = (1, 0.4, 0.015, 0.004, 0.003, 0.002, 0.001)
_PEAK_LOAD = 1.84
_SIGMAS_HEARD = 2


def path_loss_db(distance_m: ArrayLike) -> Floats:
    """WINNER+ B1 in line of sight, but never less than in free space."""
    decades, carrier = np.log10(np.maximum(distance_m, 3.0)), math.log10(_CARRIER_GHZ)
    near, far = 22.7 * decades + 27 + 20 * carrier, 40 * decades + 7.56 + 2.7 * carrier
    free = 20 * decades + 46.4 + 20 * math.log10(_CARRIER_GHZ / 5)
    return np.asarray(np.maximum(np.where(decades < math.log10(78.5), near, far), free))


def distance_at(loss_db: ArrayLike) -> Floats:
    """The reverse of `path_loss_db`."""
    distance_m = np.geomspace(3, 100_000, 2000)
    return np.asarray(np.interp(np.asarray(loss_db), path_loss_db(distance_m), distance_m))


def busy_ratio(load: Floats) -> Floats:
    """CBR, from the airtime of the frames sensed per second, which may overlap."""
    load = np.minimum(load, _PEAK_LOAD)
    return np.asarray(-0.2481 * load**2 + 0.913 * load + 0.003844)


def level_of(power_dbm: Floats) -> Ints:
    return _index((power_dbm - WEAKEST_DBM) / LEVEL_STEP_DB, len(_LEVELS_DBM))


class Reception:
    """Delivery is `decoded[noise, level] * spared[load, level]`."""

    def __init__(self, power_dbm: float, shadowing_db: float, beacon_bytes: int) -> None:
        self.faintest_dbm = SENSITIVITY_DBM - _SIGMAS_HEARD * shadowing_db
        """Weaker links, on which about 2% of frames or fewer would be sensed, are left out."""
        self.frame_s = airtime_s(float(beacon_bytes))
        shadowed = _shadowed(shadowing_db)
        strong = shadowed * (_LEVELS_DBM >= SENSITIVITY_DBM)
        self.sensed: Floats = strong.sum(axis=1)
        """S, by level."""
        noises_dbm = NOISE_DBM + np.arange(0, _MOST_NOISE_RISE_DB, _NOISE_STEP_DB)
        self.decoded: Floats = _success(noises_dbm) @ strong.T
        """S (1 - δ_prop), by noise and level."""
        with_rival = shadowed @ _success(_with_noise(_LEVELS_DBM)) @ strong.T
        spoiled = np.clip(1 - with_rival / np.maximum(self.decoded[0], 1e-12), 0, 1)
        self.spared = self._contention(power_dbm, spoiled)
        """(1 - δ_busy)(1 - δ_coll), by load and level."""

    def noise_rows(self, jamming_mw: Floats) -> Ints:
        rise_db = 10 * np.log10(1 + jamming_mw / 10 ** (NOISE_DBM / 10))
        return _index(rise_db / _NOISE_STEP_DB, len(self.decoded))

    def load_rows(self, load: Floats) -> Ints:
        return _index(load / _LOAD_STEP, len(self.spared))

    def _contention(self, power_dbm: float, spoiled: Floats) -> Floats:
        """Over rivals at x, with the sender at 0 and the receiver at d. `spoiled` is p_int[rival, signal]."""
        x, step_m = np.linspace(-1, 1, 601, retstep=True)
        span_m = 2.5 * float(distance_at(power_dbm - self.faintest_dbm))
        x, step_m = x * span_m, step_m * span_m
        d = distance_at(power_dbm - _LEVELS_DBM)[:, None]
        at_sender = self.sensed[level_of(power_dbm - path_loss_db(np.abs(x)))]
        rival = level_of(power_dbm - path_loss_db(np.abs(x - d)))
        at_receiver, nearer = self.sensed[rival], np.abs(x - d) < d
        same_slot, hidden = SLOT_S * at_sender, self.frame_s * (1 - at_sender)
        occupies = at_receiver * (hidden + same_slot * nearer)
        collides = spoiled[rival, np.arange(len(d))[:, None]] * (
            hidden * (2 - at_receiver) + same_slot * ~nearer
        )
        overlap = np.correlate(at_sender, at_sender, "same") / (at_sender @ at_sender)
        load = np.arange(0, _MOST_LOAD, _LOAD_STEP)
        frames_per_m_s = load / (self.frame_s * at_sender.sum() * step_m)
        rate = frames_per_m_s[:, None] / (1 - busy_ratio(load)[:, None] * overlap)
        return np.asarray(np.exp(-step_m * rate @ (occupies + collides).T))


def _shadowed(sigma_db: float) -> Floats:
    """[mean level, actual level]: the log-normal spread of a frame's power."""
    gap_db = _LEVELS_DBM[:, None] - _LEVELS_DBM
    weight = np.exp(-0.5 * np.minimum((gap_db / max(sigma_db, 0.01)) ** 2, 100))
    return np.asarray(weight / weight.sum(axis=1, keepdims=True))


def _success(noise_dbm: Floats) -> Floats:
    """[noise, actual level]: the chance of decoding a frame."""
    eb_n0_db = _LEVELS_DBM - noise_dbm[:, None] + 10 * math.log10(_BANDWIDTH_HZ / BIT_RATE)
    return np.asarray(1 - np.interp(eb_n0_db, _EB_N0_DB, _FRAME_ERROR))


def _with_noise(power_dbm: Floats) -> Floats:
    return np.asarray(10 * np.log10(10 ** (power_dbm / 10) + 10 ** (NOISE_DBM / 10)))


def _index(steps: Floats, count: int) -> Ints:
    return np.asarray(np.minimum(np.maximum(np.rint(steps), 0), count - 1), np.int64)
