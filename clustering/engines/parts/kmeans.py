"""Seeded k-means in any dimension. Compiled here, because importing scikit-learn takes longer than a run."""

import math
from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats, Ints, kernel
from clustering.nearest import nearest, plain_copy, squares_from


class Partition(NamedTuple):
    labels: Ints
    """(N,) each point's nearest centre. A label goes unused only if too few points are distinct."""
    centres: Floats
    """(K, D)"""
    inertia: float
    """The sum of squared distances from the points to their centres."""


def kmeans(
    points: Floats, k: int, rng: np.random.Generator, starts: int = 1, iterations: int = 100
) -> Partition:
    """The best of `starts` runs on (N, D) points. There are fewer than `k` centres if few points differ."""
    points = plain_copy(points)
    runs = (lloyd(points, points[seed_rows(points, k, rng)], iterations) for _ in range(starts))
    return min(runs, key=lambda run: run.inertia)


def seed_rows(points: Floats, k: int, rng: np.random.Generator, trials: int | None = None) -> Ints:
    """k-means++: the rows of up to `k` distinct points, each drawn by its squared distance from the others.

    Each is the best of `trials` draws: by default 2 + ln k, and 1 for the original method.
    """
    k = min(k, len(points))
    if k < 1:
        return np.empty(0, np.int64)
    return _seed(plain_copy(points.T), rng.random((k, trials or 2 + int(math.log(k)))))


def lloyd(points: Floats, centres: Floats, iterations: int = 100, guess: Ints | None = None) -> Partition:
    """Move the centres to their points' means until no label changes. An idle one takes an outlier.

    A (N,) `guess` of the labels spares trying every centre for every point. It affects only ties.
    """
    points, centres = plain_copy(points), plain_copy(centres)
    if guess is None:
        labels, square = nearest(points, centres)
    else:
        labels, square = guess.clip(0, len(centres) - 1), np.empty(len(points))
        _relabel(points, centres, centres[:, 0].argsort(kind="stable"), labels, square)
    for _ in range(iterations if len(points) else 0):
        _move_centres(points, centres, labels, square)
        if not _relabel(points, centres, centres[:, 0].argsort(kind="stable"), labels, square):
            break
    return Partition(labels, centres, float(square.sum()))


@kernel
def _seed(columns: Floats, draws: Floats) -> Ints:
    count = columns.shape[1]
    rows, centre = np.empty(len(draws), np.int64), np.empty(len(columns))
    least, square, best = np.full(count, np.inf), np.empty(count), np.empty(count)
    cumulative = np.arange(1.0, count + 1)
    for chosen in range(len(draws)):
        if not cumulative[-1] > 0:
            return rows[:chosen]
        lowest = np.inf
        for trial in range(draws.shape[1] if chosen else 1):
            row, target = 0, draws[chosen, trial] * cumulative[-1]
            while row < count - 1 and cumulative[row] <= target:
                row += 1
            for axis in range(len(columns)):
                centre[axis] = columns[axis, row]
            squares_from(columns, centre, square)
            inertia = 0.0
            for point in range(count):
                inertia += min(square[point], least[point])
            if trial == 0 or inertia < lowest:
                lowest, rows[chosen] = inertia, row
                best, square = square, best
        total = 0.0
        for point in range(count):
            least[point] = min(best[point], least[point])
            total += least[point]
            cumulative[point] = total
    return rows


@kernel
def _move_centres(points: Floats, centres: Floats, labels: Ints, square: Floats) -> None:
    totals, sizes = np.zeros(centres.shape), np.zeros(len(centres), np.int64)
    for point in range(len(points)):
        sizes[labels[point]] += 1
        for axis in range(points.shape[1]):
            totals[labels[point], axis] += points[point, axis]
    for centre in range(len(centres)):
        if sizes[centre]:
            for axis in range(points.shape[1]):
                centres[centre, axis] = totals[centre, axis] / sizes[centre]
            continue
        outlier = 0
        for point in range(len(points)):
            if square[point] > square[outlier]:
                outlier = point
        if square[outlier] > 0:
            square[outlier] = 0.0
            for axis in range(points.shape[1]):
                centres[centre, axis] = points[outlier, axis]


@kernel
def _square(points: Floats, point: int, centres: Floats, centre: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[point, axis] - centres[centre, axis]) ** 2
    return total


@kernel
def _relabel(points: Floats, centres: Floats, order: Ints, labels: Ints, square: Floats) -> int:
    """How many points changed centre. One that is d from its own need only try those within 2d of that.

    `order` lines the centres up along the first axis, so that each looks for those only in its own strip.
    """
    first, following = np.full(len(centres), -1), np.empty(len(points), np.int64)
    reach = np.zeros(len(centres))
    for point in range(len(points)):
        own = labels[point]
        following[point], first[own] = first[own], point
        square[point] = _square(points, point, centres, own)
        reach[own] = max(reach[own], 4 * square[point])
    rivals, gaps = np.empty(len(centres), np.int64), np.empty(len(centres))
    changed = 0
    for rank in range(len(order)):
        own, found = order[rank], 0
        for step in (-1, 1):
            at = rank + step
            while 0 <= at < len(order) and (centres[order[at], 0] - centres[own, 0]) ** 2 < reach[own]:
                rivals[found], gaps[found] = order[at], _square(centres, own, centres, order[at])
                found += gaps[found] < reach[own]
                at += step
        point = first[own]
        while point >= 0:
            bound = 4 * square[point]
            for place in range(found):
                if gaps[place] < bound:
                    rival, best = rivals[place], labels[point]
                    tried = _square(points, point, centres, rival)
                    if tried < square[point] or (tried == square[point] and rival < best != own):
                        square[point], labels[point] = tried, rival
            changed += labels[point] != own
            point = following[point]
    return changed
