"""Swarm searches for the best of a set of 2-D points: the sparrow search, and particle swarm.

A searcher's fitness is that of the point nearest to it, and lower is better. A fitness of NaN means "not
worked out yet": the search returns that point at once, so that a caller with a costly fitness can fill it in
and repeat the search with the same seed.
"""

import math
from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats, Ints, kernel

_TINY = 1e-50
_INERTIA, _PULL = 0.729, 1.494


class Swarm(NamedTuple):
    population: int = 30
    iterations: int = 50
    tolerance: float = 1e-3
    """ε of the convergence test, relative to the best fitness."""
    patience: int = 5
    """For how many iterations the test must hold."""
    producer_share: float = 0.2
    scout_share: float = 0.1
    safety_threshold: float = 0.8


@kernel
def search(points: Floats, fitness: Floats, swarm: Swarm, sparrows: bool, rng: np.random.Generator) -> int:
    """The index of the best point found. The (M, 2) `points` must ascend in x."""
    field = _centred(points)
    size = swarm.population
    place, found = np.empty((size, 2)), np.empty(size, np.int64)  # Each searcher's best so far.
    for bird in range(size):
        place[bird, 0], place[bird, 1] = 2 * rng.random() - 1, 2 * rng.random() - 1
        found[bird] = _nearest(field, place[bird, 0], place[bird, 1])
    flight = np.zeros((size, 2, 2))  # A particle's offset from its best place, and its velocity.
    rank = np.arange(size)
    _sort(rank, found, fitness)
    calm = 0
    for _ in range(swarm.iterations):
        before = fitness[found[rank[0]]]
        if math.isnan(before) or calm == swarm.patience:
            break
        if sparrows:
            _move_sparrows(field, fitness, place, found, rank, swarm, rng)
        else:
            _move_particles(field, fitness, place, found, flight, rank[0], rng)
        _sort(rank, found, fitness)
        now = fitness[found[rank[0]]]
        calm = calm + 1 if now == before or abs(now - before) <= swarm.tolerance * abs(now) else 0  # Eq. 19
    return int(found[rank[0]])


@kernel
def produce(x: float, rank: int, iterations: int, safe: bool, alpha: float, normal: float) -> float:
    """SDPC's eq. 6, for one coordinate. `rank` counts from 1, and α is in (0, 1]."""
    return x * math.exp(-rank / (alpha * iterations)) if safe else x + normal


@kernel
def starve(x: float, worst: float, rank: int, normal: float) -> float:
    """Eq. 7 for the worse half of the flock, which flies off."""
    return normal * math.exp((worst - x) / (rank * rank))


@kernel
def scrounge(
    x: float, y: float, lead_x: float, lead_y: float, sign_x: float, sign_y: float
) -> tuple[float, float]:
    """Eq. 7 for the others, which land by the best producer. With A = the signs, A⁺ = Aᵀ / 2."""
    step = (abs(x - lead_x) * sign_x + abs(y - lead_y) * sign_y) / 2
    return lead_x + step, lead_y + step


@kernel
def scout(x: float, best: float, worst: float, is_best: bool, lead: float, beta: float, k: float) -> float:
    """Eq. 8. `lead` is |f_i − f_w|, taken absolute so that the denominator cannot vanish."""
    return x + k * abs(x - worst) / (lead + _TINY) if is_best else best + beta * abs(x - best)


@kernel
def _move_sparrows(
    field: Floats,
    fitness: Floats,
    place: Floats,
    found: Ints,
    rank: Ints,
    swarm: Swarm,
    rng: np.random.Generator,
) -> None:
    size = len(rank)
    producers = max(1, int(size * swarm.producer_share + 0.5))
    worst_x, worst_y, worst = place[rank[-1], 0], place[rank[-1], 1], fitness[found[rank[-1]]]
    safe = rng.random() < swarm.safety_threshold
    best = rank[0]
    lead_x, lead_y = place[best, 0], place[best, 1]
    for turn in range(size + int(size * swarm.scout_share + 0.5)):
        bird = rank[turn] if turn < size else int(rng.random() * size)
        x, y, normal = place[bird, 0], place[bird, 1], rng.standard_normal()
        if turn < producers:
            alpha = 1 - rng.random()
            x = produce(x, turn + 1, swarm.iterations, safe, alpha, normal)
            y = produce(y, turn + 1, swarm.iterations, safe, alpha, normal)
        elif turn >= size:
            own, k = fitness[found[bird]], 2 * rng.random() - 1
            is_best, lead = own == fitness[found[best]], abs(own - worst) if own != worst else 0.0
            x = scout(x, place[best, 0], worst_x, is_best, lead, normal, k)
            y = scout(y, place[best, 1], worst_y, is_best, lead, rng.standard_normal(), k)
        elif 2 * (turn + 1) > size:
            x, y = starve(x, worst_x, turn + 1, normal), starve(y, worst_y, turn + 1, normal)
        else:
            sign_x, sign_y = math.copysign(1, normal), math.copysign(1, rng.random() - 0.5)
            x, y = scrounge(x, y, lead_x, lead_y, sign_x, sign_y)
        _visit(field, fitness, place, found, bird, x, y)
        if _better(fitness, found[bird], found[best]):
            best = bird
        if turn < producers:
            lead_x, lead_y = place[best, 0], place[best, 1]


@kernel
def _move_particles(
    field: Floats,
    fitness: Floats,
    place: Floats,
    found: Ints,
    flight: Floats,
    best: int,
    rng: np.random.Generator,
) -> None:
    now = np.empty(2)
    for bird in range(len(found)):
        for axis in range(2):
            offset, velocity = flight[bird, 0, axis], flight[bird, 1, axis]
            at = place[bird, axis] + offset
            pull = rng.random() * -offset + rng.random() * (place[best, axis] - at)
            flight[bird, 1, axis] = _INERTIA * velocity + _PULL * pull
            now[axis] = min(max(at + flight[bird, 1, axis], -1.0), 1.0)
        _visit(field, fitness, place, found, bird, now[0], now[1])
        for axis in range(2):
            flight[bird, 0, axis] = now[axis] - place[bird, axis]


@kernel
def _visit(field: Floats, fitness: Floats, place: Floats, found: Ints, bird: int, x: float, y: float) -> None:
    """Move a searcher's best place here, unless it is worse."""
    x, y = min(max(x, -1.0), 1.0), min(max(y, -1.0), 1.0)
    point = _nearest(field, x, y)
    if not _better(fitness, found[bird], point):
        place[bird, 0], place[bird, 1], found[bird] = x, y, point


@kernel
def _better(fitness: Floats, one: int, other: int) -> bool:
    """An unknown fitness comes first, so that it rises to the top and is asked for."""
    return bool(
        fitness[one] < fitness[other] or (math.isnan(fitness[one]) and not math.isnan(fitness[other]))
    )


@kernel
def _sort(rank: Ints, found: Ints, fitness: Floats) -> None:
    """Insertion sort, as the order changes little from one iteration to the next."""
    for end in range(1, len(rank)):
        bird, place = rank[end], end
        while place and _better(fitness, found[bird], found[rank[place - 1]]):
            rank[place] = rank[place - 1]
            place -= 1
        rank[place] = bird


@kernel
def _centred(points: Floats) -> Floats:
    """Scale each axis to [−1, 1], because eqs. 6 and 7 pull sparrows towards the origin."""
    field = np.zeros((len(points), 2))
    for axis in range(2):
        low, high = math.inf, -math.inf
        for point in range(len(points)):
            low, high = min(low, points[point, axis]), max(high, points[point, axis])
        if high > low:
            for point in range(len(points)):
                field[point, axis] = 2 * (points[point, axis] - low) / (high - low) - 1
    return field


@kernel
def _nearest(field: Floats, x: float, y: float) -> int:
    """Sweep outwards in x from the searcher until no point can be nearer."""
    middle, span = 0, len(field)
    while span > 1:
        half = span // 2
        middle += half * (field[middle + half, 0] <= x)
        span -= half
    best, nearest = math.inf, middle
    for point, stop, step in ((middle, -1, -1), (middle + 1, len(field), 1)):
        while point != stop and (field[point, 0] - x) ** 2 <= best:
            square = (field[point, 0] - x) ** 2 + (field[point, 1] - y) ** 2
            if square < best or (square == best and point < nearest):
                best, nearest = square, point
            point += step
    return nearest
