"""The core step: a snapshot through the links, every engine and the referee."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from clustering.arrays import NONE, Ints, frozen
from clustering.assignment import GONE, Assignment, InvalidAssignmentError, head_rows
from clustering.engine import Engine
from clustering.errors import EngineError
from clustering.links.disc import Disc
from clustering.links.graph import LinkModel, Links, Neighbours
from clustering.metrics.observer import Observer
from clustering.metrics.referee import Referee, RefereedSpells
from clustering.metrics.spells import Spells
from clustering.metrics.verdict import Verdict, judge
from clustering.plugins import users_traceback
from clustering.seeds import stream
from clustering.snapshot import Snapshot
from clustering.view import Decision, Rules, View

Decided = tuple[View, Verdict, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that one instant gave for one engine."""

    view: View
    verdict: Verdict
    claimed_spells: Spells
    refereed_spells: RefereedSpells | None
    figures: Mapping[str, float]
    """The instant's row of the timeline; empty in the warm-up."""

    @property
    def decisions(self) -> list[Decision]:
        return self.view.decisions or []


class Contestant:
    """One engine in a run, with its own state, referee and observers."""

    def __init__(self, label: str, engine: Engine, rules: Rules, observers: Iterable[Observer]) -> None:
        self.label = label
        self.referee = Referee(rules.interval_ms)
        self.engine_time_s = 0.0
        self._rules = rules
        self._observers = list(observers)
        self._head_row = self._head_key = np.empty(0, np.int64)
        try:
            self.engine = copy.deepcopy(engine)  # The caller's instance stays as new, so runs repeat.
            self.parameters = engine.parameters
            self.engine.rng = stream(rules.seed, type(engine).__name__)
            self.engine.start()
        except (Exception, SystemExit) as error:
            raise EngineError(f"Engine {label!r} failed to start:\n{users_traceback(error)}") from error

    def decide(
        self, snapshot: Snapshot, links: Links, tables: Neighbours, measured: bool, explain: bool
    ) -> Decided:
        decisions: list[Decision] | None = [] if explain else None
        view = View(snapshot, tables, self._rules, *self._previous(snapshot), decisions=decisions)
        for observer in self._observers:
            view, links = observer.prepare(view, links)
        assignment, self._head_row = self._assign(view)
        self._head_key = np.array(assignment.head, np.int64)
        verdict = judge(snapshot, links, assignment, self._head_row, self._rules.max_hops)
        figures: dict[str, float] = {}
        for observer in self._observers:
            figures.update(observer.observe(view, verdict, measured))
        return view, verdict, figures if measured else {}

    def summary(self) -> dict[str, float]:
        columns = self.referee.summary()
        for observer in self._observers:
            columns.update(observer.summary())
        return columns

    def _previous(self, snapshot: Snapshot) -> tuple[Ints, Ints]:
        key, row = snapshot.carry(self._head_key, NONE), snapshot.carry_rows(self._head_row)
        row[(row == NONE) & (key != NONE)] = GONE
        if snapshot.teleported.size or (self._head_row == GONE).any():
            # A head that is back on the road starts afresh, so nobody can still be under it.
            back = (row == GONE) & (snapshot.rows_of(key) != NONE)
            row[back] = key[back] = NONE
        return frozen(row), frozen(key)

    def _assign(self, view: View) -> tuple[Assignment, Ints]:
        began = perf_counter()
        try:
            assignment = self.engine.assign(view)
            return assignment, head_rows(assignment, view.snapshot)
        except InvalidAssignmentError as error:
            raise EngineError(
                f"Engine {self.label!r} gave an invalid assignment at {view.snapshot.time_s:.10g} s: {error}."
            ) from None
        except (Exception, SystemExit) as error:
            raise EngineError(
                f"Engine {self.label!r} failed at {view.snapshot.time_s:.10g} s:\n{users_traceback(error)}"
            ) from error
        finally:
            self.engine_time_s += perf_counter() - began


class Arena:
    """Several engines on the same traffic and links. Every loop, live or not, calls `step`."""

    def __init__(
        self,
        engines: Mapping[str, Engine],
        rules: Rules,
        link_model: LinkModel | None = None,
        observers: Callable[[Engine], Iterable[Observer]] = lambda _: (),
    ) -> None:
        self._link_model = link_model or Disc(rules.range_m)
        self.contestants = [
            Contestant(label, engine, rules, observers(engine)) for label, engine in engines.items()
        ]

    def step(self, snapshot: Snapshot, measured: bool = True, explain: bool = False) -> list[Outcome]:
        """Take the next snapshot of one `Fleet`; measured instants come after all the others."""
        return self.score(self.decide(snapshot, measured, explain), measured)

    def decide(self, snapshot: Snapshot, measured: bool, explain: bool) -> list[Decided]:
        """The half of a step that runs users' code. If it fails, no referee has moved on."""
        links, tables = self._link_model.connect(snapshot)
        return [each.decide(snapshot, links, tables, measured, explain) for each in self.contestants]

    def score(self, decided: list[Decided], measured: bool) -> list[Outcome]:
        """The other half, which moves every referee on."""
        outcomes = []
        for contestant, (view, verdict, extra) in zip(self.contestants, decided, strict=True):
            claimed, refereed, figures = contestant.referee.observe(verdict, measured)
            outcomes.append(Outcome(view, verdict, claimed, refereed, figures | extra))
        return outcomes

    def summary(self) -> dict[str, dict[str, float]]:
        """Each engine's metrics, by label."""
        return {contestant.label: contestant.summary() for contestant in self.contestants}
