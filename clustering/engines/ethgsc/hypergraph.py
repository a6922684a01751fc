"""The weighted hypergraph of the vehicles, and its spectrum by the eigen-trick (the paper's 3.1.1)."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.engines.parts.spectral import one_thread
from clustering.links.graph import Links

DENSE_LIMIT = 600
"""Hyperedges in one connected group, above which its eigenproblem is solved without forming the matrix."""


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """N vehicles and E hyperedges, with an entry for each 1 of the incidence matrix H, sorted by vehicle."""

    vehicle: Ints
    hyperedge: Ints
    weight: Floats
    """(E,) w"""

    @functools.cached_property
    def normalised(self) -> Floats:
        """The entries of B = D_v^-½ H W^½ D_e^-½, so that L_v = I − B Bᵀ and L_e = I − Bᵀ B."""
        weight = self.weight[self.hyperedge]
        vertex_degree, edge_degree = np.bincount(self.vehicle, weight), np.bincount(self.hyperedge)
        entries: Floats = np.sqrt(weight / (vertex_degree[self.vehicle] * edge_degree[self.hyperedge]))
        return entries


class _Eigenpair(NamedTuple):
    small: bool
    value: float
    rows: Ints
    vector: Floats


def similarity(distance: Floats, range_m: float) -> Floats:
    """s = exp(−d² / 2σ²), with σ half the range."""
    return np.exp(-2 * (distance / range_m) ** 2)


def covering_sample(links: Links, position: Floats) -> Ints:
    """Vehicles whose neighbourhoods hold everyone: the next is the uncovered one farthest from the rest."""
    return _farthest_first(links.start, links.other, position)


def build_hypergraph(links: Links, centres: Ints, range_m: float) -> Hypergraph:
    """A hyperedge per centre, of it and its neighbours, weighted by their mean similarity to it."""
    edges = np.arange(len(centres))
    edge_of = np.full(len(links.degree), NONE)
    edge_of[centres] = edges
    link = np.flatnonzero(edge_of[links.owner] != NONE)
    vehicle = np.concatenate((centres, links.other[link]))
    hyperedge = np.concatenate((edges, edge_of[links.owner[link]]))
    alike = np.concatenate((np.ones(len(centres)), similarity(links.distance[link], range_m)))
    order = np.argsort(vehicle, kind="stable")
    return Hypergraph(
        vehicle[order], hyperedge[order], np.bincount(hyperedge, alike) / np.bincount(hyperedge)
    )


def eigen_trick(graph: Hypergraph, wanted: int, small_group: float = 0) -> tuple[Floats, Floats]:
    """Up to `wanted` of the lowest λ < 1 of L_v, and (N, wanted) eigenvectors x = B y / √(1 − λ) from L_e's.

    λ = 0 occurs once per connected group, so each is solved alone and the larger comes first. A group of
    fewer than `small_group` vehicles comes after all others, or each stray car would use up a cluster.
    """
    group = _connected_groups(graph.vehicle, graph.hyperedge, len(graph.weight))[graph.hyperedge]
    size = np.bincount(group[np.diff(graph.vehicle, prepend=NONE) > 0])
    found: list[_Eigenpair] = []
    for chosen in np.argsort(-size, kind="stable")[: min(wanted, np.count_nonzero(size))]:
        small = bool(size[chosen] < small_group)
        if small and sum(not pair.small for pair in found) >= wanted:
            break
        entries = np.flatnonzero(group == chosen)
        rows, values, vectors = _solve_group(graph, entries, wanted)
        found += [
            _Eigenpair(small, value, rows, vector) for value, vector in zip(values, vectors.T, strict=True)
        ]
    lowest = sorted(found, key=lambda pair: (pair.small, pair.value))[:wanted]
    embedding = np.zeros((graph.vehicle[-1] + 1, len(lowest)))
    for column, pair in enumerate(lowest):
        embedding[pair.rows, column] = pair.vector
    return np.array([pair.value for pair in lowest]), embedding


def _solve_group(graph: Hypergraph, entries: Ints, wanted: int) -> tuple[Ints, Floats, Floats]:
    """One group's rows, its ascending λ, and its vertex eigenvectors. Bᵀ B has the eigenvalues 1 − λ."""
    rows, vehicle = np.unique(graph.vehicle[entries], return_inverse=True)
    edges, hyperedge = np.unique(graph.hyperedge[entries], return_inverse=True)
    normalised = graph.normalised[entries]
    if len(edges) <= max(DENSE_LIMIT, 2 * wanted):
        with one_thread().limit(limits=1):
            strength, vectors = np.linalg.eigh(_gram(vehicle, hyperedge, normalised, len(edges)))
    else:
        strength, vectors = _lanczos(vehicle, hyperedge, normalised, wanted)
    kept = np.flatnonzero(strength > 1e-9)[::-1][:wanted]
    values = np.maximum(1 - strength[kept], 0.0)
    values[0] = 0.0  # Exactly, or rounding would put the groups in order.
    scaled = np.ascontiguousarray(vectors[:, kept] / np.sqrt(strength[kept]))
    return rows, values, _product(vehicle, hyperedge, normalised, scaled)


def _lanczos(vehicle: Ints, hyperedge: Ints, normalised: Floats, wanted: int) -> tuple[Floats, Floats]:
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import aslinearoperator, eigsh

    incidence = aslinearoperator(csr_array((normalised, (vehicle, hyperedge))))
    first_guess = np.random.default_rng(0).uniform(0.5, 1.5, incidence.shape[1])
    with ThreadpoolController().limit(limits=1):  # A new one, because SciPy brings its own BLAS.
        strength, vectors = eigsh(incidence.T @ incidence, wanted, which="LA", v0=first_guess, tol=1e-9)
    return strength, vectors


@kernel
def _farthest_first(start: Ints, other: Ints, position: Floats) -> Ints:
    count = len(position)
    centres, found = np.empty(count, np.int64), 0
    uncovered, square, covered = np.arange(count), np.full(count, np.inf), np.zeros(count, np.bool_)
    centre = 0
    while count:
        centres[found], covered[centre] = centre, True
        found += 1
        for link in range(start[centre], start[centre + 1]):
            covered[other[link]] = True
        left, farthest = 0, NONE
        for place in range(count):
            row = uncovered[place]
            if not covered[row]:
                gap = 0.0
                for axis in range(3):
                    gap += (position[row, axis] - position[centre, axis]) ** 2
                square[row] = min(square[row], gap)
                if farthest == NONE or square[row] > square[farthest]:
                    farthest = row
                uncovered[left] = row
                left += 1
        count, centre = left, farthest
    return centres[:found]


@kernel
def _connected_groups(vehicle: Ints, hyperedge: Ints, count: int) -> Ints:
    """For each hyperedge, the lowest one that a chain of shared vehicles joins it to."""
    parent = np.arange(count)
    for entry in range(1, len(vehicle)):
        if vehicle[entry] == vehicle[entry - 1]:
            one, another = hyperedge[entry - 1], hyperedge[entry]
            while parent[one] != parent[another]:  # Rem's union-find: a parent is never above its child.
                if parent[one] < parent[another]:
                    one, another = another, one
                above = parent[one]
                parent[one] = parent[another]
                one = above
    for edge in range(count):
        parent[edge] = parent[parent[edge]]
    return parent


@kernel
def _gram(vehicle: Ints, hyperedge: Ints, normalised: Floats, count: int) -> Floats:
    """The lower triangle of Bᵀ B."""
    gram = np.zeros((count, count))
    for entry in range(len(vehicle)):
        mate = entry
        while mate >= 0 and vehicle[mate] == vehicle[entry]:
            low, high = min(hyperedge[entry], hyperedge[mate]), max(hyperedge[entry], hyperedge[mate])
            gram[high, low] += normalised[entry] * normalised[mate]
            mate -= 1
    return gram


@kernel
def _product(vehicle: Ints, hyperedge: Ints, normalised: Floats, vectors: Floats) -> Floats:
    """B times the (E, K) vectors."""
    product = np.zeros((vehicle[-1] + 1, vectors.shape[1]))
    for entry in range(len(vehicle)):
        for column in range(vectors.shape[1]):
            product[vehicle[entry], column] += normalised[entry] * vectors[hyperedge[entry], column]
    return product
