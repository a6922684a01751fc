"""Independent random streams from one seed."""

import hashlib

import numpy as np


def stable_hash(*parts: object) -> int:
    """A 64-bit hash of the parts' text, the same in every process."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def stream(seed: int, name: str) -> np.random.Generator:
    """The generator that `seed` gives to the part of a run called `name`."""
    return np.random.default_rng(stable_hash(seed, name))


def share_of(seed: int, name: str, vehicle: str) -> float:
    """A uniform draw on (0, 1) that belongs to one vehicle id, whoever else is on the road."""
    return ((stable_hash(seed, name, vehicle) >> 12) + 0.5) / 2**52
