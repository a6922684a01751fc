"""The user's fixed roadside units."""

from pathlib import Path

import numpy as np

from bridge.inputs.columns import METRES, POSITION, Meaning
from bridge.inputs.table import Rows, Table
from bridge.mobility.source import Traffic
from clustering.arrays import Floats, frozen
from clustering.errors import InputError
from clustering.view import RoadsideUnits

_MEANINGS = {
    "id": Meaning("id rsuid rsu unitid unit name", text=True),
    **POSITION,
    "range": Meaning("range radius radiorange", METRES),
}
_MAX_RANGE_M = 100_000


def read_roadside(path: Path, traffic: Traffic) -> RoadsideUnits:
    """The units, in the same metres as the traffic."""
    rows = Table(path, _MEANINGS, ["id", "position", "range"]).whole()
    ids = rows.words("id")
    rows.refuse(ids.duplicated().to_numpy(), "id", "is taken. Give each unit its own.")
    range_m = _filled(rows, "range")
    outside = (range_m <= 0) | (range_m > _MAX_RANGE_M)
    rows.refuse(outside, "range", f"is out of bounds. Give metres, above 0 and up to {_MAX_RANGE_M:,}.")
    key, x, y = _placed(rows, traffic)
    if bounds := traffic.bounds():
        west, south, east, north = bounds
        away = np.hypot(x - x.clip(west, east), y - y.clip(south, north)) > _MAX_RANGE_M
        rows.refuse(
            away, key, "puts the unit over 100 km from the traffic. Check the columns' order and unit."
        )
    z = np.nan_to_num(rows.numbers("z")) if "z" in rows.columns else np.zeros(len(x))
    return RoadsideUnits(tuple(ids), frozen(np.column_stack((x, y, z))), frozen(range_m))


def _placed(rows: Rows, traffic: Traffic) -> tuple[str, Floats, Floats]:
    """The column that the place comes from, then x and y."""
    if {"x", "y"} <= rows.columns.keys() and not traffic.own_projection:
        x, y = _filled(rows, "x"), _filled(rows, "y")
        if rows.columns["x"].factor is None and _like_degrees(np.column_stack((x, y))):
            raise InputError(
                f"x and y in {rows.path} look like degrees. Name the columns lon and lat if they are, "
                "or x_m and y_m if they are metres."
            )
        return "x", x, y
    if not {"lon", "lat"} <= rows.columns.keys():
        raise InputError(
            f"The trace is in degrees, so x and y in {rows.path} mean nothing. Give lon and lat, or --net."
        )
    lon, lat = _filled(rows, "lon"), _filled(rows, "lat")
    rows.require_degrees(lon, lat)
    return "lon", *traffic.lon_lat_to_xy(lon, lat)


def _like_degrees(points: Floats) -> bool:
    """As metres, the units would stand within a step of each other, and next to the origin."""
    return bool(abs(points).max() <= 180 and np.ptp(points, axis=0).max() < 2 and (points % 0.5).any())


def _filled(rows: Rows, key: str) -> Floats:
    values = rows.numbers(key)
    rows.refuse(np.isnan(values), key, "is missing. Give it for every unit.")
    return values
