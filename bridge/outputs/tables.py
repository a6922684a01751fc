"""The CSV files of results: cells that a spreadsheet cannot take for formulas, and reading them back."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.outputs.layout import write_whole

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[=+\-@\t\r']")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
TEXT_COLUMNS = ("engine", "vehicle", "head", "role", "reason", "rule", "chooser", "candidate", "winner")


def cell(value: object) -> str:
    """One CSV cell. Text that starts like a formula gets an apostrophe, which `read_table` takes off."""
    if isinstance(value, str):
        if _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
            value = f"'{value}"
        return '"{}"'.format(value.replace('"', '""')) if _NEEDS_QUOTES.search(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)


def line(values: Iterable[object]) -> str:
    return ",".join(map(cell, values)) + "\n"


def write_table(path: Path, rows: Collection[Mapping[str, object]]) -> None:
    """Write every column that any row has."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_whole(path, line(columns) + "".join(line(map(row.get, columns)) for row in rows))


def read_table(path: Path, text_columns: Iterable[str] = TEXT_COLUMNS) -> "pd.DataFrame":
    """Ids and labels stay text, even `007` and `NA`."""
    import pandas as pd

    text = list(text_columns)
    table = pd.read_csv(
        path,
        encoding="utf-8",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
    )
    for name in table.columns.intersection(text):
        table[name] = table[name].str.removeprefix("'")
    return table.rename(columns=lambda name: name.removeprefix("'"))
