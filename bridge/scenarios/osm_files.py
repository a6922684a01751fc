"""Turning an OpenStreetMap file of any format into one that netconvert reads."""

import shutil
from pathlib import Path

from bridge.compression import opened
from bridge.scenarios import xml_files
from bridge.settings.scenario import Box
from clustering.errors import InputError

# About a large city, in each format. Past it, netconvert would need more memory than most machines have.
_WHOLE_FILE_MB = {".pbf": 50, ".gz": 100, ".bz2": 100}
_WHOLE_XML_MB = 1000
_KINDS = ("node", "way", "relation")


def too_large(source: Path, box: Box | None) -> bool:
    """Whether the file must be cropped before netconvert sees it. Refuses it if there is no box."""
    limit = _WHOLE_FILE_MB.get(source.suffix.lower(), _WHOLE_XML_MB)
    size = source.stat().st_size / 1e6
    if size > limit and box is None:
        raise InputError(f"{source} is {size:,.0f} MB, and the limit is {limit} MB. Crop it with --bbox.")
    return size > limit


def readable_copy(source: Path, box: Box | None, folder: Path) -> tuple[Path, bool]:
    """Write `source` into `folder` as plain XML. Returns the copy, and whether it has buildings."""
    target = folder / "map.osm"
    if source.suffix.lower() == ".pbf" or too_large(source, box):
        keys = _extract(source, box, target)
    else:
        keys, in_order = _check_xml(source)
        with opened(source) as original, target.open("wb") as copy:
            shutil.copyfileobj(original, copy)
        if not in_order:
            _sort(target, source)
    if "highway" not in keys:
        where = f" inside the box {box} (west,south,east,north)" if box else ""
        raise InputError(f"{source} has no roads{where}. Export an area that has streets, with all its tags.")
    return target, "building" in keys


def _check_xml(source: Path) -> tuple[set[str], bool]:
    """The tag keys in a file, which must be a whole map, and whether it is in the order of `_KINDS`."""
    keys: set[str] = set()
    elements: dict[str, None] = {}
    kinds = [0]  # The place in `_KINDS` of each stretch of the file.

    def note(element: str, attributes: dict[str, str]) -> None:
        elements[element] = None
        if element == "tag":
            keys.add(attributes.get("k", ""))
        elif element in _KINDS and element != _KINDS[kinds[-1]]:
            kinds.append(_KINDS.index(element))

    xml_files.parse(source, note)
    xml_files.require_root(source, next(iter(elements)), "osm", "an OpenStreetMap file")
    if "remark" in elements:
        raise InputError(f"{source} holds Overpass's <remark> that it gave up part-way. Download it again.")
    if "way" in elements and "node" not in elements:
        raise InputError(f"{source} has ways without their nodes. End the Overpass query with (._;>;);out;")
    return keys, kinds == sorted(kinds)


def _sort(copy: Path, source: Path) -> None:
    """netconvert misses any node that follows a way, and Overpass Turbo's usual query puts the ways first."""
    import osmium

    objects = osmium.MergeInputReader()
    try:
        objects.add_file(str(copy))
        with osmium.SimpleWriter(copy, overwrite=True) as writer:
            objects.apply(writer, simplify=False)
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{source} is damaged ({error}). Download it again.") from None


def _extract(source: Path, box: Box | None, target: Path) -> set[str]:
    """Copy the roads, turn restrictions and buildings that touch `box`, and return which keys occurred.

    This reads any format and size, but only files in OpenStreetMap's own order and with its own ids.
    """
    import osmium

    def inside(node: osmium.osm.NodeRef) -> bool:
        return box is None or (
            node.location.valid() and box.west <= node.lon <= box.east and box.south <= node.lat <= box.north
        )

    keys: set[str] = set()
    wanted, road_nodes = osmium.IdTracker(), osmium.IdTracker()
    try:
        reader = osmium.FileProcessor(source).with_locations()
        reader.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY | osmium.osm.RELATION))
        reader.with_filter(osmium.filter.KeyFilter("highway", "building", "restriction"))
        for item in reader:
            if isinstance(item, osmium.osm.Way) and any(map(inside, item.nodes)):
                wanted.add_way(item.id)
                keys.update(key for key in ("highway", "building") if key in item.tags)
                if "highway" in item.tags:
                    road_nodes.add_references(item)
            # The outline of a building with a courtyard is an untagged way, so polyconvert crops those.
            elif isinstance(item, osmium.osm.Relation) and (
                "building" in item.tags or wanted.contains_any_references(item)
            ):
                wanted.add_relation(item.id)
        # A road that leaves the box is cut at its next junction, so netconvert needs the roads that meet it.
        side_roads = osmium.FileProcessor(source, osmium.osm.WAY).with_filter(road_nodes.contains_filter())
        for item in side_roads.with_filter(osmium.filter.KeyFilter("highway")):
            wanted.add_way(item.id)
        wanted.complete_backward_references(source, relation_depth=1)
        with osmium.SimpleWriter(target) as writer:
            osmium.apply(source, wanted.id_filter(), writer)
    except RuntimeError as error:
        raise InputError(f"{source} is cut short, or is no map ({error}). Download it again.") from None
    return keys
