"""Running and exporting scenarios from Python."""

import os
from pathlib import Path
from typing import Any

from bridge.experiments.record import run_and_record
from bridge.outputs.result import Result
from bridge.plan import GivenEngines, GivenMetrics
from bridge.scenarios import staging
from bridge.scenarios.resolve import resolve
from bridge.session import Progress
from bridge.settings.scenario import ScenarioSettings

PathLike = str | os.PathLike[str]


def run(
    scenario: PathLike | None = None,
    engines: GivenEngines | None = None,
    *,
    metrics: GivenMetrics | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    bundle: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Run engines on a scenario, as `vanet-bridge run` does. `settings` are its options, with underscores.

    Engines are specs, instances, or instances by label; metrics are `file.py:function` or functions. The run
    folder is `out`, or a new one under `results`. Raises `InputError` for bad input, and `RunError` for a
    failure in mid-run, which leaves the folder marked `partial`.
    """
    values = {"scenario": scenario, "engines": engines, "metrics": metrics, **settings}
    return Result(run_and_record(values, out, overwrite, bundle, progress).path)


def export(scenario: PathLike | None = None, *, out: PathLike, **settings: Any) -> Path:
    """Write a scenario for plain SUMO, and return its configuration, `out/scenario.sumocfg`."""
    if scenario is not None:
        settings["scenario"] = os.fspath(scenario)
    return staging.export(resolve(ScenarioSettings.parse(settings)), Path(out))
