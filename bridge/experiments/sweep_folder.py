"""Writing a sweep's folder."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bridge.experiments import plugin_reads
from bridge.experiments.experiment import Cell, Experiment, shown
from bridge.experiments.job import Job, software
from bridge.experiments.statistics import aggregate
from bridge.outputs import layout
from bridge.outputs.result import Result
from bridge.outputs.tables import write_table
from bridge.settings.run import RunSettings
from clustering.errors import InputError

_LOCK = "sweep.lock"


def refuse_other_results(path: Path) -> None:
    present = [name for name in (layout.MANIFEST, *layout.SWEEP) if (path / name).exists()]
    if present and (layout.MANIFEST not in present or Result(path).manifest.get("kind") != "sweep"):
        raise InputError(f"{path} already has {present[0]}, and holds no sweep. Give another --out.")


@contextlib.contextmanager
def claim(path: Path) -> Iterator[None]:
    """Hold the folder for this process alone."""
    from filelock import FileLock, Timeout

    lock = FileLock(path / _LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another sweep is writing to {path}. Wait for it, or give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Give another --out.") from None
    try:
        yield
    finally:
        lock.release()


class SweepFolder:
    """A cell's folder is named by all that its result depends on, and gets that name once it is whole."""

    def __init__(self, path: Path, experiment: Experiment) -> None:
        self.path, self._experiment, self.software = path, experiment, software()
        self.failures: dict[str, str] = {}
        self.bundled: dict[str, Job] = {}
        """Both are by the name of the cell's folder."""

    def name_of(self, cell: Cell) -> str:
        return f"{layout.CELLS}/{cell.job.key(self.software)}"

    def has(self, name: str) -> bool:
        try:
            return Result(self.path / name).complete and (self.path / name / layout.SUMMARY).is_file()
        except InputError:
            return False

    @contextlib.contextmanager
    def drafting(self, name: str) -> Iterator[Path]:
        """Where to write a cell. What a failed one wrote stays there until the next try."""
        draft = self.path / f"{name}.unfinished"
        for folder in (draft, self.path / name):
            shutil.rmtree(folder, ignore_errors=True)
        draft.parent.mkdir(exist_ok=True)
        yield draft
        draft.rename(self.path / name)

    def begin(self) -> None:
        """Drop what an earlier sweep left that would be read stale."""
        for cell in self._experiment.cells:
            with contextlib.suppress(InputError):
                run = Result(self.path / self.name_of(cell))
                if not plugin_reads.still_hold(run.manifest.get("plugin_reads", {}), Path(cell.job.folder)):
                    (run.folder / layout.MANIFEST).unlink()
        if (self.path / layout.MANIFEST).exists() and not self._is_as_before():
            layout.remove_report(self.path)
        self._write_manifest("partial", {}, [])
        for name in (layout.RESULTS, layout.AGGREGATE):
            (self.path / name).unlink(missing_ok=True)

    def finish(self) -> None:
        """Write the tables from the cells that are there."""
        names = {self.name_of(cell) for cell in self._experiment.cells}
        done = {name: Result(self.path / name) for name in names if self.has(name)}
        keys = self._keys()
        rows = [row for cell in self._experiment.cells for row in self._rows(cell, done, keys)]
        columns = dict.fromkeys(name for row in rows for name in row)
        metrics = [name for name in columns if name not in (*keys, "seed", "engine", "cell")]
        if rows:
            ordered = [*keys, "seed", "engine", *metrics, "cell"]
            write_table(
                self.path / layout.RESULTS, [{name: row.get(name) for name in ordered} for row in rows]
            )
            against = {study.name: study.against for study in self._experiment.studies}
            write_table(self.path / layout.AGGREGATE, aggregate(rows, keys, metrics, against))
        self._write_manifest(
            "complete" if len(done) == len(names) and not self.failures else "partial", done, metrics
        )

    def _is_as_before(self) -> bool:
        """Whether the earlier sweep had the same studies and all their cells, so that its report holds."""
        earlier, names = Result(self.path).manifest, list(map(self.name_of, self._experiment.cells))
        return (
            earlier["studies"] == [vars(study) for study in self._experiment.studies]
            and [cell["digest"] and cell["cell"] for cell in earlier["cells"]] == names
            and all(map(self.has, names))
        )

    def _axes(self) -> dict[str, list[Any]]:
        axes: dict[str, list[Any]] = {}
        for study in self._experiment.studies:
            for name, values in study.axes.items():
                axes[name] = list(dict.fromkeys([*axes.get(name, ()), *values]))
        return axes

    def _keys(self) -> list[str]:
        return [*(["study"] if self._experiment.studies[0].name else []), *self._axes()]

    def _rows(self, cell: Cell, done: Mapping[str, Result], keys: list[str]) -> Iterator[dict[str, Any]]:
        name = self.name_of(cell)
        if name not in done:
            return
        study = next(study for study in self._experiment.studies if study.name == cell.study)
        settings = RunSettings.parse(cell.job.settings).model_dump(mode="json")
        place = {key: shown(settings[key]) for key in keys if key in settings} | cell.values
        for engine, summary in zip(study.engines, done[name].summary.to_dict("records"), strict=True):
            # `vehicles` is both a setting and a measurement.
            measured = {
                f"{key}_measured" if key in (*keys, "cell") else str(key): summary[key] for key in summary
            }
            names = {"study": cell.study} if cell.study else {}
            yield names | place | engine["values"] | measured | {"seed": cell.seed, "cell": name}

    def _write_manifest(self, status: str, done: Mapping[str, Result], metrics: list[str]) -> None:
        experiment = self._experiment
        cells: list[dict[str, Any]] = []
        for cell in experiment.cells:
            name = self.name_of(cell)
            job = (
                dataclasses.replace(self.bundled[name], folder=layout.BUNDLE)
                if name in self.bundled
                else cell.job
            )
            digest = done[name].digest if name in done else None
            cells.append({"cell": name, "name": str(cell), "digest": digest, **vars(cell), "job": vars(job)})
        failed = [
            {"cell": cell["cell"], "name": cell["name"], "error": self.failures[cell["cell"]]}
            for cell in cells
            if cell["cell"] in self.failures
        ]
        manifest = {
            "format": layout.FORMAT,
            "kind": "sweep",
            "status": status,
            "name": experiment.name,
            "axes": self._axes(),
            "against": experiment.studies[0].against,
            "metrics": metrics,
            "studies": [vars(study) for study in experiment.studies],
            "experiment": experiment.contents,
            "overrides": experiment.overrides,
            "versions": self.software,
            "credit": " ".join(sorted({result.manifest["credit"] for result in done.values()})).strip(),
            "failed": failed,
            "cells": cells,
        }
        layout.write_manifest(self.path, manifest)
