"""SUMO running ahead of the engines changes no result, and happens only where nothing could tell."""

import contextlib
import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest

import bridge
from bridge import children
from bridge.mobility.live import ahead as host
from bridge.mobility.live import source
from clustering import WeightedEngine
from tests.sumo_support import FLOWS, TRAFFIC, command

OUTPUTS = [
    *(f"{name}-output" for name in ("fcd", "full", "emission", "queue", "amitran", "summary", "tripinfo")),
    *(f"{name}-output" for name in ("vehroute", "lanechange", "stop", "collision", "statistic", "link")),
    "netstate-dump",
]


class ReadsItsClaim(WeightedEngine):
    needs = ("parameter:cluster.role",)

    def scores(self, view):
        return {"incumbent": view["parameter:cluster.role"] == "head"}


def ran_ahead(config, out, **settings):
    """The run outlasts a batch, as the child may have ended before the engines see its last."""
    words = set()

    def look(*_):
        for each in psutil.Process().children():
            with contextlib.suppress(psutil.NoSuchProcess):
                words.update(each.cmdline())

    bridge.run(config, out=out, duration=host._MOST_READINGS + 2, progress=look, **settings)
    return host.__name__ in words


@pytest.mark.parametrize("pause_s", [0, 0.002])
def test_results_equal_those_in_lockstep(pause_s, ahead, tmp_path):
    def run(name, **settings):
        common = {"vehicles": 60, "duration": 230, "interval": 1, "penetration": 0.8}
        return bridge.run("berlin", ["foresight", "sdpc"], out=tmp_path / name, **common, **settings)

    early = run("ahead", progress=lambda *_: time.sleep(pause_s))
    step_by_step = run("lockstep", backend="traci", lockstep=True)
    for name in ("summary.csv", "timeline.csv", "assignments.csv", "spells.csv"):
        assert (early.folder / name).read_bytes() == (step_by_step.folder / name).read_bytes()
    assert early.manifest["trips"] == step_by_step.manifest["trips"] > 60


@pytest.mark.parametrize("name", ["libsumo", "traci"])
def test_late_claims_reach_the_vehicles_in_order(name, ahead, sumocfg, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "_SHOWING_WRITE_BACK", ())
    stays = '<vehicle id="stays" depart="0"><route edges="A1A2"/><stop edge="A1A2" duration="999"/></vehicle>'
    fcd = ["--fcd-output", str(tmp_path / "fcd.xml"), "--fcd-output.params", "cluster.head"]
    config = sumocfg(stays + FLOWS.format(end=600), end=600)
    result = bridge.run(config, "random", backend=name, out=tmp_path / "run", sumo_options=fcd)
    claims = result.assignments.query("vehicle == 'stays'")
    steps = ElementTree.parse(tmp_path / "fcd.xml").getroot()
    shown = {now: step.find("*[@id='stays']").get("cluster.head") for now, step in enumerate(steps)}
    assert len(set(shown.values())) > 2
    for now, head in shown.items():
        recent = claims[(claims.begin < now) & (claims.end >= now - 3 * host._MOST_READINGS)]
        assert not head or head in set(recent["head"])


@pytest.mark.parametrize("name", ["libsumo", "traci"])
@pytest.mark.parametrize(
    "removal", [{"time_to_teleport.remove": "true", "step_length": 0.02}, {"collision.action": "remove"}]
)
def test_late_claims_skip_vehicles_that_sumo_has_removed(name, removal, ahead, sumocfg, tmp_path):
    reckless = """<vType id="DEFAULT_VEHTYPE" tau="0.1" sigma="1" decel="1" emergencyDecel="1"/>
        <vehicle id="wall" depart="0" departPos="100">
            <route edges="B1C1"/><stop edge="B1C1" endPos="110" duration="60"/></vehicle>"""
    config = sumocfg(reckless + FLOWS.format(end=300), end=300, time_to_teleport=3, **removal)
    trips = ["--tripinfo-output", str(tmp_path / "trips.xml")]
    result = bridge.run(
        config, backend=name, out=tmp_path / "run", sumo_options=trips, progress=lambda *_: time.sleep(0.001)
    )
    assert result.complete
    assert any(trip.get("vaporized") for trip in ElementTree.parse(tmp_path / "trips.xml").getroot())


def test_sumo_waits_for_every_output_that_shows_write_back(sumocfg, tmp_path):
    options = {name.replace("-", "_"): f"{name}.xml" for name in OUTPUTS}
    options |= {"save_state.times": 20, "save_state.files": "save-state.times.xml"}
    folder = bridge.run(sumocfg(TRAFFIC, **options), out=tmp_path / "run").folder / "sumo"
    texts = {file.stem: file.read_text("utf-8").partition("-->")[2] for file in folder.iterdir()}
    showing = {name for name, text in texts.items() if "cluster." in text or "color=" in text}
    assert len(texts) == len(OUTPUTS) + 1
    assert showing == {name for name in texts if name.startswith(source._SHOWING_WRITE_BACK)}


@pytest.mark.parametrize(
    ("options", "settings", "expected"),
    [
        ({}, {}, True),
        ({"fcd_output": "fcd.xml", "save_state.prefix": "state"}, {}, True),
        ({"vehroute_output": "routes.xml"}, {"write_back": False}, True),
        ({}, {"lockstep": True}, False),
        ({"vehroutes": "routes.xml"}, {}, False),
        ({"fcd_output": "fcd.xml"}, {"sumo_options": ["--fcd-output.params=cluster.id"]}, False),
        ({}, {"engines": ReadsItsClaim()}, False),
    ],
)
def test_when_sumo_runs_ahead(options, settings, expected, ahead, sumocfg, tmp_path):
    config = sumocfg(TRAFFIC, end=999, **options)
    assert ran_ahead(config, tmp_path / "run", backend="traci", **settings) == expected


def test_on_one_core_it_does_not(sumocfg, monkeypatch, tmp_path):
    monkeypatch.setattr(children, "usable_cores", lambda: 1)
    assert not ran_ahead(sumocfg(TRAFFIC, end=999), tmp_path / "run", backend="traci")


def test_an_output_named_stdout_goes_there(sumocfg, tmp_path):
    done = command("run", sumocfg(TRAFFIC, end=9), "--", "--fcd-output", "stdout", cwd=tmp_path)
    assert '<timestep time="7.00">' in done.stdout
    loop = '<additional><inductionLoop id="d" lane="A1B1_0" pos="9" period="3" file="stdout"/></additional>'
    (tmp_path / "scenario" / "loop.xml").write_text(loop, encoding="utf-8")
    done = command("run", sumocfg(TRAFFIC, end=9, additional_files="loop.xml"), cwd=tmp_path)
    assert '<interval begin="3.00"' in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_an_output_may_be_an_open_descriptor(sumocfg, tmp_path):
    with (tmp_path / "fcd.xml").open("wb") as file:
        fcd = ["--", "--fcd-output", f"/dev/fd/{file.fileno()}"]
        command("run", sumocfg(TRAFFIC, end=9), *fcd, cwd=tmp_path, pass_fds=[file.fileno()], check=True)
    assert b'<timestep time="7.00">' in (tmp_path / "fcd.xml").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_failure_ends_the_run_though_a_plug_in_has_forked_and_python_greets(sumocfg, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', end='', flush=True)", encoding="utf-8")
    (tmp_path / "own.py").write_text(
        "import concurrent.futures as futures, multiprocessing\n"
        "pool = futures.ProcessPoolExecutor(1, multiprocessing.get_context('fork'))\n"
        "def odds(snapshot, verdict): return 1 / pool.submit(abs, snapshot.time_ms - 5000).result()",
        encoding="utf-8",
    )
    arguments = ["run", sumocfg(FLOWS.format(end=9000)), "--metric", "own.py:odds"]
    done = command(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, timeout=120)
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (1, True)


@pytest.mark.parametrize("name", ["libsumo", "traci"])
def test_an_interrupt_does_not_wait_for_the_next_instant(name, ahead, sumocfg, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    far = {"interval": 3600, "sumo_options": ["--summary-output", str(tmp_path / "summary.xml")]}
    config = sumocfg(FLOWS.format(end=10**6), step_length=0.01)
    with pytest.raises(KeyboardInterrupt):
        bridge.run(config, backend=name, out=tmp_path / "run", progress=interrupt, **far)
    assert float(ElementTree.parse(tmp_path / "summary.xml").getroot()[-1].get("time")) < 3600


def test_a_plug_in_that_imports_libsumo_finds_it_at_the_same_instant(sumocfg, tmp_path):
    (tmp_path / "own.py").write_text(
        "import libsumo\ndef lead(snapshot, verdict): return libsumo.simulation.getTime() - snapshot.time_s",
        encoding="utf-8",
    )
    command(
        "run", sumocfg(TRAFFIC, end=9), "--metric", "own.py:lead", "--out", "run", cwd=tmp_path, check=True
    )
    assert set(bridge.Result(tmp_path / "run").timeline.lead) == {1}


@pytest.mark.skipif(children.usable_cores() < 2, reason="runs in lockstep")
def test_a_plug_in_that_imports_libsumo_too_late_is_told_the_cure(sumocfg, tmp_path):
    (tmp_path / "own.py").write_text(
        "def count(snapshot, verdict):\n import libsumo\n return libsumo.vehicle.getIDCount()",
        encoding="utf-8",
    )
    arguments = ["run", sumocfg(TRAFFIC, end=9), "--metric", "own.py:count"]
    assert "pass --lockstep" in command(*arguments, cwd=tmp_path).stderr
    command(*arguments, "--lockstep", cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("module", "unwanted"), [(host.__name__, {"numba", "pydantic"}), ("bridge.api", {"numba", "libsumo"})]
)
def test_sumo_starts_before_anything_heavy_is_imported(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
