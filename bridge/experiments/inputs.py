"""What a run reads, by content. Paths start at the current folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.experiments.job import Job
from bridge.mobility.sources import is_trace, mover_names
from bridge.named_files import file_hashes
from bridge.scenarios.cache import file_hash
from bridge.scenarios.resolve import resolve
from bridge.scenarios.scenario import SumoScenario
from bridge.settings.run import RunSettings
from clustering.errors import InputError
from clustering.options import split_spec


def sumo_scenario(settings: Mapping[str, Any]) -> SumoScenario | None:
    """None for a trace or synthetic movers."""
    parsed = RunSettings.parse(settings)
    return (
        None
        if is_trace(parsed.scenario) or split_spec(parsed.scenario)[0] in mover_names()
        else resolve(parsed)
    )


def scenario_hashes(settings: Mapping[str, Any]) -> dict[str, str]:
    """Of a generated scenario only the map counts, as the rest follows from the settings."""
    if scenario := sumo_scenario(settings):
        own = scenario.inputs.items()
        return {name: digest for name, digest in own if not scenario.generated or name.startswith("source/")}
    name = settings["scenario"]
    return {name: file_hash(Path(name).expanduser())} if is_trace(name) else {}


def refuse_changed(now: Mapping[str, str], recorded: Mapping[str, str], since: str, cure: str) -> None:
    """Fail if a file's content is none of those recorded."""
    if changed := [name for name, digest in now.items() if digest not in recorded.values()]:
        raise InputError(f"{', '.join(changed)} changed since {since}. {cure}")


def refuse_edits(job: Job) -> None:
    """Fail if a file was edited while the job ran, as it is then unknown what was read."""
    now = scenario_hashes(job.settings) | file_hashes(job.settings)
    refuse_changed(now, job.inputs, "the start", "Run it again.")
