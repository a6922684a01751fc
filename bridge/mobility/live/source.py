"""A SUMO that the bridge steps: one that it starts, or one that it joins."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bridge.mobility.live import simulator, standby
from bridge.mobility.live.ahead import DriverAhead
from bridge.mobility.live.driver import Driver
from bridge.mobility.live.probe import Facts, Request
from bridge.mobility.live.simulator import Launch
from bridge.mobility.live.tap import SumoTap, request_for
from bridge.mobility.source import Source
from bridge.outputs.layout import SUMO_LOG, SUMO_OUTPUTS
from bridge.outputs.write_back import KEY_PREFIX
from bridge.paths import SUMO_CONFIGS
from bridge.scenarios import sumo_config
from bridge.scenarios.resolve import resolve
from bridge.scenarios.staging import sumo_arguments
from bridge.settings.run import RunSettings
from bridge.settings.scenario import BUILD_SETTINGS
from clustering.errors import InputError
from clustering.kernel import load_compiler
from clustering.snapshot import Snapshot

_SHOWING_WRITE_BACK = ("fcd-output.params", "vehroute", "save-state.times", "save-state.period")
_OWN_STREAM = re.compile(r"stdout|-|/dev/(std(in|out)|fd/\d+)|/proc/self/.*", re.IGNORECASE)
_NO_SIMULATION = "network was not yet constructed"  # libsumo's words.


class LiveSumo(SumoTap, Source):
    def __init__(
        self,
        settings: RunSettings,
        request: Request,
        facts: Facts,
        driver: Driver | DriverAhead,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self._driver, self._cleanup = driver, cleanup
        client = driver.probe.client if isinstance(driver, Driver) else None
        super().__init__(settings, request, facts, driver.write, client)
        if self.overlay and isinstance(driver, Driver):
            driver.before_step = self.overlay.draw

    def snapshots(self) -> Iterator[Snapshot]:
        yield from map(self.snapshot, self._driver.readings())
        self._driver.finish()
        self.count(self._driver.tally)

    def close(self) -> None:
        error = sys.exception()
        if error and isinstance(self._driver, DriverAhead) and _NO_SIMULATION in str(error):
            error.add_note("SUMO ran in another process. To call libsumo in a plug-in, pass --lockstep.")
        self._cleanup.close()


def start(settings: RunSettings, needs: Collection[str], folder: Path) -> LiveSumo:
    """Build the scenario and start SUMO on it."""
    settings.refuse(("client_order", "net"), "a scenario that the bridge starts")
    scenario = resolve(settings)
    request = request_for(settings, needs, scenario.warmup_s, scenario.duration_s)
    with contextlib.ExitStack() as on_failure:
        cleanup = on_failure.enter_context(contextlib.ExitStack())
        work = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="vanet-bridge-")))
        logs = [work / "printed.log", work / "warnings.log"]
        cleanup.callback(_keep_logs, logs, folder / SUMO_LOG)
        arguments = sumo_arguments(scenario, work, folder / SUMO_OUTPUTS)
        configured = sumo_config.read(Path(arguments[1]))
        arguments += [*_own_options(settings, configured, logs[1]), *settings.sumo_options]
        launch = Launch(arguments, settings.backend, settings.gui, logs)
        driver: Driver | DriverAhead
        words = [*configured, *configured.values(), *scenario.named_outputs, *settings.sumo_options]
        if _may_run_ahead(settings, request, words):
            driver = cleanup.enter_context(
                contextlib.closing(DriverAhead(launch, request._replace(shared=False)))
            )
            load_compiler()  # While SUMO loads its network.
            facts = driver.await_start()
        else:
            driver = cleanup.enter_context(contextlib.closing(Driver(simulator.launch(launch), request)))
            facts = driver.facts
        source = LiveSumo(settings, request, facts, driver, cleanup)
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
    request = request_for(settings, needs, settings.warmup, settings.duration)
    with contextlib.ExitStack() as on_failure:
        cleanup = on_failure.enter_context(contextlib.ExitStack())
        driver = Driver(simulator.reach(settings.connect, settings.client_order), request)
        cleanup.callback(driver.close)
        source = LiveSumo(settings, request, driver.facts, driver, cleanup)
        on_failure.pop_all()
    return source


def _may_run_ahead(settings: RunSettings, request: Request, sumo_words: Iterable[str]) -> bool:
    """Only if nothing could tell that write-back comes late, and SUMO needs none of our streams."""
    words = [part for word in sumo_words for part in word.removeprefix("--").split("=")]
    shown = any(word.startswith(_SHOWING_WRITE_BACK) for word in words)
    read_back = any(key.startswith(KEY_PREFIX) for key in request.parameters)
    if settings.lockstep or settings.gui or (settings.write_back and (shown or read_back)):
        return False
    return standby.is_possible(settings.backend) and not any(map(_OWN_STREAM.fullmatch, words))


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
