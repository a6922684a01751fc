"""The engines' metrics at one setting, and the tables and figures that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bridge.report import drawing, wording
from bridge.report.content import Chart, Table
from bridge.report.styles import CENTRALISED_NOTE, Style
from bridge.report.wording import CLAIMED, HEADLINE, STANDARD, TENURE, TRAFFIC, title

_PER_TABLE = 6


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each style and a column for each metric. A margin is half a 95% interval, or NaN."""

    styles: Sequence[Style]
    mean: pd.DataFrame
    margin: pd.DataFrame

    def drawable(self, metrics: Sequence[str]) -> list[str]:
        return [name for name in metrics if name in self.mean and np.isfinite(self.mean[name]).any()]

    def of(self, row: int, metric: str) -> tuple[float, float | None]:
        mean, margin = float(self.mean[metric].iloc[row]), float(self.margin[metric].iloc[row])
        return mean if np.isfinite(mean) else np.nan, margin if np.isfinite(margin) else None


def metric_groups(available: Sequence[str], chosen: Sequence[str]) -> list[tuple[str, str, list[str]]]:
    """The file name, title and metrics of each table, few enough to fit across a page."""
    groups: list[tuple[str, str, Sequence[str]]]
    if chosen:
        # A lifetime means nothing without them: a lone vehicle could head itself for ever.
        context = ("heads", "coverage") if any("lifetime" in name for name in chosen) else ()
        groups = [("summary", "Summary", list(dict.fromkeys([*context, *chosen])))]
    else:
        groups = [
            ("summary", "Summary", HEADLINE),
            ("extra", "Further metrics", [name for name in available if name not in STANDARD]),
            ("tenure", "Other measures of stability", TENURE),
            ("claimed", "As claimed by the engines, links unchecked", CLAIMED),
        ]
    return [
        (
            name if start == 0 else f"{name}-{start // _PER_TABLE + 1}",
            heading,
            list(metrics[start : start + _PER_TABLE]),
        )
        for name, heading, metrics in groups
        for start in range(0, len(metrics), _PER_TABLE)
    ]


def score_table(
    group: tuple[str, str, list[str]],
    caption: str,
    scores: Scores,
    leading: dict[str, list[str]] | None = None,
) -> Table:
    """`leading` holds the columns that come before the engine's."""
    name, heading, metrics = group
    names = [*(leading or {}).items(), ("Engine", [style.name for style in scores.styles])]
    numbers = [
        wording.column_of_numbers(scores.mean[metric].tolist(), scores.margin[metric].tolist())
        for metric in metrics
    ]
    if any(style.centralised for style in scores.styles):
        caption = f"{caption} {CENTRALISED_NOTE}"
    headings = [*(each for each, _ in names), *map(title, metrics)]
    rows = list(zip(*(cells for _, cells in names), *numbers, strict=True))
    return Table(name, heading, caption, headings, rows, len(names))


def metric_charts(scores: Scores, chosen: Sequence[str], basis: str) -> list[Chart]:
    """Bars for the headline metrics and any further ones, or for the chosen."""
    return [
        Chart(f"{name}-bars", f"{heading}, by engine", basis, partial(_bars, scores, drawable))
        for name, heading, metrics in metric_groups(list(scores.mean), chosen)
        if name not in ("tenure", "claimed") and (drawable := scores.drawable(metrics))
        if chosen or not set(drawable) & set(TRAFFIC)
    ]


def trade_off_charts(scores: Scores, basis: str) -> list[Chart]:
    charts = []
    if scores.drawable(["head_lifetime_s"]):
        caption = f"Long-lived heads are easy to have if they are many, or cover few vehicles. {basis}"
        charts.append(
            Chart(
                "trade-off", "Lifetime against coverage and head count", caption, partial(_trade_off, scores)
            )
        )
    if scores.drawable(CLAIMED):
        caption = (
            "Connected counts a member only while it reaches its head, and a head only while it has such a "
            f"member. Claimed takes the engine's word. {basis}"
        )
        charts.append(
            Chart("connected-and-claimed", "Connected beside claimed", caption, partial(_claims, scores))
        )
    return charts


def _bars(scores: Scores, metrics: Sequence[str]) -> Figure:
    figure, grid = drawing.engine_rows(len(metrics), 2 if len(metrics) == 4 else 3, scores.styles)
    for axes, metric in zip(grid, metrics, strict=True):
        means, margins = zip(*(scores.of(row, metric) for row in range(len(scores.styles))), strict=True)
        rows = np.flatnonzero(np.isfinite(means))
        lengths, errors = np.array(means)[rows], np.array(margins, float)[rows]
        axes.barh(rows, lengths, 0.66, color=[scores.styles[row].colour for row in rows])
        if np.isfinite(errors).any():
            axes.errorbar(lengths, rows, xerr=errors, fmt="none", color="black", linewidth=0.7, capsize=2)
        axes.set_xlabel(drawing.wrapped(title(metric), 28))
    return figure


def _trade_off(scores: Scores) -> Figure:
    figure, grid = drawing.panels(4, 2, drawing.PAGE, 1.8, sharex="col", sharey="row")
    pairs = [(x, y) for y in ("head_lifetime_s", "member_lifetime_s") for x in ("coverage", "heads")]
    for axes, (across, up) in zip(grid, pairs, strict=True):
        for row, style in enumerate(scores.styles):
            (x, x_margin), (y, y_margin) = scores.of(row, across), scores.of(row, up)
            axes.errorbar(x, y, y_margin, x_margin, elinewidth=0.7, **style.point)
        axes.set(xlabel=title(across), ylabel=title(up))
        drawing.from_zero(axes, "x")
        drawing.from_zero(axes, "y")
        axes.label_outer()
    drawing.engine_legend(figure, scores.styles, lines=False)
    return figure


def _claims(scores: Scores) -> Figure:
    figure, grid = drawing.engine_rows(len(CLAIMED), len(CLAIMED), scores.styles)
    for axes, claimed in zip(grid, CLAIMED, strict=True):
        connected = claimed.removeprefix("claimed_")
        for row, style in enumerate(scores.styles):
            (real, real_margin), (claim, claim_margin) = scores.of(row, connected), scores.of(row, claimed)
            axes.plot([real, claim], [row, row], color=style.colour, alpha=0.3, linewidth=2.5)
            for value, margin, look in ((claim, claim_margin, _CLAIM), (real, real_margin, _REAL)):
                axes.errorbar(value, row, xerr=margin, color=style.colour, elinewidth=0.7, **look)
        axes.set_xlabel(title(connected))
        drawing.from_zero(axes, "x")
    marks = [
        (Line2D([], [], color=drawing.GREY, **look), name)
        for look, name in ((_REAL, "Connected"), (_CLAIM, "Claimed"))
    ]
    drawing.add_legend(figure, marks)
    return figure


_REAL: dict[str, Any] = {"marker": "o", "linestyle": "none", "markersize": 4.2}
_CLAIM: dict[str, Any] = {"marker": "o", "linestyle": "none", "markersize": 7.5, "markerfacecolor": "none"}
