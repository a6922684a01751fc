import contextlib
import json
import os
import shutil
import subprocess
import time

import psutil
import pytest

import bridge
from bridge.experiments import job
from bridge.outputs import layout
from tests.sumo_support import COMMAND, wait_until

PLUGIN = """
import os, time
from pathlib import Path
from clustering import WeightedEngine

class Mine(WeightedEngine):
    weight: float = 1.0

    def scores(self, view):
        fault = os.environ.get(f"FAULT_IN_SEED_{view.rules.seed}")
        if fault == "crash":
            os.kill(os.getpid(), 9)
        if fault == "raise":
            raise ValueError("a slip of mine")
        if fault:
            Path(fault).touch()
            time.sleep(60)
        return {"degree": self.weight * view.neighbours.degree}
"""
EXPERIMENT = """
scenario = "grid,size=3"
engines = ["lowest-id", { name = "mine.py:Mine", weight = [1, -1] }]
vehicles = [12, 20]
seeds = [1, 2]
warmup = 8
duration = 8
"""


def write_project(folder):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(PLUGIN, encoding="utf-8")
    (folder / "study.toml").write_text(EXPERIMENT, encoding="utf-8")
    return folder / "study.toml"


def tables(folder):
    return [(folder / name).read_bytes() for name in ("results.csv", "aggregate.csv")]


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A bundle made with one job, from a copy of the project that is then deleted."""
    folder = tmp_path_factory.mktemp("reference")
    result = bridge.sweep(write_project(folder / "gone"), folder / "out", jobs=1, bundle=True)
    shutil.rmtree(folder / "gone")
    return result


def test_a_cell_is_the_run_that_it_names(reference, experiment, tmp_path):
    label = "mine.py:Mine,weight=-1"
    assert len(reference.results) == 12
    assert list(reference.results.columns[:5]) == [
        "vehicles", "mine.py:Mine.weight", "seed", "engine", "vehicles_measured"
    ]  # fmt: skip
    (row,) = reference.results.query("vehicles == 20 and seed == 2 and engine == @label").itertuples()
    spec = f"{experiment.parent}/{label}"
    alone = bridge.run("grid,size=3", spec, vehicles=20, seed=2, warmup=8, duration=8, out=tmp_path)
    assert alone.summary.member_lifetime_s[0] == row.member_lifetime_s
    assert alone.manifest["engines"][0]["digest"] == reference.run(row.cell).manifest["engines"][2]["digest"]
    means = reference.aggregate.query("vehicles == 20 and metric == 'heads'").set_index("engine")
    heads = reference.results.query("vehicles == 20").groupby("engine").heads.mean()
    assert means.difference[label] == pytest.approx(heads[label] - heads["lowest-id"])


def test_failed_cells_are_reported_and_only_they_run_again(reference, experiment, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FAULT_IN_SEED_1", "crash")
        patch.setenv("FAULT_IN_SEED_3", "raise")
        with pytest.warns(RuntimeWarning, match="2 of 3 cells failed"):
            broken = bridge.sweep(experiment, tmp_path, jobs=1, seeds=[1, 3, 2], vehicles=20)
    crash, slip = broken.failed
    assert "crashed" in crash["error"]
    assert "a slip of mine" in slip["error"]
    assert (broken.complete, set(broken.results.seed)) == (False, {2})
    assert "is not complete" in str(bridge.check(broken, reference))
    news = []
    bridge.sweep(experiment, tmp_path, jobs=2, progress=lambda *told: news.append(told[2]))
    assert news[0] == "3 to run, 1 kept"
    assert tables(tmp_path) == tables(reference.folder)


def test_a_killed_sweep_leaves_no_worker_and_resumes(reference, experiment, tmp_path):
    command = [*COMMAND, "sweep", experiment, "--out", tmp_path / "out", "--jobs", "1"]
    stuck = tmp_path / "stuck"
    with subprocess.Popen(command, env=os.environ | {"FAULT_IN_SEED_2": str(stuck)}) as parent:
        while not stuck.exists():
            assert parent.poll() is None
            time.sleep(0.02)
        (worker,) = psutil.Process(parent.pid).children()
        with pytest.raises(bridge.InputError, match="Another sweep"):
            bridge.sweep(experiment, tmp_path / "out", jobs=1)
        parent.kill()
    wait_until(lambda: has_ended(worker), 20)
    resumed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "3 to run, 1 kept" in resumed.stderr
    assert tables(tmp_path / "out") == tables(reference.folder)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_a_cluster_gives_the_same_tables(reference, experiment, tmp_path):
    import distributed

    elsewhere = {"VANET_BRIDGE_CACHE": str(tmp_path / "its-own-cache")}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, env=elsewhere
    ) as cluster:
        bridge.sweep(experiment, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert tables(tmp_path / "out") == tables(reference.folder)
    assert not (tmp_path / "its-own-cache" / "networks").exists()


def test_a_bundle_repeats_elsewhere(reference, tmp_path, monkeypatch):
    moved = shutil.copytree(reference.folder, tmp_path / "moved")
    monkeypatch.setenv("VANET_BRIDGE_CACHE", str(tmp_path / "empty"))
    assert "gone" not in (moved / "manifest.json").read_text(encoding="utf-8")
    assert (moved / "bundle" / "experiment.toml").read_text(encoding="utf-8") == EXPERIMENT
    assert len(list(moved.glob("bundle/*/network.net.xml"))) == 1
    manifest = json.loads((moved / "manifest.json").read_bytes())
    manifest["cells"][0]["digest"] = "0" * 64
    (moved / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    comparison = bridge.rerun(moved, tmp_path / "again", jobs=1)
    assert comparison.differences == ["vehicles=12 seed=1: other assignments"]
    assert tables(tmp_path / "again") == tables(reference.folder)


def test_a_folder_of_other_results_is_left_alone(reference, experiment, tmp_path):
    (tmp_path / "results.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(bridge.InputError, match="holds no sweep"):
        bridge.sweep(experiment, tmp_path, jobs=1)
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]
    with pytest.raises(bridge.InputError, match="holds a sweep"):
        bridge.run("grid,size=3", out=reference.folder, overwrite=True)


def test_an_edit_of_our_own_source_is_another_version(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_PACKAGES", tmp_path)
    (tmp_path / "clustering").mkdir()
    keys = set()
    for text in ("a = 1", "a = 2", "a = 1"):
        (tmp_path / "clustering" / "engine.py").write_text(text, encoding="utf-8")
        keys.add(job.Job({}, [], "").key(job.software()))
    assert len(keys) == 2


def test_extracts_and_hidden_files_are_no_part_of_the_version(tmp_path, monkeypatch):
    for name in ("MAP_RECIPES", "SUMO_CONFIGS"):
        monkeypatch.setattr(job, name, tmp_path / name)
        (tmp_path / name).mkdir()
    before = job.software()
    (job.MAP_RECIPES / "berlin.osm.gz").touch()
    (job.SUMO_CONFIGS / ".DS_Store").touch()
    assert job.software() == before
    (job.MAP_RECIPES / "berlin.toml").touch()
    assert job.software() != before


def test_a_report_and_a_bundle_last_only_as_long_as_they_hold(tmp_path):
    experiment, out = write_project(tmp_path), tmp_path / "out"

    def report_outlasts(**changes):
        layout.replace_report(out, "page", {"summary.tex": b"table"})
        bridge.sweep(experiment, out, **small, **changes)
        (kept,) = {(out / name).exists() for name in ("report.html", "report/summary.tex")}
        return kept

    small = {"scenario": "random-waypoint", "vehicles": 12, "seeds": [1], "jobs": 1}
    bridge.sweep(experiment, out, bundle=True, **small)
    assert report_outlasts()
    assert not report_outlasts(against="mine.py:Mine,weight=1")
    (tmp_path / "mine.py").write_text(f"{PLUGIN}# The final version.", encoding="utf-8")
    assert not report_outlasts(against="mine.py:Mine,weight=1")
    assert [path.read_bytes() for path in out.glob("bundle/*/mine.py")] == [
        (tmp_path / "mine.py").read_bytes()
    ]


def test_each_radio_of_an_axis_is_the_one_that_runs(tmp_path):
    experiment = {"scenario": "random-waypoint", "engines": "lowest-id", "radio": ["disc", "80211p"]}
    disc, radio = bridge.sweep(experiment, tmp_path, jobs=1, duration=5).results.member_lifetime_s
    assert disc != radio
