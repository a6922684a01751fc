"""What engines there are, and what can be set on each."""

import inspect
from typing import Literal, get_args, get_origin

import pandas as pd

from clustering.engine import parameter_model
from clustering.errors import InputError
from clustering.registry import engine_class, engine_names


def engines(name: str | None = None) -> pd.DataFrame:
    """A row per engine or, given an engine's name, a row per parameter of it."""
    if name is None:
        return pd.DataFrame(map(_describe, engine_names()), columns=["engine", "kind", "description"])
    rows = []
    for parameter, field in parameter_model(engine_class(name)).model_fields.items():
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        among = f" One of: {', '.join(map(str, choices))}." if choices else ""
        rows.append((parameter, str(field.default), f"{field.description or ''}{among}".strip()))
    return pd.DataFrame(rows, columns=["parameter", "default", "description"])


def _describe(name: str) -> tuple[str, str, str]:
    try:
        engine = engine_class(name)
    except InputError as error:  # One broken package must not hide the other engines.
        return name, "broken", str(error).splitlines()[-1]
    summary = inspect.cleandoc(engine.__doc__ or "").partition("\n")[0]
    return name, "centralised" if engine.centralised else "distributed", summary
