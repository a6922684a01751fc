"""How metrics, settings and numbers are written."""

import json
import math
import re
import statistics
from collections.abc import Mapping
from pathlib import PureWindowsPath

HEADLINE = (
    "heads",
    "coverage",
    "head_lifetime_s",
    "member_lifetime_s",
    "changes_per_vehicle_min",
    "isolated",
)
CLAIMED = ("claimed_heads", "claimed_coverage", "claimed_head_lifetime_s", "claimed_member_lifetime_s")
TENURE = (
    "head_changes_per_s",
    "head_losses_per_head_min",
    "head_time_per_vehicle_s",
    "member_time_per_vehicle_s",
    "stability",
)
TRAFFIC = ("vehicles", "vehicles_measured", "mean_speed_m_per_s", "teleports")
STANDARD = (*HEADLINE, *CLAIMED, *TENURE, *TRAFFIC)

_TITLES = {
    "changes_per_vehicle_min": "Changes per vehicle-minute",
    "head_losses_per_head_min": "Head losses per head-minute",
    "head_changes_per_s": "Head changes per second",
    "isolated": "Isolated vehicles",
    "vehicles_measured": "Vehicles on the road",
    "range": "Range (m)",
    "max_speed": "Max speed (m/s)",
    "duration": "Duration (s)",
    "interval": "Interval (s)",
    "warmup": "Warm-up (s)",
    "tx_power": "Transmit power (dBm)",
    "jammer_power": "Jammer power (W)",
    "shadowing": "Shadowing (dB)",
    **{f"{name}_rate": f"{name.capitalize()} rate (1/s)" for name in ("beacon", "hello", "packet")},
    **{
        name: f"{name.replace('_', ' ').capitalize()} (s)"
        for name in ("report_period", "head_hold", "access_backoff", "recovery_window", "fail_at", "max_gap")
    },
}
_UNITS = {
    "m_per_s": "m/s",
    "bit_per_s": "bit/s",
    "kbit_per_s": "kbit/s",
    "per_s": "1/s",
    "kbps": "kbit/s",
    "s": "s",
    "ms": "ms",
    "m": "m",
    "j": "J",
    "mj": "mJ",
    "db": "dB",
    "dbm": "dBm",
}
_WITH_UNIT = re.compile(rf"(\w+?)_({'|'.join(_UNITS)})")
MISSING = "–"


def title(name: str) -> str:
    """A column's name in words: `head_lifetime_s` is `Head lifetime (s)`. Other names stay as given."""
    if name in _TITLES:
        return _TITLES[name]
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return name
    if rate := re.fullmatch(r"(\w+_bytes)_per_vehicle_s", name):
        return f"{title(rate[1])} per vehicle-second"
    if match := _WITH_UNIT.fullmatch(name):
        return f"{match[1].replace('_', ' ').capitalize()} ({_UNITS[match[2]]})"
    return name.replace("_", " ").capitalize()


def plain(value: object) -> str:
    """A setting's value, without Python's punctuation."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        return "; ".join(map(plain, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}={plain(each)}" for name, each in value.items())
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def facts(values: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, plain(value)) for name, value in values.items() if value not in (None, [], {})]


def file_name(path: object) -> str:
    """Without its folder, whichever system wrote the path. Text with no suffix is no path."""
    parsed = PureWindowsPath(plain(path))
    return parsed.name if re.fullmatch(r"\.[a-zA-Z]+", parsed.suffix) else plain(path)


def one_line(text: str) -> str:
    """Control characters and line breaks become spaces: no table cell or legend can hold them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def column_of_numbers(means: list[float], margins: list[float]) -> list[str]:
    """Each mean, with its margin if it has one. They share their decimals, so that the column lines up."""
    sizes = _ascending(
        [
            mean if math.isnan(margin) else abs(mean) + margin
            for mean, margin in zip(means, margins, strict=True)
        ]
    ) or [1.0]
    typical = statistics.median_low(sizes)
    # Three digits of the typical value, but only two of the typical margin; and at least one of the smallest.
    decimals = max(int(typical < 1000), _decimals_for(3, typical))
    if spreads := _ascending(margins):
        decimals = min(decimals, _decimals_for(2, statistics.median_low(spreads)))
    decimals = max(0, decimals, _decimals_for(1, sizes[0]))
    if not any(value % 1 for value in (*means, *margins) if math.isfinite(value)):
        decimals = 0
    form = ".2e" if decimals > 6 or sizes[-1] >= 1e9 else f"z.{decimals}f"
    return [
        MISSING
        if math.isnan(mean)
        else f"{mean:{form}}" + ("" if math.isnan(margin) else f" ± {margin:{form}}")
        for mean, margin in zip(means, margins, strict=True)
    ]


def _ascending(values: list[float]) -> list[float]:
    return sorted(abs(value) for value in values if math.isfinite(value) and value)


def _decimals_for(digits: int, size: float) -> int:
    return digits - 1 - math.floor(math.log10(size))
