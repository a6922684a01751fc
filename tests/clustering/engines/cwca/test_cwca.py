import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import check_engine
from clustering.engines.cwca import Cwca
from clustering.engines.cwca.factors import Condition, PowerDraw, flight_power_w
from clustering.engines.cwca.partition import allocate, partition
from clustering.engines.iwca_like import IwcaLike
from clustering.links.radio import Jammer, Radio, Transceiver
from clustering.network.faults import Failure, Faults
from clustering.view import Rules
from tests.support import World, view_of, wandering

# By mean distance, m is the most central and n the next.
GROUP = {"a": (-90, 0), "b": (90, 0), "c": (0, -80), "m": (0, 0), "n": (0, 30)}


def formed(engine, vehicles=GROUP, **options):
    world = World(engine, **options)
    for _ in range(3):
        heads = world.step(vehicles)
    return world, heads


def without(name):
    return {vehicle: place for vehicle, place in GROUP.items() if vehicle != name}


def slots(world):
    return world.outcome.verdict.assignment.tables["slots"]()


@pytest.mark.parametrize("spec", ["cwca", "cwca,clusters=3,exchange=false", "iwca-like"])
def test_passes_the_checker(spec):
    check_engine(spec)


def test_a_full_partition_sends_the_farthest_on_and_relaxes_last():
    position = np.array([(x, 0.0, 0) for x in (0, 1, 2, 3, 4, 100, 5)])
    centres = position[[0, 5]]
    assert allocate(position, centres, 2, 0).tolist() == [0, 0, 1, -1, -1, 1, -1]
    assert allocate(position, centres, 2, 1).tolist() == [0, 0, 1, 0, 1, 1, -1]


@given(st.integers(0, 999), st.integers(1, 80), st.integers(1, 8), st.integers(1, 12), st.integers(0, 3))
def test_partitions_never_exceed_capacity_plus_relaxation(seed, nodes, k, capacity, relaxation):
    rng = np.random.default_rng(seed)
    labels = partition(rng.exponential(200, (nodes, 3)), k, capacity, relaxation, rng)
    sizes = np.bincount(labels[labels >= 0])
    assert sizes.max() <= capacity + relaxation * (k * capacity < nodes)
    assert sizes.sum() == min(nodes, k * (capacity + relaxation))


@pytest.mark.parametrize("options", [{}, {"clusters": 4}, {"exchange": False}])
def test_clusters_stay_within_their_slots_as_vehicles_come_and_go(options):
    world, largest = World(Cwca(capacity=4, relaxation=1, **options)), 0
    for vehicles in wandering(3, instants=40, side=400):
        heads = [head for head in world.step(vehicles).values() if head]
        table = slots(world)
        assert len(set(zip(table["cluster"], table["slot"], strict=True))) == len(table["slot"])
        assert table["slot"].max() < 5
        assert len(set(heads)) <= options.get("clusters", 40)
        largest = max([largest, *map(heads.count, heads)])
    assert largest == 5


def test_factors_by_hand():
    view = view_of({"a": (0, 0, 10, 0), "b": (150, 0, 0, 0), "c": (300, 0, -10, 0), "x": (0, 9, 20, 0)})
    condition = Condition(100, PowerDraw(1, 5, 0, 0))
    condition.update(view)
    factors = condition.factors(view, np.arange(4), np.array([0, 0, 0, 1]))
    assert factors.connectivity.tolist() == [0.5, 1, 0.5, 0]
    assert factors.velocity.tolist() == [0.75, 0, 0.75, 0]
    assert factors.distance.tolist() == [0.75, 0.5, 0.75, 0]
    assert flight_power_w(np.array([30.0]), np.array([9.81]), 9.26e-4, 2250) == pytest.approx(25.002 + 150)


def test_heads_drain_faster_and_a_drained_node_weighs_more():
    world, _ = formed(Cwca(clusters=1, battery=100, sensor_power=0, link_power=40))
    world.step(GROUP)
    factors = world.arena.contestants[0].engine._condition.factors(
        world.outcome.view, np.arange(5), np.zeros(5, int)
    )
    assert factors.energy == pytest.approx(1 - np.array([8.1, 8.1, 6.4, 23.5, 0.9]) / 100)


def test_the_lowest_weight_is_head_and_the_next_its_backup():
    world, heads = formed(Cwca(clusters=1))
    assert set(heads.values()) == {"m"}
    assert world.outcome.verdict.assignment.backup_rank.tolist() == [0, 0, 0, 0, 1]
    assert world.outcome.verdict.assignment.head_range_m == 400


def test_interference_moves_the_head_away_from_a_jammer():
    ring = {f"v{number:02}": (90 * np.cos(number / 3), 90 * np.sin(number / 3)) for number in range(19)}
    ring["centre"] = (0, 0)

    def head(**weights):
        radio = Radio(Rules(), Transceiver(), jammers=[Jammer((0, 0, 20), 0.002)])
        engine = Cwca(clusters=1, connectivity_weight=0, **weights)
        return {name for name, head in formed(engine, ring, link_model=radio)[1].items() if name == head}

    assert head(interference_weight=0) == {"centre"}
    assert len(head() - {"centre"}) == 1


def test_a_lost_member_keeps_its_slot_until_three_hellos_are_missed():
    world, _ = formed(Cwca(clusters=1))
    assert [world.step(GROUP | {"a": (-900, 0)})["a"] for _ in range(3)] == ["m", "m", None]
    assert sorted(slots(world)["vehicle"]) == ["b", "c", "m", "n"]


def test_the_backup_takes_over_after_three_missed_hellos_and_members_rejoin():
    world, _ = formed(Cwca(clusters=1))
    steps = [world.step(without("m")) for _ in range(4)]
    assert [heads["n"] for heads in steps] == ["m", "m", "n", "n"]
    assert [heads["a"] for heads in steps] == ["m", "m", None, "n"]
    assignment = world.outcome.verdict.assignment
    assert (set(assignment.cluster), assignment.backup_rank.sum()) == ({0}, 1)


def test_a_newcomer_takes_a_spare_slot_at_the_nearest_head():
    both = GROUP | {f"{name}2": (x + 3000, y) for name, (x, y) in GROUP.items()}
    world, _ = formed(Cwca(clusters=2), both)
    closer = GROUP | {f"{name}2": (x + 300, y) for name, (x, y) in GROUP.items()} | {"z": (160, 0)}
    assert [world.step(closer)["z"] for _ in range(2)] == [None, "m2"]
    assert slots(world)["slot"][-1] >= 5


def test_newcomers_back_off_until_one_gets_the_last_slot():
    world, _ = formed(Cwca(clusters=1, capacity=5, relaxation=1))
    crowd = GROUP | {f"z{number}": (number, 50) for number in range(3)}
    joined = [sum(map(bool, world.step(crowd).values())) for _ in range(20)]
    assert (joined[1], joined[-1]) == (5, 6)


@pytest.mark.parametrize(
    ("engine", "recovery_s"),
    [
        (Cwca(clusters=1), 3),
        (Cwca(clusters=1, backup=False), 4),
        (Cwca(clusters=1, exchange=False), 2),
        (IwcaLike(clusters=1), 4),
    ],
)
def test_a_backup_saves_the_cycle_of_an_election(engine, recovery_s):
    world = World(engine, observers=[Faults(Failure(4000, heads=1))])
    for _ in range(10):
        world.step(GROUP)
    assert (world.summary()["recovery_time_s"], world.summary()["left_disconnected"]) == (recovery_s, 0)


def test_slow_hellos_are_not_taken_for_missed_ones():
    radio = Radio(Rules(), Transceiver(hello_rate_hz=0.2, hello_timeout_s=15))
    world = World(Cwca(clusters=1), radio)
    steps = [world.step(GROUP) for _ in range(60)]
    assert all(heads == steps[-1] for heads in steps[40:])
    assert None not in steps[-1].values()


def test_a_short_interval_shows_the_frame_in_which_each_cluster_joins():
    both = GROUP | {f"{name}2": (x + 3000, y) for name, (x, y) in GROUP.items()}
    world = World(Cwca(clusters=2), interval_ms=250)
    joined = [sum(map(bool, world.step(both).values())) for _ in range(9)]
    assert joined == [2] * 6 + [6, 6, 10]


@pytest.mark.parametrize("engine", [Cwca, IwcaLike])
@pytest.mark.parametrize(("interval_ms", "rate_hz", "instants"), [(1000, 1, 1), (100, 1, 10), (1000, 0.2, 5)])
def test_the_first_election_waits_until_everyone_has_sent_a_hello(engine, interval_ms, rate_hz, instants):
    ring = {f"v{number:02}": (40 * np.cos(number / 3), 40 * np.sin(number / 3)) for number in range(19)}
    radio = Radio(
        Rules(interval_ms=interval_ms), Transceiver(hello_rate_hz=rate_hz, hello_timeout_s=3 / rate_hz)
    )
    world = World(engine(clusters=1), radio, interval_ms=interval_ms)
    world.step({})
    heads = [set(world.step(ring | {"centre": (0, 0)}).values()) - {None} for _ in range(instants)]
    assert heads == [set()] * (instants - 1) + [{"centre"}]
