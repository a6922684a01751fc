"""Building a SUMO network, and its buildings, from a map file."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bridge import sumo_install
from bridge.compression import opened
from bridge.scenarios import xml_files
from bridge.scenarios.cache import cached, file_hash
from bridge.scenarios.osm_files import readable_copy, too_large
from bridge.scenarios.recipes import Recipe
from bridge.settings.scenario import Box
from clustering.errors import InputError

NETWORK = "network.net.xml"
BUILDINGS = "buildings.poly.xml"
_FORMAT = 2
_TOWN_SPEED = 10.0
_SIGHT_S = 2.0  # Metres of sight for each m/s above town speed.
_DEFAULT_SIGHT_M = 4.5
_OSM_OPTIONS = (
    "--keep-edges.by-vclass passenger --remove-edges.by-type highway.track,highway.service "
    "--geometry.remove --roundabouts.guess --ramps.guess --junctions.join "
    "--tls.guess-signals --tls.discard-simple --tls.join --tls.default-type actuated "
    "--no-turnarounds.except-deadend --junctions.corner-detail 0"
)
_BUILDING_TYPES = '<polygonTypes><polygonType id="building" name="building" layer="-1"/></polygonTypes>'


class Network(NamedTuple):
    """A cached folder that holds `NETWORK`, and `BUILDINGS` if the map has any."""

    folder: Path
    sources: dict[str, str]
    """The hash of the file that it was made from, by its name."""
    names_outputs: bool = False
    """Whether it asks for files, as the detectors of a traffic light can."""


def from_osm(source: Path, recipe: Recipe, box: Box | None, max_speed: float | None) -> Network:
    """Convert the roads that cars may use, within `box` if there is one."""
    too_large(source, box)  # Before the whole file is read for its hash.
    digest = file_hash(source)
    options = [*_OSM_OPTIONS.split(), *recipe.netconvert.split(), *_changes(box, max_speed)]

    def build(folder: Path) -> None:
        extract, has_buildings = readable_copy(source, box, folder)
        _netconvert(source, ["--osm-files", extract.name, *options], folder, box)
        _clear_sight_lines(folder / NETWORK, max_speed)
        if has_buildings and recipe.buildings:
            _polyconvert(extract.name, folder, box)
        extract.unlink()

    key = [_FORMAT, sumo_install.version(), digest, source.suffix, options, recipe.buildings]
    return Network(cached("networks", key, build), {source.name: digest})


def from_network(source: Path, recipe: Recipe, box: Box | None, max_speed: float | None) -> Network:
    """Take a SUMO network as it is, unless the recipe, a box or a speed asks for a change."""
    digest = file_hash(source)
    found = xml_files.survey(source, digest)
    xml_files.require_root(source, found.root, "net", "a SUMO network")
    options = [*recipe.netconvert.split(), *_changes(box, max_speed)]

    def build(folder: Path) -> None:
        copy = folder / ("source.net.xml" if options else NETWORK)
        with opened(source) as original, copy.open("wb") as file:
            shutil.copyfileobj(original, file)
        if options:
            _netconvert(source, ["--sumo-net-file", copy.name, *options], folder, box)
            _clear_sight_lines(folder / NETWORK, max_speed)
            copy.unlink()

    key = [_FORMAT, sumo_install.version(), digest, options]
    return Network(cached("networks", key, build), {source.name: digest}, bool(found.writes))


def run_builder(tool: str, options: Sequence[str], folder: Path, output: str = NETWORK) -> None:
    """Run one of SUMO's converters, and take the time of day out of what it wrote, so that hashes repeat."""
    sumo_install.run_tool(tool, [*options, "--xml-validation", "never", "--output-file", output], folder)
    path = folder / output
    path.write_bytes(
        re.sub(rb"<!-- generated on .*?-->\s*", b"", path.read_bytes(), count=1, flags=re.DOTALL)
    )


def _changes(box: Box | None, max_speed: float | None) -> list[str]:
    crop = [f"--keep-edges.in-geo-boundary={box}"] if box else []
    return [*crop, "--speed.minimum", str(max_speed)] if max_speed else crop


def _clear_sight_lines(network: Path, max_speed: float | None) -> None:
    """Let drivers on fast roads see into a junction from further off than SUMO's 4.5 m.

    Otherwise they all but stop wherever they give way, and a higher limit hardly shows. netconvert has no
    option for this.
    """
    sight_m = _SIGHT_S * ((max_speed or 0) - _TOWN_SPEED)
    if sight_m > _DEFAULT_SIGHT_M:
        giving_way = rb'<connection(?![^>]* visibility=)(?=[^>]* state="[m=o]")'
        network.write_bytes(
            re.sub(giving_way, b'<connection visibility="%g"' % sight_m, network.read_bytes())
        )


def _netconvert(source: Path, options: Sequence[str], folder: Path, box: Box | None) -> None:
    try:
        run_builder("netconvert", options, folder)
    except InputError as error:
        cure = f"roads for cars inside the box {box} (west,south,east,north)" if box else "roads for cars"
        raise InputError(f"{source} gave no road network. {error} Give a map that has {cure}.") from None


def _polyconvert(extract: str, folder: Path, box: Box | None) -> None:
    types = folder / "buildings.typ.xml"
    types.write_text(_BUILDING_TYPES, encoding="utf-8")
    options = ["--osm-files", extract, "--net-file", NETWORK, "--type-file", types.name, "--discard"]
    options += ["--osm.keep-full-type", "false", *(["--prune.in-net"] if box else [])]
    run_builder("polyconvert", options, folder, BUILDINGS)
    types.unlink()
