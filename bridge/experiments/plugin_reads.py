"""The data files that a plug-in opens by itself, which no setting names."""

import contextlib
import functools
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bridge.scenarios.cache import file_hash

_NOT_DATA = (".pyc", ".nbi", ".nbc")
_NOT_THE_USERS = (
    Path(sys.prefix),
    Path(sys.base_prefix),
    *(Path(__file__).parents[2] / name for name in ("bridge", "clustering")),
)


class _Watcher:
    def __init__(self) -> None:
        self.active = False
        self.hashes: dict[Path, str | None] = {}
        """None for a file that is also written, such as a log."""
        sys.addaudithook(self._hear)  # For good: Python cannot remove one.

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self.active or isinstance(arguments[0], int):
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.hashes[path] = None
        elif path not in self.hashes and self._is_data(path) and self._called_by_plugin():
            self.hashes[path] = None  # Hashing opens it again.
            self.hashes[path] = file_hash(path)

    def _is_data(self, path: Path) -> bool:
        # What the system makes up on reading, such as /proc/meminfo, has no size.
        is_file = path.suffix not in _NOT_DATA and path.is_file() and path.stat().st_size > 0
        return is_file and not any(path.is_relative_to(folder) for folder in _NOT_THE_USERS)

    def _called_by_plugin(self) -> bool:
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(None))
        return any(name.startswith("plugin_") for name in modules)


_watcher = functools.cache(_Watcher)


@contextlib.contextmanager
def watching(wanted: bool) -> Iterator[dict[str, str]]:
    """At the end, the hash of each file that plug-ins read inside the block, by its path from here."""
    reads: dict[str, str] = {}
    if not wanted:
        yield reads
        return
    watcher, here = _watcher(), Path.cwd()
    watcher.active, watcher.hashes = True, {}
    try:
        yield reads
    finally:
        watcher.active = False
    for path, digest in watcher.hashes.items():
        if digest:
            reads[str(path.relative_to(here) if path.is_relative_to(here) else path)] = digest


def still_hold(reads: Mapping[str, str], folder: Path) -> bool:
    return all((folder / name).is_file() and file_hash(folder / name) == reads[name] for name in reads)
