"""The process in which SUMO runs ahead, started early so that it loads while this one does."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from bridge import children

_waiting: list[children.Child] = []


def is_possible(backend: str | None) -> bool:
    """Not on one core, where it only costs, nor for a program that may be calling libsumo itself."""
    return children.usable_cores() > 1 and (backend == "traci" or "libsumo" not in sys.modules)


@contextlib.contextmanager
def standing_by(settings: Mapping[str, Any]) -> Iterator[None]:
    """Have one ready for the run that the block makes with these settings, in case it is on SUMO."""
    backend = settings.get("backend")
    if is_possible(backend) and not any(map(settings.get, ("lockstep", "gui", "connect"))):
        _waiting.append(_spawn(backend))
    try:
        yield
    finally:
        dismiss()


def dismiss() -> None:
    while _waiting:
        _waiting.pop().kill()


def take(backend: str | None) -> children.Child:
    return _waiting.pop() if _waiting else _spawn(backend)


def _spawn(backend: str | None) -> children.Child:
    return children.Child(f"{__package__}.ahead", backend or "")
