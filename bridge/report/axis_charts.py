"""Metrics against the axes of a sweep."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from bridge.report import drawing
from bridge.report.content import Chart
from bridge.report.scores import Scores, is_prominent, metric_groups
from bridge.report.study import Study
from bridge.report.wording import file_name, plain, title
from clustering.arrays import Floats

_Series = Sequence[tuple[list[int], Scores]]
"""For each engine, which of the axis's values it has, and its scores there."""
_MOST_TICKS = 8


def axis_charts(study: Study, axis: str, chosen: Sequence[str], basis: str) -> list[Chart]:
    """A figure for each headline, further or chosen metric, and one of panels for each other table."""
    values = study.axes[axis]
    values = sorted(values) if _is_numeric(values) else values
    found: dict[str, dict[int, Any]] = {}
    for index, value in enumerate(values):
        place = {**study.held, axis: value}
        for variant in study.families(place):
            found.setdefault(variant["family"], {})[index] = place, variant
    series = [(list(rows), study.scores(list(rows.values()))) for rows in found.values()]
    if axis not in study.settings and len(series) > 1:
        basis = f"Engines without this parameter repeat one result. {basis}"
    if len(series) > 1:
        basis = f"{basis} Engines are set slightly apart, so that none hides another."
    charts, axis_title = [], study.axis_title(axis)
    for name, heading, metrics in metric_groups(study.metrics, chosen):
        drawable = [metric for metric in metrics if any(scores.drawable([metric]) for _, scores in series)]
        figures = [(metric, title(metric), [metric]) for metric in drawable if not chosen or metric in chosen]
        if drawable and not is_prominent(name):
            figures = [(name, heading, drawable)]
        charts += [
            Chart(f"{stem}-by-{axis}", words, basis, partial(_against, axis_title, values, series, shown))
            for stem, words, shown in figures
        ]
    return charts


def value_names(values: Sequence[Any]) -> Mapping[Any, str]:
    """Paths lose their folders, if they can still be told apart."""
    short = {value: file_name(value) or plain(value) for value in values}
    return short if len(set(short.values())) == len(values) else {value: plain(value) for value in values}


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def _against(axis_title: str, values: Sequence[Any], series: _Series, metrics: Sequence[str]) -> Figure:
    numeric, styles = _is_numeric(values), [scores.styles[0] for _, scores in series]
    crowded = len(series) > 8 or (not numeric and (len(values) > 5 or len(values) * len(series) > 24))
    across = min(len(metrics), 2 if len(metrics) == 4 or crowded else 3)
    width, height = (
        (drawing.PAGE, 2.0) if across > 1 else (drawing.PAGE, 3.0) if crowded else (drawing.COLUMN, 2.2)
    )
    figure, grid = drawing.panels(len(metrics), across, width, height)
    for axes, metric in zip(grid, metrics, strict=True):
        places = _mark_values(axes, values, width / across)
        for number, (indices, scores) in enumerate(series):
            aside = (number - (len(series) - 1) / 2) / max(len(series), 5)
            x = places(aside)[indices]
            # Nothing lies between two words, so no line joins them.
            look: dict[str, Any] = styles[number].line | ({} if numeric else {"linestyle": "none"})
            mean, margin = scores.finite(metric)
            axes.errorbar(x, mean, margin, elinewidth=0.7, capsize=1.8, capthick=0.7, **look)
        axes.set(xlabel=drawing.wrapped(axis_title, 40), ylabel=drawing.wrapped(title(metric), 30))
        drawing.from_zero(axes, "y", min(np.nanmin([*scores.finite(metric)[0], 0]) for _, scores in series))
    drawing.engine_legend(figure, styles, lines=numeric)
    return figure


def _mark_values(axes: Axes, values: Sequence[Any], width: float) -> Callable[[float], Floats]:
    """Set up the x axis. The function gives the values' places for an engine set aside by -0.5 to 0.5."""
    if not _is_numeric(values):
        room = int(14 * width / len(values))
        names = [drawing.wrapped(name, 16 if room < 8 else room) for name in value_names(values).values()]
        axes.set_xticks(range(len(values)), names, rotation=90 if room < 8 else 0)
        axes.set_xlim(-0.5, len(values) - 0.5)
        axes.grid(visible=False, axis="x")
        return lambda aside: np.arange(len(values), dtype=float) + 0.75 * aside
    spaced = np.array(values, float)
    wide = len(values) > 2 and 0 < 30 * values[0] <= values[-1]
    if wide and _evenness(np.log(spaced)) > _evenness(spaced):
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    scale = axes.xaxis.get_transform()
    spaced, back = scale.transform(spaced), scale.inverted().transform
    span = np.ptp(spaced) or 1.0
    evenness = _evenness(spaced) if len(values) > 1 else 1.0
    if len(values) <= _MOST_TICKS and evenness > 0.09:
        axes.set_xticks(values, [plain(value) for value in values])
    axes.set_xlim(
        *back(spaced[[0, -1]] + span * np.array([-0.07, 0.07]))
    )  # Failed cells leave a visible gap.
    return lambda aside: back(spaced + aside * span * min(0.07, evenness / 3))


def _evenness(ascending: Floats) -> float:
    """The smallest gap, as a share of the whole span."""
    return float(np.diff(ascending).min() / np.ptp(ascending))
