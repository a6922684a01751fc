"""A recorded trace as a source of snapshots."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bridge.clock import EPOCH_S
from bridge.mobility.conventions import velocity_and_heading
from bridge.mobility.source import PARAMETER_PREFIX, Source
from bridge.mobility.timing import Timing, milliseconds
from bridge.mobility.trace.classes import Admission
from bridge.mobility.trace.recording import Recording, open_file
from bridge.mobility.trace.routes import Routes
from bridge.mobility.trace.spool import Records, Spool
from bridge.mobility.trace.survey import Survey
from bridge.mobility.trace.tracks import Tracks
from bridge.scenarios.cache import file_hash
from bridge.settings.run import RunSettings
from bridge.settings.scenario import MAX_SECONDS
from clustering.arrays import Floats, Ints
from clustering.errors import InputError
from clustering.snapshot import Snapshot

_GAP_IN_PERIODS = 3
_OFF_THE_MAP_M = 1000
_RECORD = ":record"  # A passing column, by which the fleet puts the records in the order of its rows.


def open_trace(settings: RunSettings, needs: Collection[str]) -> Source:
    """Read and check the trace that is the scenario, so that its faults show before the run starts."""
    settings.refuse(("vehicles", "max_speed"), "a recorded trace")
    if "signals" in needs:
        raise InputError("An engine needs traffic signals, which no trace records. Run the scenario live.")
    if "road" in needs and not settings.net:
        raise InputError("An engine needs the road ahead. Give the network of the trace with --net FILE.")
    settings.refuse_missing_net()
    file = open_file(Path(settings.scenario).expanduser(), settings, needs)
    if file.from_sumo:
        settings.refuse(("max_gap",), "SUMO's FCD, which lists every vehicle at every step")
    try:
        with contextlib.ExitStack() as on_failure, tempfile.TemporaryFile() as unsorted:
            completed = on_failure.enter_context(tempfile.TemporaryFile())
            replay = Replay(Recording(file, unsorted), completed, settings, needs)
            on_failure.pop_all()
    except OSError as error:
        raise InputError(
            f"Cannot sort the trace in {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with room for it."
        ) from None
    return replay


class Replay(Source):
    """At each instant a vehicle is where its latest record and the velocity there put it."""

    kind = "trace"

    def __init__(
        self, recording: Recording, scratch: IO[bytes], settings: RunSettings, needs: Collection[str]
    ) -> None:
        file = recording.file
        _require_columns(recording, needs)
        self._scratch, self._spool, self._names = scratch, Spool(scratch), recording.names
        self._origin_ms = recording.first_ms if file.dated else 0
        self._final_ms = recording.final_ms
        super().__init__(_timing(recording, settings, self._origin_ms))
        self.network = Path(settings.net).absolute() if settings.net else None
        paths = [file.path, *map(Path, filter(None, (settings.net, *settings.vehicle_types)))]
        self.inputs = {path.name: file_hash(path) for path in paths}
        self.trips, self.teleports = 0, 0
        self._from_sumo, self._with_parked = file.from_sumo, settings.parked
        self._columns = [name for name in needs if name in (*self._names, "acceleration", "class")]
        self._judge = Admission(recording, settings, "class" in needs)
        self._routes = Routes(self.network, recording) if self.network and "road" in needs else None
        survey = Survey(recording)
        degrees = survey.holds_degrees(settings.coordinates)
        self._project = survey.projection(self.network) if degrees else None
        self.own_projection = degrees and self.network is None
        if file.from_sumo:
            self._hold_ms = np.zeros_like(self._final_ms)
            max_gap_ms = self._hold_ms + recording.step_ms
        else:
            survey.check_ids()
            survey.check_units(self._project)
            self._hold_ms = _GAP_IN_PERIODS * (periods_ms := survey.periods_ms())
            if settings.max_gap is not None:
                self._hold_ms[:] = milliseconds(settings.max_gap)
            max_gap_ms = np.maximum(self._hold_ms, periods_ms)
        self._complete(recording, Tracks(recording, max_gap_ms, "acceleration" in needs))

    def _complete(self, recording: Recording, tracks: Tracks) -> None:
        low, high = np.full(2, np.inf), np.full(2, -np.inf)
        for window in recording.spool.windows():
            x, y = self._project(window["x"], window["y"]) if self._project else (window["x"], window["y"])
            low, high = np.minimum(low, (x.min(), y.min())), np.maximum(high, (x.max(), y.max()))
            records = tracks.complete(window, x, y)
            records = records.compress(self._judge.admitted(records))
            if self._routes and len(records):
                self._routes.extend(records)
            self._spool.add(records)
        if not self._spool:
            raise InputError(
                f"No vehicle in {recording.file.path} takes part. Widen --classes or --penetration."
            )
        self._bounds = low[0], low[1], high[0], high[1]
        box = super().bounds()
        if box and max(*(low - box[2:]), *(box[:2] - high)) > _OFF_THE_MAP_M:
            raise InputError(
                f"{recording.file.path} lies outside {self.network}. Give the network of the trace, "
                "and check the order of its coordinates."
            )

    def lon_lat_to_xy(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        return self._project(lon, lat) if self._project else super().lon_lat_to_xy(lon, lat)

    def bounds(self) -> tuple[float, float, float, float]:
        return super().bounds() or self._bounds

    def snapshots(self) -> Iterator[Snapshot]:
        latest: Records = np.empty(0)
        on_road: Ints = np.empty(0, np.int64)
        started = np.zeros(len(self._final_ms), np.bool_)
        for time_ms, batches in self._instants():
            before, jumped = on_road, []
            for records in batches:
                if not len(latest):
                    latest = np.zeros(len(self._final_ms), records.dtype)
                ids = records["id"]
                _raw(latest)[ids] = _raw(records)  # Of several for one vehicle, the last stays.
                on_road = np.union1d(on_road, ids)
                jumped += ids[records["jumped"]].tolist()
            # One that was away at the last instant was counted when it left.
            jumped = [vehicle for vehicle in jumped if vehicle in before or not started[vehicle]]
            self.trips = (self.trips or 0) + int(np.count_nonzero(~started[on_road]))
            started[on_road] = True
            heard, now = on_road, latest.take(on_road)
            ended = self._final_ms[on_road] < time_ms
            present = (time_ms - now["time"] <= self._hold_ms[heard]) & ~ended
            on_road = heard[present]
            if self._from_sumo:  # A vehicle that is missing from a step, and comes back, is teleporting.
                jumped += np.intersect1d(before, heard[~present & ~ended]).tolist()
            self.teleports = (self.teleports or 0) + len(jumped)
            self.fleet.teleport(self._names["id"][jumped])
            self.fleet.retire(self._names["id"][heard[ended]])
            yield self._snapshot(time_ms, now.compress(present & (self._with_parked | ~now["parked"])))

    def _instants(self) -> Iterator[tuple[int, Iterator[Records]]]:
        """Each instant on the file's clock, with the records since the one before: at least one batch."""
        windows = self._spool.windows()
        window = next(windows)
        times = window["time"].copy()

        def up_to(time_ms: int) -> Iterator[Records]:
            nonlocal window, times
            while (due := times.searchsorted(time_ms, "right")) == len(times):
                if (following := next(windows, None)) is None:
                    break
                yield window
                window, times = following, following["time"].copy()
            yield window[:due]
            window, times = window[due:], times[due:]

        assert self.timing.end_ms is not None
        for time_ms in range(self.timing.begin_ms, self.timing.end_ms, self.timing.interval_ms):
            yield time_ms + self._origin_ms, up_to(time_ms + self._origin_ms)

    def _snapshot(self, time_ms: int, now: Records) -> Snapshot:
        velocity, heading = velocity_and_heading(now["speed"], now["angle"])
        position = np.column_stack((now["x"], now["y"], now["z"]))
        if not self._from_sumo:
            position += velocity * ((time_ms - now["time"]) / 1000)[:, None]
        columns = {name: self._column(name, now) for name in self._columns}
        ids = self._names["id"][now["id"]].tolist()
        carried = {_RECORD: now} if self._routes else {}
        snapshot = self.fleet.snapshot(
            time_ms - self._origin_ms, ids, position, velocity, heading, columns | carried
        )
        if self._routes is None:
            return snapshot
        ordered = dict(snapshot.columns)
        road = self._routes.ahead(snapshot, ordered.pop(_RECORD))
        return dataclasses.replace(snapshot, columns=ordered, road_ahead=road)

    def _column(self, name: str, now: Records) -> NDArray[Any]:
        if name == "class":
            return self._judge.classes(now)
        return now[name] if name == "acceleration" else self._names[name][now[name]]

    def close(self) -> None:
        self._scratch.close()


def _raw(records: Records) -> Records:
    """NumPy copies plain bytes much faster than fields."""
    return records.view(f"V{records.itemsize}")


def _require_columns(recording: Recording, needs: Collection[str]) -> None:
    for name in needs:
        key = name.removeprefix(PARAMETER_PREFIX)
        if name == "road" and not {"lane", "pos"} <= recording.file.columns.keys():
            what = "the road ahead, which comes from the columns lane and pos"
        elif (name == "type" or key != name) and not any(recording.names.get(name, ())):
            what = f"each vehicle's {key}" + (f" (SUMO's --fcd-output.params {key})" if key != name else "")
        else:
            continue
        raise InputError(f"An engine needs {what}. {recording.file.path} lacks that: record it, or run live.")


def _timing(recording: Recording, settings: RunSettings, origin_ms: int) -> Timing:
    first_ms, last_ms = recording.first_ms - origin_ms, recording.last_ms - origin_ms
    if last_ms - first_ms > 1000 * MAX_SECONDS and recording.first_ms < 1000 * EPOCH_S[0] < recording.last_ms:
        raise InputError(
            f"{recording.file.path} has dates or epoch times, but also the stray time "
            f"{recording.first_ms / 1000:.13g}, as from a clock that was not set. Remove those rows."
        )
    if settings.duration is None and last_ms - first_ms > 1000 * MAX_SECONDS:
        raise InputError(
            f"{recording.file.path} runs from time {recording.first_ms / 1000:.13g} to "
            f"{recording.last_ms / 1000:.13g}, and the limit is {MAX_SECONDS:,} s. Remove rows with a stray "
            "time, name a column of milliseconds time_ms, or give --duration."
        )
    step_ms = (recording.step_ms or 1) if recording.file.from_sumo else 1
    return Timing.plan(
        settings.interval, settings.warmup, settings.duration, first_ms, step_ms, last_ms + step_ms
    )
