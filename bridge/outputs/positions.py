"""`positions.npz`: the streets, and as many frames of the measured window as fit a fixed budget."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridge.mobility.source import Traffic
from clustering.arrays import NONE
from clustering.step import Outcome
from clustering.view import RoadsideUnits

_MOST_SAMPLES = 250_000
_MOST_FRAMES = 1000


@dataclass(frozen=True, eq=False)
class _Frame:
    time_ms: int
    key: NDArray[np.int32]
    xy: NDArray[np.float32]
    head: NDArray[np.int32]
    connected: NDArray[np.bool_]
    units: list[tuple[int, float, float]]


class Positions:
    """Keeps every frame until the budget is full, then every second one, every fourth, and so on."""

    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._stride, self._instants, self._samples = 1, 0, 0

    def add(self, outcomes: list[Outcome]) -> None:
        self._instants += 1
        if (self._instants - 1) % self._stride:
            return
        verdicts = [outcome.verdict for outcome in outcomes]
        snapshot = verdicts[0].snapshot
        self._frames.append(
            _Frame(
                snapshot.time_ms,
                snapshot.keys.astype(np.int32),
                snapshot.position[:, :2].astype(np.float32),
                np.array([verdict.claimed_head for verdict in verdicts], np.int32),
                np.array([verdict.head != NONE for verdict in verdicts]),
                [
                    (engine, x, y)
                    for engine, verdict in enumerate(verdicts)
                    if verdict.assignment.roadside is not None
                    for x, y, _ in np.asarray(verdict.assignment.roadside).tolist()
                ],
            )
        )
        self._samples += len(snapshot)
        if self._samples > _MOST_SAMPLES or len(self._frames) > _MOST_FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride
            self._samples = sum(len(frame.key) for frame in self._frames)

    def arrays(self, traffic: Traffic) -> dict[str, NDArray[Any]]:
        frames = self._frames
        if not frames:
            return {}
        keys, vehicle = np.unique(np.concatenate([frame.key for frame in frames]), return_inverse=True)
        sizes = [len(frame.key) for frame in frames]
        units = [(number, *unit) for number, frame in enumerate(frames) for unit in frame.units]
        return {
            "time_ms": np.array([frame.time_ms for frame in frames]),
            "frame_start": np.cumsum([0, *sizes]),
            "ids": traffic.fleet.ids_of(keys.astype(np.int64)).astype(str),
            "vehicle": vehicle.astype(np.min_scalar_type(len(keys))),
            "xy": np.concatenate([frame.xy for frame in frames]),
            "head": np.hstack([frame.head for frame in frames]).astype(np.min_scalar_type(-max(sizes) - 2)),
            "connected": np.hstack([frame.connected for frame in frames]),
            "placed_units": np.array(units, np.float32).reshape(-1, 4),
        }


def write_positions(path: Path, positions: Positions, traffic: Traffic, fixed: RoadsideUnits) -> None:
    arrays: dict[str, Any] = positions.arrays(traffic)
    arrays["fixed_units"] = np.column_stack([fixed.position[:, :2], fixed.range_m])
    if traffic.network:
        from bridge.scenarios.road_network import street_outlines

        arrays |= street_outlines(traffic.network)
    np.savez(path, **arrays)
