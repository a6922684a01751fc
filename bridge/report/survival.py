"""How long spells last, when the measured window cuts some of them."""

from dataclasses import dataclass

import numpy as np

from clustering.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Survival:
    """`share[i]` of the spells last longer than `time_s[i]`. The curve stops where nothing more is known."""

    time_s: Floats
    share: Floats

    @property
    def median_s(self) -> float:
        """NaN if more than half outlast the curve."""
        reached = self.time_s[self.share <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else np.nan


def kaplan_meier(length_s: Floats, cut_at_end: Bools) -> Survival:
    """Of spells that began inside the window.

    A spell that is cut at length L was not looked at after its last instant. So it is known to have outlasted
    every shorter length, but is not among those seen to end, or to go on, at L.
    """
    times, index = np.unique(np.round(length_s, 3), return_inverse=True)
    ended = np.bincount(index[~cut_at_end], minlength=len(times))
    longer = len(index) - np.cumsum(np.bincount(index, minlength=len(times)))
    share = np.cumprod(1 - ended / np.maximum(ended + longer, 1))
    return Survival(np.append(0.0, times), np.append(1.0, share))
