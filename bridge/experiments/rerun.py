"""Repeating a run or a sweep from what its manifest records."""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

from bridge.experiments.compare import Comparison, Given, check, differing_assignments
from bridge.experiments.experiment import Cell, Experiment, Study
from bridge.experiments.job import Job
from bridge.experiments.pool import Pool
from bridge.experiments.result import SweepResult, open_result
from bridge.experiments.sweep import SweepProgress, carry_out
from bridge.interrupts import Interrupts
from bridge.outputs import layout
from bridge.outputs.result import Result
from clustering.errors import InputError


def rerun(
    original: Given,
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    progress: SweepProgress | None = None,
) -> Comparison:
    """Repeat a result in the new folder `out`. It has matched if all assignments and metrics are the same.

    A bundle is repeated from its own files, and any other result from the original ones, if unchanged.
    Either way its plug-ins are code, which this executes.
    """
    reference = open_result(original)
    if out is not None and (Path(out) / layout.MANIFEST).exists():
        raise InputError(f"{out} already holds a result. Give a new folder.")
    asked = _experiment(reference) if isinstance(reference, SweepResult) else _job_of_run(reference)
    path = Path(out or layout.new_folder(f"rerun-{reference.folder.name}")).absolute()
    if isinstance(asked, Experiment):
        failed = carry_out(asked, path, jobs=jobs, progress=progress).failed
    else:
        failed = []
        _repeat_run(asked, path)
    compared = check(path, reference)
    differences = [
        *(f"{failure['name']} failed: {failure['error']}" for failure in failed),
        *(f"{name}: other assignments" for name in differing_assignments(compared.result, reference)),
        *compared.differences,
    ]
    return dataclasses.replace(compared, differences=differences)


def _repeat_run(job: Job, out: Path) -> None:
    with Interrupts().handled(), contextlib.closing(Pool(1)) as pool:
        pool.inspect([job])
        pool.run(job, out)
    layout.amend_manifest(out, job=vars(job))


def _job_of_run(run: Result) -> Job:
    if "job" in run.manifest:
        return _job(run.manifest["job"], run.folder)
    with contextlib.suppress(InputError):
        sweep = SweepResult(run.folder.parent.parent)
        for cell in sweep.manifest["cells"]:
            if sweep.folder / cell["cell"] == run.folder:
                return _job(cell["job"], sweep.folder)
    otherwise = "Only a finished `run`, or a cell of a sweep, records how. Run it anew."
    raise InputError(f"{run.folder} cannot be repeated. {run.manifest.get('not_repeatable', otherwise)}")


def _job(fields: dict[str, Any], result: Path) -> Job:
    job = Job(**fields)
    folder = result / job.folder
    # Where the project has moved, its files may be here. Their hashes will tell.
    return dataclasses.replace(job, folder=str(folder if job.packed or folder.is_dir() else Path.cwd()))


def _experiment(sweep: SweepResult) -> Experiment:
    manifest = sweep.manifest
    cells = [
        Cell(cell["study"], cell["values"], cell["seed"], _job(cell["job"], sweep.folder))
        for cell in manifest["cells"]
    ]
    studies = [Study(**study) for study in manifest["studies"]]
    return Experiment(manifest["name"], manifest["experiment"], manifest["overrides"], studies, cells)
