"""Where each cluster's roadside unit goes (the paper's 3.1.2)."""

import heapq

import numpy as np

from clustering.arrays import Floats, Ints, kernel
from clustering.engines.ethgsc.cluster_graph import links_within
from clustering.links.graph import Links

# Added to every link, so that none has length 0 and a vehicle exactly in line is not needed as a relay.
_HOP_M = 1e-6
_EQUAL_M = 1e-9


def site_roadside_units(links: Links, position: Floats, labels: Ints, sources: int) -> Floats:
    """(K, 3) where each cluster's vehicle of highest betweenness is; of equals, the nearest the centroid."""
    sites = np.empty((labels.max() + 1, 3))
    for label in range(len(sites)):
        rows = np.flatnonzero(labels == label)
        centrality = betweenness(links_within(links, labels, rows), sources)
        leaders = position[rows[centrality >= centrality.max() * (1 - 1e-9)]]
        sites[label] = leaders[np.argmin(((leaders - position[rows].mean(axis=0)) ** 2).sum(axis=1))]
    return sites


def betweenness(links: Links, sources: int) -> Floats:
    """Eq. 12 over ordered pairs, by Brandes's method, with distance as the length of a link.

    Past `sources` vehicles it is estimated from that many, spread evenly, to keep the cost linear.
    """
    count = len(links.degree)
    sampled = min(sources, count)
    origins = np.arange(sampled) * count // sampled
    return _dependencies(links.start, links.other, links.distance + _HOP_M, origins) * count / sampled


@kernel
def _dependencies(start: Ints, other: Ints, length: Floats, origins: Ints) -> Floats:
    total = np.zeros(len(start) - 1)
    for origin in origins:
        order, way, paths = _shortest_paths(start, other, length, origin)
        dependency = np.zeros(len(total))
        for place in range(len(order) - 1, 0, -1):
            row = order[place]
            for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                far = np.uint64(other[link])
                if abs(way[row] + length[link] - way[far]) <= _EQUAL_M:
                    dependency[row] += paths[row] / paths[far] * (1 + dependency[far])
            total[row] += dependency[row]
    return total


@kernel
def _shortest_paths(start: Ints, other: Ints, length: Floats, origin: int) -> tuple[Ints, Floats, Floats]:
    """Dijkstra's method: the vehicles reached, nearest first, and each one's distance and number of paths."""
    count = len(start) - 1
    order, reached = np.empty(count, np.int64), 0
    way, paths = np.full(count, np.inf), np.zeros(count)
    way[origin], paths[origin] = 0.0, 1.0
    waiting = [(0.0, origin)]
    while waiting:
        so_far, row = heapq.heappop(waiting)
        if so_far > way[row]:
            continue
        order[reached] = row
        reached += 1
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far, through = np.uint64(other[link]), so_far + length[link]
            if through < way[far] - _EQUAL_M:
                way[far], paths[far] = through, paths[row]
                heapq.heappush(waiting, (through, other[link]))
            elif through <= way[far] + _EQUAL_M:
                paths[far] += paths[row]
    return order[:reached], way, paths
