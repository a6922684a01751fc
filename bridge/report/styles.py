"""A colour, a marker and a line style for each engine."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridge.report.wording import one_line

_Look = tuple[str, str, Any]

CENTRALISED_MARK = "†"
CENTRALISED_NOTE = f"{CENTRALISED_MARK} Centralised: sees every vehicle, not only its neighbours."

# Okabe and Ito's palette without its yellow, then those of Paul Tol's that are unlike any of them.
_BUILT_IN_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_OTHER_COLOURS = ("#332288", "#882255", "#661100", "#999933", "#AA4499", "#888888", "#CC6677")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*")
_DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.5, 1.5)))
# A row goes through the colours once. Of two that meet in a result, the earlier keeps its colour.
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
    """The look follows from the label, but a shared colour gives way to a spare one while there is any."""
    built_in = [label for label in _BUILT_IN if label in centralised]
    own = {label: _own_look(label) for label in (*built_in, *sorted(centralised.keys() - built_in))}
    in_use = {colour for colour, _, _ in own.values()}
    spare = [colour for colour in (*_BUILT_IN_COLOURS, *_OTHER_COLOURS) if colour not in in_use]
    looks: dict[str, _Look] = {}
    for label, (colour, marker, dashes) in own.items():
        if spare and any(look[0] == colour for look in looks.values()):
            colour = spare.pop(0)
        taken = {look[1] for look in looks.values() if look[0] == colour}
        looks[label] = (
            colour,
            next((each for each in (marker, *_MARKERS) if each not in taken), marker),
            dashes,
        )
    return {
        label: Style(label, (rename or {}).get(label, label), flag, *looks[label])
        for label, flag in centralised.items()
    }


def _own_look(label: str) -> _Look:
    """The three lengths are coprime, so counting on goes through every combination."""
    colours = _BUILT_IN_COLOURS if label in _BUILT_IN else _OTHER_COLOURS
    number = _BUILT_IN.index(label) if label in _BUILT_IN else zlib.crc32(label.encode())
    return colours[number % len(colours)], _MARKERS[number % len(_MARKERS)], _DASHES[number % len(_DASHES)]
