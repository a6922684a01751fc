import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bridge
from bridge.cli.options import given, with_settings
from bridge.settings.training import TrainingSettings


@with_settings({"Training": TrainingSettings})
def command(
    out: Annotated[Path, typer.Option(help="The folder for weights.npz, errors.csv and training.json.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those that --out holds.")] = False,
    **settings: Any,
) -> None:
    """Train the network of ecfsa on simulated runs, and report its error on held-out ones."""
    from bridge.cli.display import print_table
    from bridge.training.api import WEIGHTS

    errors = bridge.train(
        out, overwrite=overwrite, progress=lambda text: print(text, file=sys.stderr), **given(settings)
    )
    headings = ["Held-out runs of", "Unseen", "Samples", "CNN RMSE", "Linear RMSE", "Constant RMSE"]
    print_table(headings, list(errors.itertuples(index=False)), left=2)
    print(f"\nUse the weights with --engine ecfsa,weights={out / WEIGHTS}")
