"""Validated options, and the `name,key=value,...` form in which users type them."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clustering.errors import InputError, unknown_name

MAX_VEHICLES = 100_000
"""On the road at once."""


class Options(BaseModel):
    """Frozen, finite values with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, object], kind: str = "setting") -> Self:
        """Validate `values`, which may be text. `kind` names them in the `InputError` for a bad one."""
        for name in values:
            if name not in cls.model_fields:
                raise InputError(unknown_name(kind, name, cls.model_fields))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise InputError(f"{reason}.") from None
            name = str(problem["loc"][0])
            if problem["type"] == "missing":
                raise InputError(f"The {kind} {name!r} has no default: give it a value.") from None
            raise InputError(f"Bad {kind} {name}={values.get(name)!r}: {reason}.") from None


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `name,key=value,...`. A comma not followed by `key=` is text, so paths may hold commas."""
    name, *pairs = re.split(r",\s*(?=[A-Za-z_][\w-]*\s*=)", spec.strip())
    values: dict[str, str] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if key in values:
            raise InputError(f"{spec!r} sets {key!r} twice: keep one.")
        values[key] = value.strip()
    return name.strip(), values
