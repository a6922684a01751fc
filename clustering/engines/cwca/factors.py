"""The factors of a head's weight, eqs. 2 to 24."""

from typing import NamedTuple

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.view import AIRBORNE, View

_GRAVITY = 9.81


class Factors(NamedTuple):
    """For each candidate. A partition of one has 0 for all that compare it with others."""

    connectivity: Floats
    """f_C, eq. 2: the share of its partition that it hears."""
    energy: Floats
    """f_E, eq. 3: the share of its battery that is left."""
    velocity: Floats
    """f_v, eq. 15."""
    acceleration: Floats
    """f_a, eq. 21, with a_j where eqs. 17 and 18 print v_j."""
    errors: Floats
    """f_EPR, eq. 23; 0 on the disc."""
    distance: Floats
    """f_D, eq. 24."""


class PowerDraw(NamedTuple):
    link_w: float
    sensor_w: float
    b1: float
    b2: float


class Condition:
    """What a node tracks of itself: acceleration and battery. v_max and a_max are the highest seen so far."""

    def __init__(self, battery_j: float, draw: PowerDraw) -> None:
        self._battery_j, self._draw = battery_j, draw
        self._used_j: Floats = np.empty(0)
        self._velocity: Floats = np.empty((0, 3))
        self._acceleration: Floats = np.empty((0, 3))
        self._most_speed = self._most_acceleration = 1e-9

    def update(self, view: View) -> None:
        """Eq. 4, over the interval that has just ended."""
        snapshot, interval_s = view.snapshot, view.rules.interval_s
        known = snapshot.previous_row != NONE
        change = snapshot.velocity - snapshot.carry(self._velocity, 0.0)
        self._velocity, self._acceleration = snapshot.velocity, change * known[:, None] / interval_s
        acceleration = _length(self._acceleration)
        self._most_speed = float(snapshot.speed.max(initial=self._most_speed))
        self._most_acceleration = float(acceleration.max(initial=self._most_acceleration))
        power_w = self._draw.link_w * _link_weights(
            snapshot.position, view.previous_head, float(view.rules.range_m)
        )
        power_w += self._draw.sensor_w
        if AIRBORNE in snapshot.columns:
            flight_w = flight_power_w(snapshot.speed, acceleration, self._draw.b1, self._draw.b2)
            power_w += snapshot[AIRBORNE] * flight_w
        self._used_j = snapshot.carry(self._used_j, 0.0) + known * power_w * interval_s

    def factors(self, view: View, rows: Ints, labels: Ints) -> Factors:
        """For `rows`, which are whole partitions in order of their `labels`."""
        tables, label_of = view.neighbours, np.full(len(view), NONE)
        label_of[rows] = labels
        _, first, group, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
        others = np.maximum(sizes[group] - 1, 1)
        heard, total_m, widest_m = _survey(
            tables.start,
            tables.other,
            view.snapshot.position[rows],
            rows,
            label_of,
            np.append(first, len(rows)),
        )

        def unlike_others(vectors: Floats) -> Floats:
            """Eqs. 11 to 14 and 16 to 19: the length of the mean difference."""
            own = vectors[rows]
            return _length(sizes[group, None] * own - np.add.reduceat(own, first)[group]) / others

        rate = tables.hello_error_rate
        return Factors(
            heard / others,
            np.maximum(1 - self._used_j[rows] / self._battery_j, 0),
            unlike_others(self._velocity) / self._most_speed,
            unlike_others(self._acceleration) / self._most_acceleration,
            np.zeros(len(rows)) if rate is None else rate[rows],
            total_m / others / np.maximum(widest_m[group], 1e-9),
        )


def flight_power_w(speed: Floats, acceleration: Floats, b1: float, b2: float) -> Floats:
    """Eq. 6, per second. It is a fixed wing's, so speeds count as at least 1 m/s."""
    speed = np.maximum(speed, 1.0)
    return np.asarray(b1 * speed**3 + b2 / speed * (1 + (acceleration / _GRAVITY) ** 2))


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


@kernel
def _link_weights(position: Floats, head: Ints, range_m: float) -> Floats:
    """Eq. 5, over the links between heads and members. Ours: w_ij grows with the squared distance, to 1."""
    total = np.zeros(len(head))
    for row in range(len(head)):
        if head[row] >= 0:
            square = 0.0
            for axis in range(3):
                square += (position[row, axis] - position[head[row], axis]) ** 2
            weight = min(square / range_m**2, 1.0)
            total[row] += weight
            total[head[row]] += weight
    return total


@kernel
def _survey(
    start: Ints, other: Ints, position: Floats, rows: Ints, label_of: Ints, first: Ints
) -> tuple[Floats, Floats, Floats]:
    """Each candidate's neighbours in its partition and summed distance to it; each partition's diameter."""
    heard, total, widest = np.zeros(len(rows)), np.zeros(len(rows)), np.zeros(len(first) - 1)
    for group in range(len(widest)):
        for one in range(first[group], first[group + 1]):
            for link in range(start[rows[one]], start[rows[one] + 1]):
                heard[one] += label_of[other[link]] == label_of[rows[one]]
            for two in range(first[group], one):
                square = 0.0
                for axis in range(3):
                    square += (position[one, axis] - position[two, axis]) ** 2
                total[one] += square**0.5
                total[two] += square**0.5
                widest[group] = max(widest[group], square**0.5)
    return heard, total, widest
