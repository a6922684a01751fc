"""What a worker does. Each task changes folder and loads users' code, so it needs a process to itself."""

import contextlib
import dataclasses
import importlib
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core import event

from bridge.experiments import inputs, packing, plugin_reads
from bridge.experiments.job import Job
from bridge.named_files import is_sumo_output, with_sumo_files_renamed
from bridge.network_setup import idle_settings, warn_of_idle
from bridge.outputs import layout
from bridge.paths import cache_folder
from bridge.plan import make_plan
from bridge.session import execute
from bridge.settings.run import RunSettings
from clustering.errors import InputError


def inspect(jobs: list[dict[str, Any]], portable: bool) -> list[dict[str, str]]:
    """Fail on any fault that shows before the traffic starts. Gives each job's input hashes."""
    scenarios: dict[str, dict[str, str]] = {}
    files: dict[str, dict[str, str]] = {}
    hashes = []
    idle: set[str] = set()
    in_effect: set[str] = set()
    for job in (Job(**fields) for fields in jobs):
        if job.packed:
            packing.verify(job)
            hashes.append(job.inputs)
            continue
        but_seed = json.dumps({**job.settings, "seed": None})
        place = json.dumps([job.settings.get("scenario"), job.settings.get("bbox")])
        with _working_in(job.folder):
            if but_seed not in files:
                plan = make_plan(job.settings)
                files[but_seed], unread = plan.inputs, idle_settings(plan.settings, plan.engines.values())
                idle |= unread
                in_effect |= job.settings.keys() - unread
            if place not in scenarios:
                scenarios[place] = inputs.scenario_hashes(job.settings)
        if portable:
            packing.refuse_unpackable(job.settings)
        hashes.append(scenarios[place] | files[but_seed])
        if job.inputs:
            inputs.refuse_changed(hashes[-1], job.inputs, "the original ran", "Restore it, or run anew.")
    warn_of_idle(idle - in_effect)
    return hashes


def pack(job: dict[str, Any], store: str, reads: list[str]) -> dict[str, Any]:
    with _working_in(job["folder"]):
        packed = packing.pack(Job(**job), Path(store), reads)
        inputs.refuse_edits(Job(**job))
    return dataclasses.asdict(packed)


def run(job: dict[str, Any], out: str) -> None:
    """Write the run folder `out`."""
    asked = Job(**job)
    has_plugin = any(name.endswith(".py") for name in asked.inputs)
    if asked.packed:
        with tempfile.TemporaryDirectory() as folder, _working_in(folder):
            packing.unpack(asked, Path(folder))
            with plugin_reads.watching(has_plugin) as reads:
                _execute(asked, asked.packed["settings"], Path(out))
        # The others came with the job, whose key covers them.
        reads = {name: digest for name, digest in reads.items() if Path(name).is_absolute()}
    else:
        with _working_in(asked.folder):
            with plugin_reads.watching(has_plugin) as reads:
                _execute(asked, asked.settings, Path(out))
            inputs.refuse_edits(asked)
    layout.amend_manifest(Path(out), plugin_reads=reads)


def _execute(job: Job, settings: dict[str, Any], out: Path) -> None:
    def to_draft(name: str) -> str:
        return str(Path(outputs, Path(name).name))

    with tempfile.TemporaryDirectory() as outputs:
        # Where they were asked for, SUMO's outputs would overwrite those of other cells or of the original.
        words = with_sumo_files_renamed(settings.get("sumo_options", ()), is_sumo_output, to_draft)
        plan = make_plan(settings | {"sumo_options": words or None, "lockstep": True})  # A core per worker.
        execute(
            dataclasses.replace(plan, engines=dict(zip(job.labels, plan.engines.values(), strict=True))), out
        )
        if any(Path(outputs).iterdir()):
            shutil.copytree(outputs, out / layout.SUMO_OUTPUTS, dirs_exist_ok=True)
    asked = RunSettings.parse(job.settings)
    layout.amend_manifest(out, settings=asked.model_dump(mode="json"), given=sorted(asked.model_fields_set))


@contextlib.contextmanager
def _working_in(folder: str) -> Iterator[None]:
    """Then forget the modules that plug-ins imported from beside them, and the state that they keep."""
    if not Path(folder).is_dir():
        raise InputError(f"The folder {folder} is gone. Restore it.")
    search_path, modules = list(sys.path), set(sys.modules)
    importlib.invalidate_caches()
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        added = [Path(entry) for entry in sys.path if entry not in search_path]
        for name in set(sys.modules) - modules if added else ():
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            top = name.partition(".")[0]
            if any(file.is_relative_to(each / top) or file == each / f"{top}.py" for each in added):
                del sys.modules[name]
        sys.path[:] = search_path


class _TakeTurns(event.Listener):  # type: ignore[misc]
    """Extends numba's compiler lock to all workers: one compiles a kernel, and the rest find it cached."""

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path)
        path.touch()

    def on_start(self, _: object) -> None:
        self._lock.acquire(poll_interval=0.005)

    def on_end(self, _: object) -> None:
        self._lock.release()


def share_compilation() -> None:
    with contextlib.suppress(OSError):  # With no cache to write to, each compiles for itself.
        cache_folder().mkdir(parents=True, exist_ok=True)
        event.register("numba:compiler_lock", _TakeTurns(cache_folder() / "compiler.lock"))
