"""The radio, what is sent over it, and the faults to inject."""

from typing import Literal, NamedTuple

from pydantic import Field, field_validator

from clustering.options import Options, split_spec

_MOST_JAMMER_W = 1e6
_FARTHEST_M = 1e9


class JammerSpec(NamedTuple):
    x: float
    y: float
    z: float
    power_w: float | None


def parse_jammer(text: str) -> JammerSpec:
    """Read `x,y`, `x,y,z`, and either with `,power=W`."""
    place, values = split_spec(text)
    try:
        position = [float(number) for number in place.split(",")]
        power_w = float(values.pop("power")) if "power" in values else None
    except ValueError:
        position, power_w = [], None
    if values or len(position) not in (2, 3) or not all(abs(each) <= _FARTHEST_M for each in position):
        raise ValueError("give x,y or x,y,z in metres, and perhaps watts, such as 800,450,power=0.5")
    if not 0 <= (power_w or 0) <= _MOST_JAMMER_W:
        raise ValueError(f"the power must be from 0 to {_MOST_JAMMER_W:,.0f} W")
    x, y, z, *_ = *position, 0.0
    return JammerSpec(x, y, z, power_w)


class RadioSettings(Options):
    radio: Literal["disc", "80211p"] = Field(default="disc", description="The link model.")
    tx_power: float = Field(default=23, ge=-10, le=45, description="Transmit power in dBm.")
    shadowing: float = Field(default=3, ge=0, le=12, description="80211p: σ of the shadowing, in dB.")
    beacon_rate: float = Field(
        default=10, ge=0, le=100, description="80211p: beacons a second, which load the channel."
    )
    beacon_bytes: int = Field(default=190, ge=1, le=2304, description="80211p: a beacon's payload.")
    buildings: bool = Field(default=True, description="80211p: lose signal in the scenario's buildings.")
    jammer: tuple[str, ...] = Field(
        default=(), description="80211p: a jammer at x,y or x,y,z, perhaps with ,power=W. Repeatable."
    )
    jammer_power: float = Field(
        default=1, ge=0, le=_MOST_JAMMER_W, description="Watts of each jammer that names no power."
    )
    hello_timeout: float = Field(
        default=3, ge=1, le=100, description="80211p: HELLO periods for which a silent neighbour is kept."
    )
    hello_rate: float = Field(default=1, ge=0.01, le=100, description="HELLOs a second from each vehicle.")
    hello_bytes: int = Field(default=64, ge=1, le=2304, description="A plain HELLO's payload.")

    messages: bool = Field(default=False, description="Report control overhead and energy.")
    data: bool = Field(
        default=False, description="Send flows, and also report delivery, delay and throughput."
    )
    packet_rate: float = Field(default=1, gt=0, le=1000, description="Packets a second from each vehicle.")
    packet_bytes: int = Field(default=512, ge=1, le=2304, description="A data packet's payload.")
    destination: Literal["vehicle", "head", "roadside"] = Field(
        default="vehicle", description="Where flows end: at a sink vehicle, the own head, or any unit."
    )
    sinks: int = Field(default=10, ge=1, le=200, description="Vehicles at which flows end.")
    retries: int = Field(default=3, ge=0, le=15, description="Retransmissions on each hop.")
    balance: bool = Field(default=False, description="Report how even the clusters' sizes are.")

    fail_at: float = Field(
        default=10, ge=0, le=1e6, description="Seconds after the warm-up at which radios fail."
    )
    fail_heads: int | None = Field(
        default=None, ge=0, description="Switch off this many of each engine's heads, and report recovery."
    )
    fail_vehicle: tuple[str, ...] = Field(
        default=(), description="Switch off this vehicle, and report recovery. Repeatable."
    )
    recovery_window: float = Field(
        default=10,
        gt=0,
        le=1e6,
        description="Seconds that members get to find a head again after the failure.",
    )

    @field_validator("jammer")
    @classmethod
    def _check_jammers(cls, jammers: tuple[str, ...]) -> tuple[str, ...]:
        for text in jammers:
            parse_jammer(text)
        return jammers

    @property
    def hello_timeout_s(self) -> float:
        return self.hello_timeout / self.hello_rate

    @property
    def wants_data(self) -> bool:
        """Any setting of the flows asks for them."""
        shaping = {"packet_rate", "packet_bytes", "destination", "sinks", "retries"}
        return self.data or bool(shaping & self.model_fields_set)
