"""What workers do, called here directly."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import bridge
from bridge.experiments import plugin_reads, tasks
from bridge.experiments.cluster import Cluster, run_remotely
from bridge.experiments.experiment import load
from bridge.experiments.job import Job

FILES = {
    "mine.py": "from clustering import WeightedEngine\nimport mine_helper\n\n"
    "class Mine(WeightedEngine):\n    needs = ['trust']\n"
    "    def scores(self, view):\n        return {'x': mine_helper.SIGN * view['trust']}\n",
    "mine_helper.py": "SIGN = 1\n",
    "count.py": "def count(snapshot, verdict):\n    return len(snapshot)\n",
    "trust.csv": "id,trust\n" + "".join(f"f.{number},0.{number}\n" for number in range(6)),
    "more.add.xml": '<additional><include href="inner.add.xml"/></additional>\n',
    "inner.add.xml": "<additional/>\n",
}


@pytest.fixture
def job(tmp_path, sumocfg):
    sumocfg('<flow id="f" from="A0B0" to="B0C0" period="2" number="6"/>', end=14)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    settings = {
        "scenario": "scenario/own.sumocfg",
        "engines": ["mine.py:Mine"],
        "metrics": ["count.py:count"],
        "attributes": "trust.csv",
        "sumo_options": ["-a", "more.add.xml", "--fcd-output", "fcd.xml"],
    }
    job = Job(settings, ["mine.py:Mine"], str(tmp_path))
    (job.inputs,) = tasks.inspect([vars(job)], portable=True)
    return job


@pytest.mark.parametrize("name", [*FILES, "scenario/demand.rou.xml", "scenario/grid.net.xml"])
def test_every_input_is_watched(job, tmp_path, name):
    with (tmp_path / name).open("a", encoding="utf-8") as file:
        file.write("\n")
    (now,) = tasks.inspect([vars(job) | {"inputs": {}}], portable=False)
    assert Job(**vars(job) | {"inputs": now}).key({}) != job.key({})
    with pytest.raises(bridge.InputError, match=f"{Path(name).name}.* changed since the original"):
        tasks.inspect([vars(job)], portable=False)


def test_a_file_edited_in_mid_sweep_fails_the_cell(job, tmp_path):
    (tmp_path / "mine_helper.py").write_text("SIGN = -1\n", encoding="utf-8")
    with pytest.raises(bridge.InputError, match="changed since the start"):
        tasks.run(vars(job), str(tmp_path / "out"))


def test_files_that_a_plugin_reads_by_itself_are_watched(job, tmp_path):
    reading = "from pathlib import Path\nSIGN = int(Path('sign').read_bytes())\n"
    logging = "Path('log').write_bytes(Path('log').read_bytes() + b'.')\n"
    for name, text in {"mine_helper.py": reading + logging, "sign": "1", "log": "."}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (job.inputs,) = tasks.inspect([vars(job) | {"inputs": {}}], portable=False)
    tasks.run(vars(job), str(tmp_path / "out"))
    reads = bridge.Result(tmp_path / "out").manifest["plugin_reads"]
    assert "sign" in reads
    assert "log" not in reads
    assert plugin_reads.still_hold(reads, tmp_path)
    (tmp_path / "sign").write_text("-1", encoding="utf-8")
    assert not plugin_reads.still_hold(reads, tmp_path)


def test_a_packed_job_needs_none_of_its_originals(job, tmp_path):
    tasks.run(vars(job), str(tmp_path / "plain"))
    assert "mine_helper" not in sys.modules
    packed = tasks.pack(vars(job), str(tmp_path / "store"), [])
    for name in (*FILES, "scenario/own.sumocfg", "scenario/demand.rou.xml"):
        (tmp_path / name).unlink()
    tasks.run(json.loads(json.dumps(packed)), str(tmp_path / "packed"))
    plain, again = bridge.Result(tmp_path / "plain"), bridge.Result(tmp_path / "packed")
    assert bridge.check(again, plain, rtol=0)
    assert (again.digest, again.manifest["settings"]) == (plain.digest, plain.manifest["settings"])
    assert (again.folder / "sumo" / "fcd.xml").is_file()
    assert not (tmp_path / "fcd.xml").exists()

    next(tmp_path.glob("store/*/mine_helper.py")).write_text("SIGN = -1\n", encoding="utf-8")
    with pytest.raises(bridge.InputError, match=r"mine_helper\.py was changed"):
        tasks.inspect([packed], portable=False)


def test_a_bundle_holds_the_files_that_a_plugin_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("code").mkdir()
    Path("code/beside").write_text("2", encoding="utf-8")
    Path("here").write_text("3", encoding="utf-8")
    Path("code/m.py").write_text(
        "from pathlib import Path\n"
        "SIX = int(Path(__file__).with_name('beside').read_bytes()) * int(Path('here').read_bytes())\n"
        "def six(snapshot, verdict):\n    return SIX\n",
        encoding="utf-8",
    )
    run = bridge.run(
        "random-waypoint", "lowest-id", metrics="code/m.py:six", duration=2, out="a", bundle=True
    )
    shutil.rmtree("code")
    Path("here").unlink()
    tasks.run(run.manifest["job"] | {"folder": str(run.folder / "bundle")}, str(tmp_path / "b"))
    assert bridge.Result("b").summary.six[0] == 6


def test_a_cluster_refuses_a_plugin_of_several_files(job):
    with pytest.raises(bridge.InputError, match=r"single-file plug-ins only, so not mine_helper\.py"):
        Cluster("never reached", None, [job])


def test_a_cluster_worker_refuses_another_version(job):
    error, _ = run_remotely(vars(job), b"", {"sumo": "0.1"})
    assert "not 0.1" in error


def test_a_packed_job_notes_what_a_plugin_reads_outside_it(job, tmp_path):
    (tmp_path / "sign").write_text("1", encoding="utf-8")
    reading = f"from pathlib import Path\nSIGN = int(Path({str(tmp_path / 'sign')!r}).read_bytes())\n"
    (tmp_path / "mine_helper.py").write_text(reading, encoding="utf-8")
    (job.inputs,) = tasks.inspect([vars(job) | {"inputs": {}}], portable=True)
    tasks.run(tasks.pack(vars(job), str(tmp_path / "store"), []), str(tmp_path / "out"))
    assert list(bridge.Result(tmp_path / "out").manifest["plugin_reads"]) == [str(tmp_path / "sign")]


@pytest.mark.parametrize(("radios", "warnings"), [(["disc"], 1), (["disc", "80211p"], 0)])
def test_a_setting_is_named_if_it_has_no_effect_in_any_cell(radios, warnings, caplog):
    cells = load({"scenario": "random-waypoint", "radio": radios, "tx_power": [0, 30]}, {}).cells
    tasks.inspect([vars(cell.job) for cell in cells], portable=False)
    assert caplog.text.count("--tx-power has no effect without --radio 80211p") == warnings
