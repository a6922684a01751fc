"""Reading and writing many vehicles at once, in the fastest way on each of SUMO's two Python interfaces."""

from collections.abc import Iterable, Sequence
from itertools import chain
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from bridge.mobility.conventions import velocity_and_heading
from clustering.arrays import Floats

SumoApi = Any
"""The `libsumo` module, the `traci` module or a traci connection: all have `vehicle`, `simulation`, ..."""
Colour = tuple[int, int, int, int]
MOTION_GETTERS = ("getPosition3D", "getSpeed", "getAngle")


class Reader(Protocol):
    """One step's state of many vehicles. A getter is the name of one of `api.vehicle`'s."""

    api: SumoApi

    def refresh(self) -> Sequence[str]:
        """Take in the step that SUMO has just made, and give the ids of the vehicles on the road."""

    def numbers(self, getter: str, ids: Sequence[str]) -> Floats:
        """(N,), or (N, 3) for `getPosition3D`."""

    def texts(self, getter: str, ids: Sequence[str]) -> Iterable[str]: ...


class Writer(Protocol):
    """Changes to vehicles, which are sure to have reached SUMO only after `flush`."""

    def set_parameter(self, vehicle: str, key: str, value: str, /) -> None: ...

    def set_colour(self, vehicle: str, colour: Colour, /) -> None: ...

    def flush(self) -> None: ...


class InProcess:
    """For libsumo, where a call costs less than any subscription.

    It calls the compiled functions themselves, as their Python wrappers would add a third to each call.
    """

    def __init__(self, libsumo: ModuleType) -> None:
        self.api: SumoApi = libsumo
        self._compiled = libsumo._libsumo
        self.set_parameter = self._compiled.vehicle_setParameter
        self.set_colour = self._compiled.vehicle_setColor

    def refresh(self) -> Sequence[str]:
        ids: Sequence[str] = self._compiled.vehicle_getIDList()
        return ids

    def numbers(self, getter: str, ids: Sequence[str]) -> Floats:
        values = map(getattr(self._compiled, f"vehicle_{getter}"), ids)
        if getter == "getPosition3D":
            return np.fromiter(chain.from_iterable(values), np.float64, 3 * len(ids)).reshape(-1, 3)
        return np.fromiter(values, np.float64, len(ids))

    def texts(self, getter: str, ids: Sequence[str]) -> Iterable[str]:
        return map(getattr(self._compiled, f"vehicle_{getter}"), ids)

    def flush(self) -> None:
        """Nothing waits."""


def motion(reader: Reader, ids: Sequence[str]) -> tuple[Floats, Floats, Floats]:
    """Position, velocity and heading, from the `MOTION_GETTERS`."""
    position, speed, angle = (reader.numbers(getter, ids) for getter in MOTION_GETTERS)
    return position, *velocity_and_heading(speed, angle)


def is_libsumo(api: SumoApi) -> bool:
    return hasattr(api, "_libsumo")


def reader_for(api: SumoApi, getters: Iterable[str]) -> Reader:
    """A reader that can be asked for these getters."""
    if is_libsumo(api):
        return InProcess(api)
    from bridge.mobility.wire import WireReader

    return WireReader(api, getters)


def writer_for(api: SumoApi) -> Writer:
    if is_libsumo(api):
        return InProcess(api)
    from bridge.mobility.wire import WireWriter

    return WireWriter(api)
