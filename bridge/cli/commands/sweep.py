import sys
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.errors import InputError, RunError

if TYPE_CHECKING:
    from bridge.experiments.result import SweepResult

_SHOWN = ("heads", "coverage", "head_lifetime_s", "member_lifetime_s", "changes_per_vehicle_min")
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

    for study in result.manifest["studies"]:
        axes = [axis for axis in study["axes"] if "." not in axis]
        lines: dict[tuple[str, ...], dict[str, str]] = {}
        for row in result.aggregate.to_dict("records"):
            if row.get("study", "") == study["name"] and row["metric"] in _SHOWN and row["n"]:
                place = (
                    f"{row[axis]:g}" if isinstance(row[axis], float) else str(row[axis]) for axis in axes
                )
                spread = f" ±{row['high'] - row['mean']:.3g}" if row["n"] > 1 else ""
                lines.setdefault((*place, row["engine"]), {})[row["metric"]] = f"{row['mean']:.4g}{spread}"
        if study["name"]:
            print(study["name"])
        headings = [
            *axes,
            "Engine",
            "Heads",
            "Coverage",
            "Head\nlife s",
            "Member\nlife s",
            "Changes\n/veh min",
        ]
        print_table(headings, [[*key, *map(line.get, _SHOWN)] for key, line in lines.items()], len(axes) + 1)
        print()
