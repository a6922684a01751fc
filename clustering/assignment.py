"""What an engine returns, and the checks that it must pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.snapshot import Snapshot

GONE = -2
"""In an array of heads by row: a head that has left the road, while its member does not know yet."""

Table = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Assignment:
    """An engine's claim for one instant. Per-vehicle arrays follow the snapshot's rows."""

    head: Ints
    """(N,) the key of each vehicle's head, or NONE. A head is under itself."""
    cluster: Ints | None = None
    """(N,) an id that survives a handover, or NONE. Left out, a new head inherits its old cluster's."""
    parent: Ints | None = None
    """(N,) the key of each member's next relay towards its head, or NONE."""
    backup_rank: Ints | None = None
    """(N,) 1 for a cluster's first stand-by head, 2 for its second, 0 for everyone else."""
    roadside: Floats | None = None
    """(M, 3) the positions of roadside units that the engine has placed."""
    extra_hello_bytes: Floats | None = None
    """(N,) what each vehicle adds to a plain HELLO for this engine."""
    head_range_m: float | None = None
    """How far heads reach one another at raised power. Data uses these links; the referee does not."""
    tables: Mapping[str, Table | Callable[[], Table]] = field(default_factory=dict)
    """Diagnostics by name, each of equally long columns. The run folder keeps the latest of each, so a
    costly one can be a function, which is called only then."""


class InvalidAssignmentError(ValueError):
    """The message names the vehicle; the caller adds the engine and the time."""


def head_rows(assignment: object, snapshot: Snapshot) -> Ints:
    """Validate an engine's result, and give each vehicle's head as a row, NONE or GONE."""
    if not isinstance(assignment, Assignment):
        kind = type(assignment).__name__
        raise InvalidAssignmentError(f"it is of type {kind}; return `view.assignment(head_rows)`")
    _check_shapes(assignment, len(snapshot))
    head = frozen(np.array(assignment.head, np.int64))
    rows, offender = _locate(snapshot.keys, head, snapshot.keys_issued)
    if offender == NONE:
        return frozen(rows)
    vehicle = snapshot.ids[offender]
    if rows[offender] < 0:
        raise InvalidAssignmentError(
            f"vehicle {vehicle!r} is under key {head[offender]}, which no vehicle has"
        )
    raise InvalidAssignmentError(
        f"vehicle {vehicle!r} is under {snapshot.ids[rows[offender]]!r}, which is not under itself"
    )


def _check_shapes(assignment: Assignment, count: int) -> None:
    for name in ("head", "cluster", "parent", "backup_rank", "extra_hello_bytes"):
        given = getattr(assignment, name)
        if given is None and name != "head":
            continue
        values = np.asarray(given)
        if values.shape != (count,):
            raise InvalidAssignmentError(f"`{name}` has shape {values.shape} for {count} vehicles")
        if count and values.dtype.kind not in ("iuf" if name == "extra_hello_bytes" else "iu"):
            raise InvalidAssignmentError(f"`{name}` holds {values.dtype}, not integers")
    if assignment.roadside is not None and np.shape(assignment.roadside)[1:] != (3,):
        raise InvalidAssignmentError(f"`roadside` has shape {np.shape(assignment.roadside)}, not (M, 3)")
    if assignment.head_range_m is not None and not 0 < assignment.head_range_m < np.inf:
        raise InvalidAssignmentError(f"`head_range_m` is {assignment.head_range_m}, not a distance")


@kernel
def _locate(keys: Ints, head: Ints, keys_issued: int) -> tuple[Ints, int]:
    """Heads as rows, and the first row with an invalid head, or NONE."""
    rows = np.full(len(keys), NONE)
    for row in range(len(keys)):
        if head[row] == NONE:
            continue
        if not 0 <= head[row] < keys_issued:
            return rows, row
        found, span = 0, len(keys)
        while span > 1:  # A binary search with no branch to mispredict.
            half = span // 2
            found += half * (keys[found + half] <= head[row])
            span -= half
        rows[row] = found if keys[found] == head[row] else GONE
        if rows[row] != GONE and head[found] != keys[found]:
            return rows, row
    return rows, NONE
