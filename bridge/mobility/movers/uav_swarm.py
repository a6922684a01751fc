"""`uav-swarm`: fixed-wing aircraft in a cube, as in Table 1 of the CWCA paper."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from pydantic import Field

from bridge.mobility.mover import Mover
from bridge.mobility.timing import Timing
from bridge.settings.run import RunSettings
from clustering.arrays import Floats
from clustering.options import Options
from clustering.seeds import stream
from clustering.snapshot import Snapshot
from clustering.view import AIRBORNE

_NODES, _DURATION_S = 200, 200.0
_MAX_SPEED, _SLOWEST_SHARE, _ACCELERATION = 30.0, 2 / 3, (5.0, 10.0)
_STEP_MS = 100


class Airspace(Options):
    side: float = Field(default=1000, ge=100, le=100_000, description="Metres.")
    groups: int | None = Field(
        default=None, ge=1, le=100_000, description="Flights that share waypoints. Default: each flies alone."
    )
    spread: float = Field(default=100, ge=0, le=10_000, description="Most metres off a flight's waypoint.")
    leg: float = Field(default=30, ge=0.1, le=1e6, description="Seconds between waypoints.")


class UavSwarm(Mover):
    """Each keeps its speed, and turns towards a waypoint as hard as it can. The paper gives no paths."""

    def __init__(self, settings: RunSettings, airspace: Airspace, needs: Collection[str]) -> None:
        count = settings.vehicles or _NODES
        timing = Timing.plan(settings.interval, settings.warmup, settings.duration or _DURATION_S)
        super().__init__(settings, needs, timing, count)
        self._airspace, self._rng = airspace, stream(settings.seed, "uav-swarm")
        rng, flights = self._rng, min(airspace.groups or count, count)
        self._speed = rng.uniform(_SLOWEST_SHARE, 1, (count, 1)) * (settings.max_speed or _MAX_SPEED)
        self._most_turn = rng.uniform(*_ACCELERATION, (count, 1)) / self._speed * _STEP_MS / 1000
        self._flight = np.arange(count) % flights
        offset = _unit(rng.normal(size=(count, 3))) * np.cbrt(rng.random((count, 1)))
        self._offset = offset * (airspace.spread if airspace.groups else 0)
        self._position = np.clip(self._points(flights)[self._flight] + self._offset, 0, airspace.side)
        self._direction = _unit(rng.normal(size=(flights, 3)))[self._flight]
        self._waypoint, self._next_leg_s = self._points(flights), rng.uniform(0, airspace.leg, flights)

    def snapshots(self) -> Iterator[Snapshot]:
        flown_ms, airborne = 0, {AIRBORNE: np.ones(len(self.ids), np.bool_)}
        for time_ms in self.instants_ms:
            while flown_ms + _STEP_MS <= time_ms:  # A step of its own, so paths are the same at any interval.
                flown_ms += _STEP_MS
                self._fly(flown_ms / 1000)
            velocity = (self._direction * self._speed)[self.taking_part]
            position = self._position[self.taking_part] + velocity * (time_ms - flown_ms) / 1000
            yield self.fleet.snapshot(time_ms, self.ids, position, velocity, columns=airborne)

    def _fly(self, now_s: float) -> None:
        side, ahead = self._airspace.side, self._direction
        position = self._position + ahead * self._speed * _STEP_MS / 1000
        # One that could not turn in time rebounds from the cube's face.
        ahead = np.where((position < 0) | (position > side), -ahead, ahead)
        self._position = side - np.abs(side - np.abs(position))
        due = np.flatnonzero(self._next_leg_s <= now_s)
        self._waypoint[due] = self._points(len(due))
        self._next_leg_s[due] += self._airspace.leg
        wanted = _unit(self._waypoint[self._flight] + self._offset - self._position)
        along = np.einsum("ij,ij->i", wanted, ahead)[:, None]
        turn = np.minimum(np.arccos(np.clip(along, -1, 1)), self._most_turn)
        self._direction = _unit(ahead * np.cos(turn) + _unit(wanted - along * ahead) * np.sin(turn))

    def _points(self, count: int) -> Floats:
        return self._rng.uniform(0, self._airspace.side, (count, 3))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


def open_source(settings: RunSettings, parameters: Mapping[str, str], needs: Collection[str]) -> UavSwarm:
    return UavSwarm(settings, Airspace.parse(parameters, "uav-swarm parameter"), needs)
