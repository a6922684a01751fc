"""Where the vehicles come from when the bridge does not start SUMO, and which of them take part."""

from pydantic import Field

from clustering.options import Options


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
    classes: str = Field(
        default="motor",
        description="Vehicle classes that take part: motor, all, or SUMO's names, with commas.",
    )
    parked: bool = Field(default=False, description="Let parked vehicles take part.")
    penetration: float = Field(default=1.0, gt=0, le=1, description="The share of vehicles with a radio.")
