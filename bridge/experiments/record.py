"""Making a single run one that `rerun` can repeat."""

import dataclasses
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bridge.experiments import inputs, packing, plugin_reads
from bridge.experiments.job import Job
from bridge.named_files import file_hashes, join_spec
from bridge.outputs import layout
from bridge.outputs.result import Result
from bridge.outputs.run_folder import RunFolder
from bridge.plan import Plan, make_plan
from bridge.session import Progress, execute
from clustering import plugins
from clustering.engine import Engine, parameter_model
from clustering.errors import InputError, RunError

_ONLY_FOR_WATCHING = ("gui", "gui_delay", "lines")


def run_and_record(
    values: Mapping[str, Any],
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    bundle: bool,
    progress: Progress | None,
) -> RunFolder:
    """Run, and put in the manifest the `job` that repeats it, or why it is `not_repeatable`."""
    with plugin_reads.watching(bundle) as reads:
        plan = make_plan(values)
        plan.warn_of_idle_settings()
        try:
            job = _job(plan, values)
        except InputError as reason:
            if bundle:
                raise
            folder = execute(plan, out, overwrite, progress)
            layout.amend_manifest(folder.path, not_repeatable=str(reason))
            return folder
        if bundle:
            packing.refuse_unpackable(job.settings)
        folder = execute(plan, out, overwrite, progress)
    job.inputs |= Result(folder.path).manifest["inputs"]
    try:
        if bundle:
            job = _bundled(job, folder.path, reads)
        layout.amend_manifest(folder.path, job=vars(job))
    except (OSError, InputError) as error:
        raise RunError(f"The results are in {folder.path}, but not what repeats them. {error}") from None
    return folder


def _bundled(job: Job, folder: Path, reads: Iterable[str]) -> Job:
    (folder / layout.BUNDLE).mkdir()
    packed = packing.pack(job, folder / layout.BUNDLE, reads)
    inputs.refuse_edits(job)
    return dataclasses.replace(packed, folder=layout.BUNDLE)


def _job(plan: Plan, values: Mapping[str, Any]) -> Job:
    if plan.settings.connect:
        raise InputError("The traffic of a SUMO that others started cannot be repeated. Give a scenario.")
    settings = {
        name: value for name, value in plan.settings.given().items() if name not in _ONLY_FOR_WATCHING
    }
    given = values.get("engines") or plan.settings.engines
    specs = [given] if isinstance(given, str) else given if isinstance(given, list | tuple) else []
    settings["engines"] = [
        name if name in specs else _engine_spec(engine, number)
        for number, (name, engine) in enumerate(
            zip(plan.settings.engines, plan.engines.values(), strict=True)
        )
    ]
    if plan.metrics:
        settings["metrics"] = [
            spec if plugins.split_reference(spec) else _reference(metric, name)
            for spec, (name, metric) in zip(plan.settings.metrics, plan.metrics.items(), strict=True)
        ]
    # The plan has hashed what specs name, but not the files behind objects.
    of_objects = {
        kind: [spec for spec in settings.get(kind, ()) if spec not in getattr(plan.settings, kind)]
        for kind in ("engines", "metrics")
    }
    return Job(settings, list(plan.engines), str(Path.cwd()), plan.inputs | file_hashes(of_objects))


def _engine_spec(engine: Engine, number: int) -> str:
    """The spec that makes an instance again."""
    kind = type(engine)
    defaults = {name: field.default for name, field in parameter_model(kind).model_fields.items()}
    changed = {name: value for name, value in engine.parameters.items() if value != defaults[name]}
    if kind.__init__ is not Engine.__init__ or not all(
        isinstance(each, str | int | float) for each in changed.values()
    ):
        raise InputError(
            f"{kind.__name__} is made in a way that no spec can say. Give it as file.py:Class,key=value."
        )
    package, _, module = kind.__module__.partition("clustering.engines.")
    name = _reference(kind, kind.__name__) if package else module.partition(".")[0].replace("_", "-")
    return join_spec(name, changed | {"label": number})


def _reference(thing: object, name: str) -> str:
    """`file.py:name`, for a class or function that a module of its own defines."""
    module = sys.modules.get(getattr(thing, "__module__", ""))
    file = getattr(module, "__file__", None)
    if (
        not (module and file)
        or module.__name__ == "__main__"
        or module.__package__
        or vars(module).get(name) is not thing
    ):
        raise InputError(
            f"{name} was given as an object that no file gives again. Give it as file.py:{name}."
        )
    return f"{file}:{name}"
