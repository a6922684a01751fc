"""All that can be checked and loaded before any traffic starts."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.mobility.source import COLUMNS, PARAMETER_PREFIX
from bridge.named_files import file_hashes
from bridge.network_setup import idle_settings, warn_of_idle
from bridge.settings.run import RunSettings
from clustering import plugins
from clustering.attributes import Attributes, default_distributions
from clustering.engine import Engine, declared_needs
from clustering.errors import InputError, unknown_name
from clustering.metrics.observer import Metric
from clustering.metrics.referee import Referee
from clustering.registry import create_engines
from clustering.view import NETWORK_COLUMNS

GivenEngines = str | Engine | Iterable[str | Engine] | Mapping[str, Engine]
GivenMetrics = str | Metric | Iterable[str | Metric] | Mapping[str, Metric]
_TAKEN_COLUMNS = ("engine", "time", "members", "claimed_members", "mean_speed_m_per_s", "teleports", "seed")


@dataclass(frozen=True)
class Plan:
    settings: RunSettings
    engines: dict[str, Engine]
    metrics: dict[str, Metric]
    attributes: Attributes
    needs: frozenset[str]
    """The columns to read from the traffic."""
    inputs: dict[str, str]
    """The SHA-256 of each of the user's files, other than the scenario's."""

    def warn_of_idle_settings(self) -> None:
        warn_of_idle(idle_settings(self.settings, self.engines.values()))


def make_plan(values: Mapping[str, Any]) -> Plan:
    """`values` are settings by name. Engines and metrics may be objects as well as specs."""
    plain = {name: _plain(value) for name, value in values.items() if value is not None}
    given = {name: _listed(plain.pop(name)) for name in ("engines", "metrics") if name in plain}
    named = {name: [_name(item) for item in items] for name, items in given.items()}
    settings = RunSettings.parse(plain | named)
    engines = create_engines(given.get("engines", settings.engines))
    metrics = _load_metrics(given.get("metrics", ()))
    attributes = _load_attributes(settings, engines.values())
    inputs = file_hashes(settings.given())
    return Plan(settings, engines, metrics, attributes, _needs(engines, metrics, attributes), inputs)


def column_taken(metric: str) -> InputError:
    return InputError(f"There is already a column {metric!r}: give the metric another name.")


def _plain(value: object) -> object:
    return str(value) if isinstance(value, Path) else value


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.items())
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _name(item: Any) -> str:
    """How the manifest names a spec, a (label, object) pair, a function or an instance."""
    if isinstance(item, str | tuple):
        return str(item if isinstance(item, str) else item[0])
    return str(getattr(item, "__name__", type(item).__name__))


def _load_metrics(given: Iterable[Any]) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for item in given:
        name, metric = item if isinstance(item, tuple) else (_name(item), item)
        if isinstance(metric, str):
            path, name = plugins.split_reference(metric) or (None, "")
            if path is None or not name:
                raise InputError(f"Bad metric {metric!r}: give it as file.py:function.")
            metric = plugins.member(plugins.load_module(path), name)
        if not callable(metric):
            raise InputError(f"The metric {name!r} is not a function of (snapshot, verdict).")
        if name in (*metrics, *_TAKEN_COLUMNS, *Referee(1).summary()):
            raise column_taken(name)
        metrics[name] = metric
    return metrics


def _load_attributes(settings: RunSettings, engines: Collection[Engine]) -> Attributes:
    wanted = [name for engine in engines for name in (*engine.attributes, *engine.needs)]
    listed: Mapping[str, Mapping[str, float]] = {}
    if settings.attributes:
        from bridge.inputs.attribute_table import read_attribute_table

        listed = read_attribute_table(Path(settings.attributes), wanted)
    drawn = {}
    for text in settings.attribute:
        name, found, distribution = text.partition("=")
        if not found or not name.strip():
            raise InputError(f"Bad attribute {text!r}: write it as 'trust=uniform(0,1)'.")
        drawn[name.strip()] = distribution
    defaults = default_distributions(engines, [*listed, *drawn])
    for name in drawn.keys() - set(wanted):
        # Otherwise the engine would go on drawing from its default distribution, unnoticed.
        if meant := difflib.get_close_matches(name.lower(), defaults, 1, 0.75):
            raise InputError(f"No engine reads the attribute {name!r}. Did you mean {meant[0]!r}?")
    for name in drawn.keys() & {*COLUMNS, *NETWORK_COLUMNS}:
        raise InputError(f"{name!r} is an input that the bridge supplies. Give the attribute another name.")
    return Attributes(settings.seed, defaults | drawn, listed)


def _needs(
    engines: Mapping[str, Engine], metrics: Mapping[str, Metric], attributes: Attributes
) -> frozenset[str]:
    """A metric may have `needs` too, but none of the columns that are kept apart per engine."""
    asking: list[tuple[str, object, Collection[str]]] = [
        *((f"engine {label!r}", engine, NETWORK_COLUMNS) for label, engine in engines.items()),
        *((f"metric {name!r}", metric, ()) for name, metric in metrics.items()),
    ]
    needs = set()
    for label, owner, own_columns in asking:
        known = [*COLUMNS, *attributes.names, *own_columns]
        for name in declared_needs(owner, label):
            if name in COLUMNS or name.startswith(PARAMETER_PREFIX):
                needs.add(name)
            elif name not in known:
                raise InputError(
                    f"In `needs` of {label}: {unknown_name('input', name, known)} If it is an attribute, "
                    f"give --attributes FILE or --attribute '{name}=uniform(0,1)'."
                )
    return frozenset(needs - set(attributes.names))
