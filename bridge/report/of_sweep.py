"""The report of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bridge.experiments.result import SweepResult
from bridge.experiments.statistics import CONFIDENCE
from bridge.outputs.result import Result
from bridge.report import spell_charts
from bridge.report.axis_charts import axis_charts, value_names
from bridge.report.choice import Choice, checked
from bridge.report.content import Chart, Facts, Report, Section, Table
from bridge.report.replay import read_positions
from bridge.report.scores import is_prominent, metric_charts, metric_groups, score_table, trade_off_charts
from bridge.report.study import Place, Study, agrees, spelled
from bridge.report.styles import styles_of
from bridge.report.wording import MISSING, TRAFFIC, column_of_numbers, count, facts, file_name, plain, title
from clustering.errors import InputError

_Cells = Sequence[Mapping[str, Any]]


def sweep_report(sweep: SweepResult, choice: Choice) -> Report:
    manifest = sweep.manifest
    finished = [cell for cell in manifest["cells"] if cell["digest"]]
    if not finished:
        cause = (
            f"The first failure: {sweep.failed[0]['error']}" if sweep.failed else "Run it again to finish it."
        )
        raise InputError(f"The sweep in {sweep.folder} has no results to report. {cause}")
    _check(choice, sweep)
    entries = [
        each for each in manifest["studies"] if any(cell["study"] == each["name"] for cell in finished)
    ]
    cells = {each["name"]: [cell for cell in finished if cell["study"] == each["name"]] for each in entries}
    samples = {name: sweep.run(own[0]["cell"]).manifest for name, own in cells.items()}
    styles = styles_of(
        {
            variant["family"]: engine["centralised"]
            for entry in entries
            for variant, engine in zip(entry["engines"], samples[entry["name"]]["engines"], strict=True)
        },
        choice.rename,
    )
    sections: list[Section] = []
    for entry in entries:
        rows = (
            sweep.aggregate[sweep.aggregate["study"] == entry["name"]] if entry["name"] else sweep.aggregate
        )
        study = Study(entry, rows, styles, choice)
        if study.variants:
            own = _study_sections(study, sweep, cells[study.name], choice)
            sections += [_within(study.name, section) for section in own]
    overview = [
        ("Runs", f"{len(finished):,} of {len(manifest['cells']):,}"),
        ("Engines", str(len(styles))),
        ("Seeds", str(len({cell["seed"] for cell in manifest["cells"]}))),
        *(
            [("Studies", str(len(entries)))]
            if len(manifest["studies"]) > 1
            else _axes_and_rest(sweep, samples)
        ),
    ]
    provenance = _provenance(sweep, samples)
    return Report(
        manifest["name"], overview, sections, provenance, manifest["credit"], _warnings(sweep, len(finished))
    )


def _check(choice: Choice, sweep: SweepResult) -> None:
    variants = [variant for study in sweep.manifest["studies"] for variant in study["engines"]]
    checked(
        "engine", choice.engines, dict.fromkeys(each[key] for key in ("family", "label") for each in variants)
    )
    checked("metric", choice.metrics, sweep.manifest["metrics"])
    checked("axis", [*choice.axes, *choice.at], sweep.axes)
    checked("engine or axis", list(choice.rename), {*(each["family"] for each in variants), *sweep.axes})
    for axis, value in choice.at.items():
        checked(f"value of {axis}", [spelled(value)], map(spelled, sweep.axes[axis]))


def _study_sections(study: Study, sweep: SweepResult, cells: _Cells, choice: Choice) -> list[Section]:
    here = [sweep.run(cell["cell"]) for cell in cells if agrees(cell["values"], study.held)]
    seeds = len(study.seeds)
    basis = (
        f"Means over seeds, with {CONFIDENCE:.0%} t intervals." if seeds > 1 else "One seed, so no intervals."
    )
    metrics = list(dict.fromkeys(choice.metrics))
    means, differences = _tables(study, metrics, basis)
    first = [*(table for table in means if is_prominent(table.name)), *differences[:1]]
    rest = [table for table in (*means, *differences) if table not in first]
    sections = [Section("Results", first, study.description)]
    for axis in [each for each in study.axes if each in choice.axes] if choice.axes else study.varied:
        held = _at(study, {name: value for name, value in study.held.items() if name != axis})
        charts = axis_charts(study, axis, metrics, f"{held} {basis}")
        sections.append(Section(f"Against {axis}", _with_footnote(charts, held)))
    at = _at(study, study.held)
    sections.append(Section("Comparison", _with_footnote(_comparison(study, metrics, f"{at} {basis}"), at)))
    if here:
        spells = _spells(study, here, f"{at} Spells of {count(len(here), 'seed')}.")
        sections.append(Section("Spells", _with_footnote(spells, at)))
    return [*sections, Section("More tables", [*rest, _traffic(study, basis)])]


def _within(study: str, section: Section) -> Section:
    """Several studies share the page and the folder."""
    if not study:
        return section
    items = [replace(item, name=f"{study}-{item.name}") for item in section.items]
    return replace(section, group=study, items=items)


def _at(study: Study, place: Place) -> str:
    values = [
        f"{study.axis_title(axis)} = {value_names(study.axes[axis])[value]}" for axis, value in place.items()
    ]
    return f"{', '.join(values)}." if values else ""


def _with_footnote(items: Sequence[Chart | Table], text: str) -> list[Chart | Table]:
    """A table's file holds its caption, but a figure's does not."""
    return [replace(item, footnote=text) if isinstance(item, Chart) else item for item in items]


def _tables(study: Study, chosen: Sequence[str], basis: str) -> tuple[list[Table], list[Table]]:
    """The means at every place, and their paired differences."""
    means: list[Table] = []
    differences: list[Table] = []
    for tables, paired in ((means, False), (differences, True)):
        variants = [each for each in study.variants if not paired or each["label"] != study.against]
        rows = [(place, variant) for place in study.places for variant in variants]
        if not rows:
            continue
        scores, seeds = (
            study.scores(rows, paired, full_labels=True),
            study.column("pairs" if paired else "n", rows),
        )
        leading = _place_columns(study, [place for place, _ in rows])
        for name, heading, metrics in metric_groups(study.metrics, chosen):
            group = (
                (f"{name}-paired", f"{heading}: each engine minus {study.against_name}", metrics)
                if paired
                else (name, heading, metrics)
            )
            caption = f"Differences on the same traffic. {basis}" if paired else basis
            tables.append(
                _with_seeds(score_table(group, caption, scores, leading), seeds[metrics], len(study.seeds))
            )
    return means, differences


def _traffic(study: Study, basis: str) -> Table:
    scores = study.scores([(place, study.variants[0]) for place in study.places])
    columns = _place_columns(study, study.places) + [
        (title(name), column_of_numbers(scores.mean[name].tolist(), scores.margin[name].tolist()))
        for name in TRAFFIC
        if name in study.metrics
    ]
    headings, cells = zip(*columns, strict=True)
    rows = list(zip(*cells, strict=True))
    return Table(
        "traffic", "The traffic", f"The same for every engine. {basis}", headings, rows, len(study.settings)
    )


def _place_columns(study: Study, places: Sequence[Place]) -> list[tuple[str, list[str]]]:
    names = {axis: value_names(study.axes[axis]) for axis in study.settings}
    return [(study.axis_title(axis), [names[axis][each[axis]] for each in places]) for axis in study.settings]


def _with_seeds(table: Table, seeds: pd.DataFrame, planned: int) -> Table:
    """A column says how many seeds a row rests on, unless every mean has them all."""
    used = seeds.where(seeds > 0)
    fewest, most = used.min(axis=1).fillna(0).astype(int), used.max(axis=1).fillna(0).astype(int)
    if (fewest == planned).all():
        return replace(table, caption=table.caption.replace("over seeds", f"over {planned} seeds"))
    cells = [str(low) if low == high else f"{low}–{high}" for low, high in zip(fewest, most, strict=True)]
    rows = [[*row, cell] for row, cell in zip(table.rows, cells, strict=True)]
    return replace(table, headings=[*table.headings, "Seeds"], rows=rows)


def _comparison(study: Study, chosen: Sequence[str], basis: str) -> list[Chart]:
    rows = [(study.held, variant) for variant in study.families(study.held)]
    scores = study.scores(rows)
    charts = [] if study.varied else metric_charts(scores, chosen, basis)
    if others := [row for row in rows if row[1]["label"] != study.against]:
        caption = f"Differences on the same traffic. {basis}"
        against = study.against_name
        charts += [
            replace(chart, name="paired-differences", title=f"Each engine minus {against}")
            for chart in metric_charts(study.scores(others, paired=True), chosen, caption, against)[:1]
        ]
    return charts + trade_off_charts(scores, basis)


def _spells(study: Study, runs: Sequence[Result], basis: str) -> list[Chart | Table]:
    variants = study.families(study.held)
    family = {each["label"]: each["family"] for each in variants}
    spells = pd.concat([spell_charts.read_spells(run.folder, family) for run in runs], ignore_index=True)
    styles = [study.style(each) for each in variants]
    streets, credit = read_positions(runs[0].folder), runs[0].manifest["credit"]
    return [
        *spell_charts.survival_items(spells, styles, basis),
        *spell_charts.ending_charts(spells, styles, basis),
        *spell_charts.map_charts(spells, styles, streets, credit, basis),
    ]


def _axes_and_rest(sweep: SweepResult, samples: Mapping[str, Mapping[str, Any]]) -> Facts:
    (run,) = samples.values()
    fixed = {"scenario": file_name(run["settings"]["scenario"]), "radio": run["settings"]["radio"]}
    if not {"scenario", "duration", "interval"} & set(sweep.axes):
        fixed |= {
            "measured": f"{run['end_s'] - run['measured_from_s']:g} s",
            "interval": f"{run['interval_s']:g} s",
        }
    return [
        *(
            (title(name).removesuffix(" (s)"), plain(value))
            for name, value in fixed.items()
            if name not in sweep.axes
        ),
        *((title(axis), ", ".join(value_names(values).values())) for axis, values in sweep.axes.items()),
    ]


def _warnings(sweep: SweepResult, finished: int) -> list[str]:
    if sweep.complete:
        return []
    planned, failed = len(sweep.manifest["cells"]), len(sweep.failed)
    listed = f" {count(failed, 'run')} failed: the errors are under Repeat it." if failed else ""
    return [f"Partial sweep: {planned - finished:,} of {count(planned, 'run')} gave no result.{listed}"]


def _provenance(sweep: SweepResult, samples: Mapping[str, Mapping[str, Any]]) -> dict[str, Facts]:
    manifest, experiment = sweep.manifest, dict(sweep.manifest["experiment"])
    studies = {f"studies.{name}": table for name, table in experiment.pop("studies", {}).items()}
    provenance: dict[str, Facts] = {
        "Failed runs": [(each["name"], each["error"]) for each in sweep.failed],
        "Experiment": facts(
            experiment
            | studies
            | {f"{key} (overridden)": value for key, value in manifest["overrides"].items()}
        ),
        "Versions": facts(manifest["versions"]),
    }
    for name, run in samples.items():
        suffix = f": {name}" if name else ""
        provenance[f"Engine parameters{suffix}"] = [
            (each["label"], plain(each["parameters"]) or MISSING) for each in run["engines"]
        ]
        provenance[f"All settings of the first run{suffix}"] = facts(run["settings"])
    return provenance
