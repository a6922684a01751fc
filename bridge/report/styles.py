"""A colour, a marker and a line style for each engine, the same in every report."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridge.report.wording import one_line

CENTRALISED_MARK = "†"
CENTRALISED_NOTE = f"{CENTRALISED_MARK} Centralised: sees every vehicle, not only its neighbours."

# Okabe and Ito's palette without its yellow, then those of Paul Tol's that are unlike any of them.
_BUILT_IN_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_OTHER_COLOURS = ("#332288", "#882255", "#661100", "#999933", "#AA4499", "#888888", "#CC6677")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*")
_DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.5, 1.5)))
# A row goes through the colours once, and engines that are often compared differ in theirs.
# Only ever append: a name's place is its look in figures that have been published.
_BUILT_IN = (
    *("sdpc", "ethgsc", "lowest-id", "highest-degree", "mobic", "random", "wca"),
    *("cwca", "dbscan", "adaptive-kmeans", "vmasc", "aprove", "dbscan-ssa", "kmeans"),
    *("ecfsa", "fixed-kmeans", "gapc-like", "cvoeg-like", "jcv-like", "pmc-like", "direct"),
    *("iwca-like", "foresight"),
)


@dataclass(frozen=True)
class Style:
    label: str
    shown: str
    """The label, or what the user renamed it to."""
    centralised: bool
    colour: str
    marker: str
    dashes: Any

    @property
    def name(self) -> str:
        return one_line(self.shown) + (f" {CENTRALISED_MARK}" if self.centralised else "")

    @property
    def line(self) -> dict[str, Any]:
        """Arguments for matplotlib's `plot`."""
        size = 7 if self.marker == "*" else 4 if self.marker in "sD" else 5
        return {"color": self.colour, "marker": self.marker, "linestyle": self.dashes, "markersize": size}

    @property
    def point(self) -> dict[str, Any]:
        return {**self.line, "linestyle": "none", "markersize": 1.25 * self.line["markersize"]}


def styles_of(centralised: Mapping[str, bool], rename: Mapping[str, str] | None = None) -> dict[str, Style]:
    """The look follows from the label alone, unless two labels would share both colour and marker."""
    looks: dict[str, tuple[str, str, Any]] = {}
    for label in sorted(centralised):
        built_in = label in _BUILT_IN
        colours = _BUILT_IN_COLOURS if built_in else _OTHER_COLOURS
        first = _BUILT_IN.index(label) if built_in else zlib.crc32(label.encode(errors="replace"))
        taken = {look[:2] for look in looks.values()}
        # The three lengths are coprime, so counting on goes through every combination.
        candidates = [
            (colours[number % len(colours)], _MARKERS[number % len(_MARKERS)], _DASHES[number % len(_DASHES)])
            for number in range(first, first + len(colours) * len(_MARKERS))
        ]
        looks[label] = next((look for look in candidates if look[:2] not in taken), candidates[0])
    return {
        label: Style(label, (rename or {}).get(label, label), flag, *looks[label])
        for label, flag in centralised.items()
    }
