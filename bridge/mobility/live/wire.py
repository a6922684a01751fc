"""Bulk reads and writes over a traci connection, each in one message.

traci makes a round trip per call and decodes answers value by value, which together cost more than SUMO's
step. So these messages are packed and unpacked here, and only their sending is left to traci. SUMO answers
such a batch in a third of the time that it needs for a context subscription.
"""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import traci
from traci import constants as tc

from bridge.mobility.live.clients import FLOAT_GETTERS, MOTION, POSITION, Changes, SumoApi
from clustering.arrays import Floats, Ints

_VARIABLES = {
    "simulation_getTime": tc.VAR_TIME,
    "simulation_getDepartedIDList": tc.VAR_DEPARTED_VEHICLES_IDS,
    "simulation_getArrivedIDList": tc.VAR_ARRIVED_VEHICLES_IDS,
    "simulation_getStartingTeleportIDList": tc.VAR_TELEPORT_STARTING_VEHICLES_IDS,
    "simulation_getParkingStartingVehiclesIDList": tc.VAR_PARKING_STARTING_VEHICLES_IDS,
    "simulation_getParkingEndingVehiclesIDList": tc.VAR_PARKING_ENDING_VEHICLES_IDS,
    "trafficlight_getIDList": tc.TRACI_ID_LIST,
    "trafficlight_getProgram": tc.TL_CURRENT_PROGRAM,
    "trafficlight_getPhase": tc.TL_CURRENT_PHASE,
    "trafficlight_getRedYellowGreenState": tc.TL_RED_YELLOW_GREEN_STATE,
    "trafficlight_getNextSwitch": tc.TL_NEXT_SWITCH,
    "vehicle_getIDList": tc.TRACI_ID_LIST,
    "vehicle_getTeleportingIDList": tc.VAR_TELEPORTING_LIST,
    "vehicle_getPosition3D": tc.VAR_POSITION3D,
    "vehicle_getSpeed": tc.VAR_SPEED,
    "vehicle_getAngle": tc.VAR_ANGLE,
    "vehicle_getAcceleration": tc.VAR_ACCELERATION,
    "vehicle_getVehicleClass": tc.VAR_VEHICLECLASS,
    "vehicle_getTypeID": tc.VAR_TYPE,
    "vehicle_getStopState": tc.VAR_STOPSTATE,
    "vehicle_getLaneID": tc.VAR_LANE_ID,
    "vehicle_getLanePosition": tc.VAR_LANEPOSITION,
    "vehicle_getRoute": tc.VAR_EDGES,
    "vehicle_getRouteID": tc.VAR_ROUTE_ID,
    "vehicle_getRouteIndex": tc.VAR_ROUTE_INDEX,
    "vehicle_getParameter": tc.VAR_PARAMETER,
    "vehicletype_getParameter": tc.VAR_PARAMETER,
}
_COMMANDS = {
    "simulation": tc.CMD_GET_SIM_VARIABLE,
    "trafficlight": tc.CMD_GET_TL_VARIABLE,
    "vehicle": tc.CMD_GET_VEHICLE_VARIABLE,
    "vehicletype": tc.CMD_GET_VEHICLETYPE_VARIABLE,
}
_HEADER = struct.Struct("!BiBBi")  # 0 for "a long length follows", the length, command, variable, id length.
_COMMAND_AT, _VARIABLE_AT = 5, 6
_INTEGER, _DOUBLE = struct.Struct("!i"), struct.Struct("!d")
_PLAIN_OK = 7  # The length of a status that has nothing to say.
_RESPONSE_HEAD = 7  # Command, variable, id length and type.
_LONG_RESPONSE = 254  # From this size on, its length takes five bytes instead of one.


class WireClient:
    def __init__(self, api: SumoApi) -> None:
        self.api = api

    def ask(self, *getters: str) -> list[Any]:
        message = self._send(b"".join(_command(*_codes(getter), "") for getter in getters))
        return [_value(message, at) for at in _answer_bounds(message, len(getters))[:-1]]

    def ask_each(self, ids: Sequence[str], *getters: str, key: str | None = None) -> list[Any]:
        if not (ids and getters):
            return [_column(getter, b"", np.zeros(1, np.int64)) for getter in getters]
        commands = (
            [*map(_blank_command, ids)]
            if key is None
            else [_command(0, 0, name, _string(key)) for name in ids]
        )
        sizes = np.fromiter(map(len, commands), np.int64, len(ids))
        starts = np.cumsum(sizes) - sizes
        request = np.empty((len(getters), sizes.sum()), np.uint8)
        request[:] = np.frombuffer(b"".join(commands), np.uint8)
        for row, getter in zip(request, getters, strict=True):
            row[starts + _COMMAND_AT], row[starts + _VARIABLE_AT] = _codes(getter)
        message = self._send(request.tobytes())
        if key is None and FLOAT_GETTERS.issuperset(getters):
            bounds = _number_bounds(message, sizes - _HEADER.size, getters)
        else:
            bounds = np.array(_answer_bounds(message, len(getters) * len(ids)))
        return [
            _column(getter, message, bounds[number * len(ids) : (number + 1) * len(ids) + 1])
            for number, getter in enumerate(getters)
        ]

    def motion(self, ids: Sequence[str]) -> Floats:
        return np.column_stack(self.ask_each(ids, *MOTION))

    def write(self, changes: Changes) -> None:
        commands = [
            _command(tc.CMD_SET_VEHICLE_VARIABLE, tc.VAR_PARAMETER, vehicle, _parameter(key, value))
            for vehicle, key, value in changes.parameters
        ] + [
            _command(tc.CMD_SET_VEHICLE_VARIABLE, tc.VAR_COLOR, vehicle, bytes((tc.TYPE_COLOR, *colour)))
            for vehicle, colour in changes.colours
        ]
        self._set(commands)

    def reshape(self, polygons: Mapping[str, Floats]) -> None:
        command = tc.CMD_SET_POLYGON_VARIABLE
        self._set(
            [_command(command, tc.VAR_SHAPE, name, _shape(points)) for name, points in polygons.items()]
        )

    def _set(self, commands: list[bytes]) -> None:
        statuses = self._send(b"".join(commands))
        for at in range(0, len(statuses), _PLAIN_OK):
            if statuses[at] != _PLAIN_OK:
                raise _refusal(statuses, at)

    def _send(self, commands: bytes) -> bytes:
        if not commands:
            return b""
        connection = self.api.vehicle._connection
        with connection._lock:
            connection._string = commands
            answer: bytes = connection._sendExact()._content
        return answer


def _codes(getter: str) -> tuple[int, int]:
    return _COMMANDS[getter.partition("_")[0]], _VARIABLES[getter]


def _command(command: int, variable: int, name: str, argument: bytes = b"") -> bytes:
    encoded = name.encode()
    size = _HEADER.size + len(encoded) + len(argument)
    return _HEADER.pack(0, size, command, variable, len(encoded)) + encoded + argument


@lru_cache(maxsize=2**15)
def _blank_command(name: str) -> bytes:
    return _command(0, 0, name)


def _string(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack("!Bi", tc.TYPE_STRING, len(encoded)) + encoded


@lru_cache(maxsize=4096)
def _parameter(key: str, value: str) -> bytes:
    return struct.pack("!Bi", tc.TYPE_COMPOUND, 2) + _string(key) + _string(value)


def _shape(points: Floats) -> bytes:
    return struct.pack("!BBi", tc.TYPE_POLYGON, 0, len(points)) + points.astype(">f8").tobytes()


def _answer_bounds(message: bytes, count: int) -> list[int]:
    """Where each answer begins, and the last one ends. An answer is a status, a length and a response."""
    bounds, at = [0], 0
    for _ in range(count):
        if message[at] != _PLAIN_OK:
            raise _refusal(message, at)
        at += _PLAIN_OK
        at += message[at] or _INTEGER.unpack_from(message, at + 1)[0]
        bounds.append(at)
    return bounds


def _number_bounds(message: bytes, id_sizes: Ints, getters: Sequence[str]) -> Ints:
    """The same without a loop: the length of an answer that is a number follows from its id's."""
    response = np.add.outer([_RESPONSE_HEAD + _width(getter) for getter in getters], id_sizes).ravel()
    bounds = np.append(0, np.cumsum(_PLAIN_OK + response + np.where(response < _LONG_RESPONSE, 1, 5)))
    refused = np.frombuffer(message, np.uint8).take(bounds[:-1], mode="clip") != _PLAIN_OK
    if refused.any():
        raise _refusal(message, bounds[refused.argmax()])
    return bounds


def _width(getter: str) -> int:
    return _DOUBLE.size * (3 if getter == POSITION else 1)


def _refusal(message: bytes, status_at: int) -> Exception:
    refusal: Exception = traci.TraCIException(_texts(message, status_at + 3, 1)[0])
    return refusal


def _column(getter: str, message: bytes, bounds: Ints) -> Any:
    if getter not in FLOAT_GETTERS:
        return [_value(message, at) for at in bounds[:-1].tolist()]
    width = _width(getter)
    at_each_byte = np.ndarray(max(0, len(message) - width + 1), f"V{width}", message, strides=1)
    values = at_each_byte[bounds[1:] - width].view(">f8").astype(np.float64)
    return values.reshape(-1, 3) if getter == POSITION else values


def _value(message: bytes, at: int) -> Any:
    """A response holds its length, the command, the variable, the object's id, a type and the value."""
    at += _PLAIN_OK + (3 if message[at + _PLAIN_OK] else 7)
    at += 5 + _INTEGER.unpack_from(message, at)[0]
    kind = message[at - 1]
    if kind == tc.TYPE_DOUBLE:
        return _DOUBLE.unpack_from(message, at)[0]
    (number,) = _INTEGER.unpack_from(message, at)
    if kind == tc.TYPE_STRING:
        return message[at + 4 : at + 4 + number].decode()
    return number if kind == tc.TYPE_INTEGER else _texts(message, at + 4, number)


def _texts(message: bytes, at: int, count: int) -> list[str]:
    texts = []
    for _ in range(count):
        start = at + 4
        at = start + _INTEGER.unpack_from(message, at)[0]
        texts.append(message[start:at].decode())
    return texts
