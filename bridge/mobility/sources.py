"""From settings to the source of snapshots that they describe."""

import importlib
import pkgutil
from collections.abc import Collection
from pathlib import Path

from bridge.mobility import movers
from bridge.mobility.source import Source
from bridge.settings.run import RunSettings
from clustering.options import split_spec

TRACE_SUFFIXES = (".xml", ".xml.gz", ".csv", ".csv.gz", ".tsv", ".txt", ".parquet")
_NOT_TRACES = (".net.xml", ".net.xml.gz", ".osm.xml", ".osm.xml.gz", ".sumocfg.xml")


def mover_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(movers.__path__)]


def is_trace(scenario: str) -> bool:
    return scenario.lower().endswith(TRACE_SUFFIXES) and not scenario.lower().endswith(_NOT_TRACES)


def open_source(settings: RunSettings, needs: Collection[str], folder: Path) -> Source:
    """Start the traffic, reading the columns in `needs`. What SUMO writes goes under the run's `folder`."""
    name, parameters = split_spec(settings.scenario)
    if settings.connect is None and (name in mover_names() or is_trace(settings.scenario)):
        settings.refuse(("gui", "backend", "sumo_options", "client_order", "bbox", "mix"), name)
        if name in mover_names():
            settings.refuse(("net", "classes", "parked"), name)
            module = importlib.import_module(f"{movers.__name__}.{name.replace('-', '_')}")
            source: Source = module.open_source(settings, parameters, needs)
            return source
        from bridge.mobility.trace import open_trace

        return open_trace(settings, needs)
    from bridge.mobility import live

    return live.connect(settings, needs) if settings.connect else live.start(settings, needs, folder)
