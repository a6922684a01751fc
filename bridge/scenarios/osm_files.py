"""Turning an OpenStreetMap file of any format into one that netconvert reads."""

import shutil
from pathlib import Path

from bridge.scenarios import xml_files
from bridge.settings.scenario import Box
from clustering.errors import InputError


def readable_copy(source: Path, box: Box | None, folder: Path) -> tuple[Path, bool]:
    """Write `source` into `folder` as plain XML. Returns the copy, and whether it has buildings."""
    target = folder / "map.osm"
    if source.suffix.lower() == ".pbf":
        keys = _extract_pbf(source, box, target)
    else:
        keys = _check_xml(source)
        with xml_files.opened(source) as original, target.open("wb") as copy:
            shutil.copyfileobj(original, copy)
    if "highway" not in keys:
        where = f" inside the box {box} (west,south,east,north)" if box else ""
        raise InputError(f"{source} has no roads{where}. Export an area that has streets, with all its tags.")
    return target, "building" in keys


def _check_xml(source: Path) -> set[str]:
    """The tag keys in a file, which must be a whole map."""
    keys: set[str] = set()
    elements: dict[str, None] = {}

    def note(element: str, attributes: dict[str, str]) -> None:
        elements[element] = None
        if element == "tag":
            keys.add(attributes.get("k", ""))

    xml_files.parse(source, note)
    xml_files.require_root(source, next(iter(elements)), "osm", "an OpenStreetMap file")
    if "remark" in elements:
        raise InputError(f"{source} holds Overpass's <remark> that it gave up part-way. Download it again.")
    return keys


def _extract_pbf(source: Path, box: Box | None, target: Path) -> set[str]:
    """Copy the roads, turn restrictions and buildings that touch `box`, and return which keys occurred.

    Such files often cover a whole region, far more than netconvert could load and then crop.
    """
    import osmium

    def inside(node: osmium.osm.NodeRef) -> bool:
        return box is None or (
            node.location.valid() and box.west <= node.lon <= box.east and box.south <= node.lat <= box.north
        )

    keys: set[str] = set()
    ways: set[int] = set()
    try:
        reader = osmium.FileProcessor(source).with_locations()
        reader.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY | osmium.osm.RELATION))
        reader.with_filter(osmium.filter.KeyFilter("highway", "building", "restriction"))
        with osmium.BackReferenceWriter(target, source, remove_tags=False) as writer:
            for item in reader:
                if isinstance(item, osmium.osm.Way) and any(map(inside, item.nodes)):
                    ways.add(item.id)
                    keys.update(key for key in ("highway", "building") if key in item.tags)
                    writer.add(item)
                elif isinstance(item, osmium.osm.Relation) and (
                    box is None or any(member.type == "w" and member.ref in ways for member in item.members)
                ):
                    writer.add(item)
    except RuntimeError as error:
        raise InputError(f"{source} is cut short or no PBF file ({error}). Download it again.") from None
    return keys
