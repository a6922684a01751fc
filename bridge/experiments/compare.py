"""Comparing two runs, or two sweeps."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.experiments.job import differing_software
from bridge.experiments.result import SweepResult, open_result
from bridge.named_files import as_text
from bridge.outputs.result import Result
from clustering.errors import InputError

_LINES_SHOWN = 40
Given = str | os.PathLike[str] | Result | SweepResult


@dataclass(frozen=True, repr=False)
class Comparison:
    """True if nothing differs. As text, it says what does."""

    result: Result | SweepResult
    reference: Result | SweepResult
    compared: int
    """The number of values compared."""
    differences: list[str]
    notes: list[str]
    """What else is not the same, and may be the cause."""

    @property
    def matched(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.matched

    def __repr__(self) -> str:
        verdict = f"Matched {self.reference.folder}: all {self.compared} values agree."
        if self.differences:
            verdict = f"Does not match {self.reference.folder}. Differences: {len(self.differences)}."
        lines = self.differences[:_LINES_SHOWN]
        if len(lines) < len(self.differences):
            lines.append(f"... and {len(self.differences) - len(lines)} more")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes), verdict])


def check(result: Given, against: Given, *, rtol: float = 1e-9, atol: float = 0.0) -> Comparison:
    """Compare every metric of every engine, and in sweeps of every cell, with a reference.

    A value agrees if it lies within `atol + rtol * |reference|`. A row or column that only one has is a
    difference, and so is a result that is not complete.
    """
    for name, tolerance in {"rtol": rtol, "atol": atol}.items():
        if not 0 <= tolerance < math.inf:
            raise InputError(f"Bad {name} {tolerance}: give 0 or more, such as 0.01.")
    ours, theirs = open_result(result), open_result(against)
    if type(ours) is not type(theirs):
        raise InputError(f"Of {ours.folder} and {theirs.folder} only one is a sweep. Give two of a kind.")
    differences = [f"{each.folder} is not complete" for each in (ours, theirs) if not each.complete]
    rows, wanted = _rows(ours), _rows(theirs)
    differences += _unshared("", rows, wanted)
    columns = [dict.fromkeys(name for row in table.values() for name in row) for table in (rows, wanted)]
    differences += _unshared("the column ", *columns) if rows and wanted else []
    pairs = [(key, name) for key in wanted if key in rows for name in wanted[key] if name in rows[key]]
    for key, name in pairs:
        if not _agree(rows[key][name], wanted[key][name], rtol, atol):
            differences.append(f"{key}: {name} is {_contrast(rows[key][name], wanted[key][name])}")
    return Comparison(ours, theirs, len(pairs), differences, list(_notes(ours, theirs)))


def differing_assignments(ours: Result | SweepResult, theirs: Result | SweepResult) -> list[str]:
    """The engines of a run, or the cells of a sweep, that both have, but with other assignments."""
    mine, other = _digests(ours), _digests(theirs)
    return [name for name, digest in mine.items() if other.get(name, digest) != digest]


def _digests(result: Result | SweepResult) -> dict[str, str]:
    if isinstance(result, Result):
        return {engine["label"]: engine["digest"] for engine in result.manifest["engines"]}
    return {cell["name"]: cell["digest"] for cell in result.manifest["cells"] if cell["digest"]}


def _rows(result: Result | SweepResult) -> dict[str, dict[Any, Any]]:
    """Each row's metrics, by a name that says which row it is."""
    if isinstance(result, Result):
        return {row.pop("engine"): row for row in result.summary.to_dict("records")}
    rows = {}
    for row in result.results.to_dict("records") if result.manifest["metrics"] else ():
        place = {key: row.pop(key) for key in (*sorted(result.keys), "seed")}
        words = [f"{key}={_text(value)}" for key, value in place.items() if value == value]
        del row["cell"]
        rows[" ".join([row.pop("engine"), *words])] = row
    return rows


def _unshared(kind: str, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[str]:
    missing = [f"{kind}{name} is missing" for name in theirs if name not in ours]
    return missing + [f"{kind}{name} is not in the reference" for name in ours if name not in theirs]


def _agree(value: Any, reference: Any, rtol: float, atol: float) -> bool:
    if value == reference or _text(value) == _text(reference) == "empty":
        return True
    return _finite(value, reference) and abs(value - reference) <= atol + rtol * abs(reference)


def _contrast(value: Any, reference: Any) -> str:
    relative = _finite(value, reference) and reference
    share = f" ({100 * (value - reference) / abs(reference):+.3g}%)" if relative else ""
    return f"{_text(value)}, not {_text(reference)}{share}"


def _finite(*values: Any) -> bool:
    return all(isinstance(each, int | float) and math.isfinite(each) for each in values)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "empty" if math.isnan(value) else f"{value:.12g}"
    return as_text(value)


def _notes(ours: Result | SweepResult, theirs: Result | SweepResult) -> Iterator[str]:
    if names := differing_assignments(ours, theirs):
        yield f"the assignments differ for {'; '.join(names[:3])}{'; ...' if len(names) > 3 else ''}"
    mine, other = _asked(ours), _asked(theirs)
    for name in mine | other:
        if mine.get(name) != other.get(name):
            yield f"{name} is {mine.get(name, 'the default')}, not {other.get(name, 'the default')}"
    yield from differing_software(theirs.manifest["versions"], ours.manifest["versions"])


def _asked(result: Result | SweepResult) -> dict[str, Any]:
    manifest = result.manifest
    if isinstance(result, Result):
        return {name: manifest["settings"][name] for name in manifest["given"]}
    return {**manifest["experiment"], **manifest["overrides"]}
