"""The paths that vehicles announce in their HELLOs, and the link lifetimes that follow from two of them."""

import math
from typing import NamedTuple

import numpy as np

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.engines.foresight.driving import STEP_S
from clustering.snapshot import Snapshot
from clustering.view import View

_ERROR_M = 17.0
_ERROR_M_PER_S = 1.3
_ARRIVAL_ERROR = 0.12  # Of the time to go.
_ROUTE_HAZARD = 0.0012  # Per second: the chance that a vehicle strays from its path altogether.
_STRAIGHT_HAZARD = 0.012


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


def straight_paths(snapshot: Snapshot, rows: Ints, horizon_s: float) -> Paths:
    """Paths in which `rows` keep their velocity. The other rows have only their first waypoint set."""
    times = STEP_S * np.arange(math.ceil(horizon_s / STEP_S) + 1)
    waypoints = np.empty((len(snapshot), len(times), 2))
    waypoints[:, 0] = snapshot.position[:, :2]
    if len(rows):
        waypoints[rows] = waypoints[rows, :1] + times[:, None] * snapshot.velocity[rows, None, :2]
    return Paths(waypoints, np.full(len(snapshot), np.inf))


class Announcements:
    """Recent paths, kept for as long as some neighbour table has heard no newer one."""

    def __init__(self) -> None:
        self._past: list[tuple[Ints, Paths]] = []

    def hear(self, view: View, paths: Paths) -> tuple[Paths, Ints]:
        """`paths` followed by older ones, and (L,) which of them each table entry holds."""
        tables, keys, interval_s = view.neighbours, view.snapshot.keys, view.rules.interval_s
        if not tables.heard_age_s.any():
            self._past = [(keys, paths)]
            return paths, tables.other
        ago = np.minimum(np.rint(tables.age_s / interval_s).astype(np.int64), len(self._past))
        self._past = [(keys, paths), *self._past[: ago.max(initial=0)]]
        place = np.tile(view.rows, (len(self._past), 1))
        heard, count = [paths], len(view)
        for age, (old_keys, old) in enumerate(self._past[1:], 1):
            row_now = view.snapshot.rows_of(old_keys)
            stayed = np.flatnonzero(row_now != NONE)
            place[age, row_now[stayed]] = count + stayed
            heard.append(old.later(age * interval_s))
            count += len(old_keys)
        held = frozen(place[ago, tables.other])
        return Paths(*map(np.concatenate, zip(*heard, strict=True))), held


class Lifetimes:
    """Expected lifetimes of the links in `view.neighbours`, worked out only for vehicles that ask."""

    def __init__(self, view: View, paths: Paths, held: Ints) -> None:
        self._view, self._paths, self._held = view, paths, held
        self._known = np.zeros(len(view), np.bool_)
        self._seconds = np.empty(len(held))

    def of(self, rows: Ints) -> Floats:
        """(L,) seconds, set for the links of these rows and of all that asked before."""
        new = rows[~self._known[rows]]
        self._known[new] = True
        start, range_m = self._view.neighbours.start, float(self._view.rules.range_m)
        _expect(*self._paths, start, self._held, new, range_m, self._seconds)
        return self._seconds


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
