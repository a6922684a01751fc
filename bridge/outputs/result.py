"""Reading a run folder."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.outputs import layout
from bridge.outputs.tables import read_table
from clustering.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """A run folder. Its tables are pandas data frames, read on first use."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        try:
            self.manifest: dict[str, Any] = json.loads((self.folder / layout.MANIFEST).read_bytes())
            written_as = int(self.manifest["format"])
            self.complete = written_as <= layout.FORMAT and self.manifest["status"] == "complete"
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder} has no readable {layout.MANIFEST}. Give a folder that `run` or `sweep` wrote."
            ) from None
        if written_as > layout.FORMAT:
            raise InputError(
                f"{folder} is in format {written_as}, from a later release. Upgrade vanet-bridge."
            )

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r})"

    @property
    def digest(self) -> str:
        """Equal for two runs exactly if their engines made the same assignments."""
        return str(self.manifest["digest"])

    @cached_property
    def summary(self) -> "pd.DataFrame":
        return self._table(layout.SUMMARY)

    @cached_property
    def timeline(self) -> "pd.DataFrame":
        return self._table(layout.TIMELINE)

    @cached_property
    def spells(self) -> "pd.DataFrame":
        return self._table(layout.SPELLS)

    @cached_property
    def assignments(self) -> "pd.DataFrame":
        return self._table(layout.ASSIGNMENTS)

    @cached_property
    def decisions(self) -> "pd.DataFrame":
        return self._table(layout.DECISIONS, "Run with --decisions to get it.")

    def _table(self, name: str, cure: str = "Run it again.") -> "pd.DataFrame":
        try:
            return read_table(self.folder / name)
        except (OSError, ValueError):
            raise InputError(f"{self.folder} has no readable {name}. {cure}") from None
