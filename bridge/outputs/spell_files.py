"""`assignments.csv` and `spells.csv`, written in batches so that memory stays flat and rows cost little."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bridge.outputs.layout import ASSIGNMENTS, SPELLS
from bridge.outputs.tables import cell
from clustering.arrays import Ints
from clustering.fleet import Fleet
from clustering.metrics.referee import REASONS, WINDOW, RefereedSpells
from clustering.metrics.spells import Spells

_BATCH_ROWS = 20_000
Cells = NDArray[np.object_]


class SpellFiles:
    def __init__(self, folder: Path, labels: Sequence[str], fleet: Fleet) -> None:
        self._folder, self._fleet = folder, fleet
        self._labels = np.array([cell(label) for label in labels], object)
        self._claimed: list[tuple[int, Spells]] = []
        self._refereed: list[tuple[int, RefereedSpells]] = []
        self._waiting_rows = 0
        self._hashes = [hashlib.sha256() for _ in labels]
        self._append(ASSIGNMENTS, ["engine,vehicle,head,begin,end"])
        self._append(SPELLS, ["engine,vehicle,head,begin,end,role,cut_at_begin,cut_at_end,reason,x,y"])

    @property
    def digests(self) -> list[str]:
        """For each engine, the SHA-256 of its rows written so far, without the label."""
        return [digest.hexdigest() for digest in self._hashes]

    def add(self, engine: int, claimed: Spells, refereed: RefereedSpells | None) -> None:
        if len(claimed):
            self._claimed.append((engine, claimed))
        if refereed and len(refereed.spells):
            self._refereed.append((engine, refereed))
        self._waiting_rows += len(claimed)
        if self._waiting_rows > _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._claimed:
            self._write_claimed()
        if self._refereed:
            self._write_refereed()
        self._claimed, self._refereed, self._waiting_rows = [], [], 0

    def _write_claimed(self) -> None:
        engine, _, columns = self._columns(self._claimed)
        rows = np.array(_joined(*columns), object)
        for index, digest in enumerate(self._hashes):
            digest.update("\n".join([*rows[engine == index], ""]).encode())
        self._append(ASSIGNMENTS, _joined(self._labels[engine], rows))

    def _write_refereed(self) -> None:
        batch = [refereed for _, refereed in self._refereed]
        engine, is_head, columns = self._columns([(index, each.spells) for index, each in self._refereed])
        began_earlier = np.concatenate([each.began_earlier for each in batch])
        reason = np.concatenate([each.reason for each in batch])
        metres = np.rint(np.concatenate([each.position for each in batch])).astype(np.int64)
        outcome = _OUTCOMES[is_head.astype(np.int64), began_earlier.astype(np.int64), reason]
        place = (_cells(metres[:, axis], 1) for axis in (0, 1))
        self._append(SPELLS, _joined(self._labels[engine], *columns, outcome, *place))

    def _columns(self, batch: list[tuple[int, Spells]]) -> tuple[Ints, NDArray[np.bool_], list[Cells]]:
        """Each row's engine, whether it is a head's, and the cells of vehicle, head, begin and end."""
        lengths = [len(spells) for _, spells in batch]
        keys = np.concatenate([(spells.vehicle, spells.head) for _, spells in batch], axis=1)
        distinct, index = np.unique(keys, return_inverse=True)
        ids = np.array([cell(vehicle) for vehicle in self._fleet.ids_of(distinct)], object)
        begin = np.concatenate([spells.begin_ms for _, spells in batch])
        end = np.repeat([spells.end_ms for _, spells in batch], lengths)
        engine = np.repeat([engine for engine, _ in batch], lengths)
        return (
            engine,
            keys[0] == keys[1],
            [*ids[index.reshape(2, -1)], _cells(begin, 1000), _cells(end, 1000)],
        )

    def _append(self, name: str, rows: list[str]) -> None:
        with (self._folder / name).open("a", encoding="utf-8", newline="") as file:
            file.write("\n".join([*rows, ""]))


_OUTCOMES = np.array(
    [
        [
            [f"{role},{cut},{code == WINDOW},{reason}" for code, reason in enumerate(REASONS)]
            for cut in (False, True)
        ]
        for role in ("member", "head")
    ],
    object,
)


def _cells(values: Ints, unit: int) -> Cells:
    """Values repeat, so each is formatted once."""
    distinct, index = np.unique(values, return_inverse=True)
    return np.array([f"{value / unit:.15g}" for value in distinct.tolist()], object)[index]


def _joined(*columns: Cells) -> list[str]:
    return list(map(",".join, zip(*(column.tolist() for column in columns), strict=True)))
