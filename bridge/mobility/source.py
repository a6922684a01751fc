"""What every source of snapshots offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path

from bridge.mobility.timing import Timing
from clustering.arrays import Floats
from clustering.errors import InputError
from clustering.fleet import Fleet
from clustering.snapshot import Snapshot
from clustering.step import Outcome
from clustering.view import Rules

COLUMNS = ("road", "signals", "acceleration", "type", "class")
"""What an engine may need of the traffic, besides `parameter:KEY`."""
PARAMETER_PREFIX = "parameter:"


class Traffic:
    """What a run knows of its traffic. A subclass sets the attributes that apply to it."""

    kind: str
    """For the manifest: `libsumo`, `traci`, `trace` or `synthetic`."""
    range_m = Rules.range_m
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
        if timing.stretched:
            logging.getLogger(__name__).warning(
                "Clustering every %g s, to fit the step.", timing.interval_ms / 1000
            )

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
