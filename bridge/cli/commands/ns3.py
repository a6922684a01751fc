from pathlib import Path
from typing import Annotated, Any

import typer

import bridge
from bridge.cli.options import ScenarioArgument, given, with_settings
from bridge.settings.run import GROUPS


@with_settings(GROUPS)
def command(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A folder that holds no earlier export.")],
    scenario: ScenarioArgument = None,
    **settings: Any,
) -> None:
    """Run, and write the mobility trace, node numbers and head schedule for ns-3."""
    from bridge.cli.display import progress_bar

    values = given({"sumo_options": context.obj, **settings})
    with progress_bar() as progress:
        print(bridge.export_ns3(scenario, out=out, progress=progress, **values))
