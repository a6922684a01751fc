"""Foresight's choices, by hand and on SUMO's traffic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bridge
from clustering import check_engine
from clustering.engines.foresight import Foresight
from clustering.links.radio import Radio, Transceiver
from clustering.view import Rules
from tests.support import World, wandering

CONVOY = {"a": (0, 0, 10, 0), "b": (50, 0, 10, 0), "c": (100, 0, 10, 0)}


def world(**parameters):
    return World(Foresight(disclosure=0, **parameters))


@pytest.mark.parametrize(
    "spec", ["", ",disclosure=0", ",disclosure=0.5,signals=false", ",caution=0,horizon=10"]
)
def test_it_passes_the_checker(spec):
    check_engine("foresight" + spec)


def test_it_asks_only_for_what_it_uses():
    assert Foresight().needs == ("road", "signals")
    assert Foresight(signals=False).needs == ("road",)
    assert Foresight(disclosure=0).needs == ()


def test_a_convoy_forms_one_cluster_and_its_worth_adds_up():
    convoy = world()
    (head,) = set(convoy.step(CONVOY).values())
    election = next(each for each in convoy.outcome.decisions if each.rule == "worth as a head")
    assert set(convoy.outcome.view.snapshot.ids[election.winner]) == {head}
    assert election.score == pytest.approx(sum(election.terms.values()))
    assert (election.score > 0).tolist() == (election.candidate == election.winner).tolist()


def test_a_passing_vehicle_declines_a_short_link_unless_told_not_to():
    passing = {**CONVOY, "z": (-120, 0, -10, 0)}
    for parameters, joins in (({}, False), ({"min_link": 0}, True)):
        road = world(**parameters)
        head = road.step(CONVOY)["a"]
        passing["z"] = (CONVOY[head][0] - 170, 0, -10, 0)
        assert road.step(passing)["z"] == (head if joins else None)


def test_a_vehicle_joins_the_head_that_it_will_stay_with_and_not_the_nearest():
    pairs = {"a": (0, 0, -10, 0), "b": (0, 5, -10, 0), "c": (210, 0, 10, 0), "d": (210, 5, 10, 0)}
    road = world(head_price=10)
    heads = road.step(pairs)
    assert heads["a"] != heads["c"]
    assert road.step({**pairs, "z": (40, 0, 10, 0)})["z"] == heads["c"]


@pytest.mark.parametrize("recruit", [True, False])
def test_a_head_that_loses_its_last_member_takes_a_spare_one(recruit):
    road = world(recruit=recruit, head_price=5)
    far = dict.fromkeys("cde", (1000, 0))
    heads = road.step({"a": (0, 0), "b": (0, 0), **far})
    assert (heads["a"], heads["e"]) == ("a", "c")
    heads = road.step({"a": (800, 0), **far, "c": (1010, 0), "e": (1010, 0), "d": (900, 0)})
    assert (heads["a"], heads["d"]) == (("a", "a") if recruit else (None, "c"))
    assert heads["e"] == "c"


def test_waiting_makes_a_dear_head_worth_it():
    road = world(head_price=40)
    heads = [road.step({"a": (0, 0), "b": (10, 0)})["b"] for _ in range(60)]
    assert (heads[0], heads[-1]) == (None, "a")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 0.5, 1]))
def test_on_the_disc_every_claim_counts(seed, caution):
    road = world(caution=caution)
    for vehicles in wandering(seed):
        road.step(vehicles)
        assert np.array_equal(road.outcome.verdict.head, road.outcome.verdict.claimed_head)
    assert road.summary()["coverage"] > 0.3


def test_on_the_lossy_radio_members_have_heard_their_head():
    road = World(Foresight(disclosure=0), Radio(Rules(), Transceiver()))
    for vehicles in wandering(1):
        road.step(vehicles)
        head, tables = road.outcome.verdict.claimed_head, road.outcome.view.neighbours
        assert all(head[row] in (row, *tables.of(row)) for row in np.flatnonzero(head >= 0))
    assert tables.age_s.any()
    assert road.summary()["coverage"] > 0.5


def test_routes_outlast_sdpc_and_straight_lines_and_cost_bytes(tmp_path):
    engines = ["sdpc", "foresight", "foresight,disclosure=0.5", "foresight,disclosure=0"]

    def hello(snapshot, verdict):
        return np.mean(
            0 if verdict.assignment.extra_hello_bytes is None else verdict.assignment.extra_hello_bytes
        )

    result = bridge.run("berlin", engines, metrics=hello, vehicles=100, duration=300, out=tmp_path / "run")
    sdpc, routes, half, straight = (row for _, row in result.summary.iterrows())
    assert routes.head_lifetime_s > 1.5 * sdpc.head_lifetime_s
    assert routes.member_lifetime_s > 1.15 * sdpc.member_lifetime_s
    assert routes.coverage > sdpc.coverage - 0.07
    assert routes.changes_per_vehicle_min < straight.changes_per_vehicle_min
    assert (routes.hello, straight.hello) == (64, 4)
    assert half.hello == pytest.approx(34, abs=6)


def test_a_short_range_lowers_the_thresholds_with_the_lifetimes():
    parting = {"a": (0, 0, -1, 0), "b": (0, 0, 1, 0)}
    for range_m, caution, head in ((100, 1, "a"), (100, 2, None), (200, 1, "a")):
        assert World(Foresight(disclosure=0, caution=caution), range_m=range_m).step(parting)["b"] == head
