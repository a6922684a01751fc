from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engine import Engine
from clustering.links.radio import Radio, Transceiver
from clustering.metrics.balance import Balance
from clustering.network.accounts import Accounts
from clustering.network.faults import Failure, Faults
from clustering.network.flows import Flows
from clustering.network.messages import Messages
from clustering.network.routes import find_routes
from clustering.registry import create_engine
from clustering.view import RoadsideUnits, Rules
from tests.support import World, wandering

# Two clusters that touch only through b and c, and a loner.
CHAIN = {"a": (0, 0), "b": (150, 0), "c": (300, 0), "d": (450, 0), "e": (450, 100), "z": (5000, 0)}
HEADS = (0, 0, 3, 3, 3, -1)
FRAME_S = 40e-6 + 8 * 542 / 6e6


class Fixed(Engine):
    def __init__(self, heads=HEADS, **extras):
        self.heads, self.extras = heads, extras

    def assign(self, view):
        return view.assignment(np.array(self.heads), **self.extras)


def played(engine, flows, vehicles=CHAIN, instants=1, **options):
    world = World(engine, observers=[Accounts(Messages(1, 64), flows)], **options)
    for _ in range(instants):
        world.step(vehicles)
    return world


def paths(world, sink):
    verdict = world.outcome.verdict
    start, hops = find_routes(verdict, world.rules, np.full(len(verdict.head), sink))
    return [hops.receiver[begin:end].tolist() for begin, end in pairwise(start)]


def test_routes_run_from_member_to_head_to_gateways():
    assert paths(played(Fixed(), None), 4) == [[1, 2, 3, 4], [0, 1, 2, 3, 4], [3, 4], [4], [], []]


def test_heads_at_raised_power_need_no_gateway():
    assert paths(played(Fixed(head_range_m=460.0), None), 4)[:2] == [[3, 4], [0, 3, 4]]


def test_roadside_units_are_wired_together_whoever_placed_them():
    apart = CHAIN | {"a": (-900, 0), "b": (-800, 0)}
    units = np.array([(-900.0, 50, 0), (450, -50, 0)])
    fixed = RoadsideUnits(("u", "v"), units, np.array([60.0, 300.0]))
    assert paths(played(Fixed(), None, apart), 4)[1] == []
    assert paths(played(Fixed(roadside=units), None, apart), 4)[1] == [0, 6, 3, 4]
    assert paths(played(Fixed(), None, apart, roadside=fixed), 4)[1] == [0, 6, 3, 4]
    summary = played(Fixed(), Flows(destination="roadside"), apart, roadside=fixed).summary()
    assert (summary["delivery_ratio"], summary["route_hops"]) == (5 / 6, 8 / 5)


@given(st.integers(0, 1000), st.sampled_from(["lowest-id", "kmeans,k=4"]), st.integers(1, 3))
def test_a_route_exists_exactly_between_connected_vehicles_and_follows_links(seed, spec, max_hops):
    (vehicles,) = wandering(seed, instants=1, side=1100)
    world = played(create_engine(spec)[1], None, vehicles, max_hops=max_hops)
    verdict = world.outcome.verdict
    sink = int(np.argmax(verdict.hops))
    reached, queue = {sink}, [sink]
    for row in queue:
        fresh = {far for far in verdict.links.of(row).tolist() if verdict.head[far] >= 0} - reached
        reached |= fresh
        queue += fresh
    for source, path in enumerate(paths(world, sink)):
        assert path[-1:] == ([sink] if source in reached - {sink} else [])
        assert all(far in verdict.links.of(row) for row, far in pairwise([source, *path]))


def test_delivery_delay_and_throughput_by_hand():
    world = played(Fixed(), Flows(destination="head"), instants=4)
    summary = world.summary()
    assert summary["delivery_ratio"] == 3 / 4  # The loner's packets count, and are lost.
    assert summary["throughput_kbit_per_s"] == 3 * 512 * 8 / 1000
    assert summary["delay_ms"] == pytest.approx(1000 * FRAME_S + 0.032 + 13.5 * 0.013 + 0.096, rel=1e-3)
    assert world.outcome.view["packet_drops"].tolist() == [0, 0, 0, 0, 0, 3]


def test_messages_follow_from_changes_in_assignment():
    summary = played(Fixed(extra_hello_bytes=np.full(6, 10.0)), None, instants=2).summary()
    counts = [summary[f"{kind}_messages"] for kind in ("hello", "request", "join", "update")]
    assert counts == [12, 3, 3, 2]
    assert summary["overhead_bytes_per_vehicle_s"] == (12 * 104 + 6 * 46 + (46 + 8) + (46 + 12)) / 12


def test_a_loners_energy_is_that_of_its_hellos():
    used = played(Fixed(), Flows(), instants=3).outcome.view["energy_used_j"]
    assert used[5] == pytest.approx(2 * (40e-6 + 8 * 94 / 6e6) * (0.1 + 0.19953 / 0.25), rel=1e-4)
    assert used[:5].min() > used[5]


def test_a_relay_that_is_offered_more_than_it_can_send_drops_packets():
    one_cluster = {name: (number, 0) for number, name in enumerate("abcdef")}
    light, heavy = (played(Fixed((0,) * 6), Flows(rate), one_cluster, 2) for rate in (10, 500))
    assert light.summary()["delivery_ratio"] == 1
    assert heavy.outcome.view["packet_drops"].nonzero()[0].tolist() == [0]
    assert heavy.summary()["delay_ms"] > 10 * light.summary()["delay_ms"]


@pytest.mark.parametrize("retries", [0, 1])
def test_a_lossy_hop_delivers_as_its_retries_allow(retries):
    flows = Flows(rate_hz=200, destination="head", retries=retries)
    radio = Radio(Rules(), Transceiver())
    world = played(Fixed((0, 0)), flows, {"a": (0, 0), "b": (250, 0)}, 20, link_model=radio)
    share = world.outcome.verdict.links.delivery[0]
    assert 0.5 < share < 0.8
    assert world.summary()["delivery_ratio"] == pytest.approx(1 - (1 - share) ** (retries + 1), abs=0.02)


def test_size_balance_by_hand():
    world = World(Fixed((0, 0, 3, 3, 3, 3)), observers=[Balance()])
    world.step(CHAIN)
    expected = {"size_cv": 0.2, "size_ratio": 1.5, "claimed_size_cv": 1 / 3, "claimed_size_ratio": 2}
    assert {name: world.summary()[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("lossy", "recovery_s"), [(False, 0), (True, 2)])
def test_members_of_a_failed_head_recover_once_it_leaves_their_tables(lossy, recovery_s):
    vehicles = {"a": (0, 0), "b": (10, 0), "c": (20, 0), "d": (0, 10)}
    failure = Failure(2000, heads=1, timeout_ms=3000 * lossy)
    radio = Radio(Rules(), Transceiver()) if lossy else None
    world = World(create_engine("lowest-id")[1], radio, [Faults(failure)])
    for _ in range(7):
        heads = world.step(vehicles)
    assert (heads["c"], heads["d"]) == ("b", "b")
    summary = world.summary()
    assert (summary["switched_off"], summary["orphaned"], summary["left_disconnected"]) == (1, 3, 0)
    assert summary["recovery_time_s"] == recovery_s


@pytest.mark.parametrize("spec", ["kmeans,k=1", "random,k=1", "dbscan", "sdpc", "wca"])
def test_no_engine_learns_of_a_failure_before_the_hello_timeout(spec):
    failure = Failure(2000, heads=1, timeout_ms=3000)
    world = World(create_engine(spec)[1], Radio(Rules(), Transceiver()), [Faults(failure)])
    for _ in range(7):
        world.step({"a": (0, 0), "b": (10, 0), "c": (20, 0), "d": (0, 10)})
    assert world.summary()["mean_recovery_time_s"] == 2


def test_a_member_with_nobody_else_in_range_is_left_disconnected():
    failure = Failure(1000, vehicles=("a",))
    world = World(create_engine("lowest-id")[1], observers=[Faults(failure)])
    for _ in range(3):
        world.step({"a": (0, 0), "b": (150, 0), "c": (160, 0), "d": (-150, 0)})
    assert (world.summary()["orphaned"], world.summary()["left_disconnected"]) == (3, 1)
