"""Reading a sweep's folder."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bridge.outputs import layout
from bridge.outputs.result import Result
from bridge.outputs.tables import read_table
from clustering.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class SweepResult:
    """A sweep's folder. Its tables are pandas data frames, read on first use."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        opened = Result(folder)
        self.folder, self.manifest, self.complete = opened.folder, opened.manifest, opened.complete
        if self.manifest.get("kind") != "sweep":
            raise InputError(f"{folder} holds one run, not a sweep. Open it with bridge.Result.")

    def __repr__(self) -> str:
        return f"SweepResult({str(self.folder)!r})"

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each axis, over all studies."""
        return dict(self.manifest["axes"])

    @property
    def keys(self) -> list[str]:
        """The columns that, with `engine`, tell one mean from another: `study`, if any, and the axes."""
        return [*(["study"] if self.manifest["studies"][0]["name"] else []), *self.axes]

    @property
    def failed(self) -> list[dict[str, str]]:
        """The `cell`, `name` and `error` of each cell that failed."""
        return list(self.manifest["failed"])

    @cached_property
    def results(self) -> "pd.DataFrame":
        """A row per cell and engine."""
        return self._table(layout.RESULTS)

    @cached_property
    def aggregate(self) -> "pd.DataFrame":
        """A row per study, place on the axes, engine and metric."""
        return self._table(layout.AGGREGATE)

    def run(self, cell: str) -> Result:
        """The run that a value of the column `cell` names."""
        return Result(self.folder / cell)

    def _table(self, name: str) -> "pd.DataFrame":
        words = [axis for axis, values in self.axes.items() if any(isinstance(each, str) for each in values)]
        try:
            return read_table(self.folder / name, ["study", "engine", "against", "metric", "cell", *words])
        except (OSError, ValueError):
            raise InputError(
                f"{self.folder} has no readable {name}. Run the sweep again to finish it."
            ) from None


def open_result(folder: "str | os.PathLike[str] | Result | SweepResult") -> Result | SweepResult:
    """A run or a sweep, whichever the folder holds."""
    result = Result(folder.folder if isinstance(folder, Result | SweepResult) else folder)
    return SweepResult(result.folder) if result.manifest.get("kind") == "sweep" else result
