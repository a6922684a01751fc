"""The names in the folder of a run or a sweep, and claiming one without losing what it holds."""

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from clustering.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"
SUMMARY = "summary.csv"
TIMELINE = "timeline.csv"
SPELLS = "spells.csv"
ASSIGNMENTS = "assignments.csv"
DECISIONS = "decisions.csv"
DIAGNOSTICS = "diagnostics.json"
POSITIONS = "positions.npz"
REPORT = "report.html"
REPORT_FILES = "report"
SUMO_OUTPUTS = "sumo"
SUMO_LOG = "sumo.log"
BUNDLE = "bundle"
RESULTS = "results.csv"
AGGREGATE = "aggregate.csv"
CELLS = "cells"
SWEEP = (RESULTS, AGGREGATE, CELLS, BUNDLE)
_RESULT = (MANIFEST, SUMMARY, TIMELINE, SPELLS, ASSIGNMENTS, DECISIONS, DIAGNOSTICS, POSITIONS, REPORT)
_OWNED = (*_RESULT, SUMO_OUTPUTS, SUMO_LOG, BUNDLE)
_REPORT_LISTING = "contents.txt"
_REPORT_FILE = re.compile(r"[a-z0-9-]+\.(png|pdf|tex|md)")


def new_folder(scenario: str) -> Path:
    """A folder under `results` that no other run has."""
    name = re.sub(r"\W+", "-", Path(scenario).name.partition(".")[0]).strip("-")[:40]
    stem = Path("results", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}")
    for number in itertools.count(1):
        folder = stem if number == 1 else Path(f"{stem}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


@contextlib.contextmanager
def claim(out: str | os.PathLike[str] | None, scenario: str, overwrite: bool) -> Iterator[Path]:
    """The folder for a run that starts inside the block. If it fails to, the folder is left as it was."""
    try:
        folder = new_folder(scenario) if out is None else Path(out)
        is_new = out is None or not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        present = [name for name in _OWNED if (folder / name).exists()]
        kind = _kind_of_result(folder)
        if kind == "sweep":
            raise InputError(f"{folder} holds a sweep. Give another folder.")
        if present and not (overwrite and kind):
            cure = "or add --overwrite" if kind else "as this one holds no run to replace"
            raise InputError(f"{folder} already has {present[0]}. Give another folder, {cure}.")
        earlier = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
    except OSError as error:
        raise InputError(
            f"Cannot write to {out or 'results'}: {error.strerror}. Give another --out."
        ) from None
    if kind:
        present += [f"{REPORT_FILES}/{name}" for name in _report_files(folder)]
    _set_aside(folder, present, earlier)
    try:
        yield folder
    except BaseException:
        for path in (folder / name for name in _OWNED):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        _put_back(folder, present, earlier)
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise
    shutil.rmtree(earlier)


def _set_aside(folder: Path, names: list[str], earlier: Path) -> None:
    """All or none, as Windows will not move a file that is open in a spreadsheet or a viewer."""
    for number, name in enumerate(names):
        try:
            (folder / name).rename(earlier / Path(name).name)
        except OSError as error:
            _put_back(folder, names[:number], earlier)
            raise InputError(f"Cannot replace {folder / name}: {error.strerror}. Close it.") from None


def _put_back(folder: Path, names: list[str], earlier: Path) -> None:
    for name in names:
        (earlier / Path(name).name).rename(folder / name)
    earlier.rmdir()


def _kind_of_result(folder: Path) -> str | None:
    """None also for a manifest of some other program's, beside which nothing is ours to replace."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        return manifest.get("kind", "run") if "vanet-bridge" in manifest["versions"] else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def remove_report(folder: Path) -> None:
    """Its page, figures and tables go, so that none is taken for a later result's. The user's own stay."""
    for name in _report_files(folder):
        (folder / REPORT_FILES / name).unlink()
    (folder / REPORT).unlink(missing_ok=True)


def replace_report(folder: Path, page: str, contents: Mapping[str, bytes]) -> None:
    files = folder / REPORT_FILES
    for name in sorted(contents.keys() - set(_report_files(folder))):
        if (files / name).exists():
            raise InputError(f"{files / name} is in the way, and no earlier report wrote it. Move it.")
    remove_report(folder)
    files.mkdir(exist_ok=True)
    write_whole(files / _REPORT_LISTING, "".join(f"{name}\n" for name in contents))
    for name, content in contents.items():
        (files / name).write_bytes(content)
    write_whole(folder / REPORT, page)


def _report_files(folder: Path) -> list[str]:
    """Those that the last report listed and that are still there, then the list itself."""
    listing = folder / REPORT_FILES / _REPORT_LISTING
    if not listing.is_file():
        return []
    names = filter(_REPORT_FILE.fullmatch, set(listing.read_text(encoding="utf-8", errors="replace").split()))
    return [*sorted(name for name in names if listing.with_name(name).exists()), _REPORT_LISTING]


def amend_manifest(folder: Path, **entries: object) -> None:
    """Add to a finished run's manifest."""
    write_manifest(folder, json.loads((folder / MANIFEST).read_bytes()) | entries)


def write_manifest(folder: Path, manifest: Mapping[str, object]) -> None:
    """An engine's parameter may be any object, and is then recorded by its `repr`."""
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False, default=repr) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a killed run never leaves half of it."""
    draft = path.with_name(f"{path.name}.unfinished")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
