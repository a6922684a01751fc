import sys
import textwrap
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clustering.errors import InputError, RunError

if TYPE_CHECKING:
    from bridge.experiments.result import SweepResult

BundleOption = Annotated[bool, typer.Option("--bundle", help="Keep all inputs, for rerun elsewhere.")]
JobsOption = Annotated[int | None, typer.Option(metavar="N", help="Cells at once. Default: one per core.")]


def command(
    experiment: Annotated[str, typer.Argument(help="A .toml file, or a shipped experiment, such as quick.")],
    out: Annotated[
        Path | None, typer.Option(help="The sweep's folder, new or to resume. Default: results/EXPERIMENT.")
    ] = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    study: Annotated[list[str] | None, typer.Option(help="Run only this study. Repeatable.")] = None,
    seeds: Annotated[str | None, typer.Option(metavar="1,2,3", help="Use these seeds instead.")] = None,
    duration: Annotated[float | None, typer.Option(metavar="S", help="Measure this long instead.")] = None,
    replace: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting in every study. Repeatable."),
    ] = None,
    bundle: BundleOption = False,
) -> None:
    """Run an experiment over settings, engine parameters and seeds. Run it again to resume."""
    from bridge.experiments.experiment import load
    from bridge.experiments.sweep import carry_out, describe_failures

    overrides = dict(map(_override, replace or ()))
    if seeds is not None:
        overrides["seeds"] = _value(f"[{seeds.strip('[]')}]")
    if duration is not None:
        overrides["duration"] = duration
    loaded = load(experiment, overrides, study or ())
    result = carry_out(loaded, out, jobs=jobs, scheduler=scheduler, bundle=bundle, progress=print_progress)
    if result.manifest["metrics"]:
        _print_means(result)
    print(f"Results are in {result.folder}")
    if result.failed:
        raise RunError(describe_failures(result))


def print_progress(ended: int, cells: int, news: str) -> None:
    print(f"[{ended}/{cells}] {news}", file=sys.stderr, flush=True)


def _override(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not found:
        raise InputError(f"Bad --set {text!r}: write it as vehicles=50 or vehicles=[50,100].")
    return key.strip(), _value(value)


def _value(text: str) -> Any:
    """As in the file, but a single text needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _print_means(result: "SweepResult") -> None:
    from bridge.cli.display import print_table
    from bridge.report.wording import HEADLINE, column_of_numbers, plain, title

    table, metrics = result.aggregate, HEADLINE[:-1]
    for study in result.manifest["studies"]:
        rows = table[table["study"] == study["name"]] if study["name"] else table
        names = [*(axis for axis in study["axes"] if "." not in axis), "engine"]
        columns = [list(map(plain, rows.loc[rows["metric"] == metrics[0], name].tolist())) for name in names]
        columns += [
            column_of_numbers(own["mean"].tolist(), (own["high"] - own["mean"]).tolist())
            for own in (rows[rows["metric"] == metric] for metric in metrics)
        ]
        if study["name"]:
            print(study["name"])
        headings = [textwrap.fill(title(name), 14) for name in (*names, *metrics)]
        print_table(headings, list(zip(*columns, strict=True)), len(names))
        print()
