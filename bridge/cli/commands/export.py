from pathlib import Path
from typing import Annotated, Any

import typer

import bridge
from bridge.cli.options import ScenarioArgument, given, with_settings
from bridge.settings.scenario import ScenarioSettings


@with_settings({"Scenario": ScenarioSettings})
def command(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    scenario: ScenarioArgument = None,
    **settings: Any,
) -> None:
    """Write a scenario for plain SUMO, as OUT/scenario.sumocfg."""
    print(bridge.export(scenario, out=out, **given(settings)))
