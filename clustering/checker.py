"""A public check of any engine on the cases that real traffic will bring sooner or later."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints
from clustering.attributes import Attributes
from clustering.engine import Engine, check_declarations
from clustering.errors import EngineError
from clustering.fleet import Fleet
from clustering.links.disc import Disc
from clustering.registry import create_engine
from clustering.roads import RoadAhead
from clustering.snapshot import Snapshot
from clustering.step import Arena, Outcome
from clustering.view import Rules

_INSTANTS = 12
_TEXT_COLUMNS = {"type": "car", "class": "passenger"}


@dataclasses.dataclass
class _Case:
    name: str
    position: Floats
    velocity: Floats
    on_road: Callable[[int], bool] = lambda instant: True
    heads_vanish: bool = False


def check_engine(engine: Engine | type[Engine] | str) -> None:
    """Raise `EngineError`, naming the case, unless the engine (an instance, a class or a spec) is sound.

    It must give valid assignments for empty, single, co-located, stationary and moving fleets and when its
    heads vanish, give the same ones when run again, and leave its input as it was.
    """
    if isinstance(engine, str):
        engine = create_engine(engine)[1]
    elif isinstance(engine, type):
        engine = engine()
    check_declarations(engine, type(engine).__name__)
    for case in _cases():
        try:
            first, second = (list(_play(engine, case, explain)) for explain in (False, True))
        except EngineError as error:
            raise EngineError(f"With {case.name}: {error}") from error.__cause__
        for instant, (one, other) in enumerate(zip(first, second, strict=True)):
            if not np.array_equal(one, other):
                raise EngineError(
                    f"With {case.name}: two equal runs differ at {instant} s. Draw random numbers only from "
                    "`self.rng`, set up state in `start`, and decide alike when `view.explaining`."
                )


def _cases() -> list[_Case]:
    rng = np.random.default_rng(0)
    spread, moving = rng.uniform(0, 700, (40, 2)), rng.uniform(-12, 12, (40, 2))
    return [
        _Case("an empty road", spread[:0], moving[:0]),
        _Case("a single vehicle", spread[:1], moving[:1]),
        _Case("two vehicles out of range", np.array([(0.0, 0.0), (5000.0, 0.0)]), moving[:2]),
        _Case("co-located vehicles", np.full((8, 2), 50.0), np.full((8, 2), 5.0)),
        _Case("stationary vehicles", spread, 0 * moving),
        _Case("moving vehicles", spread, moving),
        _Case(
            "a road that empties and fills again", spread, moving, lambda instant: instant % 5 not in (0, 4)
        ),
        _Case("heads that vanish", spread, moving, heads_vanish=True),
    ]


def _play(engine: Engine, case: _Case, explain: bool) -> Iterator[Ints]:
    """Each instant's heads."""
    fleet, attributes = Fleet(), Attributes(1, engine.attributes)
    arena = Arena({type(engine).__name__: engine}, Rules())
    ids = np.array([f"v{number}" for number in range(len(case.position))], object)
    present = np.ones(len(ids), np.bool_)
    for instant in range(_INSTANTS):
        rows = np.flatnonzero(present & case.on_road(instant))
        position = case.position[rows] + instant * case.velocity[rows]
        columns = {name: _stand_in(name, rows) for name in engine.needs if name not in ("road", "signals")}
        snapshot = fleet.snapshot(
            1000 * instant, ids[rows].tolist(), position, case.velocity[rows], None, columns
        )
        if {"road", "signals"} & set(engine.needs):
            snapshot = dataclasses.replace(snapshot, road_ahead=RoadAhead.straight(snapshot))
        outcome = _step_unchanged(arena, attributes.add_to(snapshot), explain)
        head = np.array(outcome.verdict.assignment.head)
        if case.heads_vanish and instant % 3 == 2:
            present &= ~np.isin(ids, snapshot.ids[head == snapshot.keys])
        yield head


def _stand_in(name: str, rows: Ints) -> NDArray[Any]:
    if name in _TEXT_COLUMNS or name.startswith("parameter:"):
        return np.full(len(rows), _TEXT_COLUMNS.get(name, "1"), object)
    return (rows * 0.37) % 1


def _step_unchanged(arena: Arena, snapshot: Snapshot, explain: bool) -> Outcome:
    """The arrays are read-only, but an engine could lift that, or put others in their place."""

    def contents() -> dict[str, Any]:
        arrays = {name: value for name, value in vars(snapshot).items() if isinstance(value, np.ndarray)}
        return {**arrays, **snapshot.columns}

    _ = snapshot.speed
    before = copy.deepcopy(contents())
    (outcome,) = arena.step(snapshot, explain=explain)
    after = contents()
    tables, fresh = outcome.view.neighbours, Disc(outcome.view.rules.range_m).connect(snapshot)[1]
    for name in ("start", "other", "distance"):
        before[f"neighbours.{name}"], after[f"neighbours.{name}"] = (
            getattr(fresh, name),
            getattr(tables, name),
        )
    for name in [*before, *after]:
        if name not in before or name not in after or not np.array_equal(before[name], after[name]):
            raise EngineError(
                f"The engine changed `{name}` in its input, which other engines share. Copy it."
            )
    return outcome
