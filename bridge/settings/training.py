"""The runs that `train` learns from, and how it learns."""

from typing import Annotated

from pydantic import Field

from clustering.options import MAX_VEHICLES, Options


class TrainingSettings(Options):
    scenarios: tuple[str, ...] = Field(
        default=("berlin", "random-waypoint"),
        min_length=1,
        title="scenario",
        description="Scenarios to learn from. Repeatable.",
    )
    unseen: tuple[str, ...] = Field(
        default=(), description="A scenario to test on only, such as baghdad. Repeatable."
    )
    vehicles: tuple[Annotated[int, Field(ge=2, le=MAX_VEHICLES)], ...] = Field(
        default=(), description="Fleet sizes. Repeatable. Default: 50, 200, 600; a .sumocfg keeps its own."
    )
    runs: int = Field(default=2, ge=1, le=100, description="Training runs per scenario and fleet size.")
    duration: int = Field(default=100, ge=2, le=10_000, description="Seconds of each run after its warm-up.")
    horizon: int = Field(default=10, ge=1, le=600, description="Seconds after which kept links are counted.")
    range: float | None = Field(default=None, description="Radio range in m. Default: the scenario's.")
    radio: str | None = Field(default=None, description="The link model, as for run.")
    epochs: int = Field(default=60, ge=1, le=10_000, description="Passes over the training samples.")
    seed: int = Field(default=1001, ge=0, lt=2**30, description="The first run's seed, and the training's.")
