"""A SUMO network as arrays, parsed once and cached by content."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bridge.scenarios import xml_files
from bridge.scenarios.cache import cached, file_hash
from clustering.arrays import NONE, Floats, Ints
from clustering.errors import InputError
from clustering.roads import RoadNetwork, Turn

_FORMAT = 1
_TURNS = {"l": Turn.LEFT, "L": Turn.LEFT, "r": Turn.RIGHT, "R": Turn.RIGHT, "t": Turn.BACK, "T": Turn.BACK}
_MOTOR_CLASSES = frozenset({"passenger", "taxi", "bus", "coach", "delivery", "truck", "motorcycle"})

_Attributes = dict[str, str]
_Arrays = dict[str, NDArray[Any]]


class RoadIds(NamedTuple):
    """Where SUMO's ids are in a `RoadNetwork`. Each table is in the order of the arrays."""

    lanes: dict[str, int]
    edges: dict[str, int]
    signals: dict[str, int]


def load_road_network(net_file: Path) -> RoadNetwork:
    """The lanes, edges, junctions and connections of a `.net.xml` or `.net.xml.gz`."""
    with np.load(_parsed(net_file) / "network.npz") as arrays:
        return RoadNetwork(**{each.name: arrays[each.name] for each in fields(RoadNetwork)})


def load_road_ids(net_file: Path) -> RoadIds:
    tables = json.loads((_parsed(net_file) / "ids.json").read_bytes())
    return RoadIds(*map(_numbered, tables))


def street_outlines(net_file: Path) -> _Arrays:
    """Motor roads: `street_points` (P, 2), split by `street_start` (S + 1), and `junctions` (J, 2)."""
    with np.load(_parsed(net_file) / "streets.npz") as arrays:
        return dict(arrays)


def boundary(net_file: Path) -> tuple[float, float, float, float]:
    """West, south, east and north, in the network's metres."""
    west, south, east, north = map(float, _location(net_file)["convBoundary"].split(","))
    return west, south, east, north


def lon_lat_to_xy(net_file: Path, lon: ArrayLike, lat: ArrayLike) -> tuple[Floats, Floats]:
    """Degrees, single or in arrays, as the network's metres."""
    location = _location(net_file)
    if "+" not in location.get("projParameter", ""):
        raise InputError(
            f"{net_file} is not geo-referenced, so longitude and latitude mean nothing on it: "
            "give x and y in metres."
        )
    import pyproj

    x, y = pyproj.Proj(location["projParameter"])(lon, lat)
    if not np.isfinite([x, y]).all():
        raise InputError(
            f"A longitude or latitude lies outside the projection of {net_file}: give both in degrees."
        )
    east, north = map(float, location["netOffset"].split(",")[:2])
    return np.add(x, east), np.add(y, north)


def _location(net_file: Path) -> _Attributes:
    location: _Attributes = json.loads((_parsed(net_file) / "location.json").read_bytes())
    return location


def _parsed(net_file: Path) -> Path:
    return cached("roads", [_FORMAT, file_hash(net_file)], functools.partial(_build, net_file))


def _build(net_file: Path, folder: Path) -> None:
    net = _Net()
    xml_files.parse(net_file, net.note)
    xml_files.require_root(net_file, net.root, "net", "a SUMO network")
    if not net.edges:
        raise InputError(f"{net_file} has no roads: give a network that netconvert has built.")
    try:
        arrays, ids = _network_arrays(net)
        streets = _streets(net)
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(
            f"{net_file} is not a complete SUMO network (missing or wrong: {error}). "
            "Make it again with netconvert."
        ) from None
    np.savez(folder / "network.npz", allow_pickle=False, **arrays)
    np.savez(folder / "streets.npz", allow_pickle=False, **streets)
    (folder / "ids.json").write_text(json.dumps([list(table) for table in ids]), encoding="utf-8")
    (folder / "location.json").write_text(json.dumps(net.location), encoding="utf-8")


class _Lane(NamedTuple):
    edge: str
    length: float
    speed: float
    shape: str
    rank: int
    """Who may use it: 2 cars, 1 other motor vehicles, 0 none of them."""


class _Edge(NamedTuple):
    tail: str
    tip: str
    shape: str
    lanes: list[_Lane]


class _Connection(NamedTuple):
    lane: str
    to_edge: str
    via: str | None
    turn: int
    signal: str | None
    link: int


@dataclass
class _Net:
    """What one pass keeps of the file. Crossings and walking areas carry no vehicles, and are left out."""

    root: str = ""
    location: _Attributes = field(default_factory=dict)
    lanes: dict[str, _Lane] = field(default_factory=dict)
    edges: dict[str, _Edge] = field(default_factory=dict)
    junctions: dict[str, tuple[float, float]] = field(default_factory=dict)
    connections: list[_Connection] = field(default_factory=list)
    _open_edge: str | None = None

    def note(self, tag: str, given: _Attributes) -> None:
        self.root = self.root or tag
        if self.root != "net":
            return
        if tag == "lane" and self._open_edge is not None:
            rank = _rank(given.get("allow"), given.get("disallow", ""))
            lane = _Lane(self._open_edge, float(given["length"]), float(given["speed"]), given["shape"], rank)
            self.lanes[given["id"]] = lane
            if lane.edge in self.edges:
                self.edges[lane.edge].lanes.append(lane)
        elif tag == "connection":
            turn = _TURNS.get(given.get("dir", ""), Turn.STRAIGHT)
            source, link = f"{given['from']}_{given['fromLane']}", int(given.get("linkIndex", NONE))
            self.connections.append(
                _Connection(source, given["to"], given.get("via"), turn, given.get("tl"), link)
            )
        elif tag == "edge":
            function = given.get("function")
            self._open_edge = None if function in ("crossing", "walkingarea") else given["id"]
            if self._open_edge is not None and function != "internal":
                self.edges[given["id"]] = _Edge(given["from"], given["to"], given.get("shape", ""), [])
        elif tag == "junction" and given.get("type") != "internal":
            self.junctions[given["id"]] = float(given["x"]), float(given["y"])
        elif tag == "location":
            self.location = given


@functools.cache
def _rank(allow: str | None, disallow: str) -> int:
    permitted = _MOTOR_CLASSES if allow in (None, "", "all") else _MOTOR_CLASSES & set(str(allow).split())
    permitted = frozenset() if disallow == "all" else permitted - set(disallow.split())
    return bool(permitted) + ("passenger" in permitted)


def _network_arrays(net: _Net) -> tuple[_Arrays, RoadIds]:
    edge_index, junction_index = _numbered(net.edges), _numbered(net.junctions)
    lanes, edges = net.lanes.values(), net.edges.values()
    middles = [_middle_lane(edge) for edge in edges]
    ways = [way for way in net.connections if way.lane in net.lanes and way.to_edge in net.edges]
    entries = [way for way in ways if net.lanes[way.lane].edge in net.edges]
    edge_before, onward = _internal_lanes(net, entries, {way.lane: way.via for way in ways})
    signal_index, signal_start = _signal_links(entries)

    # Of the lane-to-lane connections between two edges, the first that cars may use stands for all.
    chosen: dict[tuple[int, int], _Connection] = {}
    for way in sorted(entries, key=lambda way: -net.lanes[way.via or way.lane].rank):
        chosen.setdefault((edge_index[net.lanes[way.lane].edge], edge_index[way.to_edge]), way)
    pairs = sorted(chosen)
    connections = [chosen[pair] for pair in pairs]

    lane_start, lane_points = _joined([_points(lane.shape) for lane in lanes])
    edge_start, edge_points = _joined([_points(lane.shape) for lane in middles])
    arrays: _Arrays = {
        "lane_edge": _ints(
            edge_index.get(edge_before.get(name, lane.edge), NONE) for name, lane in net.lanes.items()
        ),
        "lane_length": _floats(lane.length for lane in lanes),
        "lane_speed": _floats(lane.speed for lane in lanes),
        "lane_internal": np.array([lane.edge not in net.edges for lane in lanes], np.bool_),
        "lane_onward": _floats(onward.get(name, 0.0) for name in net.lanes),
        "lane_point_start": lane_start,
        "lane_points": lane_points,
        "edge_length": _floats(lane.length for lane in middles),
        "edge_speed": _floats(lane.speed for lane in middles),
        "edge_from": _ints(junction_index[edge.tail] for edge in edges),
        "edge_to": _ints(junction_index[edge.tip] for edge in edges),
        "edge_point_start": edge_start,
        "edge_points": edge_points,
        "junction_position": _floats(chain.from_iterable(net.junctions.values())).reshape(-1, 2),
        "connection_from": _ints(pair[0] for pair in pairs),
        "connection_to": _ints(pair[1] for pair in pairs),
        "connection_length": _floats(
            net.lanes[way.via].length + onward[way.via] if way.via else 0 for way in connections
        ),
        "connection_turn": _ints(way.turn for way in connections),
        "connection_signal": _ints(
            signal_start[signal_index[way.signal]] + way.link if way.signal and way.link >= 0 else NONE
            for way in connections
        ),
        "signal_start": signal_start,
    }
    return arrays, RoadIds(_numbered(net.lanes), edge_index, signal_index)


def _middle_lane(edge: _Edge) -> _Lane:
    """The middle one of the lanes that cars use, rather than of pavements and cycle lanes."""
    best = max(lane.rank for lane in edge.lanes)
    carriageway = [lane for lane in edge.lanes if lane.rank == best]
    return carriageway[(len(carriageway) - 1) // 2]


def _internal_lanes(
    net: _Net, entries: Sequence[_Connection], following: dict[str, str | None]
) -> tuple[dict[str, str], dict[str, float]]:
    """For each internal lane, the edge before its junction and the length of the internal lanes after it."""
    edge_before, onward = {}, {}
    for way in entries:
        crossed, lane = [], way.via
        while lane and lane not in crossed:
            crossed.append(lane)
            lane = following.get(lane)
        left = 0.0
        for lane in reversed(crossed):
            edge_before[lane], onward[lane] = net.lanes[way.lane].edge, left
            left += net.lanes[lane].length
    return edge_before, onward


def _signal_links(entries: Sequence[_Connection]) -> tuple[dict[str, int], Ints]:
    links: dict[str, int] = {}
    for way in entries:
        if way.signal and way.link >= 0:
            links[way.signal] = max(links.get(way.signal, 0), way.link + 1)
    return _numbered(links), np.cumsum([0, *links.values()], dtype=np.int64)


def _streets(net: _Net) -> _Arrays:
    """A line from junction to junction for each motor road; one for both directions."""
    roads = [edge for edge in net.edges.values() if any(lane.rank for lane in edge.lanes)]
    lines: dict[tuple[tuple[float, float], ...], None] = {}
    for edge in roads:
        line = tuple(dict.fromkeys([net.junctions[edge.tail], *_points(edge.shape), net.junctions[edge.tip]]))
        lines[min(line, line[::-1])] = None
    start, points = _joined(list(lines))
    ends = dict.fromkeys(net.junctions[end] for edge in roads for end in (edge.tail, edge.tip))
    return {
        "street_points": points.astype(np.float32),
        "street_start": start.astype(np.int32),
        "junctions": np.array(list(ends), np.float32).reshape(-1, 2),
    }


def _points(shape: str) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y, *_ in (point.split(",") for point in shape.split())]


def _joined(lines: Sequence[Sequence[tuple[float, float]]]) -> tuple[Ints, Floats]:
    points = _floats(chain.from_iterable(chain.from_iterable(lines))).reshape(-1, 2)
    return np.cumsum([0, *map(len, lines)], dtype=np.int64), points


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return dict(zip(names, count()))


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float64)
