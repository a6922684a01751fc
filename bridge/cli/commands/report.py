from pathlib import Path
from typing import Annotated

import typer

import bridge
from clustering.errors import InputError


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run or a sweep.")],
    engine: Annotated[
        list[str] | None, typer.Option(help="Show only this engine, by its label. Repeatable.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="Tabulate and draw only this column. Repeatable.")
    ] = None,
    axis: Annotated[
        list[str] | None, typer.Option(help="Draw against only this axis of a sweep. Repeatable.")
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AXIS=VALUE",
            help="Hold an axis at this value in tables, and in figures that do not vary it. Repeatable.",
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Show an engine or an axis under another name. Repeatable."),
    ] = None,
) -> None:
    """Write DIR/report.html, which works offline, and its figures and tables in DIR/report."""
    held = {}
    for pair in at or ():
        name, equals, held[name] = pair.partition("=")
        if not equals:
            raise InputError(f"--at {pair} has no value. Write it as AXIS=VALUE, such as --at vehicles=100.")
    names = {}
    for pair in rename or ():
        old, _, names[old] = pair.rpartition("=")  # A label may hold "=" itself.
        if not (old and names[old]):
            raise InputError(f"--rename {pair} needs two names. Write it as OLD=NEW, such as sdpc=SDPC.")
    page = bridge.write_report(
        folder, engines=engine or (), metrics=metric or (), axis=axis or (), at=held, rename=names
    )
    print(page)
