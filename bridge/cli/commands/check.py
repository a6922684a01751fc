from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run or a sweep.")],
    against: Annotated[Path, typer.Option(metavar="DIR", help="The reference, of the same kind.")],
    rtol: Annotated[float, typer.Option(metavar="X", help="Tolerance, as a share of the reference.")] = 1e-9,
    atol: Annotated[float, typer.Option(metavar="X", help="Further tolerance, in the metric's unit.")] = 0.0,
) -> None:
    """Compare two results' metrics. Prints what differs, and exits with 1 if anything does."""
    from bridge.experiments.compare import check

    comparison = check(folder, against, rtol=rtol, atol=atol)
    print(comparison)
    raise typer.Exit(0 if comparison else 1)
