"""Bulk reads and writes over a traci connection, each in one message.

traci makes a round trip per change and decodes answers value by value, which together cost more than SUMO's
step. So these messages are packed and unpacked here, and only their sending is left to traci.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from traci import constants as tc

from bridge.mobility.readers import Colour, SumoApi
from clustering.arrays import Floats, Ints, kernel

_VARIABLES = {
    "getPosition3D": tc.VAR_POSITION3D,
    "getSpeed": tc.VAR_SPEED,
    "getAngle": tc.VAR_ANGLE,
    "getAcceleration": tc.VAR_ACCELERATION,
    "getVehicleClass": tc.VAR_VEHICLECLASS,
    "getTypeID": tc.VAR_TYPE,
    "getLaneID": tc.VAR_LANE_ID,
    "getLanePosition": tc.VAR_LANEPOSITION,
    "getRouteID": tc.VAR_ROUTE_ID,
    "getRouteIndex": tc.VAR_ROUTE_INDEX,
}
_STRING, _INTEGER, _POSITION = tc.TYPE_STRING, tc.TYPE_INTEGER, tc.POSITION_3D
Bytes = NDArray[np.uint8]


class WireReader:
    """Asks for the whole network by a context subscription that ends as it begins, so it is answered once."""

    def __init__(self, api: SumoApi, getters: Iterable[str]) -> None:
        self.api = api
        self._getters = list(dict.fromkeys(getters))
        self._message: Bytes = np.empty(0, np.uint8)
        self._offsets: Ints = np.empty((0, 1 + len(self._getters)), np.int64)
        self._time = -1.0
        self._on_road: list[str] = []
        self._row_of: dict[str, int] = {}
        self._asked: tuple[Sequence[str], Ints] | None = None

    def refresh(self) -> Sequence[str]:
        now = self.api.simulation.getTime()
        if now == self._time:
            return self._on_road
        variables = [_VARIABLES[getter] for getter in self._getters]
        request = (tc.CMD_GET_VEHICLE_VARIABLE, 0, len(variables), *variables)
        answer = self.api.vehicle._connection._sendCmd(
            tc.CMD_SUBSCRIBE_SIM_CONTEXT, (now, now), "", "uDu" + "u" * len(variables), *request
        )
        answer.readLength()
        *_, count = answer.read("!BiBBi")  # The command, an empty id, the domain, variables and vehicles.
        self._message = np.frombuffer(answer._content, np.uint8)
        self._offsets = _find_values(self._message, answer._pos, count, len(variables))
        self._time, self._asked = now, None
        self._on_road = self._strings(self._offsets[:, 0].copy())
        self._row_of = dict(zip(self._on_road, range(count), strict=True))
        return self._on_road

    def numbers(self, getter: str, ids: Sequence[str]) -> Floats:
        offsets = self._offsets_of(getter, ids)
        kind, width = (
            (">i4", 4) if getter == "getRouteIndex" else (">f8", 24 if getter == "getPosition3D" else 8)
        )
        values = _gather(self._message, offsets, width).view(kind).astype(np.float64)
        return values.reshape(-1, 3) if getter == "getPosition3D" else values

    def texts(self, getter: str, ids: Sequence[str]) -> Iterable[str]:
        return self._strings(self._offsets_of(getter, ids))

    def _offsets_of(self, getter: str, ids: Sequence[str]) -> Ints:
        if self._asked is None or self._asked[0] is not ids:
            self._asked = ids, np.fromiter(map(self._row_of.__getitem__, ids), np.int64, len(ids))
        return np.take(self._offsets[:, 1 + self._getters.index(getter)], self._asked[1])

    def _strings(self, offsets: Ints) -> list[str]:
        return _join_strings(self._message, offsets).tobytes().decode().split("\0")[:-1]


class WireWriter:
    def __init__(self, api: SumoApi) -> None:
        self._api = api
        self._commands: list[bytes] = []

    def set_parameter(self, vehicle: str, key: str, value: str, /) -> None:
        self._set(tc.VAR_PARAMETER, vehicle, _parameter(key, value))

    def set_colour(self, vehicle: str, colour: Colour, /) -> None:
        self._set(tc.VAR_COLOR, vehicle, bytes((tc.TYPE_COLOR, *colour)))

    def flush(self) -> None:
        if self._commands:
            connection = self._api.vehicle._connection
            commands, self._commands = self._commands, []
            with connection._lock:
                connection._string += b"".join(commands)
                connection._queue += [tc.CMD_SET_VEHICLE_VARIABLE] * len(commands)
                connection._sendExact()

    def _set(self, variable: int, vehicle: str, value: bytes) -> None:
        name = vehicle.encode()
        size = 11 + len(name) + len(value)
        self._commands.append(
            _HEADER.pack(0, size, tc.CMD_SET_VEHICLE_VARIABLE, variable, len(name)) + name + value
        )


_HEADER = struct.Struct("!BiBBi")  # 0 for "a long length follows", the length, command, variable, id length.


@lru_cache(maxsize=4096)
def _parameter(key: str, value: str) -> bytes:
    strings = (struct.pack("!Bi", _STRING, len(text)) + text for text in (key.encode(), value.encode()))
    return struct.pack("!Bi", tc.TYPE_COMPOUND, 2) + b"".join(strings)


@kernel
def _length_at(message: Bytes, at: int) -> int:
    length = 0
    for byte in range(4):
        length = length << 8 | message[at + byte]
    return length


@kernel
def _find_values(message: Bytes, at: int, vehicles: int, variables: int) -> Ints:
    """Where each vehicle's id and values begin. A value follows its variable, a status and its type."""
    offsets = np.empty((vehicles, 1 + variables), np.int64)
    for vehicle in range(vehicles):
        kind = _STRING
        for column in range(1 + variables):
            if column:
                kind, at = message[at + 2], at + 3
            offsets[vehicle, column] = at
            if kind == _STRING:
                at += 4 + _length_at(message, at)
            else:
                at += 4 if kind == _INTEGER else 24 if kind == _POSITION else 8
    return offsets


@kernel
def _gather(message: Bytes, offsets: Ints, width: int) -> Bytes:
    gathered = np.empty(len(offsets) * width, np.uint8)
    for index in range(len(offsets)):
        for byte in range(width):
            gathered[index * width + byte] = message[offsets[index] + byte]
    return gathered


@kernel
def _join_strings(message: Bytes, offsets: Ints) -> Bytes:
    """Each string, and a NUL after it."""
    joined = np.zeros(len(message), np.uint8)
    size = 0
    for at in offsets:
        for byte in range(_length_at(message, at)):
            joined[size] = message[at + 4 + byte]
            size += 1
        size += 1
    return joined[:size]
