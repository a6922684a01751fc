"""The paths that vehicles announce in their HELLOs, and the link lifetimes that follow from two of them."""

import math
from typing import NamedTuple, Self

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, frozen, kernel
from clustering.engines.foresight.driving import STEP_S, Drive
from clustering.snapshot import Snapshot
from clustering.view import View

_ERROR_M = 17.0
_ERROR_M_PER_S = 1.3
_ARRIVAL_ERROR = 0.12  # Of the time to go.
_ROUTE_HAZARD = 0.0012  # Per second: the chance that a vehicle strays from its path altogether.
_STRAIGHT_HAZARD = 0.012
_UNKNOWN_TRIP_S = 120.0
_LONGEST_TRIP_S = 300.0


class Paths(NamedTuple):
    waypoints: Floats
    """(N, K, 2) from now on, `STEP_S` apart."""
    trip_s: Floats
    """(N,) until the trip ends. Infinite for a straight line, which comes from no route."""

    def later(self, seconds: float) -> "Paths":
        """The same paths as read that much later. They stay at their last waypoint."""
        whole, part = divmod(seconds / STEP_S, 1)
        count = self.waypoints.shape[1]
        shifted = self.waypoints.take(np.arange(count + 1) + int(whole), axis=1, mode="clip")
        return Paths((1 - part) * shifted[:, :-1] + part * shifted[:, 1:], self.trip_s - seconds)


class Forecast:
    """Every vehicle's path at one instant. Few vehicles decide anything, so routes are driven on demand."""

    def __init__(self, paths: Paths, pending: Bools, drive: Drive | None = None) -> None:
        self.paths, self._pending, self._drive = paths, pending, drive

    @classmethod
    def of(cls, snapshot: Snapshot, horizon_s: float, routed: Bools, drive: Drive | None) -> Self:
        """The `routed` vehicles follow `drive`. The others keep their velocity."""
        times = STEP_S * np.arange(math.ceil(horizon_s / STEP_S) + 1)
        waypoints = np.empty((len(snapshot), len(times), 2))
        waypoints[:, 0] = snapshot.position[:, :2]
        if len(rows := np.flatnonzero(~routed)):
            waypoints[rows] = waypoints[rows, :1] + times[:, None] * snapshot.velocity[rows, None, :2]
        return cls(Paths(waypoints, np.full(len(snapshot), np.inf)), routed.copy(), drive)

    def around(self, rows: Ints, start: Ints, held: Ints) -> Paths:
        """Paths that are set for `rows` and for the entries of their tables."""
        if self._drive and len(due := _take_pending(self._pending, rows, start, held)):
            self._drive(due, *self.paths)
        return self.paths

    def complete(self) -> Paths:
        if self._drive and len(due := np.flatnonzero(self._pending)):
            self._pending[due] = False
            self._drive(due, *self.paths)
        return self.paths


class Announcements:
    """Recent paths, kept for as long as some neighbour table has heard no newer one."""

    def __init__(self) -> None:
        self._past: list[tuple[Ints, Forecast]] = []

    def hear(self, view: View, latest: Forecast) -> tuple[Forecast, Ints]:
        """The `latest` paths followed by older ones, and (L,) which of them each table entry holds."""
        tables, keys, interval_s = view.neighbours, view.snapshot.keys, view.rules.interval_s
        if not tables.heard_age_s.any():
            self._past = [(keys, latest)]
            return latest, tables.other
        ago = np.minimum(np.rint(tables.age_s / interval_s).astype(np.int64), len(self._past))
        self._past = [(keys, latest), *self._past[: ago.max(initial=0)]]
        place = np.tile(view.rows, (len(self._past), 1))
        heard, count = [latest.complete()], len(view)
        for age, (old_keys, old) in enumerate(self._past[1:], 1):
            row_now = view.snapshot.rows_of(old_keys)
            stayed = np.flatnonzero(row_now != NONE)
            place[age, row_now[stayed]] = count + stayed
            heard.append(old.complete().later(age * interval_s))
            count += len(old_keys)
        held = frozen(place[ago, tables.other])
        return Forecast(
            Paths(*map(np.concatenate, zip(*heard, strict=True))), np.zeros(count, np.bool_)
        ), held


class Lifetimes:
    """Expected lifetimes of the links in `view.neighbours`, worked out only for vehicles that ask."""

    def __init__(self, view: View, forecast: Forecast, held: Ints) -> None:
        self._view, self._forecast, self._held = view, forecast, held
        self._known = np.zeros(len(view), np.bool_)
        self._seconds = np.empty(len(held))

    def of(self, rows: Ints) -> Floats:
        """(L,) seconds, set for the links of these rows and of all that asked before."""
        if len(new := rows[~self._known[rows]]):
            self._known[new] = True
            start, range_m = self._view.neighbours.start, float(self._view.rules.range_m)
            paths = self._forecast.around(new, start, self._held)
            _expect(*paths, start, self._held, new, range_m, self._seconds)
        return self._seconds

    def trips(self, rows: Ints) -> Floats:
        """(N,) seconds left to drive, set for these rows and their neighbours. A guess without a route."""
        self.of(rows)
        trip_s = self._forecast.paths.trip_s[: len(self._view)]
        return np.where(np.isinf(trip_s), _UNKNOWN_TRIP_S, np.minimum(trip_s, _LONGEST_TRIP_S))


@kernel
def _take_pending(pending: Bools, rows: Ints, start: Ints, held: Ints) -> Ints:
    due = np.empty(len(pending), np.int64)
    count = 0
    for row in rows:
        for link in range(start[row] - 1, start[row + 1]):
            path = row if link < start[row] else held[link]
            if pending[path]:
                pending[path], due[count] = False, path
                count += 1
    return due[:count]


@kernel
def _expect(
    waypoints: Floats, trip_s: Floats, start: Ints, held: Ints, rows: Ints, range_m: float, seconds: Floats
) -> None:
    """The integral of the chance that a link still holds, which falls as the gap nears the range, as either
    trip nears its end, and with time. Errors are taken as uniform, and grow with the look-ahead."""
    for row in rows:
        for link in range(start[row], start[row + 1]):
            peer = held[link]
            arrival = min(trip_s[row], trip_s[peer])
            straight = int(trip_s[row] == np.inf) + int(trip_s[peer] == np.inf)
            keeping = 1 - STEP_S * (straight * _STRAIGHT_HAZARD + (2 - straight) * _ROUTE_HAZARD)
            in_range = on_path = 1.0
            total, chance = 0.5, 0.0
            for step in range(1, waypoints.shape[1]):
                time = step * STEP_S
                dx = waypoints[row, step, 0] - waypoints[peer, step, 0]
                dy = waypoints[row, step, 1] - waypoints[peer, step, 1]
                slack = range_m - math.sqrt(dx * dx + dy * dy)
                in_range = min(in_range, 0.5 + slack / (2 * (_ERROR_M + _ERROR_M_PER_S * time)))
                on_road = 0.5 + (arrival - time) / (STEP_S + 2 * _ARRIVAL_ERROR * time)
                on_path *= keeping
                chance = max(min(in_range, on_road), 0.0) * on_path
                total += chance
                if chance == 0:
                    break
            seconds[link] = STEP_S * (total - chance / 2)
