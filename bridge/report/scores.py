"""The engines' metrics at one setting, and the tables and figures that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bridge.report import drawing, wording
from bridge.report.content import Chart, Table
from bridge.report.styles import CENTRALISED_NOTE, Style
from bridge.report.wording import CLAIMED, HEADLINE, STANDARD, TENURE, title
from clustering.arrays import Floats

_PER_TABLE = 6


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each style and a column for each metric. A margin is half a 95% interval, or NaN."""

    styles: Sequence[Style]
    mean: pd.DataFrame
    margin: pd.DataFrame

    def drawable(self, metrics: Sequence[str]) -> list[str]:
        return [name for name in metrics if name in self.mean and np.isfinite(self.mean[name]).any()]

    def finite(self, metric: str) -> tuple[Floats, Floats]:
        """The means and margins, with NaN for what cannot be drawn."""
        mean, margin = self.mean[metric].to_numpy(), self.margin[metric].to_numpy()
        return np.where(np.isfinite(mean), mean, np.nan), np.where(np.isfinite(margin), margin, np.nan)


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


def is_prominent(name: str) -> bool:
    """Whether a table holds the headline metrics or ones that the user asked for."""
    return name.startswith(("summary", "extra"))


def score_table(
    group: tuple[str, str, list[str]],
    caption: str,
    scores: Scores,
    leading: Sequence[tuple[str, list[str]]] = (),
) -> Table:
    """`leading` holds the columns that come before the engine's."""
    name, heading, metrics = group
    names = [*leading, ("Engine", [style.name for style in scores.styles])]
    numbers = [
        wording.column_of_numbers(scores.mean[metric].tolist(), scores.margin[metric].tolist())
        for metric in metrics
    ]
    if any(style.centralised for style in scores.styles):
        caption = f"{caption} {CENTRALISED_NOTE}"
    headings = [*(each for each, _ in names), *map(title, metrics)]
    rows = list(zip(*(cells for _, cells in names), *numbers, strict=True))
    return Table(name, heading, caption, headings, rows, len(names))


def metric_charts(scores: Scores, chosen: Sequence[str], basis: str, against: str = "") -> list[Chart]:
    """Bars for the headline metrics and any further ones, or for the chosen."""
    return [
        Chart(f"{name}-bars", f"{heading}, by engine", basis, partial(_bars, scores, drawable, against))
        for name, heading, metrics in metric_groups(list(scores.mean.columns), chosen)
        if is_prominent(name) and (drawable := scores.drawable(metrics))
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


def _bars(scores: Scores, metrics: Sequence[str], against: str) -> Figure:
    figure, grid, rows = drawing.engine_rows(len(metrics), 2 if len(metrics) == 4 else 3, scores.styles)
    for axes, metric in zip(grid, metrics, strict=True):
        mean, margin = scores.finite(metric)
        axes.barh(rows, mean, 0.66, color=[style.colour for style in scores.styles])
        axes.errorbar(mean, rows, xerr=margin, fmt="none", color="black", lw=0.7, capsize=1.8)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(drawing.wrapped(title(metric), 28))
    if against:
        figure.suptitle(drawing.wrapped(f"Difference from {against}", 60), fontsize="medium")
        figure.set_figheight(figure.get_figheight() + 0.2)
    return figure


def _trade_off(scores: Scores) -> Figure:
    figure, grid = drawing.panels(4, 2, drawing.PAGE, 2.0, sharex="col", sharey="row")
    pairs = [(x, y) for y in ("head_lifetime_s", "member_lifetime_s") for x in ("coverage", "heads")]
    for axes, (across, up) in zip(grid, pairs, strict=True):
        (x, x_margin), (y, y_margin) = scores.finite(across), scores.finite(up)
        for row, style in enumerate(scores.styles):
            axes.errorbar(x[row], y[row], y_margin[row], x_margin[row], elinewidth=0.7, **style.point)
        axes.set(xlabel=title(across), ylabel=title(up))
        # A span of at least a fifth of the values keeps trifling differences from filling the panel.
        for values, index in ((x, 0), (y, 1)):
            if np.isfinite(values).any():
                axes.update_datalim([(0.8 * np.nanmax(values),) * 2], updatex=index == 0, updatey=index == 1)
        axes.margins(0.08)
        axes.locator_params(nbins=6)
        axes.label_outer()
    drawing.engine_legend(figure, scores.styles, lines=False)
    return figure


def _claims(scores: Scores) -> Figure:
    figure, grid, rows = drawing.engine_rows(len(CLAIMED), len(CLAIMED), scores.styles, 0.25)
    colours = [style.colour for style in scores.styles]
    for axes, claimed in zip(grid, CLAIMED, strict=True):
        connected = claimed.removeprefix("claimed_")
        (real, real_margin), (claim, claim_margin) = scores.finite(connected), scores.finite(claimed)
        axes.barh(rows - 0.19, real, 0.36, color=colours)
        axes.barh(rows + 0.19, claim, 0.34, color="white", edgecolor=colours, linewidth=0.7, hatch="/////")
        for value, margin, aside in ((real, real_margin, -0.19), (claim, claim_margin, 0.19)):
            axes.errorbar(value, rows + aside, xerr=margin, fmt="none", color="black", linewidth=0.7)
        axes.set_xlabel(title(connected))
        drawing.from_zero(axes, "x")
    hatched = Patch(facecolor="white", edgecolor=drawing.GREY, linewidth=0.7, hatch="/////")
    drawing.add_legend(figure, [(Patch(color=drawing.GREY), "Connected"), (hatched, "Claimed")])
    return figure
