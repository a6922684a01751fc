"""Writing a run folder while the run goes on."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bridge.interrupts import describe
from bridge.mobility.source import Traffic
from bridge.outputs import layout
from bridge.outputs.decisions import DecisionLog
from bridge.outputs.positions import Positions, write_positions
from bridge.outputs.spell_files import SpellFiles
from bridge.outputs.tables import line, write_table
from bridge.settings.run import RunSettings
from bridge.version import versions
from clustering.assignment import Table
from clustering.errors import EngineError
from clustering.metrics.referee import ratio
from clustering.plugins import users_traceback
from clustering.step import Arena, Outcome
from clustering.view import Rules

_CHECKPOINT_S = 5.0
_UNFINISHED = "The run has not ended, or its process was killed."


class RunFolder:
    """It is marked `partial` and saved every few seconds, so even a killed process leaves a result."""

    def __init__(
        self,
        path: Path,
        settings: RunSettings,
        traffic: Traffic,
        arena: Arena,
        rules: Rules,
        inputs: Mapping[str, str],
    ) -> None:
        self.path = path
        self._settings, self._traffic, self._arena, self._rules = settings, traffic, arena, rules
        self._labels = [contestant.label for contestant in arena.contestants]
        self._fixed_facts = {"versions": versions(), "inputs": {**traffic.inputs, **inputs}}
        self._spells = SpellFiles(path, self._labels, traffic.fleet)
        self._positions = Positions()
        self._decisions = DecisionLog(settings) if settings.wants_decisions else None
        self._diagnostics: dict[tuple[str, str], tuple[float, Table | Callable[[], Table]]] = {}
        self._timeline: list[str] = []
        self._timeline_columns: list[str] = []
        self._speed_total, self._samples, self._vehicle_steps = 0.0, 0, 0
        self._reached_ms = traffic.timing.begin_ms
        self._began = self._saved = time.perf_counter()
        self._save(_UNFINISHED)

    def wants_decisions(self, time_s: float) -> bool:
        return self._decisions is not None and self._decisions.covers(time_s)

    def record(self, outcomes: list[Outcome], measured: bool) -> None:
        snapshot = outcomes[0].verdict.snapshot
        self._reached_ms = snapshot.time_ms + self._rules.interval_ms
        self._vehicle_steps += len(snapshot)
        for engine, (label, outcome) in enumerate(zip(self._labels, outcomes, strict=True)):
            self._spells.add(engine, outcome.claimed_spells, outcome.refereed_spells)
            for name, table in outcome.verdict.assignment.tables.items() if len(snapshot) else ():
                self._diagnostics[label, name] = snapshot.time_s, table
            if self._decisions:
                for decision in outcome.decisions:
                    self._decisions.add(label, snapshot, decision)
        if measured:
            self._record_measured(outcomes)
        if time.perf_counter() - self._saved > _CHECKPOINT_S:
            self._save(_UNFINISHED)

    def finish(self, stopped_by: str | None) -> None:
        """Close the open spells and write the rest. A run that `stopped_by` something stays `partial`."""
        for engine, contestant in enumerate(self._arena.contestants):
            self._spells.add(engine, *contestant.referee.still_open())
        try:
            if self._decisions:
                self._decisions.write(self.path / layout.DECISIONS)
            write_positions(
                self.path / layout.POSITIONS, self._positions, self._traffic, self._rules.roadside
            )
            self._write_diagnostics()
        except BaseException as error:
            stopped_by = stopped_by or describe(error)
            raise
        finally:
            self._save(stopped_by)

    def summary(self) -> list[dict[str, Any]]:
        traffic = {
            "mean_speed_m_per_s": ratio(self._speed_total, self._samples),
            "teleports": self._traffic.teleports,
        }
        return [{"engine": label, **metrics, **traffic} for label, metrics in self._arena.summary().items()]

    def _record_measured(self, outcomes: list[Outcome]) -> None:
        snapshot = outcomes[0].verdict.snapshot
        speeds = float(snapshot.speed.sum())
        self._speed_total += speeds
        self._samples += len(snapshot)
        if not self._timeline_columns:
            self._timeline_columns = list(dict.fromkeys(name for each in outcomes for name in each.figures))
        for label, outcome in zip(self._labels, outcomes, strict=True):
            figures = map(outcome.figures.get, self._timeline_columns)
            self._timeline.append(line([label, snapshot.time_s, *figures, ratio(speeds, len(snapshot))]))
        if self._settings.positions:
            self._positions.add(outcomes)

    def _save(self, stopped_by: str | None) -> None:
        self._spells.flush()
        timeline = self.path / layout.TIMELINE
        header = line(["engine", "time", *self._timeline_columns, "mean_speed_m_per_s"])
        # The columns are known only from the first row on.
        if not timeline.is_file() or timeline.stat().st_size < len(header):
            layout.write_whole(timeline, header)
        with timeline.open("a", encoding="utf-8", newline="") as file:
            file.writelines(self._timeline)
        self._timeline.clear()
        write_table(self.path / layout.SUMMARY, self.summary())
        layout.write_manifest(self.path, self._manifest(stopped_by))
        self._saved = time.perf_counter()

    def _manifest(self, stopped_by: str | None) -> dict[str, Any]:
        traffic, digests = self._traffic, self._spells.digests
        return {
            "format": layout.FORMAT,
            "status": "partial" if stopped_by else "complete",
            "stopped_by": stopped_by,
            "digest": hashlib.sha256("".join(digests).encode()).hexdigest(),
            "settings": self._settings.model_dump(mode="json"),
            "given": sorted(self._settings.model_fields_set),
            "source": traffic.kind,
            "range_m": self._rules.range_m,
            "interval_s": self._rules.interval_s,
            "begin_s": traffic.timing.begin_ms / 1000,
            "measured_from_s": traffic.timing.measured_from_ms / 1000,
            "end_s": self._reached_ms / 1000,
            "teleports": traffic.teleports,
            "trips": traffic.trips,
            "credit": traffic.credit,
            "engines": [
                {
                    "label": contestant.label,
                    "class": type(contestant.engine).__name__,
                    "centralised": contestant.engine.centralised,
                    "parameters": contestant.parameters,
                    "digest": digest,
                }
                for contestant, digest in zip(self._arena.contestants, digests, strict=True)
            ],
            **self._fixed_facts,
            "timings": {
                "loop_s": round(time.perf_counter() - self._began, 3),
                "engines_s": {each.label: round(each.engine_time_s, 3) for each in self._arena.contestants},
                "vehicle_instants": self._vehicle_steps,
            },
        }

    def _write_diagnostics(self) -> None:
        tables: dict[str, dict[str, Any]] = {}
        for (label, name), (time_s, table) in self._diagnostics.items():
            try:
                columns = (table() if callable(table) else table).items()
                plain = {str(column): _json_values(values) for column, values in columns}
            except Exception as error:
                raise EngineError(
                    f"Engine {label!r}: table {name!r} must be a dict of columns.\n{users_traceback(error)}"
                ) from error
            tables.setdefault(label, {})[name] = {"time_s": time_s, "columns": plain}
        if tables:
            layout.write_whole(
                self.path / layout.DIAGNOSTICS, json.dumps(tables, ensure_ascii=False, default=str)
            )


def _json_values(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind == "f":
        array = np.where(np.isfinite(array), array.astype(object), np.array(None))
    return array.tolist()
