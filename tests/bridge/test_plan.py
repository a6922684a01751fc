import pytest

import bridge
from bridge import named_files
from bridge.plan import make_plan
from clustering import WeightedEngine
from clustering.registry import create_engine
from tests.sumo_support import TRAFFIC

BRIEF = {"scenario": "random-waypoint", "vehicles": 5, "duration": 2}


class Trusting(WeightedEngine):
    attributes = {"trust": "uniform(0,1)"}  # noqa: RUF012

    def scores(self, view):
        view.explain("by key", view.snapshot.keys + 99, 0, 1.0)
        return {"trust": view["trust"]}


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("trsut", "Did you mean 'trust'"), ("Trust", "Did you mean 'trust'"), ("road", "another name")],
)
def test_an_attribute_that_would_go_astray_is_refused(name, complaint):
    with pytest.raises(bridge.InputError, match=complaint):
        make_plan({"engines": Trusting(), "attribute": [f"{name}=constant(1)"]})


def test_an_attribute_may_be_for_a_metric_alone():
    plan = make_plan({"engines": Trusting(), "attribute": ["battery=constant(1)"]})
    assert plan.attributes.names == ["trust", "battery"]


def test_a_metric_asks_for_inputs_as_an_engine_does(sumocfg, tmp_path):
    def cars(snapshot, verdict):
        return (snapshot["class"] == "passenger").sum()

    cars.needs = ["class"]
    summary = bridge.run(sumocfg(TRAFFIC, end=10), metrics=cars, out=tmp_path / "run").summary
    assert summary.cars[0] == summary.vehicles[0] > 0
    cars.needs = ["clas"]
    with pytest.raises(bridge.InputError, match=r"metric 'cars'.*Did you mean 'class'"):
        make_plan({"metrics": cars})


def test_mistakes_about_decisions_are_named(sumocfg, tmp_path):
    config, out = sumocfg(TRAFFIC, end=10), tmp_path / "run"
    with pytest.raises(bridge.InputError, match="Swap"):
        bridge.run(config, decisions_from=9, decisions_to=2, out=out)
    with pytest.raises(bridge.EngineError, match=r"'Trusting' explained 'by key' at 0 s.*not keys"):
        bridge.run(config, Trusting(), decisions=True, out=out)


def test_the_inputs_include_files_that_parameters_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (
        "import clustering\nclass Mine(clustering.WeightedEngine):\n    model: str = ''\n    scores = dict\n"
    )
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    (tmp_path / "weights.npz").touch()
    assert list(make_plan({"engines": "mine.py:Mine,model=weights.npz"}).inputs) == ["mine.py", "weights.npz"]


@pytest.mark.parametrize("as_object", [False, True])
def test_a_run_hashes_a_plug_in_once(tmp_path, monkeypatch, as_object):
    source = "from clustering import *\nclass Mine(Engine):\n    assign = lambda _, v: v.assignment(v.rows)"
    (tmp_path / "once.py").write_text(source, encoding="utf-8")
    hashed, file_hash = [], named_files.file_hash
    monkeypatch.setattr(named_files, "file_hash", lambda path: hashed.append(path.name) or file_hash(path))
    spec = f"{tmp_path / 'once.py'}:Mine"
    result = bridge.run(engines=create_engine(spec)[1] if as_object else spec, out=tmp_path / "run", **BRIEF)
    assert hashed == ["once.py"]
    assert list(result.manifest["job"]["inputs"].values()) == [file_hash(tmp_path / "once.py")]


@pytest.mark.parametrize(
    "settings",
    [{"tx_power": 30}, {"hello_rate": 2}, {"hello_bytes": 9}, {"hello_bytes": 9, "radio": "80211p"}],
)
def test_a_radio_setting_with_no_effect_is_named(tmp_path, settings, caplog):
    for reason in ({"messages": True}, {"sinks": 2}, {"engines": "ecfsa"}):
        make_plan(settings | reason).warn_of_idle_settings()
    make_plan({"radio": "80211p", "tx_power": 30, "hello_rate": 2}).warn_of_idle_settings()
    assert not caplog.text
    assert bridge.run(out=tmp_path / "run", **BRIEF, **settings).complete
    assert f"--{next(iter(settings)).replace('_', '-')} has no effect" in caplog.text
