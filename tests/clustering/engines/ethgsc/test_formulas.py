"""The index, the betweenness, the four measures and the grade, on cases small enough for paper."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import calinski_harabasz_score

from clustering.engines.ethgsc import measures
from clustering.engines.ethgsc.cluster_graph import links_within
from clustering.engines.ethgsc.partition import calinski_harabasz, spectral_labels
from clustering.engines.ethgsc.roadside import betweenness, site_roadside_units
from clustering.links.disc import within
from clustering.roads import RoadNetwork
from tests.support import road_of, view_of


def points(*xys):
    return np.array([(x, y, 0.0) for x, y in xys])


def test_calinski_harabasz():
    # Between: 2·5² + 2·5² = 100 over 1. Within: 4·1² = 4 over 2.
    assert calinski_harabasz(points((0, 0), (2, 0), (10, 0), (12, 0)), np.array([0, 0, 1, 1])) == 50
    position, labels = np.random.default_rng(0).normal(size=(50, 3)), np.arange(50) % 7
    assert calinski_harabasz(position, labels) == pytest.approx(calinski_harabasz_score(position, labels))


def test_rows_are_clustered_by_direction_not_by_length():
    embedding = np.array([(0.01, 0, 9), (5, 0.1, 0), (0, 0.01, 0), (0.1, 5, 9), (0, 0, 1)])
    a, b, c, d, stray = spectral_labels(embedding, 2, np.random.default_rng(0))
    assert a == b != c == d
    assert stray == -1


def test_betweenness_of_a_chain_a_square_and_a_clique():
    chain = points(*((150 * place, 0) for place in range(5)))
    assert betweenness(within(chain, 200), 9).tolist() == [0, 6, 8, 6, 0]
    square = points((0, 0), (150, 0), (150, 150), (0, 150))  # Each diagonal has two equal paths.
    assert betweenness(within(square, 200), 9).tolist() == [1, 1, 1, 1]
    assert not betweenness(within(points((0, 0), (0, 0), (30, 0), (90, 0)), 200), 9).any()


@given(st.integers(0, 999))
def test_betweenness_equals_a_count_of_shortest_paths(seed):
    position = points(*np.random.default_rng(seed).uniform(0, 500, (14, 2)))
    distance = np.linalg.norm(position[:, None] - position, axis=2)
    _, before = shortest_path(distance * (distance <= 200), return_predecessors=True)
    counts = np.zeros(14)
    for source, target in permutations(range(14), 2):
        while (target := before[source, target]) >= 0 and target != source:
            counts[target] += 1
    assert betweenness(within(position, 200), 14) == pytest.approx(counts)


def test_sampled_betweenness_estimates_the_exact():
    links = within(points(*np.random.default_rng(0).uniform(0, 1200, (300, 2))), 200)
    exact, sampled = betweenness(links, 300), betweenness(links, 64)
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.1)
    assert exact[sampled.argmax()] >= np.quantile(exact, 0.95)


def test_a_unit_goes_to_the_bottleneck_or_else_to_the_middle():
    position = points((0, 0), (5, 0), (10, 0), (15, 0), (190, 0), (380, 0), (500, 0), (530, 0), (590, 0))
    sites = site_roadside_units(within(position, 200), position, np.array([0] * 6 + [1] * 3), 9)
    assert sites[:, 0].tolist() == [190, 530]


def test_speed_reward():
    # The neighbours' means are 14.5, 13.5 and 11; d hears nobody.
    view = view_of({"a": (0, 0, 10, 0), "b": (9, 0, 0, -12), "c": (20, 0, 17, 0), "d": (900, 0, 5, 0)})
    assert measures.speed_reward(view.neighbours, view.snapshot.speed, 1.5).tolist() == [
        -0.01,
        0.01,
        -0.01,
        0,
    ]


def test_speed_reward_goes_by_what_was_heard():
    view = view_of({"a": (0, 0, 10, 0), "b": (9, 0, 10, 0)})
    stale = replace(view.neighbours, heard_velocity=points((10, 0), (2, 0)))
    assert measures.speed_reward(stale, view.snapshot.speed, 2.5).tolist() == [-0.01, 0.01]


def test_degree_counts_only_the_own_cluster():
    links = within(points((0, 0), (50, 0), (100, 0), (290, 0)), 200)
    assert links_within(links, np.array([0, 1, 0, 0]), np.array([0, 2, 3])).degree.tolist() == [1, 2, 1]


def test_eccentricity():
    # A chain of four with equal links has u ∝ sin(jπ/5), that is 0.37175, 0.60150, 0.60150, 0.37175.
    chain = within(points(*((150 * place, 0) for place in range(4))), 200)
    assert measures.eccentricity(chain, 200) == pytest.approx([0.48662, 0.52492, 0.52492, 0.48662], abs=1e-4)


def test_eccentricity_equals_a_dense_solution():
    position = points(*np.random.default_rng(3).uniform(0, 600, (60, 2)))
    distance = np.linalg.norm(position[:, None] - position, axis=2)
    near = distance <= 200
    principal = abs(np.linalg.eigh(np.exp(-(distance**2) / 20_000) * near)[1][:, -1])
    assert measures.eccentricity(within(position, 200), 200) == pytest.approx(
        near @ principal / near.sum(axis=1), abs=1e-3
    )


def test_time_to_leave_with_and_without_prediction():
    # Edges of 100, 4 and 200 m, with 3 m across each junction. Everyone advances 10 m but the fourth, 20 m.
    network = RoadNetwork.of_segments([(0, 0), (100, 0), (100, 4), (300, 4)], [0, 1, 2], [1, 2, 3])
    network = replace(network, connection_length=np.array([3.0, 3.0]))
    road = road_of(network, [0] * 5, [40, 95, 95, 95, 40], [[0, 1], [0, 1], [0], [0, 1, 2], [0]])
    rows, speed = np.arange(5), np.array([10.0, 10, 10, 20, 0])
    assert measures.time_to_leave(measures.lane_left(road, rows), speed, 60).tolist() == [
        6,
        0.5,
        0.5,
        0.25,
        60,
    ]
    predicted = measures.predicted_lane_left(road, rows, speed)
    assert measures.time_to_leave(predicted, speed, 60).tolist() == [5, 0.2, 0, 9.75, 60]


def test_grey_grade():
    # The first vehicle scales to x = (1, 0, 0.5, 1), so γ = (1, 1/3, 1/2, 1). All agree on the last measure.
    table = np.array([(9.0, 1, 5), (2, 6, 4), (3, 2, 4), (7, 7, 7)])
    assert measures.grey_grade(table, np.full(4, 0.25), 0.5) == pytest.approx([17 / 24, 2 / 3, 3 / 4])
    assert measures.grey_grade(table, np.array([3.0, 1, 0, 0]), 1.0) == pytest.approx([7 / 8, 5 / 8, 2 / 3])
