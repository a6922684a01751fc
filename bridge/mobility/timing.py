"""When a run's instants fall."""

import math
from dataclasses import dataclass

from clustering.errors import InputError

DEFAULT_INTERVAL_S = 1.0


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@dataclass(frozen=True)
class Timing:
    """Instants fall at `begin_ms` and every interval after it, before `end_ms`."""

    begin_ms: int
    interval_ms: int
    measured_from_ms: int
    end_ms: int | None
    """`None`: when the traffic ends."""
    stretched: bool = False
    """Whether the default interval was lengthened to fit the step."""

    @classmethod
    def plan(
        cls,
        interval_s: float | None,
        warmup_s: float | None,
        duration_s: float | None,
        begin_ms: int = 0,
        step_ms: int = 1,
        last_ms: int | None = None,
    ) -> "Timing":
        """Fit what was asked for to a source that moves in steps of `step_ms` and ends before `last_ms`."""
        stretched = False
        if interval_s is None:
            interval_s = math.ceil(DEFAULT_INTERVAL_S * 1000 / step_ms) * step_ms / 1000
            stretched = interval_s != DEFAULT_INTERVAL_S
        interval_ms = milliseconds(interval_s)
        if interval_ms % step_ms or abs(interval_s * 1000 - interval_ms) > 1e-6:
            multiple = max(round(interval_ms / step_ms), 1) * step_ms / 1000
            raise InputError(
                f"The interval of {interval_s:g} s is no multiple of the step, {step_ms / 1000:g} s. "
                f"Give one that is, such as --interval {multiple:g}."
            )
        measured_from_ms = begin_ms + milliseconds(warmup_s or 0)
        wanted_ms = None if duration_s is None else measured_from_ms + milliseconds(duration_s)
        end_ms = min((end for end in (wanted_ms, last_ms) if end is not None), default=None)
        first_measured_ms = measured_from_ms + (begin_ms - measured_from_ms) % interval_ms
        if end_ms is not None and first_measured_ms >= end_ms:
            raise InputError(
                f"Nothing would be measured: the first instant after the warm-up is at "
                f"{first_measured_ms / 1000:g} s, and the run ends at {end_ms / 1000:g} s. "
                "Shorten --warmup or --interval, or lengthen --duration."
            )
        return cls(begin_ms, interval_ms, measured_from_ms, end_ms, stretched)
