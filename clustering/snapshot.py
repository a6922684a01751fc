"""One instant of the traffic, as read-only arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Floats, Ints, frozen
from clustering.errors import InputError

if TYPE_CHECKING:
    from clustering.roads import RoadAhead


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The vehicles that take part at one instant, a row each, in key order. Metres, seconds, radians."""

    time_ms: int
    keys: Ints
    """(N,) ascending. A vehicle keeps its key for the run; its row changes as others come and go."""
    ids: NDArray[np.object_]
    """(N,) the simulator's vehicle ids."""
    position: Floats
    """(N, 3)"""
    velocity: Floats
    """(N, 3)"""
    heading: Floats
    """(N,) anticlockwise from the x axis. It holds at a standstill, where `velocity` has no direction."""
    previous_row: Ints
    """(N,) the row at the last instant, or NONE for a vehicle that has just appeared or teleported."""
    next_row: Ints
    """The reverse: for each row of the last instant, its row now or NONE."""
    teleported: Ints
    """Keys of the vehicles that began a teleport since the last instant."""
    keys_issued: int
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """(N,) values that an engine in the run asked for. Read them as `snapshot[name]`."""
    road_ahead: "RoadAhead | None" = None

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            raise InputError(f"The snapshot has no column {name!r}: list it in the engine's `needs`.")
        return self.columns[name]

    @property
    def time_s(self) -> float:
        return self.time_ms / 1000

    @cached_property
    def speed(self) -> Floats:
        squared: Floats = np.einsum("ij,ij->i", self.velocity, self.velocity)
        return frozen(np.sqrt(squared))

    @property
    def road(self) -> "RoadAhead":
        if self.road_ahead is None:
            raise InputError("The snapshot has no road ahead: list 'road' in the engine's `needs`.")
        return self.road_ahead

    def rows_of(self, keys: Ints) -> Ints:
        """The row of each key, or NONE where that vehicle is not on the road."""
        rows = np.searchsorted(self.keys, keys)
        return np.where(np.append(self.keys, NONE)[rows] == keys, rows, NONE) if len(self) else rows + NONE

    def carry(self, values: NDArray[Any], fill: object) -> NDArray[Any]:
        """Move per-vehicle `values` from the last instant's rows to today's. Newcomers get `fill`."""
        padded = np.empty((len(values) + 1, *values.shape[1:]), values.dtype)
        padded[:-1] = values
        padded[NONE] = fill
        return padded[self.previous_row]

    def carry_rows(self, rows: Ints) -> Ints:
        """`carry` for values that are rows themselves, such as each vehicle's relay."""
        earlier: Ints = np.maximum(self.carry(rows, NONE), NONE)
        return np.append(self.next_row, NONE)[earlier]
