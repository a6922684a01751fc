"""What every baseline must survive."""

import dataclasses

import numpy as np
import pytest

from clustering.arrays import frozen
from clustering.assignment import GONE
from clustering.fleet import Fleet
from clustering.links.disc import Disc
from clustering.links.graph import Neighbours
from clustering.registry import create_engine
from clustering.roads import RoadAhead
from tests.support import World, wandering

DISTRIBUTED = ["lowest-id", "highest-degree", "mobic", "wca", "aprove", "vmasc", "jcv-like", "pmc-like"]
CENTRALISED = ["kmeans", "dbscan", "dbscan-ssa", "random", "gapc-like", "cvoeg-like"]
BASELINES = DISTRIBUTED + CENTRALISED


class FleetOnStraightRoads(Fleet):
    def snapshot(self, *arguments, **options):
        snapshot = super().snapshot(*arguments, **options)
        return dataclasses.replace(snapshot, road_ahead=RoadAhead.straight(snapshot))


def world_of(spec, link_model=None, **rules):
    world = World(create_engine(spec)[1], link_model, **rules)
    if "road" in world.arena.contestants[0].engine.needs:
        world.fleet = FleetOnStraightRoads()
    return world


class LossyDisc:
    """Half of all HELLOs are lost, and entries last for three instants."""

    def __init__(self):
        self.rng, self.heard = np.random.default_rng(0), {}

    def connect(self, snapshot):
        links, keys = Disc(200).connect(snapshot)[0], snapshot.keys
        self.heard = {pair: (*state[:2], state[2] + 1) for pair, state in self.heard.items() if state[2] < 2}
        for near, far in zip(links.owner, links.other, strict=True):
            if self.rng.random() < 0.5:
                self.heard[keys[near], keys[far]] = snapshot.position[far], snapshot.velocity[far], 0.0
        row = {key: index for index, key in enumerate(keys)}
        pairs = sorted(pair for pair in self.heard if pair[0] in row and pair[1] in row)
        owner, other = np.array([(row[near], row[far]) for near, far in pairs], np.int64).reshape(-1, 2).T
        position, velocity = (np.array([self.heard[p][i] for p in pairs]).reshape(-1, 3) for i in (0, 1))
        arrays = (
            np.searchsorted(owner, np.arange(len(keys) + 1)),
            other.copy(),
            np.linalg.norm(position - snapshot.position[owner], axis=1),
            np.arange(len(pairs)),
            position,
            velocity,
            np.array([self.heard[pair][2] for pair in pairs], float),
        )
        departed = [(row[near], far) for near, far in self.heard if near in row and far not in row]
        return links, Neighbours(*map(frozen, arrays), np.array(departed, np.int64).reshape(-1, 2))


@pytest.mark.parametrize("name", BASELINES)
def test_it_says_whether_it_is_centralised(name):
    assert create_engine(name)[1].centralised == (name in CENTRALISED)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize(("interval_ms", "max_hops"), [(100, 1), (1000, 3), (7000, 2)])
def test_stale_one_way_tables_at_any_interval(name, interval_ms, max_hops):
    world = world_of(name, LossyDisc(), interval_ms=interval_ms, max_hops=max_hops)
    explained = 0
    for vehicles in wandering(1, vehicles=30, instants=30, side=350):
        world.step(vehicles)
        view, head = world.outcome.view, world.outcome.verdict.claimed_head
        explained += len(world.outcome.decisions)
        if name in DISTRIBUTED and (max_hops == 1 or name not in ("vmasc", "pmc-like")):
            assert all(head[row] in (row, *view.neighbours.of(row)) for row in np.flatnonzero(head >= 0))
            departed = view.neighbours.departed.tolist()
            assert all([row, view.previous_head_key[row]] in departed for row in np.flatnonzero(head == GONE))
    assert explained
    assert world.summary()["coverage"] > 0.1


@pytest.mark.parametrize("name", BASELINES)
def test_swarms_at_different_heights(name):
    offsets = np.random.default_rng(0).uniform(0, 25, (12, 3))
    position = np.vstack((offsets, offsets + np.array((0, 0, 1000))))
    velocity = np.tile((0.0, 0.0, 3.0), (24, 1))
    world = world_of(name)
    for instant in range(5):
        ids = [f"u{number:02}" for number in range(24)]
        snapshot = world.fleet.snapshot(1000 * instant, ids, position + instant * velocity, velocity)
        verdict = world.arena.step(snapshot)[0].verdict
    assert verdict.is_head[:12].any() or name == "random"
    assert verdict.is_head[12:].any()
    if name != "random":
        claimed = verdict.claimed_head
        assert ((claimed >= 12) == (np.arange(24) >= 12))[claimed >= 0].all()


@pytest.mark.parametrize("name", DISTRIBUTED)
def test_distributed_engines_are_blind_to_distant_traffic(name):
    alone, beside = (world_of(name, max_hops=2) for _ in range(2))
    for near, far in zip(wandering(2, instants=15, side=500), wandering(3, instants=15), strict=True):
        far = {f"w{vehicle}": (x + 9000, y, 3 * vx, 3 * vy) for vehicle, (x, y, vx, vy) in far.items()}
        assert alone.step(near).items() <= beside.step(near | far).items()


@pytest.mark.parametrize("name", BASELINES)
def test_a_steady_convoy_keeps_its_heads(name):
    world, along = world_of(name), np.random.default_rng(4).uniform(0, 900, 25)
    seen = []
    for instant in range(45):
        head = world.step({f"v{n:02}": (x + 10 * instant, 0, 10, 0) for n, x in enumerate(along)})
        seen.append(set(head.values()))
    assert len(seen[-1] - {None}) > 0
    assert all(heads == seen[-1] for heads in seen[30:])


@pytest.mark.parametrize("name", ["vmasc", "pmc-like,hops=3"])
def test_parents_lead_to_the_head_within_the_hop_limit(name):
    world, deepest = world_of(name, max_hops=3), 0
    for vehicles in wandering(5, vehicles=60):
        world.step(vehicles)
        view, verdict = world.outcome.view, world.outcome.verdict
        parent = view.snapshot.rows_of(verdict.assignment.parent)
        for row in np.flatnonzero(verdict.claimed_head >= 0):
            path = [row]
            while parent[path[-1]] >= 0 and len(path) < 9:
                assert parent[path[-1]] in view.neighbours.of(path[-1])
                path.append(parent[path[-1]])
            assert path[-1] == verdict.claimed_head[row]
            deepest = max(deepest, len(path) - 1)
    assert deepest == 3
