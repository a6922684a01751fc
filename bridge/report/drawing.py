"""What all figures share: their size and type, legends, and saving."""

import contextlib
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from bridge.report.styles import CENTRALISED_MARK, Style
from bridge.report.wording import one_line
from clustering.arrays import Floats

COLUMN, PAGE = 3.5, 7.16
"""The widths of a two-column journal, in inches."""
GREY = "#666666"
_DPI = 300
_OTHER_SCRIPTS = (
    "Noto Sans CJK SC",
    "Droid Sans Fallback",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
)
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # Labels are text, dollars included.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "hatch.linewidth": 0.5,
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8.5,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Spares matplotlib a search for a free place.
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markeredgewidth": 0.7,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.35,
    "legend.borderaxespad": 0.2,
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Whatever the user's own matplotlib settings are. A glyph that no font has is drawn as a box."""
    installed = set(font_manager.get_font_names())
    fonts = {
        "font.family": ["STIXGeneral", "DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]
    }
    with matplotlib.style.context(["default", _SETTINGS | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def panels(
    number: int, across: int, width: float, panel_height: float, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    across = min(number, across)
    down = math.ceil(number / across)
    figure = Figure(
        figsize=(width, down * panel_height), layout=ConstrainedLayoutEngine(wspace=0.04, hspace=0.04)
    )
    grid = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for unused in grid[number:]:
        unused.remove()
    return figure, grid[:number]


def wrapped(text: str, width: int = 32) -> str:
    """Specs have commas where sentences have spaces, so lines break there too."""
    text = text.replace(f" {CENTRALISED_MARK}", f"\N{NO-BREAK SPACE}{CENTRALISED_MARK}")
    lines = textwrap.wrap(
        one_line(text).replace(",", ",\t"), width, expand_tabs=False, replace_whitespace=False
    )
    kept = (
        lines if len(lines) <= 3 else [lines[0], f"… {lines[-2]}", lines[-1]]
    )  # Variants differ at the end.
    return "\n".join(kept).replace("\t", "")


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]], mark_length: float = 1.2) -> None:
    """Above the panels, in as many columns as fit. The figure grows by its height."""
    names = [wrapped(name) for _, name in entries]
    width, height = figure.get_size_inches()
    inches = np.array([_entry_inches(name, mark_length) for name in names])
    options = sorted({math.ceil(len(names) / down) for down in range(1, len(names) + 1)}, reverse=True)
    across = next((each for each in options if sum(map(max, np.array_split(inches, each))) <= width), 1)
    # Names are set afterwards, because matplotlib drops those that begin with an underscore.
    legend = figure.legend(
        [mark for mark, _ in entries],
        ["-"] * len(names),
        loc="outside upper center",
        ncols=across,
        handlelength=mark_length,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    figure.set_size_inches(width, height + legend.get_window_extent().height / figure.dpi)


def _entry_inches(name: str, mark_length: float) -> float:
    """The width of a legend's entry, with its mark and the gap to the next."""
    font = font_manager.FontProperties(size=_SETTINGS["legend.fontsize"])
    text = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in name.split("\n"))
    spacing = mark_length + _SETTINGS["legend.handletextpad"] + _SETTINGS["legend.columnspacing"]
    return float(text + spacing * font.get_size_in_points()) / 72


def add_footnote(figure: Figure, text: str) -> None:
    """Below the panels, and above any earlier footnote. The figure grows by its height."""
    if lines := textwrap.wrap(one_line(text), int(19 * figure.get_figwidth())):
        figure.supxlabel("\n".join([*lines, figure.get_supxlabel()]).strip(), fontsize=7.5, color=GREY)
        figure.set_figheight(figure.get_figheight() + 0.04 + 0.125 * len(lines))


def engine_legend(figure: Figure, styles: Sequence[Style], lines: bool = True) -> None:
    add_legend(
        figure,
        [(Line2D([], [], **(each.line if lines else each.point)), each.name) for each in styles],
        3.0 if lines else 1.2,
    )


def engine_rows(
    number: int, across: int, styles: Sequence[Style], row_height: float = 0.19
) -> tuple[Figure, list[Axes], Floats]:
    """Panels that have a row for each engine, named at the left, and the rows' places. A row is 1 high."""
    names = [wrapped(style.name, 30) for style in styles]
    heights = np.array([max(1, 0.175 * (1 + name.count("\n")) / row_height) for name in names])
    rows = np.cumsum(heights) - heights / 2
    figure, grid = panels(number, across, PAGE if number > 1 else COLUMN, 0.62 + row_height * heights.sum())
    for index, axes in enumerate(grid):
        axes.set_yticks(*((rows, names) if index % across == 0 else ([], [])))
        axes.set_ylim(heights.sum() + 0.1, -0.1)
        axes.tick_params(axis="y", length=0)
        axes.grid(visible=False, axis="y")
        axes.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    return figure, grid, rows


def from_zero(axes: Axes, direction: str, lowest_mean: float = 0.0) -> None:
    """Start at zero, so that small differences look small. An interval may reach below it; a mean may not."""
    low, high = axes.dataLim.intervalx if direction == "x" else axes.dataLim.intervaly
    if math.isfinite(low) and math.isfinite(high) and lowest_mean >= 0:
        (axes.set_xlim if direction == "x" else axes.set_ylim)(0, 1.08 * high or 1)


def saved(figure: Figure) -> dict[str, bytes]:
    """The figure as `png` and `pdf`. They hold no date, so the same result gives the same bytes."""
    layout = figure.get_layout_engine()
    assert layout is not None
    layout.execute(figure)
    figure.set_layout_engine(None)  # Or each format would lay it out again, and draw it twice.
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 4})
    figure.savefig(pdf, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}
