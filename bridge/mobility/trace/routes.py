"""The road ahead in a trace: the edges that each vehicle goes on to drive."""

import functools
import heapq
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from bridge.mobility.trace.recording import Recording
from bridge.mobility.trace.spool import Records
from bridge.scenarios.road_network import load_road_ids, load_road_network
from clustering.arrays import NONE
from clustering.errors import InputError
from clustering.roads import RoadAhead, RoutePool
from clustering.snapshot import Snapshot

_LONGEST_DETOUR_M = 3000.0


class Routes:
    def __init__(self, net_file: Path, recording: Recording) -> None:
        self._net_file, self._recording = net_file, recording
        self._network = load_road_network(net_file)
        places = load_road_ids(net_file).lanes
        self._lane = np.array([places.get(name, NONE) for name in recording.names["lane"]], np.int64)
        edges = np.arange(len(self._network.edge_length) + 1)
        self._first_connection = np.searchsorted(self._network.connection_from, edges).tolist()
        self._routes: dict[int, array[int]] = defaultdict(lambda: array("i"))
        self._last_lane = np.full(len(recording.final_ms), NONE)
        self._last_angle = np.zeros(len(recording.final_ms))
        self._pool = RoutePool()
        self._way = functools.lru_cache(2**14)(self._shortest_way)

    def extend(self, records: Records) -> None:
        """Add the edges of a window, by vehicle and time, and note in `entered` how far each record is."""
        ids, lane = records["id"], self._lane[records["lane"]]
        edge = self._network.lane_edge[lane]
        if (unknown := (lane == NONE) | (edge == NONE)).any():
            raise InputError(
                f"The lane {self._recording.names['lane'][records['lane'][unknown.argmax()]]!r} of "
                f"{self._recording.file.path} is not in {self._net_file}. Give the network of the trace."
            )
        opens = np.diff(ids, prepend=-1) != 0
        changes = opens | (np.diff(edge, prepend=NONE) != 0)
        angle_before = np.where(opens, self._last_angle[ids], np.roll(records["angle"], 1))
        turned_back = np.cos(np.radians(records["angle"] - angle_before)) < 0.9
        turning = (
            turned_back | self._network.lane_internal[np.where(opens, self._last_lane[ids], np.roll(lane, 1))]
        )
        places = map(self._enter, ids[changes].tolist(), edge[changes].tolist(), turning[changes].tolist())
        records["entered"] = np.fromiter(places, np.int64)[np.cumsum(changes) - 1]
        closes = np.append(opens[1:], True)
        self._last_lane[ids[closes]], self._last_angle[ids[closes]] = lane[closes], records["angle"][closes]

    def ahead(self, snapshot: Snapshot, records: Records) -> RoadAhead:
        """`records` are those of the snapshot's rows."""
        newcomers = np.flatnonzero(snapshot.previous_row == NONE)
        routes = [self._whole_route(vehicle) for vehicle in records["id"][newcomers].tolist()]
        pool, start, end = self._pool.advance(snapshot, newcomers, routes)
        lane = np.where(records["parked"], NONE, self._lane[records["lane"]])
        return RoadAhead(
            self._network, lane, np.nan_to_num(records["pos"]), pool, start + records["entered"], end
        )

    def _enter(self, vehicle: int, edge: int, turning: bool) -> int:
        route, tail, tip = self._routes[vehicle], self._network.edge_from, self._network.edge_to
        if not route:
            route.append(edge)
        elif edge != (last := route[-1]):
            overtaking = not turning and tail[edge] == tip[last] and tip[edge] == tail[last]
            if not overtaking:
                route.extend(self._way(last, edge))
        return len(route) - 1

    def _shortest_way(self, start: int, goal: int) -> tuple[int, ...]:
        """The edges after `start` up to `goal`: a short edge can be driven between two records."""
        queue: list[tuple[float, int, tuple[int, ...]]] = [(0.0, start, ())]
        reached = {start}
        while queue and queue[0][0] < _LONGEST_DETOUR_M:
            length, edge, way = heapq.heappop(queue)
            for onward in self._successors(edge):
                if onward == goal:
                    return (*way, goal)
                if onward not in reached:
                    reached.add(onward)
                    heapq.heappush(
                        queue, (length + self._network.edge_length[onward], onward, (*way, onward))
                    )
        return (goal,)

    def _successors(self, edge: int) -> list[int]:
        first, last = self._first_connection[edge : edge + 2]
        edges: list[int] = self._network.connection_to[first:last].tolist()
        return edges

    def _whole_route(self, vehicle: int) -> list[int]:
        """A vehicle that is last seen inside a junction gets the edge that starts where its lane leads."""
        network, route, lane = self._network, self._routes[vehicle].tolist(), self._last_lane[vehicle]
        if network.lane_internal[lane] and (onward := self._successors(route[-1])):
            end = network.lane_points[network.lane_point_start[lane + 1] - 1]
            gaps = np.hypot(*(network.edge_points[network.edge_point_start[onward]] - end).T)
            route.append(onward[abs(gaps - network.lane_onward[lane]).argmin()])
        return route
