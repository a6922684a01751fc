"""What every source of snapshots offers."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.errors import InputError
from clustering.arrays import Floats
from clustering.fleet import Fleet
from clustering.snapshot import Snapshot
from clustering.step import Outcome

DEFAULT_INTERVAL_S = 1.0
DEFAULT_RANGE_M = 200.0
COLUMNS = ("road", "signals", "acceleration", "type", "class")
"""What an engine may need of the traffic, besides `parameter:KEY`."""
PARAMETER_PREFIX = "parameter:"


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@dataclass(frozen=True)
class Timing:
    """Instants fall at `begin_ms` and every interval after it, before `end_ms`."""

    begin_ms: int
    interval_ms: int
    measured_from_ms: int
    end_ms: int | None
    """`None`: when the traffic ends."""

    @classmethod
    def plan(
        cls,
        interval_s: float | None,
        warmup_s: float | None,
        duration_s: float | None,
        begin_ms: int = 0,
        step_ms: int = 1,
        last_ms: int | None = None,
    ) -> "Timing":
        """Fit what was asked for to a source that moves in steps of `step_ms` and ends before `last_ms`."""
        if interval_s is None:
            interval_s = math.ceil(DEFAULT_INTERVAL_S * 1000 / step_ms) * step_ms / 1000
            if interval_s != DEFAULT_INTERVAL_S:
                logging.getLogger(__name__).warning("Clustering every %g s, to fit the step.", interval_s)
        interval_ms = milliseconds(interval_s)
        if interval_ms % step_ms or abs(interval_s * 1000 - interval_ms) > 1e-6:
            multiple = max(round(interval_ms / step_ms), 1) * step_ms / 1000
            raise InputError(
                f"The interval of {interval_s:g} s is no multiple of the step, {step_ms / 1000:g} s. "
                f"Give one that is, such as --interval {multiple:g}."
            )
        measured_from_ms = begin_ms + milliseconds(warmup_s or 0)
        wanted_ms = None if duration_s is None else measured_from_ms + milliseconds(duration_s)
        end_ms = min((end for end in (wanted_ms, last_ms) if end is not None), default=None)
        first_measured_ms = measured_from_ms + (begin_ms - measured_from_ms) % interval_ms
        if end_ms is not None and first_measured_ms >= end_ms:
            raise InputError(
                f"Nothing would be measured: the first instant after the warm-up is at "
                f"{first_measured_ms / 1000:g} s, and the run ends at {end_ms / 1000:g} s. "
                "Shorten --warmup or --interval, or lengthen --duration."
            )
        return cls(begin_ms, interval_ms, measured_from_ms, end_ms)


class Traffic:
    """What a run knows of its traffic. A subclass sets the attributes that apply to it."""

    kind: str
    """For the manifest: `libsumo`, `traci`, `trace` or `synthetic`."""
    range_m = DEFAULT_RANGE_M
    """The radio range, unless the user sets one."""
    network: Path | None = None
    own_projection = False
    """Whether its metres come from a projection that the bridge chose, so that users cannot know them."""
    polygons: tuple[Path, ...] = ()
    inputs: Mapping[str, str] = {}
    """The SHA-256 of each input file."""
    credit = ""
    teleports: int | None = None
    trips: int | None = None

    def __init__(self, timing: Timing) -> None:
        self.timing = timing
        self.fleet = Fleet()

    def lon_lat_to_xy(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Degrees as the metres of the snapshots."""
        if self.network is None:
            raise InputError(
                "This traffic has no place on Earth, so longitude and latitude mean nothing in it. "
                "Give x and y in metres or, for a trace or a running SUMO, its network with --net."
            )
        from bridge.scenarios.road_network import lon_lat_to_xy

        return lon_lat_to_xy(self.network, lon, lat)

    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east and north in metres, if they are known."""
        from bridge.scenarios.road_network import boundary

        return boundary(self.network) if self.network else None

    def write_back(self, outcome: Outcome) -> None:
        """Show the first engine's claim, where there is anything to show it on."""


class Source(Traffic, ABC):
    """Traffic that the bridge itself moves on."""

    @abstractmethod
    def snapshots(self) -> Iterator[Snapshot]:
        """A snapshot from `fleet` at every instant of `timing`, also when nobody is on the road."""

    def close(self) -> None:
        """Release files and processes. It is called once, also after a failure."""
