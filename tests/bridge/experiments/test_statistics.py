import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.experiments.statistics import aggregate, mean_and_interval


def test_the_interval_is_students():
    half = 4.302653 / math.sqrt(3)  # From a table: t at 97.5% with two degrees of freedom.
    assert mean_and_interval([1, 2, 3]) == pytest.approx((2, 2 - half, 2 + half))
    assert mean_and_interval([4]) == pytest.approx((4, math.nan, math.nan), nan_ok=True)


def table_of(**engines):
    rows = [
        {"engine": engine, "cell": seed, "x": value}
        for engine, values in engines.items()
        for seed, value in enumerate(values)
    ]
    return {row["engine"]: row for row in aggregate(rows, [], ["x"], {"": "a"})}


@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=8), st.integers(-9, 9))
def test_pairing_takes_out_the_traffics_own_spread(values, gain):
    row = table_of(a=values, b=[value + gain for value in values])["b"]
    assert (row["difference_low"], row["difference"], row["difference_high"]) == (gain, gain, gain)


def test_empty_values_are_left_out_and_counted():
    row = table_of(a=[1, math.nan, 3], b=[2, 5, math.nan])["b"]
    assert (row["n"], row["mean"], row["pairs"], row["difference"]) == (2, 3.5, 1, 1)
