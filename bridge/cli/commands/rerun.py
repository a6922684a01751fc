from pathlib import Path
from typing import Annotated

import typer

from bridge.cli.commands.sweep import JobsOption, print_progress


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run or a sweep.")],
    out: Annotated[Path | None, typer.Option(help="A new folder. Default: one under results.")] = None,
    jobs: JobsOption = None,
) -> None:
    """Repeat a result, and say whether it matched. This executes its plug-ins, which are code."""
    from bridge.experiments.rerun import rerun

    comparison = rerun(folder, out, jobs=jobs, progress=print_progress)
    print(f"Results are in {comparison.result.folder}")
    print(comparison)
    raise typer.Exit(0 if comparison else 1)
