"""What the user asked to have drawn."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bridge.errors import InputError


@dataclass(frozen=True)
class Choice:
    """An empty field means the default."""

    engines: Sequence[str]
    metrics: Sequence[str]
    axes: Sequence[str]
    at: Mapping[str, object]


def checked(kind: str, asked: Sequence[str], available: Iterable[str]) -> list[str]:
    """What was asked for, in its order and once each."""
    known = list(available)
    for name in asked:
        if name not in known:
            nearest = "".join(
                f" Did you mean {each!r}?" for each in difflib.get_close_matches(name, known, 1)
            )
            listed = f"Choose from: {', '.join(map(repr, known))}." if known else "Leave it out."
            raise InputError(f"This result has no {kind} {name!r}.{nearest} {listed}")
    return list(dict.fromkeys(asked))
