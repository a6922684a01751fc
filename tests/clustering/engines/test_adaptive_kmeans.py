import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import check_engine
from clustering.engines.adaptive_kmeans import AdaptiveKmeans, choose_heads, nearest_heads
from clustering.engines.fixed_kmeans import FixedKmeans
from clustering.network.access import Uplink
from clustering.network.access_channel import ChannelRules
from clustering.view import Rules
from tests.support import World, wandering

ROW = {"a": (0, 0), "b": (50, 0), "c": (100, 0)}


@pytest.mark.parametrize("name", ["adaptive-kmeans", "fixed-kmeans,ratio=5", "direct"])
def test_the_engines_are_sound(name):
    check_engine(name)


@given(st.integers(0, 10_000), st.integers(1, 80), st.sampled_from([0.0, 30.0, 300.0]))
def test_the_head_rule_matches_all_pairs(seed, count, worth):
    rng = np.random.default_rng(seed)
    position, gain = rng.uniform(0, 500, (count, 3)), rng.uniform(-90, -60, count)
    labels = 2 * rng.integers(3, size=count)
    for label, head in zip(np.unique(labels), choose_heads(position, labels, gain, worth), strict=True):
        rows = np.flatnonzero(labels == label)
        mean = np.linalg.norm(position[rows, None] - position[rows], axis=2).sum(1) / max(len(rows) - 1, 1)
        cost = mean - worth * (gain[rows] - gain[rows].min()) / (np.ptp(gain[rows]) or 1)
        assert cost[rows == head] == pytest.approx([cost.min()])


@given(st.integers(0, 10_000), st.integers(1, 30))
def test_the_nearest_head_matches_all_pairs(seed, count):
    rng = np.random.default_rng(seed)
    position, heads = rng.integers(9, size=(60, 3)).astype(float), rng.choice(60, count, replace=False)
    squares = ((position[:, None] - position[heads]) ** 2).sum(axis=2)
    labels, least = nearest_heads(position, heads)
    assert list(least) == list(squares.min(axis=1)) == list(squares[np.arange(60), labels])


def test_density_gives_k_and_noise_connects_directly():
    far = {name.upper(): (x + 1000, y) for name, (x, y) in ROW.items()}
    heads = World(AdaptiveKmeans(gain_weight=0)).step({**ROW, **far, "lone": (500, 900)})
    assert heads == {**dict.fromkeys("abc", "b"), **dict.fromkeys("ABC", "B"), "lone": None}


@pytest.mark.parametrize(("station", "head"), [((-900, 0), "a"), ((900, 0), "c")])
def test_the_gain_draws_the_head_towards_the_base_station(station, head):
    world = World(AdaptiveKmeans(), observers=[Uplink(Rules(), ChannelRules(), station=station)])
    assert set(world.step(ROW).values()) == {head}
    (decision,) = world.outcome.decisions
    assert decision.candidate[np.argmax(decision.score)] == decision.winner[0]


def test_k_means_moves_a_device_to_a_nearer_head():
    chain = {f"c{step}": (-40 * step, 0) for step in range(9)}
    heads = World(AdaptiveKmeans(eps=45, gain_weight=0)).step({**chain, "p": (60, 0), "q": (70, 0)})
    assert heads["c0"] == heads["p"] != heads["c8"]


def test_the_farthest_are_cut_by_radius_and_by_size():
    chain = {f"v{step}": (100 * step, 0) for step in range(7)}
    for engine, kept in ((AdaptiveKmeans(gain_weight=0), 5), (AdaptiveKmeans(gain_weight=0, max_size=3), 3)):
        heads = World(engine).step(chain)
        assert [name for name in chain if heads[name]] == list(chain)[3 - kept // 2 : 4 + kept // 2]


def test_nothing_clusters_up_to_the_trigger():
    assert not any(World(AdaptiveKmeans(trigger=3)).step(ROW).values())
    assert all(World(AdaptiveKmeans(trigger=2)).step(ROW).values())


def test_every_claim_counts():
    world = World(AdaptiveKmeans(eps=120))
    for vehicles in wandering(1):
        world.step(vehicles)
    assert world.summary()["coverage"] == world.summary()["claimed_coverage"] > 0.5


def test_fixed_k_means_keeps_its_ratio_on_the_move():
    world = World(FixedKmeans(ratio=10, period=1))
    for vehicles in wandering(2, instants=5):
        assert len(set(world.step(vehicles).values())) == 4
