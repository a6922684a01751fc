import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from clustering.engines.ethgsc import hypergraph
from clustering.engines.ethgsc.hypergraph import build_hypergraph, covering_sample, eigen_trick
from clustering.links.disc import within


def scattered(seed, count, side):
    return np.random.default_rng(seed).uniform(0, side, (count, 3)) * (1, 1, 0)


def graph_of(position, centres=None):
    links = within(position, 200)
    return build_hypergraph(links, covering_sample(links, position) if centres is None else centres, 200)


def in_line(*xs):
    return np.array([(x, 0.0, 0.0) for x in xs])


def vertex_laplacian(position, centres):
    """Straight from the definition, with dense matrices."""
    distance = np.linalg.norm(position[:, None] - position[centres], axis=2)
    incidence = (distance <= 200).astype(float)
    weight = (np.exp(-(distance**2) / (2 * 100**2)) * incidence).sum(axis=0) / incidence.sum(axis=0)
    scaled = incidence / np.sqrt(incidence @ weight)[:, None]
    return np.eye(len(position)) - scaled @ np.diag(weight / incidence.sum(axis=0)) @ scaled.T


def test_three_vehicles_by_hand():
    # Hyperedges {0, 1} and {1, 2}, with weights a = (1 + e^-0.5) / 2 and b = (1 + e^-2) / 2.
    graph = graph_of(in_line(0, 100, 300))
    a, b = 0.803265, 0.567668
    assert list(zip(graph.vehicle, graph.hyperedge, strict=True)) == [(0, 0), (1, 0), (1, 1), (2, 1)]
    assert graph.weight == pytest.approx([a, b], abs=1e-6)
    assert graph.normalised**2 == pytest.approx([1 / 2, a / (a + b) / 2, b / (a + b) / 2, 1 / 2], abs=1e-6)
    # Bᵀ B has trace 3/2 and the eigenvalue 1, so the other is 1/2.
    values, vectors = eigen_trick(graph, 3)
    assert values == pytest.approx([0, 0.5])
    assert vectors[:, 0] ** 2 == pytest.approx(np.array([a, a + b, b]) / (2 * (a + b)), abs=1e-6)


def test_the_sample_takes_the_farthest_uncovered_vehicle():
    position = in_line(0, 150, 300, 520, 1000, 900)
    assert covering_sample(within(position, 200), position).tolist() == [0, 4, 3, 2]


@given(st.integers(0, 999), st.integers(1, 120), st.sampled_from([300, 900, 2000]), st.booleans())
def test_the_eigen_trick_equals_the_direct_solution(seed, count, side, sample):
    position = scattered(seed, count, side)
    centres = covering_sample(within(position, 200), position) if sample else np.arange(count)
    assert_solves(position, centres, 12)


def test_a_large_group_is_solved_without_its_matrix(monkeypatch):
    monkeypatch.setattr(hypergraph, "DENSE_LIMIT", 50)
    assert_solves(scattered(1, 300, 1500), np.arange(300), 12)


def assert_solves(position, centres, wanted):
    laplacian = vertex_laplacian(position, centres)
    direct_values, direct = np.linalg.eigh(laplacian)
    values, vectors = eigen_trick(graph_of(position, centres), wanted)
    assert values == pytest.approx(direct_values[direct_values < 1 - 1e-9][:wanted], abs=1e-8)
    assert np.allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-6)
    # Where the last eigenvalue repeats, any part of its space is right.
    space = direct[:, direct_values <= values[-1] + 1e-8]
    assert np.allclose(space @ (space.T @ vectors), vectors, atol=1e-6)
    groups = connected_components(laplacian != 0)[0]
    assert np.count_nonzero(values == 0) == min(groups, wanted)


def test_larger_groups_come_first_and_small_ones_last():
    graph = graph_of(in_line(-5000, 0, 100, 300, 5000, 5010))
    assert (eigen_trick(graph, 3)[1] != 0).sum(axis=0).tolist() == [3, 2, 1]
    values, vectors = eigen_trick(graph, 4, small_group=2)
    assert values == pytest.approx([0, 0, 0.5, 0])
    assert np.flatnonzero(vectors[0]).tolist() == [3]


def test_the_number_of_blas_threads_changes_no_bit():
    graph, results = graph_of(scattered(2, 400, 1200), np.arange(400)), []
    for threads in (1, 4):
        with threadpool_limits(threads):
            results.append(eigen_trick(graph, 10)[1].tobytes())
    assert results[0] == results[1]
