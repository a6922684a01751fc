"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the cure."""


class RunError(RuntimeError):
    """A run failed after it had started."""


class EngineError(RunError):
    """An engine or a user's metric raised, or an engine returned an invalid assignment."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, suggesting the nearest."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1) or difflib.get_close_matches(
        name.lower(), choices, n=1
    )
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(choices) or 'none'}."
