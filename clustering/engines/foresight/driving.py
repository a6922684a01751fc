"""A vehicle's forecast of its own drive: along its route, through the turns and the signals on it.

The constants were fitted to the true lifetimes of links in SUMO's town traffic.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.links.graph import find_link
from clustering.roads import Light, RoadNetwork, Signals, Turn
from clustering.snapshot import Snapshot

STEP_S = 5.0
"""Between the waypoints of a path."""

Drive = Callable[[Ints, Floats, Floats], None]
"""For some rows, fills in the (N, K, 2) waypoints after the first, and the (N,) time left of the trip."""

_USUAL_PACE = 0.96  # Of the speed limit.
_CRUISING_PACE = (0.7, 1.35)
_PACE_MEMORY_S = (7.0, 40.0)  # While cruising, and while held below that.
_STEADY_ACCELERATION = 1.0
_CRAWL = 2.0
_ACCELERATION = 1.8
_TURN_SPEED = 3.6
_JUNCTION_S = 0.4
_TURN_S = 2.0
_START_S = 1.5
_QUEUE_S_PER_M = 0.3
_TIMING_TRUST_S = 20.0  # An actuated light soon departs from its programme.
_ACTUATED_WAIT = 0.35  # Of the mean wait that the programme implies.
_GREEN, _STRAIGHT = int(Light.GREEN), int(Turn.STRAIGHT)


class _Map(NamedTuple):
    length: Floats
    limit: Floats
    point_start: Ints
    points: Floats
    point_offset: Floats
    """(P,) how far along its edge each point is, as driven."""
    way_start: Ints
    """(E + 1,) each edge's connections."""
    way_to: Ints
    way_length: Floats
    way_turn: Ints
    way_signal: Ints


class _Lights(NamedTuple):
    light: Ints
    switch_s: Floats
    next_green_s: Floats
    green_s: Floats
    cycle_s: Floats


class Navigator:
    """What each vehicle's navigation system knows: the map, the route, and how fast its driver goes."""

    def __init__(self, signals: bool) -> None:
        self._signals = signals
        self._network: RoadNetwork | None = None
        self._pace, self._speed = np.empty(0), np.empty(0)

    def advance(self, snapshot: Snapshot, interval_s: float) -> Drive:
        """Take in an instant. The forecast itself is left until somebody needs it."""
        road = snapshot.road
        if road.network is not self._network:
            self._network, self._map = road.network, _read_map(road.network)
            self._dark = Signals.switched_off(road.network)
        self._pace = snapshot.carry(self._pace, _USUAL_PACE)
        last_speed, self._speed = snapshot.carry(self._speed, np.inf), snapshot.speed
        _learn_pace(self._pace, self._speed, last_speed, self._map.limit[road.edge], interval_s)
        signals = road.signals if self._signals else self._dark
        lights = _Lights(*(frozen(getattr(signals, name)) for name in _Lights._fields))
        state = road.route, road.cursor, road.end, road.position, self._speed, self._pace
        return partial(_drive, self._map, lights, *state)


def _read_map(network: RoadNetwork) -> _Map:
    first, count = network.edge_point_start[:-1], np.diff(network.edge_point_start)
    drawn = np.cumsum(np.hypot(*np.diff(network.edge_points, axis=0, prepend=0).T))
    drawn -= np.repeat(drawn[first], count)
    stretch = network.edge_length / np.maximum(drawn[first + count - 1], 1e-6)
    return _Map(
        network.edge_length,
        np.maximum(network.edge_speed, 0.1),
        network.edge_point_start,
        network.edge_points,
        drawn * np.repeat(stretch, count),
        frozen(np.searchsorted(network.connection_from, np.arange(len(first) + 1))),
        network.connection_to,
        network.connection_length,
        network.connection_turn,
        network.connection_signal,
    )


@kernel
def _learn_pace(pace: Floats, speed: Floats, last_speed: Floats, limit: Floats, interval_s: float) -> None:
    """A moving average of speed / limit while the speed is steady. Slow going may pass, so it counts less."""
    for row in range(len(pace)):
        seen = speed[row] / limit[row]
        steady = abs(speed[row] - last_speed[row]) < _STEADY_ACCELERATION * interval_s
        if steady and speed[row] > _CRAWL and seen < _CRUISING_PACE[1]:
            memory_s = _PACE_MEMORY_S[0] if seen > _CRUISING_PACE[0] else _PACE_MEMORY_S[1]
            pace[row] += min(interval_s / memory_s, 1.0) * (seen - pace[row])


@kernel
def _drive(
    roads: _Map,
    lights: _Lights,
    route: Ints,
    cursor: Ints,
    end: Ints,
    position: Floats,
    speed: Floats,
    pace: Floats,
    rows: Ints,
    waypoints: Floats,
    trip_s: Floats,
) -> None:
    """Edge by edge: speed up, cruise to the junction, wait there. A negative offset is in the junction."""
    for row in rows:
        time, moving, offset, filled = 0.0, speed[row], position[row], 1
        x, y = waypoints[row, 0, 0], waypoints[row, 0, 1]
        for place in range(cursor[row], end[row]):
            edge, way = route[place], NONE
            if place + 1 < end[row]:
                way = find_link(roads.way_start, roads.way_to, edge, route[place + 1])
            distance = max(roads.length[edge] - offset, 0.01)
            driving, moving = _cover(distance, moving, roads.limit[edge] * pace[row])
            waiting = 0.0 if way == NONE else _JUNCTION_S
            if way != NONE and roads.way_turn[way] != _STRAIGHT:
                waiting, moving = waiting + _TURN_S, min(moving, _TURN_SPEED)
            if way != NONE and roads.way_signal[way] != NONE:
                red, mean = _red_wait(lights, roads.way_signal[way], time + driving)
                if red > 0 and place == cursor[row] and speed[row] < _CRAWL / 2:
                    # In a queue it waits where it stands, and then for those in front to move off.
                    time += red + driving
                    waiting += _QUEUE_S_PER_M * distance
                else:
                    trust = 1 / (1 + (time + driving) / _TIMING_TRUST_S) ** 2
                    waiting += trust * red + (1 - trust) * mean
            first, last = roads.point_start[edge], roads.point_start[edge + 1] - 1
            while filled < waypoints.shape[1] and filled * STEP_S < time + driving + waiting:
                along = offset + distance * min(max((filled * STEP_S - time) / driving, 0.0), 1.0)
                if along < 0:
                    spot = _between(roads.points[first, 0], roads.points[first, 1], x, y, along / offset)
                else:
                    spot = _on_edge(roads.points, roads.point_offset, first, last, along)
                waypoints[row, filled, 0], waypoints[row, filled, 1] = spot
                filled += 1
            time += driving + waiting
            offset = 0.0 if way == NONE else -roads.way_length[way]
            x, y = roads.points[last, 0], roads.points[last, 1]
        trip_s[row] = time
        for rest in range(filled, waypoints.shape[1]):
            waypoints[row, rest, 0], waypoints[row, rest, 1] = x, y


@kernel
def _on_edge(points: Floats, offsets: Floats, point: int, last: int, along: float) -> tuple[float, float]:
    while point + 1 < last and offsets[point + 1] < along:
        point += 1
    share = min((along - offsets[point]) / max(offsets[point + 1] - offsets[point], 1e-6), 1.0)
    return _between(points[point, 0], points[point, 1], points[point + 1, 0], points[point + 1, 1], share)


@kernel
def _between(x: float, y: float, to_x: float, to_y: float, share: float) -> tuple[float, float]:
    return x + share * (to_x - x), y + share * (to_y - y)


@kernel
def _cover(distance: float, speed: float, cruise: float) -> tuple[float, float]:
    """The time for a distance, speeding up evenly until at `cruise`, and the speed at its end."""
    speed = min(speed, cruise)
    run_up = (cruise * cruise - speed * speed) / (2 * _ACCELERATION)
    if distance >= run_up:
        return (cruise - speed) / _ACCELERATION + (distance - run_up) / cruise, cruise
    final = math.sqrt(speed * speed + 2 * _ACCELERATION * distance)
    return (final - speed) / _ACCELERATION, final


@kernel
def _red_wait(lights: _Lights, signal: int, arrival_s: float) -> tuple[float, float]:
    """By the programme: the wait of a vehicle that arrives then, and of one that arrives at random."""
    until_green, green, cycle = lights.next_green_s[signal], lights.green_s[signal], lights.cycle_s[signal]
    if lights.light[signal] == NONE or not until_green + green + cycle < np.inf:
        return 0.0, 0.0
    mean = _ACTUATED_WAIT * (cycle - green) ** 2 / (2 * cycle)
    if lights.light[signal] == _GREEN and arrival_s < lights.switch_s[signal]:
        return 0.0, mean
    if arrival_s < until_green:
        return until_green - arrival_s + _START_S, mean
    phase = arrival_s - until_green - cycle * math.floor((arrival_s - until_green) / cycle)
    return (0.0 if phase < green else cycle - phase + _START_S), mean
