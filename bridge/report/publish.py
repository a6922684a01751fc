"""Writing a report: its page, and a file for each figure and table."""

import base64
import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from bridge.outputs import layout
from bridge.report import drawing, markup
from bridge.report.content import Chart, Report, Table
from bridge.version import VERSION

_MEDIA_TYPES = {
    "png": "image/png",
    "pdf": "application/pdf",
    "tex": "application/x-tex",
    "md": "text/markdown",
}


def publish(report: Report, folder: Path) -> Path:
    """Nothing is written until everything is drawn, so a failure leaves the earlier report whole."""
    files: dict[str, bytes] = {}
    with drawing.house_style():
        sections = [
            (section, [_rendered(item, files) for item in section.items])
            for section in report.sections
            if section.items or section.note or section.replay
        ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bridge.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("report.html").render(report=report, sections=sections, version=VERSION)
    layout.replace_report(folder, page, files)
    return folder / layout.REPORT


def _rendered(item: Chart | Table, files: dict[str, bytes]) -> dict[str, Any]:
    """What the page needs to show the item. Its files are added to `files`."""
    item = replace(item, name=_free_name(item.name, files), caption=item.caption.strip())
    shown: dict[str, Any] = {"item": item, "is_table": isinstance(item, Table)}
    if isinstance(item, Table):
        forms = {"tex": markup.latex(item).encode(), "md": markup.markdown(item).encode()}
    else:
        figure = item.draw()
        drawing.add_footnote(figure, item.footnote)
        forms = drawing.saved(figure)
        shown["inches"] = figure.get_size_inches().tolist()
    for suffix, content in forms.items():
        files[f"{item.name}.{suffix}"] = content
        shown[suffix] = f"data:{_MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode('ascii')}"
    return shown


def _free_name(wanted: str, files: dict[str, bytes]) -> str:
    """Labels can hold anything, but a file's name must suit every system, and LaTeX."""
    stem = re.sub(r"[^a-z0-9]+", "-", wanted.lower())[:80].strip("-")
    taken = {name.partition(".")[0] for name in files}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
