"""Random draws that belong to an event, not to a place in a stream, so every engine meets the same luck."""

import numpy as np

from clustering.arrays import Floats, Ints, kernel
from clustering.seeds import stable_hash


def token(seed: int, name: str) -> int:
    """Where the draws of the part of a run called `name` start."""
    return stable_hash(seed, name) >> 1


@kernel
def mix(state: int, value: int) -> int:
    """Fold one more fact about the event into `state`, with SplitMix64's finaliser."""
    bits = np.uint64(state) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def uniform(state: int, value: int) -> float:
    """The draw on [0, 1) of the event that `value` completes."""
    return (mix(state, value) >> 10) * 2.0**-53


@kernel
def uniforms(state: int, keys: Ints) -> Floats:
    """A draw for each vehicle."""
    draws = np.empty(len(keys))
    for row in range(len(keys)):
        draws[row] = uniform(state, keys[row])
    return draws


def due(phase: Floats, rate_hz: float, time_ms: int, interval_ms: int) -> Ints:
    """The packets each sender owes in the interval up to `time_ms`. `phase`, from 0 to 1, staggers."""
    sent, before = (np.floor(ms * rate_hz / 1000 + phase) for ms in (time_ms, time_ms - interval_ms))
    return np.asarray(sent - before, np.int64)
