from typing import Annotated

import typer

import bridge


def command(
    engine: Annotated[str | None, typer.Argument(help="Show this engine's parameters.")] = None,
    names: Annotated[bool, typer.Option("--names", help="Print only the names, one per line.")] = False,
) -> None:
    """List the engines, or one engine's parameters."""
    from bridge.cli.display import print_table
    from clustering.registry import engine_names

    if names:
        print(*engine_names(), sep="\n")
        return
    table = bridge.engines(engine)
    print_table(
        [name.capitalize() for name in table.columns], table.to_numpy().tolist(), left=len(table.columns)
    )
