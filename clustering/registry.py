"""From a spec, such as `sdpc,search=exact` or `mine.py:Mine`, to an engine."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING

import clustering.engines
from clustering import plugins
from clustering.engine import Engine, check_declarations, parameter_model
from clustering.errors import InputError, unknown_name
from clustering.options import split_spec

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "vanet_bridge.engines"
_SPEC_FORMS = "Give one engine at a time, as name, name,key=value or, for your own, file.py:Class."


def built_in_names() -> list[str]:
    """Each module of `clustering.engines` is an engine: `lowest_id.py` is `lowest-id`."""
    modules = pkgutil.iter_modules(clustering.engines.__path__)
    return sorted(module.name.replace("_", "-") for module in modules if module.name != "parts")


def engine_names() -> list[str]:
    """The built-in engines and those of installed packages."""
    return sorted({*built_in_names(), *_entry_points()})


def engine_class(name: str) -> type[Engine]:
    """The class behind a built-in's name, an entry point's, `file.py:Class` or `file.py`."""
    if name in built_in_names():
        return _only_engine(importlib.import_module(f"clustering.engines.{name.replace('-', '_')}"), name)
    if reference := plugins.split_reference(name):
        module = plugins.load_module(reference[0])
        found = plugins.member(module, reference[1]) if reference[1] else _only_engine(module, name)
    elif entry_point := _entry_points().get(name):
        try:
            found = entry_point.load()
        except Exception as error:
            raise InputError(f"Engine {name!r} failed to load:\n{plugins.users_traceback(error)}") from error
    else:
        raise InputError(f"{unknown_name('engine', name, engine_names())} {_SPEC_FORMS}")
    if not (isinstance(found, type) and issubclass(found, Engine)):
        raise InputError(f"{name!r} is not a subclass of clustering.Engine or clustering.WeightedEngine.")
    if inspect.isabstract(found):
        raise InputError(f"{name!r} must define the method {', '.join(sorted(found.__abstractmethods__))}.")
    return found


def create_engine(spec: str) -> tuple[str, Engine]:
    """An engine and its label, which is the spec itself unless that sets `label=`."""
    name, values = split_spec(spec)
    label = values.pop("label", spec)
    if not label:
        raise InputError(f"{spec!r} has an empty label: give one, or leave `label=` out.")
    chosen = engine_class(name)
    try:
        return label, chosen(**_parameters(chosen, name, values))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Engine {name!r} could not be made:\n{plugins.users_traceback(error)}") from error


def create_engines(given: Iterable[str | Engine | tuple[str, Engine]]) -> dict[str, Engine]:
    """Engines by label, from specs, instances (labelled by class) and (label, instance) pairs."""
    engines: dict[str, Engine] = {}
    for item in given:
        pair = create_engine(item) if isinstance(item, str) else item
        label, engine = pair if isinstance(pair, tuple) else (type(pair).__name__, pair)
        if not isinstance(engine, Engine):
            raise InputError(f"{item!r} is neither an engine's spec nor an instance of clustering.Engine.")
        if label in engines:
            raise InputError(f"Two engines are labelled {label!r}: drop one, or add `,label=NAME`.")
        check_declarations(engine, label)
        engines[label] = engine
    if not engines:
        raise InputError("No engine was given: name at least one, such as 'sdpc'.")
    return engines


def _parameters(engine: type[Engine], name: str, values: dict[str, str]) -> dict[str, object]:
    """A spec's values in their parameters' types, as a subclass's own `__init__` will expect them."""
    model = parameter_model(engine)
    for key in values:
        if key not in model.model_fields and not engine.__module__.startswith("clustering."):
            raise InputError(
                f"{unknown_name(f'{name} parameter', key, model.model_fields)} A parameter is a class "
                f"attribute with a type and a default, such as `{key}: float = 1.0`."
            )
    parsed = model.parse(values, f"{name} parameter")
    return {key: getattr(parsed, key) for key in values}


def _entry_points() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def _only_engine(module: ModuleType, name: str) -> type[Engine]:
    found = {
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Engine)
        and not inspect.isabstract(value)
        and f"{value.__module__}.".startswith(f"{module.__name__}.")
    }
    if len(found) != 1:
        raise InputError(f"{name} defines {len(found)} complete engines: name one, as {name}:Class.")
    return found.pop()
