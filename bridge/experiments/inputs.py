"""What a run reads, by content. Paths start at the current folder."""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.errors import InputError
from bridge.experiments.job import Job
from bridge.experiments.named_files import USED_BY, companions, with_files_renamed
from bridge.mobility.sources import is_trace, mover_names
from bridge.scenarios.cache import file_hash
from bridge.scenarios.resolve import resolve
from bridge.scenarios.scenario import SumoScenario
from bridge.settings.run import RunSettings
from clustering import plugins
from clustering.options import split_spec
from clustering.registry import ENTRY_POINT_GROUP, built_in_names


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


def file_hashes(settings: Mapping[str, Any]) -> dict[str, str]:
    """Plug-ins, the modules beside them that they import, and every other file but the scenario's."""
    hashes: dict[str, str] = {}

    def note(name: str) -> str:
        path = Path(name)
        hashes[name] = file_hash(path)
        for other in companions(path):
            hashes[os.path.relpath(other, path.resolve().parent) + USED_BY + name] = file_hash(other)
        return name

    with_files_renamed(settings, note)
    for name in installed_engines(settings):
        hashes |= _package_hashes(name)
    return hashes


def installed_engines(settings: Mapping[str, Any]) -> list[str]:
    """The engines that come from other packages' entry points."""
    names = [split_spec(spec)[0] for spec in settings.get("engines", ())]
    return [name for name in names if not plugins.split_reference(name) and name not in built_in_names()]


def _package_hashes(engine: str) -> dict[str, str]:
    from importlib.metadata import entry_points

    hashes = {}
    for point in entry_points(group=ENTRY_POINT_GROUP, name=engine):
        package = point.module.partition(".")[0]
        if spec := importlib.util.find_spec(package):
            folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
            for folder in folders:
                for path in folder.rglob("*.py"):
                    hashes[path.relative_to(folder.parent).as_posix()] = file_hash(path)
            if not folders and spec.origin:
                hashes[package] = file_hash(Path(spec.origin))
    return hashes


def refuse_changed(now: Mapping[str, str], recorded: Mapping[str, str], since: str, cure: str) -> None:
    """Fail if a file's content is none of those recorded."""
    if changed := [name for name, digest in now.items() if digest not in recorded.values()]:
        raise InputError(f"{', '.join(changed)} changed since {since}. {cure}")


def refuse_edits(job: Job) -> None:
    """Fail if a file was edited while the job ran, as it is then unknown what was read."""
    now = scenario_hashes(job.settings) | file_hashes(job.settings)
    refuse_changed(now, job.inputs, "the start", "Run it again.")
