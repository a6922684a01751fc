"""Folders built once and found again by what went into them."""

import hashlib
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bridge.paths import cache_folder
from clustering.errors import InputError

_SETTLED_S = 2  # The coarsest file clock in use: a second change within it may leave the same time.
_hashes: dict[tuple[object, ...], str] = {}


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, which are read again only if they may have changed."""
    try:
        status = path.stat()
        version = (path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        if version in _hashes:
            return _hashes[version]
        settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_S
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if settled:
        _hashes[version] = digest
    return digest


def cached(kind: str, key_parts: Iterable[object], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for this key, which is the `repr` of each part.

    The folder appears whole or not at all. Of several processes that want it, one builds and the rest wait.
    """
    key = hashlib.sha256(repr(list(key_parts)).encode()).hexdigest()[:24]
    folder = cache_folder() / kind / key
    if not folder.is_dir():
        _build_once(folder, build)
    return folder


def _build_once(folder: Path, build: Callable[[Path], None]) -> None:
    from filelock import FileLock  # Slow to import, and a warm run has no use for it.

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder.parent)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache {cache_folder()}: {error.strerror}. "
            "Set VANET_BRIDGE_CACHE to a folder that you can write to."
        ) from None
    with scratch, FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            draft = Path(scratch.name, "draft")
            draft.mkdir()
            build(draft)
            draft.rename(folder)
