"""Times as SUMO and loggers write them."""

import re

CLOCK_TIME = re.compile(r"(?:\d+:)?\d+:[0-5]\d:[0-5]\d(?:[.,]\d+)?")


def clock_seconds(text: str) -> float:
    """From plain seconds, `hour:minute:second` or SUMO's `day:hour:minute:second`."""
    if not CLOCK_TIME.fullmatch(text):
        return float(text)
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86_400), strict=False))
