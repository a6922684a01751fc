"""Small worlds for tests of engines."""

import numpy as np

from clustering.engine import Engine
from clustering.fleet import Fleet
from clustering.links.disc import Disc
from clustering.roads import RoadAhead
from clustering.step import Arena
from clustering.view import Rules, View


def snapshot_of(vehicles, fleet=None, time_ms=0, **columns):
    """A snapshot from {id: (x, y)} or {id: (x, y, vx, vy)}."""
    state = np.array([(*values, 0, 0)[:4] for values in vehicles.values()], float).reshape(-1, 4)
    columns = {name: np.array(values) for name, values in columns.items()}
    return (fleet or Fleet()).snapshot(time_ms, list(vehicles), state[:, :2], state[:, 2:], columns=columns)


def view_of(vehicles, **rules):
    """What an engine sees of these vehicles at its first instant."""
    snapshot, rules = snapshot_of(vehicles), Rules(**rules)
    nobody = np.full(len(snapshot), -1)
    return View(snapshot, Disc(rules.range_m).connect(snapshot)[1], rules, nobody, nobody)


def road_of(network, lane, lane_position, routes, signals=None):
    """The road ahead from each row's edges, starting with its lane's."""
    bounds, place = np.cumsum([0, *map(len, routes)]), np.array(lane_position, float)
    return RoadAhead(network, np.array(lane), place, np.concatenate(routes), bounds[:-1], bounds[1:], signals)


class First(Engine):
    """Puts everyone under the first vehicle."""

    def assign(self, view):
        return view.assignment(np.zeros(len(view), int))


class World:
    """One engine, stepped by hand through the real core step."""

    def __init__(self, engine, link_model=None, observers=(), **rules):
        self.rules = Rules(**rules)
        self.arena = Arena({"engine": engine}, self.rules, link_model, lambda _: observers)
        self.fleet = Fleet()
        self.time_ms = 0
        self.outcome = None

    def step(self, vehicles, measured=True, **columns):
        """Give {id: its head's id or None}, as the engine claims."""
        snapshot = snapshot_of(vehicles, self.fleet, self.time_ms, **columns)
        self.time_ms += self.rules.interval_ms
        (self.outcome,) = self.arena.step(snapshot, measured, explain=True)
        head = np.asarray(self.outcome.verdict.assignment.head)
        return dict(zip(snapshot.ids, np.where(head < 0, None, self.fleet.ids_of(head)), strict=True))

    def summary(self):
        return self.arena.summary()["engine"]


def wandering(seed, vehicles=40, instants=30, side=900.0):
    """Yield {id: (x, y, vx, vy)} for straight movers, of which one is replaced at each instant."""
    rng = np.random.default_rng(seed)
    state = {}
    for number in range(vehicles + instants):
        state[f"v{number:04}"] = np.r_[rng.uniform(0, side, 2), rng.uniform(-12, 12, 2)]
        if number >= vehicles:
            del state[rng.choice(list(state))]
            for values in state.values():
                values[:2] += values[2:]
            yield {name: tuple(values) for name, values in state.items()}
