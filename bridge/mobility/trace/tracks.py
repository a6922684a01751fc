"""What a trace leaves out, worked out from each vehicle's earlier records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridge.mobility.trace.recording import Recording
from bridge.mobility.trace.spool import Records
from clustering.arrays import Bools, Floats, Ints
from clustering.errors import InputError

_ADDED = [*((flag, np.bool_) for flag in ("jumped", "parked", "aside", "fresh")), ("entered", np.int32)]
_SAME_PLACE_M = 100.0
_FASTEST_M_PER_S = 100.0
_STANDING_M_PER_S = 0.1
_HARDEST_M_PER_S2 = 6.0


class Tracks:
    """Completes the windows of a recording, which must come in order of time."""

    def __init__(self, recording: Recording, max_gap_ms: Ints, acceleration: bool) -> None:
        """Records further apart than their vehicle's `max_gap_ms` are on different stretches of its track."""
        self._recording, self._max_gap_ms = recording, max_gap_ms
        self._derived = ["z", "speed", "angle", *(["acceleration"] if acceleration else [])]
        self._latest: Records = np.empty(0)
        self._junction_lanes = any(name.startswith(":") for name in recording.names.get("lane", ()))
        self._seen = np.zeros(len(recording.final_ms), np.bool_)

    def complete(self, window: Records, x: Floats, y: Floats) -> Records:
        """The window by vehicle and then time, at `x` and `y` in metres, with every field filled in."""
        now = self._widened(window)
        now["x"], now["y"] = x, y
        now = self._without_repeats(now.take(np.argsort(now["id"], kind="stable")))
        self._ids, self._opens = now["id"], np.diff(now["id"], prepend=-1) != 0
        elapsed_ms = now["time"] - self._before(now, "time")
        known = self._seen[self._ids] | ~self._opens
        follows = known & (elapsed_ms <= self._max_gap_ms[self._ids])
        seconds = np.where(follows, elapsed_ms / 1000, np.inf)
        now["z"] = np.nan_to_num(self._held(now, "z", ~np.isnan(now["z"])))
        east, north = (now[key] - self._before(now, key) for key in "xy")
        distance = np.where(follows, np.hypot(east, north), 0)
        now["jumped"] = self._jumps(now, distance, seconds)
        if self._recording.file.from_sumo and {"lane", "pos", "speed"} <= self._recording.file.columns.keys():
            self._mark_parking(now, distance, follows)
        now["jumped"] |= known & ~follows & self._recording.file.from_sumo
        seconds[now["jumped"]] = np.inf
        moved = distance / seconds > 0
        _fill(now["speed"], distance / seconds)
        _fill(now["angle"], np.where(moved, np.degrees(np.arctan2(east, north)), np.nan))
        now["angle"] = np.nan_to_num(self._held(now, "angle", ~np.isnan(now["angle"])), nan=90)
        if "acceleration" in self._derived:
            self._derive_acceleration(now, seconds)
        closes = np.append(self._opens[1:], True)
        self._latest[self._ids[closes]], self._seen[self._ids] = now[closes], True
        return now

    def _widened(self, window: Records) -> Records:
        given = list(window.dtype.names or ())
        lacking = [key for key in self._derived if key not in given]
        wide = np.zeros(len(window), [*window.dtype.descr, *((key, np.float64) for key in lacking), *_ADDED])
        for key in given:
            wide[key] = window[key]
        for key in lacking:
            wide[key] = np.nan
        if not len(self._latest):
            self._latest = np.zeros(len(self._seen), wide.dtype)
            self._latest["angle"] = np.nan
        return wide

    def _without_repeats(self, now: Records) -> Records:
        """Of a vehicle's records at one time, the last in the file counts."""
        repeated = (np.diff(now["id"]) == 0) & (np.diff(now["time"]) == 0)
        if not repeated.any():
            return now
        apart = np.where(repeated, np.hypot(np.diff(now["x"]), np.diff(now["y"])), 0)
        if apart.max() > _SAME_PLACE_M:
            record, recording = now[apart.argmax()], self._recording
            raise InputError(
                f"In {recording.file.path}, {recording.names['id'][record['id']]!r} is in two places "
                f"{apart.max():,.0f} m apart at {record['time'] / 1000:.13g} s. Remove the wrong row, "
                "or give each vehicle its own id."
            )
        return now.compress(np.append(~repeated, True))

    def _before(self, now: Records, key: str) -> NDArray[Any]:
        """A field of the same vehicle's previous record."""
        values: NDArray[Any] = np.roll(now[key], 1)
        values[self._opens] = self._latest[key][self._ids[self._opens]]
        return values

    def _held(self, now: Records, key: str, given: Bools) -> NDArray[Any]:
        """A field of the vehicle's latest record that is `given`."""
        values = np.where(given, now[key], self._latest[key][self._ids])
        return values[np.maximum.accumulate(np.where(given | self._opens, np.arange(len(now)), 0))]

    def _jumps(self, now: Records, distance: Floats, seconds: Floats) -> Bools:
        speed, earlier = now["speed"], self._before(now, "speed")
        if not self._recording.file.from_sumo or np.isnan(speed).any():
            return np.asarray(distance > _SAME_PLACE_M + seconds * np.fmax(2 * speed, _FASTEST_M_PER_S))
        # SUMO often teleports a waiting vehicle just across the junction, where it appears at full speed.
        gain = np.where(earlier < _STANDING_M_PER_S, speed / seconds, 0)
        hopped = (gain > _HARDEST_M_PER_S2 / 2) & (distance - 2 > speed * np.minimum(seconds, 1))
        launched = hopped | (gain > _HARDEST_M_PER_S2 + 1)
        # Where junctions have no lanes, vehicles hop across them in the ordinary course of driving.
        margin = np.where((earlier < _STANDING_M_PER_S) & self._junction_lanes, 6, 25)
        reach = margin + seconds * (2 * np.maximum(speed, earlier) + _HARDEST_M_PER_S2 / 2 * seconds)
        jumped: Bools = launched | (distance > reach)
        return jumped

    def _mark_parking(self, now: Records, distance: Floats, follows: Bools) -> None:
        """FCD has no stop state, but a vehicle that parks steps aside while it keeps its lane and place."""
        along = abs(now["pos"] - self._before(now, "pos"))
        steps_aside = (now["lane"] == self._before(now, "lane")) & (distance > 2 + 1.5 * along)
        now["jumped"] &= ~steps_aside
        moved = (distance > 0) | ~follows
        now["aside"] = steps_aside & (now["speed"] <= _STANDING_M_PER_S)
        now["aside"] = self._held(now, "aside", moved)
        now["parked"] = now["aside"] & ~self._before(now, "aside")  # The second step aside is the way back.
        now["parked"] = self._held(now, "parked", moved)

    def _derive_acceleration(self, now: Records, seconds: Floats) -> None:
        change = (now["speed"] - self._before(now, "speed")) / seconds
        if "speed" not in self._recording.file.columns:
            # A stretch's first speed is not known, so neither is the change from it.
            now["fresh"] = np.isinf(seconds)
            change[self._before(now, "fresh")] = 0
        _fill(now["acceleration"], change)


def _fill(values: Floats, derived: Floats) -> None:
    np.copyto(values, derived, where=np.isnan(values))
