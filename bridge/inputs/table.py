"""Users' delimited text files, as people and spreadsheets save them. pandas does the parsing."""

import contextlib
import csv
import io
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd

from bridge.compression import opened
from bridge.inputs.columns import Column, Meaning, match_columns, missing, squashed
from clustering.arrays import Bools, Floats, Ints
from clustering.errors import InputError

CHUNK_ROWS = 32_768
_SAMPLE_CHARACTERS = 200_000
_TITLE_LINES = 50
_SEPARATORS = ",;\t| "
_COMMENT_MARKS = "#%"  # NumPy and MATLAB write the header as a comment.
# Before 3.1, pandas may miss a float's last bit unless asked; from then on it deprecates the request.
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}
)
_TOTALS = ("total", "totals", "grand total", "sum")
_NO_VALUE = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None"]
_WITH_DECIMALS = re.compile(r"[-+]?(?:\d*|\d{1,3}(?:[^\d:/-]\d{3})+)([.,])\d+([eE].*)?")
_THOUSANDS = {",": "[ '’\u00a0\u202f.]", ".": "[ '’\u00a0\u202f,]"}


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. The frame's columns are labelled by their place, and its rows by their line."""

    path: Path
    frame: pd.DataFrame
    columns: Mapping[str, Column]
    decimal: str = "."
    row_word: str = "line"

    def cells(self, key: str) -> "pd.Series[Any]":
        return self.frame[self.columns[key].place]

    def words(self, key: str) -> "pd.Series[str]":
        return self.cells(key).astype("string").fillna("").str.replace("\u00a0", " ").str.strip()

    def texts(self, key: str) -> tuple[Ints, list[str]]:
        """Each row's place in a list of the column's texts, where an empty cell is an empty text."""
        places, unique = pd.factorize(self.cells(key))
        names = [str(name).replace("\u00a0", " ").strip() for name in unique.tolist()] + [""]
        return places.astype(np.int64) % len(names), names

    def numbers(self, key: str) -> Floats:
        """In metres, seconds or degrees; NaN for an empty cell."""
        cells = self.cells(key)
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(np.float64, na_value=np.nan)
        else:
            values = self._spelled_numbers(key)
        self.refuse(np.isinf(values), key, "is not finite. Correct it.")
        return values * (self.columns[key].factor or 1.0)

    def _spelled_numbers(self, key: str) -> Floats:
        words, mark = self.words(key).str.replace("\u2212", "-"), re.escape(self.decimal)
        between = _THOUSANDS[self.decimal]
        grouped = words.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{between}\d{{3}})+(?:{mark}\d*)?")
        words = words.mask(grouped, words.str.replace(between, "", regex=True))
        empty = words.isin(_NO_VALUE)
        valid = words.str.fullmatch(rf"[-+]?(?:[0-9]+{mark}?[0-9]*|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?")
        self.refuse(
            (~valid & ~empty).to_numpy(bool), key, f"is not a number. Write it like 1234{self.decimal}5."
        )
        return words.mask(empty, "nan").str.replace(",", ".").to_numpy(object).astype(np.float64)

    def refuse(self, bad: Bools, key: str, reason: str) -> None:
        """Fail at the first `bad` row, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            raise InputError(
                f"{self.path}, {self.row_word} {self.frame.index[row]}: "
                f"{self.columns[key].heading} {self.words(key).iloc[row][:60]!r} {reason}"
            )

    def require_degrees(self, lon: Floats, lat: Floats) -> None:
        self.refuse(abs(lon) > 360, "lon", "is no longitude. Give decimal degrees, or name metres x and y.")
        self.refuse(
            abs(lat) > 90, "lat", "is no latitude. Give decimal degrees, and check lon and lat's order."
        )


class Table:
    """A file whose header has the `required` columns. Titles and comments may stand above the header."""

    def __init__(self, path: Path, meanings: Mapping[str, Meaning], required: Sequence[str]) -> None:
        self.path = path
        with self._text() as file:
            sample = file.read(_SAMPLE_CHARACTERS)
        if "\0" in sample:
            self._not_text()
        lines = sample.split("\n")[: -1 if len(sample) == _SAMPLE_CHARACTERS else None]
        self._header_line, self._separator = self._find_header(lines, meanings, required)
        self.headings = _cells(lines[self._header_line - 1].lstrip(_COMMENT_MARKS), self._separator)
        self.columns = match_columns(self.headings, meanings)
        self._sample = lines[self._header_line :]

    def chunks(self, size: int | None = None) -> Iterator[Rows]:
        """The rows under the header, with the `columns` that are set by then."""
        self._refuse_twins()
        self._refuse_cut_line()
        decimal, spare = self._decimal_mark(), len(self.headings)
        numeric = [column.place for column in self.columns.values() if not column.text]
        # One byte of an unused column is the cheapest thing to parse; `usecols` would let long rows through.
        kinds: dict[Any, Any] = {place: "S1" for place in range(spare) if place not in numeric}
        kinds |= {column.place: object for column in self.columns.values() if column.text}
        no_values: dict[Any, list[str]] = dict.fromkeys(numeric, _NO_VALUE)
        with self._text() as file:
            for _ in range(self._header_line):
                file.readline()
            with _quietly():
                reader = pd.read_csv(
                    file,
                    sep=r"\s+" if self._separator == " " else self._separator,
                    names=list(range(spare + 1)),
                    index_col=False,
                    dtype=kinds | {spare: object},
                    decimal=decimal,
                    keep_default_na=False,
                    na_values=no_values,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=size or CHUNK_ROWS,
                    **_EXACT_FLOATS,
                )
            while True:
                with _quietly():
                    frame = next(reader, None)
                if frame is None:
                    return
                frame.index += self._header_line + 1
                yield Rows(self.path, self._data_rows(frame), self.columns, decimal)

    def whole(self) -> Rows:
        """All rows of a small table that have an id. Any other row must be empty."""
        for rows in list(self.chunks(2**30)):
            nameless = (rows.words("id") == "").to_numpy(bool)
            blank = Rows(self.path, rows.frame[nameless], self.columns)
            for key in self.columns:
                blank.refuse((blank.words(key) != "").to_numpy(bool), key, "has no id. Give it one.")
            # A spreadsheet's closing row of sums is no vehicle and no unit.
            closing = rows.words("id")[~nameless].tail(1)
            nameless = nameless | rows.frame.index.isin(closing.index[closing.str.lower().isin(_TOTALS)])
            if not nameless.all():
                return Rows(self.path, rows.frame[~nameless], self.columns, rows.decimal)
        raise InputError(f"{self.path} has no rows under its header. Give the right file.")

    def _data_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        beyond = frame[len(self.headings)]
        if filled := [cell for cell in beyond.dropna().unique() if cell.strip()]:
            self._too_long(beyond.isin(filled).idxmax())
        # Files that were joined end to end repeat the header.
        named = self.columns["id"]
        if len(self.columns) > 1 and (frame[named.place].to_numpy() == named.heading).any():
            repeats = [
                frame[each.place].astype(str).str.strip() == each.heading for each in self.columns.values()
            ]
            frame = frame[~np.logical_and.reduce(repeats)]
        return frame

    def _find_header(
        self, lines: Sequence[str], meanings: Mapping[str, Meaning], required: Sequence[str]
    ) -> tuple[int, str]:
        candidates = []
        for number, line in enumerate(lines[:_TITLE_LINES], 1):
            for separator in _SEPARATORS:
                if len(cells := _cells(line, separator)) > 1:
                    columns = match_columns(cells, meanings)
                    # A title may mention a column, so a header split at spaces is the last resort.
                    candidates.append((missing(columns, required), separator == " ", number, separator))
        if not any(line.strip() for line in lines):
            raise InputError(f"{self.path} is empty. Give the right file.")
        lacking, _, number, separator = min(
            candidates, key=lambda each: (len(each[0]), *each[1:3]), default=(["values"], True, 1, ",")
        )
        if lacking:
            raise InputError(
                f"{self.path} has no column for {' and none for '.join(lacking)}: line {number} reads "
                f"{lines[number - 1][:120]!r}. Start the file with a header that names its columns."
            )
        return number, separator

    def _decimal_mark(self) -> str:
        """By the first number that can be read one way only; 1.234 and 1,234 cannot."""
        places = [column.place for column in self.columns.values() if not column.text]
        doubtful = None
        for number, line in enumerate(self._sample, self._header_line + 1):
            cells = _cells(line, self._separator)
            for cell in (cells[place].strip() for place in places if place < len(cells)):
                if match := re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}", cell):
                    doubtful = doubtful or (number, cell, match[1])
                elif (match := _WITH_DECIMALS.fullmatch(cell)) and cell.count(match[1]) == 1:
                    return match[1]
        if doubtful and (doubtful[2] == "," or self._separator == ";"):
            number, cell, mark = doubtful
            raise InputError(
                f"{self.path}, line {number}: {cell} can be a decimal or a number of thousands. "
                f"Write it as {cell}0 or as {cell.replace(mark, '')}."
            )
        return "."

    def _refuse_twins(self) -> None:
        names = [squashed(heading) for heading in self.headings]
        for column in self.columns.values():
            if names.count(names[column.place]) > 1:
                raise InputError(f"{self.path} has two columns named {column.heading!r}. Keep one.")

    def _refuse_cut_line(self) -> None:
        with opened(self.path) as file:
            if not isinstance(file, io.BufferedReader):  # A packed file notices by itself that it is cut.
                return
            file.seek(max(self.path.stat().st_size - _SAMPLE_CHARACTERS, 0))
            last = re.split("[\r\n]", file.read().decode("utf-8", "replace"))[-1]
        if last.strip() and len(_cells(last, self._separator)) < len(self.headings):
            raise InputError(
                f"{self.path} is cut short: its last line, {last[:120]!r}, lacks cells. "
                "Copy the file again, or remove that line."
            )

    @contextlib.contextmanager
    def _text(self) -> Iterator[IO[str]]:
        try:
            with opened(self.path) as raw, io.TextIOWrapper(raw, "utf-8-sig") as file:  # type: ignore[type-var]
                yield file
        except UnicodeError:
            self._not_text()
        except (pd.errors.ParserError, csv.Error) as error:
            if long_row := re.search(r"fields in line (\d+)", str(error)):
                self._too_long(int(long_row[1]) + self._header_line)
            raise InputError(f"{self.path} is no table ({error}). Check its quotation marks.") from None
        except (EOFError, zlib.error) as error:
            raise InputError(f"{self.path} is cut short or damaged ({error}). Copy it again.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}. Check the path.") from None

    def _not_text(self) -> NoReturn:
        raise InputError(f"{self.path} is not UTF-8 text. Save it as CSV UTF-8.") from None

    def _too_long(self, line: object) -> NoReturn:
        raise InputError(
            f"{self.path}, line {line}: there are more cells than the header's {len(self.headings)}. "
            "Quote cells that hold the separator, such as numbers with a decimal comma."
        ) from None


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """pandas warns as it drops cells past the last name, which the spare column is there to catch."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        yield
