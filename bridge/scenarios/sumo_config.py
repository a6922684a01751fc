"""A `.sumocfg` as a dictionary of options, and which of those name files."""

import functools
import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from urllib.parse import unquote

from bridge import sumo_install
from bridge.clock import clock_seconds
from bridge.scenarios import xml_files
from bridge.scenarios.cache import cached
from clustering.errors import InputError

# Every other option that takes a file is an output.
INPUT_OPTIONS = frozenset(
    {
        "net-file",
        "route-files",
        "additional-files",
        "weight-files",
        "load-state",
        "fcd-output.filter-edges.input-file",
        "device.ssm.filter-edges.input-file",
        "device.fcd-replay.files",
        "astar.all-distances",
        "astar.landmark-distances",
        "phemlight-path",
        "gui-settings-file",
        "edgedata-files",
        "alternative-net-file",
        "selection-file",
    }
)
_OUTPUTS_DECLARED_AS_TEXT = ("device.ssm.file", "device.toc.file")


@functools.cache
def _known_options() -> dict[str, tuple[str, bool]]:
    """For each spelling of each of SUMO's options: its main name, and whether it takes a file."""

    def build(folder: Path) -> None:
        table = {}

        def note(name: str, attributes: dict[str, str]) -> None:
            if "type" in attributes:
                is_file = attributes["type"] == "FILE" or name in _OUTPUTS_DECLARED_AS_TEXT
                for spelling in [name, *attributes.get("synonymes", "").split()]:
                    table[spelling] = name, is_file

        sumo_install.run_tool("sumo", ["--save-template", "template.xml"], folder)
        xml_files.parse(folder / "template.xml", note)
        (folder / "options.json").write_text(json.dumps(table), encoding="utf-8")

    folder = cached("options", [sumo_install.version()], build)
    return {
        name: (main, file)
        for name, (main, file) in json.loads((folder / "options.json").read_bytes()).items()
    }


def is_output(option: str) -> bool:
    """Whether the option names a file that SUMO writes."""
    return option not in INPUT_OPTIONS and _known_options().get(option, (option, False))[1]


def read(path: Path) -> dict[str, str]:
    """The options that a configuration sets, by their main names, with `${VARIABLES}` filled in."""
    options: dict[str, str] = {}
    text: list[str] = []
    known = _known_options()

    def note(tag: str, attributes: dict[str, str]) -> None:
        if value := attributes.get("value", attributes.get("v")):
            # SUMO accepts some old spellings that it no longer lists, so it is left to judge the rest.
            name = known[tag][0] if tag in known else tag
            if name in options and name in known:
                raise InputError(f"{path} sets {name} twice: keep one.")
            options[name] = re.sub(r"\$\{(.+?)\}", lambda match: _variable(match[1], match[0]), value)

    def close(tag: str) -> None:
        note(tag, {"value": "".join(text).strip()})  # The form <end>100</end>.
        text.clear()

    xml_files.parse(path, note, close, text.append)
    return options


def _variable(name: str, otherwise: str) -> str:
    return str(sumo_install.home()) if name == "SUMO_HOME" else os.environ.get(name, otherwise)


def write(path: Path, options: Mapping[str, object]) -> None:
    """Write a configuration that sets `options`."""
    lines = [f'    <{name} value="{escape(str(value))}"/>' for name, value in options.items()]
    text = "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', "<configuration>", *lines, "</configuration>\n"]
    )
    path.write_text(text, encoding="utf-8", newline="\n")


def file_names(value: str) -> list[str]:
    """The names in an option that lists files."""
    return [unquote(name.strip()) for name in value.split(",") if name.strip()]


def locate(name: str, named_in: Path) -> Path:
    """The file that `name` means inside the file `named_in`. Windows users write backslashes."""
    path = named_in.parent / os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
    return path.parent.resolve() / path.name


def seconds(options: Mapping[str, str], name: str, default: float) -> float:
    """A time option, which is a number or `[days:]hours:minutes:seconds`."""
    try:
        return clock_seconds(options.get(name, str(default)))
    except ValueError:
        raise InputError(f"The configuration's {name}={options[name]!r} is no time: give seconds.") from None


def unused_name(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if need be to differ from all of `taken`, even where case does not count."""
    lowered = {other.lower() for other in taken}
    numbered = (f"{number}-{name}" for number in itertools.count(2))
    return next(choice for choice in itertools.chain([name], numbered) if choice.lower() not in lowered)


def file_list(option: str, names: Iterable[str]) -> str:
    """The value that makes `option` mean these files. SUMO splits at commas and then decodes `%`."""
    if option in _OUTPUTS_DECLARED_AS_TEXT:
        return ",".join(names)
    return ",".join(name.replace("%", "%25").replace(",", "%2C") for name in names)
