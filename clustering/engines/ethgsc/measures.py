"""The four measures of a would-be head, and the grade that joins them (the paper's 3.2 and 3.3)."""

import math

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.engines.ethgsc.hypergraph import similarity
from clustering.links.graph import Links, Neighbours
from clustering.roads import RoadAhead

SPEED_REWARD = 0.01
"""δ, per second."""
_CRAWL_M_PER_S = 0.1
_POWER_STEPS = 200
_POWER_TOLERANCE = 1e-5


def speed_reward(tables: Neighbours, speed: Floats, threshold: float) -> Floats:
    """Eq. 13: δ within `threshold` of the neighbours' mean speed, −δ beyond it, and 0 with no neighbour."""
    return _speed_reward(tables.start, tables.slot, tables.heard_velocity, speed, threshold)


def eccentricity(cluster: Links, range_m: float) -> Floats:
    """Eq. 15 in our reading: the mean of u over a vehicle and its neighbours, which favours the centre.

    u is the unit principal eigenvector of one cluster's similarity matrix, found by power iteration.
    """
    principal = _principal(cluster.start, cluster.other, similarity(cluster.distance, range_m))
    return (principal + cluster.sum(principal[cluster.other])) / (cluster.degree + 1)


def lane_left(road: RoadAhead, rows: Ints) -> Floats:
    """Eq. 16's distance: what remains of the lane under the vehicle, even of one across a junction."""
    crossing = road.network.lane_length[road.lane[rows]] - road.lane_position[rows]
    return np.where(road.in_junction[rows], crossing, road.distance_to_junction[rows])


def predicted_lane_left(road: RoadAhead, rows: Ints, advance: Floats) -> Floats:
    """What remains of the lane that each vehicle is on after `advance` metres; 0 past its route's end.

    Eqs. 17 and 18 extend the present heading, so they can foresee no turn. We follow the route instead.
    """
    network, cursor, end = road.network, road.cursor[rows], road.end[rows]
    left = road.distance_to_junction[rows] - advance
    while len(passing := np.flatnonzero((left < 0) & (cursor + 1 < end))):
        before, after = road.route[cursor[passing]], road.route[cursor[passing] + 1]
        connection = network.connection(before, after)
        left[passing] += network.edge_length[after]
        left[passing[connection != NONE]] += network.connection_length[connection[connection != NONE]]
        cursor[passing] += 1
    return np.maximum(left, 0.0)


def time_to_leave(left: Floats, speed: Floats, cap_s: float) -> Floats:
    """Eq. 16, capped, or a stopped vehicle would always win."""
    return np.minimum(left / np.maximum(speed, _CRAWL_M_PER_S), cap_s)


def grey_grade(measures: Floats, weights: Floats, distinguishing: float) -> Floats:
    """Eq. 19 for one cluster's (4, N) measures: Γ = Σ w γ, with γ = ζ / (Δ + ζ).

    Δ is the shortfall from the best, scaled to run from 0 to 1. It is 0 for a measure on which all agree.
    """
    best = measures.max(axis=1, keepdims=True)
    span = best - measures.min(axis=1, keepdims=True)
    shortfall = (best - measures) / np.where(span > 1e-9, span, np.inf)
    grade: Floats = (weights[:, None] * distinguishing / (shortfall + distinguishing)).sum(axis=0)
    return grade / float(weights.sum())


@kernel
def _speed_reward(start: Ints, slot: Ints, heard_velocity: Floats, speed: Floats, threshold: float) -> Floats:
    heard_speed = np.empty(len(heard_velocity))
    for heard in range(len(heard_speed)):
        heard_speed[heard] = math.sqrt(
            heard_velocity[heard, 0] ** 2 + heard_velocity[heard, 1] ** 2 + heard_velocity[heard, 2] ** 2
        )
    reward = np.zeros(len(speed))
    for row in range(len(speed)):
        total, count = 0.0, start[row + 1] - start[row]
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            total += heard_speed[np.uint64(slot[link])]
        if count:
            reward[row] = SPEED_REWARD if abs(speed[row] - total / count) <= threshold else -SPEED_REWARD
    return reward


@kernel
def _principal(start: Ints, other: Ints, alike: Floats) -> Floats:
    count = len(start) - 1
    vector, product = np.full(count, 1 / math.sqrt(count)), np.empty(count)
    for _ in range(_POWER_STEPS):
        square = 0.0
        for row in range(count):
            total = vector[row]  # A vehicle's similarity to itself is 1.
            for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                total += alike[link] * vector[np.uint64(other[link])]
            product[row] = total
            square += total * total
        change, scale = 0.0, 1 / math.sqrt(square)
        for row in range(count):
            change = max(change, abs(product[row] * scale - vector[row]))
            vector[row] = product[row] * scale
        if change < _POWER_TOLERANCE:
            break
    return vector
