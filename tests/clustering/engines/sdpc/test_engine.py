import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.sdpc import Sdpc
from tests.support import World, wandering

CONVOY = {"a": (0, 0, 10, 0), "b": (100, 0, 10, 0), "c": (190, 0, 10, 0)}


@pytest.mark.parametrize("search", ["ssa", "pso", "exact"])
def test_the_density_peak_becomes_head(search):
    heads = World(Sdpc(search=search)).step(CONVOY | {"alone": (900, 0)})
    assert heads == {"a": "b", "b": "b", "c": "b", "alone": None}


def test_a_newcomer_joins_the_most_reliable_link_and_not_the_nearest():
    world = World(Sdpc())
    pairs = {"a": (0, 0, -10, 0), "a2": (-60, 0, -10, 0), "b": (250, 0, 10, 0), "b2": (310, 0, 10, 0)}
    assert world.step(pairs) == {"a": "a", "a2": "a", "b": "b", "b2": "b"}
    assert world.step(pairs | {"new": (80, 0, 11, 0)})["new"] == "b"


def test_a_member_stays_until_its_head_is_out_of_range():
    world = World(Sdpc())
    others = {"x": (480, 0, 10, 0), "y": (600, 0, 10, 0)}
    world.step(CONVOY | others)
    assert world.step(CONVOY | others | {"c": (300, 0, 10, 0)})["c"] == "b"
    assert world.step(CONVOY | others | {"c": (301, 0, 10, 0)})["c"] == "x"


def test_a_cluster_that_loses_its_head_elects_among_itself():
    world = World(Sdpc())
    assert world.step(CONVOY | {"x": (700, 0, 10, 0), "y": (800, 0, 10, 0)})["x"] == "x"
    heads = world.step({"a": CONVOY["a"], "c": CONVOY["c"], "x": (100, 50, 10, 0), "y": (150, 50, 10, 0)})
    assert heads["a"] == heads["c"] != "x" == heads["y"]
    assert [decision.rule for decision in world.outcome.decisions] == ["head replacement"]


def test_a_head_that_drives_off_is_replaced_and_resigns_after_the_timeout():
    world = World(Sdpc(head_timeout=2))
    world.step(CONVOY)
    later = [world.step(CONVOY | {"b": (100, 900, 10, 0)}) for _ in range(3)]
    assert [heads["b"] for heads in later] == ["b", "b", None]
    assert later[0]["a"] == later[0]["c"] in ("a", "c")


@given(st.integers(0, 2**16), st.sampled_from(["pairwise", "literal"]))
def test_claims_are_connected_and_nobody_is_left_out_needlessly(seed, score):
    world = World(Sdpc(score=score))
    for vehicles in wandering(seed, instants=8):
        world.step(vehicles)
        verdict = world.outcome.verdict
        assert (verdict.head >= 0)[
            (verdict.claimed_head >= 0) & (verdict.claimed_head != np.arange(40))
        ].all()
        free, links = verdict.claimed_head < 0, verdict.links
        assert not (free[links.owner] & (free | verdict.is_head)[links.other]).any()
