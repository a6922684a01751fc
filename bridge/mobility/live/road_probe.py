"""Lanes, routes and signals, as a running SUMO gives them. What seldom changes is read only when it has."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.mobility.live.clients import Client
from clustering.arrays import NONE, Floats

_ROAD = ("vehicle_getLaneID", "vehicle_getLanePosition", "vehicle_getRouteIndex", "vehicle_getRouteID")
_SIGNAL = tuple(
    f"trafficlight_get{name}" for name in ("NextSwitch", "Program", "Phase", "RedYellowGreenState")
)


class RoadReading(NamedTuple):
    """In the order of the reading's ids."""

    lane: list[str]
    lane_position: Floats
    route_index: list[int]
    routes: dict[int, Sequence[str]]
    """By place in the reading: the edges of those that have a new route, or were not in the last one."""


class PhaseChange(NamedTuple):
    signal: int
    programme: str
    phase: int
    state: str
    phases: list[tuple[str, float]] | None
    """The state and duration of each phase of the programme, unless an earlier change gave this phase."""


class SignalReading(NamedTuple):
    """In the order of `SignalProbe.ids`."""

    phase_end_s: Floats
    changes: list[PhaseChange]


class RoadProbe:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._route_id: dict[str, str] = {}

    def forget(self, vehicles: Iterable[str]) -> None:
        """For those whose history has ended: one that reuses an id can repeat the route id too."""
        for vehicle in vehicles:
            self._route_id.pop(vehicle, None)

    def read(self, ids: Sequence[str]) -> RoadReading:
        lane, position, index, route_id = self._client.ask_each(ids, *_ROAD)
        pairs = zip(route_id, map(self._route_id.get, ids), strict=True)
        rerouted = [place for place, (now, before) in enumerate(pairs) if now != before]
        self._route_id = dict(zip(ids, route_id, strict=True))
        (routes,) = self._client.ask_each([ids[place] for place in rerouted], "vehicle_getRoute")
        return RoadReading(lane, position, index, dict(zip(rerouted, routes, strict=True)))


class SignalProbe:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.ids: Sequence[str] = client.ask("trafficlight_getIDList")[0]
        self._showing: list[tuple[str, int, str]] = [("", NONE, "")] * len(self.ids)
        self._described: set[tuple[int, str, int]] = set()

    def read(self) -> SignalReading:
        phase_end_s, *columns = self._client.ask_each(self.ids, *_SIGNAL)
        before, self._showing = self._showing, list(zip(*columns, strict=True))
        changes = [
            PhaseChange(signal, *now, self._phases(signal, *now[:2]))
            for signal, now in enumerate(self._showing)
            if now != before[signal]
        ]
        return SignalReading(phase_end_s, changes)

    def _phases(self, signal: int, programme: str, phase: int) -> list[tuple[str, float]] | None:
        if (signal, programme, phase) in self._described:
            return None
        logics = self._client.api.trafficlight.getAllProgramLogics(self.ids[signal])
        phases = next((logic.phases for logic in logics if logic.programID == programme), ())
        self._described.update((signal, programme, number) for number in (phase, *range(len(phases))))
        return [(each.state, each.duration) for each in phases]
