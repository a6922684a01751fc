"""Asking and changing many objects at once, in the fastest way on each of SUMO's two Python interfaces."""

import struct
from collections.abc import Mapping, Sequence
from itertools import repeat
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from clustering.arrays import Floats

SumoApi = Any
"""The `libsumo` module, the `traci` module or a traci connection: all have `vehicle`, `simulation`, ..."""
Colour = tuple[int, int, int, int]
POSITION = "vehicle_getPosition3D"
MOTION = (POSITION, "vehicle_getSpeed", "vehicle_getAngle")
OFF_THE_ROAD = -(2.0**30)
"""The speed of a vehicle that is teleporting."""
_MOTION_ROW = struct.Struct("5d")
FLOAT_GETTERS = frozenset(
    {*MOTION, "vehicle_getAcceleration", "vehicle_getLanePosition", "trafficlight_getNextSwitch"}
)


class Changes(NamedTuple):
    """What to write to vehicles. Each entry starts with the vehicle's id."""

    parameters: list[tuple[str, str, str]]
    colours: list[tuple[str, Colour]]


class Client(Protocol):
    """A getter is named by its domain and its method, as in `vehicle_getSpeed`."""

    api: SumoApi

    def ask(self, *getters: str) -> list[Any]:
        """The answer of each getter that takes no id."""

    def ask_each(self, ids: Sequence[str], *getters: str, key: str | None = None) -> list[Any]:
        """Each getter's answers for `ids`: an array for `FLOAT_GETTERS`, or else a list."""

    def motion(self, ids: Sequence[str]) -> Floats:
        """(N, 5) x, y, z, speed and angle."""

    def write(self, changes: Changes) -> None: ...

    def reshape(self, polygons: Mapping[str, Floats]) -> None:
        """Give each polygon its (P, 2) points."""


class InProcess:
    """For libsumo, where a call costs less than any subscription.

    It calls the compiled functions themselves, as their Python wrappers would add a third to each call.
    """

    def __init__(self, libsumo: ModuleType) -> None:
        self.api: SumoApi = libsumo
        self._compiled = libsumo._libsumo

    def ask(self, *getters: str) -> list[Any]:
        return [getattr(self._compiled, getter)() for getter in getters]

    def ask_each(self, ids: Sequence[str], *getters: str, key: str | None = None) -> list[Any]:
        return [self._column(getter, ids, key) for getter in getters]

    def motion(self, ids: Sequence[str]) -> Floats:
        position_of, speed_of, angle_of = (getattr(self._compiled, getter) for getter in MOTION)
        rows, pack = bytearray(), _MOTION_ROW.pack
        for vehicle in ids:  # One by one, and packed at once, so that the caches stay SUMO's.
            speed = speed_of(vehicle)
            x, y, z = (0.0, 0.0, 0.0) if speed == OFF_THE_ROAD else position_of(vehicle)
            rows += pack(x, y, z, speed, angle_of(vehicle))
        return np.frombuffer(rows, np.float64).reshape(-1, 5)

    def write(self, changes: Changes) -> None:
        for change in changes.parameters:
            self._compiled.vehicle_setParameter(*change)
        for recolouring in changes.colours:
            self._compiled.vehicle_setColor(*recolouring)

    def reshape(self, polygons: Mapping[str, Floats]) -> None:
        for name, points in polygons.items():
            self.api.polygon.setShape(name, points.tolist())

    def _column(self, getter: str, ids: Sequence[str], key: str | None) -> Any:
        function = getattr(self._compiled, getter)
        values = map(function, ids) if key is None else map(function, ids, repeat(key))
        return np.fromiter(values, np.float64, len(ids)) if getter in FLOAT_GETTERS else list(values)


def is_libsumo(api: SumoApi) -> bool:
    return hasattr(api, "_libsumo")


def client_for(api: SumoApi) -> Client:
    if is_libsumo(api):
        return InProcess(api)
    from bridge.mobility.live.wire import WireClient

    return WireClient(api)
