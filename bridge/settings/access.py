"""The cellular uplink behind the clusters."""

import math
from typing import Literal

from pydantic import Field, field_validator

from clustering.options import Options


def parse_place(text: str) -> tuple[float, float]:
    """Read `x,y`."""
    try:
        x, y = map(float, text.strip("[]() ").split(","))
    except ValueError:
        x = y = math.nan
    if not (abs(x) < 1e8 and abs(y) < 1e8):
        raise ValueError("give x,y in the scenario's metres, such as 1200,800")
    return x, y


class AccessSettings(Options):
    uplink: Literal["lte-m", "off"] | None = Field(
        default=None, description="Send reports to a base station. Default: lte-m in iot-cell, else off."
    )
    report_period: float = Field(
        default=10.0, ge=0.1, le=3600, description="Seconds between one device's reports."
    )
    head_hold: float = Field(
        default=0.0, ge=0, le=3600, description="Seconds that a head gathers reports before it seeks access."
    )
    base_station: str | None = Field(
        default=None, description="x,y of the base station in m. Default: the middle of the traffic."
    )
    preambles: int = Field(default=54, ge=1, le=64, description="Preambles per access opportunity.")
    preamble_tries: int = Field(default=10, ge=1, le=200, description="Most preambles sent for one access.")
    access_backoff: float = Field(
        default=0.02, ge=0, le=10, description="Longest wait before another preamble, in seconds."
    )
    access_grants: int = Field(default=15, ge=1, le=64, description="Most grants per access opportunity.")
    collided_preambles: Literal["lost", "granted"] = Field(
        default="lost", description="A collided preamble is never decoded, or is granted and fails at Msg3."
    )
    resource_blocks: int = Field(default=6, ge=1, le=100, description="Resource blocks per subframe.")
    signalling_blocks: int = Field(
        default=1, ge=0, le=100, description="Blocks that a connection takes besides Msg3 and its data."
    )

    @field_validator("base_station")
    @classmethod
    def _check_place(cls, text: str | None) -> str | None:
        if text is not None:
            parse_place(text)
        return text
