"""Spectral clustering of a sparse weighted graph, with the number of clusters from the eigengap."""

import functools

import numpy as np
from threadpoolctl import ThreadpoolController

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.engines.parts.kmeans import kmeans
from clustering.links.graph import Links


def eigengap_labels(
    links: Links, weight: Floats, position: Floats, block: int, rng: np.random.Generator
) -> Ints:
    """(N,) labels, NONE without a link. The links are symmetric and their (L,) weights positive.

    The spectrum is taken piece by piece: a connected component, or a part of at most `block` vehicles.
    """
    labels, count = np.full(len(position), NONE), 0
    with one_thread().limit(limits=1):
        for rows in pieces(links, weight, position, block):
            found = _split_at_eigengap(adjacency(links, weight, rows), rng) if len(rows) > 3 else 0
            labels[rows] = count + found
            count += int(np.max(found)) + 1
    return labels


def pieces(links: Links, weight: Floats, position: Floats, block: int) -> list[Ints]:
    """The rows of each component of two or more. One above `block` is cut where it is thinnest, and again."""
    done, waiting = [], [np.arange(len(position))]
    place = np.full(len(position), NONE)
    while waiting:
        order, ends = _components(links.start, links.other, waiting.pop(), place)
        for first, end in zip([0, *ends.tolist()], ends.tolist(), strict=False):
            rows = order[first:end]
            if len(rows) > block:
                points = position[rows]
                rows = rows[np.argsort(points[:, np.argmax(np.ptp(points, axis=0))], kind="stable")]
                cut = _thinnest(links.start, links.other, weight, rows, place)
                waiting += [rows[:cut], rows[cut:]]
            elif len(rows) > 1:
                done.append(np.sort(rows))
    return done


def adjacency(links: Links, weight: Floats, rows: Ints) -> Floats:
    """The dense weights among a few ascending `rows`."""
    return _adjacency(links.start, links.other, weight, frozen(rows.view()))


@functools.cache
def one_thread() -> ThreadpoolController:
    """More threads would round differently from machine to machine, and spin beside the simulator."""
    return ThreadpoolController()


def _split_at_eigengap(weights: Floats, rng: np.random.Generator) -> Ints:
    """k = argmax of λ_(k+1) − λ_k for L = I − D^−½ A D^−½, up to n / 2; then k-means on the unit rows."""
    scale = weights.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(-weights * scale * scale[:, None])
    k = int(np.argmax(np.diff(values[: len(values) // 2 + 1]))) + 1
    if k == 1:
        return np.zeros(len(values), np.int64)
    leading = vectors[:, :k]
    return kmeans(leading / np.linalg.norm(leading, axis=1, keepdims=True), k, rng).labels


@kernel
def _components(start: Ints, other: Ints, rows: Ints, place: Ints) -> tuple[Ints, Ints]:
    """`rows`, component after component, and where each ends. `place` is scratch space, all NONE."""
    order, ends = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for row in rows:
        place[row] = 0
    queued = done = count = 0
    for seed in rows:
        if place[seed] == NONE:
            continue
        order[queued], place[seed] = seed, NONE
        queued += 1
        while done < queued:
            for link in range(start[order[done]], start[order[done] + 1]):
                if place[other[link]] != NONE:
                    order[queued], place[other[link]] = other[link], NONE
                    queued += 1
            done += 1
        ends[count] = queued
        count += 1
    return order, ends[:count]


@kernel
def _thinnest(start: Ints, other: Ints, weight: Floats, rows: Ints, place: Ints) -> int:
    """Where, in the middle half of the ordered `rows`, a cut severs the least weight for its two sizes."""
    count = len(rows)
    for index in range(count):
        place[rows[index]] = index
    severed, least, best = 0.0, np.inf, count // 2
    for cut in range(1, count - max(count // 4, 1) + 1):
        for link in range(start[rows[cut - 1]], start[rows[cut - 1] + 1]):
            far = place[other[link]]
            severed += weight[link] * ((far >= cut) - ((far != NONE) & (far < cut)))
        if cut >= count // 4 and severed / (cut * (count - cut)) < least:
            least, best = severed / (cut * (count - cut)), cut
    for row in rows:
        place[row] = NONE
    return best


@kernel
def _adjacency(start: Ints, other: Ints, weight: Floats, rows: Ints) -> Floats:
    dense = np.zeros((len(rows), len(rows)))
    for near in range(len(rows)):
        far = 0
        for link in range(start[rows[near]], start[rows[near] + 1]):
            while far < len(rows) - 1 and rows[far] < other[link]:
                far += 1
            if rows[far] == other[link]:
                dense[near, far] = weight[link]
    return dense
