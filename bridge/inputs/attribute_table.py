"""The user's own values for each vehicle, such as trust."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from bridge.inputs.columns import VEHICLE_ID, Column, squashed
from bridge.inputs.table import Rows, Table
from bridge.mobility.source import COLUMNS, PARAMETER_PREFIX
from clustering.errors import InputError


def read_attribute_table(path: Path, wanted_names: Iterable[str]) -> dict[str, dict[str, float]]:
    """Values by attribute and vehicle id. An empty cell leaves the vehicle out.

    Columns are matched to `wanted_names` whatever their case. Any other column that is full of numbers is
    kept under its own heading, for users' metrics.
    """
    table = Table(path, {"id": VEHICLE_ID}, ["id"])
    wanted = {
        squashed(name): name
        for name in wanted_names
        if name not in COLUMNS and not name.startswith(PARAMETER_PREFIX)
    }
    others = {
        wanted.get(squashed(heading), heading.strip()): Column(place, heading.strip(), False, None)
        for place, heading in enumerate(table.headings)
        if place != table.columns["id"].place and squashed(heading) not in ("", "id", *COLUMNS)
    }
    _refuse_misspelling(path, wanted, others)
    table.columns |= others
    rows = table.whole()
    listed = {}
    for name in others:
        if name in wanted.values():
            listed[name] = _by_vehicle(rows, name)
        elif values := _if_complete(rows, name):
            listed[name] = values
    if not listed:
        raise InputError(f"{path} has no column of numbers beside the id. Add one, such as trust.")
    return listed


def _refuse_misspelling(path: Path, wanted: Mapping[str, str], columns: Mapping[str, Column]) -> None:
    """Otherwise the engine would draw from its default distribution, and the file would go unused."""
    unused = {squashed(name): name for name in columns if squashed(name) not in wanted}
    for key, name in wanted.items():
        near = difflib.get_close_matches(key, unused, 1, 0.75) or [each for each in unused if key in each]
        if name not in columns and near:
            raise InputError(
                f"An engine reads {name!r}, but {path} has the column {unused[near[0]]!r}. Rename the column."
            )


def _by_vehicle(rows: Rows, name: str) -> dict[str, float]:
    ids, values = rows.words("id").tolist(), rows.numbers(name).tolist()
    found: dict[str, float] = {}
    clashes = [
        value == value and found.setdefault(vehicle, value) != value
        for vehicle, value in zip(ids, values, strict=True)
    ]
    rows.refuse(np.array(clashes), "id", f"already has another {name}. Keep one row for each vehicle.")
    return found


def _if_complete(rows: Rows, name: str) -> dict[str, float]:
    try:
        return {} if np.isnan(rows.numbers(name)).any() else _by_vehicle(rows, name)
    except InputError:
        return {}
