"""Keys for vehicle ids, and the snapshots that follow from one another."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.errors import InputError
from clustering.options import MAX_VEHICLES
from clustering.snapshot import Snapshot


class Fleet:
    """Issues keys by first appearance, then by sorted id. Every source of snapshots uses one."""

    def __init__(self) -> None:
        self._key_of: dict[str, int] = {}
        self._ids: NDArray[np.object_] = np.empty(1024, object)
        self._issued = 0
        self._last_keys: Ints = frozen(np.empty(0, np.int64))
        self._teleported: set[int] = set()

    def ids_of(self, keys: Ints) -> NDArray[np.object_]:
        """The id behind each key, even if the vehicle has left."""
        return self._ids[keys]

    def retire(self, ids: Iterable[str]) -> None:
        """These vehicles have arrived: one that reuses an id is a new vehicle."""
        for vehicle in ids:
            self._key_of.pop(vehicle, None)

    def teleport(self, ids: Iterable[str]) -> None:
        """These vehicles jumped, so their history ends."""
        self._teleported.update(self._key_of[vehicle] for vehicle in ids if vehicle in self._key_of)

    def snapshot(
        self,
        time_ms: int,
        ids: Sequence[str],
        position: ArrayLike,
        velocity: ArrayLike,
        heading: ArrayLike | None = None,
        columns: Mapping[str, NDArray[Any]] | None = None,
    ) -> Snapshot:
        """The next instant, from rows in any order. `position` and `velocity` are (N, 2) or (N, 3)."""
        if len(ids) > MAX_VEHICLES:
            raise InputError(
                f"{len(ids):,} vehicles at {time_ms / 1000:g} s is past the limit of {MAX_VEHICLES:,}: "
                "use a smaller scenario or --penetration."
            )
        keys = self._enrol(ids)
        order = np.argsort(keys)
        keys = frozen(keys[order])
        teleported = frozen(np.array(sorted(self._teleported), np.int64))
        previous_row, next_row = _follow(self._last_keys, keys, teleported)
        self._last_keys = keys
        self._teleported.clear()
        moving = _in_three_dimensions(velocity, order)
        facing = np.arctan2(moving[:, 1], moving[:, 0]) if heading is None else np.take(heading, order)
        return Snapshot(
            time_ms=time_ms,
            keys=keys,
            ids=frozen(self._ids[keys]),
            position=_in_three_dimensions(position, order),
            velocity=moving,
            heading=frozen(np.asarray(facing, np.float64)),
            previous_row=frozen(previous_row),
            next_row=frozen(next_row),
            teleported=teleported,
            keys_issued=self._issued,
            columns={name: frozen(values[order]) for name, values in (columns or {}).items()},
        )

    def _enrol(self, ids: Sequence[str]) -> Ints:
        keys = np.fromiter(map(self._key_of.get, ids, repeat(NONE)), np.int64, len(ids))
        newcomers = np.flatnonzero(keys == NONE).tolist()
        if self._issued + len(newcomers) > len(self._ids):
            self._ids = np.resize(self._ids, 2 * (self._issued + len(newcomers)))
        for row in sorted(newcomers, key=ids.__getitem__):
            keys[row] = self._key_of[ids[row]] = self._issued
            self._ids[self._issued] = ids[row]
            self._issued += 1
        return keys


def _in_three_dimensions(vectors: ArrayLike, order: NDArray[np.intp]) -> Floats:
    given = np.asarray(vectors, np.float64)
    if given.ndim == 2 and given.shape[1] == 3:
        return frozen(given.take(order, axis=0))
    padded = np.zeros((len(order), 3))
    padded[:, :2] = given.reshape(-1, 2).take(order, axis=0)
    return frozen(padded)


@kernel
def _follow(before: Ints, now: Ints, teleported: Ints) -> tuple[Ints, Ints]:
    """Match two ascending lists of keys, leaving out the ascending `teleported`."""
    previous_row = np.full(len(now), NONE)
    next_row = np.full(len(before), NONE)
    old = jumper = 0
    for row in range(len(now)):
        while old < len(before) and before[old] < now[row]:
            old += 1
        while jumper < len(teleported) and teleported[jumper] < now[row]:
            jumper += 1
        jumped = jumper < len(teleported) and teleported[jumper] == now[row]
        if old < len(before) and before[old] == now[row] and not jumped:
            previous_row[row] = old
            next_row[old] = row
    return previous_row, next_row
