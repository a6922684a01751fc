"""The bridge for people who step SUMO themselves."""

import contextlib
from types import TracebackType
from typing import Any, Self

from bridge.api import PathLike
from bridge.interrupts import Interrupts
from bridge.mobility.live.clients import SumoApi
from bridge.mobility.live.probe import Probe
from bridge.mobility.live.tap import SumoTap, request_for
from bridge.mobility.timing import milliseconds
from bridge.outputs import layout
from bridge.outputs.result import Result
from bridge.plan import GivenEngines, make_plan
from bridge.session import Session
from bridge.settings.scenario import BUILD_SETTINGS
from bridge.settings.traffic import TRACE_SETTINGS
from clustering.errors import InputError, RunError
from clustering.metrics.verdict import Verdict

_NOT_OURS = ("scenario", "connect", "client_order", "backend", "sumo_options", "gui_delay")


class Bridge:
    """Clusters the vehicles of a SUMO that you have started. Call `step` after each `simulationStep()`.

    `sumo` is the `traci` or `libsumo` module, or a traci connection; the other arguments are those of `run`.
    Use it in a `with` block, or call `close`. It never steps or closes SUMO.
    """

    def __init__(
        self,
        sumo: SumoApi,
        engines: GivenEngines | None = None,
        *,
        out: PathLike | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> None:
        plan = make_plan({"engines": engines, **settings})
        plan.settings.refuse((*_NOT_OURS, *BUILD_SETTINGS, *TRACE_SETTINGS), "a SUMO that you step yourself")
        plan.warn_of_idle_settings()
        self._labels, self._interrupts = list(plan.engines), Interrupts()
        request = request_for(plan.settings, plan.needs, plan.settings.warmup, plan.settings.duration)
        probe = self._probe = Probe(sumo, request)
        self._tap = SumoTap(plan.settings, request, probe.facts, probe.client.write, probe.client)
        with layout.claim(out, "own-loop", overwrite) as self._folder:
            self._session = Session(plan, self._tap, self._folder, self._interrupts)
        self._open = contextlib.ExitStack()
        self._open.enter_context(self._session.saving())
        self._closed = False

    def step(self) -> dict[str, Verdict] | None:
        """Each engine's refereed assignment by label, or None if this step is not a clustering instant."""
        if self._closed:
            raise RunError("This Bridge is closed. Make a new one.")
        try:
            with self._interrupts.handled():
                return self._step()
        except BaseException as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise

    def close(self) -> Result:
        """Finish the run folder."""
        self.__exit__(None, None, None)
        return self.result

    @property
    def result(self) -> Result:
        """The run folder: whole once the bridge is closed."""
        return Result(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._closed = True
        self._open.__exit__(kind, error, trace)

    def _step(self) -> dict[str, Verdict] | None:
        tap, probe, end_ms = self._tap, self._probe, self._tap.timing.end_ms
        clock_ms = milliseconds(probe.client.api.simulation.getTime())
        if clock_ms < probe.clock_ms:
            raise InputError(
                "SUMO's clock has gone back, as after `load`. Make a new Bridge for each episode."
            )
        if clock_ms == probe.clock_ms or (end_ms is not None and probe.next_instant_ms >= end_ms):
            return None
        probe.after_step()
        tap.count(probe.tally)
        if probe.now_ms > probe.next_instant_ms:
            raise InputError(
                f"SUMO has gone past the clustering instant at {probe.next_instant_ms / 1000:g} s. "
                "Call `step` after every `simulationStep()`, and step singly."
            )
        outcomes = (
            self._session.step(tap.snapshot(probe.read())) if probe.now_ms == probe.next_instant_ms else None
        )
        if tap.overlay:
            tap.overlay.draw()
        return (
            None
            if outcomes is None
            else {label: each.verdict for label, each in zip(self._labels, outcomes, strict=True)}
        )
