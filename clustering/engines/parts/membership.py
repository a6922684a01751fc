"""Keeping, joining and leaving one-hop clusters.

Each step works on `head`, an (N,) array with the row of each vehicle's head, NONE or GONE.
"""

from collections.abc import Callable

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, frozen, kernel
from clustering.assignment import GONE
from clustering.links.graph import find_link
from clustering.view import View

Preference = Callable[[Ints, Ints], Floats]
"""Rates offers, larger being better. It gets the choosers' rows and their links in `view.neighbours`."""


def keep_clusters(view: View) -> Ints:
    """The last assignment, less the members whose head has left their neighbour table."""
    return keep_leaders(view, view.previous_head, view.previous_head_key)


def keep_leaders(view: View, previous: Ints, previous_key: Ints) -> Ints:
    """`keep_clusters` for any kind of leader, such as a relay, given both as rows and as keys."""
    tables = view.neighbours
    head = _keep(tables.start, tables.other, frozen(previous.view()))
    if len(tables.departed):
        rows, keys = tables.departed.T
        head[rows[(previous[rows] == GONE) & (previous_key[rows] == keys)]] = GONE
    return head


def join(
    view: View, head: Ints, prefer: Preference | None = None, rule: str = "join", capacity: int | None = None
) -> None:
    """Put each free vehicle that hears a head under the one it prefers; the nearest, if it does not mind.

    An offer rated -inf or NaN is refused. A head takes members up to its `capacity`, lowest key first.
    """
    room = len(view) if capacity is None else capacity - member_counts(head)
    choose(view, head, (head == view.rows) * room, prefer, rule)


def choose(view: View, chosen: Ints, room: Ints, prefer: Preference | None, rule: str) -> None:
    """`join` for any kind of leader: each row with none `chosen` picks a neighbour that has (N,) `room`."""
    tables = view.neighbours
    chooser, link = _offers(tables.start, tables.other, chosen, room)
    if not len(link):
        return
    distance = tables.distance[link]
    rating = -distance if prefer is None else np.array(prefer(chooser, link), np.float64)
    offered = tables.other[link]
    _accept_best(chosen, room.copy(), chooser, offered, rating, distance)
    if view.explaining:
        view.explain(rule, offered, chosen[chooser], rating, {"distance": distance}, chooser)


def lonely_heads(view: View, head: Ints) -> Bools:
    """(N,) the heads that have no member."""
    return np.asarray((head == view.rows) & (member_counts(head) == 0))


def dissolve(head: Ints, resigning: Bools) -> None:
    """Free the `resigning` heads and their members."""
    head[np.append(resigning, (False, False))[head]] = NONE


@kernel
def _keep(start: Ints, other: Ints, previous: Ints) -> Ints:
    head = np.full(len(previous), NONE)
    for row in range(len(previous)):
        if previous[row] == row or (previous[row] >= 0 and find_link(start, other, row, previous[row]) >= 0):
            head[row] = previous[row]
    return head


@kernel
def member_counts(head: Ints) -> Ints:
    """(N,) how many other vehicles are under each one."""
    counts = np.zeros(len(head), np.int64)
    for row in range(len(head)):
        if head[row] >= 0 and head[row] != row:
            counts[head[row]] += 1
    return counts


@kernel
def _offers(start: Ints, other: Ints, head: Ints, room: Ints) -> tuple[Ints, Ints]:
    """Every link from a free vehicle to one with room, and whose it is."""
    most = 0
    for row in range(len(head)):
        if head[row] == NONE:
            most += start[row + 1] - start[row]
    chooser, offer = np.empty(most, np.int64), np.empty(most, np.int64)
    count = 0
    for row in range(len(head)):
        if head[row] == NONE:
            for link in range(start[row], start[row + 1]):
                if room[other[link]] > 0:
                    chooser[count], offer[count] = row, link
                    count += 1
    return chooser[:count], offer[:count]


@kernel
def _accept_best(
    head: Ints, room: Ints, chooser: Ints, offered: Ints, rating: Floats, distance: Floats
) -> None:
    """Equal ratings go to the nearer head, then to the lower key."""
    best = NONE
    for offer in range(len(chooser)):
        acceptable = rating[offer] > -np.inf and room[offered[offer]] > 0
        if acceptable and (
            best == NONE or (rating[offer], -distance[offer]) > (rating[best], -distance[best])
        ):
            best = offer
        if best != NONE and (offer + 1 == len(chooser) or chooser[offer + 1] != chooser[offer]):
            head[chooser[best]] = offered[best]
            room[offered[best]] -= 1
            best = NONE
