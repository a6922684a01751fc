"""The road ahead of each vehicle, from a running SUMO's lanes, routes and signals."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bridge.mobility.readers import Reader, SumoApi, is_libsumo
from bridge.scenarios.road_network import load_road_ids, load_road_network
from clustering.arrays import NONE, Floats, Ints, frozen
from clustering.roads import Light, RoadAhead, RoutePool, Signals
from clustering.snapshot import Snapshot

# `s` is a green arrow at which to stop first, and `u` is red with yellow. Any other letter is switched off.
_LIGHTS = (
    dict.fromkeys("Ggs", Light.GREEN) | dict.fromkeys("Yy", Light.YELLOW) | dict.fromkeys("ru", Light.RED)
)
# A traffic light's getter, and the TraCI variable behind it.
_SIGNAL_VARIABLES = {
    "getRedYellowGreenState": 0x20,
    "getPhase": 0x28,
    "getProgram": 0x29,
    "getNextSwitch": 0x2D,
}


class RoadReader:
    """Call `read` on every snapshot of one fleet, after the reader's `refresh`."""

    GETTERS: ClassVar[tuple[str, ...]] = ("getLaneID", "getLanePosition", "getRouteID", "getRouteIndex")

    def __init__(self, net_file: Path, reader: Reader, signals: bool) -> None:
        self.network = load_road_network(net_file)
        self._ids = load_road_ids(net_file)
        self._reader = reader
        self._routes = RoutePool()
        self._route_id = np.empty(0, object)
        self._signals = (
            _SignalReader(reader.api, list(self._ids.signals), self.network.signal_start) if signals else None
        )

    def read(self, snapshot: Snapshot) -> RoadAhead:
        ids, reader = snapshot.ids.tolist(), self._reader
        lane = np.fromiter(
            map(self._ids.lanes.get, reader.texts("getLaneID", ids), repeat(NONE)), np.int64, len(ids)
        )
        position = reader.numbers("getLanePosition", ids)
        index = reader.numbers("getRouteIndex", ids).astype(np.int64)
        route_id = np.fromiter(reader.texts("getRouteID", ids), object, len(ids))
        # A vehicle that reuses an id can repeat the route id too, but it has no earlier row to carry.
        rerouted = np.flatnonzero(route_id != snapshot.carry(self._route_id, None))
        self._route_id = route_id
        pool, start, end = self._routes.advance(
            snapshot, rerouted, [self._route(ids[row]) for row in rerouted]
        )
        signals = self._signals.read(snapshot.time_s) if self._signals else None
        return RoadAhead(self.network, lane, position, pool, start + index, end, signals)

    def _route(self, vehicle: str) -> list[int]:
        edges, lanes = self._ids.edges, self._ids.lanes
        # A route holds an internal edge only if the vehicle was placed inside a junction.
        return [
            edges[edge] if edge in edges else self.network.lane_edge[lanes[f"{edge}_0"]]
            for edge in self._reader.api.vehicle.getRoute(vehicle)
        ]


class _SignalReader:
    """Asks each light for its phase at every instant, and for its programme only when that is new."""

    def __init__(self, api: SumoApi, ids: list[str], link_start: Ints) -> None:
        self._api, self._ids, self._link_start = api, ids, link_start.tolist()
        self._owner = np.repeat(np.arange(len(ids)), np.diff(link_start))
        self._showing: list[tuple[str, int, str] | None] = [None] * len(ids)
        self._plans: dict[tuple[int, str, int], Floats] = {}
        self._light = np.full(link_start[-1], NONE)
        self._plan = np.full((4, link_start[-1]), np.inf)
        if not is_libsumo(api):
            for signal in ids:
                api.trafficlight.subscribe(signal, list(_SIGNAL_VARIABLES.values()))

    def read(self, time_s: float) -> Signals:
        showing = zip(
            self._ask("getProgram"), self._ask("getPhase"), self._ask("getRedYellowGreenState"), strict=True
        )
        for signal, now in enumerate(showing):
            if now != self._showing[signal]:
                self._showing[signal] = now
                self._enter_phase(signal, *now)
        phase_end = np.fromiter(self._ask("getNextSwitch"), np.float64, len(self._ids))
        phase_left = np.maximum(phase_end - time_s, 0.0)[self._owner]
        switch, next_green, green, cycle = self._plan
        arrays = self._light.copy(), phase_left + switch, phase_left + next_green, green.copy(), cycle.copy()
        return Signals(*map(frozen, arrays))

    def _ask(self, getter: str) -> Iterable[Any]:
        if is_libsumo(self._api):
            return map(getattr(self._api._libsumo, f"trafficlight_{getter}"), self._ids)
        results, variable = self._api.trafficlight.getAllSubscriptionResults(), _SIGNAL_VARIABLES[getter]
        return [results[signal][variable] for signal in self._ids]

    def _enter_phase(self, signal: int, programme: str, phase: int, state: str) -> None:
        first, last = self._link_start[signal : signal + 2]
        if (signal, programme, phase) not in self._plans:
            logics = self._api.trafficlight.getAllProgramLogics(self._ids[signal])
            phases = next((logic.phases for logic in logics if logic.programID == programme), ())
            lights = [_lights(each.state, last - first) for each in phases]
            self._plans[signal, programme, phase] = np.full((4, last - first), np.inf)
            for number, plan in enumerate(phase_plans(lights, [each.duration for each in phases])):
                self._plans[signal, programme, number] = plan
        self._light[first:last] = _lights(state, last - first)
        self._plan[:, first:last] = self._plans[signal, programme, phase]


def _lights(state: str, links: int) -> list[int]:
    return [_LIGHTS.get(letter, NONE) for letter in state[:links].ljust(links)]


def phase_plans(lights: Sequence[Sequence[int]], durations: Sequence[float]) -> Floats:
    """(phases, 4, links): time from the phase's end to a change and to a green; that green; the cycle."""
    if not durations:
        return np.empty((0, 4, 0))
    shown, phases = np.array(lights), len(durations)
    hold, to_green, green = (np.full(shown.shape, np.inf) for _ in range(3))
    # Backwards through the cycle, until what each phase takes from the next has gone all the way round.
    for phase in 3 * list(reversed(range(phases))):
        after = (phase + 1) % phases
        changes = shown[after] != shown[phase]
        turns_green = changes & (shown[after] == Light.GREEN)
        hold[phase] = np.where(changes, 0.0, durations[after] + hold[after])
        to_green[phase] = np.where(turns_green, 0.0, durations[after] + to_green[after])
        green[phase] = np.where(turns_green, durations[after] + hold[after], green[after])
    return np.stack((hold, to_green, green, np.full(shown.shape, sum(durations))), axis=1)
