"""`decisions.csv`: a row per candidate of each election, with a column per score term."""

import json
import math
import tempfile
from pathlib import Path

import numpy as np

from bridge.outputs.tables import line
from bridge.settings.clusters import RecordSettings
from clustering.assignment import GONE
from clustering.errors import EngineError, InputError
from clustering.snapshot import Snapshot
from clustering.view import Decision

_COLUMNS = ("engine", "time", "election", "rule", "chooser", "candidate", "winner", "elected", "score")


class DecisionLog:
    """Spools rows to a temporary file, because the terms' names are known only at the end."""

    def __init__(self, settings: RecordSettings) -> None:
        self._vehicles = set(settings.decisions_vehicle)
        self._from = -math.inf if settings.decisions_from is None else settings.decisions_from
        self._to = math.inf if settings.decisions_to is None else settings.decisions_to
        if self._from > self._to:
            raise InputError("--decisions-from is later than --decisions-to. Swap them.")
        self._spool = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._terms: dict[str, None] = {}
        self._elections = 0

    def covers(self, time_s: float) -> bool:
        return self._from <= time_s <= self._to

    def add(self, label: str, snapshot: Snapshot, decision: Decision) -> None:
        ids = np.append(snapshot.ids, ["", ""])  # Also indexed by GONE and NONE.
        chooser = np.full_like(decision.winner, -1) if decision.chooser is None else decision.chooser
        rows = np.concatenate((decision.candidate, decision.winner, chooser))
        if len(rows) and not GONE <= rows.min() <= rows.max() < len(snapshot):
            raise EngineError(
                f"Engine {label!r} explained {decision.rule!r} at {snapshot.time_s:.10g} s with a vehicle "
                f"outside its {len(snapshot)} rows. Give `view.explain` rows, not keys."
            )
        election = decision.winner if decision.chooser is None else decision.chooser
        shown = np.lexsort((-decision.score, election))
        if self._vehicles:
            wanted = np.fromiter(map(self._vehicles.__contains__, ids), np.bool_)
            shown = shown[np.isin(election[shown], election[wanted[decision.candidate] | wanted[chooser]])]
        distinct, number = np.unique(election[shown], return_inverse=True)
        candidate, winner = decision.candidate[shown], decision.winner[shown]
        fixed = (number + self._elections + 1, ids[chooser[shown]], ids[candidate], ids[winner])
        columns = (*fixed, candidate == winner, decision.score[shown])
        terms = {
            f"term_{name}" if name in _COLUMNS else name: np.asarray(term)[shown].tolist()
            for name, term in decision.terms.items()
        }
        for entry, (held, *rest) in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            row = [label, snapshot.time_s, held, decision.rule, *rest]
            self._spool.write(json.dumps([row, {name: term[entry] for name, term in terms.items()}]) + "\n")
        self._elections += len(distinct)
        self._terms.update(dict.fromkeys(terms))

    def write(self, path: Path) -> None:
        with self._spool, path.open("w", encoding="utf-8", newline="") as file:
            file.write(line([*_COLUMNS, *self._terms]))
            self._spool.seek(0)
            for row, terms in map(json.loads, self._spool):
                file.write(line([*row, *map(terms.get, self._terms)]))
