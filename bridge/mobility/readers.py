"""The fastest way to read every vehicle's state on each of SUMO's two Python interfaces."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from types import ModuleType
from typing import Any, Protocol

SumoApi = Any
"""The `libsumo` module, the `traci` module or a traci connection: all have `vehicle`, `simulation`, ..."""

# A vehicle getter's name, and the TraCI variable behind it.
_VARIABLES = {
    "getPosition3D": 0x39,
    "getSpeed": 0x40,
    "getAngle": 0x43,
    "getVehicleClass": 0x49,
    "getTypeID": 0x4F,
    "getLaneID": 0x51,
    "getRouteID": 0x53,
    "getLanePosition": 0x56,
    "getRouteIndex": 0x69,
    "getAcceleration": 0x72,
    "getStopState": 0xB5,
}
_VEHICLE_DOMAIN = 0xA4


class Reader(Protocol):
    """Reads one step's state of many vehicles."""

    api: SumoApi

    def refresh(self) -> Sequence[str]:
        """Take in the step that SUMO has just made, and give the ids of the vehicles on the road."""

    def read(self, getter: str, ids: Iterable[str]) -> Iterable[Any]:
        """`vehicle.<getter>(id)` for each id. The getter must be one that the reader was made for."""


class GetterReader:
    """For libsumo, where a call costs less than any subscription."""

    def __init__(self, libsumo: ModuleType) -> None:
        self.api: SumoApi = libsumo

    def refresh(self) -> Sequence[str]:
        ids: Sequence[str] = self.api.vehicle.getIDList()
        return ids

    def read(self, getter: str, ids: Iterable[str]) -> Iterable[Any]:
        # The compiled function itself: its Python wrapper would add a third to each call.
        return map(getattr(self.api._libsumo, f"vehicle_{getter}"), ids)


class SubscriptionReader:
    """For traci, where each call is a round trip: one subscription brings the whole network with the step."""

    def __init__(self, api: SumoApi, getters: Iterable[str]) -> None:
        self.api = api
        self._state: dict[str, dict[int, Any]] = {}
        api.simulation.subscribeContext(
            "", _VEHICLE_DOMAIN, 0, sorted({_VARIABLES[name] for name in getters})
        )

    def refresh(self) -> Sequence[str]:
        self._state = self.api.simulation.getContextSubscriptionResults("") or {}
        return list(self._state)

    def read(self, getter: str, ids: Iterable[str]) -> Iterable[Any]:
        return map(itemgetter(_VARIABLES[getter]), map(self._state.__getitem__, ids))


def reader_for(api: SumoApi, getters: Iterable[str]) -> Reader:
    return GetterReader(api) if hasattr(api, "_libsumo") else SubscriptionReader(api, getters)
