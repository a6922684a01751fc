"""The process in which SUMO runs ahead, started early so that it loads while this one does."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from bridge import children

_waiting: list[subprocess.Popen[bytes]] = []


def is_possible(backend: str | None) -> bool:
    """Not on one core, where it only costs, nor for a program that may be calling libsumo itself."""
    return children.usable_cores() > 1 and (backend == "traci" or "libsumo" not in sys.modules)


@contextlib.contextmanager
def standing_by(backend: str | None) -> Iterator[None]:
    """Have one ready for the run that the block makes, in case it is on SUMO."""
    if is_possible(backend):
        _waiting.append(_spawn(backend))
    try:
        yield
    finally:
        dismiss()


def dismiss() -> None:
    while _waiting:
        children.kill(_waiting.pop())


def take(backend: str | None) -> subprocess.Popen[bytes]:
    return _waiting.pop() if _waiting else _spawn(backend)


def _spawn(backend: str | None) -> subprocess.Popen[bytes]:
    return children.spawn(f"{__package__}.ahead", backend or "")
