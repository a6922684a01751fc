"""Sizes and times of IEEE 802.11p frames, at 6 Mbit/s in a 10 MHz channel."""

from typing import TypeVar

from clustering.arrays import Floats

BIT_RATE = 6e6
HEADER_BYTES = 30
PREAMBLE_S = 40e-6
SLOT_S = 13e-6
SIFS_S = 32e-6

_Bytes = TypeVar("_Bytes", float, Floats)


def airtime_s(payload_bytes: _Bytes) -> _Bytes:
    return PREAMBLE_S + 8 * (payload_bytes + HEADER_BYTES) / BIT_RATE
