"""Plain readings from a SUMO that is running, whoever steps it."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

from bridge.mobility.live.clients import OFF_THE_ROAD, SumoApi, client_for, is_libsumo
from bridge.mobility.live.road_probe import RoadProbe, RoadReading, SignalProbe, SignalReading
from bridge.mobility.live.roster import Roster
from bridge.mobility.participation import Participation
from bridge.mobility.timing import Timing, milliseconds
from clustering.arrays import Floats
from clustering.errors import InputError

COLUMN_GETTERS = {
    "acceleration": "vehicle_getAcceleration",
    "type": "vehicle_getTypeID",
    "class": "vehicle_getVehicleClass",
}
_EVENTS = tuple(
    f"simulation_get{name}"
    for name in (
        "Time",
        "DepartedIDList",
        "StartingTeleportIDList",
        "ArrivedIDList",
        "ParkingStartingVehiclesIDList",
        "ParkingEndingVehiclesIDList",
    )
)


class Request(NamedTuple):
    """When to read SUMO, and what."""

    interval_s: float | None
    warmup_s: float | None
    duration_s: float | None
    participation: Participation
    with_parked: bool
    shared: bool
    """Whether anyone else can change SUMO's traffic."""
    columns: Sequence[str]
    """Of the `COLUMN_GETTERS`."""
    parameters: Sequence[str]
    road: bool
    signals: bool


class Facts(NamedTuple):
    """What holds for the whole run."""

    interface: str
    timing: Timing
    net_file: str
    signal_ids: Sequence[str] | None


class Tally(NamedTuple):
    """Since the run began."""

    teleports: int = 0
    trips: int = 0


class Reading(NamedTuple):
    """One instant in SUMO's own terms and order. Events are those since the last reading."""

    time_ms: int
    ids: Sequence[str]
    withdrawn: Sequence[str]
    """Those that have stopped taking part, by parking."""
    teleported: Sequence[str]
    arrived: Sequence[str]
    tally: Tally
    motion: Floats
    columns: list[Any]
    """The request's `columns`, then its `parameters`."""
    road: RoadReading | None
    signals: SignalReading | None


class Probe:
    """Call `after_step` after each step, and `read` when an instant is due."""

    def __init__(self, api: SumoApi, request: Request, end_s: float = -1) -> None:
        simulation = api.simulation
        if simulation.getOption("mesosim") == "true":
            raise InputError("The mesoscopic model gives vehicles no true position. Switch mesosim off.")
        self.client, self._request = client_for(api), request
        self.step_ms = milliseconds(simulation.getDeltaT())
        self.next_instant_ms = self.clock_ms = milliseconds(simulation.getTime())
        last_ms = milliseconds(end_s) if end_s >= 0 else None
        self._roads = RoadProbe(self.client) if request.road else None
        self._signals = SignalProbe(self.client) if request.signals else None
        self.facts = Facts(
            "libsumo" if is_libsumo(api) else "traci",
            Timing.plan(
                request.interval_s, request.warmup_s, request.duration_s, self.clock_ms, self.step_ms, last_ms
            ),
            simulation.getOption("net-file"),
            self._signals.ids if self._signals else None,
        )
        self.tally = Tally()
        self._teleported: list[str] = []
        self.arrived: list[str] = []
        """Since the last reading."""
        self._roster = Roster(self.client, request.participation, request.with_parked, request.shared)

    @property
    def now_ms(self) -> int:
        """The time of the state in hand on the clock of SUMO's outputs, which is a step behind its own."""
        return self.clock_ms - self.step_ms

    def after_step(self) -> None:
        """Take in what happened in the step, or steps, that SUMO has just made."""
        time_s, departed, teleported, arrived, parking, unparking = self.client.ask(*_EVENTS)
        self.clock_ms = milliseconds(time_s)
        self.tally = Tally(self.tally.teleports + len(teleported), self.tally.trips + len(departed))
        self._teleported += teleported
        self.arrived += arrived
        if self._roads:
            self._roads.forget(chain(teleported, arrived))
        self._roster.follow(departed, arrived, parking, unparking)

    def read(self) -> Reading:
        self.next_instant_ms += self.facts.timing.interval_ms
        ids, withdrawn = self._roster.call()
        motion = self.client.motion(ids)
        if not (on_road := motion[:, 3] != OFF_THE_ROAD).all():
            ids, motion = list(compress(ids, on_road.tolist())), motion[on_road]
        columns = self.client.ask_each(ids, *map(COLUMN_GETTERS.__getitem__, self._request.columns))
        teleported, arrived, self._teleported, self.arrived = self._teleported, self.arrived, [], []
        return Reading(
            self.now_ms,
            ids,
            withdrawn,
            teleported,
            arrived,
            self.tally,
            motion,
            [*columns, *(self._parameter(key, ids) for key in self._request.parameters)],
            self._roads.read(ids) if self._roads else None,
            self._signals.read() if self._signals else None,
        )

    def _parameter(self, key: str, ids: Sequence[str]) -> list[str]:
        """Each vehicle's own value, or else its type's."""
        (own,) = self.client.ask_each(ids, "vehicle_getParameter", key=key)
        lacking = [vehicle for vehicle, value in zip(ids, own, strict=True) if not value]
        (types,) = self.client.ask_each(lacking, "vehicle_getTypeID")
        inherited = iter(self.client.ask_each(types, "vehicletype_getParameter", key=key)[0])
        return [value or next(inherited) for value in own]
