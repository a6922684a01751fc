"""Traces as tables: SUMO's FCD as CSV or Parquet, and plain logs."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from bridge.clock import CLOCK_TIME, EPOCH_S, clock_seconds
from bridge.inputs import table
from bridge.inputs.columns import Column, Meaning, match_columns, missing, squashed
from bridge.inputs.table import Rows, Table
from bridge.mobility.trace import packed_clock
from bridge.mobility.trace.fields import REQUIRED, Batch
from clustering.arrays import Floats
from clustering.errors import InputError

_SUMO_HEADINGS = {"time", "id", "x", "y", "angle", "type", "speed", "pos", "lane", "edge", "slope"}
_ISO_TIME = r"\d{4}[-/]?\d\d[-/]?\d\d[T ]\s*\d.*"
_DAY_FIRST = r"^(\d\d)\.(\d\d)\.(\d{4})"  # With dots, the day is always first.
_GPS_BEGAN_S = 315_964_800  # 1980-01-06.
_ZONE = r".*[T ].*\d\s*(?:Z|[-+]\d\d(?::?\d\d)?)"


class TableTrace:
    def __init__(self, path: Path, meanings: Mapping[str, Meaning], parquet: bool, prefer_xy: bool) -> None:
        self.path, self.dated = path, False
        self._table = _Parquet(path, meanings) if parquet else Table(path, meanings, REQUIRED)
        self.columns = columns = self._table.columns
        headings = set(map(squashed, self._table.headings))
        self.from_sumo = "timesteptime" in headings or headings >= _SUMO_HEADINGS
        has_xy = {"x", "y"} <= columns.keys()
        self._degrees_named = {"lon", "lat"} <= columns.keys() and not (has_xy and prefer_xy)
        self._axes = ("lon", "lat") if self._degrees_named else ("x", "y")
        unused = {"x", "y", "lon", "lat"} - set(self._axes)
        if "date" in columns and columns["date"].place == columns["time"].place:
            unused.add("date")
        if not self.from_sumo:
            unused |= {"edge"} if "lane" in columns else {"edge", "pos"}
        for key in unused:
            columns.pop(key, None)
        in_metres = not self._degrees_named and columns["x"].factor is not None
        self.degrees = True if self._degrees_named else False if in_metres else None
        time_heading = squashed(columns["time"].heading)
        self._packed = "hhmmss" in time_heading
        self._no_time_unit = not self.from_sumo and (
            not columns["time"].factor or time_heading.endswith("utc")
        )
        self._zoned: bool | None = None
        self._clock_ends = [False, False]
        self._dates: set[str] = set()

    def batches(self) -> Iterator[Batch]:
        if self._no_time_unit:
            times = (rows.numbers("time") for rows in takewhile(_has_plain_times, self._table.chunks()))
            self._packed = packed_clock.is_packed(times, self.path)
        for rows in self._table.chunks():
            yield self._batch(rows)
        if all(self._clock_ends) and not self.from_sumo:
            raise InputError(f"{self.path} runs over midnight, and its times have no date. Add the date.")
        if len(self._dates - {""}) > 1 and not self.dated:
            raise InputError(
                f"{self.path} has several dates, and times that are plain numbers, which may start again "
                "each day. Write the times like 14:30:00 or, if they run on, remove the dates."
            )

    def _batch(self, rows: Rows) -> Batch:
        texts = {key: rows.texts(key) for key, column in self.columns.items() if column.text}
        given = {key: np.array(list(map(bool, names)))[codes] for key, (codes, names) in texts.items()}
        numbers = {key: rows.numbers(key) for key in self.columns if key not in texts and key != "time"}
        x, y = (numbers.pop(key) for key in self._axes)
        placed = ~(np.isnan(x) & np.isnan(y))
        if self._degrees_named:
            rows.require_degrees(x, y)
            placed &= (x != 0) | (y != 0)  # What a receiver logs while it has no fix.
        if "speed" in numbers:
            unknown = numbers["speed"] < 0  # Phones log -1 for a speed and a course that they do not know.
            for key in numbers.keys() & {"speed", "angle"}:
                numbers[key] = np.where(unknown, np.nan, numbers[key])
        if "date" in texts:
            self._dates.update(texts["date"][1])
        seconds = self._seconds(rows)
        for key, absent in (
            ("time", np.isnan(seconds)),
            ("id", ~given["id"]),
            *zip(self._axes, (np.isnan(x), np.isnan(y)), strict=True),
        ):
            rows.refuse(placed & absent, key, "is missing. Fill it in, or remove the row.")
        if "edge" in given and "lane" in given:
            placed &= given["lane"] | ~given["edge"]  # Persons and containers have an edge, but no lane.
        time_ms = np.rint(np.nan_to_num(seconds) * 1000).astype(np.int64)
        return Batch(
            time_ms[placed],
            time_ms[~np.isnan(seconds) if self.from_sumo else placed],
            {key: values[placed] for key, values in (numbers | {"x": x, "y": y}).items()},
            {key: (codes[placed], names) for key, (codes, names) in texts.items()},
        )

    def _seconds(self, rows: Rows) -> Floats:
        cells = rows.cells("time")
        if pd.api.types.is_datetime64_any_dtype(cells):
            self.dated = True
            return _since_1970(pd.to_datetime(cells, utc=True))
        if not _has_plain_times(rows):
            return self._spelled_seconds(rows, rows.words("time"))
        seconds = rows.numbers("time")
        if self._packed and (given := ~np.isnan(seconds)).any():
            rows.refuse(given & ~packed_clock.is_clock(seconds), "time", "is no time of day. Correct it.")
            codes, unique = pd.factorize(seconds)
            words = np.array([*map(packed_clock.with_colons, unique), ""])[codes]
            return self._spelled_seconds(rows, pd.Series(words, cells.index, "string"))
        # Epoch times come in seconds, milliseconds, microseconds or nanoseconds.
        for _ in range(3):
            seconds = np.where(seconds >= 1000 * EPOCH_S[0], seconds / 1000, seconds)
        rows.refuse(abs(seconds) > EPOCH_S[1], "time", "is no time. Give seconds, epoch or ISO 8601 times.")
        if self._no_time_unit:  # Such as 240531143045 or 143045250: as epoch times, they are of the 1970s.
            cure = "may be a date or time without punctuation. Write it like 2024-05-31 14:30:00, or name the"
            early = (seconds >= EPOCH_S[0]) & (seconds < _GPS_BEGAN_S)
            rows.refuse(early, "time", f"{cure} column time_s or time_ms.")
        self.dated |= bool((seconds >= EPOCH_S[0]).any())
        return seconds

    def _spelled_seconds(self, rows: Rows, words: "pd.Series[str]") -> Floats:
        """Each different text is parsed once: most times come once per vehicle."""
        cure = "is no time that can be read one way only. Write it like 2024-05-31 14:30:00, or in seconds."
        clock = CLOCK_TIME.fullmatch(next(filter(None, words)))
        if clock and "date" in self.columns:
            words, clock = (rows.words("date") + " " + words).str.strip(), None
        codes, unique = pd.factorize(words)
        if clock:
            seconds = np.array([clock_seconds(t) if CLOCK_TIME.fullmatch(t) else np.nan for t in unique])
            self._clock_ends[0] |= bool((seconds < 600).any())
            self._clock_ends[1] |= bool(((seconds > 85_800) & (seconds < 86_400)).any())
        else:
            self.dated = True
            texts = pd.Series(unique).str.replace(",", ".").str.replace(r"\s*(UTC|GMT)$", "Z", regex=True)
            texts = texts.str.replace(_DAY_FIRST, r"\3-\2-\1", regex=True)
            iso = texts.where(texts.str.fullmatch(_ISO_TIME))
            seconds = _since_1970(pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce"))
            zoned, known = texts.str.fullmatch(_ZONE).to_numpy(bool), ~np.isnan(seconds)
            if known.any():
                self._zoned = bool(zoned[known][0]) if self._zoned is None else self._zoned
                mixed = known & (zoned != self._zoned)
                rows.refuse(mixed[codes], "time", "mixes times with and without a zone. Give all a zone.")
        rows.refuse(
            (np.isnan(seconds) & (unique != ""))[codes], "date" if "date" in self.columns else "time", cure
        )
        return np.asarray(seconds[codes], np.float64)


def _has_plain_times(rows: Rows) -> bool:
    """Whether they are numbers, and not dates or clock times."""
    cells = rows.cells("time")
    if pd.api.types.is_numeric_dtype(cells):
        return True
    return not pd.api.types.is_datetime64_any_dtype(cells) and not re.search(
        r":|\d[-/T]\d", next(filter(None, rows.words("time")), "")
    )


def _since_1970(times: "pd.Series[pd.Timestamp]") -> Floats:
    return np.asarray((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64)


class _Parquet:
    def __init__(self, path: Path, meanings: Mapping[str, Meaning]) -> None:
        self._path = path
        try:
            import pyarrow.parquet
        except ImportError:
            raise InputError(
                f"Reading {path} needs pyarrow. Run `pip install pyarrow`, or record the trace as CSV."
            ) from None
        self._errors = (pyarrow.ArrowException, OSError)
        try:
            self.headings: list[str] = pyarrow.parquet.read_schema(path).names
        except self._errors as error:
            raise self._damaged(error) from None
        self.columns: dict[str, Column] = match_columns(self.headings, meanings)
        if lacking := missing(self.columns, REQUIRED):
            raise InputError(
                f"{path} has no column for {lacking[0]}: it has {', '.join(self.headings) or 'none'}. "
                "Give a trace of time, id and position."
            )

    def chunks(self) -> Iterator[Rows]:
        import pyarrow.parquet

        places = {self.headings[column.place]: column.place for column in self.columns.values()}
        texts = [self.headings[column.place] for column in self.columns.values() if column.text]
        first = 1
        try:
            with pyarrow.parquet.ParquetFile(self._path, read_dictionary=texts, pre_buffer=False) as file:
                for batch in file.iter_batches(table.CHUNK_ROWS, columns=list(places), use_threads=False):
                    frame = batch.to_pandas(ignore_metadata=True, use_threads=False).rename(columns=places)
                    frame.index += first
                    first += len(frame)
                    yield Rows(self._path, frame, self.columns, row_word="row")
        except self._errors as error:
            raise self._damaged(error) from None

    def _damaged(self, error: BaseException) -> InputError:
        return InputError(f"{self._path} is cut short or damaged ({error}). Record or copy it again.")
