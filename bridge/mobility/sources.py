"""From settings to the source of snapshots that they describe."""

import importlib
import pkgutil
from collections.abc import Collection
from pathlib import Path

from bridge.mobility import movers
from bridge.mobility.live import standby
from bridge.mobility.source import Source
from bridge.scenarios import xml_files
from bridge.settings.run import RunSettings
from bridge.settings.traffic import TRACE_SETTINGS
from clustering.options import split_spec

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".parquet", ".xlsx")
_SCENARIO_SUFFIXES = (".net.xml", ".osm.xml", ".sumocfg.xml")
_SCENARIO_ROOTS = ("net", "osm", "configuration", "sumoConfiguration")


def mover_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(movers.__path__)]


def is_trace(scenario: str) -> bool:
    """By the file's name or, as any XML file may be called anything, by its first element."""
    path = Path(scenario).expanduser()
    name = path.name.lower().removesuffix(".gz").removesuffix(".bz2")
    if name.endswith(_TABLE_SUFFIXES):
        return True
    if name.endswith(_SCENARIO_SUFFIXES):
        return False
    root = xml_files.root_of(path)
    return root == "fcd-export" or (name.endswith(".xml") and root not in _SCENARIO_ROOTS)


def open_source(settings: RunSettings, needs: Collection[str], folder: Path) -> Source:
    """Start the traffic, reading the columns in `needs`. What SUMO writes goes under the run's `folder`."""
    try:
        return _open(settings, needs, folder)
    finally:
        standby.dismiss()


def _open(settings: RunSettings, needs: Collection[str], folder: Path) -> Source:
    if not settings.gui:
        settings.refuse(("gui_delay", "lines"), "a run without --gui")
    name, parameters = split_spec(settings.scenario)
    if settings.connect is None and (name in mover_names() or is_trace(settings.scenario)):
        settings.refuse(("gui", "backend", "sumo_options", "client_order", "bbox", "mix"), name)
        if name in mover_names():
            settings.refuse(("net", "classes", "parked", *TRACE_SETTINGS), name)
            module = importlib.import_module(f"{movers.__name__}.{name.replace('-', '_')}")
            source: Source = module.open_source(settings, parameters, needs)
            return source
        from bridge.mobility.trace import open_trace

        return open_trace(settings, needs)
    from bridge.mobility.live import source as live

    settings.refuse(TRACE_SETTINGS, "a live SUMO")
    return live.connect(settings, needs) if settings.connect else live.start(settings, needs, folder)
