import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bridge.report.survival import kaplan_meier


def test_a_cut_spell_counts_as_a_survivor_until_it_is_cut():
    curve = kaplan_meier(np.array([1.0, 2, 3, 4]), np.array([False, True, False, True]))
    assert curve.time_s.tolist() == [0, 1, 2, 3, 4]
    assert curve.share == pytest.approx([1, 3 / 4, 3 / 4, 3 / 8, 3 / 8])
    assert curve.median_s == 3


def test_spells_that_never_end_have_no_median():
    curve = kaplan_meier(np.array([5.0, 9]), np.array([True, True]))
    assert curve.share.tolist() == [1, 1, 1]
    assert np.isnan(curve.median_s)


@given(st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=40))
def test_it_agrees_with_scipy(spells):
    length, cut = map(np.array, zip(*spells, strict=True))
    last_seen = stats.CensoredData.right_censored(length - 0.5 * cut, cut)
    curve = kaplan_meier(length * 0.1, cut)
    assert curve.share == pytest.approx(stats.ecdf(last_seen).sf.evaluate(np.round(curve.time_s * 10)))


def test_a_short_window_still_gives_the_true_curve():
    rng = np.random.default_rng(0)
    true, room = rng.geometric(0.2, 200_000), rng.integers(1, 11, 200_000)
    curve = kaplan_meier(np.minimum(true, room).astype(float), true >= room)
    assert curve.share[:9] == pytest.approx(0.8 ** np.arange(9), abs=0.005)
