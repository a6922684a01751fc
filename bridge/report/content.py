"""What a report is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Facts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Chart:
    """A figure that is drawn when its turn comes, so that only one is in memory."""

    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]
    footnote: str = ""
    """Drawn under it, for what a reader of its file alone must know."""


@dataclass(frozen=True)
class Table:
    """Plain text throughout. The first `text_columns` are names, and the others numbers."""

    name: str
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def starts_block(self, row: int) -> bool:
        """Whether the row is the first at a new place: the text columns before the engine's have changed."""
        place = slice(max(0, self.text_columns - 1))
        return row > 0 and self.rows[row][place] != self.rows[row - 1][place]


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Chart | Table] = ()
    note: str = ""
    replay: dict[str, Any] | None = None
    group: str = ""
    """The study that it belongs to, if there are several."""


@dataclass(frozen=True)
class Report:
    title: str
    overview: Facts
    sections: Sequence[Section]
    provenance: dict[str, Facts]
    credit: str = ""
    warnings: Sequence[str] = field(default_factory=list)
    not_repeatable: str = ""
    """Why `rerun` cannot repeat it, if so."""
