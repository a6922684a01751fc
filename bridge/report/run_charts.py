"""Figures that only a single run has: its course in time, and what its engines show of their workings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bridge.report import drawing
from bridge.report.content import Chart
from bridge.report.styles import Style
from bridge.report.wording import title
from clustering.arrays import Floats

_Columns = Mapping[str, Floats]
_MOST_POINTS = 600


def timeline_charts(timeline: pd.DataFrame, styles: Sequence[Style], chosen: Sequence[str]) -> list[Chart]:
    wanted = [name for name in chosen if name in timeline] or ["coverage", "heads"]
    metrics = [name for name in wanted if name in timeline and timeline[name].notna().any()]
    instants = timeline["time"].nunique()
    if not metrics or instants < 2:
        return []
    block = -(-instants // _MOST_POINTS)
    caption = "Each instant of the measured window." if block == 1 else f"Means of {block} instants each."
    return [Chart("timeline", "Over time", caption, partial(_timeline, timeline, styles, metrics, block))]


def diagnostic_charts(diagnostics: Mapping[str, Any], styles: Sequence[Style]) -> list[Chart]:
    """The tables whose meaning is known, from whichever engine gives them."""
    charts = []
    for style in styles:
        for name, table in diagnostics.get(style.label, {}).items():
            if name not in _DIAGNOSTICS:
                continue
            heading, caption, needed, draw = _DIAGNOSTICS[name]
            try:
                columns = np.array([table["columns"][column] for column in needed], float)
            except (KeyError, ValueError, TypeError):
                continue  # Another engine's table of the same name.
            if columns.ndim == 2 and np.isfinite(columns).all(axis=0).any():
                charts.append(
                    Chart(
                        f"{name}-{style.label}",
                        f"{heading} of {style.name}",
                        caption.format(time_s=table["time_s"]),
                        partial(draw, dict(zip(needed, columns, strict=True)), style),
                    )
                )
    return charts


def _timeline(timeline: pd.DataFrame, styles: Sequence[Style], metrics: Sequence[str], block: int) -> Figure:
    figure, grid = drawing.panels(len(metrics), 2, drawing.PAGE, 2.0 if len(styles) < 9 else 3.0)
    for index, style in enumerate(styles):
        own = timeline.loc[timeline["engine"] == style.label, ["time", *metrics]]
        means = own.groupby(np.arange(len(own)) // block).mean()
        every = max(1, len(means) // 5)
        for axes, metric in zip(grid, metrics, strict=True):
            marked = (every * (index + 1) // (len(styles) + 1), every)
            axes.plot(means["time"], means[metric], markevery=marked, linewidth=0.9, **style.line)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set(xlabel="Time (s)", ylabel=drawing.wrapped(title(metric), 26))
        axes.margins(x=0)
        drawing.from_zero(axes, "y", axes.dataLim.y0)
    drawing.engine_legend(figure, styles)
    return figure


def _decision_graph(columns: _Columns, style: Style) -> Figure:
    figure, (axes,) = drawing.panels(1, 1, drawing.COLUMN, 2.4)
    is_head = columns["is_head"] == 1
    size = 4.5 if len(is_head) < 1000 else 2.0
    x, y = columns["density"], columns["separation"]
    (others,) = axes.plot(x[~is_head], y[~is_head], "o", color="#999999", mfc="none", ms=0.75 * size)
    (heads,) = axes.plot(x[is_head], y[is_head], "o", color=style.colour, mec="white", mew=0.3, ms=size)
    axes.set(xlabel="Density ρ", ylabel="Separation δ")
    drawing.add_legend(figure, [(heads, "Heads"), (others, "Other vehicles")])
    return figure


def _score_against_k(columns: _Columns, style: Style) -> Figure:
    figure, (axes,) = drawing.panels(1, 1, drawing.COLUMN, 2.4)
    k, score = columns["k"], columns["calinski_harabasz"]
    best = np.nanargmax(score)
    axes.plot(k, score, **{**style.line, "linestyle": "-", "markersize": 3})
    (ring,) = axes.plot(k[best], score[best], "o", color="black", markerfacecolor="none", markersize=9)
    axes.set(xlabel="Number of clusters k", ylabel="Calinski–Harabasz score")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    drawing.from_zero(axes, "y")
    drawing.add_legend(figure, [(ring, f"Highest: k = {k[best]:g}")])
    return figure


_DIAGNOSTICS: dict[str, tuple[str, str, tuple[str, ...], Callable[[_Columns, Style], Figure]]] = {
    "decision_graph": (
        "Decision graph",
        "Every vehicle at {time_s:g} s. Density peaks lie to the upper right; a head that was elected "
        "earlier may no longer be one.",
        ("density", "separation", "is_head"),
        _decision_graph,
    ),
    "score_against_k": (
        "Score against k",
        "Each number of clusters tried in the last formation up to {time_s:g} s.",
        ("k", "calinski_harabasz"),
        _score_against_k,
    ),
}
