"""The choices that forecasts inform: whom a lonely head recruits, who stands for head, and who is worth it.

`head` is as in `parts.membership`, `members` counts each head's, and `lifetime` is (L,) seconds.
"""

import heapq
from typing import NamedTuple

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.links.graph import find_link

TERMS = ("gain", "waited", "trip", "own_link", "price")
"""The signed parts of a candidate's worth, in seconds."""

_TRIP_WEIGHT = 0.06
_OWN_LINK_WEIGHT = 1.5
_PROMOTION_S = 40.0


class Needs(NamedTuple):
    """(N,) seconds: what each vehicle asks for."""

    shortest_link: Floats
    shortest_trip: Floats
    price: Floats
    """The worth at which it would become a head."""
    waited: Floats
    """How long it has been free while it had neighbours."""


@kernel
def recruit(
    start: Ints, other: Ints, lifetime: Floats, trip_s: Floats, lonely: Ints, head: Ints, members: Ints
) -> Ints:
    """Give each `lonely` head the longest-lasting neighbour that can be spared. Returns the links, or NONE.

    That is a free vehicle or a member whose head has others. The last resort is another lonely head whose
    trip ends sooner.
    """
    taken = np.full(len(lonely), NONE)
    for index, row in enumerate(lonely):
        if head[row] != row:
            continue
        best = (False, 0.0)
        for link in range(start[row], start[row + 1]):
            peer = other[link]
            spare = head[peer] < 0 or (head[peer] != peer and members[head[peer]] > 1)
            yields = head[peer] == peer and members[peer] == 0 and trip_s[peer] <= trip_s[row]
            wanted = (spare or yields) and (spare, lifetime[link]) > best
            if wanted and find_link(start, other, peer, row) != NONE:
                best, taken[index] = (spare, lifetime[link]), link
        if taken[index] != NONE:
            peer = other[taken[index]]
            if head[peer] >= 0 and head[peer] != peer:
                members[head[peer]] -= 1
            head[peer], members[row] = row, 1
    return taken


@kernel
def hear_offers(start: Ints, other: Ints, lifetime: Floats, rows: Ints, head: Ints, offer: Floats) -> None:
    """Raise the `offer` of each of `rows` to its longest link to a head."""
    for row in rows:
        for link in range(start[row], start[row + 1]):
            if head[other[link]] == other[link]:
                offer[row] = max(offer[row], lifetime[link])


@kernel
def nominate(
    start: Ints, other: Ints, lifetime: Floats, free: Ints, offer: Floats, head: Ints, members: Ints
) -> Ints:
    """For each `free` row, the neighbour that would outlast its best offer most as a head; else itself."""
    nominee = free.copy()
    for index, row in enumerate(free):
        best = offer[row]
        for link in range(start[row], start[row + 1]):
            peer = other[link]
            spare = head[peer] < 0 or (head[peer] != peer and members[head[peer]] > 1)
            if spare and lifetime[link] > best:
                best, nominee[index] = lifetime[link], peer
    return nominee


@kernel
def elect(
    start: Ints,
    other: Ints,
    lifetime: Floats,
    standing: Ints,
    needs: Needs,
    trip_s: Floats,
    offer: Floats,
    head: Ints,
    members: Ints,
) -> tuple[Ints, Floats]:
    """Make heads of the `standing` rows whose worth is positive, the best first.

    A winner is an offer to its neighbours, so each candidate is valued again when its turn comes. Returns
    each one's winner (itself, the first that it hears, or NONE) and its `TERMS`.
    """
    terms = np.zeros((len(standing), len(TERMS)))
    worth = np.empty(len(standing))
    for index, row in enumerate(standing):
        worth[index] = _value(start, other, lifetime, row, needs, trip_s, offer, head, terms[index])
    winner = np.full(len(head), NONE)
    hopeful = [(-worth[index], index) for index in range(len(standing)) if worth[index] > 0]
    heapq.heapify(hopeful)
    while hopeful:
        index = heapq.heappop(hopeful)[1]
        row = standing[index]
        if head[row] >= 0 and members[head[row]] < 2:
            continue
        if _value(start, other, lifetime, row, needs, trip_s, offer, head, terms[index]) > 0:
            if head[row] >= 0:
                members[head[row]] -= 1
            head[row] = winner[row] = row
            for link in range(start[row], start[row + 1]):
                peer = other[link]
                offer[peer] = max(offer[peer], lifetime[link])
                if winner[peer] == NONE:
                    winner[peer] = row
    return winner, terms


@kernel
def _value(
    start: Ints,
    other: Ints,
    lifetime: Floats,
    row: int,
    needs: Needs,
    trip_s: Floats,
    offer: Floats,
    head: Ints,
    terms: Floats,
) -> float:
    """Fill in a candidate's `TERMS` and give their sum, or 0 if nobody would join it.

    The gain is the time under one head that it adds for free neighbours. Their wait adds to it, so that
    nobody stays out for long. The link to a head that it would give up counts against it.
    """
    gain = waited = 0.0
    for link in range(start[row], start[row + 1]):
        peer = other[link]
        if head[peer] == NONE and lifetime[link] > max(offer[peer], needs.shortest_link[peer]):
            gain += lifetime[link] - offer[peer]
            waited += needs.waited[peer]
    terms[0] = gain
    terms[1] = waited
    terms[2] = _TRIP_WEIGHT * trip_s[row]
    terms[3] = -_OWN_LINK_WEIGHT * offer[row] - (0.0 if head[row] == NONE else _PROMOTION_S)
    terms[4] = -needs.price[row]
    return terms[0] + terms[1] + terms[2] + terms[3] + terms[4] if gain > 0 else 0.0
