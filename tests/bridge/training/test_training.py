import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import bridge
from bridge.cli.main import build_app
from bridge.training import fitting
from bridge.training.samples import LinkWatch, Samples, gather
from clustering.engines.direct import Direct
from clustering.engines.ecfsa.network import SHIPPED, Network
from tests.sumo_support import TRAFFIC
from tests.support import World

TINY = {"scenarios": "random-waypoint", "vehicles": 30, "runs": 1, "duration": 14, "epochs": 3}


def test_the_label_is_the_share_of_links_that_last():
    world, watch = World(Direct()), LinkWatch(horizon_ms=1000, warmup_ms=0)
    before = {"a": (0, 0), "b": (50, 0), "c": (0, 50), "d": (-190, 0), "lone": (900, 900)}
    for vehicles in (before, {"a": (0, 0), "b": (50, 0), "d": (-400, 0), "lone": (9, 9)}):
        world.step(vehicles)
        watch.see(world.outcome.view, np.zeros((len(vehicles), 4)))
    assert Samples.joined(watch.labelled).kept == pytest.approx([1 / 3, 1 / 2, 0, 0])


def test_the_network_learns_what_a_line_cannot():
    rng = np.random.default_rng(1)
    features = rng.uniform(0, 10, (3, 2048, 4))
    training, validation, test = (Samples(each, (each[:, 1] / 5 - 1) ** 2) for each in features)
    network = fitting.fit_network(training, validation, 25, rng)
    assert fitting.rmse(network.score, test) < 0.5 * fitting.rmse(fitting.fit_linear(training), test)


def test_the_shipped_weights_beat_the_best_constant_on_a_fresh_run():
    samples = gather({"scenario": "berlin", "vehicles": 100, "duration": 40, "seed": 7}, 10)
    assert fitting.rmse(Network.load(SHIPPED).score, samples) < samples.kept.std()


def test_training_repeats_and_its_weights_run(tmp_path):
    errors = bridge.train(tmp_path / "api", unseen="random-waypoint,side=800", **TINY)
    assert list(errors.unseen) == [False, True]
    assert errors.filter(like="rmse").stack().between(0.01, 0.7).all()
    options = "--scenario random-waypoint --vehicles 30 --runs 1 --duration 14 --epochs 3".split()  # noqa: SIM905
    printed = CliRunner().invoke(build_app(), ["train", "--out", str(tmp_path / "cli"), *options]).stdout
    assert f"{errors.cnn_rmse[0]:#.3g}" in printed
    one, other = (Network.load(tmp_path / name / "weights.npz").weights for name in ("api", "cli"))
    assert all(np.array_equal(one[name], other[name]) for name in one)
    engine = f"ecfsa,weights={tmp_path / 'cli' / 'weights.npz'}"
    assert bridge.run("random-waypoint", engine, duration=5, out=tmp_path / "run").summary.coverage[0] > 0.9
    with pytest.raises(bridge.InputError, match="--overwrite"):
        bridge.train(tmp_path / "api", **TINY)


@pytest.mark.parametrize("name", ["", "town.xml"])
def test_a_configuration_keeps_its_demand_however_it_is_named(sumocfg, tmp_path, name):
    config = sumocfg(TRAFFIC)
    if name:
        config.rename(config.with_name(name))
    errors = bridge.train(tmp_path / "out", **TINY | {"scenarios": config.parent / name})
    assert errors.samples[0] > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 14}, "longer than the horizon"),
        ({"unseen": "random-waypoint"}, "both learnt from and unseen"),
        ({"scenarios": "trace.csv"}, "same on every seed"),
        ({"unseen": "iot-cell"}, "scenario that moves"),
        ({"vehicles": [[30]]}, "vehicles"),
        ({"range": 1, "vehicles": 2}, "no samples"),
    ],
)
def test_bad_input_is_refused(tmp_path, settings, message):
    with pytest.raises(bridge.InputError, match=message):
        bridge.train(tmp_path, **TINY | settings)


def test_without_autograd_it_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "autograd", None)
    with pytest.raises(bridge.InputError, match="pip install autograd"):
        bridge.train(tmp_path, **TINY)
