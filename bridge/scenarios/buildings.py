"""The outlines of the buildings in SUMO's polygon files."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from bridge.scenarios import xml_files
from clustering.arrays import Floats, Ints
from clustering.errors import InputError


def read_buildings(paths: Iterable[Path], project: Callable[[Floats], Floats]) -> tuple[Floats, Ints]:
    """The (C, 2) corners of the polygons whose type starts with `building`, and how many each has.

    `project` turns (N, 2) longitudes and latitudes into the network's coordinates, for those marked `geo`.
    """
    outlines = [outline for path in paths for outline in _outlines(path, project) if len(outline) >= 3]
    return np.vstack([np.empty((0, 2)), *outlines]), np.array([len(each) for each in outlines], np.int64)


def _outlines(path: Path, project: Callable[[Floats], Floats]) -> list[Floats]:
    outlines = []

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag != "poly" or not attributes.get("type", "").lower().startswith("building"):
            return
        try:
            corners = np.array([point.split(",")[:2] for point in attributes["shape"].split()], np.float64)
        except (KeyError, ValueError):
            corners = np.empty(0)
        if corners.shape[1:] != (2,) or not np.isfinite(corners).all():
            raise InputError(
                f"{path}: building {attributes.get('id')!r} has no readable shape. "
                "Give its corners as 'x,y x,y ...', or run with --no-buildings."
            )
        outlines.append(project(corners) if attributes.get("geo", "").lower() in xml_files.TRUE else corners)

    xml_files.parse(path, note)
    return outlines
