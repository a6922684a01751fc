"""Clock times written as digits alone, 143045 for 14:30:45, as GPS receivers do. They look like seconds."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from clustering.arrays import Bools, Floats, Ints
from clustering.errors import InputError

_DAY = 240_000
_ONE_O_CLOCK = 10_000
_A_FEW = 5
_SKIPPED = 40  # From 59 to 100.


def is_clock(numbers: Floats) -> Bools:
    return (numbers >= 0) & (numbers < _DAY) & (numbers % 100 < 60) & (numbers % 10_000 < 6000)


def with_colons(number: float) -> str:
    return f"{number // 10_000:02.0f}:{number // 100 % 100:02.0f}:{number % 100:09.6f}"


def is_packed(times: Iterable[Floats], path: Path) -> bool:
    """Whether a log's `times`, given in parts, are clock times. Fails if they may as well be seconds."""
    seen = np.zeros(_DAY, np.bool_)
    for part in times:
        numbers = part[~np.isnan(part)]
        if not is_clock(numbers).all():  # Most logs in seconds end the search within their first minute.
            return False
        seen[numbers.astype(np.int64)] = True
    whole = np.flatnonzero(seen)
    gaps, new_minute = np.diff(whole), np.diff(whole // 100) > 0
    # Within one minute the two readings differ only in their origin.
    if not new_minute.any() or _is_steady_in_seconds(gaps):
        return False
    seamless = len(gaps) >= _A_FEW and _is_seamless(whole, new_minute)
    if whole[-1] >= _ONE_O_CLOCK:
        if seamless:
            return True
    # Small numbers are seconds, unless they keep skipping 60 to 99. Then they may be hhmm as well.
    elif not (seamless or (new_minute.sum() >= _A_FEW and (gaps % 100).any())):
        return False
    raise InputError(
        f"The times in {path} may be seconds, or clock times without colons ({whole[-1]} for "
        f"{with_colons(whole[-1])[:8]}). Name their column time_s or time_hhmmss."
    )


def _is_steady_in_seconds(gaps: Ints) -> bool:
    """As at every 50 s. Every 100 s does not count, since that may be once a minute."""
    step = gaps.min()
    return bool(len(gaps) > 1 and step > _SKIPPED and step % 100 and not (gaps % step).any())


def _is_seamless(whole: Ints, new_minute: Bools) -> bool:
    """Whether, read as a clock, the step into a new minute is like the steps within one."""
    if new_minute.all():
        return False
    gaps = np.diff(whole // 10_000 * 3600 + whole // 100 % 100 * 60 + whole % 100)
    return bool(0.5 <= np.median(gaps[new_minute]) / np.median(gaps[~new_minute]) <= 2)
