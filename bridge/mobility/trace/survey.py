"""What a trace's first movements tell of its units, and the projection of its degrees."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bridge.mobility.trace.recording import Recording
from bridge.mobility.trace.spool import Records
from bridge.scenarios import road_network
from clustering.arrays import Floats, Ints
from clustering.errors import InputError

Projection = Callable[[Floats, Floats], tuple[Floats, Floats]]

_ENOUGH_MOVES = 2000
_FEW_MOVES = 5
_DRIVING_M_PER_S = 2.0
_CREEPING_M_PER_S = 0.1
_SLOWEST_PERIOD_MS = 300_000
_SPREADSHEET_DAYS = (30_000, 70_000)  # The years 1982 to 2091.
_MOST_PAIRS = 200_000


class Survey:
    """Pairs of a vehicle's successive records, `before` and `after`, from the start of the trace."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._path = recording, recording.file.path
        seen: list[Records] = []
        for window in recording.spool.windows():
            seen.append(window)
            records = np.concatenate(seen)
            records = records.take(np.argsort(records["id"], kind="stable"))
            pairs = np.flatnonzero((np.diff(records["id"]) == 0) & (np.diff(records["time"]) > 0))
            self._before, self._after = records.take(pairs), records.take(pairs + 1)
            self._seconds = (self._after["time"] - self._before["time"]) / 1000
            self._rate = np.hypot(*self._moves(None)) / self._seconds
            if np.count_nonzero(self._rate) >= _ENOUGH_MOVES or len(records) > _MOST_PAIRS:
                break
        self._repeats = bool((np.diff(records["id"]) == 0).any())
        self._opening = seen[0][seen[0]["time"] == seen[0]["time"][0]]

    @property
    def period_ms(self) -> int:
        """The median time from one of a vehicle's records to its next."""
        return round(1000 * float(np.median(self._seconds))) if len(self._seconds) else 0

    def periods_ms(self) -> Ints:
        """For each vehicle `period_ms` or, if it never reports that often, its own shortest period."""
        count = len(self._recording.final_ms)
        last, shortest, records = np.full(count, -np.inf), np.full(count, np.inf), np.zeros(count, np.int64)
        for window in self._recording.spool.windows():
            order = np.argsort(window["id"], kind="stable")
            ids, times = window["id"][order], window["time"][order].astype(np.float64)
            gaps = times - np.where(np.diff(ids, prepend=-1) != 0, last[ids], np.roll(times, 1))
            np.minimum.at(shortest, ids[gaps > 0], gaps[gaps > 0])
            np.add.at(records, ids[gaps > 0], 1)
            np.maximum.at(last, ids, times)
        own = np.where((records >= _FEW_MOVES) & (shortest <= _SLOWEST_PERIOD_MS), shortest, 0)
        return np.maximum(own.astype(np.int64), self.period_ms)

    def holds_degrees(self, stated: str | None) -> bool:
        """By the file, else by what the user `stated`, else by the movements if they leave no doubt."""
        low, high, known = self._recording.low, self._recording.high, self._recording.file.degrees
        possible = bool(max(abs(low[0]), abs(high[0])) <= 360 and max(abs(low[1]), abs(high[1])) <= 90)
        if stated and known is not None and known != (stated == "degrees"):
            raise InputError(f"{self._path} says that it does not hold {stated}. Leave out --coordinates.")
        if stated == "degrees" and not possible:
            raise InputError(
                f"x and y in {self._path} are no longitude and latitude. Leave out --coordinates."
            )
        if stated or known is False:
            return stated == "degrees"
        if known and not self._recording.file.from_sumo:
            return True
        # Even if asked for degrees, SUMO writes metres on a network that is not geo-referenced.
        if max(*abs(low), *abs(high)) > 360 or self._moves_in_metres():
            return False
        if possible and (known or (self._recording.file.from_sumo and self._speeds_fit_degrees())):
            return True
        raise InputError(
            f"x and y in {self._path} may be degrees: they lie within {low[0]:g}..{high[0]:g} and "
            f"{low[1]:g}..{high[1]:g}, and hardly change. Give --coordinates degrees (x is the longitude) "
            "or --coordinates metres."
        )

    def _moves_in_metres(self) -> bool:
        rates = self._rate[self._rate > 0]
        if len(rates):
            return bool(np.median(rates) > 0.01)  # As degrees, that is about a kilometre a second.
        points = np.r_[self._opening["x"], self._opening["y"]]
        return bool(not (points % 0.5).any() or (self._recording.high - self._recording.low).max() > 20)

    def _speeds_fit_degrees(self) -> bool:
        if "speed" not in self._recording.file.columns:
            return False
        driving = self._after["speed"] > 1
        return bool(driving.any() and np.median(self._rate[driving] / self._after["speed"][driving]) < 1e-3)

    def projection(self, network: Path | None) -> Projection:
        """The network's, or else one that is true to scale and angle around the first positions."""
        if network:
            return partial(road_network.lon_lat_to_xy, network)
        import pyproj

        lon, lat = (round(float(np.quantile(self._opening[key], 0.5, method="lower")), 2) for key in "xy")
        projection: Projection = pyproj.Proj(proj="sterea", lon_0=lon, lat_0=lat, ellps="WGS84")
        return projection

    def check_ids(self) -> None:
        """Refuse a log whose ids number its rows: each fix would be a vehicle of its own, standing still."""
        if not self._repeats and self._recording.last_ms > self._recording.first_ms:
            raise InputError(
                f"No {self._heading('id')!r} in {self._path} occurs twice, so that column names rows, "
                "not vehicles. Name the vehicles' column vehicle_id."
            )

    def check_units(self, project: Projection | None) -> None:
        """Refuse a log whose times, speeds or headings do not fit its positions, as in another unit."""
        first, last = _SPREADSHEET_DAYS
        if self._repeats and self.period_ms < 10 and first < self._recording.first_ms / 1000 < last:
            raise InputError(
                f"The times in {self._path} look like a spreadsheet's day numbers. Save them as "
                "2024-05-31 14:30:00, or as seconds from 0."
            )
        east, north = self._moves(project)
        speed, columns = np.hypot(east, north) / self._seconds, self._recording.file.columns
        if "speed" in columns:
            self._check_speeds(speed)
        if "angle" in columns:
            self._check_headings(speed, np.degrees(np.arctan2(east, north)))
        self._check_pace(speed[speed > 0], in_degrees=project is not None)

    def _check_speeds(self, speed: Floats) -> None:
        # Between rare fixes a vehicle stops and turns, so only a gross misfit tells.
        longest_s, low, high = (60, 0.5, 1.75) if self.period_ms <= 60_000 else (np.inf, -1, 2.75)
        driving = (speed > _DRIVING_M_PER_S) & (self._seconds <= longest_s)
        ratios = ((self._before["speed"] + self._after["speed"]) / 2)[driving] / speed[driving]
        if not low < (ratio := _median(ratios, 1)) < high:
            raise InputError(
                f"In {self._path}, {self._heading('speed')!r} is {ratio:.2g} times what the positions "
                "and times give. Put each unit in its column's name (speed_kmh, speed_mph, speed_knots, "
                "time_ms, x_ft), or remove the speed."
            )

    def _check_headings(self, speed: Floats, course: Floats) -> None:
        longest_s, most = (10, 40) if self.period_ms <= 10_000 else (60, 65)
        driving = (speed > _DRIVING_M_PER_S) & (self._seconds <= longest_s)
        off = abs((self._after["angle"] - course + 180) % 360 - 180)
        if (degrees := _median(off[driving], 0)) > most:
            raise InputError(
                f"In {self._path}, {self._heading('angle')!r} is {degrees:.0f}° off the way that the "
                "vehicles move. Give degrees clockwise from north, or remove the column."
            )

    def _check_pace(self, moving: Floats, in_degrees: bool) -> None:
        """Milliseconds or kilometres under a plain heading make all traffic a thousand times too slow."""
        file = self._recording.file
        names = [] if file.dated or file.columns["time"].factor else ["time_ms, time_min or time_s"]
        names += [] if in_degrees or file.columns["x"].factor else ["x_km and y_km, or x_m and y_m"]
        if names and len(moving) >= _FEW_MOVES and (pace := np.quantile(moving, 0.9)) < _CREEPING_M_PER_S:
            raise InputError(
                f"The vehicles in {self._path} would creep at {pace:.2g} m/s or so. "
                f"Put the units in the columns' names: {'; '.join(names)}."
            )

    def _heading(self, key: str) -> str:
        return self._recording.file.columns[key].heading

    def _moves(self, project: Projection | None) -> tuple[Floats, Floats]:
        start, end = ((each["x"], each["y"]) for each in (self._before, self._after))
        if project:
            start, end = project(*start), project(*end)
        return end[0] - start[0], end[1] - start[1]


def _median(values: Floats, if_few: float) -> float:
    values = values[~np.isnan(values)]
    return float(np.median(values)) if len(values) >= _FEW_MOVES else if_few
