import pytest

import bridge
from bridge.plan import make_plan
from clustering import WeightedEngine
from tests.sumo_support import TRAFFIC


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


def test_a_metric_cannot_replace_a_column_of_the_radio(sumocfg, tmp_path):
    config = sumocfg(TRAFFIC, end=3)
    plain, counted = (bridge.run(config, messages=on, out=tmp_path / str(on)).summary for on in (False, True))
    name = counted.columns.difference(plain.columns)[0]
    with pytest.raises(bridge.InputError, match="already a column"):
        bridge.run(config, messages=True, metrics={name: lambda *_: 1}, out=tmp_path / "run")


def test_the_inputs_include_files_that_parameters_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (
        "import clustering\nclass Mine(clustering.WeightedEngine):\n    model: str = ''\n    scores = dict\n"
    )
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    (tmp_path / "weights.npz").touch()
    assert list(make_plan({"engines": "mine.py:Mine,model=weights.npz"}).inputs) == ["mine.py", "weights.npz"]
