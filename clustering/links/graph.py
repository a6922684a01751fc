"""The sparse graphs that every link model produces."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.snapshot import Snapshot

Rows = NDArray[np.int32]
LEAST_DELIVERY = 0.5
"""A radio's link is a true one if at least this share of frames arrives, both ways."""


@dataclass(frozen=True, eq=False)
class Links:
    """A graph over a snapshot's rows. Row i owns links `start[i]:start[i + 1]`, with `other` ascending."""

    start: Ints
    """(N + 1,)"""
    other: Ints
    """(L,) the row at the far end of each link."""
    distance: Floats
    """(L,) metres."""

    @cached_property
    def degree(self) -> Ints:
        """(N,) links per vehicle."""
        return frozen(self.start[1:] - self.start[:-1])

    @cached_property
    def owner(self) -> Ints:
        """(L,) the row at the near end of each link."""
        return frozen(np.repeat(np.arange(len(self.degree)), self.degree))

    def of(self, row: int) -> Ints:
        """The rows linked to one vehicle."""
        return self.other[self.start[row] : self.start[row + 1]]

    def sum(self, per_link: ArrayLike) -> Floats:
        """(N,) each vehicle's total of an (L,) value."""
        values = np.ascontiguousarray(per_link, np.float64)
        if values.shape != self.other.shape:
            raise ValueError(f"Expected a value per link, {self.other.shape}, but got shape {values.shape}.")
        return _sum_rows(self.start, frozen(values.view()))

    def mean(self, per_link: ArrayLike) -> Floats:
        """(N,) each vehicle's mean of an (L,) value; 0 without links."""
        return self.sum(per_link) / np.maximum(self.degree, 1)


@dataclass(frozen=True, eq=False)
class LossyLinks(Links):
    """The true links of a radio, on which frames can be lost."""

    delivery: Floats
    """(L,) the share of frames that arrive, in the worse direction."""
    busy: Floats
    """(N,) the share of the time in which each vehicle finds the channel busy."""
    assess: Callable[[Ints, Ints, Floats, float], Floats]
    """`delivery` of other links, from their rows, the far ends' rows and positions, and a gain in dB."""


@dataclass(frozen=True, eq=False)
class Neighbours(Links):
    """What vehicles know of one another: link (i, j) is j's entry in i's table, as i last heard it."""

    slot: Ints
    """(L,) where each entry's state is in the `heard_` arrays. On the disc they are the snapshot's own."""
    heard_position: Floats
    heard_velocity: Floats
    heard_age_s: Floats
    departed: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """(D, 2) row and key: entries, not yet timed out, for vehicles that have left the road."""
    hello_error_rate: Floats | None = None
    """(N,) the share of recent HELLOs that each vehicle sensed but could not decode. None on the disc."""
    hello_period_s: float | None = None
    """The time between a vehicle's HELLOs. None on the disc, where tables are always fresh."""

    @cached_property
    def position(self) -> Floats:
        """(L, 3) where each neighbour was last heard to be."""
        return frozen(self.heard_position.take(self.slot, axis=0))

    @cached_property
    def velocity(self) -> Floats:
        """(L, 3) each neighbour's last-heard velocity."""
        return frozen(self.heard_velocity.take(self.slot, axis=0))

    @cached_property
    def age_s(self) -> Floats:
        """(L,) how long ago each neighbour was heard."""
        return frozen(self.heard_age_s[self.slot])


class LinkModel(Protocol):
    def connect(self, snapshot: Snapshot) -> tuple[Links, Neighbours]:
        """The true links, which the referee uses, and the tables that engines see. Once per instant."""


@kernel
def find_link(start: Ints, other: Ints, row: int, target: int) -> int:
    """The index of the link from `row` to `target`, or NONE."""
    low, high = start[row], start[row + 1]
    while low < high:
        middle = (low + high) // 2
        if other[middle] < target:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < start[row + 1] and other[low] == target else NONE


@kernel
def distances(start: Ints, far: Ints, near_position: Floats, far_position: Floats) -> Floats:
    """(L,) from the owner of each link to the position that `far` names."""
    distance = np.empty(len(far))
    for row in range(len(near_position)):
        x, y, z = near_position[row, 0], near_position[row, 1], near_position[row, 2]
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            at = np.uint64(far[link])
            distance[link] = (
                (far_position[at, 0] - x) ** 2
                + (far_position[at, 1] - y) ** 2
                + (far_position[at, 2] - z) ** 2
            )
    for link in range(len(distance)):  # On its own, this takes several roots at once.
        distance[link] = math.sqrt(distance[link])
    return distance


@kernel
def _sum_rows(start: Ints, per_link: Floats) -> Floats:
    totals = np.zeros(len(start) - 1)
    for row in range(len(totals)):
        total = 0.0
        for link in range(start[row], start[row + 1]):
            total += per_link[link]
        totals[row] = total
    return totals
