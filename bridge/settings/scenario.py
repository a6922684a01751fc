"""Which roads and which traffic."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import Field, field_validator, model_validator

from clustering.errors import InputError, unknown_name
from clustering.options import MAX_VEHICLES, Options

MAX_SECONDS = 1_000_000
MAX_BOX_KM2 = 400
BUILD_SETTINGS = ("vehicles", "max_speed", "mix", "bbox")
"""They shape the roads and the traffic that the bridge builds, and so mean nothing for any other."""
VEHICLE_KINDS = ("car", "bus", "lorry")
DOWNLOAD = "osm"
"""The scenario that downloads `bbox`, and the default when there is one."""
_KM_PER_DEGREE = 111.2


class Box(NamedTuple):
    """A part of the Earth, in degrees."""

    west: float
    south: float
    east: float
    north: float

    def __str__(self) -> str:
        return ",".join(map(str, self))

    @property
    def area_km2(self) -> float:
        shrink = math.cos(math.radians((self.south + self.north) / 2))
        return (self.east - self.west) * shrink * (self.north - self.south) * _KM_PER_DEGREE**2


def parse_box(text: str) -> Box:
    """Read `west,south,east,north`."""
    try:
        box = Box(*map(float, text.strip("[]() ").replace(",", " ").split()))
    except (TypeError, ValueError):
        raise ValueError("give west,south,east,north in degrees, such as 13.40,52.49,13.43,52.51") from None
    if not (-180 <= box.west < box.east <= 180 and -90 <= box.south < box.north <= 90):
        raise ValueError("give west,south,east,north in degrees, with west < east and south < north")
    if box.area_km2 > MAX_BOX_KM2:
        raise ValueError(f"it covers {box.area_km2:,.0f} km², and the limit is {MAX_BOX_KM2} km²")
    return box


def parse_mix(text: str) -> dict[str, float]:
    """Read `car=0.8,bus=0.2` as shares that add up to 1, without the kinds that have none."""
    weights: dict[str, float] = {}
    for pair in text.lower().split(","):
        kind, _, number = map(str.strip, pair.partition("="))
        if kind not in VEHICLE_KINDS:
            raise ValueError(unknown_name("kind of vehicle", kind, VEHICLE_KINDS))
        if kind in weights:
            raise ValueError(f"it names {kind} twice")
        try:
            weights[kind] = float(number)
        except ValueError:
            raise ValueError("give each kind a share, such as car=0.8,bus=0.1,lorry=0.1") from None
    total = sum(weights.values())
    # Any other total may mean that cars were to make up the rest, so it is not scaled.
    if min(weights.values()) < 0 or not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
        raise ValueError("the shares must be 0 or more, and add up to 1 or to 100")
    return {kind: weights[kind] / total for kind in VEHICLE_KINDS if weights.get(kind)}


class ScenarioSettings(Options):
    """`None` stands for the scenario's own default."""

    scenario: str = Field(
        default="berlin",
        min_length=1,
        description="A map's name, highway, grid, or a .sumocfg, .net.xml or OpenStreetMap file.",
    )
    vehicles: int | None = Field(
        default=None, ge=1, le=MAX_VEHICLES, description="Vehicles on the road at once, held steady."
    )
    max_speed: float | None = Field(
        default=None, ge=1, le=70, description="Top speed in m/s. Lower road limits are raised to it."
    )
    seed: int = Field(
        default=1, ge=0, lt=2**31, description="Seed of the traffic, the radio and the engines."
    )
    warmup: float | None = Field(
        default=None,
        ge=0,
        le=MAX_SECONDS,
        description="Seconds before measuring starts. Default: 20 on generated traffic, else 0.",
    )
    duration: float | None = Field(
        default=None,
        gt=0,
        le=MAX_SECONDS,
        description="Seconds measured after the warm-up. Default: 300 on generated traffic, else to the end.",
    )
    bbox: str | None = Field(
        default=None,
        description="west,south,east,north in degrees: crops the map or, given alone, is downloaded.",
    )
    mix: str | None = Field(
        default=None, description="Shares of generated traffic, such as car=0.8,bus=0.1,lorry=0.1."
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_download(cls, values: object) -> object:
        # Spelled out, so that settings that were saved and read back do not crop the default map instead.
        if isinstance(values, Mapping) and values.get("bbox") and "scenario" not in values:
            return {**values, "scenario": DOWNLOAD}
        return values

    @field_validator("bbox")
    @classmethod
    def _check_box(cls, text: str | None) -> str | None:
        return None if text is None else str(parse_box(text))

    @field_validator("mix")
    @classmethod
    def _check_mix(cls, text: str | None) -> str | None:
        if text is not None:
            parse_mix(text)
        return text

    def refuse(self, names: tuple[str, ...], what: str) -> None:
        """Fail if any of these settings differs from its default, as it would have no effect on `what`."""
        for name in names:
            if getattr(self, name) != (default := type(self).model_fields[name].default):
                flag = f"no-{name}" if default is True else name
                raise InputError(f"--{flag.replace('_', '-')} does not apply to {what}. Leave it out.")
