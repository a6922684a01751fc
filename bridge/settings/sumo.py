"""How SUMO is run and shown."""

from typing import Literal

from pydantic import Field

from clustering.options import Options


class SumoSettings(Options):
    gui: bool = Field(default=False, description="Watch the first engine in sumo-gui.")
    gui_delay: float = Field(
        default=100, ge=0, le=60_000, description="Milliseconds shown per simulated second."
    )
    lines: bool = Field(default=True, description="In sumo-gui, draw a line from each member to its head.")
    backend: Literal["libsumo", "traci"] | None = Field(
        default=None, description="Default: libsumo when headless and installed, else traci."
    )
    lockstep: bool = Field(
        default=False, description="Keep SUMO from running ahead of the engines on a second core."
    )
    write_back: bool = Field(default=True, description="Write colours and parameters to the vehicles.")
    sumo_options: tuple[str, ...] = Field(default=(), description="Passed to SUMO as they are.")
