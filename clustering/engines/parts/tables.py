"""Subsets of the neighbour tables, and values that vehicles keep per neighbour."""

import dataclasses
import math

import numpy as np

from clustering.arrays import Bools, Floats, Ints, frozen, kernel
from clustering.links.graph import Neighbours
from clustering.view import View


def narrowed(view: View, keep: Bools) -> View:
    """The view with only the (L,) marked table entries, so that joining and elections see no others."""
    tables, link = view.neighbours, np.flatnonzero(keep)
    fewer = Neighbours(
        frozen(np.searchsorted(link, tables.start)),
        frozen(tables.other[link]),
        frozen(tables.distance[link]),
        frozen(tables.slot[link]),
        tables.heard_position,
        tables.heard_velocity,
        tables.heard_age_s,
        tables.departed,
        tables.hello_error_rate,
        tables.hello_period_s,
    )
    return dataclasses.replace(view, neighbours=fewer)


def between(view: View, chosen: Bools) -> Bools:
    """(L,) the entries with one of the (N,) `chosen` vehicles at both ends."""
    return np.repeat(chosen, view.neighbours.degree) & chosen[view.neighbours.other]


def same_direction(view: View, max_angle: float) -> Bools:
    """(L,) the neighbours that were last heard to move within `max_angle` degrees of their hearer.

    At a standstill, a vehicle's direction is the heading that its HELLO carries.
    """
    tables, snapshot = view.neighbours, view.snapshot
    facing = np.column_stack((np.cos(snapshot.heading), np.sin(snapshot.heading), np.zeros(len(view))))
    least_cosine = math.cos(math.radians(max_angle)) - 1e-9
    return _aligned(
        tables.start,
        tables.other,
        tables.slot,
        snapshot.velocity,
        tables.heard_velocity,
        facing,
        least_cosine,
    )


def mutual(view: View) -> Bools:
    """(L,) the neighbours that also have their hearer in their own table."""
    return _mutual(view.neighbours.start, view.neighbours.other)


def heard_speed(view: View) -> Floats:
    """(L,) each neighbour's last-heard speed."""
    velocity = view.neighbours.heard_velocity
    speed: Floats = np.sqrt(np.einsum("ij,ij->i", velocity, velocity))
    return speed[view.neighbours.slot]


class LinkMemory:
    """A value per table entry, found again by the two vehicles' keys however the rows have moved."""

    def __init__(self) -> None:
        self._pairs: Ints = np.empty(0, np.int64)
        self._values: Floats = np.empty(0)

    def recall(self, view: View, fill: float) -> Floats:
        """(L,) the values of the last call, `fill` for new entries. What is written into them is kept."""
        tables = view.neighbours
        self._pairs, self._values = _recall(
            tables.start, tables.other, view.snapshot.keys, self._pairs, self._values, float(fill)
        )
        return self._values


class HeadContacts:
    """Times how long heads have heard one another, so that a mere passing does not merge their clusters."""

    def __init__(self, seconds: float) -> None:
        self._wait_ms = round(1000 * seconds)
        self._since_ms = LinkMemory()

    def lasting(self, view: View, is_head: Bools) -> View:
        """The view with only the entries between heads that have lasted. Call it at every instant."""
        now, meeting = view.snapshot.time_ms, narrowed(view, between(view, is_head))
        return narrowed(meeting, now - self._since_ms.recall(meeting, now) >= self._wait_ms)


@kernel
def _aligned(
    start: Ints, other: Ints, slot: Ints, own: Floats, heard: Floats, facing: Floats, least_cosine: float
) -> Bools:
    aligned = np.empty(len(other), np.bool_)
    bound = least_cosine * abs(least_cosine)  # Signed squares spare a root per link.
    for row in range(len(own)):
        x, y, z = own[row, 0], own[row, 1], own[row, 2]
        if x == 0 and y == 0 and z == 0:
            x, y = facing[row, 0], facing[row, 1]
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far = np.uint64(slot[link])
            u, v, w = heard[far, 0], heard[far, 1], heard[far, 2]
            if u == 0 and v == 0 and w == 0:
                u, v = facing[other[link], 0], facing[other[link], 1]
            dot = x * u + y * v + z * w
            aligned[link] = dot * abs(dot) >= bound * (x * x + y * y + z * z) * (u * u + v * v + w * w)
    return aligned


@kernel
def _mutual(start: Ints, other: Ints) -> Bools:
    """Rows ascend, so a cursor in each table only ever moves forward."""
    cursor, both = start.copy(), np.empty(len(other), np.bool_)
    for row in range(len(start) - 1):
        for link in range(start[row], start[row + 1]):
            far = other[link]
            back = cursor[far]
            while back < start[far + 1] and other[back] < row:
                back += 1
            found = back < start[far + 1] and other[back] == row
            both[link], cursor[far] = found, back + found
    return both


@kernel
def _recall(
    start: Ints, other: Ints, keys: Ints, old_pairs: Ints, old_values: Floats, fill: float
) -> tuple[Ints, Floats]:
    """Old and new entries are both in order of their pair of keys, so one pass merges them."""
    pairs, values = np.empty(len(other), np.int64), np.full(len(other), fill)
    old = 0
    for row in range(len(keys)):
        for link in range(start[row], start[row + 1]):
            pairs[link] = pair = (keys[row] << 32) + keys[other[link]]
            while old < len(old_pairs) and old_pairs[old] < pair:
                old += 1
            if old < len(old_pairs) and old_pairs[old] == pair:
                values[link] = old_values[old]
                old += 1
    return pairs, values
