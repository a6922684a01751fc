"""The maps that have names: a recipe in `maps/`, or an extract in `$VANET_BRIDGE_MAPS`."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bridge import sumo_install
from bridge.paths import MAP_RECIPES
from bridge.settings.scenario import parse_box
from clustering.errors import InputError

OSM_CREDIT = "Map data © OpenStreetMap contributors, ODbL 1.0 (https://www.openstreetmap.org/copyright)."
OSM_SUFFIXES = (".osm", ".osm.gz", ".osm.bz2", ".osm.pbf", ".osm.xml", ".osm.xml.gz", ".pbf")
MAP_DATE = "2026-01-01"


@dataclass(frozen=True)
class Recipe:
    """How to get and convert a map. The defaults are for a user's own OpenStreetMap file."""

    in_sumo: str = ""
    """A network inside SUMO's own folder. Without one, the map comes from OpenStreetMap."""
    box: str = ""
    date: str = MAP_DATE
    buildings: bool = True
    vehicles: int = 100
    netconvert: str = ""
    """Options beyond the usual ones."""
    credit: str = OSM_CREDIT


def names() -> set[str]:
    """Every map that can be given by name."""
    return {path.stem for path in MAP_RECIPES.glob("*.toml")} | _extracts().keys()


def find(name: str) -> tuple[Recipe, Path]:
    """The recipe and the source file of one of `names()`. The file is downloaded if need be."""
    path = MAP_RECIPES / f"{name}.toml"
    recipe = Recipe(**tomllib.loads(path.read_text(encoding="utf-8"))) if path.is_file() else Recipe()
    if recipe.in_sumo:
        source = sumo_install.home() / recipe.in_sumo
        if not source.is_file():
            raise InputError(f"The map {name} is {source}, which this SUMO lacks. Install SUMO's tools too.")
        return recipe, source
    if extract := _extracts().get(name):
        return recipe, extract
    from bridge.scenarios.download import download

    cure = f"save it as {name}.osm in a folder, and set VANET_BRIDGE_MAPS to that folder"
    return recipe, download(parse_box(recipe.box), recipe.date, buildings=recipe.buildings, cure=cure)


def _extracts() -> dict[str, Path]:
    folder = os.environ.get("VANET_BRIDGE_MAPS")
    return {
        path.name.removesuffix(suffix): path.absolute()
        for suffix in (OSM_SUFFIXES[::-1] if folder else ())
        for path in Path(folder or "").glob(f"*{suffix}")
        if not path.name.removesuffix(suffix).endswith(".osm")
    }
