"""Which of a table's columns holds what, whatever their case, spacing and unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_PREFIXES = ("", "vehicle", "person", "container", "timestep", "gps")


@dataclass(frozen=True)
class Meaning:
    """Something that a column can hold."""

    names: str
    """The headings that stand for it, likeliest first, in lower case and without punctuation."""
    units: Mapping[str, float] = field(default_factory=dict)
    """What may follow a name, and the factor to metres, seconds or degrees."""
    text: bool = False


class Column(NamedTuple):
    place: int
    heading: str
    text: bool
    factor: float | None
    """`None` if the heading names no unit."""


METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "km": 1000.0, "ft": 0.3048}
DEGREES = {"deg": 1.0, "degrees": 1.0}
# Beside `id`, a bare `vehicle` or `device` may be the kind or the make.
VEHICLE_ID = Meaning(
    "vehicleid vehid carid taxiid busid nodeid deviceid trackid id vid vehicle veh car taxi node device "
    "driverid tripid objectid agentid userid name",
    text=True,
)
POSITION = {
    "x": Meaning("x posx xpos positionx xposition easting", METRES),
    "y": Meaning("y posy ypos positiony yposition northing", METRES),
    "z": Meaning("z posz zpos positionz zposition", METRES),
    "lon": Meaning("lon longitude lng long", DEGREES),
    "lat": Meaning("lat latitude", DEGREES),
}


def squashed(heading: str) -> str:
    """`Speed (km/h)` as `speedkmh`."""
    return re.sub(r"[\W_]", "", heading.casefold())


def match_columns(headings: Sequence[str], meanings: Mapping[str, Meaning]) -> dict[str, Column]:
    """The column for each meaning that has one."""
    places = {squashed(heading): place for place, heading in reversed(list(enumerate(headings)))}
    found = {}
    for key, meaning in meanings.items():
        spellings = (
            (places[prefix + name + unit], factor)
            for name in meaning.names.split()
            for prefix in _PREFIXES
            for unit, factor in (("", None), *meaning.units.items())
            if prefix + name + unit in places
        )
        if best := next(spellings, None):
            found[key] = Column(best[0], headings[best[0]].strip(), meaning.text, best[1])
    return found


def missing(columns: Mapping[str, Column], required: Sequence[str]) -> list[str]:
    """Those of `required` that are not there. `position` stands for x and y, or lon and lat."""
    present = set(columns)
    if {"x", "y"} <= present or {"lon", "lat"} <= present:
        present.add("position")
    return ["x,y or lon,lat" if key == "position" else key for key in required if key not in present]
