import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.ecfsa import Ecfsa
from clustering.engines.ecfsa.elbow import inertia_curve
from clustering.engines.ecfsa.network import SHIPPED, Network, Scaling, forward, initial_weights
from clustering.errors import InputError
from tests.support import World, wandering


def step(world, vehicles, energy=0.0, drops=0.0):
    columns = {"energy_used_j": [energy] * len(vehicles), "packet_drops": [drops] * len(vehicles)}
    return world.step(vehicles, **columns)


def ranked(world):
    verdict = world.outcome.verdict
    ids, rank = verdict.snapshot.ids, verdict.assignment.backup_rank
    return [*ids[verdict.is_head], *(ids[rank == place][0] for place in range(1, rank.max() + 1))]


def test_heads_follow_the_score_and_take_over_in_turn():
    world = World(Ecfsa(k=1))
    vehicles = {f"v{n}": (10 * n, 0, 3 * n, 0) for n in range(8)}
    step(world, vehicles)
    (election,) = world.outcome.decisions
    order = ranked(world)
    assert order == [f"v{row}" for row in election.candidate[np.argsort(-election.score)[:3]]]
    for gone in range(2):
        del vehicles[order[gone]]
        assert set(step(world, vehicles).values()) == {order[gone + 1]}
        assert ranked(world) == order[gone + 1 :]
        assert not world.outcome.decisions
    del vehicles[order[2]]
    step(world, vehicles)
    assert len(ranked(world)) == 3
    assert world.outcome.decisions
    assert set(world.outcome.verdict.assignment.cluster) == {0}


def test_a_head_that_hears_none_of_its_cluster_steps_down():
    world = World(Ecfsa(k=1))
    vehicles = {f"v{n}": (10 * n, 0, n, 0) for n in range(5)}
    step(world, vehicles)
    first, second, _ = ranked(world)
    assert set(step(world, {**vehicles, first: (900, 0)}).values()) == {second}


def test_with_no_history_yet_a_slow_vehicle_leads():
    rng = np.random.default_rng(1)
    speeds = np.linspace(25, 1, 60)
    vehicles = {f"v{n:02}": (*rng.uniform(0, 130, 2), speed, 0) for n, speed in enumerate(speeds)}
    (head,) = set(step(World(Ecfsa(k=1)), vehicles).values())
    assert vehicles[head][2] < 8


def test_the_inputs_are_rates():
    world = World(Ecfsa())
    for second in range(30):
        step(world, {"a": (0, 0, 3, 4), "b": (9, 0)}, energy=5 + 0.002 * second, drops=3 * second)
    features = world.arena.contestants[0].engine.features(world.outcome.view)
    assert features == pytest.approx(np.array([[1, 5, 2, 3], [1, 0, 2, 3]]))


@given(st.integers(0, 1000), st.integers(1, 4))
def test_each_cluster_has_one_head_and_an_unbroken_line_of_backups(seed, heads):
    world = World(Ecfsa(heads=heads))
    for vehicles in wandering(seed, instants=8):
        step(world, vehicles)
        claim = world.outcome.verdict.assignment
        for cluster in set(claim.cluster) - {-1}:
            inside = claim.cluster == cluster
            assert len(set(claim.head[inside])) == 1
            ranks = sorted(claim.backup_rank[inside & (claim.backup_rank > 0)])
            assert ranks == list(range(1, heads))[: len(ranks)]


@pytest.mark.parametrize("groups", [2, 4])
def test_the_elbow_counts_clear_groups(groups):
    rng = np.random.default_rng(groups)
    corners = np.array([(0, 0), (900, 900), (0, 900), (900, 0)])[:groups]
    points = np.repeat(corners, 400, axis=0) + rng.normal(0, 10, (400 * groups, 2))
    assert inertia_curve(points, 100, rng).elbow == groups


def test_the_network_convolves():
    rng = np.random.default_rng(1)
    weights, inputs = initial_weights(rng), rng.normal(size=(5, 4))
    for sample, score in zip(inputs, forward(np, weights, inputs), strict=True):
        values = sample[None]
        for name in ("conv1", "conv2", "conv3"):
            kernels = weights[name].reshape(3, len(values), -1).T  # Out, in, tap.
            sums = [sum(map(np.correlate, values, bank, ["same"] * len(values))) for bank in kernels]
            values = np.maximum(np.array(sums) + weights[f"{name}_bias"][:, None], 0)
        values = values.T.ravel()
        for name in ("dense1", "dense2", "dense3"):
            values = np.maximum(values @ weights[name] + weights[f"{name}_bias"], 0)
        assert [score] == pytest.approx(
            1 / (1 + np.exp(-values @ weights["output"] - weights["output_bias"]))
        )


def test_an_input_that_never_varied_is_ignored(tmp_path):
    rng = np.random.default_rng(1)
    features = rng.random((50, 4)) * (1, 1, 1, 0)
    Network(initial_weights(rng), Scaling.of(features)).save(tmp_path / "w.npz")
    network = Network.load(tmp_path / "w.npz")
    assert np.array_equal(network.score(features), network.score(features + np.array([0, 0, 0, 9])))


@pytest.mark.parametrize("fault", ["missing", "text", "objects", "shape", "nan"])
def test_bad_weights_are_refused(tmp_path, fault):
    path = tmp_path / "w.npz"
    arrays = {**initial_weights(np.random.default_rng(1)), "mean": np.zeros(4), "deviation": np.ones(4)}
    wrong = {"objects": np.zeros(4, object), "shape": np.zeros(5), "nan": np.full(4, np.nan)}
    if fault in wrong:
        np.savez(path, **{**arrays, "mean": wrong[fault]})
    elif fault == "text":
        path.write_text("weights", encoding="utf-8")
    with pytest.raises(InputError, match="vanet-bridge train"):
        Ecfsa(weights=str(path))


def test_weights_that_a_sweep_would_not_see_as_a_file_are_refused(tmp_path):
    (tmp_path / "weights").write_bytes(SHIPPED.read_bytes())
    with pytest.raises(InputError, match=r"ends in \.npz"):
        Ecfsa(weights=str(tmp_path / "weights"))
