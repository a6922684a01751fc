"""The files that settings name: finding them, hashing them, and naming them anew."""

import ast
import importlib.util
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bridge.scenarios import sumo_config, xml_files
from bridge.scenarios.cache import file_hash
from clustering import plugins
from clustering.options import split_spec
from clustering.registry import ENTRY_POINT_GROUP, built_in_names

Rename = Callable[[str], str]
USED_BY = ", which is used by "
_SHORT_INPUT_OPTIONS = ("n", "net", "r", "routes", "a", "additional", "w", "weights", "g")


def join_spec(name: str, values: Mapping[str, object]) -> str:
    """The reverse of `split_spec`."""
    return ",".join([name, *(f"{key}={as_text(value)}" for key, value in values.items())])


def as_text(value: object) -> str:
    """A value as it is typed in a spec."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_files_renamed(settings: Mapping[str, Any], rename: Rename) -> dict[str, Any]:
    """Apply `rename` to each text, in a setting or a spec, that names a file seen from the current folder.

    The scenario is left alone, except for its parameters.
    """

    def renamed(text: str) -> str:
        # With no extension it is a word, such as `disc`, even if a file has that name.
        is_file = Path(text).suffix and os.path.isfile(text)  # noqa: PTH113 (it takes any text)
        return rename(text) if is_file else text

    def in_spec(spec: str, name_too: bool = True) -> str:
        name, values = split_spec(spec)
        if plugins.split_reference(name):
            path, dot, member = name.rpartition(".py")
            name = renamed(path + dot) + member
        elif name_too:
            name = renamed(name)
        return join_spec(
            name, {key: text if key == "label" else renamed(text) for key, text in values.items()}
        )

    def in_setting(name: str, value: Any) -> Any:
        if name == "sumo_options":
            return with_sumo_files_renamed(value, _is_sumo_input, rename)
        if isinstance(value, list):
            return [in_setting(name, item) for item in value]
        return in_spec(value, name != "scenario") if isinstance(value, str) else value

    return {name: in_setting(name, value) for name, value in settings.items()}


def with_sumo_files_renamed(words: Sequence[str], chosen: Callable[[str], bool], rename: Rename) -> list[str]:
    """SUMO's command line, with `rename` applied to the files of the `chosen` options."""
    result, option = [], ""
    for word in words:
        flag, value = "", word
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            option, flag = name.lstrip("-"), name + equals
        if value and chosen(option):
            value = sumo_config.file_list(option, map(rename, sumo_config.file_names(value)))
        result.append(flag + value)
    return result


def _is_sumo_input(option: str) -> bool:
    return option in sumo_config.INPUT_OPTIONS or option in _SHORT_INPUT_OPTIONS


def is_sumo_output(option: str) -> bool:
    return not _is_sumo_input(option) and sumo_config.is_output(option)


def companions(path: Path) -> list[Path]:
    """The modules beside a plug-in that it imports, or the files that an XML file names, at any depth."""
    found = [path.resolve()]
    root = found[0].parent
    for file in found:  # It grows on the way.
        for candidate in _imported_by(file, root) if file.suffix == ".py" else _named_in(file):
            if candidate.is_file() and candidate not in found:
                found.append(candidate)
    return found[1:]


def _named_in(file: Path) -> list[Path]:
    if not file.name.lower().endswith((".xml", ".xml.gz")):
        return []
    return [sumo_config.locate(name, file) for name in xml_files.survey(file, file_hash(file)).reads]


def _imported_by(module: Path, root: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(module.read_bytes())))
    except (SyntaxError, ValueError):  # Importing it will say so.
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                if level < len(module.parents) and (level or parts[0] not in ("bridge", "clustering")):
                    path = module.parents[level - 1] if level else root
                    for part in parts:
                        path /= part
                        yield from (path.with_name(f"{part}.py"), path / "__init__.py")


def file_hashes(settings: Mapping[str, Any]) -> dict[str, str]:
    """Plug-ins, the modules beside them that they import, and every other file but the scenario's."""
    hashes: dict[str, str] = {}

    def note(name: str) -> str:
        path = Path(name)
        hashes[name] = file_hash(path)
        for other in companions(path):
            hashes[os.path.relpath(other, path.resolve().parent) + USED_BY + name] = file_hash(other)
        return name

    with_files_renamed(settings, note)
    for name in installed_engines(settings):
        hashes |= _package_hashes(name)
    return hashes


def installed_engines(settings: Mapping[str, Any]) -> list[str]:
    """The engines that come from other packages' entry points."""
    names = [split_spec(spec)[0] for spec in settings.get("engines", ())]
    return [name for name in names if not plugins.split_reference(name) and name not in built_in_names()]


def _package_hashes(engine: str) -> dict[str, str]:
    from importlib.metadata import entry_points

    hashes = {}
    for point in entry_points(group=ENTRY_POINT_GROUP, name=engine):
        package = point.module.partition(".")[0]
        if spec := importlib.util.find_spec(package):
            folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
            for folder in folders:
                for path in folder.rglob("*.py"):
                    hashes[path.relative_to(folder.parent).as_posix()] = file_hash(path)
            if not folders and spec.origin:
                hashes[package] = file_hash(Path(spec.origin))
    return hashes
