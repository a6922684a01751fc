"""The links inside clusters."""

import numpy as np

from clustering.arrays import NONE, Floats, Ints, kernel
from clustering.links.graph import Links


def links_within(links: Links, labels: Ints, rows: Ints) -> Links:
    """The links that stay inside a cluster, with its ascending `rows` renumbered from 0."""
    return Links(*_links_within(links.start, links.other, links.distance, labels, rows))


@kernel
def _links_within(
    start: Ints, other: Ints, distance: Floats, labels: Ints, rows: Ints
) -> tuple[Ints, Ints, Floats]:
    place_of, room = np.full(len(labels), NONE), 0
    for place in range(len(rows)):
        place_of[rows[place]] = place
        room += start[rows[place] + 1] - start[rows[place]]
    first, far, length = np.zeros(len(rows) + 1, np.int64), np.empty(room, np.int64), np.empty(room)
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        for link in range(start[row], start[row + 1]):
            far[count], length[count] = place_of[other[link]], distance[link]
            count += labels[other[link]] == labels[row]
        first[place + 1] = count
    return first, far[:count], length[:count]
