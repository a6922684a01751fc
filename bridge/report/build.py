"""Making the report of a run or a sweep."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.experiments.result import SweepResult, open_result
from bridge.outputs.result import Result
from bridge.report.choice import Choice
from clustering.errors import InputError

Names = str | Sequence[str]


def write_report(
    folder: str | os.PathLike[str] | Result | SweepResult,
    *,
    engines: Names = (),
    metrics: Names = (),
    axis: Names = (),
    at: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
) -> Path:
    """Write `folder/report.html`, which works offline, and its figures and tables in `folder/report`.

    `engines` (labels), `metrics` (columns) and `axis` narrow what is drawn. `at` gives the value at which a
    sweep's axis is held in tables, and in figures that do not vary it. By default those take its first.
    `rename` gives engines and axes other names in figures and tables.
    """
    choice = Choice(_names(engines), _names(metrics), _names(axis), at or {}, rename or {})
    result = open_result(folder)
    from bridge.report.of_run import run_report
    from bridge.report.of_sweep import sweep_report
    from bridge.report.publish import publish

    report = run_report(result, choice) if isinstance(result, Result) else sweep_report(result, choice)
    try:
        return publish(report, result.folder)
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename}: {error.strerror}. Close it, or copy the result elsewhere."
        ) from None


def _names(given: Names) -> Sequence[str]:
    return [given] if isinstance(given, str) else list(given)
