import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.errors import InputError
from clustering.links.disc import within


@given(st.integers(0, 2**16), st.integers(0, 400), st.sampled_from([1, 150, 900, 1e7]), st.booleans())
def test_links_equal_the_full_distance_matrix(seed, count, side, on_a_lattice):
    points = np.random.default_rng(seed).uniform(-side, side, (count, 3)) * (1, 1, 0.1)
    points = np.round(points, -2) if on_a_lattice else points
    distance = np.linalg.norm(points[:, None] - points, axis=2)
    near, far = np.nonzero((distance <= 200) & ~np.eye(count, dtype=bool))
    links = within(points, 200)
    assert links.owner.tolist() == near.tolist()
    assert links.other.tolist() == far.tolist()
    np.testing.assert_allclose(links.distance, distance[near, far])


def test_the_range_itself_is_in_range():
    links = within(np.array([(0, 0, 0), (120, 160, 0), (320.001, 160, 0.0)]), 200)
    assert links.degree.tolist() == [1, 1, 0]
    assert links.mean(links.distance).tolist() == [200, 200, 0]


def test_too_many_links_are_refused():
    with pytest.raises(InputError, match="more than 20,000,000 links"):
        within(np.zeros((50_000, 3)), 200)
