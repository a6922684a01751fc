"""Timers in simulated time, so that an engine's periods hold at any interval."""

import numpy as np

from clustering.arrays import Bools, Floats
from clustering.view import View


class Period:
    """Ticks at the first instant, then every `seconds`. Ask it once per instant."""

    def __init__(self, seconds: float) -> None:
        self._length_ms = max(1, round(1000 * seconds))
        self._next_ms: int | None = None
        self._fleet_size = 0

    def ticks(self, view: View) -> int:
        """How many periods have ended since the last instant."""
        now = view.snapshot.time_ms
        due = now if self._next_ms is None else self._next_ms
        count = (now - due) // self._length_ms + 1
        self._next_ms = due + count * self._length_ms
        return count

    def due_or_resized(self, view: View) -> bool:
        """Whether it ticks, or the vehicle count is 50% up or down since the last yes."""
        due = self.ticks(view) > 0 or 2 * abs(len(view) - self._fleet_size) >= self._fleet_size
        if due:
            self._fleet_size = len(view)
        return due


class Stopwatch:
    """For how long something has held for each vehicle without a break. Read it once per instant."""

    def __init__(self) -> None:
        self._since_ms: Floats = np.empty(0)

    def seconds(self, view: View, holds: Bools | bool = True) -> Floats:
        """(N,) 0 at the first instant at which it `holds`, and -inf while it does not."""
        now = view.snapshot.time_ms
        self._since_ms = np.where(holds, np.minimum(view.snapshot.carry(self._since_ms, now), now), np.inf)
        return (now - self._since_ms) / 1000
