"""One pass over a trace's file, which leaves its records in a spool."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bridge.compression import opened
from bridge.mobility.trace import fields
from bridge.mobility.trace.fields import Batch, TraceFile
from bridge.mobility.trace.spool import Spool
from bridge.settings.run import RunSettings
from clustering.arrays import Ints
from clustering.errors import InputError

_NEVER = np.iinfo(np.int64).min
_NOT_KEPT = ("date", "edge")


def open_file(path: Path, settings: RunSettings, needs: Collection[str]) -> TraceFile:
    """The reader for the file's format, which its first bytes tell."""
    try:
        with opened(path) as file:
            start = file.read(256)
    except Exception as error:  # Each unpacker has errors of its own.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the trace {path}: {cause}. Check the path and the file.") from None
    meanings = fields.meanings(needs)
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        from bridge.mobility.trace.fcd_xml import FcdXml

        # The road ahead comes from the whole trace, so that it does not depend on the duration.
        whole = settings.duration is None or "road" in needs
        return FcdXml(path, meanings, None if whole else (settings.warmup or 0) + (settings.duration or 0))
    from bridge.mobility.trace.tables import TableTrace

    return TableTrace(path, meanings, start.startswith(b"PAR1"), settings.coordinates == "metres")


class Recording:
    """A trace as it was written. In the records, a text is its place in `names[column]`."""

    def __init__(self, file: TraceFile, scratch: IO[bytes]) -> None:
        self.file, self.spool = file, Spool(scratch)
        self.first_ms, self.last_ms = -_NEVER - 1, _NEVER
        self.step_ms = 0
        """The greatest divisor of all differences in time."""
        self.low, self.high = np.full(2, np.inf), np.full(2, -np.inf)
        """The corners of the box around all x and y."""
        self.final_ms: Ints = np.empty(0, np.int64)
        """The time of each vehicle's last record."""
        self._codes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(count().__next__))
        for batch in file.batches():
            self._note_steps(batch.steps_ms)
            if len(batch.time_ms):
                self._add(batch)
        if not self.spool:
            raise InputError(
                f"{file.path} holds no vehicle with a position (persons and mesosim's output do not count). "
                "Give a trace that has some."
            )
        self.names = {key: np.array(list(codes), object) for key, codes in self._codes.items()}

    def _note_steps(self, steps_ms: Ints) -> None:
        if len(steps_ms):
            known = steps_ms[0] if self.last_ms == _NEVER else self.first_ms
            self.step_ms = int(np.gcd.reduce(np.unique(steps_ms) - known, initial=self.step_ms))
            self.first_ms = min(self.first_ms, int(steps_ms.min()))
            self.last_ms = max(self.last_ms, int(steps_ms.max()))

    def _add(self, batch: Batch) -> None:
        columns: dict[str, NDArray[Any]] = {"time": batch.time_ms, **batch.numbers}
        for key, (places, names) in batch.texts.items():
            if key not in _NOT_KEPT:
                columns[key] = np.fromiter(map(self._codes[key].__getitem__, names), np.int64)[places]
        records = np.empty(len(batch.time_ms), [(key, values.dtype) for key, values in columns.items()])
        for key, values in columns.items():
            records[key] = values
        self.spool.add(records)
        self.low = np.minimum(self.low, [columns["x"].min(), columns["y"].min()])
        self.high = np.maximum(self.high, [columns["x"].max(), columns["y"].max()])
        if (vehicles := len(self._codes["id"])) > len(self.final_ms):
            self.final_ms = np.append(self.final_ms, np.full(vehicles, _NEVER))
        np.maximum.at(self.final_ms, columns["id"], batch.time_ms)
