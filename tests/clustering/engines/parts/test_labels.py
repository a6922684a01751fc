from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.parts.labels import best_of_each, keep_heads, match_labels, spread
from tests.support import view_of


def test_the_larger_part_of_a_split_keeps_the_id():
    previous, labels = np.array([7, 7, 7, 4, 4, -1, 4]), np.array([0, 2, 2, 1, 1, 3, -1])
    ids, issued = match_labels(previous, labels, 4, 8)
    assert (ids.tolist(), issued) == ([8, 4, 7, 9], 10)
    assert spread(ids, labels).tolist() == [8, 7, 7, 4, 4, 9, -1]


@given(st.lists(st.integers(0, 5), max_size=30), st.permutations(range(6)))
def test_a_relabelling_changes_no_id(old, shuffle):
    previous = np.array(old, np.int64)
    labels = np.array(shuffle)[previous]
    ids, _ = match_labels(previous, labels, 6, 6)
    assert ids[labels].tolist() == old
    assert len(set(ids)) == 6


def test_of_two_old_heads_in_one_cluster_the_better_followed_stays():
    view = replace(view_of(dict.fromkeys("abcdefg", (0, 0))), previous_head=np.array([0, 0, 0, 3, 3, -2, -1]))
    labels = np.array([0, 1, 1, 0, 0, 1, 1])
    assert keep_heads(view, labels, 2).tolist() == [3, -1]
    assert keep_heads(view, labels, 2, qualifies=view.rows != 3).tolist() == [0, -1]


def test_the_best_of_each_label_is_the_first_of_equals():
    assert best_of_each(np.array([0, 2, 2, 2, -1]), 3, np.array([-np.inf, 1, 5, 5, 9])).tolist() == [0, -1, 2]


def test_nobody_on_the_road():
    nobody = np.empty(0, np.int64)
    assert match_labels(nobody, nobody, 0, 3)[1] == 3
    assert keep_heads(view_of({}), nobody, 0).tolist() == []
