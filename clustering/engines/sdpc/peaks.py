"""Density ρ, separation δ and the fitness F that SDPC elects by (eqs. 11 to 18)."""

import math

import numpy as np

from clustering.arrays import Floats, Ints, kernel
from clustering.view import View


def fitness(density: Floats, separation: Floats) -> Floats:
    """Eq. 18: F = 1 / (ρ δ). Lower is better, and a vehicle with no neighbour has ∞."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (density * separation)


def literal_peaks(view: View, rows: Ints) -> tuple[Floats, Floats]:
    """ρ and δ of `rows` by eqs. 11 to 17 as printed.

    Eqs. 13 and 14 sum the neighbour out, so Q_ij is one number q_i for every j. Eq. 16 is then
    (N − 1) exp(−(q_i / d_c)²), and eq. 17 is q_i.
    """
    tables, snapshot = view.neighbours, view.snapshot
    facing = np.column_stack([np.cos(snapshot.heading), np.sin(snapshot.heading)])
    squares = _speed_gaps(tables.start, tables.slot, snapshot.speed, facing, tables.heard_velocity)
    speed_spread = np.sqrt(squares / (tables.degree + 1))
    mean_distance = tables.sum(tables.distance) / (tables.degree + 1)
    similarity = tables.degree / len(view) / ((speed_spread + 0.1) * (mean_distance + 0.1))
    gaussian = -np.expm1(-(similarity**2) / 2)  # About 1e-9, where 1 - exp() would lose most digits.
    cutoff = (gaussian.max(initial=0) + gaussian.min(initial=1)) / 2 or 1.0
    return (len(view) - 1) * np.exp(-((gaussian[rows] / cutoff) ** 2)), gaussian[rows]


def pairwise_peaks(view: View, rows: Ints, max_speed: float) -> tuple[Floats, Floats]:
    """ρ and δ of `rows`, with our pairwise D_ij² = (d_ij / R)² + (‖v_i − v_j‖ / v_max)² in place of eq. 12.

    The cut-off (eq. 15) and ρ (eq. 16) run over neighbouring pairs, and δ (eq. 17) over all denser vehicles.
    """
    tables, snapshot = view.neighbours, view.snapshot
    own = np.hstack([snapshot.position / view.rules.range_m, snapshot.velocity / max_speed])
    squares = _link_squares(
        tables.start, tables.slot, tables.distance, own, tables.heard_velocity / max_speed, view.rules.range_m
    )
    extremes = (squares.min(), squares.max()) if len(squares) else (0.0, 0.0)
    cutoff = (_gaussian(extremes[0]) + _gaussian(extremes[1])) / 2 or 1.0
    return _peaks(tables.start, tables.other, squares, own, cutoff, rows)


@kernel
def _gaussian(square: float) -> float:
    """Eq. 11: Q from D²."""
    return 1 - math.exp(-square / 2)


@kernel
def _speed_gaps(start: Ints, slot: Ints, speed: Floats, facing: Floats, heard_velocity: Floats) -> Floats:
    """Eq. 13's Σ_j (v_i − v_j cos θ_ij)²."""
    total = np.zeros(len(speed))
    for row in range(len(speed)):
        for link in range(start[row], start[row + 1]):
            along = (
                heard_velocity[slot[link], 0] * facing[row, 0]
                + heard_velocity[slot[link], 1] * facing[row, 1]
            )
            total[row] += (speed[row] - along) ** 2
    return total


@kernel
def _link_squares(
    start: Ints, slot: Ints, distance: Floats, own: Floats, heard_velocity: Floats, range_m: float
) -> Floats:
    """D² of every link."""
    squares = np.empty(len(slot))
    scale = 1 / range_m
    for row in range(len(own)):
        u, v, w = own[row, 3], own[row, 4], own[row, 5]
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            far = np.uint64(slot[link])
            squares[link] = (distance[link] * scale) ** 2 + (
                (heard_velocity[far, 0] - u) ** 2
                + (heard_velocity[far, 1] - v) ** 2
                + (heard_velocity[far, 2] - w) ** 2
            )
    return squares


@kernel
def _peaks(
    start: Ints, other: Ints, squares: Floats, own: Floats, cutoff: float, rows: Ints
) -> tuple[Floats, Floats]:
    """Few vehicles stand for election at once, so each ρ is worked out only when something asks for it."""
    known = np.full(len(own), -1.0)

    def density(row: int) -> float:
        if known[row] < 0:
            total = 0.0
            for link in range(start[row], start[row + 1]):
                total += math.exp(-((_gaussian(squares[link]) / cutoff) ** 2))
            known[row] = total
        return float(known[row])

    def denser(one: int, than: int) -> bool:
        return (density(one), -one) > (known[than], -than)

    rho, delta = np.empty(len(rows)), np.empty(len(rows))
    for index in range(len(rows)):
        row = rows[index]
        rho[index] = density(row)
        nearest, farthest = math.inf, 0.0
        for link in range(start[row], start[row + 1]):
            if squares[link] < nearest and denser(other[link], row):
                nearest = squares[link]
        # A vehicle out of range has D > 1, so only then can one be nearer.
        for far in range(len(own) if nearest > 1 else 0):
            square = 0.0
            for axis in range(6):
                square += (own[far, axis] - own[row, axis]) ** 2
            farthest = max(farthest, square)
            if square < nearest and denser(far, row):
                nearest = square
        delta[index] = _gaussian(farthest if nearest == math.inf else nearest)
    return rho, delta
