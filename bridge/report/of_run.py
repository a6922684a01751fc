"""The report of one run."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from bridge.outputs import layout
from bridge.outputs.result import Result
from bridge.report import run_charts, spell_charts
from bridge.report.choice import Choice, checked
from bridge.report.content import Chart, Facts, Report, Section, Table
from bridge.report.replay import read_positions, replay_data
from bridge.report.scores import (
    Scores,
    is_prominent,
    metric_charts,
    metric_groups,
    score_table,
    trade_off_charts,
)
from bridge.report.styles import styles_of
from bridge.report.wording import MISSING, facts, file_name, plain
from clustering.errors import InputError

_ONE_RUN = "One run, so no intervals."


def run_report(result: Result, choice: Choice) -> Report:
    manifest = result.manifest
    checked("axis", [*choice.axes, *choice.at], ())
    every = styles_of(
        {engine["label"]: engine["centralised"] for engine in manifest["engines"]}, choice.rename
    )
    checked("engine", list(choice.rename), every)
    styles = [every[label] for label in checked("engine", choice.engines, every) or every]
    mean = result.summary.set_index("engine").reindex([style.label for style in styles]).astype(float)
    scores, metrics = Scores(styles, mean, mean * np.nan), checked("metric", choice.metrics, mean.columns)
    positions = read_positions(result.folder)
    spells = spell_charts.read_spells(result.folder, {style.label: style.label for style in styles})
    credit = manifest["credit"] or ""

    measured = f"{_window_s(manifest):g} s measured at intervals of {manifest['interval_s']:g} s. {_ONE_RUN}"
    tables = [score_table(group, measured, scores) for group in metric_groups(list(mean.columns), metrics)]
    killed = not result.complete and not positions
    endings: list[Chart | Table] = [
        *([] if killed else spell_charts.survival_items(spells, styles, "")),
        *spell_charts.ending_charts(spells, styles, ""),
        *spell_charts.map_charts(spells, styles, positions, credit, ""),
    ]
    replay = replay_data(positions, list(every), styles, manifest["range_m"])
    comparison = [
        *metric_charts(scores, metrics, _ONE_RUN),
        *trade_off_charts(scores, _ONE_RUN),
        *run_charts.timeline_charts(result.timeline, styles, metrics),
    ]
    sections = [
        Section("Results", [table for table in tables if is_prominent(table.name)]),
        Section("Replay", replay=replay, note="" if replay else "This run kept no positions to replay."),
        Section("Comparison", comparison),
        Section("Spells", endings, _spells_note(killed, bool(endings))),
        Section("Inside the engines", run_charts.diagnostic_charts(_diagnostics(result), styles)),
        Section("More tables", [table for table in tables if not is_prominent(table.name)]),
    ]
    warnings = (
        []
        if result.complete
        else [f"Partial run: it stopped at {manifest['end_s']:g} s. {manifest['stopped_by']}"]
    )
    overview = _overview(manifest, mean.iloc[0].to_dict())
    return Report(
        file_name(manifest["settings"]["scenario"]),
        overview,
        sections,
        _provenance(manifest),
        credit,
        warnings,
        manifest.get("not_repeatable", ""),
    )


def _window_s(manifest: Mapping[str, Any]) -> float:
    return max(0.0, float(manifest["end_s"] - manifest["measured_from_s"]))


def _spells_note(killed: bool, any_drawn: bool) -> str:
    if killed:
        return "No survival curves: the run never wrote its open spells, and the rest would look too short."
    return "" if any_drawn else "No spell began or ended inside the measured window."


def _diagnostics(result: Result) -> Mapping[str, Any]:
    path = result.folder / layout.DIAGNOSTICS
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it for a report without its figures.") from None


def _overview(manifest: Mapping[str, Any], traffic: Mapping[Any, float]) -> Facts:
    def mean(name: str, form: str) -> str:
        return MISSING if np.isnan(traffic[name]) else form.format(traffic[name])

    settings = manifest["settings"]
    return [
        ("Vehicles", mean("vehicles", "{:,.0f}" if traffic["vehicles"] >= 10 else "{:.2g}")),
        ("Mean speed", mean("mean_speed_m_per_s", "{:.1f} m/s")),
        ("Measured", f"{_window_s(manifest):g} s"),
        ("Interval", f"{manifest['interval_s']:g} s"),
        ("Radio", plain(settings["radio"])),
        (
            "Range",
            f"{manifest['range_m']:.4g} m" if manifest["range_m"] < 1e4 else f"{manifest['range_m']:.0f} m",
        ),
        ("Hops", plain(settings["max_hops"])),
        ("Teleports", mean("teleports", "{:,.0f}")),
        ("Seed", plain(settings["seed"])),
    ]


def _provenance(manifest: Mapping[str, Any]) -> dict[str, Facts]:
    settings = manifest["settings"]
    outcome = ("status", "source", "begin_s", "measured_from_s", "end_s", "interval_s", "range_m", "digest")
    return {
        "Settings given": facts(
            {name: value for name, value in settings.items() if name in manifest["given"]}
        ),
        "Versions": facts(manifest["versions"]),
        "Engine parameters": [
            (each["label"], plain(each["parameters"]) or MISSING) for each in manifest["engines"]
        ],
        "The run": facts({name: manifest[name] for name in outcome}),
        "Settings left at their defaults": facts(
            {name: value for name, value in settings.items() if name not in manifest["given"]}
        ),
        "Input files, by SHA-256": facts(manifest["inputs"]),
    }
