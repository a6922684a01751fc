"""Drawing a pool of routes that spreads over a network.

The searches are SciPy's, not duarouter's, because each one depends on those before it: an origin's
destinations are drawn from what its search reaches, and its routes raise the costs of the next search.
duarouter takes all trips and costs up front, so it would have to start once for each origin. Its routes also
suit one vehicle's class, and those of the pool must suit every class in the mix.
"""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from bridge.scenarios import xml_files

_TRIP_M = (800.0, 2000.0)  # From origin to destination, as the crow flies.
_ROUTES_PER_ORIGIN = 5
_JUNCTION_S = 1.0
_STOP_S_PER_SPEED = 0.5  # The seconds that slowing for a turn or to give way costs, for each m/s.
_TASTE = 2.0  # Each origin sees each street as up to this many times slower than it is.
_ORIGINS = (400, 3000)
_UNDRAWN_S = 1e4  # Keeps the first few routes from seeming to carry the whole fleet.
# Vehicles a second. They are reckoned from trips on empty roads, which overstates the true flows.
_BUSY_FLOW = 0.08  # On a lane, when drivers begin to avoid it.
_TURN_FLOW = 0.06  # The most for a turn that slows.
_THROUGH_FLOW = 0.25  # The most for a lane that goes straight on.
_BALANCING_ROUNDS = 12
_LEAST_SHARE = 0.05
_GIVE_WAY = frozenset("m=sw")  # Link states: minor road, right before left, stop, all-way stop.


@dataclass(frozen=True)
class Streets:
    """The edges that all the vehicle classes in use may drive, and the turns between them."""

    ids: list[str]
    length: NDArray[np.float64]
    lanes: NDArray[np.float64]
    speed: NDArray[np.float64]
    position: NDArray[np.complex128]
    turns: NDArray[np.int32]
    """(T, 2): from which edge onto which, sorted."""
    slows: NDArray[np.bool_]
    """Whether a turn changes direction or gives way."""


def read_streets(network: Path, classes: Collection[str]) -> Streets:
    """Read what routing needs of a network: a small part of what sumolib builds, and much faster."""
    lanes: dict[str, dict[str, dict[str, str]]] = {}
    turns: dict[tuple[str, str], bool] = {}
    edge = ""

    def note(tag: str, attributes: dict[str, str]) -> None:
        nonlocal edge
        if tag == "edge":
            edge = attributes["id"] if attributes.get("function", "normal") == "normal" else ""
        elif tag == "lane" and edge and _permits(attributes, classes):
            lanes.setdefault(edge, {})[attributes["index"]] = attributes
        elif tag == "connection" and _permits(attributes, classes):
            ends = attributes["from"], attributes["to"]
            before, after = lanes.get(ends[0], ()), lanes.get(ends[1], ())
            if attributes["fromLane"] in before and attributes["toLane"] in after:
                turns[ends] = attributes.get("dir") != "s" or attributes.get("state") in _GIVE_WAY

    xml_files.parse(network, note)
    row = {name: index for index, name in enumerate(lanes)}
    first = [next(iter(usable.values())) for usable in lanes.values()]
    ordered = sorted((row[a], row[b], slows) for (a, b), slows in turns.items())
    table = np.array(ordered, np.int32).reshape(-1, 3)
    return Streets(
        ids=list(lanes),
        length=np.array([float(lane["length"]) for lane in first]),
        lanes=np.array([float(len(usable)) for usable in lanes.values()]),
        speed=np.array([float(lane["speed"]) for lane in first]).clip(min=0.1),
        position=np.array([complex(*map(float, lane["shape"].split()[0].split(",")[:2])) for lane in first]),
        turns=table[:, :2],
        slows=table[:, 2].astype(bool),
    )


def _permits(attributes: Mapping[str, str], classes: Collection[str]) -> bool:
    if allowed := set(attributes.get("allow", "").split()):
        return "all" in allowed or allowed.issuperset(classes)
    return {"all", *classes}.isdisjoint(attributes.get("disallow", "").split())


def draw_routes(streets: Streets, vehicles: int, rng: np.random.Generator) -> list[list[int]]:
    """A few routes from each of many random edges, as rows of `streets`.

    A street costs more the more routes already use it. Fastest paths alone would all meet at the same few
    junctions, and lock them.
    """
    count = len(streets.ids)
    graph = csr_array((np.ones(len(streets.turns)), tuple(streets.turns.T)), shape=(count, count))
    free_time = streets.length / streets.speed + _JUNCTION_S
    braking = streets.slows * _STOP_S_PER_SPEED * streets.speed[streets.turns[:, 0]]
    room = streets.length * streets.lanes
    origins = rng.choice(count, np.clip(vehicles // 2, *_ORIGINS), p=room / room.sum())
    use = np.zeros(count)
    routes: list[list[int]] = []
    for origin in origins:
        flow = vehicles * use / (use @ free_time + _UNDRAWN_S)
        crowding = 1 + (flow / streets.lanes / _BUSY_FLOW) ** 4
        graph.data = (free_time * crowding * rng.uniform(1, _TASTE, count))[graph.indices] + braking
        time, before = dijkstra(graph, indices=origin, return_predecessors=True)
        for destination in _destinations(streets, origin, np.flatnonzero(np.isfinite(time)), rng):
            route = [int(destination)]
            while route[-1] != origin:
                route.append(int(before[route[-1]]))
            use[route] += 1
            routes.append(route[::-1])
    # An origin on a street that only leads off the map gives trips of a few seconds.
    lengths = [streets.length[route].sum() for route in routes]
    shortest = np.median(lengths) / 3
    return [route for route, length in zip(routes, lengths, strict=True) if length >= shortest]


def trip_times(streets: Streets, routes: list[list[int]]) -> NDArray[np.float64]:
    """The least seconds that each route takes, from half-way along its first edge."""
    time = streets.length / streets.speed
    return np.array([time[route].sum() - time[route[0]] / 2 for route in routes])


def route_shares(streets: Streets, routes: list[list[int]], vehicles: int) -> NDArray[np.float64]:
    """How often to take each route: 1, or less if it has a turn that could not carry its traffic.

    No detour relieves a district with one way out. The fleet is closed, so the queue there would grow until
    it held most of the vehicles.
    """
    row = {(a, b): index for index, (a, b) in enumerate(streets.turns.tolist())}
    turns = [row[pair] for route in routes for pair in itertools.pairwise(route)]
    owner = np.repeat(np.arange(len(routes)), [len(route) - 1 for route in routes])
    capacity = np.where(streets.slows, _TURN_FLOW, _THROUGH_FLOW * streets.lanes[streets.turns].min(axis=1))
    time = trip_times(streets, routes)
    shares = np.ones(len(routes))
    for _ in range(_BALANCING_ROUNDS):
        flow = np.bincount(turns, shares[owner], len(capacity)) * vehicles / (shares @ time)
        overload = np.ones(len(routes))
        np.maximum.at(overload, owner, (flow / capacity)[turns])
        shares /= np.sqrt(overload)
        shares = np.maximum(shares / shares.max(), _LEAST_SHARE)
    return shares


def _destinations(
    streets: Streets, origin: int, reachable: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.intp]:
    """Edges a trip's length away or, on a small network, among the farthest."""
    distance = np.abs(streets.position[reachable] - streets.position[origin])
    shortest = min(_TRIP_M[0], distance.max() / 2)
    longest = max(_TRIP_M[1], distance[distance >= shortest].min())
    choices = reachable[(distance >= shortest) & (distance <= longest)]
    room = streets.length[choices] * streets.lanes[choices]
    return rng.choice(choices, _ROUTES_PER_ORIGIN, p=room / room.sum())
