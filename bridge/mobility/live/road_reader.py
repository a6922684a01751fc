"""The road ahead of each vehicle, from readings of SUMO's lanes, routes and signals."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from bridge.mobility.live.probe import Reading
from bridge.mobility.live.road_probe import PhaseChange, SignalReading
from bridge.scenarios.road_network import load_road_ids, load_road_network
from clustering.arrays import NONE, Floats, Ints, frozen
from clustering.roads import Light, RoadAhead, RoutePool, Signals
from clustering.snapshot import Snapshot

# `s` is a green arrow at which to stop first, and `u` is red with yellow. Any other letter is switched off.
_LIGHTS = (
    dict.fromkeys("Ggs", Light.GREEN) | dict.fromkeys("Yy", Light.YELLOW) | dict.fromkeys("ru", Light.RED)
)


class RoadReader:
    """Call `read` on every snapshot of one fleet."""

    def __init__(self, net_file: Path, signal_ids: Sequence[str] | None) -> None:
        self.network = load_road_network(net_file)
        self._ids = load_road_ids(net_file)
        self._routes = RoutePool()
        self._signals = None
        if signal_ids is not None:
            numbers = [self._ids.signals.get(signal, NONE) for signal in signal_ids]
            self._signals = _SignalReader(numbers, self.network.signal_start)

    def read(self, snapshot: Snapshot, reading: Reading, place: Ints) -> RoadAhead:
        """`place` is where each of the snapshot's rows stands in the reading."""
        road = reading.road
        assert road is not None
        lane = np.fromiter(map(self._ids.lanes.get, road.lane, repeat(NONE)), np.int64, len(place))[place]
        index = np.array(road.route_index, np.int64)[place]
        is_rerouted = np.zeros(len(place), np.bool_)
        is_rerouted[list(road.routes)] = True
        rerouted = np.flatnonzero(is_rerouted[place])
        routes = [self._edges(road.routes[at]) for at in place[rerouted].tolist()]
        pool, start, end = self._routes.advance(snapshot, rerouted, routes)
        signals = (
            self._signals.read(reading.signals, snapshot.time_s)
            if self._signals and reading.signals
            else None
        )
        return RoadAhead(self.network, lane, road.lane_position[place], pool, start + index, end, signals)

    def _edges(self, route: Sequence[str]) -> list[int]:
        edges, lanes = self._ids.edges, self._ids.lanes
        # A route holds an internal edge only if the vehicle was placed inside a junction.
        return [
            edges[edge] if edge in edges else self.network.lane_edge[lanes[f"{edge}_0"]] for edge in route
        ]


class _SignalReader:
    """`numbers` are the network's for the signals of a reading; NONE for one that it does not have."""

    def __init__(self, numbers: list[int], link_start: Ints) -> None:
        self._links = [
            slice(0, 0) if each == NONE else slice(*link_start[each : each + 2]) for each in numbers
        ]
        self._owner = np.full(link_start[-1], NONE)
        for signal, links in enumerate(self._links):
            self._owner[links] = signal
        self._plans: dict[tuple[int, str, int], Floats] = {}
        self._light = np.full(link_start[-1], NONE)
        self._plan = np.full((4, link_start[-1]), np.inf)

    def read(self, reading: SignalReading, time_s: float) -> Signals:
        for change in reading.changes:
            self._enter_phase(change)
        phase_left = np.append(np.maximum(reading.phase_end_s - time_s, 0.0), np.inf)[self._owner]
        switch, next_green, green, cycle = self._plan
        arrays = self._light.copy(), phase_left + switch, phase_left + next_green, green.copy(), cycle.copy()
        return Signals(*map(frozen, arrays))

    def _enter_phase(self, change: PhaseChange) -> None:
        signal, programme, phase, state, phases = change
        links = self._links[signal]
        count = links.stop - links.start
        if phases is not None:
            lights = [_lights(shown, count) for shown, _ in phases]
            self._plans[signal, programme, phase] = np.full((4, count), np.inf)
            for number, plan in enumerate(phase_plans(lights, [duration for _, duration in phases])):
                self._plans[signal, programme, number] = plan
        self._light[links] = _lights(state, count)
        self._plan[:, links] = self._plans[signal, programme, phase]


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
