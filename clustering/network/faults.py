"""Radios that fail in mid-run, and how long their members take to find a head again."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, frozen
from clustering.errors import InputError
from clustering.links.draws import token, uniforms
from clustering.links.graph import Links, LossyLinks, Neighbours
from clustering.metrics.observer import Observer
from clustering.metrics.verdict import Verdict
from clustering.snapshot import Snapshot
from clustering.view import SWITCHED_OFF, View


@dataclass(frozen=True)
class Failure:
    at_ms: int
    heads: int = 0
    vehicles: tuple[str, ...] = ()
    window_ms: int = 10_000
    """How long recovery is watched."""
    timeout_ms: int = 0
    """How long a silent neighbour stays in a table."""


@dataclass(frozen=True, eq=False)
class _Entries:
    """The table entries of and for the failed vehicles, as they stood at the failure. Vehicles are keys."""

    owner: Ints
    other: Ints
    position: Floats
    velocity: Floats
    heard_ms: Floats


class Faults(Observer):
    """A failed vehicle drives on, with no links. Which heads fail differs between engines."""

    def __init__(self, failure: Failure) -> None:
        self._failure = failure
        self._last: tuple[View, Verdict] | None = None
        self._failed_ms: int | None = None
        self._off: Ints = np.empty(0, np.int64)
        self._waiting: Ints = np.empty(0, np.int64)
        self._remembered: _Entries | None = None
        self._orphans = 0
        self._delays_s: list[float] = []

    def prepare(self, view: View, links: Links) -> tuple[View, Links]:
        if self._failed_ms is None and view.snapshot.time_ms >= self._failure.at_ms:
            self._strike(view)
        if not len(self._off):
            return view, links
        off = frozen(np.isin(view.snapshot.keys, self._off))
        tables = self._tables(view, off)
        view = dataclasses.replace(view, neighbours=tables, own={**view.own, SWITCHED_OFF: off})
        return view, _without(links, off)

    def observe(self, view: View, verdict: Verdict, measured: bool) -> Mapping[str, float]:
        now_ms = view.snapshot.time_ms
        if self._failed_ms is None:
            self._last = view, verdict
        elif now_ms <= self._failed_ms + self._failure.window_ms:
            rows = view.snapshot.rows_of(self._waiting)
            rows = rows[rows != NONE]
            back = verdict.head[rows] != NONE
            self._delays_s += [(now_ms - self._failed_ms) / 1000] * int(back.sum())
            self._waiting = view.snapshot.keys[rows[~back]]
        return {}

    def summary(self) -> Mapping[str, float]:
        delays_s = self._delays_s or [math.nan]
        return {
            "switched_off": len(self._off),
            "orphaned": self._orphans,
            "recovery_time_s": max(delays_s),
            "mean_recovery_time_s": sum(delays_s) / len(delays_s),
            "left_disconnected": len(self._waiting) if self._failed_ms is not None else math.nan,
        }

    def _strike(self, view: View) -> None:
        snapshot = view.snapshot
        self._failed_ms, self._off = snapshot.time_ms, self._named(snapshot)
        if self._last is None:
            return
        before, verdict = self._last
        keys, tables = before.snapshot.keys, before.neighbours
        heads = keys[verdict.is_head & (snapshot.next_row != NONE)]
        lots = uniforms(token(view.rules.seed, "faults"), frozen(heads))
        self._off = np.union1d(self._off, heads[np.argsort(lots)[: self._failure.heads]])
        off = np.isin(keys, self._off)
        self._waiting = keys[verdict.is_member & off[verdict.head] & ~off]
        self._orphans = len(self._waiting)
        # Their own tables time out too: wiped at once, they would tell a centralised engine of the failure.
        entry = off[tables.other] | off[tables.owner]
        self._remembered = _Entries(
            keys[tables.owner[entry]],
            keys[tables.other[entry]],
            tables.position[entry],
            tables.velocity[entry],
            np.rint(before.snapshot.time_ms - 1000 * tables.age_s[entry]),
        )

    def _named(self, snapshot: Snapshot) -> Ints:
        key_of = dict(zip(snapshot.ids.tolist(), snapshot.keys.tolist(), strict=True))
        for vehicle in self._failure.vehicles:
            if vehicle not in key_of:
                raise InputError(
                    f"Vehicle {vehicle!r} cannot be switched off, as it is not on the road at "
                    f"{snapshot.time_s:g} s. Give another --fail-vehicle or --fail-at."
                )
        return np.unique(np.array([key_of[vehicle] for vehicle in self._failure.vehicles], np.int64))

    def _tables(self, view: View, off: Bools) -> Neighbours:
        """The shared tables, less all that the failed vehicles have sent or heard since."""
        snapshot, shared = view.snapshot, view.neighbours
        kept = ~(off[shared.owner] | off[shared.other])
        owner, other, slot = shared.owner[kept], shared.other[kept], shared.slot[kept]
        distance = shared.distance[kept]
        heard = shared.heard_position, shared.heard_velocity, shared.heard_age_s
        if (old := self._remembered) and (live := self._still_listed(old, snapshot)).any():
            rows = snapshot.rows_of(old.owner[live])
            apart = np.linalg.norm(old.position[live] - snapshot.position[rows], axis=1)
            owner, other = np.r_[owner, rows], np.r_[other, snapshot.rows_of(old.other[live])]
            distance, slot = np.r_[distance, apart], np.r_[slot, len(heard[2]) + np.flatnonzero(live)]
            order = np.lexsort((other, owner))
            owner, other, distance, slot = owner[order], other[order], distance[order], slot[order]
            age_s = (snapshot.time_ms - old.heard_ms) / 1000
            heard = np.r_[heard[0], old.position], np.r_[heard[1], old.velocity], np.r_[heard[2], age_s]
        rate, departed = shared.hello_error_rate, shared.departed
        return Neighbours(
            _starts(owner, len(off)),
            frozen(other),
            frozen(distance),
            frozen(slot),
            frozen(heard[0]),
            frozen(heard[1]),
            frozen(heard[2]),
            frozen(departed[~off[departed[:, 0]] & ~np.isin(departed[:, 1], self._off)]),
            None if rate is None else frozen(np.where(off, 1.0, rate)),
            shared.hello_period_s,
        )

    def _still_listed(self, old: _Entries, snapshot: Snapshot) -> Bools:
        on_road = (snapshot.rows_of(old.owner) != NONE) & (snapshot.rows_of(old.other) != NONE)
        return np.asarray(on_road & (snapshot.time_ms - old.heard_ms < self._failure.timeout_ms))


def _without(links: Links, off: Bools) -> Links:
    kept = ~(off[links.owner] | off[links.other])
    plain = _starts(links.owner[kept], len(off)), frozen(links.other[kept]), frozen(links.distance[kept])
    if isinstance(links, LossyLinks):
        return LossyLinks(*plain, frozen(links.delivery[kept]), links.busy, links.assess)
    return Links(*plain)


def _starts(owner: Ints, count: int) -> Ints:
    return frozen(np.searchsorted(owner, np.arange(count + 1)))
