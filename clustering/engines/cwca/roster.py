"""The clusters and their TDMA slot tables. Vehicles are keys, so a slot outlasts a holder that has left."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.engines.parts.labels import ranks
from clustering.links.graph import find_link
from clustering.view import View

NEVER = 2**62
Records = NDArray[Any]


_CLUSTER = np.dtype([(name, "i8") for name in ("id", "head", "backup", "open_ms", "heard_ms")])
_SEAT = np.dtype(
    [(name, "i8") for name in ("key", "row", "cluster", "slot", "heard_ms", "seen_ms", "joined_ms")]
)


def _extended(records: Records, count: int, **values: Any) -> Records:
    """As plain integers, because NumPy copies records field by field."""
    more = np.zeros(count, records.dtype).view(np.int64)
    longer = np.concatenate([records.view(np.int64), more]).view(records.dtype)
    for name, value in values.items():
        longer[name][len(records) :] = value
    return longer


class Roster:
    """`clusters`: the head invites from `open_ms` on, and was last heard by any member at `heard_ms`.

    `seats`, one per slot in use: its holder last heard the head at `heard_ms`, was last heard by the head at
    `seen_ms`, and is a member from `joined_ms` on. `cluster` indexes `clusters`, and `row` is the holder's
    row at this instant, or NONE.
    """

    def __init__(self) -> None:
        self.clusters, self.seats = np.zeros(0, _CLUSTER), np.zeros(0, _SEAT)
        self._issued = 0

    @property
    def head_of_seat(self) -> Ints:
        return np.asarray(self.clusters["head"][self.seats["cluster"]])

    def add_clusters(self, view: View, rows: Ints, labels: Ints) -> None:
        """Headless clusters, from vehicles in order of their `labels`."""
        distinct, group = np.unique(labels, return_inverse=True)
        ids = self._issued + np.arange(len(distinct))
        self.add_seats(view, rows, len(self.clusters) + group, ranks(group), 0)
        self.clusters = _extended(self.clusters, len(ids), id=ids, head=NONE, backup=NONE)
        self._issued += len(distinct)

    def add_seats(self, view: View, rows: Ints, cluster: Ints, slot: Ints, now_ms: int) -> None:
        times = {"heard_ms": now_ms, "seen_ms": now_ms, "joined_ms": NEVER}
        keys = view.snapshot.keys[rows]
        self.seats = _extended(self.seats, len(rows), key=keys, row=rows, cluster=cluster, slot=slot, **times)

    def release(self, leaving: Bools) -> None:
        """Free these seats. A backup among them leaves its post vacant."""
        if leaving.any():
            gone = self.seats[leaving]
            self.clusters["backup"][
                gone["cluster"][self.clusters["backup"][gone["cluster"]] == gone["key"]]
            ] = NONE
            self.seats = self.seats.compress(~leaving)

    def dissolve(self, ending: Bools) -> None:
        if ending.any():
            self.seats = self.seats.compress(~ending[self.seats["cluster"]])
            self.seats["cluster"] = (np.cumsum(~ending) - 1)[self.seats["cluster"]]
            self.clusters = self.clusters[~ending]

    def install(self, cluster: Ints, head: Ints, open_ms: int) -> None:
        """New heads, whom every holder of a seat has yet to join."""
        self.clusters["head"][cluster], self.clusters["backup"][cluster] = head, NONE
        self.clusters["open_ms"][cluster] = self.clusters["heard_ms"][cluster] = open_ms
        renewed = np.isin(self.seats["cluster"], cluster)
        self.seats["heard_ms"][renewed] = self.seats["seen_ms"][renewed] = open_ms
        self.seats["joined_ms"][renewed] = NEVER

    def listen(self, view: View) -> None:
        """Note the HELLOs between heads and the holders of their seats."""
        snapshot, seats = view.snapshot, self.seats
        seats["row"] = rows = snapshot.rows_of(seats["key"])
        heads = snapshot.rows_of(self.clusters["head"])[seats["cluster"]]
        down, up = ages_ms(view, rows, heads), ages_ms(view, heads, rows)
        seats["heard_ms"] = np.maximum(seats["heard_ms"], snapshot.time_ms - down)
        seats["seen_ms"] = np.maximum(seats["seen_ms"], snapshot.time_ms - up)
        np.maximum.at(self.clusters["heard_ms"], seats["cluster"], seats["heard_ms"])

    def spare_slots(self, cluster: Ints, choice: Ints, frame: int) -> Ints:
        """The `choice`-th free slot of each `cluster`, whose frame has `frame` slots."""
        taken = np.zeros((len(self.clusters), frame), np.bool_)
        taken[self.seats["cluster"], self.seats["slot"]] = True
        free = np.flatnonzero(~taken)
        return np.asarray(free[np.searchsorted(free, cluster * frame) + choice] % frame)


def ages_ms(view: View, listener: Ints, speaker: Ints) -> Floats:
    """How long ago each row heard its partner; infinite if it has no entry, or either row is NONE."""
    tables = view.neighbours
    return _ages_ms(tables.start, tables.other, tables.slot, tables.heard_age_s, listener, speaker)


def in_touch(view: View, rows: Ints, partners: Ints, within_ms: int) -> Bools:
    """Whether each row and its partner have both heard the other lately."""
    return np.maximum(ages_ms(view, rows, partners), ages_ms(view, partners, rows)) < within_ms


@kernel
def _ages_ms(start: Ints, other: Ints, slot: Ints, age_s: Floats, listener: Ints, speaker: Ints) -> Floats:
    ages = np.full(len(listener), np.inf)
    for pair in range(len(listener)):
        link = NONE if listener[pair] == NONE else find_link(start, other, listener[pair], speaker[pair])
        if link != NONE:
            ages[pair] = round(1000 * age_s[slot[link]])
    return ages
