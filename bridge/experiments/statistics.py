"""Means over seeds, and paired differences, with Student's t intervals."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

CONFIDENCE = 0.95
Row = Mapping[str, Any]


def mean_and_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean and its interval's ends. One value has no interval, and none has no mean: those are NaN."""
    from scipy.special import stdtrit

    if len(values) < 2 or not all(map(math.isfinite, values)):
        return sum(values) / len(values) if values else math.nan, math.nan, math.nan
    mean, count = statistics.fmean(values), len(values)
    half = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * statistics.stdev(values) / math.sqrt(count)
    return mean, mean - half, mean + half


def aggregate(
    rows: Iterable[Row], keys: Sequence[str], metrics: Sequence[str], against: Mapping[str, str]
) -> list[dict[str, Any]]:
    """A row per engine, metric and value of `keys`. `against` names each study's reference engine.

    A seed with no value for a metric is left out of that mean; rows of the same `cell` are a pair.
    """
    groups: dict[tuple[Any, ...], list[Row]] = {}
    references: dict[tuple[str, str], Row] = {}
    for row in rows:
        groups.setdefault(tuple(row.get(key) for key in (*keys, "engine")), []).append(row)
        if row["engine"] == against[row.get("study", "")]:
            references[row.get("study", ""), row["cell"]] = row
    table = []
    for place, group in groups.items():
        study = group[0].get("study", "")
        paired = [references[study, row["cell"]] for row in group]
        for metric in metrics:
            values = [row.get(metric, math.nan) for row in group]
            differences = [own - row.get(metric, math.nan) for own, row in zip(values, paired, strict=True)]
            table.append(
                dict(zip((*keys, "engine"), place, strict=True))
                | {"metric": metric}
                | _described(values, ("n", "mean", "low", "high"))
                | {"against": against[study]}
                | _described(
                    [] if place[-1] == against[study] else differences,
                    ("pairs", "difference", "difference_low", "difference_high"),
                )
            )
    return table


def _described(values: Iterable[float], names: Sequence[str]) -> dict[str, float]:
    known = [float(value) for value in values if not math.isnan(value)]
    return dict(zip(names, (len(known), *mean_and_interval(known)), strict=True))
