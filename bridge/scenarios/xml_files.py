"""Checking SUMO's XML files, and finding or changing the file names inside them."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from bridge.compression import opened
from bridge.scenarios.cache import cached
from clustering.errors import InputError

TRUE = frozenset({"true", "1", "yes", "on", "x", "t"})
"""What SUMO reads as true, in lower case."""

_SURVEY_FORMAT = 2
# Elsewhere, `file` is where a detector or a probe writes.
_ELEMENTS_THAT_READ_FILE = frozenset({"variableSpeedSign", "rerouter", "calibrator", "decal"})
_INPUT_ATTRIBUTES = frozenset({"href", "edgesFile", "imgFile", "osgFile", "filename"})
_NAMING_ATTRIBUTES = _INPUT_ATTRIBUTES | {"file", "dest", "output"}
_OUTPUT_PARAMETERS = frozenset({"file", "device.ssm.file", "device.toc.file"})


class Survey(NamedTuple):
    """What one pass over a file found."""

    root: str
    elements: list[str]
    """Every kind of element in it."""
    reads: list[str]
    """The files that it makes SUMO read, as written."""
    writes: list[str]
    """The same for those that it makes SUMO write."""


def parse(
    path: Path,
    start: Callable[[str, dict[str, str]], object],
    end: Callable[[str], object] | None = None,
    text: Callable[[str], object] | None = None,
) -> None:
    """Stream an XML file, which may be packed, through the handlers."""
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text
    try:
        with opened(path) as file:
            parser.ParseFile(file)
    except InputError:
        raise
    except (expat.ExpatError, EOFError, zlib.error, gzip.BadGzipFile, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not XML ({error}). Correct it, or save or download it again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the file.") from None


def root_of(path: Path) -> str:
    """The name of a file's first element, or nothing if it is not XML. The rest is not read."""

    def stop(tag: str, _: dict[str, str]) -> None:
        raise StopIteration(tag)

    try:
        parse(path, stop)
    except StopIteration as found:
        return str(found.value)
    except InputError:
        pass
    return ""


def _file_attributes(tag: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, bool]]:
    """Each attribute that names a file, and whether SUMO reads that file (or else writes it)."""
    if tag == "param":
        if attributes.get("key") in _OUTPUT_PARAMETERS and attributes.get("value"):
            yield "value", False
        return
    for name in sorted(_NAMING_ATTRIBUTES.intersection(attributes)):
        if attributes[name] and (name != "dest" or tag == "timedEvent"):
            yield name, name in _INPUT_ATTRIBUTES or (name == "file" and tag in _ELEMENTS_THAT_READ_FILE)


def survey(path: Path, digest: str) -> Survey:
    """Check that the file whose hash is `digest` is whole, and say what it holds. Cached."""

    def build(folder: Path) -> None:
        elements: dict[str, None] = {}
        reads: dict[str, None] = {}
        writes: dict[str, None] = {}

        def note(tag: str, attributes: dict[str, str]) -> None:
            elements[tag] = None
            if tag == "param" or not _NAMING_ATTRIBUTES.isdisjoint(attributes):
                for name, is_input in _file_attributes(tag, attributes):
                    (reads if is_input else writes)[attributes[name]] = None

        parse(path, note)
        found = Survey(next(iter(elements)), list(elements), list(reads), list(writes))
        (folder / "survey.json").write_text(json.dumps(found), encoding="utf-8")

    folder = cached("surveys", [_SURVEY_FORMAT, digest], build)
    return Survey(*json.loads((folder / "survey.json").read_bytes()))


def rewrite(
    source: Path, target: Path, new_input: Callable[[str], str], new_output: Callable[[str], str]
) -> None:
    """Copy `source`, passing each file name in it through one of the two functions."""
    from xml.sax.saxutils import XMLGenerator  # Imports urllib, which most runs do not need.
    from xml.sax.xmlreader import AttributesImpl

    with target.open("w", encoding="utf-8", newline="\n") as file:
        writer = XMLGenerator(file, "utf-8", short_empty_elements=True)

        def start(tag: str, attributes: dict[str, str]) -> None:
            for name, is_input in list(_file_attributes(tag, attributes)):
                attributes[name] = (new_input if is_input else new_output)(attributes[name])
            writer.startElement(tag, AttributesImpl(attributes))

        def end(tag: str) -> None:
            writer.endElement(tag)
            writer.ignorableWhitespace("\n")

        writer.startDocument()
        parse(source, start, end)
        writer.endDocument()


def require_root(path: Path, found: str, root: str, kind: str) -> None:
    """Refuse a file of another kind than its name or its place promises."""
    if found != root:
        raise InputError(
            f"{path} is not {kind}: it starts with <{found}>, not <{root}>. Give the right file."
        )
