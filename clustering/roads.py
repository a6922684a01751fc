"""The road network, and what lies ahead of each vehicle on it. Metres, seconds; NONE for "there is none"."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.arrays import NONE, Bools, Floats, Ints, frozen
from clustering.errors import InputError
from clustering.snapshot import Snapshot


class Turn(IntEnum):
    STRAIGHT = 0
    LEFT = 1
    RIGHT = 2
    BACK = 3


class Light(IntEnum):
    GREEN = 0
    YELLOW = 1
    RED = 2


@dataclass(frozen=True, eq=False)
class RoadNetwork:
    """L lanes, E one-way edges, J junctions, C connections from edge to edge, and S signal links.

    An internal lane crosses a junction. There are no internal edges: such a lane has the edge before it.
    """

    lane_edge: Ints
    lane_length: Floats
    lane_speed: Floats
    """(L,) the speed limit."""
    lane_internal: Bools
    lane_onward: Floats
    """(L,) how much of the junction is left after an internal lane; 0 for other lanes."""
    lane_point_start: Ints
    """(L + 1,) lane i's shape is `lane_points[lane_point_start[i] : lane_point_start[i + 1]]`."""
    lane_points: Floats
    """(P, 2)"""
    edge_length: Floats
    """(E,) as driven. The shape can be longer or shorter, so scale a position before you look it up."""
    edge_speed: Floats
    edge_from: Ints
    """(E,) a junction, as is `edge_to`."""
    edge_to: Ints
    edge_point_start: Ints
    """(E + 1,) into `edge_points`, the line along the middle of each carriageway."""
    edge_points: Floats
    junction_position: Floats
    """(J, 2)"""
    connection_from: Ints
    """(C,) an edge. Connections are sorted by it, then by `connection_to`."""
    connection_to: Ints
    connection_length: Floats
    """(C,) the way across the junction."""
    connection_turn: Ints
    """(C,) a `Turn`."""
    connection_signal: Ints
    """(C,) the signal link that controls it, or NONE."""
    signal_start: Ints
    """Traffic light t has the signal links `signal_start[t] : signal_start[t + 1]`; the last entry is S."""

    def __post_init__(self) -> None:
        for field in fields(self):
            frozen(getattr(self, field.name))

    def connection(self, from_edge: Ints, to_edge: Ints) -> Ints:
        """The connection between each pair of edges, or NONE. Either edge may be NONE."""
        wanted = from_edge * len(self.edge_length) + to_edge
        found = np.searchsorted(self._connection_codes[:-1], wanted)
        return np.where((self._connection_codes[found] == wanted) & (to_edge != NONE), found, NONE)

    @cached_property
    def _connection_codes(self) -> Ints:
        codes = self.connection_from * len(self.edge_length) + self.connection_to
        return np.append(codes, np.iinfo(np.int64).max)

    @classmethod
    def of_segments(
        cls, junction_position: ArrayLike, edge_from: ArrayLike, edge_to: ArrayLike, speed: float = 13.9
    ) -> Self:
        """Straight one-lane edges between point junctions, with every turn allowed. Lane i is on edge i."""
        junctions = np.array(junction_position, np.float64).reshape(-1, 2)
        tail, tip = np.array(edge_from, np.int64), np.array(edge_to, np.int64)
        count = len(tail)
        along = junctions[tip] - junctions[tail]
        by_tail = np.argsort(tail, kind="stable")
        first, last = (np.searchsorted(tail[by_tail], tip, side) for side in ("left", "right"))
        before = np.repeat(np.arange(count), last - first)
        after = by_tail[first[before] + np.arange(len(before)) - np.searchsorted(before, before)]
        bearing = np.degrees(np.arctan2(along[:, 1], along[:, 0]))
        bend = (bearing[after] - bearing[before] + 180) % 360 - 180
        turn = np.select(
            [abs(bend) < 30, abs(bend) > 150, bend > 0], [Turn.STRAIGHT, Turn.BACK, Turn.LEFT], Turn.RIGHT
        )
        length, limit = np.hypot(along[:, 0], along[:, 1]), np.full(count, float(speed))
        point_start, points = 2 * np.arange(count + 1), junctions[np.column_stack((tail, tip)).ravel()]
        return cls(
            lane_edge=np.arange(count),
            lane_length=length,
            lane_speed=limit,
            lane_internal=np.zeros(count, np.bool_),
            lane_onward=np.zeros(count),
            lane_point_start=point_start,
            lane_points=points,
            edge_length=length,
            edge_speed=limit,
            edge_from=tail,
            edge_to=tip,
            edge_point_start=point_start,
            edge_points=points,
            junction_position=junctions,
            connection_from=before,
            connection_to=after,
            connection_length=np.zeros(len(before)),
            connection_turn=turn.astype(np.int64),
            connection_signal=np.full(len(before), NONE),
            signal_start=np.zeros(1, np.int64),
        )


@dataclass(frozen=True, eq=False)
class Signals:
    """Every signal link at one instant, as (S,) arrays. Times are infinite for what never happens.

    They follow the running programme: exact for a fixed-time light, an estimate for an actuated one.
    """

    light: Ints
    """A `Light`, or NONE for a signal that is switched off."""
    switch_s: Floats
    """Until the light changes."""
    next_green_s: Floats
    """Until a green next begins; on green, that is the one after this."""
    green_s: Floats
    """How long that green will last."""
    cycle_s: Floats

    @classmethod
    def switched_off(cls, network: RoadNetwork) -> Self:
        never = frozen(np.full(network.signal_start[-1], np.inf))
        return cls(frozen(np.full(len(never), NONE)), never, never, never, never)


@dataclass(frozen=True, eq=False)
class RoadAhead:
    """The road before each of a snapshot's N rows. Derived values are worked out on first use.

    A vehicle inside a junction counts as on the edge that it is about to enter, at a negative `position`.
    So the next junction is always one that it has not reached yet.
    """

    network: RoadNetwork
    lane: Ints
    """(N,) the lane under the vehicle, internal or not; NONE while it is parked."""
    lane_position: Floats
    """(N,) from the start of that lane or, while parked, of the edge."""
    route: Ints
    """Edges: all routes end to end, among others that are no longer in use."""
    entered: Ints
    """(N,) the place in `route` of the last edge that the vehicle has entered."""
    end: Ints
    """(N,) one past the place of its final edge."""
    signal_links: Signals | None = None

    def __post_init__(self) -> None:
        for values in (self.lane, self.lane_position, self.route, self.entered, self.end):
            frozen(values)

    @classmethod
    def straight(cls, snapshot: Snapshot, block_m: float = 200.0, blocks: int = 10) -> Self:
        """For traffic with no map: each vehicle gets a road of its own along its heading, with no signals.

        The network is new at each call, so edge numbers mean nothing from one instant to the next.
        """
        facing = np.column_stack((np.cos(snapshot.heading), np.sin(snapshot.heading)))
        driven = (snapshot.position[:, :2] * facing).sum(axis=1) % block_m
        reach = block_m * np.arange(blocks + 1) - driven[:, None]
        junctions = snapshot.position[:, None, :2] + reach[:, :, None] * facing[:, None, :]
        edges = np.arange(len(snapshot) * blocks)
        tail = edges + edges // blocks
        network = RoadNetwork.of_segments(junctions, tail, tail + 1)
        first = edges[::blocks]
        return cls(network, first, driven, edges, first, first + blocks, Signals.switched_off(network))

    def route_of(self, row: int) -> Ints:
        """The edges that one vehicle has still to drive, starting with `edge`."""
        return self.route[self.cursor[row] : self.end[row]]

    @cached_property
    def in_junction(self) -> Bools:
        return frozen(_take(self.network.lane_internal, self.lane, False))

    @cached_property
    def cursor(self) -> Ints:
        """(N,) the route to come is `route[cursor[row] : end[row]]`."""
        return frozen(np.minimum(self.entered + self.in_junction, self.end - 1))

    @cached_property
    def edge(self) -> Ints:
        return frozen(self.route[self.cursor])

    @cached_property
    def next_edge(self) -> Ints:
        """(N,) NONE on a route's final edge."""
        return frozen(_take(self.route, np.where(self.cursor + 1 < self.end, self.cursor + 1, NONE), NONE))

    @cached_property
    def lane_length(self) -> Floats:
        """(N,) the length of the lanes of `edge`."""
        return frozen(self.network.edge_length[self.edge])

    @cached_property
    def position(self) -> Floats:
        """(N,) how far along `edge` the vehicle is."""
        network, lane = self.network, self.lane
        crossing = self.lane_position - network.lane_length[lane] - network.lane_onward[lane]
        # Overtaking on the oncoming side, a vehicle is on a lane that is measured from the other end.
        oncoming = (lane != NONE) & (network.lane_edge[lane] != self.edge)
        driving = np.where(oncoming, self.lane_length - self.lane_position, self.lane_position)
        return frozen(np.where(self.in_junction, crossing, driving))

    @cached_property
    def distance_to_junction(self) -> Floats:
        """(N,) to the end of `edge`."""
        return frozen(np.maximum(self.lane_length - self.position, 0.0))

    @cached_property
    def connection(self) -> Ints:
        """(N,) the way from `edge` to `next_edge`, or NONE."""
        return frozen(self.network.connection(self.edge, self.next_edge))

    @cached_property
    def turn(self) -> Ints:
        """(N,) the `Turn` at the next junction; NONE where the route ends."""
        return frozen(_take(self.network.connection_turn, self.connection, NONE))

    @cached_property
    def junction_length(self) -> Floats:
        """(N,) the way across the next junction; 0 where the route ends."""
        return frozen(_take(self.network.connection_length, self.connection, 0.0))

    @cached_property
    def next_lane_length(self) -> Floats:
        """(N,) 0 where the route ends."""
        return frozen(_take(self.network.edge_length, self.next_edge, 0.0))

    @property
    def signals(self) -> Signals:
        if self.signal_links is None:
            raise InputError("The road ahead has no signals: list 'signals' in the engine's `needs`.")
        return self.signal_links

    @cached_property
    def signal(self) -> Ints:
        """(N,) the signal link at the next junction, or NONE."""
        return frozen(_take(self.network.connection_signal, self.connection, NONE))

    @cached_property
    def light(self) -> Ints:
        """(N,) the `Light` at the next junction, or NONE."""
        return frozen(_take(self.signals.light, self.signal, NONE))

    @cached_property
    def switch_s(self) -> Floats:
        """(N,) until that light changes; infinite without one."""
        return frozen(_take(self.signals.switch_s, self.signal, np.inf))


class RoutePool:
    """The routes of the vehicles on the road, stored once. What it has handed out never changes."""

    def __init__(self) -> None:
        self._edges: Ints = np.empty(0, np.int64)
        self._used = 0
        self._span: Ints = np.empty((0, 2), np.int64)

    def advance(
        self, snapshot: Snapshot, rows: Ints, routes: Sequence[Sequence[int]]
    ) -> tuple[Ints, Ints, Ints]:
        """The pool and each row's start and end in it, after `rows`, newcomers included, got these routes."""
        self._span = snapshot.carry(self._span, 0)
        added = list(chain.from_iterable(routes))
        if self._used + len(added) > len(self._edges):
            self._compact(len(added))
        for row, route in zip(rows.tolist(), routes, strict=True):
            self._span[row] = self._used, self._used + len(route)
            self._used += len(route)
        self._edges[self._used - len(added) : self._used] = added
        return self._edges[: self._used], self._span[:, 0].copy(), self._span[:, 1].copy()

    def _compact(self, room: int) -> None:
        """Move the routes in use to a new array, since earlier instants may still be reading the old."""
        sizes = self._span[:, 1] - self._span[:, 0]
        end = np.cumsum(sizes)
        self._used = int(sizes.sum())
        kept = self._edges[np.arange(self._used) + np.repeat(self._span[:, 1] - end, sizes)]
        self._edges = np.empty(2 * (self._used + room), np.int64)
        self._edges[: self._used] = kept
        self._span = np.column_stack((end - sizes, end))


def _take(values: NDArray[Any], index: Ints, fill: object) -> NDArray[Any]:
    """`values[index]`, with `fill` for NONE, at a cost that does not depend on the size of `values`."""
    taken = values[index] if len(values) else np.empty(len(index), values.dtype)
    taken[index == NONE] = fill
    return taken
