"""The process in which SUMO runs ahead, started early so that it loads while this one does."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

from bridge import children

_NEEDLESS = ("--help", "--lockstep", "--gui", "--connect")
_waiting: list[children.Child] = []


def is_possible(backend: str | None) -> bool:
    """Not on one core, where it only costs, nor for a program that may be calling libsumo itself."""
    return children.usable_cores() > 1 and (backend == "traci" or "libsumo" not in sys.modules)


@contextlib.contextmanager
def standing_by(words: Sequence[str]) -> Iterator[None]:
    """Have one ready if this command line may need it. Parsing it first would lose a tenth of a second."""
    parts = {part for word in words for part in word.split("=")}
    backend = "traci" if "traci" in parts else None
    if "run" in words[:1] and parts.isdisjoint(_NEEDLESS) and is_possible(backend):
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
