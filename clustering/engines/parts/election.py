"""Greedy election of heads by score, and contention between heads that meet."""

from collections.abc import Mapping

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.view import View


def candidates(view: View, head: Ints) -> Ints:
    """The rows of the free vehicles that hear another free vehicle: those that could found a cluster."""
    return _paired(view.neighbours.start, view.neighbours.other, head == NONE)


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
    return _paired(view.neighbours.start, view.neighbours.other, head == view.rows)


@kernel
def _paired(start: Ints, other: Ints, chosen: Bools) -> Ints:
    rows = np.empty(len(chosen), np.int64)
    count = 0
    for row in range(len(chosen)):
        if chosen[row]:
            for link in range(start[row], start[row + 1]):
                if chosen[other[link]]:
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
