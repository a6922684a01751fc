"""The contract that every clustering algorithm fulfils."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, create_model

from clustering.assignment import Assignment
from clustering.errors import InputError
from clustering.options import Options
from clustering.view import View


class Engine(ABC):
    """A clustering algorithm. The first line of a subclass's docstring describes it to users.

    Each annotated class attribute with a default is a parameter, which users set as `name,key=value`. Give
    bounds and help with pydantic's `Field`. Set up all other state in `start`.
    """

    centralised: ClassVar[bool] = False
    """True if it reads more of the snapshot than vehicles could learn from their neighbours."""
    attributes: ClassVar[Mapping[str, str]] = {}
    """Per-vehicle attributes that it reads, each with the distribution to use if the user gives none."""
    rng: np.random.Generator
    """Seeded from the run's seed and the class's name before `start`. Draw from nothing else."""

    def __new__(cls, *_: object, **__: object) -> Self:
        """Sets the defaults, so that they hold under a subclass's own `__init__` too."""
        engine = super().__new__(cls)
        for name, field in parameter_model(cls).model_fields.items():
            if not field.is_required():
                setattr(engine, name, field.get_default(call_default_factory=True))
        return engine

    def __init__(self, **parameters: object) -> None:
        model = parameter_model(type(self))
        for name, value in model.parse(parameters, f"{type(self).__name__} parameter"):
            setattr(self, name, value)

    @property
    def needs(self) -> Collection[str]:
        """Costly inputs that it reads: `road`, `signals`, `acceleration`, `type`, `class`, `parameter:KEY`,
        or an attribute's name. A plain class attribute will do."""
        return ()

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in parameter_model(type(self)).model_fields}

    def start(self) -> None:  # noqa: B027
        """Called once before the first instant."""

    @abstractmethod
    def assign(self, view: View) -> Assignment:
        """Cluster one instant. It is called at every instant, also when nobody is on the road."""


def declared_needs(owner: object, label: str) -> list[str]:
    """The `needs` of an engine or a metric, which users may have written in any way."""
    needs = getattr(owner, "needs", ())
    if isinstance(needs, str) or not _is_collection_of_text(needs):
        example = needs if isinstance(needs, str) else "road"
        raise InputError(f"`needs` of {label} must be a list of names: write needs = [{example!r}].")
    return list(needs)


def check_declarations(engine: Engine, label: str) -> None:
    """Refuse `needs` or `attributes` of the wrong form."""
    declared_needs(engine, f"engine {label!r}")
    given = engine.attributes
    if not (isinstance(given, Mapping) and _is_collection_of_text([*given, *given.values()])):
        raise InputError(
            f"`attributes` of engine {label!r} must give each name a distribution, as text: "
            'write attributes = {"trust": "uniform(0,1)"}.'
        )


def _is_collection_of_text(values: object) -> bool:
    return isinstance(values, Collection) and all(isinstance(value, str) for value in values)


class _Parameters(Options):
    model_config = ConfigDict(arbitrary_types_allowed=True)  # Such as an array of weights.


_MODELS: dict[type, type[Options]] = {}


def parameter_model(engine: type[Engine]) -> type[Options]:
    """The validator of an engine class's parameters."""
    if engine not in _MODELS:
        fields: dict[str, Any] = {
            name: (hint, getattr(engine, name))
            for name, hint in get_type_hints(engine, include_extras=True).items()
            if hasattr(engine, name)
            and not (name.startswith("_") or hasattr(Engine, name) or get_origin(hint) is ClassVar)
        }
        _MODELS[engine] = create_model(engine.__name__, __base__=_Parameters, **fields)
    return _MODELS[engine]
