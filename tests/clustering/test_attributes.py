import numpy as np
import pytest

from clustering.attributes import Attributes, Distribution
from clustering.errors import InputError
from tests.support import snapshot_of


def values(names, seed=1, distributions=None, listed=None):
    attributes = Attributes(
        seed, {"trust": "uniform(2, 3)"} if distributions is None else distributions, listed
    )
    return attributes.add_to(snapshot_of(dict.fromkeys(names, (0, 0))))["trust"].tolist()


def test_a_draw_depends_on_the_seed_and_the_id_alone():
    assert values("abc")[2] == values("c")[0] != values("c", seed=2)[0]
    many = values(map(str, range(500)))
    assert (min(many), np.mean(many), max(many)) == pytest.approx((2, 2.5, 3), abs=0.04)


def test_a_distribution_covers_the_unlisted_and_without_one_they_are_named():
    listed = {"trust": {"a": 0.5}}
    assert values("ab", distributions={"trust": "constant(1)"}, listed=listed) == [0.5, 1]
    with pytest.raises(InputError, match="no trust for vehicle 'b'"):
        values("ab", distributions={}, listed=listed)


@pytest.mark.parametrize(
    "text", ["uniform", "unifrom(0,1)", "uniform(0)", "normal(0,-1)", "beta(nan,1)", "bernoulli(2)"]
)
def test_bad_distributions(text):
    with pytest.raises(InputError):
        Distribution(text)
