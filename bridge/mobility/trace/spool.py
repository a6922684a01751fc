"""Sorting a trace by time on disk, so that its length does not matter."""

from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Ints

Records = NDArray[Any]
"""A structured array with a row per vehicle and time, and at least the field `time`."""

WINDOW_ROWS = 32_768
_STRIDE = 128


class _Run(NamedTuple):
    offset: int
    rows: int
    marks: Ints
    """The time of every `_STRIDE`th row."""
    last: int


class Spool:
    """Stores each batch as a sorted run, and reads a window of time from all the runs that reach into it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._runs: list[_Run] = []
        self._dtype: np.dtype[Any] = np.dtype(np.int64)

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, records: Records) -> None:
        if len(records):
            records, self._dtype = _by_time(records), records.dtype
            times = records["time"]
            self._runs.append(_Run(self._file.seek(0, 2), len(records), times[::_STRIDE].copy(), times[-1]))
            self._file.write(records.tobytes())

    def windows(self) -> Iterator[Records]:
        """All records by time, then in the order of adding. Those of one time are never split."""
        marks = np.sort(np.concatenate([run.marks for run in self._runs]))
        first, last = np.array([(run.marks[0], run.last) for run in self._runs]).T
        edges = np.unique(np.append(marks[:: max(WINDOW_ROWS // _STRIDE, 1)], last.max() + 1)).tolist()
        for begin, end in pairwise(edges):
            reaching = np.flatnonzero((first < end) & (last >= begin))
            parts = b"".join(self._read(self._runs[run], begin, end) for run in reaching)
            yield _by_time(np.frombuffer(parts, self._dtype))

    def _read(self, run: _Run, begin: int, end: int) -> bytes:
        before, after = np.searchsorted(run.marks, (begin, end)).tolist()
        start, stop = max(before - 1, 0) * _STRIDE, min(after * _STRIDE, run.rows)
        size = self._dtype.itemsize
        self._file.seek(run.offset + start * size)
        data = self._file.read((stop - start) * size)
        low, high = np.searchsorted(np.frombuffer(data, self._dtype)["time"], (begin, end))
        return data[low * size : high * size]


def _by_time(records: Records) -> Records:
    times = records["time"]
    return records if (times[1:] >= times[:-1]).all() else records.take(np.argsort(times, kind="stable"))
