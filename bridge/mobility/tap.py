"""Snapshots from a SUMO that is running, whoever steps it."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from bridge.errors import InputError
from bridge.mobility.participation import Participation
from bridge.mobility.readers import MOTION_GETTERS, SumoApi, is_libsumo, motion, reader_for, writer_for
from bridge.mobility.source import PARAMETER_PREFIX, Timing, Traffic, milliseconds
from bridge.outputs.overlay import Overlay
from bridge.outputs.write_back import WriteBack
from bridge.settings.run import RunSettings
from clustering.snapshot import Snapshot
from clustering.step import Outcome

_COLUMN_GETTERS = {"acceleration": "getAcceleration", "type": "getTypeID", "class": "getVehicleClass"}
_PARKED = 2  # A bit of SUMO's stop state.


class SumoTap(Traffic):
    """Call `before_step` and `after_step` around each step, and `snapshot` when an instant is due."""

    def __init__(
        self,
        api: SumoApi,
        settings: RunSettings,
        needs: Collection[str],
        warmup_s: float | None,
        duration_s: float | None,
        end_s: float = -1,
    ) -> None:
        simulation = api.simulation
        if simulation.getOption("mesosim") == "true":
            raise InputError("The mesoscopic model gives vehicles no true position. Switch mesosim off.")
        settings.refuse_missing_net()
        self.api, self.network = api, _network_of(api, settings.net)
        self.step_ms = milliseconds(simulation.getDeltaT())
        self.clock_ms = milliseconds(simulation.getTime())
        last_ms = milliseconds(end_s) if end_s >= 0 else None
        super().__init__(
            Timing.plan(settings.interval, warmup_s, duration_s, self.clock_ms, self.step_ms, last_ms)
        )
        self.next_instant_ms = self.clock_ms
        self.teleports = self.trips = 0
        self._participation, self._with_parked = Participation(settings), settings.parked
        self._takes_part = _Judged(self._judge)
        self._pulling_out: set[str] = set()
        self._columns = [
            name for name in needs if name in _COLUMN_GETTERS or name.startswith(PARAMETER_PREFIX)
        ]
        self._attach_readers(needs)
        self.kind = "libsumo" if is_libsumo(api) else "traci"
        self._write_back = WriteBack(writer_for(api), self.fleet) if settings.write_back else None
        self._overlay = Overlay(self.reader, settings.lines) if settings.gui else None
        self._on_road: Sequence[str] = ()

    def _attach_readers(self, needs: Collection[str]) -> None:
        getters = [*MOTION_GETTERS, *(_COLUMN_GETTERS[name] for name in needs if name in _COLUMN_GETTERS)]
        if "road" not in needs and "signals" not in needs:
            self.reader, self._roads = reader_for(self.api, getters), None
            return
        from bridge.mobility.road_reader import RoadReader

        if self.network is None:
            raise InputError("An engine needs the road ahead. Give SUMO's network with --net FILE.")
        self.reader = reader_for(self.api, [*getters, *RoadReader.GETTERS])
        self._roads = RoadReader(self.network, self.reader, "signals" in needs)

    @property
    def now_ms(self) -> int:
        """The time of the state in hand on the clock of SUMO's outputs, which is a step behind its own."""
        return self.clock_ms - self.step_ms

    def before_step(self) -> None:
        if self._overlay:
            self._overlay.draw(self.step_ms / 1000)

    def after_step(self) -> None:
        """Take in what happened in the step, or steps, that SUMO has just made."""
        simulation = self.api.simulation
        self.clock_ms = milliseconds(simulation.getTime())
        teleported, arrived = simulation.getStartingTeleportIDList(), simulation.getArrivedIDList()
        self.fleet.teleport(teleported)
        self.fleet.retire(arrived)
        self.teleports = (self.teleports or 0) + len(teleported)
        self.trips = (self.trips or 0) + simulation.getDepartedNumber()
        parking: Sequence[str] = ()
        if not self._with_parked:
            parking = simulation.getParkingStartingVehiclesIDList()
            # SUMO lists a vehicle when its stop is over, but it stays parked until there is a gap for it.
            self._pulling_out.update(simulation.getParkingEndingVehiclesIDList())
            self._pulling_out.difference_update(arrived)
        for vehicle in chain(arrived, parking, self._pulling_out):
            self._takes_part.pop(vehicle, None)

    def snapshot(self) -> Snapshot:
        self.next_instant_ms += self.timing.interval_ms
        self._on_road = self.reader.refresh()
        ids = list(filter(self._takes_part.__getitem__, self._on_road))
        columns = {name: self._column(name, ids) for name in self._columns}
        snapshot = self.fleet.snapshot(self.now_ms, ids, *motion(self.reader, ids), columns)
        return (
            dataclasses.replace(snapshot, road_ahead=self._roads.read(snapshot)) if self._roads else snapshot
        )

    def write_back(self, outcome: Outcome) -> None:
        if self._write_back:
            self._write_back.show(outcome, self._on_road, len(self._on_road) == len(outcome.view))
            if self._overlay:
                self._overlay.show(outcome, self._write_back.cluster)

    def _judge(self, vehicle: str) -> bool:
        if not self._with_parked and self.api.vehicle.getStopState(vehicle) & _PARKED:
            return False
        self._pulling_out.discard(vehicle)
        return self._participation.admits(vehicle, self.api.vehicle.getVehicleClass(vehicle))

    def _column(self, name: str, ids: list[str]) -> NDArray[Any]:
        if name == "acceleration":
            return self.reader.numbers(_COLUMN_GETTERS[name], ids)
        if name in _COLUMN_GETTERS:
            return np.fromiter(self.reader.texts(_COLUMN_GETTERS[name], ids), object, len(ids))
        key, vehicles = name.removeprefix(PARAMETER_PREFIX), self.api.vehicle
        values = (
            vehicles.getParameter(vehicle, key)
            or self.api.vehicletype.getParameter(vehicles.getTypeID(vehicle), key)
            for vehicle in ids
        )
        return np.fromiter(values, object, len(ids))


def _network_of(api: SumoApi, given: str | None) -> Path | None:
    """The network that the user names, else SUMO's own if it can be read from here."""
    name = given or api.simulation.getOption("net-file")
    return next((path.absolute() for path in (Path(name), Path(unquote(name))) if path.is_file()), None)


class _Judged(dict[str, bool]):
    """Asks about each vehicle once, so that filtering a step's ids costs one look-up each."""

    def __init__(self, judge: Callable[[str], bool]) -> None:
        self._judge = judge

    def __missing__(self, vehicle: str) -> bool:
        verdict = self[vehicle] = self._judge(vehicle)
        return verdict
