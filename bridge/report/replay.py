"""The frames of `positions.npz`, packed for page/replay.js."""

import base64
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridge.outputs import layout
from bridge.report.styles import Style
from clustering.errors import InputError

Arrays = Mapping[str, NDArray[Any]]
_GRID_STEPS = 65_535


def read_positions(folder: Path) -> Arrays:
    """Empty for a run that was killed before it could write them."""
    try:
        with (folder / layout.POSITIONS).open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        raise InputError(
            f"{folder / layout.POSITIONS} is damaged. Delete it for a report without the replay."
        ) from None


def replay_data(
    positions: Arrays, labels: Sequence[str], styles: Sequence[Style], range_m: float
) -> dict[str, Any] | None:
    """Places are 16-bit steps of `unit` metres from the south-west corner of everything shown."""
    if not len(positions.get("xy", ())):
        return None
    nothing = np.empty((0, 2))
    streets, fixed, placed = (
        positions.get("street_points", nothing),
        positions["fixed_units"],
        positions["placed_units"],
    )
    everything = np.vstack([positions["xy"], streets, fixed[:, :2], placed[:, 2:]])
    corner, size = everything.min(axis=0), np.ptp(everything, axis=0)
    unit = max(float(size.max()) / _GRID_STEPS, 0.25)

    def on_grid(points: NDArray[Any]) -> str:
        return _packed(np.rint((points - corner) / unit).clip(0, _GRID_STEPS), "<u2")

    engines = []
    for style in styles:
        engine = labels.index(style.label)
        units = placed[placed[:, 1] == engine]
        engines.append(
            {
                "name": style.name,
                "head": _packed(_head_vehicles(positions, engine), "<i4"),
                "connected": _packed(positions["connected"][engine], "u1"),
                "unitFrames": _packed(units[:, 0], "<i4"),
                "units": on_grid(units[:, 2:]),
            }
        )
    return {
        "unit": unit,
        "size": (size / unit).tolist(),
        "range": range_m / unit,
        "times": (positions["time_ms"] / 1000).tolist(),
        "frameStart": positions["frame_start"].tolist(),
        "ids": positions["ids"].tolist(),
        "vehicle": _packed(positions["vehicle"], "<i4"),
        "xy": on_grid(positions["xy"]),
        "streets": on_grid(streets),
        "streetStart": _packed(positions.get("street_start", np.zeros(1)), "<i4"),
        "fixedUnits": on_grid(fixed[:, :2]),
        "engines": engines,
    }


def _head_vehicles(positions: Arrays, engine: int) -> NDArray[np.int64]:
    """Heads as vehicle numbers, not rows: these repeat from frame to frame, so they compress well."""
    start, row = positions["frame_start"], positions["head"][engine].astype(np.int64)
    sample = np.repeat(start[:-1], np.diff(start)) + np.maximum(row, 0)
    return np.asarray(np.where(row < 0, row, positions["vehicle"][sample]), np.int64)


def _packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes(), 4)).decode("ascii")
