"""Users' own per-vehicle values, such as trust or battery: the same for every engine of a run."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from clustering.arrays import NONE, Floats, frozen
from clustering.engine import Engine
from clustering.errors import InputError, unknown_name
from clustering.seeds import stream
from clustering.snapshot import Snapshot

_ARGUMENTS = {
    "constant": "value",
    "uniform": "low,high",
    "normal": "mean,deviation",
    "lognormal": "mean,sigma",
    "exponential": "mean",
    "beta": "a,b",
    "bernoulli": "probability",
}


class Distribution:
    """`uniform(0,1)` and the like."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text)
        if not match:
            raise InputError(f"{text!r} is no distribution: write one such as uniform(0,1).")
        self._kind = match[1].lower()
        if self._kind not in _ARGUMENTS:
            raise InputError(unknown_name("distribution", match[1], _ARGUMENTS))
        try:
            self._arguments = [float(number) for number in match[2].split(",")]
            if len(self._arguments) != len(_ARGUMENTS[self._kind].split(",")):
                raise ValueError("wrong number of values")
            if not all(map(math.isfinite, [*self._arguments, self.draw(np.random.default_rng(0))])):
                raise ValueError("a value is not finite")
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"Bad {text!r} ({error}): write {self._kind}({_ARGUMENTS[self._kind]})."
            ) from None

    def draw(self, rng: np.random.Generator) -> float:
        if self._kind == "constant":
            return self._arguments[0]
        if self._kind == "bernoulli":
            return float(rng.binomial(1, self._arguments[0]))
        return float(getattr(rng, self._kind)(*self._arguments))


class Attributes:
    """Adds a column per attribute to each snapshot. A vehicle's draw depends on its id and the seed alone."""

    def __init__(
        self,
        seed: int,
        distributions: Mapping[str, str],
        listed: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        """`listed` gives values by attribute and vehicle id. A distribution covers whoever it leaves out."""
        self._seed = seed
        self._distributions = {name: Distribution(text) for name, text in distributions.items()}
        self._listed = listed or {}
        self._values: dict[str, Floats] = {name: np.empty(0) for name in (*self._listed, *distributions)}

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def add_to(self, snapshot: Snapshot) -> Snapshot:
        if not self._values:
            return snapshot
        newcomers = np.flatnonzero(snapshot.previous_row == NONE)
        for name, old in self._values.items():
            values = snapshot.carry(old, math.nan)
            values[newcomers] = [self._value(name, vehicle) for vehicle in snapshot.ids[newcomers]]
            self._values[name] = frozen(values)
        return dataclasses.replace(snapshot, columns={**snapshot.columns, **self._values})

    def _value(self, name: str, vehicle: str) -> float:
        if vehicle in self._listed.get(name, ()):
            return self._listed[name][vehicle]
        if name not in self._distributions:
            raise InputError(
                f"The attributes file has no {name} for vehicle {vehicle!r}. Add it, or give the unlisted "
                f"vehicles a distribution: --attribute '{name}=uniform(0,1)'."
            )
        return self._distributions[name].draw(stream(self._seed, f"attribute {name} of {vehicle}"))


def default_distributions(engines: Iterable[Engine], given: Iterable[str]) -> dict[str, str]:
    """The engines' own distributions for the attributes that the user has not `given`."""
    defaults: dict[str, str] = {}
    for engine in engines:
        for name in engine.attributes.keys() - set(given):
            text = "".join(engine.attributes[name].split())
            if defaults.setdefault(name, text) != text:
                raise InputError(
                    f"Engines of one run share {name!r}, but default to {defaults[name]} and {text}. "
                    f"Choose one: --attribute '{name}={text}'."
                )
    return defaults
