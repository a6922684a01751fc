"""Neighbour tables, kept from the HELLOs that arrive."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.links.draws import due, mix, token, uniform, uniforms
from clustering.links.graph import Neighbours
from clustering.snapshot import Snapshot


class Audible(NamedTuple):
    """Every link with a chance, in sorted rows. The owner is the receiver."""

    start: Ints
    other: NDArray[np.int32]
    delivery: NDArray[np.float32]
    sensed: NDArray[np.float32]


class HelloTables:
    """An entry holds no state of its own, only a slot in the recent snapshots laid end to end."""

    def __init__(self, rate_hz: float, timeout_s: float, interval_ms: int, seed: int) -> None:
        self._rate_hz, self._seed = rate_hz, seed
        self._timeout_ms = round(1000 * timeout_s)
        self._listening_ms = min(interval_ms, self._timeout_ms)
        self._decay = math.exp(-interval_ms / self._timeout_ms)
        self._recent: deque[Snapshot] = deque()
        self._start = frozen(np.zeros(1, np.int64))
        self._other = self._slot = frozen(np.empty(0, np.int64))
        self._departed = np.empty((0, 2), np.int64)  # Row and slot.
        self._counts = np.empty((0, 2))  # HELLOs sensed and garbled, fading with age.

    def update(self, snapshot: Snapshot, audible: Audible) -> Neighbours:
        expired = 0
        while self._recent and snapshot.time_ms - self._recent[0].time_ms >= self._timeout_ms:
            expired += len(self._recent.popleft())
        self._recent.append(snapshot)
        keys, position, velocity = (
            frozen(np.concatenate([getattr(each, name) for each in self._recent]))
            for name in ("keys", "position", "velocity")
        )
        ages_s = [(snapshot.time_ms - each.time_ms) / 1000 for each in self._recent]

        phase = uniforms(token(self._seed, "hello phase"), snapshot.keys)
        sent = due(phase, self._rate_hz, snapshot.time_ms, self._listening_ms)
        self._counts = snapshot.carry(self._counts, 0.0) * self._decay
        state = mix(token(self._seed, "hellos"), snapshot.time_ms)
        heard = _listen(state, snapshot.keys, sent, *audible, self._counts)
        old = self._start, self._other, self._slot
        start, other, slot, distance, left = _merge(
            *old, expired, snapshot.previous_row, snapshot.next_row, *heard, position
        )
        self._start, self._other, self._slot = frozen(start), frozen(other), frozen(slot)
        sensed, garbled = self._counts.T
        return Neighbours(
            start,
            other,
            frozen(distance),
            slot,
            position,
            velocity,
            frozen(np.repeat(ages_s, [len(each) for each in self._recent])),
            self._follow_departed(snapshot, left, expired, keys),
            frozen(garbled / np.maximum(sensed, 1e-12)),
            1 / self._rate_hz,
        )

    def _follow_departed(self, snapshot: Snapshot, left: Ints, expired: int, keys: Ints) -> Ints:
        row, slot = self._departed.T
        entries = np.vstack([np.column_stack([snapshot.next_row[row], slot - expired]), left])
        entries = entries[(entries >= 0).all(axis=1)]
        self._departed = entries[snapshot.rows_of(keys[entries[:, 1]]) == NONE]
        return frozen(np.column_stack([self._departed[:, 0], keys[self._departed[:, 1]]]))


@kernel
def _listen(
    state: int,
    keys: Ints,
    sent: Ints,
    start: Ints,
    other: NDArray[np.int32],
    delivery: NDArray[np.float32],
    sensed: NDArray[np.float32],
    counts: Floats,
) -> tuple[Ints, NDArray[np.int32]]:
    """Whom each vehicle heard, as sorted rows. It adds the HELLOs sensed and garbled to `counts`."""
    heard_start, heard = np.zeros(len(start), np.int64), np.empty(len(other) + 1, np.int32)
    total, most = 0, sent.max() if len(sent) else 0
    for row in range(len(keys)):
        receiver, noticed, decoded = mix(state, keys[row]), 0, 0
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            sender, before = np.uint64(other[link]), decoded
            for hello in range(sent[sender]):
                draw = uniform(receiver, keys[sender] * most + hello)
                noticed += draw < sensed[link]
                decoded += draw < delivery[link]
            heard[np.uint64(total)] = other[link]
            total += decoded > before
        heard_start[row + 1] = total
        counts[row, 0] += noticed
        counts[row, 1] += noticed - decoded
    return heard_start, heard


@kernel
def _merge(
    old_start: Ints,
    old_other: Ints,
    old_slot: Ints,
    expired: int,
    previous_row: Ints,
    next_row: Ints,
    heard_start: Ints,
    heard: NDArray[np.int32],
    position: Floats,
) -> tuple[Ints, Ints, Ints, Floats, Ints]:
    """The new tables, and the row and slot of each entry whose vehicle has just left the road."""
    count = len(previous_row)
    today, room = len(position) - count, len(old_other) + heard_start[-1]
    start, other, slot = np.zeros(count + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    left, left_count, total = np.empty((len(old_other), 2), np.int64), 0, 0
    for row in range(count):
        old, fresh = previous_row[row], heard_start[row]
        for entry in range(old_start[old], old_start[old + 1 if old != NONE else old]):
            far, kept = next_row[old_other[entry]], old_slot[entry] - expired
            while fresh < heard_start[row + 1] and heard[fresh] < far:
                other[total], slot[total] = heard[fresh], today + heard[fresh]
                total, fresh = total + 1, fresh + 1
            if far == NONE:
                left[left_count, 0], left[left_count, 1] = row, kept
                left_count += 1
                continue
            again = (fresh < heard_start[row + 1]) & (heard[fresh] == far)
            other[total], slot[total] = far, today + far if again else kept
            total, fresh = total + (again | (kept >= 0)), fresh + again
        for link in range(fresh, heard_start[row + 1]):
            other[total], slot[total] = heard[link], today + heard[link]
            total += 1
        start[row + 1] = total
    distance = np.empty(total)
    for row in range(count):
        x, y, z = position[today + row, 0], position[today + row, 1], position[today + row, 2]
        for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            at = np.uint64(slot[entry])
            distance[entry] = math.sqrt(
                (position[at, 0] - x) ** 2 + (position[at, 1] - y) ** 2 + (position[at, 2] - z) ** 2
            )
    return start, other[:total], slot[:total], distance, left[:left_count]
