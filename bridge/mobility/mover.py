"""What the synthetic movers have in common."""

from collections.abc import Collection

import numpy as np

from bridge.mobility.participation import Participation
from bridge.mobility.source import Source
from bridge.mobility.timing import Timing
from bridge.settings.run import RunSettings
from clustering.errors import InputError
from clustering.options import split_spec


class Mover(Source):
    """A fixed population with no roads. `ids` are those of its `vehicles` that take part, in key order."""

    kind = "synthetic"
    range_m = 300.0

    def __init__(self, settings: RunSettings, needs: Collection[str], timing: Timing, vehicles: int) -> None:
        if needs:
            raise InputError(
                f"{split_spec(settings.scenario)[0]} has no {', '.join(sorted(needs))}, which an engine "
                "needs. Use a SUMO scenario, or a form of the engine that does without."
            )
        super().__init__(timing)
        assert timing.end_ms is not None
        self.instants_ms = range(timing.begin_ms, timing.end_ms, timing.interval_ms)
        names = [f"n{number:05}" for number in range(vehicles)]
        self.taking_part = np.flatnonzero(list(map(Participation(settings).admits, names)))
        self.ids = [names[number] for number in self.taking_part]
