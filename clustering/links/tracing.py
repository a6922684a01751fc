"""Loss through buildings: so much per wall, and so much per metre inside (as in Veins).

A line meets few walls, so tracing one at a time mostly waits on memory and on mispredicted branches. Here a
batch of rays advances together, by one row of cells a round, in flat loops.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import Floats, Ints, kernel
from clustering.links.graph import Rows

WALL_DB = 9.0
INSIDE_DB_PER_M = 0.4
_SLACK = 1e-3
"""In cells: more than the rounding of a stored coordinate."""
_BATCH = 256
_RAY = np.dtype(
    [(name, "f8") for name in ("x", "y", "run", "rise", "per_row", "full_db", "inside", "loss_db", "reached")]
    + [(name, "i4") for name in ("copy", "row", "last_row", "step", "begin", "end")]
)
"""Up to a share `reached` of its way, a ray's loss is `loss_db + inside * reached * full_db`."""
_Rays = NDArray[Any]


@kernel
def trace(
    first: NDArray[np.int32],
    pieces: NDArray[np.float32],
    cell_m: float,
    located: Floats,
    ends: Rows,
    limit_db: Floats,
) -> Floats:
    """(M,) the loss between the located points that `ends` pairs, or any figure past its limit."""
    loss_db, rays, live = np.empty(len(ends)), np.empty(_BATCH, _RAY), np.empty(_BATCH, np.int64)
    for batch in range(0, len(ends), _BATCH):
        count = 0
        for each in range(min(_BATCH, len(ends) - batch)):
            ray, near, far = rays[each], ends[batch + each, 0], ends[batch + each, 1]
            x, y, ray["inside"] = located[near, 0], located[near, 1], located[near, 2]
            live[count] = each
            count += _aim(ray, x, y, located[far, 0] - x, located[far, 1] - y, cell_m, first.shape[1])
            loss_db[batch + each] = ray["inside"] * ray["full_db"]
        while count:
            _cross(pieces, rays, _meetings(first, rays, live[:count]))
            before, count = count, 0
            for each in range(before):
                ray, at = rays[np.uint64(live[each])], np.uint64(batch + live[each])
                so_far_db = ray["loss_db"] + ray["inside"] * ray["reached"] * ray["full_db"]
                whole_db, over = ray["loss_db"] + ray["inside"] * ray["full_db"], so_far_db > limit_db[at]
                loss_db[at], live[np.uint64(count)] = so_far_db if over else whole_db, live[each]
                count += (ray["row"] != ray["last_row"]) & (not over)
                ray["row"] += ray["step"]
    return loss_db


@kernel
def _aim(ray: Any, x: float, y: float, run: float, rise: float, cell_m: float, side: int) -> bool:
    """Set a ray at its first row. Gives whether it passes any."""
    steep = abs(rise) > abs(run)
    x, y, run, rise = (y, x, rise, run) if steep else (x, y, run, rise)
    low = max(math.floor(min(y, y + rise) - _SLACK), 0)
    high = min(math.floor(max(y, y + rise) + _SLACK), side - 1)
    ray["copy"], ray["x"], ray["y"], ray["run"], ray["rise"] = steep, x, y, run, rise
    ray["row"], ray["last_row"], ray["step"] = (low, high, 1) if rise >= 0 else (high, low, -1)
    ray["per_row"] = 1 / (rise if abs(rise) > 1e-12 else 1e-12)
    ray["full_db"], ray["loss_db"] = INSIDE_DB_PER_M * cell_m * math.sqrt(run * run + rise * rise), 0.0
    return low <= high


@kernel
def _meetings(first: NDArray[np.int32], rays: _Rays, live: Ints) -> Ints:
    """Each `ray << 32 | piece` in the cells that the rays pass in their rows, as a gap from the last."""
    side, total = first.shape[1], 0
    for each in range(len(live)):
        ray = rays[np.uint64(live[each])]
        x, y, run, copy, row = ray["x"], ray["y"], ray["run"], np.uint64(ray["copy"]), ray["row"]
        bottom = min(max((row - _SLACK - y) * ray["per_row"], 0.0), 1.0)
        top = min(max((row + 1 + _SLACK - y) * ray["per_row"], 0.0), 1.0)
        west, east = min(bottom * run, top * run) + x - _SLACK, max(bottom * run, top * run) + x + _SLACK
        ray["begin"] = first[copy, np.uint64(row), np.uint64(min(max(west, 0.0), side))]
        ray["end"] = first[copy, np.uint64(row), np.uint64(min(max(east + 1, 0.0), side))]
        ray["reached"] = max(bottom, top)
        total += ray["end"] - ray["begin"]
    gaps, total, last = np.ones(total + 1, np.int64), 0, 1
    for each in range(len(live)):  # A ray's pieces are consecutive, so only its first gap is not 1.
        ray, number = rays[np.uint64(live[each])], live[each] << 32
        gaps[np.uint64(total)] += number + ray["begin"] - last
        total, last = total + ray["end"] - ray["begin"], number + ray["end"]
    return gaps[:total]


@kernel
def _cross(pieces: NDArray[np.float32], rays: _Rays, gaps: Ints) -> None:
    """Take the rays through those of the pieces that have an end on either side of them."""
    astride, count, meeting = np.empty(len(gaps), np.int64), 0, 0
    for each in range(len(gaps)):
        meeting += gaps[each]
        ray, piece = rays[np.uint64(meeting >> 32)], np.uint64(meeting & 0xFFFFFFFF)
        left_a = _left(ray, pieces[piece, 0], pieces[piece, 1])
        left_b = _left(ray, pieces[piece, 2], pieces[piece, 3])
        astride[np.uint64(count)] = meeting
        count += (left_a > 0) != (left_b > 0)
    for each in range(count):
        ray, piece = rays[np.uint64(astride[each] >> 32)], np.uint64(astride[each] & 0xFFFFFFFF)
        ax, ay, bx, by = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        x, y, turn = ray["x"], ray["y"], _left(ray, bx, by) - _left(ray, ax, ay)
        share = ((ax - x) * (by - y) - (ay - y) * (bx - x)) / turn
        if 0 <= share <= 1:
            entering = math.copysign(1.0, -turn)
            ray["inside"] += entering
            ray["loss_db"] += WALL_DB - entering * share * ray["full_db"]


@kernel
def _left(ray: Any, x: float, y: float) -> float:
    """How far a point is to the left of a ray, times the ray's length."""
    return float(ray["run"] * (y - ray["y"]) - ray["rise"] * (x - ray["x"]))
