"""What is read of a trace, in a form that is the same for every format."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bridge.inputs.columns import DEGREES, METRES, POSITION, VEHICLE_ID, Column, Meaning, squashed
from bridge.mobility.source import PARAMETER_PREFIX
from clustering.arrays import Floats, Ints

_KM_PER_H, _MPH, _KNOT = 1 / 3.6, 0.44704, 1852 / 3600
_SPEEDS = {"ms": 1.0, "mps": 1.0, "mpers": 1.0, "mph": _MPH, "kn": _KNOT, "knots": _KNOT}
_SPEEDS |= dict.fromkeys(("kmh", "kph", "kmph", "kmperh"), _KM_PER_H)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "utc": 1.0, "ms": 1e-3, "millis": 1e-3, "min": 60.0}
_SECONDS |= dict.fromkeys(("hhmmss", "hhmmssss", "hhmmsssss"), 1.0)  # The reader looks for these itself.
REQUIRED = ("time", "id", "position")
_ALWAYS = {
    "time": Meaning(
        "timestamp datetime time t timestep ts epoch unixtime utc simtime seconds date", _SECONDS
    ),
    "date": Meaning("date", text=True),
    "id": VEHICLE_ID,
    **POSITION,
    "speed": Meaning("speed velocity", _SPEEDS),
    "angle": Meaning("angle heading bearing course", DEGREES),
    "type": Meaning("type vtype", text=True),
    "class": Meaning("vclass class", text=True),
    "lane": Meaning("lane", text=True),
    "edge": Meaning("edge", text=True),
    "pos": Meaning("pos lanepos", METRES),
}


def meanings(needs: Collection[str]) -> dict[str, Meaning]:
    """The columns to read for engines with these `needs`."""
    wanted = dict(_ALWAYS)
    if "acceleration" in needs:
        wanted["acceleration"] = Meaning("acceleration accel", {"ms2": 1.0, "ms²": 1.0})
    for name in needs:
        if name.startswith(PARAMETER_PREFIX):
            wanted[name] = Meaning(squashed(name.removeprefix(PARAMETER_PREFIX)), text=True)
    return wanted


@dataclass
class Batch:
    """Some of a trace's rows, each one vehicle at one time."""

    time_ms: Ints
    steps_ms: Ints
    """Every time that they mention, also of a step without vehicles."""
    numbers: dict[str, Floats] = field(default_factory=dict)
    """NaN where a value is left out. Degrees are under `x` and `y` too."""
    texts: dict[str, tuple[Ints, list[str]]] = field(default_factory=dict)
    """Each row's place in a list of names."""


class TraceFile(Protocol):
    path: Path
    columns: dict[str, Column]
    from_sumo: bool
    """Whether it is SUMO's FCD, which lists every vehicle at every step."""
    degrees: bool | None
    """`None` if the file does not say."""
    dated: bool
    """Whether its times count from 1970. It is known once it has been read."""

    def batches(self) -> Iterator[Batch]: ...
