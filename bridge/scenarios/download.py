"""Fetching a box of OpenStreetMap, as it was on a given day, from an Overpass server."""

import logging
import os
import shutil
from pathlib import Path

from bridge.scenarios import xml_files
from bridge.scenarios.cache import cached
from bridge.settings.scenario import Box
from clustering.errors import InputError

_DEFAULT_SERVER = "https://overpass-api.de/api/interpreter"
_EXPORT_PAGE = "https://www.openstreetmap.org/export"
_TIMEOUT_S = 180
_ROADS = "^((motorway|trunk|primary|secondary|tertiary)(_link)?|unclassified|residential|living_street)$"


def download(box: Box, date: str, *, buildings: bool, cure: str) -> Path:
    """The cached extract of `box`. `cure` says what to do with one exported by other means."""
    server = os.environ.get("VANET_BRIDGE_OVERPASS") or _DEFAULT_SERVER
    query = _query(box, date, buildings)

    def build(folder: Path) -> None:
        by_hand = f"export the box {box} (west,south,east,north) at {_EXPORT_PAGE}, {cure}"
        if server == "none":
            raise InputError(
                f"VANET_BRIDGE_OVERPASS is none, so no map is downloaded. Unset it, or {by_hand}."
            )
        logging.getLogger(__name__).warning("Downloading the box %s from %s", box, server)
        if problem := _fetch(server, query, folder / "map.osm") or _fault(folder / "map.osm"):
            raise InputError(
                f"The map could not be downloaded from {server}: {problem}. Try again, or {by_hand}."
            )

    return cached("downloads", [server, query], build) / "map.osm"


def _query(box: Box, date: str, buildings: bool) -> str:
    within = f"({box.south:.7f},{box.west:.7f},{box.north:.7f},{box.east:.7f})"
    wanted = [f'way["highway"~"{_ROADS}"]', 'relation["type"="restriction"]']
    if buildings:
        wanted += ['way["building"]', 'relation["building"]']
    union = "".join(f"{selection}{within};" for selection in wanted)
    return f'[out:xml][timeout:{_TIMEOUT_S}][date:"{date}T00:00:00Z"];({union});(._;>;);out;'


def _fetch(server: str, query: str, target: Path) -> str | None:
    """Save the answer, or say what went wrong."""
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.parse import urlencode
    from urllib.request import Request, urlopen

    try:
        request = Request(server, urlencode({"data": query}).encode(), {"User-Agent": "vanet-bridge"})
        with urlopen(request, timeout=_TIMEOUT_S + 10) as answer, target.open("wb") as file:
            shutil.copyfileobj(answer, file)
    except HTTPError as error:
        error.close()
        return str(error)
    except (OSError, HTTPException, ValueError) as error:
        return str(getattr(error, "reason", error))
    return None


def _fault(path: Path) -> str | None:
    """Overpass reports a timeout as a `remark` at the end of a well-formed answer, with status 200."""
    tags: dict[str, None] = {}
    remark: list[str] = []

    def note_text(text: str) -> None:
        if "remark" in tags:
            remark.append(text)

    try:
        xml_files.parse(path, lambda tag, _: tags.setdefault(tag), text=note_text)
    except InputError:
        return "the answer was cut short, or is not XML"
    if "remark" in tags:
        return f'the server says "{" ".join("".join(remark).split())[:300]}"'
    if next(iter(tags)) != "osm":
        return "the answer is no map"
    return None if "way" in tags else "it has no roads there (longitude comes first in a box)"
