import csv
import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridge
from bridge.outputs import run_folder, spell_files
from bridge.outputs.tables import read_table, write_table
from clustering import WeightedEngine
from tests.sumo_support import TRAFFIC


class Busy(WeightedEngine):
    attributes = {"trust": "uniform(0,1)"}  # noqa: RUF012

    def scores(self, view):
        return {"degree": view.neighbours.degree, "trust": view["trust"]}


@pytest.fixture
def run(sumocfg, tmp_path):
    config = sumocfg(TRAFFIC, end=60)
    return lambda *engines, name="run", **settings: bridge.run(
        config, engines, out=tmp_path / name, **settings
    )


def test_the_files_agree_with_one_another(run):
    result = run("sdpc", "ethgsc", warmup=15)
    assert result.assignments.columns.tolist() == ["engine", "vehicle", "head", "begin", "end"]
    assert result.assignments.begin.min() < 15 == result.spells.begin.min() == result.timeline.time.min()
    for row in result.summary.itertuples():
        spells, timeline = (table[table.engine == row.engine] for table in (result.spells, result.timeline))
        heads = spells[spells.role == "head"]
        assert (heads.vehicle == heads["head"]).all()
        assert (heads.end - heads.begin).mean() == pytest.approx(row.head_lifetime_s)
        assert (spells.end - spells.begin).sum() / timeline.vehicles.sum() == pytest.approx(row.coverage)
        assert (~heads.cut_at_end).sum() / 45 == pytest.approx(row.head_changes_per_s)
        assert (spells.cut_at_end == (spells.end == 60)).all()
        assert (spells.begin[spells.cut_at_begin] == 15).all()
        speed = np.average(timeline.mean_speed_m_per_s, weights=timeline.vehicles)
        assert speed == pytest.approx(row.mean_speed_m_per_s)
    assert (result.manifest["format"], result.manifest["status"]) == (1, "complete")


def test_files_do_not_depend_on_when_they_were_flushed(run, monkeypatch):
    whole = run("sdpc", "ethgsc", warmup=5)
    monkeypatch.setattr(spell_files, "_BATCH_ROWS", 3)
    monkeypatch.setattr(run_folder, "_CHECKPOINT_S", 0)
    seen = []

    def look(timing, snapshot):
        seen.append(bridge.Result(whole.folder.with_name("flushed")).manifest["status"])

    flushed = run("sdpc", "ethgsc", warmup=5, name="flushed", progress=look)
    assert (set(seen), flushed.digest) == ({"partial"}, whole.digest)
    for name in ("assignments.csv", "spells.csv", "timeline.csv", "summary.csv"):
        assert (flushed.folder / name).read_bytes() == (whole.folder / name).read_bytes()


def test_decisions_give_candidates_terms_and_rule(run):
    decisions = run(Busy(), "sdpc", "ethgsc", decisions=True).decisions
    assert set(decisions.engine) == {"Busy", "sdpc", "ethgsc"}
    assert (decisions.groupby("election").elected.sum() == 1).all()
    elections = decisions.query("engine == 'Busy' and rule == 'highest score'")
    assert elections.score.tolist() == pytest.approx((elections.degree + elections.trust).tolist())
    assert elections.loc[elections.groupby("election").score.idxmax()].elected.all()
    assert decisions.query("rule == 'head selection'").density.notna().all()


def test_decisions_are_filtered_by_vehicle_and_time(run):
    everything = run("sdpc", decisions=True).decisions
    some = run(
        "sdpc", name="some", decisions_vehicle=["east.3"], decisions_from=10, decisions_to=40
    ).decisions
    involved = everything.query(
        "(candidate == 'east.3' or chooser == 'east.3') and 10 <= time <= 40"
    ).election
    expected = everything[everything.election.isin(involved)]
    assert 0 < len(some) < len(everything)
    assert (
        some[["time", "candidate"]].to_numpy().tolist() == expected[["time", "candidate"]].to_numpy().tolist()
    )


def test_a_metric_is_a_column_like_any_other(run):
    result = run("sdpc", metrics={"counted": lambda snapshot, verdict: verdict.is_head.sum()})
    assert result.summary.counted[0] == result.summary.heads[0]
    assert result.timeline.counted.equals(result.timeline.heads)
    with pytest.raises(bridge.InputError, match="already a column 'heads'"):
        run("sdpc", name="clash", metrics={"heads": len})
    with pytest.raises(bridge.EngineError, match="Metric 'speeds' failed at 0 s"):
        run("sdpc", name="array", metrics={"speeds": lambda snapshot, verdict: snapshot.speed})


def test_a_bad_diagnostic_table_names_its_engine_and_keeps_the_results(run, tmp_path):
    class Talkative(Busy):
        def assign(self, view):
            return dataclasses.replace(super().assign(view), tables={"notes": [1, 2]})

    with pytest.raises(bridge.EngineError, match="'Talkative': table 'notes'"):
        run(Talkative())
    assert bridge.Result(tmp_path / "run").summary.coverage[0] > 0.5


@given(st.lists(st.text("=+-@'\",;\t\n 07aNAب", min_size=1).filter(str.strip) | st.just("NA"), min_size=1))
def test_any_text_comes_back_and_none_is_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_table(path, [{"vehicle": name, "number": -1.5} for name in names])
    assert read_table(path).vehicle.tolist() == names
    with path.open(encoding="utf-8", newline="") as file:
        for name, _ in csv.reader(file):
            assert name[0] not in "=+@\t"
            assert name[0] != "-" or name[1:].isdigit()


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 2}), encoding="utf-8")
    with pytest.raises(bridge.InputError, match="Upgrade"):
        bridge.Result(tmp_path)
