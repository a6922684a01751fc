"""What an engine is shown at one instant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.arrays import NONE, Floats, Ints, frozen
from clustering.assignment import GONE, Assignment, InvalidAssignmentError
from clustering.links.graph import Neighbours
from clustering.snapshot import Snapshot

NETWORK_COLUMNS = ("energy_used_j", "packet_drops")
"""What an engine may list in `needs`: each vehicle's totals so far, under that engine's assignments."""
AIRBORNE = "airborne"
"""A snapshot's column, if the traffic has aircraft. Only they spend energy on flight."""
SWITCHED_OFF = "switched_off"
"""In `View.own`, if faults are injected: the vehicles whose radios have failed. They have no links."""


@dataclass(frozen=True, eq=False)
class RoadsideUnits:
    """Fixed units that the user placed."""

    ids: tuple[str, ...] = ()
    position: Floats = field(default_factory=lambda: frozen(np.empty((0, 3))))
    range_m: Floats = field(default_factory=lambda: frozen(np.empty(0)))

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Rules:
    """What every engine of a run, and the referee, go by."""

    range_m: float = 200.0
    max_hops: int = 1
    interval_ms: int = 1000
    seed: int = 1
    roadside: RoadsideUnits = field(default_factory=RoadsideUnits)

    @property
    def interval_s(self) -> float:
        return self.interval_ms / 1000


@dataclass(frozen=True, eq=False)
class Decision:
    """Elections held under one rule, with an entry per candidate. Vehicles are rows."""

    rule: str
    candidate: Ints
    winner: Ints
    score: Floats
    terms: Mapping[str, ArrayLike]
    chooser: Ints | None


@dataclass(frozen=True, eq=False)
class View:
    """The shared snapshot and neighbour tables, and what this engine's own choices have caused."""

    snapshot: Snapshot
    neighbours: Neighbours
    rules: Rules
    previous_head: Ints
    """(N,) each vehicle's head in this engine's last assignment, as a row now, NONE or GONE."""
    previous_head_key: Ints
    """(N,) the same as keys, which also tell one GONE head from another."""
    own: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """(N,) values kept apart per engine, such as energy left."""
    decisions: list[Decision] | None = None

    def __len__(self) -> int:
        return len(self.snapshot)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column that the engine listed in `needs` or `attributes`."""
        return self.own[name] if name in self.own else self.snapshot[name]

    @cached_property
    def rows(self) -> Ints:
        """0 to N - 1, so that `head == view.rows` marks the heads."""
        return frozen(np.arange(len(self)))

    def assignment(self, head: ArrayLike, **extras: Any) -> Assignment:
        """The `Assignment` for heads given as rows: NONE for no head, GONE to stay under one that left."""
        rows = np.asarray(head) if len(self) else np.empty(0, np.int64)
        if rows.shape != (len(self),) or rows.dtype.kind not in "iu":
            raise InvalidAssignmentError(
                f"it needs {len(self)} integer rows, but got {rows.dtype} of shape {rows.shape}"
            )
        if len(self) and not GONE <= rows.min() <= rows.max() < len(self):
            row = np.argmax((rows < GONE) | (rows >= len(self)))
            raise InvalidAssignmentError(
                f"vehicle {self.snapshot.ids[row]!r} is under row {rows[row]}, of {len(self)} rows"
            )
        keys = np.append(self.snapshot.keys, (NONE, NONE))[rows]
        return Assignment(np.where(rows == GONE, self.previous_head_key, keys), **extras)

    @property
    def explaining(self) -> bool:
        """Whether anyone listens to `explain` now. Test it before working out costly terms."""
        return self.decisions is not None

    def explain(
        self,
        rule: str,
        candidate: ArrayLike,
        winner: ArrayLike,
        score: ArrayLike,
        terms: Mapping[str, ArrayLike] | None = None,
        chooser: ArrayLike | None = None,
    ) -> None:
        """Record elections for `decisions.csv`. Every array has an entry per candidate.

        Candidates with the same `winner` stood in one election. Where a vehicle picks among heads, it is
        their `chooser`, and its entries make one election.
        """
        if self.decisions is None:
            return
        rows = np.array(candidate, np.int64)
        self.decisions.append(
            Decision(
                rule,
                rows,
                np.full(rows.shape, winner, np.int64),
                np.full(rows.shape, score, np.float64),
                {name: np.array(np.broadcast_to(term, rows.shape)) for name, term in (terms or {}).items()},
                None if chooser is None else np.full(rows.shape, chooser, np.int64),
            )
        )
