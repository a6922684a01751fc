from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.arrays import frozen
from clustering.errors import InputError
from clustering.fleet import Fleet
from clustering.links.disc import Disc
from clustering.links.graph import Neighbours
from clustering.registry import create_engines
from clustering.roads import RoadAhead
from clustering.step import Arena
from clustering.view import Rules
from tests.support import snapshot_of, wandering


class Run:
    """The engine on straight roads, with a junction every 200 m."""

    def __init__(self, parameters="", link_model=None, **rules):
        self.rules = Rules(**rules)
        self.arena = Arena(create_engines([f"ethgsc,{parameters}".strip(",")]), self.rules, link_model)
        self.fleet, self.time_ms = Fleet(), 0

    def step(self, vehicles):
        snapshot = snapshot_of(vehicles, self.fleet, self.time_ms)
        self.time_ms += self.rules.interval_ms
        (outcome,) = self.arena.step(replace(snapshot, road_ahead=RoadAhead.straight(snapshot)), explain=True)
        self.assignment, self.decisions = outcome.verdict.assignment, outcome.decisions
        self.cluster = dict(zip(snapshot.ids, self.assignment.cluster, strict=True))
        return dict(zip(snapshot.ids, self.fleet.ids_of(self.assignment.head), strict=True))


def chain(name, x, y=0):
    return {f"{name}{place}": (x + 150 * place, y) for place in range(3)}


TOWNS = chain("a", 0) | chain("b", 3000) | chain("c", 0, 3000)


def test_three_towns_get_a_unit_and_a_head_in_the_middle_of_each():
    run = Run("max_k=3,small_group=1,eccentricity_weight=0")
    assert run.step(TOWNS) == {name: f"{name[0]}1" for name in TOWNS}
    assert sorted(run.assignment.roadside.tolist()) == [[150, 0, 0], [150, 3000, 0], [3150, 0, 0]]
    scores = run.assignment.tables["score_against_k"]
    assert scores["k"].tolist() == [2, 3]
    assert scores["calinski_harabasz"][1] == pytest.approx((36e6 / 2) / (135_000 / 6))
    assert list(run.decisions[0].terms) == ["speed_score", "degree", "eccentricity", "time_to_leave"]


def test_k_can_be_fixed():
    run = Run("k=2")
    run.step(TOWNS)
    assert len(run.assignment.roadside) == len(set(run.cluster.values())) == 2


def test_stray_cars_do_not_use_up_the_clusters_but_pairs_still_get_one():
    def units_in_town(run, outside):
        run.step({f"t{place}": (50 * place, 0) for place in range(100 - len(outside))} | outside)
        return np.count_nonzero(run.assignment.roadside[:, 1] == 0)

    strays = {f"s{place}": (300 * place, 500) for place in range(20)}
    assert units_in_town(Run("k=20,small_group=0"), strays) < 5
    assert units_in_town(Run("k=20"), strays) > 10
    run = Run("k=20")
    units_in_town(run, {"p0": (0, 900), "p1": (50, 900)})
    assert 900 in run.assignment.roadside[:, 1]


def test_forming_again_on_the_same_traffic_changes_nothing():
    run = Run("period=1,k=3")
    first = run.step(TOWNS), run.cluster
    for _ in range(5):
        assert (run.step(TOWNS), run.cluster) == first
        assert not run.decisions


def formation_times(parameters, sizes):
    run, sites = Run(f"k=1,{parameters}"), [None]
    for second, size in enumerate(sizes):
        run.step({f"v{number}": (second, 0) for number in range(size)})
        sites += run.assignment.roadside[:, 0].tolist()
    return list(dict.fromkeys(sites[1:]))


def test_when_clusters_are_formed():
    assert formation_times("period=3", [0] + [4] * 8) == [1, 4, 7]
    assert formation_times("period=99", [4, 5, 6, 4, 3, 3]) == [0, 2, 4]
    assert formation_times("period=2,once_at=3", [4, 4, 4, 4, 9, 9, 9, 9]) == [0, 2, 3]


BY_DEGREE = "k=1,speed_weight=0,eccentricity_weight=0,leave_weight=0"
SHUFFLED = {"a0": (150, 0), "a1": (0, 0), "a2": (300, 0)}


@pytest.mark.parametrize(
    ("election", "head"),
    [
        ("on-loss", "a1"),
        ("every-step", "a0"),
        ("every-step,margin=0.6", "a0"),
        ("every-step,margin=0.7", "a1"),
    ],
)
def test_who_unseats_a_head_whose_grade_falls_to_a_third(election, head):
    run = Run(f"{BY_DEGREE},election={election}")
    assert run.step(chain("a", 0))["a2"] == "a1"
    assert run.step(SHUFFLED)["a2"] == head


def test_a_head_out_of_everyones_range_is_replaced_and_the_id_stays():
    run = Run(BY_DEGREE)
    run.step(chain("a", 0))
    before = run.cluster
    assert run.step({"a0": (0, 0), "a1": (900, 0), "a2": (100, 0)})["a1"] == "a0"
    assert run.cluster == before


def test_a_head_that_drives_into_another_region_does_not_unseat_the_head_there():
    run, towns = Run(BY_DEGREE.replace("k=1", "k=2")), chain("a", 0) | chain("b", 3000)
    run.step(towns)
    heads = run.step(towns | {"a0": (3000, 9), "a1": (3100, 9), "a2": (3200, 9)})
    assert set(heads.values()) == {"b1"}


@pytest.mark.parametrize(("predict", "head"), [("route", "turning"), ("none", "midway")])
def test_prediction_sees_the_long_lane_beyond_the_junction(predict, head):
    run = Run(f"k=1,predict={predict}")
    assert run.step({"midway": (100, 0, 10, 0), "turning": (195, 0, 10, 0)})["midway"] == head


def test_the_speed_score_counts_seconds_not_instants():
    run = Run("k=1,election=every-step", interval_ms=500)
    for _ in range(4):
        run.step({"a": (0, 0, 10, 0), "b": (5, 0, 10, 0), "c": (9, 0, 14, 0)})
    assert run.decisions[0].terms["speed_score"] == pytest.approx([1.02, 1.02, 0.98])


SPECS = st.sampled_from(
    ["", "hyperedges=all", "k=4", "k=50,hyperedges=all", "election=every-step,predict=none"]
)
PLACES = st.tuples(st.sampled_from([0, 0.1, 100, 200, 400, 5000]), st.sampled_from([0, 150]))


@given(SPECS, st.lists(st.dictionaries(st.sampled_from("abcdefgh"), PLACES), max_size=6))
def test_empty_single_and_co_located_fleets(spec, instants):
    run = Run(f"{spec},period=2".strip(","))
    for vehicles in instants:
        heads = run.step(vehicles)
        assert all(run.cluster[name] == run.cluster[head] for name, head in heads.items())
        assert len(set(heads.values())) == len(set(run.cluster.values()))


class OneWay:
    """A radio on which a vehicle hears only those with lower keys."""

    def connect(self, snapshot):
        links, tables = Disc(200).connect(snapshot)
        heard = links.other < links.owner
        start = frozen(np.append(0, np.cumsum(links.sum(heard))).astype(np.int64))
        other, distance = frozen(links.other[heard]), frozen(links.distance[heard])
        return links, Neighbours(
            start,
            other,
            distance,
            other,
            snapshot.position,
            snapshot.velocity,
            tables.heard_age_s,
        )


def test_runs_repeat_and_depend_on_the_radio():
    def history(link_model):
        run = Run("period=5", link_model)
        return [run.step(vehicles) for vehicles in wandering(1, instants=12)]

    assert history(None) == history(None) != history(OneWay())


def test_weights_cannot_all_be_zero():
    with pytest.raises(InputError, match="at least one"):
        Run(f"{BY_DEGREE},degree_weight=0")
