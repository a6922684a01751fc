import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from clustering.engines.parts.dbscan import dbscan, dbscan_of_links
from clustering.links.disc import within


@pytest.mark.parametrize("min_points", [1, 2, 3, 6])
@pytest.mark.parametrize("axes", [2, 3])
def test_labels_equal_scikit_learns(min_points, axes):
    points = np.random.default_rng(min_points).uniform(0, 600, (200, axes))
    for eps in (20, 45, 90):
        expected = DBSCAN(eps=eps, min_samples=min_points).fit(points).labels_
        assert dbscan(points, eps, min_points).tolist() == expected.tolist()
        if axes == 3:
            assert dbscan_of_links(within(points, 150), eps, min_points).tolist() == expected.tolist()


def test_eps_is_inclusive_and_few_points_will_do():
    assert dbscan(np.array([(0.0, 0), (10, 0), (20.001, 0)]), 10, 2).tolist() == [0, 0, -1]
    assert dbscan(np.zeros((3, 2)), 10, 3).tolist() == [0, 0, 0]
    assert dbscan(np.empty((0, 2)), 10, 2).tolist() == []
