"""Progress on stderr, and results on stdout."""

import contextlib
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from bridge.mobility.timing import Timing
    from bridge.session import Progress
    from clustering.snapshot import Snapshot

_HEADINGS = {
    "heads": "Heads",
    "coverage": "Coverage",
    "head_lifetime_s": "Head\nlife s",
    "member_lifetime_s": "Member\nlife s",
    "changes_per_vehicle_min": "Changes\n/veh min",
    "isolated": "Isolated",
}
_LAST_STANDARD_COLUMN = "claimed_member_lifetime_s"


@contextlib.contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """A bar in a terminal; nothing in a log."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Preparing", total=None)

        def advance(timing: "Timing", snapshot: "Snapshot") -> None:
            phase = "Warming up" if snapshot.time_ms < timing.measured_from_ms else "Measuring"
            bar.update(
                task,
                description=f"{phase}: {snapshot.time_s:.0f} s, {len(snapshot)} vehicles",
                completed=snapshot.time_ms - timing.begin_ms,
                total=None if timing.end_ms is None else timing.end_ms - timing.begin_ms,
            )

        yield advance


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns hold text. Nothing is read as markup, and nothing is cut short in a pipe."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_summary(summary: Sequence[Mapping[str, Any]]) -> None:
    """Lifetimes beside coverage and head count, then any columns that were asked for, then the traffic."""
    print_table(
        ["Engine", *_HEADINGS.values()], [[row["engine"], *map(row.get, _HEADINGS)] for row in summary]
    )
    columns = list(dict.fromkeys(name for row in summary for name in row))
    extras = columns[columns.index(_LAST_STANDARD_COLUMN) + 1 :]
    extras = [name for name in extras if name not in ("mean_speed_m_per_s", "teleports")]
    if extras:
        print()
        rows = [[name, *(row.get(name) for row in summary)] for name in extras]
        print_table(["", *(row["engine"] for row in summary)], rows)
    traffic = summary[0]
    if not traffic["vehicles"]:
        print("No vehicle took part. Check the demand, --classes and --penetration.", file=sys.stderr)
    print(
        f"\nVehicles {_shown(traffic['vehicles'])}, mean speed {_shown(traffic['mean_speed_m_per_s'])} m/s, "
        f"teleports {_shown(traffic['teleports'])}"
    )


def _shown(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:.1f}" if abs(value) >= 10 else f"{value:#.3g}"
    return str(value)
