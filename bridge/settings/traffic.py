"""Where the vehicles come from when the bridge does not start SUMO, and which of them take part."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from clustering.errors import InputError
from clustering.options import Options

TRACE_SETTINGS = ("coordinates", "max_gap", "vehicle_types")


class TrafficSettings(Options):
    connect: str | None = Field(
        default=None,
        pattern=r"^.+:\d{1,5}$",
        description="HOST:PORT of a running SUMO, in place of a scenario.",
    )
    client_order: int | None = Field(
        default=None, ge=0, lt=2**30, description="This client's turn among those of a running SUMO."
    )
    net: str | None = Field(
        default=None, description="The .net.xml of a trace or a running SUMO, for the road ahead and the map."
    )
    coordinates: Literal["metres", "degrees"] | None = Field(
        default=None, description="What a trace's x and y are, where the file leaves it open."
    )
    max_gap: float | None = Field(
        default=None,
        ge=0,
        le=86_400,
        description="Seconds that a vehicle in a log stays on the road without a new fix. "
        "Default: three times the log's usual period.",
    )
    vehicle_types: tuple[str, ...] = Field(
        default=(), description="A SUMO file whose vTypes give the classes of a trace's vehicles. Repeatable."
    )
    classes: str = Field(
        default="motor",
        description="Vehicle classes that take part: motor, all, or SUMO's names, with commas.",
    )
    parked: bool = Field(default=False, description="Let parked vehicles take part.")
    penetration: float = Field(default=1.0, gt=0, le=1, description="The share of vehicles with a radio.")

    @property
    def class_names(self) -> list[str]:
        return self.classes.lower().replace(",", " ").split()

    def refuse_missing_net(self) -> None:
        if self.net and not Path(self.net).is_file():
            raise InputError(f"There is no network file {self.net}. Check the path after --net.")
