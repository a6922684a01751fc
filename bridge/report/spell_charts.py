"""How long spells lasted, and why and where they ended."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from bridge.outputs import layout
from bridge.report import drawing, wording
from bridge.report.content import Chart, Table
from bridge.report.styles import Style
from bridge.report.survival import Survival, kaplan_meier
from clustering.arrays import Floats
from clustering.errors import InputError

Streets = Mapping[str, NDArray[Any]]
_ROLES = ("head", "member")
_REASONS = {  # Name, colour from Paul Tol's high-contrast and bright schemes, and marker.
    "replaced": ("Replaced", "#BB5566", "o"),
    "out_of_range": ("Out of range", "#004488", "^"),
    "head_left": ("Its head left", "#66CCEE", "v"),
    "left": ("Left the map", "#DDAA33", "s"),
    "teleported": ("Teleported", "#222222", "X"),
}
_COLUMNS = {
    **dict.fromkeys(("engine", "role", "reason", "cut_at_begin"), "str"),
    **dict.fromkeys(("begin", "end"), "float64"),
    **dict.fromkeys(("x", "y"), "float32"),
}
_MOST_DOTS = 2500
_CENSORING = (
    "Kaplan–Meier estimate. Spells that the window's end cuts are censored. Those already running at its "
    "beginning are left out, as their age is not recorded. Leaving the map ends a spell."
)


def read_spells(folder: Path, names: Mapping[str, str]) -> pd.DataFrame:
    """The spells of the engines with these labels, under their names, at about 30 bytes each."""
    kinds = {"engine": [*names.values()], "role": [*_ROLES], "reason": [*_REASONS, "window"]}
    categories = {column: pd.CategoricalDtype(values) for column, values in kinds.items()}

    def compact(rows: pd.DataFrame) -> pd.DataFrame:
        rows["engine"] = rows["engine"].str.removeprefix("'").map(names)
        rows = rows.dropna()  # Other engines' rows, and the half of one that a killed run may leave.
        return rows.assign(cut_at_begin=rows["cut_at_begin"] == "True").astype(categories)

    try:
        with pd.read_csv(
            folder / layout.SPELLS,
            encoding="utf-8",
            usecols=list(_COLUMNS),
            dtype=_COLUMNS,
            keep_default_na=False,
            na_values=[""],
            chunksize=100_000,
        ) as chunks:
            return pd.concat(map(compact, chunks), ignore_index=True)
    except (OSError, ValueError):
        raise InputError(f"{folder} has no readable {layout.SPELLS}. Run it again.") from None


def survival_items(spells: pd.DataFrame, styles: Sequence[Style], basis: str) -> list[Chart | Table]:
    fresh = spells[~spells["cut_at_begin"]]
    curves: dict[tuple[str, str], Survival] = {}
    rows = []
    for style in styles:
        own = fresh[fresh["engine"] == style.label]
        for role in _ROLES:
            chosen = own[own["role"] == role]
            if len(chosen):
                length, cut = (
                    (chosen["end"] - chosen["begin"]).to_numpy(),
                    (chosen["reason"] == "window").to_numpy(),
                )
                curves[style.label, role] = kaplan_meier(length, cut)
        rows.append(
            _tenure_row(spells[(spells["engine"] == style.label) & (spells["role"] == "head")], style, curves)
        )
    if not curves:
        return []
    headings = [
        "Engine",
        "Head spells",
        "Left out: cut at the beginning",
        "Censored: cut at the end",
        "Median tenure (s)",
    ]
    caption = f"{_CENSORING} {basis}"
    return [
        Chart("survival", "Survival of heads and members", caption, partial(_survival, curves, styles)),
        Table("head-tenure", "Head tenure", caption, headings, rows),
    ]


def ending_charts(spells: pd.DataFrame, styles: Sequence[Style], basis: str) -> list[Chart]:
    ended = spells[spells["reason"] != "window"]
    if ended.empty:
        return []
    caption = (
        "Shares of the spells that ended inside the window, with their number. Replaced: the engine ended it "
        f"while its link still held. A vehicle leaves the map wherever its trip ends. {basis}"
    )
    return [Chart("why-spells-ended", "Why spells ended", caption, partial(_reasons, ended, styles))]


def map_charts(
    spells: pd.DataFrame, styles: Sequence[Style], streets: Streets, credit: str, basis: str
) -> list[Chart]:
    ended = spells[(spells["role"] == "head") & (spells["reason"] != "window")]
    if ended.empty:
        return []
    caption = "Where each head was at the last instant of its spell, seen from above."
    if ended["engine"].value_counts().max() > _MOST_DOTS:
        caption += f" A panel shows a random sample of at most {_MOST_DOTS:,}."
    # With no streets, where all spells ended shows how far the traffic reaches.
    points = np.vstack([spells[["x", "y"]].to_numpy(), streets.get("street_points", np.empty((0, 2)))])
    draw = partial(
        _places, ended, styles, streets, np.array([points.min(axis=0), points.max(axis=0)]), credit
    )
    return [Chart("where-spells-ended", "Where head spells ended", f"{caption} {basis}", draw)]


def _tenure_row(heads: pd.DataFrame, style: Style, curves: Mapping[tuple[str, str], Survival]) -> list[str]:
    earlier = heads["cut_at_begin"]
    censored = ~earlier & (heads["reason"] == "window")
    median = wording.MISSING
    if curve := curves.get((style.label, "head")):
        median = f"≥ {curve.time_s[-1]:g}" if np.isnan(curve.median_s) else f"{curve.median_s:g}"
    return [style.name, str(len(heads)), str(earlier.sum()), str(censored.sum()), median]


def _survival(curves: Mapping[tuple[str, str], Survival], styles: Sequence[Style]) -> Figure:
    figure, grid = drawing.panels(2, 2, drawing.PAGE, 2.4 if len(styles) < 9 else 3.2, sharey=True)
    for axes, role in zip(grid, _ROLES, strict=True):
        for index, style in enumerate(styles):
            if curve := curves.get((style.label, role)):
                axes.step(curve.time_s, curve.share, where="post", **{**style.line, "marker": ""})
                marked = (np.arange(4) + (index + 1) / (len(styles) + 1)) / 4 * curve.time_s[-1]
                share = curve.share[np.searchsorted(curve.time_s, marked, "right") - 1]
                axes.plot(marked, share, **{**style.line, "linestyle": "none"})
        axes.set(xlabel=f"Time as a {role} (s)", ylim=(0, 1.03))
        axes.set_xlim(left=0)
    grid[0].set_ylabel("Share of spells that last longer")
    drawing.engine_legend(figure, styles)
    return figure


def _reasons(ended: pd.DataFrame, styles: Sequence[Style]) -> Figure:
    figure, grid, rows = drawing.engine_rows(2, 2, styles)
    tally = ended.groupby(["role", "engine", "reason"], observed=True).size().to_dict()
    present = [reason for reason in _REASONS if (ended["reason"] == reason).any()]
    for axes, role in zip(grid, _ROLES, strict=True):
        counts = np.array(
            [[tally.get((role, each.label, reason), 0) for each in styles] for reason in present]
        )
        totals = counts.sum(axis=0)
        shares = counts / np.maximum(totals, 1)
        for reason, share, right in zip(present, shares, shares.cumsum(axis=0), strict=True):
            colour = _REASONS[reason][1]
            axes.barh(rows, share, 0.7, right - share, color=colour, edgecolor="white", linewidth=0.4)
        for row, total in zip(rows, totals, strict=True):
            axes.text(1.015, row, f"{total:,}", va="center", fontsize=7.5, color=drawing.GREY)
        axes.set(xlabel=f"{role.capitalize()} spells", xlim=(0, 1), xticks=np.linspace(0, 1, 5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    drawing.add_legend(figure, [(Patch(color=_REASONS[each][1]), _REASONS[each][0]) for each in present])
    return figure


def _places(
    ended: pd.DataFrame, styles: Sequence[Style], streets: Streets, corners: Floats, credit: str
) -> Figure:
    centre, size = corners.mean(axis=0), np.ptp(corners, axis=0) * 1.04 + 20
    size = np.maximum(size, size[::-1] * (0.6, 0.08))  # A straight highway still needs some height.
    across = min(
        len(styles),
        1 if size[0] > 4 * size[1] else 2 if len(styles) in (2, 4) else 3 if len(styles) < 10 else 4,
    )
    width = drawing.PAGE if across > 1 or size[0] > 4 * size[1] else 5.0
    figure, grid = drawing.panels(len(styles), across, width, width / across * size[1] / size[0] + 0.3)
    for axes, style in zip(grid, styles, strict=True):
        _draw_streets(axes, streets, min(1.0, width / across / 3.5))
        _draw_ends(axes, ended[ended["engine"] == style.label], min(3.2, 1.6 + 0.5 * width / across))
        axes.set(
            xlim=centre[0] + size[0] * np.array([-0.5, 0.5]), ylim=centre[1] + size[1] * np.array([-0.5, 0.5])
        )
        axes.set(aspect="equal", title=drawing.wrapped(style.name, int(14 * width / across)))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=not len(streets.get("street_points", ())), color="#d0d0d0")
    _draw_scale(grid[0], float(size[0]))
    present = [look for reason, look in _REASONS.items() if (ended["reason"] == reason).any()]
    present += [("Junction", "#8c8c8c", ".")] if "junctions" in streets else []
    drawing.add_legend(
        figure,
        [
            (Line2D([], [], color=colour, marker=mark, ms=4, ls="none"), name)
            for name, colour, mark in present
        ],
    )
    drawing.add_footnote(figure, credit)
    return figure


def _draw_streets(axes: Axes, streets: Streets, scale: float) -> None:
    if "street_points" not in streets:
        return
    broken = np.insert(streets["street_points"].astype(float), streets["street_start"][1:-1], np.nan, axis=0)
    heavy = len(broken) > 20_000  # As vectors, a city in each panel would make the PDF slow to open.
    axes.plot(*broken.T, color="#d0d0d0", linewidth=0.6 * scale, rasterized=heavy)
    axes.plot(*streets["junctions"].T, ".", color="#8c8c8c", ms=2.2 * scale, mew=0, rasterized=heavy)


def _draw_ends(axes: Axes, ends: pd.DataFrame, size: float) -> None:
    if len(ends) > _MOST_DOTS:
        ends, size = ends.sample(_MOST_DOTS, random_state=0), 0.7 * size
    for reason, (_, colour, marker) in _REASONS.items():
        chosen = ends[ends["reason"] == reason]
        axes.plot(chosen["x"], chosen["y"], marker, color=colour, ms=size, mew=0, alpha=0.8)


def _draw_scale(axes: Axes, width_m: float) -> None:
    power = 10 ** np.floor(np.log10(width_m / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    axes.plot([0.02, 0.02 + length / width_m], [0.02, 0.02], color="black", lw=1, transform=axes.transAxes)
    backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
    axes.text(
        0.03 + length / width_m,
        0.02,
        f"{length:g} m",
        fontsize=7.5,
        va="center",
        bbox=backing,
        transform=axes.transAxes,
    )
