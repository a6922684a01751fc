"""Each baseline's own rule, on a case small enough to work out by hand. The range is 200 m."""

import dataclasses
import math

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from clustering.engines.aprove import similarity
from clustering.engines.dbscan_ssa import silhouette
from clustering.engines.parts.density import distances
from clustering.engines.vmasc import relative_mobility
from clustering.errors import InputError
from clustering.registry import create_engine
from clustering.roads import RoadNetwork
from tests.support import World, road_of, snapshot_of, view_of


def world_of(spec, **rules):
    return World(create_engine(spec)[1], **rules)


def line(speed=10, **along):
    """Eastbound vehicles, each as x or (x, its own speed)."""
    states = {name: value if isinstance(value, tuple) else (value, speed) for name, value in along.items()}
    return {name: (x, 0, v, 0) for name, (x, v) in states.items()}


def heads(world, vehicles):
    """A letter per vehicle, in order of id: its head's, or a dash."""
    return "".join(head or "-" for _, head in sorted(world.step(vehicles).items()))


def decision(world, rule):
    return next(each for each in world.outcome.decisions if each.rule == rule and len(each.candidate))


def test_lowest_id_goes_by_order_of_appearance():
    world = world_of("lowest-id")
    world.step(line(z=0))
    assert heads(world, line(a=50, b=100, z=0)) == "zzz"


@pytest.mark.parametrize(("spec", "expected"), [("lowest-id", "aaaa"), ("lowest-id,merge=false", "aacc")])
def test_heads_that_meet_merge(spec, expected):
    world = world_of(spec)
    assert heads(world, line(a=0, b=10, c=500, d=510)) == "aacc"
    assert heads(world, line(a=0, b=10, c=150, d=160)) == expected


@pytest.mark.parametrize(("spec", "expected"), [("", "bbbdd"), (",least_change=false", "-cccc")])
def test_highest_degree_is_unseated_only_without_least_change(spec, expected):
    world = world_of("highest-degree" + spec)
    assert heads(world, line(a=0, b=150, c=300)) == "bbb"
    assert heads(world, line(a=0, b=150, c=300, d=450, e=460)) == expected


def test_mobic_measures_signal_ratios_and_elects_the_steadiest():
    world = world_of("mobic,period=1")
    assert heads(world, line(a=0, b=-100, c=50, d=100)) == "aaaa"
    assert heads(world, line(b=-100, c=50, d=75)) == "bbb"
    b_to_d, c_to_d = (20 * math.log10(200 / 175)) ** 2, (20 * math.log10(2)) ** 2
    expected = [b_to_d / 2, c_to_d / 2, (b_to_d + c_to_d) / 2]
    assert -decision(world, "highest score").score == pytest.approx(expected)


@pytest.mark.parametrize("interval_ms", [500, 2000])
def test_mobic_merges_only_after_the_contention_interval(interval_ms):
    world = world_of("mobic", interval_ms=interval_ms)
    apart, met = line(a=0, b=10, c=500, d=510), line(a=0, b=10, c=150, d=160)
    for vehicles in (apart, met, met, apart, *[met] * (4000 // interval_ms)):
        assert heads(world, vehicles) == "aacc"
    assert heads(world, met) == "aaaa"


def test_wca_weighs_degree_distance_speed_and_service():
    world = world_of("wca,ideal_degree=2,merge=true")
    assert heads(world, line(a=0, b=(150, 20), c=300)) == "bbb"
    assert -decision(world, "highest score").score == pytest.approx([1.35, 1.3, 1.35])
    world.step(line(a=0, b=(150, 20), c=300, d=900, e=1000))
    world.step(line(a=0, b=(150, 5), c=300, d=340, e=500))
    met = decision(world, "heads met")
    assert -met.terms["time_served"] == pytest.approx([0.1, 0.05])
    assert -met.terms["mean_speed"] == pytest.approx([0.75, 0.5])


def test_aprove_similarity_adds_present_and_predicted_distance():
    assert similarity(view_of(line(a=(0, 10), b=(100, 12))), 30).tolist() == [-260, -260]


def test_aprove_moves_to_the_exemplar_at_its_period_and_ignores_oncoming_traffic():
    world = world_of("aprove,period=20")
    world.step(line(a=0, b=60))
    later = line(a=0, b=60, c=80, d=100, e=160, f=(90, -10))
    assert {heads(world, later) for _ in range(19)} == {"aaaaa-"}
    assert heads(world, later) == "ccccc-"


def test_gapc_like_admits_only_normal_neighbours_within_the_heads_rate():
    world = world_of("gapc-like,required_rate=3")
    assert heads(world, line(a=0, b=10)) == "aa"
    assert heads(world, line(a=0, b=10, c=(20, 4)) | {"d": (30, 0, 5, 8)}) == "aa--"
    assert heads(world, line(a=0, b=10, e=40, f=50)) == "aaa-"
    with pytest.raises(InputError, match="required_rate"):
        create_engine("gapc-like,required_rate=7")


def test_gapc_like_elects_the_exemplars_of_two_bunches():
    assert heads(world_of("gapc-like"), line(a=0, b=10, c=20, d=170, e=180, f=190)) == "bbbeee"


def test_vmasc_mobility_reaches_as_far_as_the_hop_limit():
    chain = line(a=(0, 10), b=(150, 12), c=(300, 18))
    assert relative_mobility(view_of(chain)).tolist() == [2, 4, 6]
    assert relative_mobility(view_of(chain, max_hops=2)).tolist() == [5, 4, 7]


@pytest.mark.parametrize(("max_hops", "expected"), [(1, "bbbee"), (2, "bbbb-"), (3, "bbbbb")])
def test_vmasc_listens_then_grows_through_relays(max_hops, expected):
    world, first = world_of("vmasc", max_hops=max_hops), line(a=(0, 8), b=(100, 10), c=(190, 12))
    assert [heads(world, first) for _ in range(3)] == ["---", "---", "bbb"]
    assert [heads(world, first | line(d=380, e=570)) for _ in range(3)] == ["bbb--", "bbb--", expected]


def test_vmasc_heads_take_five_members():
    crowd = line(**{name: 5 * place for place, name in enumerate("abcdefgh")})
    assert heads(world_of("vmasc,listen=0"), crowd) == "aaaaaagg"


@pytest.mark.parametrize(("max_hops", "expected"), [(1, "aacc"), (2, "aaaa")])
def test_vmasc_merges_after_its_timer_if_the_hop_limit_allows(max_hops, expected):
    world = world_of("vmasc,listen=0", max_hops=max_hops)
    world.step(line(a=0, b=-10, c=500, d=600))
    assert [heads(world, line(a=0, b=-10, c=150, d=250)) for _ in range(3)] == ["aacc", "aacc", expected]


def test_pmc_like_follows_the_best_connected_over_two_hops():
    star = {"a": (-330, 0), "b": (-150, 0), "c": (0, 0), "d": (100, 150), "e": (100, -150)}
    assert heads(world_of("pmc-like", max_hops=2), star) == "ccccc"
    assert heads(world_of("pmc-like"), star) == "-cccc"


def test_pmc_like_prefers_a_lasting_link_and_keeps_its_parent():
    world = world_of("pmc-like")
    world.step(line(a=0, b=-150, c=(380, 30), d=(500, 30)))
    assert heads(world, line(a=0, b=-150, c=(380, 30), d=(500, 30), e=195)) == "aacca"
    assert heads(world, line(a=0, b=-150, c=(380, 30), d=(500, 30), e=(195, 30))) == "aacca"


@pytest.mark.parametrize(("spec", "last"), [("jcv-like,fallback=false", -1), ("jcv-like", 1)])
def test_jcv_like_groups_by_the_way_through_the_junction(spec, last):
    junctions = [(0, 0), (500, 0), (500, 500), (500, -500), (900, 0)]
    network = RoadNetwork.of_segments(junctions, [0, 1, 1, 1], [1, 2, 3, 4])
    along, exits = [300, 310, 320, 330, 340, 305], [1, 1, 1, 2, 2, 3]
    world = world_of(spec)
    snapshot = snapshot_of(line(**dict(zip("abcdef", along, strict=True))))
    road = road_of(network, [0] * 6, along, [[0, edge] for edge in exits])
    (outcome,) = world.arena.step(dataclasses.replace(snapshot, road_ahead=road))
    assert outcome.verdict.claimed_head.tolist() == [1, 1, 1, 3, 3, last]


def test_cvoeg_like_splits_on_reliability_where_distance_would_not():
    world = world_of("cvoeg-like")
    parting = line(a=(0, -10), b=(10, -10), c=(20, -10), d=100, e=110, f=120)
    first = heads(world, parting)
    assert first[:3] in ("aaa", "bbb", "ccc")
    assert first[3:] in ("ddd", "eee", "fff")
    assert heads(world, parting | line(g=130)) == first + first[-1]


def test_cvoeg_like_elects_the_most_central():
    assert heads(world_of("cvoeg-like"), line(a=0, b=150, c=300)) == "bbb"


@pytest.mark.parametrize(("spec", "later"), [("kmeans", "bbbeee"), ("kmeans,keep_head=false", "ccceee")])
def test_kmeans_elects_by_the_centroid_and_keeps_its_head(spec, later):
    world = world_of(spec)
    assert heads(world, line(a=0, b=40, c=90, d=1000, e=1050, f=1090)) == "bbbeee"
    ids = world.outcome.verdict.assignment.cluster.tolist()
    assert heads(world, line(a=0, b=95, c=50, d=1000, e=1050, f=1090)) == later
    assert world.outcome.verdict.assignment.cluster.tolist() == ids


def test_kmeans_adds_and_drops_centres_as_the_cover_changes():
    world = world_of("kmeans,period=1")
    assert heads(world, line(a=0, b=10, c=20, d=30)) == "bbbb"
    assert heads(world, line(a=0, b=10, c=900, d=910)) == "bbcc"
    assert len(set(heads(world, line(a=0, b=10, c=20, d=30)))) == 1


def test_dbscan_chains_at_half_the_range_under_the_medoid():
    world = world_of("dbscan")
    assert heads(world, line(a=0, b=10, c=20, d=120, e=220, f=321)) == "ccccc-"
    assert heads(world, line(a=0, b=10, d=120, e=220, f=321)) == "aadd-"


def test_dbscan_ssa_finds_an_eps_that_parts_what_dbscan_chains():
    bunches = line(a=0, b=5, c=10, d=90, e=95, f=100)
    assert len(set(heads(world_of("dbscan"), bunches))) == 1
    assert heads(world_of("dbscan-ssa"), bunches) == "bbbeee"


def test_silhouette_equals_scikit_learns_with_noise_as_zero():
    rng = np.random.default_rng(0)
    points, labels, sample = rng.normal(size=(60, 3)), rng.integers(-1, 4, 60), rng.permutation(60)[:25]
    labels[sample[0]] = 4
    expected = np.zeros(60)
    expected[labels >= 0] = silhouette_samples(points[labels >= 0], labels[labels >= 0])
    assert silhouette(labels, sample, distances(points, points[sample])) == pytest.approx(
        expected[sample].mean()
    )


def test_random_labels_stay_uniform_and_few_move_when_k_grows():
    world = world_of("random,period=1")
    labels = []
    for places in (2, 2, 4):
        world.step({f"v{n:03}": (1000 * (n % places), 0) for n in range(400)})
        labels.append(world.outcome.verdict.assignment.cluster)
    assert labels[0].tolist() == labels[1].tolist()
    assert np.unique(labels[2], return_counts=True)[1] == pytest.approx([100] * 4, abs=30)
    assert np.mean(labels[2] == labels[1]) > 0.35
