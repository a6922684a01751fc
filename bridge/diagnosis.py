"""What is installed, and whether it works. Every check stands alone, so that one fault hides no other."""

import contextlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from bridge import sumo_install
from bridge.interrupts import describe
from bridge.paths import cache_folder
from bridge.version import VERSION
from clustering.errors import InputError

Status = Literal["ok", "note", "fault"]
_Result = tuple[Status, str]

_PATIENCE_S = 60
_PROGRAMS = ("sumo", "netconvert", "netgenerate", "polyconvert")
_EXTRAS = {"pyarrow": "Parquet traces", "distributed": "sweeps on a Dask cluster"}


class Finding(NamedTuple):
    subject: str
    status: Status
    """A `fault` stops ordinary runs; a `note` only those that use the subject."""
    detail: str


def doctor() -> list[Finding]:
    """Check SUMO's programs, the libraries, the display, the cache and the maps. Nothing is downloaded."""
    checks: dict[str, Callable[[], _Result]] = {
        "vanet-bridge": _own_version,
        "libraries": _libraries,
        "extras": _extras,
        **{name: partial(_program, name, "fault") for name in _PROGRAMS},
        "sumo-gui": partial(_program, "sumo-gui", "note"),
        "libsumo": _libsumo,
        "SUMO_HOME": _sumo_home,
        "display": _display,
        "cache": _cache,
        "maps": _maps,
    }
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(_finding, checks, checks.values()))


def _finding(subject: str, check: Callable[[], _Result]) -> Finding:
    try:
        return Finding(subject, *check())
    except Exception as error:
        return Finding(subject, "fault", describe(error))


def _output(command: Sequence[str | Path]) -> str:
    """What a program prints. It runs apart, as a broken library can take its process down."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{error}.") from None
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise InputError(sumo_install.explain_failure(last_line) or f"Exit status {done.returncode}.")
    return done.stdout


def _installed(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _own_version() -> _Result:
    return "ok", f"{VERSION} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"


def _libraries() -> _Result:
    required = (
        re.split(r"[^\w-]", each)[0] for each in metadata.requires("vanet-bridge") or () if ";" not in each
    )
    found = {name: _installed(name) for name in required}
    if lacking := [name for name, version in found.items() if version is None]:
        return "fault", f"Not installed: {', '.join(lacking)}. Install vanet-bridge again."
    try:
        _output([sys.executable, "-c", "import numba, pandas, pyproj, traci"])
    except InputError as error:
        return "fault", f"One does not load: {error} Install vanet-bridge in a new virtual environment."
    return "ok", ", ".join(f"{name} {version}" for name, version in found.items())


def _extras() -> _Result:
    found = {name: _installed(name) for name in _EXTRAS}
    details = (f"{name} {found[name] or f'is needed for {use}'}" for name, use in _EXTRAS.items())
    return "ok" if all(found.values()) else "note", ", ".join(details)


def _program(name: str, if_broken: Status) -> _Result:
    try:
        path = sumo_install.binary(name)
    except InputError as error:
        return if_broken, str(error)
    try:
        printed = _output([path, "--version"])
    except InputError as error:
        return if_broken, f"{path} does not start. {error}"
    return _release(printed, f"at {path}")


def _libsumo() -> _Result:
    try:
        printed = _output([sys.executable, "-c", "import libsumo; print(libsumo.getVersion()[1])"])
    except InputError as error:
        return "note", f"It does not load, so runs use traci, which is slower. {error}"
    return _release(printed.strip().rpartition("\n")[2], "loads")


def _release(printed: str, detail: str) -> _Result:
    release, expected = sumo_install.release_in(printed) or "An unknown release", _installed("traci")
    if release == expected:
        return "ok", f"{release} {detail}"
    return "note", f"{release} {detail}. Results may differ from those of {expected}, the release of traci."


def _sumo_home() -> _Result:
    chosen, used = os.environ.get("SUMO_HOME"), sumo_install.home()
    ignored = chosen and Path(chosen).resolve() != used.resolve()
    return "ok", f"{used}" + (f" (the variable, {chosen}, is ignored)" if ignored else "")


def _display() -> _Result:
    if sys.platform != "linux":
        return "ok", "The desktop."
    if display := os.environ.get("DISPLAY"):
        return "ok", f"DISPLAY is {display}."
    return "note", "DISPLAY is not set, so --gui needs xvfb-run. Everything else runs without it."


def _cache() -> _Result:
    folder = cache_folder()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        return (
            "fault",
            f"Cannot write to {folder}: {error.strerror}. Set VANET_BRIDGE_CACHE to another folder.",
        )
    used = 0
    for parent, _, names in os.walk(folder):
        with contextlib.suppress(OSError):  # A run may be building in it.
            used += sum(Path(parent, name).stat().st_size for name in names)
    return "ok", f"{folder}: {used / 1e6:,.0f} MB used, {shutil.disk_usage(existing).free / 1e9:,.1f} GB free"


def _maps() -> _Result:
    from bridge.scenarios import recipes

    default = recipes.find("berlin")[1]
    folder = os.environ.get("VANET_BRIDGE_MAPS")
    if not folder:
        return "ok", f"berlin is {default}. VANET_BRIDGE_MAPS is not set, so the others are downloaded."
    if not Path(folder).is_dir():
        return (
            "note",
            f"VANET_BRIDGE_MAPS is {folder}, which is no folder. Correct it, or maps are downloaded.",
        )
    extracts = sorted(
        path.name for path in Path(folder).iterdir() if path.name.endswith(recipes.OSM_SUFFIXES)
    )
    return "ok" if extracts else "note", f"{folder} holds {', '.join(extracts) or 'no OpenStreetMap file'}."
