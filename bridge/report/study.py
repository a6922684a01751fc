"""Looking up a study's means and intervals, by place on its axes."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bridge.report.choice import Choice
from bridge.report.scores import Scores
from bridge.report.styles import Style
from bridge.report.wording import title

Place = Mapping[str, Any]
Variant = Mapping[str, Any]
"""An engine with one value for each of its varied parameters: its `label`, `family` and `values`."""


def spelled(value: object) -> str:
    """One spelling for a value, whether it comes from the manifest, a CSV or the command line."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = float(value)
    return f"{value:.15g}" if isinstance(value, int | float) and not isinstance(value, bool) else str(value)


def agrees(place: Place, wanted: Place) -> bool:
    """On every axis that both have."""
    return all(spelled(value) == spelled(wanted[axis]) for axis, value in place.items() if axis in wanted)


class Study:
    """The engines that the user chose of one study. No mean is ever taken across an axis."""

    def __init__(
        self, entry: Mapping[str, Any], rows: pd.DataFrame, styles: Mapping[str, Style], choice: Choice
    ) -> None:
        self.name: str = entry["name"]
        self.description: str = entry["description"]
        self.against: str = entry["against"]
        self.seeds: list[int] = entry["seeds"]
        self.variants: list[Variant] = entry["engines"]
        if choice.engines:
            named = (
                each
                for name in choice.engines
                for each in entry["engines"]
                if name in (each["label"], each["family"])
            )
            self.variants = list({each["label"]: each for each in named}.values())
        parameters = {axis for each in entry["engines"] for axis in each["values"]}
        shown = {axis for each in self.variants for axis in each["values"]}
        self.settings = [axis for axis in entry["axes"] if axis not in parameters]
        self.axes: dict[str, list[Any]] = {
            axis: values for axis, values in entry["axes"].items() if axis in (*self.settings, *shown)
        }
        self.varied = [axis for axis, values in self.axes.items() if len(values) > 1]
        places: list[Place] = [
            dict(zip(self.settings, values, strict=True))
            for values in itertools.product(*(self.axes[axis] for axis in self.settings))
        ]
        self.places = [place for place in places if agrees(place, choice.at)] or places
        self.metrics: list[str] = rows.loc[rows["n"] > 0, "metric"].unique().tolist()
        self._styles, self._rename = styles, choice.rename
        self.against_name = next(
            self._full_name(each) for each in entry["engines"] if each["label"] == self.against
        )
        keys = [self._key(place) for place in rows[[*self.settings, "engine"]].to_dict("records")]
        self._rows = rows.assign(place=keys).set_index(["place", "engine", "metric"])
        self._wide: dict[str, pd.DataFrame] = {}
        self.held = self._held(choice.at, set(keys))

    def families(self, place: Place) -> list[Variant]:
        """Each engine once, as the variant with the place's parameters."""
        return [each for each in self.variants if agrees(each["values"], place)]

    def style(self, variant: Variant) -> Style:
        return self._styles[variant["family"]]

    def axis_title(self, axis: str) -> str:
        return self._rename.get(axis) or title(axis)

    def scores(
        self, rows: Sequence[tuple[Place, Variant]], paired: bool = False, full_labels: bool = False
    ) -> Scores:
        """The means at these places, or with `paired` their differences from the reference engine."""
        centre, high = ("difference", "difference_high") if paired else ("mean", "high")
        mean = self.column(centre, rows)
        styles = [
            replace(self.style(each), shown=self._full_name(each)) if full_labels else self.style(each)
            for _, each in rows
        ]
        return Scores(styles, mean, self.column(high, rows) - mean)

    def column(self, name: str, rows: Sequence[tuple[Place, Variant]]) -> pd.DataFrame:
        """One column of the aggregate, for each metric. It is NaN where a cell is missing."""
        if name not in self._wide:
            self._wide[name] = pd.DataFrame(self._rows[name].astype(float).unstack("metric"))
        index = [(self._key(place), variant["label"]) for place, variant in rows]
        return self._wide[name].reindex(index).reset_index(drop=True)

    def _full_name(self, variant: Variant) -> str:
        """The engine's name, and the values that tell its variants apart."""
        return f"{self.style(variant).shown}{variant['label'].removeprefix(variant['family'])}"

    def _key(self, place: Mapping[Any, Any]) -> str:
        return repr([spelled(place[axis]) for axis in self.settings])

    def _held(self, asked: Place, with_results: set[str]) -> dict[str, Any]:
        """Where each axis stays while it is not varied: as asked, or else the first place with a result."""
        held = dict(next((each for each in self.places if self._key(each) in with_results), self.places[0]))
        for variant in (*self.families(asked), *self.variants):
            for axis, value in variant["values"].items():
                held.setdefault(axis, value)
        return held
