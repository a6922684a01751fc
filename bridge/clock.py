"""Times as SUMO and loggers write them."""

import re

EPOCH_S = (1e8, 4.2e9)  # The years 1973 to 2103.
CLOCK_TIME = re.compile(r"(?:\d+:)?\d+:[0-5]\d:[0-5]\d(?:[.,]\d+)?")


def clock_seconds(text: str) -> float:
    """From plain seconds, `hour:minute:second` or SUMO's `day:hour:minute:second`."""
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86_400), strict=False))
