"""What the user asked to have drawn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from clustering.errors import InputError, unknown_name


@dataclass(frozen=True)
class Choice:
    """An empty field means the default."""

    engines: Sequence[str]
    metrics: Sequence[str]
    axes: Sequence[str]
    at: Mapping[str, object]
    rename: Mapping[str, str] = field(default_factory=dict)


def checked(kind: str, asked: Sequence[str], available: Iterable[str]) -> list[str]:
    """What was asked for, in its order and once each."""
    known = list(available)
    for name in asked:
        if name not in known:
            raise InputError(unknown_name(kind, name, known))
    return list(dict.fromkeys(asked))
