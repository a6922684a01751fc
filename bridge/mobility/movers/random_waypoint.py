"""`random-waypoint`: nodes in an open square, as in Tables 5 and 6 of the E-CFSA paper."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from pydantic import Field

from bridge.mobility.mover import Mover
from bridge.mobility.timing import Timing
from bridge.settings.run import RunSettings
from clustering.arrays import Floats, Ints
from clustering.errors import InputError
from clustering.options import Options
from clustering.seeds import stream
from clustering.snapshot import Snapshot

_NODES, _MAX_SPEED, _DURATION_S = 100, 25.0, 200.0
_MOST_IN_SMALL_SQUARE = 100


class Terrain(Options):
    side: float | None = Field(
        default=None, ge=50, le=100_000, description="Metres. Default: 500 up to 100 nodes, else 1000."
    )
    min_speed: float = Field(default=1.0, ge=0.01, description="The lowest speed of a leg, in m/s.")
    pause: float = Field(default=0.0, ge=0, le=3600, description="Seconds of rest at each waypoint.")


class RandomWaypoint(Mover):
    """Each node goes straight to a random point at a random speed, rests, and picks the next."""

    def __init__(self, settings: RunSettings, terrain: Terrain, needs: Collection[str]) -> None:
        count = settings.vehicles or _NODES
        timing = Timing.plan(settings.interval, settings.warmup, settings.duration or _DURATION_S)
        super().__init__(settings, needs, timing, count)
        self._side = terrain.side or (500.0 if count <= _MOST_IN_SMALL_SQUARE else 1000.0)
        self._speeds = terrain.min_speed, settings.max_speed or _MAX_SPEED
        if self._speeds[0] > self._speeds[1]:
            raise InputError(f"min_speed={terrain.min_speed:g} is above --max-speed, {self._speeds[1]:g}.")
        self._pause_s = terrain.pause
        self._rng = stream(settings.seed, "random-waypoint")
        self._goal, self._velocity = np.empty((count, 2)), np.empty((count, 2))
        self._arrival_s = np.empty(count)
        self._start_steady(count)

    def snapshots(self) -> Iterator[Snapshot]:
        for time_ms in self.instants_ms:
            now_s = time_ms / 1000
            while len(rested := np.flatnonzero(self._arrival_s + self._pause_s <= now_s)):
                speed = self._rng.uniform(*self._speeds, len(rested))
                leg_s = self._head_for(rested, self._goal[rested], self._points(len(rested)), speed)
                self._arrival_s[rested] += self._pause_s + leg_s
            to_go_s = np.maximum(self._arrival_s[self.taking_part] - now_s, 0)[:, None]
            velocity = self._velocity[self.taking_part]
            position = self._goal[self.taking_part] - velocity * to_go_s
            heading = np.arctan2(velocity[:, 1], velocity[:, 0])
            yield self.fleet.snapshot(time_ms, self.ids, position, velocity * (to_go_s > 0), heading)

    def _start_steady(self, count: int) -> None:
        """Start as a long run would be found: on long, slow legs more often, so that speeds do not decay."""
        rng, (low, high) = self._rng, self._speeds
        pool = 20 * count + 1000
        origin, goal, speed = self._points(pool), self._points(pool), rng.uniform(low, high, pool)
        cycle_s = np.hypot(*(goal - origin).T) / speed + self._pause_s
        legs = rng.choice(pool, count, p=cycle_s / cycle_s.sum())
        leg_s = self._head_for(np.arange(count), origin[legs], goal[legs], speed[legs])
        self._arrival_s[:] = leg_s - rng.random(count) * cycle_s[legs]

    def _head_for(self, nodes: Ints, origin: Floats, goal: Floats, speed: Floats) -> Floats:
        """Put `nodes` on new legs, and give the seconds that each takes."""
        leg_s: Floats = np.hypot(*(goal - origin).T) / speed
        self._goal[nodes], self._velocity[nodes] = goal, (goal - origin) / leg_s[:, None]
        return leg_s

    def _points(self, count: int) -> Floats:
        return self._rng.uniform(0, self._side, (count, 2))


def open_source(
    settings: RunSettings, parameters: Mapping[str, str], needs: Collection[str]
) -> RandomWaypoint:
    return RandomWaypoint(settings, Terrain.parse(parameters, "random-waypoint parameter"), needs)
