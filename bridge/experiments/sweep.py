"""Running an experiment's cells, on this machine or on a cluster."""

import contextlib
import os
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from bridge.children import usable_cores
from bridge.experiments import packing, sweep_folder
from bridge.experiments.cluster import Cluster
from bridge.experiments.experiment import Cell, Experiment, load
from bridge.experiments.pool import Pool
from bridge.experiments.result import SweepResult
from bridge.experiments.sweep_folder import SweepFolder
from bridge.interrupts import Interrupts
from bridge.outputs import layout
from bridge.outputs.result import Result
from clustering.errors import InputError, RunError

SweepProgress = Callable[[int, int, str], None]
"""Told how many cells have ended, of how many, and what has just happened."""
MAX_JOBS = 512


def sweep(
    experiment: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    studies: str | Collection[str] = (),
    bundle: bool = False,
    progress: SweepProgress | None = None,
    **overrides: Any,
) -> SweepResult:
    """Run an experiment: a file, a shipped one's name, or a dictionary of what a file would hold.

    Cells that `out` already holds are kept. `overrides`, such as `seeds=[1, 2]`, replace settings in every
    study. A failed cell does not raise: it is warned of, and listed in the result's `failed`.
    """
    loaded = load(experiment, overrides, [studies] if isinstance(studies, str) else studies)
    result = carry_out(loaded, out, jobs=jobs, scheduler=scheduler, bundle=bundle, progress=progress)
    if result.failed:
        warnings.warn(describe_failures(result), RuntimeWarning, stacklevel=2)
    return result


def describe_failures(result: SweepResult) -> str:
    """Each distinct error once, under the cells that met it."""
    cells: dict[str, list[str]] = {}
    for failure in result.failed:
        cells.setdefault(failure["error"], []).append(failure["name"])
    lines = [f"{'; '.join(names)}:\n  {error}" for error, names in cells.items()]
    count = f"{len(result.failed)} of {len(result.manifest['cells'])} cells failed"
    return "\n".join([f"{count}. Run the sweep again to try those alone.", *lines])


def carry_out(
    experiment: Experiment,
    out: str | os.PathLike[str] | None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    bundle: bool = False,
    progress: SweepProgress | None = None,
) -> SweepResult:
    """Check every cell, run those that `out` lacks, and write the tables."""
    size = min(_job_count(jobs, scheduler), len(experiment.cells))
    path = Path(out or Path("results", experiment.name)).absolute()
    sweep_folder.refuse_other_results(path)
    with Interrupts().handled(), contextlib.ExitStack() as stack:
        runner: Pool | Cluster
        runner = pool = stack.enter_context(contextlib.closing(Pool(size)))
        pool.inspect([cell.job for cell in experiment.cells], portable=bundle or bool(scheduler))
        if scheduler:
            cluster = Cluster(scheduler, pool, [cell.job for cell in experiment.cells])
            runner = stack.enter_context(contextlib.closing(cluster))
        stack.enter_context(sweep_folder.claim(path))
        folder = SweepFolder(path, experiment)
        with _saving(folder):
            cells = {folder.name_of(cell): cell for cell in experiment.cells}
            _run_missing(folder, cells, runner, progress or (lambda *_: None))
            if bundle or (path / layout.BUNDLE).is_dir():  # A bundle stays one.
                _bundle(folder, cells, pool, experiment)
    return SweepResult(path)


def _job_count(jobs: int | None, scheduler: str | None) -> int:
    if jobs is not None and scheduler:
        raise InputError("Give --jobs or --scheduler, not both: a cluster has its own number of workers.")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"Bad number of jobs {jobs}: give 1 to {MAX_JOBS}.")
    return jobs or usable_cores()


@contextlib.contextmanager
def _saving(folder: SweepFolder) -> Iterator[None]:
    try:
        folder.begin()
        try:
            yield
        except KeyboardInterrupt as error:
            error.add_note(f"The finished cells are in {folder.path}. Run the same sweep again to go on.")
            raise
        finally:
            folder.finish()
    except OSError as error:
        raise RunError(f"Cannot write the results to {folder.path}: {error}.") from None


def _bundle(folder: SweepFolder, cells: Mapping[str, Cell], pool: Pool, experiment: Experiment) -> None:
    store = folder.path / layout.BUNDLE
    store.mkdir(exist_ok=True)
    if experiment.text:
        layout.write_whole(store / "experiment.toml", experiment.text)

    def pack(name: str) -> None:
        reads = Result(folder.path / name).manifest.get("plugin_reads", ()) if folder.has(name) else ()
        folder.bundled[name] = pool.pack(cells[name].job, store, reads)

    with contextlib.closing(_in_parallel(pack, list(cells), pool)) as ended:
        folder.failures = {name: error for name, error in ended if error} | folder.failures
    packing.keep_only(folder.bundled.values(), store)


def _run_missing(
    folder: SweepFolder, cells: Mapping[str, Cell], runner: Pool | Cluster, progress: SweepProgress
) -> None:
    def run(name: str) -> None:
        with folder.drafting(name) as draft:
            runner.run(cells[name].job, draft)

    # The longest go first, so that no worker is left with one of them when the others have finished.
    missing = sorted((name for name in cells if not folder.has(name)), key=lambda name: -_cost(cells[name]))
    kept = len(cells) - len(missing)
    progress(kept, len(cells), f"{len(missing)} to run" + (f", {kept} kept" if kept else ""))
    with contextlib.closing(_in_parallel(run, missing, runner)) as ended:
        for count, (name, error) in enumerate(ended, kept + 1):
            if error:
                folder.failures[name] = error
            progress(count, len(cells), f"{cells[name]}{' failed' if error else ''}")


def _in_parallel(
    work: Callable[[str], None], names: list[str], runner: Pool | Cluster
) -> Generator[tuple[str, str | None], None, None]:
    """Each name as its work ends, with the reason if it failed."""
    with ThreadPoolExecutor(runner.size) as threads:
        try:
            futures = {threads.submit(work, name): name for name in names}
            for future in as_completed(futures):
                error = future.exception()
                if error and not isinstance(error, InputError | RunError):
                    raise error
                yield futures[future], str(error) if error else None
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            runner.close()
            raise


def _cost(cell: Cell) -> float:
    settings = cell.job.settings
    return float(settings.get("vehicles", 100) * settings.get("duration", 300))
