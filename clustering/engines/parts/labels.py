"""Continuity for engines that partition the fleet afresh, so that a mere relabelling changes nothing.

`labels` is an (N,) array of cluster numbers from 0, with NONE for a vehicle in no cluster.
"""

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.view import View


def match_labels(previous: Ints, labels: Ints, count: int, issued: int) -> tuple[Ints, int]:
    """A lasting id for each of `count` labels, and how many ids have been issued after that.

    `previous` is each vehicle's old id, or NONE. The largest overlap between an old and a new cluster is
    matched first, then the largest of the rest. A label that is left over gets a new id.
    """
    both = (previous >= 0) & (labels >= 0)
    pairs, overlap = np.unique(previous[both] * count + labels[both], return_counts=True)
    old_ids, old = np.unique(pairs // max(count, 1), return_inverse=True)
    order = np.argsort(-overlap, kind="stable")
    matched = _match(old[order], pairs[order] % max(count, 1), len(old_ids), count)
    ids, fresh = spread(old_ids, matched), np.flatnonzero(matched == NONE)
    ids[fresh] = issued + np.arange(len(fresh))
    return ids, issued + len(fresh)


def keep_heads(view: View, labels: Ints, count: int, qualifies: Bools | None = None) -> Ints:
    """(count,) for each label, a vehicle in it that was a head and still `qualifies`, or NONE.

    Of several, the one stays that has most of its old members with it.
    """
    previous = view.previous_head
    sitting = previous == view.rows
    loyal = previous[(previous >= 0) & (labels[np.maximum(previous, 0)] == labels)]
    following = np.bincount(loyal, minlength=len(view)).astype(np.float64)
    return best_of_each(
        np.where(sitting if qualifies is None else sitting & qualifies, labels, NONE), count, following
    )


def best_of_each(labels: Ints, count: int, score: Floats) -> Ints:
    """(count,) the row with the highest (N,) `score` under each label, or NONE. Ties go to the lower key."""
    return _best_of_each(np.array(labels, np.int64), count, np.array(score, np.float64))


def spread(per_label: Ints, labels: Ints) -> Ints:
    """(N,) each vehicle's value from one per label, such as its head or its id; NONE without a label."""
    return np.append(per_label, NONE)[labels]


def ranks(groups: Ints) -> Ints:
    """Each item's number within its group, from 0, in the order given."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), np.int64)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


@kernel
def _match(old: Ints, new: Ints, old_count: int, new_count: int) -> Ints:
    matched, taken = np.full(new_count, NONE), np.zeros(old_count, np.bool_)
    for pair in range(len(old)):
        if matched[new[pair]] == NONE and not taken[old[pair]]:
            matched[new[pair]], taken[old[pair]] = old[pair], True
    return matched


@kernel
def _best_of_each(labels: Ints, count: int, score: Floats) -> Ints:
    best = np.full(count, NONE)
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0 and (best[label] == NONE or score[row] > score[best[label]]):
            best[label] = row
    return best
