"""From SUMO's readings to snapshots, and from an engine's claim to changes."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from bridge.mobility.conventions import velocity_and_heading
from bridge.mobility.live.clients import Changes, Client
from bridge.mobility.live.probe import COLUMN_GETTERS, Facts, Reading, Request, Tally
from bridge.mobility.participation import Participation
from bridge.mobility.source import PARAMETER_PREFIX, Traffic
from bridge.outputs.overlay import Overlay
from bridge.outputs.write_back import WriteBack
from bridge.settings.run import RunSettings
from clustering.errors import InputError
from clustering.snapshot import Snapshot
from clustering.step import Outcome

_PLACE = "place in the reading"


def request_for(
    settings: RunSettings, needs: Collection[str], warmup_s: float | None, duration_s: float | None
) -> Request:
    settings.refuse_missing_net()
    return Request(
        settings.interval,
        warmup_s,
        duration_s,
        Participation(settings),
        settings.parked,
        shared=True,
        columns=[name for name in needs if name in COLUMN_GETTERS],
        parameters=[
            name.removeprefix(PARAMETER_PREFIX) for name in needs if name.startswith(PARAMETER_PREFIX)
        ],
        road="road" in needs or "signals" in needs,
        signals="signals" in needs,
    )


class SumoTap(Traffic):
    """It hands its changes to `write`. The GUI's overlay needs a `client` that is in step with the run."""

    def __init__(
        self,
        settings: RunSettings,
        request: Request,
        facts: Facts,
        write: Callable[[Changes], None],
        client: Client | None,
    ) -> None:
        super().__init__(facts.timing)
        self.kind, self.network = facts.interface, _readable(settings.net or facts.net_file)
        self.count(Tally())
        self._columns = [*request.columns, *(PARAMETER_PREFIX + key for key in request.parameters)]
        self._roads = None
        if request.road:
            from bridge.mobility.live.road_reader import RoadReader

            if self.network is None:
                raise InputError("An engine needs the road ahead. Give SUMO's network with --net FILE.")
            self._roads = RoadReader(self.network, facts.signal_ids)
        self._write, self._write_back = write, WriteBack(self.fleet) if settings.write_back else None
        self.overlay = Overlay(client, settings.lines) if client and settings.gui else None
        self._withdrawn: Sequence[str] = ()

    def count(self, tally: Tally) -> None:
        self.teleports, self.trips = tally

    def snapshot(self, reading: Reading) -> Snapshot:
        self.count(reading.tally)
        self.fleet.teleport(reading.teleported)
        self.fleet.retire(reading.arrived)
        self._withdrawn = reading.withdrawn
        columns = {
            name: values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
            for name, values in zip(self._columns, reading.columns, strict=True)
        }
        if self._roads:
            columns[_PLACE] = np.arange(len(reading.ids))
        motion = velocity_and_heading(reading.motion[:, 3], reading.motion[:, 4])
        snapshot = self.fleet.snapshot(reading.time_ms, reading.ids, reading.motion[:, :3], *motion, columns)
        if self._roads is None:
            return snapshot
        columns = dict(snapshot.columns)
        road_ahead = self._roads.read(snapshot, reading, columns.pop(_PLACE))
        return dataclasses.replace(snapshot, columns=columns, road_ahead=road_ahead)

    def write_back(self, outcome: Outcome) -> None:
        if self._write_back:
            self._write(self._write_back.changes(outcome, self._withdrawn))
            if self.overlay:
                self.overlay.show(outcome, self._write_back.cluster)


def _readable(name: str) -> Path | None:
    """SUMO's network may lie where it cannot be read from here."""
    return next((path.absolute() for path in (Path(name), Path(unquote(name))) if path.is_file()), None)
