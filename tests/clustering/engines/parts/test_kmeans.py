import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from clustering.engines.parts.kmeans import kmeans, lloyd, seed_rows
from clustering.nearest import nearest


@pytest.mark.parametrize(("dimensions", "k"), [(1, 3), (2, 40), (3, 7), (12, 12)])
@pytest.mark.parametrize("guessing", [False, True])
def test_lloyd_equals_scikit_learn_from_the_same_centres(dimensions, k, guessing):
    rng = np.random.default_rng(k)
    points = rng.normal(size=(400, dimensions))
    ours = lloyd(points, points[:k], 300, rng.integers(-1, k, 400) if guessing else None)
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0).fit(points)
    assert ours.labels.tolist() == theirs.labels_.tolist()
    assert ours.centres == pytest.approx(theirs.cluster_centers_)
    assert ours.inertia == pytest.approx(theirs.inertia_)


def test_seeded_runs_are_as_good_as_scikit_learns():
    points = np.random.default_rng(0).uniform(0, 1000, (300, 2))
    ours = np.mean([kmeans(points, 15, np.random.default_rng(seed)).inertia for seed in range(20)])
    theirs = np.mean([KMeans(15, n_init=1, random_state=seed).fit(points).inertia_ for seed in range(20)])
    assert ours == pytest.approx(theirs, rel=0.03)


def test_plain_seeding_draws_by_squared_distance():
    points, rng = np.array([[0.0], [1.0], [3.0]]), np.random.default_rng(1)
    pairs = np.array([seed_rows(points, 2, rng, trials=1) for _ in range(3000)])
    assert np.bincount(pairs[:, 0]) / 3000 == pytest.approx([1 / 3] * 3, abs=0.03)
    assert np.mean(pairs[pairs[:, 0] == 0, 1] == 2) == pytest.approx(9 / 10, abs=0.03)


def test_an_idle_centre_takes_the_outlier():
    result = lloyd(np.array([[0.0], [1.0], [10.0]]), np.array([[0.0], [99.0]]))
    assert (result.labels.tolist(), result.inertia) == ([0, 0, 1], 0.5)


@pytest.mark.parametrize(("guess", "label"), [(0, 0), (1, 1), (2, 0)])
def test_a_tie_goes_to_the_guess_or_else_to_the_first(guess, label):
    centres = np.array([[-1.0], [1.0], [5.0]])
    assert lloyd(np.zeros((1, 1)), centres, 0, np.array([guess])).labels.tolist() == [label]


def test_points_need_centres_of_their_own_dimension():
    with pytest.raises(ValueError, match="cannot go to centres"):
        nearest(np.zeros((2, 3)), np.zeros((1, 2)))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=25), st.integers(1, 30))
def test_every_point_is_at_its_nearest_centre_even_among_duplicates(cells, k):
    points = np.array(cells, float).reshape(-1, 2)
    result = kmeans(points, k, np.random.default_rng(0), starts=2)
    assert len(result.centres) == len(set(result.labels)) == min(k, len(set(cells)))
    squares = ((points[:, None] - result.centres) ** 2).sum(axis=2)
    assert squares[np.arange(len(points)), result.labels] == pytest.approx(
        squares.min(axis=1, initial=np.inf)
    )
    assert result.labels.tolist() == kmeans(points, k, np.random.default_rng(0), starts=2).labels.tolist()
