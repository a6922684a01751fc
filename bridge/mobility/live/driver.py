"""Stepping a SUMO from instant to instant."""

import contextlib
from collections.abc import Callable, Iterator

from bridge.mobility.live.clients import Changes
from bridge.mobility.live.probe import Probe, Reading, Request, Tally
from bridge.mobility.live.simulator import Simulator, not_started
from clustering.errors import RunError

_STRIDE = 10  # The most steps in one call, as nothing can interrupt SUMO in it.


class Driver:
    """It takes over `sumo`, and closes it even if it cannot start."""

    def __init__(self, sumo: Simulator, request: Request) -> None:
        self._sumo = sumo
        self.before_step: Callable[[], None] | None = None
        """If there is one, SUMO steps singly."""
        self.between_strides: Callable[[], None] = lambda: None
        try:
            self.probe = Probe(sumo.api, request, sumo.api.simulation.getEndTime())
        except sumo.errors as error:
            reason = sumo.reason(error)
            sumo.close(orderly=False)
            raise not_started(reason) from None
        except BaseException:
            sumo.close(orderly=False)
            raise
        self.facts = self.probe.facts
        self._mid_message = False

    @property
    def tally(self) -> Tally:
        return self.probe.tally

    def readings(self) -> Iterator[Reading]:
        probe, end_ms = self.probe, self.facts.timing.end_ms
        while end_ms is None or probe.next_instant_ms < end_ms:
            self._advance_to(probe.next_instant_ms + probe.step_ms)
            with self._talking():
                reading = probe.read()
                finished = end_ms is None and not self._sumo.api.simulation.getMinExpectedNumber()
            yield reading
            if finished:
                return

    def write(self, changes: Changes) -> None:
        with self._talking():
            self.probe.client.write(changes)

    def finish(self) -> None:
        """After the last instant, so that SUMO's own outputs cover the same time as without the bridge."""
        self._advance_to(self.facts.timing.end_ms or 0)

    def close(self) -> None:
        self._sumo.close(orderly=not self._mid_message)

    def _advance_to(self, clock_ms: int) -> None:
        probe = self.probe
        while probe.clock_ms < clock_ms:
            self.between_strides()
            stride_ms = probe.step_ms * (1 if self.before_step else _STRIDE)
            with self._talking():
                if self.before_step:
                    self.before_step()
                self._sumo.api.simulationStep(min(probe.clock_ms + stride_ms, clock_ms) / 1000)
                probe.after_step()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        self._mid_message = True
        try:
            yield
        except self._sumo.errors as error:
            raise stopped(self.probe.clock_ms, self._sumo.reason(error)) from None
        self._mid_message = False


def stopped(clock_ms: int, reason: str) -> RunError:
    return RunError(f"SUMO stopped at {clock_ms / 1000:.10g} s. {reason}")
