"""A SUMO that the bridge steps: one that it starts, or one that it joins."""

import contextlib
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from bridge.errors import InputError, RunError
from bridge.mobility import simulator
from bridge.mobility.simulator import Simulator
from bridge.mobility.source import Source
from bridge.mobility.tap import SumoTap
from bridge.outputs.layout import SUMO_LOG, SUMO_OUTPUTS
from bridge.paths import SUMO_CONFIGS
from bridge.scenarios import sumo_config
from bridge.scenarios.resolve import resolve
from bridge.scenarios.staging import sumo_arguments
from bridge.settings.run import RunSettings
from bridge.settings.scenario import BUILD_SETTINGS
from clustering.snapshot import Snapshot
from clustering.step import Outcome


class LiveSumo(SumoTap, Source):
    def __init__(
        self,
        sumo: Simulator,
        settings: RunSettings,
        needs: Collection[str],
        warmup_s: float | None,
        duration_s: float | None,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self._sumo, self._cleanup = sumo, cleanup
        self._mid_message = True
        cleanup.callback(lambda: sumo.close(orderly=not self._mid_message))
        try:
            end_s = sumo.api.simulation.getEndTime()
            super().__init__(sumo.api, settings, needs, warmup_s, duration_s, end_s)
        except sumo.errors as error:
            raise simulator.not_started(sumo.reason(error)) from None
        self._mid_message = False

    def snapshots(self) -> Iterator[Snapshot]:
        end_ms = self.timing.end_ms
        while end_ms is None or self.next_instant_ms < end_ms:
            with self._talking():
                self._advance_to(self.next_instant_ms + self.step_ms)
                snapshot = self.snapshot()
                finished = end_ms is None and not self.api.simulation.getMinExpectedNumber()
            yield snapshot
            if finished:
                return
        with self._talking():
            self._advance_to(end_ms)  # So that SUMO's own outputs cover the same time as without the bridge.

    def write_back(self, outcome: Outcome) -> None:
        with self._talking():
            super().write_back(outcome)

    def close(self) -> None:
        self._cleanup.close()

    def _advance_to(self, clock_ms: int) -> None:
        while self.clock_ms < clock_ms:
            self.before_step()
            self.api.simulationStep(0.0 if self._overlay else clock_ms / 1000)
            self.after_step()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        self._mid_message = True
        try:
            yield
        except self._sumo.errors as error:
            raise RunError(
                f"SUMO stopped at {self.clock_ms / 1000:.10g} s. {self._sumo.reason(error)}"
            ) from None
        self._mid_message = False


def start(settings: RunSettings, needs: Collection[str], folder: Path) -> LiveSumo:
    """Build the scenario and start SUMO on it."""
    settings.refuse(("client_order", "net"), "a scenario that the bridge starts")
    scenario = resolve(settings)
    with contextlib.ExitStack() as on_failure:
        cleanup = on_failure.enter_context(contextlib.ExitStack())
        work = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="vanet-bridge-")))
        logs = [work / "printed.log", work / "warnings.log"]
        cleanup.callback(_keep_logs, logs, folder / SUMO_LOG)
        arguments = sumo_arguments(scenario, work, folder / SUMO_OUTPUTS)
        arguments += _own_options(settings, sumo_config.read(Path(arguments[1])), logs[1])
        sumo = simulator.launch([*arguments, *settings.sumo_options], settings.backend, settings.gui, logs)
        source = LiveSumo(sumo, settings, needs, scenario.warmup_s, scenario.duration_s, cleanup)
        source.polygons, source.inputs, source.credit = scenario.polygons, scenario.inputs, scenario.credit
        if source.network and source.network.is_relative_to(work):  # A copy, which goes when SUMO does.
            source.network = scenario.network
        on_failure.pop_all()
    return source


def connect(settings: RunSettings, needs: Collection[str]) -> LiveSumo:
    """Join a running SUMO as one of its clients."""
    assert settings.connect is not None
    settings.refuse(
        ("scenario", *BUILD_SETTINGS, "sumo_options", "gui_delay"), "a SUMO that is already running"
    )
    if settings.backend == "libsumo":
        raise InputError("A running SUMO is reached over traci only. Leave out --backend libsumo.")
    with contextlib.ExitStack() as on_failure:
        cleanup = on_failure.enter_context(contextlib.ExitStack())
        sumo = simulator.reach(settings.connect, settings.client_order)
        source = LiveSumo(sumo, settings, needs, settings.warmup, settings.duration, cleanup)
        on_failure.pop_all()
    return source


def _own_options(settings: RunSettings, configured: dict[str, str], error_log: Path) -> list[str]:
    """What the bridge asks of SUMO, less what the user sets: SUMO refuses an option that is given twice."""
    options = {"no-step-log": "true", "no-warnings": "true"}
    if "error-log" not in configured:
        options["error-log"] = sumo_config.file_list("error-log", [str(error_log)])
    if settings.gui:
        view = sumo_config.file_list("gui-settings-file", [str(SUMO_CONFIGS / "clusters.view.xml")])
        options |= {"start": "true", "quit-on-end": "true", "delay": f"{settings.gui_delay:g}"}
        options |= {"gui-settings-file": view, "window-size": "1400,1000", "window-pos": "0,0"}
    short = {
        "-W": "no-warnings",
        "-S": "start",
        "-Q": "quit-on-end",
        "-d": "delay",
        "-g": "gui-settings-file",
    }
    given = {short.get(word, word.lstrip("-").partition("=")[0]) for word in settings.sumo_options}
    return [word for name, value in options.items() if name not in given for word in (f"--{name}", value)]


def _keep_logs(logs: list[Path], target: Path) -> None:
    if text := b"".join(log.read_bytes() for log in logs if log.is_file()):
        target.write_bytes(text)
