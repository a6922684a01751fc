"""SUMO's FCD as XML."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from operator import itemgetter
from pathlib import Path
from xml.parsers import expat

import numpy as np

from bridge.clock import clock_seconds
from bridge.compression import opened
from bridge.inputs.columns import Column, Meaning, match_columns, missing
from bridge.mobility.trace.fields import Batch
from clustering.arrays import Floats, Ints
from clustering.errors import InputError

BLOCK_BYTES = 2**20
_STEP_END = b"</timestep>"
_KEPT, _SKIPPED = '"([^"]*+)"', '"[^"]*+"'
_STEP_START = re.compile(r'<timestep time="([^"]*)"')


class FcdXml:
    """Reads the `vehicle` elements, which leaves out persons and containers.

    An XML parser alone would make a replay as slow as SUMO. So runs of whole steps that look just like the
    first vehicle are cut up by a regular expression, and the parser gets everything else.
    """

    from_sumo = True
    dated = False

    def __init__(self, path: Path, meanings: Mapping[str, Meaning], span_s: float | None) -> None:
        """Reading stops once it is `span_s` past the first step."""
        self.path, self._meanings, self._span_s = path, meanings, span_s
        self.columns: dict[str, Column] = {}
        self.degrees: bool | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._on_root
        self._parser.CommentHandler = self._on_comment
        self._pattern: re.Pattern[str] | None = None
        self._names: list[str] = []
        self._times: list[str] = []
        self._sizes: list[int] = []
        self._vehicles: list[tuple[str, ...]] = []
        self._lines_matched = 0
        self._reached = ""

    def batches(self) -> Iterator[Batch]:
        first_ms = None
        try:
            with opened(self.path) as file:
                for block, whole_steps in _blocks(file):
                    if not (whole_steps and self._match(block)):
                        self._parser.Parse(block, not block)
                    if self._times:
                        yield (batch := self._take())
                        first_ms = batch.steps_ms[0] if first_ms is None else first_ms
                        if self._span_s and batch.steps_ms[-1] >= first_ms + 1000 * self._span_s:
                            return
        except (expat.ExpatError, EOFError, zlib.error, LookupError) as error:
            line = self._lines_matched + self._parser.CurrentLineNumber
            cause = f"{expat.ErrorString(error.code)}, line {line}" if hasattr(error, "code") else error
            whole = f", or use what is whole (to {self._reached} s) with --duration" if self._reached else ""
            raise InputError(
                f"{self.path} is cut short, damaged or not XML ({cause}). Record or copy it again{whole}."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}. Check the file.") from None

    def _on_comment(self, text: str) -> None:
        if self._times:
            self._pattern = None  # What looks like a step may be inside a comment.
        elif re.search(r"<fcd-output value=", text):
            options = re.findall(r'<([\w.-]+) value="(?i:true|1|yes|on)"', text)
            self.degrees = "fcd-output.geo" in options
            if "mesosim" in options:
                raise InputError(
                    f"{self.path} is from mesosim, which has no true positions. Record it without."
                )

    def _on_root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "fcd-export":
            kind = "a route file, which needs a .sumocfg" if tag == "routes" else "no scenario"
            raise InputError(
                f"{self.path} is {kind}: it starts with <{tag}>. Give a trace (<fcd-export>, from SUMO's "
                "--fcd-output), a .sumocfg, a network or an OpenStreetMap file."
            )
        self._parser.StartElementHandler = self._on_element

    def _on_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "timestep":
            self._times.append(attributes.get("time", ""))
            self._sizes.append(0)
        elif tag == "vehicle":
            if not self._times:
                raise InputError(f"{self.path} has a <vehicle> outside any <timestep>. Record it again.")
            if not self.columns:
                self._learn_layout(list(attributes))
            self._sizes[-1] += 1
            self._vehicles.append(tuple([attributes.get(name, "") for name in self._names]))

    def _learn_layout(self, names: list[str]) -> None:
        self.columns = match_columns(names, self._meanings)
        if lacking := missing(self.columns, ("id", "position")):
            raise InputError(
                f"The vehicles in {self.path} have no {lacking[0]}. Add it to --fcd-output.attributes."
            )
        # Other vehicles may have a parameter that the first one lacks.
        for key in self._meanings.keys() - self.columns.keys():
            if ":" in key:
                self.columns[key] = Column(len(names), key.partition(":")[2], True, None)
        self._names = [name for name in names if name in {each.heading for each in self.columns.values()}]
        self._names += [each.heading for each in self.columns.values() if each.heading not in names]
        if set(self._names) <= set(names):
            values = (re.escape(f" {name}=") + (_KEPT if name in self._names else _SKIPPED) for name in names)
            self._pattern = re.compile(f"<vehicle{''.join(values)}/>")

    def _match(self, block: bytes) -> bool:
        """Take in a run of whole steps, unless anything in it is out of the ordinary."""
        if self._pattern is None or b"&" in block or not block.isascii():
            return False
        text = block.decode("ascii")
        starts = list(_STEP_START.finditer(text))
        ends = [start.start() for start in starts[1:]] + [len(text)]
        steps = [
            self._pattern.findall(text, start.end(), end) for start, end in zip(starts, ends, strict=False)
        ]
        characters = np.frombuffer(block, np.uint8)
        initials = characters[np.flatnonzero(characters == ord("<")) + 1]
        # Every tag is a matched vehicle or step, an end tag, a person or a container.
        if np.isin(initials, list(b"/pc"), invert=True).sum() != len(starts) + sum(map(len, steps)):
            return False
        self._times += [start[1] for start in starts]
        for vehicles in steps:
            self._sizes.append(len(vehicles))
            self._vehicles += vehicles
        self._lines_matched += int(np.count_nonzero(characters == ord("\n")))
        return True

    def _take(self) -> Batch:
        try:
            steps_ms = np.array([round(1000 * clock_seconds(time)) for time in self._times], np.int64)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{self.path} has a step with a bad time ({error}). Correct it.") from None
        batch = Batch(np.repeat(steps_ms, self._sizes), steps_ms)
        for key, column in self.columns.items():
            cells = list(map(itemgetter(self._names.index(column.heading)), self._vehicles))
            if column.text:
                batch.texts[key] = _coded(cells)
            else:
                batch.numbers[key] = self._numbers(cells, key, batch.time_ms)
        # The last step may go on in the next block.
        self._reached, self._times, self._sizes, self._vehicles = self._times[-1], self._times[-1:], [0], []
        return batch

    def _numbers(self, cells: Sequence[str], key: str, time_ms: Ints) -> Floats:
        try:
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            values = np.array([_number(cell) for cell in cells])
        bad = np.isinf(values) | (np.isnan(values) & (key in ("x", "y")))
        if bad.any():
            row = int(bad.argmax())
            raise InputError(
                f"{self.path}, at {time_ms[row] / 1000:.10g} s: {key}={cells[row]!r} is no number. "
                "Correct it."
            )
        return values


def _number(cell: str) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        return np.inf


def _coded(cells: Sequence[str]) -> tuple[Ints, list[str]]:
    places = dict(zip(dict.fromkeys(cells), count()))
    return np.fromiter(map(places.__getitem__, cells), np.int64, len(cells)), list(places)


def _blocks(file: io.BufferedIOBase) -> Iterator[tuple[bytes, bool]]:
    """The file in pieces, the last one empty, and whether each runs from one step's end to another's."""
    rest, after_step, size = b"", False, min(BLOCK_BYTES, 2**14)
    while more := file.read(size):
        data, size = rest + more, min(2 * size, BLOCK_BYTES)
        found = data.rfind(_STEP_END)
        if found < 0 and len(data) < 16 * BLOCK_BYTES:
            rest = data
            continue
        cut = found + len(_STEP_END) if found >= 0 else len(data)
        yield data[:cut], after_step and found >= 0
        rest, after_step = data[cut:], found >= 0
    if rest:
        yield rest, False
    yield b"", False
