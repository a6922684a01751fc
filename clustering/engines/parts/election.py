"""Greedy election of heads by score, and contention between heads that meet."""

from collections.abc import Mapping

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.engines.parts.membership import Preference, dissolve, join, lonely_heads
from clustering.view import View


def candidates(view: View, head: Ints) -> Ints:
    """The rows of the free vehicles that hear another free vehicle: those that could found a cluster."""
    return _among(view, head == NONE)


def elect(
    view: View,
    head: Ints,
    standing: Ints,
    score: Floats,
    terms: Mapping[str, Floats] | None = None,
    rule: str = "highest score",
) -> None:
    """Make heads of the `standing` rows, best (N,) `score` first, passing over any that hears a winner.

    Ties go to the lower key. The losers stay free, so that they can `join` the head they prefer.
    """
    winner = contest(view, standing, score, terms, rule)
    elected = standing[winner == standing]
    head[elected] = elected


def contest(view: View, standing: Ints, score: Floats, terms: Mapping[str, Floats] | None, rule: str) -> Ints:
    """For each of the ascending `standing` rows: itself if it wins, else the best winner that it hears."""
    ranked = standing[np.argsort(-score[standing], kind="stable")]
    winner = _greedy(view.neighbours.start, view.neighbours.other, ranked)[standing]
    if view.explaining:
        shown = {name: term[standing] for name, term in (terms or {}).items()}
        view.explain(rule, standing, winner, score[standing], shown)
    return winner


def rivals(view: View, head: Ints) -> Ints:
    """The rows of the heads that hear another head."""
    return _among(view, head == view.rows)


def merge_heads(view: View, head: Ints, score: Floats, terms: Mapping[str, Floats] | None = None) -> None:
    """Each head that hears a better one, which stays, resigns and frees its members."""
    meeting = rivals(view, head)
    beaten = np.zeros(len(view), np.bool_)
    beaten[meeting] = contest(view, meeting, score, terms, "heads met") != meeting
    dissolve(head, beaten)


def settle(
    view: View,
    head: Ints,
    score: Floats,
    terms: Mapping[str, Floats] | None = None,
    prefer: Preference | None = None,
) -> None:
    """Free vehicles join a head in range, and those with none elect. A head with no member is free again."""
    join(view, head, prefer)
    head[lonely_heads(view, head)] = NONE
    join(view, head, prefer)
    elect(view, head, candidates(view, head), score, terms)
    join(view, head, prefer)
    head[lonely_heads(view, head)] = NONE


def cover_size(view: View) -> int:
    """How many heads it takes to put everyone within one hop, electing greedily by degree."""
    tables = view.neighbours
    winner = _greedy(tables.start, tables.other, np.argsort(-tables.degree, kind="stable"))
    return int(np.count_nonzero(winner == view.rows))


def accompanied(view: View, labels: Ints) -> Ints:
    """The rows that hear another with the same label, other than NONE."""
    return _paired(view.neighbours.start, view.neighbours.other, labels)


def hears_own_cluster(view: View, labels: Ints) -> Bools:
    """(N,) whether each vehicle is `accompanied`."""
    hears = np.zeros(len(view), np.bool_)
    hears[accompanied(view, labels)] = True
    return hears


def _among(view: View, chosen: Bools) -> Ints:
    return accompanied(view, np.where(chosen, 0, NONE))


@kernel
def _paired(start: Ints, other: Ints, labels: Ints) -> Ints:
    rows = np.empty(len(labels), np.int64)
    count = 0
    for row in range(len(labels)):
        if labels[row] != NONE:
            for link in range(start[row], start[row + 1]):
                if labels[other[link]] == labels[row]:
                    rows[count] = row
                    count += 1
                    break
    return rows[:count]


@kernel
def _greedy(start: Ints, other: Ints, ranked: Ints) -> Ints:
    winner = np.full(len(start) - 1, NONE)
    won_at = np.full(len(start) - 1, len(ranked))
    for rank in range(len(ranked)):
        row = ranked[rank]
        best = rank
        for link in range(start[row], start[row + 1]):
            best = min(best, won_at[other[link]])
        winner[row] = ranked[best]
        if best == rank:
            won_at[row] = rank
    return winner
