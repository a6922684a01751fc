"""Affinity propagation between neighbours (Frey and Dueck's updates, on a sparse graph)."""

from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats, Ints, kernel


class Messages(NamedTuple):
    responsibility: Floats
    """(L,) r(i, j): how well j suits i as a head, against i's other choices."""
    availability: Floats
    """(L,) a(i, j): how much support j has from others."""
    own_responsibility: Floats
    """(N,) r(i, i)"""
    own_availability: Floats
    """(N,) a(i, i)"""

    @property
    def own_terms(self) -> dict[str, Floats]:
        return {"responsibility": self.own_responsibility, "availability": self.own_availability}

    @property
    def evidence(self) -> Floats:
        """(N,) r(i, i) + a(i, i). A vehicle is an exemplar if it is above 0."""
        return self.own_responsibility + self.own_availability


@kernel
def exchange(
    start: Ints,
    other: Ints,
    similarity: Floats,
    preference: float,
    messages: Messages,
    damping: float,
    rounds: int,
    patience: int,
) -> None:
    """Update `messages` for `rounds`, or until there are exemplars that have not changed for `patience`."""
    exemplar, calm = np.zeros(len(start) - 1, np.bool_), 0
    for _ in range(rounds):
        support = _send_responsibilities(start, other, similarity, preference, messages, damping)
        _send_availabilities(other, support, messages, damping)
        changed = found = False
        for row in range(len(exemplar)):
            now = messages.own_responsibility[row] + messages.own_availability[row] > 0
            changed, found = changed or now != exemplar[row], found or now
            exemplar[row] = now
        calm = calm + 1 if found and not changed else 0
        if calm == patience:
            break


@kernel
def _send_responsibilities(
    start: Ints, other: Ints, similarity: Floats, preference: float, messages: Messages, damping: float
) -> Floats:
    """r(i, j) = s(i, j) − max over k ≠ j of a(i, k) + s(i, k). Gives each j's sum of positive r(i, j)."""
    responsibility, availability, own_responsibility, own_availability = messages
    support = np.zeros(len(start) - 1)
    for row in range(len(support)):
        if start[row] == start[row + 1]:
            own_responsibility[row] = 0.0
            continue
        own, best, second = own_availability[row] + preference, -np.inf, -np.inf
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            offer = availability[link] + similarity[link]
            best, second = max(best, offer), max(second, min(best, offer))
        own_responsibility[row] = damping * own_responsibility[row] + (1 - damping) * (preference - best)
        for link in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            rival = max(own, second if availability[link] + similarity[link] == best else best)
            responsibility[link] = damping * responsibility[link] + (1 - damping) * (similarity[link] - rival)
            support[np.uint64(other[link])] += max(responsibility[link], 0.0)
    return support


@kernel
def _send_availabilities(other: Ints, support: Floats, messages: Messages, damping: float) -> None:
    """a(i, j) = min(0, r(j, j) + j's support from all but i), and a(j, j) = all of j's support."""
    responsibility, availability, own_responsibility, own_availability = messages
    for link in range(len(other)):
        far = np.uint64(other[link])
        backing = own_responsibility[far] + support[far] - max(responsibility[link], 0.0)
        availability[link] = damping * availability[link] + (1 - damping) * min(backing, 0.0)
    for row in range(len(support)):
        own_availability[row] = damping * own_availability[row] + (1 - damping) * support[row]
