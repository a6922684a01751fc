"""From eigenvectors to clusters, and the choice of their number (the paper's 3.1.1, steps 5 and 6)."""

import math
from collections.abc import Iterable

import numpy as np

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import Table
from clustering.engines.parts.kmeans import kmeans
from clustering.nearest import nearest


def best_partition(
    embedding: Floats, position: Floats, choices: Iterable[int], rng: np.random.Generator
) -> tuple[Ints, Table]:
    """The labels for the k that scores highest, the lowest of equals, and the score of each k."""
    best, highest = np.zeros(len(position), np.int64), -math.inf
    scores = {}
    for k in choices:
        labels = spectral_labels(embedding, k, rng)
        scores[k] = calinski_harabasz(position, _with_strays(position, labels))
        if scores[k] > highest:
            best, highest = labels, scores[k]
    finite = {k: score for k, score in scores.items() if 0 < score < math.inf}
    return best, {"k": np.array(list(finite), np.int64), "calinski_harabasz": np.array(list(finite.values()))}


def spectral_labels(embedding: Floats, k: int, rng: np.random.Generator) -> Ints:
    """k-means on the unit-length rows of the first k eigenvectors; NONE where all of those are zero."""
    leading = embedding[:, :k]
    length = np.sqrt(np.einsum("ij,ij->i", leading, leading))
    placed = np.flatnonzero(length > 0)
    # Rounding error must not set apart vehicles that are in just the same hyperedges.
    found = kmeans((leading[placed] / length[placed, None]).round(9), k, rng).labels
    labels = np.full(len(embedding), NONE)
    labels[placed] = (np.cumsum(np.bincount(found) > 0) - 1)[found]
    return labels


def calinski_harabasz(position: Floats, labels: Ints) -> float:
    """Eqs. 9 to 11, on positions: the spread between k clusters over k − 1, to that within over N − k."""
    size, centre = np.bincount(labels), centroids(position, labels)
    if not 1 < len(size) < len(labels):
        return 0.0
    between = float((size[:, None] * (centre - position.mean(axis=0)) ** 2).sum())
    within = float(((position - centre.take(labels, axis=0)) ** 2).sum())
    return between * (len(labels) - len(size)) / (within * (len(size) - 1)) if within else math.inf


def centroids(position: Floats, labels: Ints) -> Floats:
    """The mean position under each label, leaving out NONE."""
    totals = np.column_stack([np.bincount(labels + 1, axis)[1:] for axis in position.T])
    return totals / np.bincount(labels + 1)[1:, None]


def _with_strays(position: Floats, labels: Ints) -> Ints:
    """Vehicles with no label count in the nearest cluster, so that every k is scored on the whole fleet."""
    whole, strays = labels.copy(), np.flatnonzero(labels == NONE)
    if len(strays):
        whole[strays] = nearest(position[strays], centroids(position, labels))[0]
    return whole
