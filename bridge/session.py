"""One run: snapshots in, through the core step, out to SUMO and the run folder."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bridge.access_setup import access_observers
from bridge.interrupts import Interrupts, describe
from bridge.mobility.source import Traffic
from bridge.mobility.sources import open_source
from bridge.mobility.timing import Timing
from bridge.network_setup import build_network
from bridge.outputs import layout
from bridge.outputs.run_folder import RunFolder
from bridge.plan import Plan, column_taken
from clustering.engine import Engine
from clustering.errors import RunError
from clustering.metrics.observer import Observer, UserMetric
from clustering.snapshot import Snapshot
from clustering.step import Arena, Outcome
from clustering.view import RoadsideUnits, Rules

Progress = Callable[[Timing, Snapshot], None]
"""Told of each instant once it is recorded."""


class Session:
    """What every loop does with a snapshot, whoever owns the loop."""

    def __init__(self, plan: Plan, traffic: Traffic, folder: Path, interrupts: Interrupts) -> None:
        # After freeing so large a block, glibc reuses each instant's memory instead of paging it in afresh.
        np.empty(2**24, np.uint8)
        settings = plan.settings
        self._traffic, self._attributes, self._interrupts = traffic, plan.attributes, interrupts
        roadside = RoadsideUnits()
        if settings.roadside:
            from bridge.inputs.roadside import read_roadside

            roadside = read_roadside(Path(settings.roadside), traffic)
        range_m = settings.range or traffic.range_m
        rules = Rules(range_m, settings.max_hops, traffic.timing.interval_ms, settings.seed, roadside)
        link_model, network_observers = build_network(settings, traffic, rules)

        def observers(engine: Engine) -> list[Observer]:
            built_in = [*network_observers(engine), *access_observers(settings, rules)]
            for name in plan.metrics.keys() & {name for each in built_in for name in each.summary()}:
                raise column_taken(name)
            return [*built_in, *(UserMetric(*named) for named in plan.metrics.items())]

        self._arena = Arena(plan.engines, rules, link_model, observers)
        self.folder = RunFolder(folder, settings, traffic, self._arena, rules, plan.inputs)

    def step(self, snapshot: Snapshot) -> list[Outcome]:
        measured = snapshot.time_ms >= self._traffic.timing.measured_from_ms
        explain = self.folder.wants_decisions(snapshot.time_s)
        decided = self._arena.decide(self._attributes.add_to(snapshot), measured, explain)
        with self._interrupts.deferred():
            outcomes = self._arena.score(decided, measured)
            self.folder.record(outcomes, measured)
        self._traffic.write_back(outcomes[0])
        return outcomes

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        """Finish the run folder when the block ends: as `partial` if it raises."""
        try:
            yield
        except BaseException as raised:
            # Compiled code can turn an interrupt into another error on its way out.
            error = self._interrupts.received or raised
            with contextlib.suppress(Exception):
                self._finish(describe(error))
                error.add_note(f"The results up to then are in {self.folder.path}, marked partial.")
            if error is raised:
                raise
            raise error from None
        self._finish(None)

    def _finish(self, stopped_by: str | None) -> None:
        with self._interrupts.deferred():
            self.folder.finish(stopped_by)


def execute(
    plan: Plan, out: str | os.PathLike[str] | None, overwrite: bool = False, progress: Progress | None = None
) -> RunFolder:
    """Run a plan to its end."""
    interrupts = Interrupts()
    with interrupts.handled():
        with (
            layout.claim(out, plan.settings.scenario, overwrite) as folder,
            contextlib.ExitStack() as on_failure,
        ):
            source = open_source(plan.settings, plan.needs, folder)
            on_failure.callback(source.close)
            session = Session(plan, source, folder, interrupts)
            on_failure.pop_all()
        try:
            with session.saving(), contextlib.closing(source):
                for snapshot in source.snapshots():
                    session.step(snapshot)
                    if progress:
                        progress(source.timing, snapshot)
        except OSError as error:
            raise RunError(f"Cannot write the results to {folder}: {error}.") from None
    return session.folder
