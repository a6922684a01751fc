"""The engines, what they are given, and what is recorded of them."""

from pydantic import Field

from clustering.options import Options


class ClusterSettings(Options):
    engines: tuple[str, ...] = Field(
        default=("sdpc",),
        title="engine",
        description="NAME or file.py:Class, perhaps with ,key=value. Repeat it to share one pass of the "
        "traffic; the first is written back.",
    )
    interval: float | None = Field(
        default=None,
        ge=0.001,
        le=3600,
        description="Seconds between clusterings. Default: 1, or the next multiple of the step.",
    )
    range: float | None = Field(
        default=None,
        ge=1,
        le=100_000,
        description="Radio range in m. Default: 200, or 300 for synthetic movers.",
    )
    max_hops: int = Field(default=1, ge=1, le=100, description="Most links between a member and its head.")
    attribute: tuple[str, ...] = Field(
        default=(), description="A value drawn for each vehicle, such as 'trust=uniform(0,1)'. Repeatable."
    )
    attributes: str | None = Field(default=None, description="A CSV of vehicle id and values, such as trust.")
    roadside: str | None = Field(default=None, description="A CSV of fixed units: id, x,y or lon,lat, range.")


class RecordSettings(Options):
    metrics: tuple[str, ...] = Field(
        default=(), title="metric", description="file.py:function, which becomes a column. Repeatable."
    )
    decisions: bool = Field(default=False, description="Write decisions.csv: why each head won.")
    decisions_vehicle: tuple[str, ...] = Field(
        default=(), description="Write only the decisions that involve this vehicle. Repeatable."
    )
    decisions_from: float | None = Field(default=None, description="Write decisions from this time on.")
    decisions_to: float | None = Field(default=None, description="Write decisions up to this time.")
    positions: bool = Field(default=True, description="Keep thinned positions, for the report's replay.")

    @property
    def wants_decisions(self) -> bool:
        limits = (self.decisions_from, self.decisions_to)
        return self.decisions or bool(self.decisions_vehicle) or limits != (None, None)
