"""Neighbour tables, kept from the HELLOs that arrive."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Bools, Floats, Ints, frozen, kernel
from clustering.links.draws import due, mix, token, uniform, uniforms
from clustering.links.graph import Neighbours, Rows, distances
from clustering.snapshot import Snapshot


class Audible(NamedTuple):
    """Every link with a chance, in sorted rows. The owner is the receiver."""

    start: Ints
    other: Rows
    delivery: NDArray[np.float32]
    sensed: NDArray[np.float32]


class HelloTables:
    """An entry holds no state of its own, only a slot in the recent snapshots laid end to end."""

    def __init__(self, rate_hz: float, timeout_s: float, interval_ms: int, seed: int) -> None:
        self._rate_hz = rate_hz
        self._phases, self._draws = token(seed, "hello phase"), token(seed, "hellos")
        self._timeout_ms = round(1000 * timeout_s)
        self._listening_ms = min(interval_ms, self._timeout_ms)
        self._decay = math.exp(-interval_ms / self._timeout_ms)
        self._recent: deque[Snapshot] = deque()
        self._start = frozen(np.zeros(1, np.int64))
        self._other = self._slot = frozen(np.empty(0, np.int64))
        self._departed: tuple[Ints, Ints] = self._other, self._slot  # Rows and slots.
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

        phase = uniforms(self._phases, snapshot.keys)
        sent = due(phase, self._rate_hz, snapshot.time_ms, self._listening_ms)
        self._counts = snapshot.carry(self._counts, 0.0) * self._decay
        state = mix(self._draws, snapshot.time_ms)
        heard = _listen(state, snapshot.keys, sent, int(sent.max(initial=0)), *audible, self._counts)
        old = self._start, self._other, self._slot, expired, len(keys) - len(snapshot)
        start, other, slot, left = _merge(
            *old, snapshot.previous_row, snapshot.next_row, audible.start, audible.other, heard
        )
        self._start, self._other, self._slot = frozen(start), frozen(other), frozen(slot)
        sensed, garbled = self._counts.T
        return Neighbours(
            start,
            other,
            frozen(distances(start, slot, snapshot.position, position)),
            slot,
            position,
            velocity,
            frozen(np.repeat(ages_s, [len(each) for each in self._recent])),
            self._follow_departed(snapshot, left, expired, keys),
            frozen(garbled / np.maximum(sensed, 1e-12)),
            1 / self._rate_hz,
        )

    def _follow_departed(self, snapshot: Snapshot, left: Ints, expired: int, keys: Ints) -> Ints:
        row = np.concatenate([snapshot.next_row[self._departed[0]], left[:, 0]])
        slot = np.concatenate([self._departed[1] - expired, left[:, 1]])
        live = np.minimum(row, slot) >= 0
        live[live] = snapshot.rows_of(keys[slot[live]]) == NONE
        self._departed = row[live], slot[live]
        return frozen(np.column_stack([self._departed[0], keys[self._departed[1]]]))


@kernel
def _listen(
    state: int,
    keys: Ints,
    sent: Ints,
    most: int,
    start: Ints,
    other: Rows,
    delivery: NDArray[np.float32],
    sensed: NDArray[np.float32],
    counts: Floats,
) -> Bools:
    """Whether a HELLO arrived on each link. It adds the HELLOs sensed and garbled to `counts`."""
    heard = np.zeros(len(other), np.bool_)
    event, owed = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        receiver, noticed, decoded = mix(state, keys[row]), 0, 0
        first, degree = np.uint64(start[row]), np.uint64(start[row + 1] - start[row])
        for each in range(degree):
            sender = np.uint64(other[first + each])
            event[each], owed[each] = keys[sender] * most, sent[sender]
        for hello in range(most):
            for each in range(degree):  # With no branch and no look-up, it makes several draws at once.
                draw, link, is_sent = uniform(receiver, event[each] + hello), first + each, hello < owed[each]
                arrived = is_sent & (draw < delivery[link])
                noticed += is_sent & (draw < sensed[link])
                decoded += arrived
                heard[link] |= arrived
        counts[row, 0] += noticed
        counts[row, 1] += noticed - decoded
    return heard


@kernel
def _merge(
    old_start: Ints,
    old_other: Ints,
    old_slot: Ints,
    expired: int,
    today: int,
    previous_row: Ints,
    next_row: Ints,
    audible_start: Ints,
    audible: Rows,
    heard: Bools,
) -> tuple[Ints, Ints, Ints, Ints]:
    """The new tables, and the row and slot of each entry whose vehicle has just left the road.

    Nearly all old entries are still audible, so a row follows its audible links and fits in the few strays.
    """
    count, room = len(previous_row), len(old_other) + len(audible) + 1
    start, other, slot = np.zeros(count + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    left, left_count, total, one = np.empty((len(old_other), 2), np.int64), 0, np.uint64(0), np.uint64(1)
    latest, audible_to, stray = np.full(count, NONE), np.full(count, NONE), np.empty(count + 1, np.int64)
    for row in range(count):
        links = range(np.uint64(audible_start[row]), np.uint64(audible_start[row + 1]))
        for link in links:
            audible_to[np.uint64(audible[link])] = row
        old, strays, at = previous_row[row], np.uint64(0), np.uint64(0)
        for entry in range(np.uint64(old_start[old]), np.uint64(old_start[old + 1 if old != NONE else old])):
            far, kept = next_row[np.uint64(old_other[entry])], old_slot[entry] - expired
            if far == NONE:
                left[left_count, 0], left[left_count, 1] = row, kept
                left_count += 1
                continue
            latest[np.uint64(far)], stray[strays] = kept, far
            strays += np.uint64((kept >= 0) & (audible_to[np.uint64(far)] != row))
        stray[strays] = count
        for link in links:
            far = audible[link]
            while stray[at] < far:
                other[total], slot[total], latest[stray[at]] = stray[at], latest[stray[at]], NONE
                total, at = total + one, at + one
            newest = max(latest[np.uint64(far)], (today + far + 1) * heard[link] - 1)
            other[total], slot[total], latest[np.uint64(far)] = far, newest, NONE
            total += np.uint64(newest >= 0)
        for rest in range(at, strays):
            other[total], slot[total], latest[stray[rest]] = stray[rest], latest[stray[rest]], NONE
            total += one
        start[row + 1] = total
    return start, other[:total], slot[:total], left[:left_count]
