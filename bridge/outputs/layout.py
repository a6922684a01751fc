"""The names in the folder of a run or a sweep, and claiming one without losing what it holds."""

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bridge.errors import InputError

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
SUMO_OUTPUTS = "sumo"
SUMO_LOG = "sumo.log"
BUNDLE = "bundle"
RESULTS = "results.csv"
AGGREGATE = "aggregate.csv"
CELLS = "cells"
SWEEP = (RESULTS, AGGREGATE, CELLS, BUNDLE)
_RESULT = (MANIFEST, SUMMARY, TIMELINE, SPELLS, ASSIGNMENTS, DECISIONS, DIAGNOSTICS, POSITIONS, REPORT)
_OWNED = (*_RESULT, SUMO_OUTPUTS, SUMO_LOG, BUNDLE)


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
        if MANIFEST in present and (folder / CELLS).is_dir():
            raise InputError(f"{folder} holds a sweep. Give another folder.")
        if present and not (overwrite and MANIFEST in present):
            cure = "or add --overwrite" if MANIFEST in present else "as this one holds no run to replace"
            raise InputError(f"{folder} already has {present[0]}. Give another folder, {cure}.")
        earlier = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
    except OSError as error:
        raise InputError(
            f"Cannot write to {out or 'results'}: {error.strerror}. Give another --out."
        ) from None
    for name in present:
        (folder / name).rename(earlier / name)
    try:
        yield folder
    except BaseException:
        for name in _OWNED:
            shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink(
                missing_ok=True
            )
        for name in present:
            (earlier / name).rename(folder / name)
        earlier.rmdir()
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise
    shutil.rmtree(earlier)


def amend_manifest(folder: Path, **entries: object) -> None:
    """Add to a finished run's manifest."""
    manifest = json.loads((folder / MANIFEST).read_bytes()) | entries
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a killed run never leaves half of it."""
    draft = path.with_name(f"{path.name}.unfinished")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
