from pathlib import Path
from typing import Annotated, Any

import typer

from bridge.cli.commands.sweep import BundleOption
from bridge.cli.options import ScenarioArgument, given, with_settings
from bridge.settings.run import GROUPS


@with_settings(GROUPS)
def command(
    context: typer.Context,
    scenario: ScenarioArgument = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. Default: a new one under results.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run that --out holds.")] = False,
    bundle: BundleOption = False,
    **settings: Any,
) -> None:
    """Run engines on a scenario, and score them. Options after -- go to SUMO."""
    from bridge.cli.display import print_summary, progress_bar
    from bridge.experiments.record import run_and_record

    values = given({"scenario": scenario, "sumo_options": context.obj, **settings})
    with progress_bar() as progress:
        folder = run_and_record(values, out, overwrite, bundle, progress)
    print_summary(folder.summary())
    print(f"Results are in {folder.path}")
