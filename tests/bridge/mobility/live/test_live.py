"""The bridge on real SUMO: it shows its claims, changes no traffic, and is the same on every interface."""

import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest
import traci
from traci.constants import CMD_GET_VEHICLE_VARIABLE, VAR_SPEED

import bridge
from bridge import sumo_install
from bridge.mobility.live.simulator import import_libsumo
from bridge.outputs.colours import ISOLATED, cluster_colour
from tests.sumo_support import TRAFFIC, fcd_body, free_port, plain_sumo

ENGINES = ["sdpc", "ethgsc"]
SMALL = {"vehicles": 60, "duration": 25}


@pytest.fixture(scope="module")
def headless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headless")
    fcd = ["--fcd-output", str(folder / "fcd.xml"), "--precision", "6"]
    return bridge.run("berlin", ENGINES, out=folder, sumo_options=fcd, **SMALL)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return bridge.export("berlin", out=tmp_path_factory.mktemp("exported"), **SMALL)


def test_fcd_is_identical_with_and_without_the_bridge(headless, exported, tmp_path):
    sumo_install.run_tool("sumo", ["-c", exported, "--fcd-output", "fcd.xml", "--precision", "6"], tmp_path)
    assert "<vehicle" in fcd_body(tmp_path / "fcd.xml")
    assert fcd_body(tmp_path / "fcd.xml") == fcd_body(headless.folder / "fcd.xml")


def test_the_digest_is_equal_over_traci_and_from_the_export(headless, exported, tmp_path):
    assert headless.manifest["source"] == "libsumo"
    over_traci = bridge.run(exported, ENGINES, out=tmp_path / "traci", backend="traci", warmup=20)
    assert (over_traci.manifest["source"], over_traci.digest) == ("traci", headless.digest)
    assert over_traci.summary.equals(headless.summary)
    assert bridge.run("berlin", ENGINES, out=tmp_path / "other", seed=2, **SMALL).digest != headless.digest


def test_the_digest_is_equal_in_the_gui(headless, display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", display)
    assert (
        bridge.run("berlin", ENGINES, out=tmp_path, gui=True, gui_delay=0, **SMALL).digest == headless.digest
    )


@pytest.mark.parametrize("interface", ["libsumo", "traci"])
def test_colours_and_parameters_read_back_equal_the_assignment(interface, exported, headless, tmp_path):
    sumo = import_libsumo() if interface == "libsumo" else traci
    sumo.start(plain_sumo("-c", exported))
    shown, colours = {}, {}
    try:
        with bridge.Bridge(sumo, ENGINES, out=tmp_path, warmup=20) as clusters:
            for time in range(45):
                sumo.simulationStep()
                clusters.step()
                for vehicle in sumo.vehicle.getIDList():
                    role, head, cluster = (
                        sumo.vehicle.getParameter(vehicle, f"cluster.{key}") for key in ("role", "head", "id")
                    )
                    assert role == ("head" if head == vehicle else "member" if head else "isolated")
                    assert cluster == (sumo.vehicle.getParameter(head, "cluster.id") if head else "")
                    colours[sumo.vehicle.getColor(vehicle)] = role
                    assert sumo.vehicle.getColor(vehicle) == (
                        cluster_colour(int(cluster), role == "head") if head else ISOLATED
                    )
                    shown |= {(time, vehicle): head} if head else {}
    finally:
        sumo.close()
    claimed = clusters.result.assignments.query("engine == 'sdpc'").itertuples()
    assert shown == {(time, row.vehicle): row.head for row in claimed for time in range(row.begin, row.end)}
    assert set(colours.values()) == {"head", "member", "isolated"}
    assert clusters.result.digest == headless.digest


def test_the_gui_marks_heads_and_draws_lines_and_roadside_units(exported, display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", display)
    (tmp_path / "units.csv").write_text("id,x,y,range\nmast,900,700,300\n", encoding="utf-8")
    traci.start([str(sumo_install.binary("sumo-gui")), "-c", str(exported), "--start", "--quit-on-end"])
    try:
        with bridge.Bridge(
            traci, "ethgsc", out=tmp_path, gui=True, roadside=tmp_path / "units.csv"
        ) as clusters:
            for _ in range(25):
                traci.simulationStep()
                verdict = clusters.step()["ethgsc"]
        names = traci.polygon.getIDList()
        head = verdict.head[verdict.is_head][0]
        spokes = traci.polygon.getShape(f"cluster {verdict.assignment.cluster[head]} lines")
    finally:
        traci.close()
    heads = (verdict.claimed_head == range(len(verdict.head))).sum()
    assert sum(name.endswith("head") for name in names) == heads
    assert sum(name.startswith("roadside unit") for name in names) == len(verdict.assignment.roadside) + 1
    assert len(spokes) == 2 * ((verdict.head == head).sum() - 1)
    assert spokes[0] == pytest.approx((verdict.snapshot.position + verdict.snapshot.velocity)[head, :2])


def test_parameters_show_in_fcd_one_step_later(sumocfg, tmp_path):
    fcd = ["--fcd-output", str(tmp_path / "fcd.xml"), "--fcd-output.params", "cluster.head"]
    result = bridge.run(sumocfg(TRAFFIC, end=30), out=tmp_path / "run", sumo_options=fcd)
    row = result.assignments.query("vehicle != head").iloc[0]
    steps = ElementTree.parse(tmp_path / "fcd.xml").getroot()
    heads = [steps[row.begin + lag].find(f"*[@id='{row.vehicle}']").get("cluster.head") for lag in (0, 1)]
    assert heads[0] != heads[1] == row["head"]


def test_it_joins_a_running_sumo_beside_another_client(sumocfg, tmp_path):
    config, port, seen = sumocfg(TRAFFIC, end=30, step_length=0.5), free_port(), set()

    def other_client():
        other = traci.connect(port, 200, "127.0.0.1", waitBetweenRetries=0.05)
        other.setOrder(1)
        while other.simulation.getTime() < 30:
            other.simulationStep()
            seen.update(
                other.vehicle.getParameter(name, "cluster.role") for name in other.vehicle.getIDList()
            )
        other.close()

    with subprocess.Popen(plain_sumo("-c", config, "--remote-port", port, "--num-clients", 2)) as sumo:
        thread = threading.Thread(target=other_client, daemon=True)
        thread.start()
        try:
            joined = bridge.run(
                engines=ENGINES, connect=f"127.0.0.1:{port}", client_order=2, out=tmp_path / "joined"
            )
            thread.join(10)
        finally:
            sumo.kill()
    assert joined.digest == bridge.run(config, ENGINES, out=tmp_path / "alone").digest
    assert {"head", "member"} <= seen


def test_a_loop_that_skips_an_instant_is_told_so(sumocfg, tmp_path):
    sumo = import_libsumo()
    sumo.start(plain_sumo("-c", sumocfg(TRAFFIC)))
    try:
        clusters = bridge.Bridge(sumo, out=tmp_path / "run")
        sumo.simulationStep(5)
        with pytest.raises(bridge.InputError, match="after every"):
            clusters.step()
        with pytest.raises(bridge.RunError, match="already runs a simulation"):
            bridge.run(sumocfg(TRAFFIC), out=tmp_path / "second")
        assert sumo.simulation.getTime() == 5
    finally:
        sumo.close()
    assert not clusters.result.complete


def test_an_own_loop_keeps_its_subscriptions_and_may_call_twice_but_not_reload(sumocfg, tmp_path):
    arguments = plain_sumo("-c", sumocfg(TRAFFIC))
    traci.start(arguments)
    try:
        traci.simulation.subscribeContext("", CMD_GET_VEHICLE_VARIABLE, 0, [VAR_SPEED])
        clusters = bridge.Bridge(traci, out=tmp_path / "run")
        for _ in range(10):
            traci.simulationStep()
            snapshot = clusters.step()["sdpc"].snapshot
            assert clusters.step() is None
            assert traci.simulation.getContextSubscriptionResults("") == {
                vehicle: {VAR_SPEED: pytest.approx(speed)}
                for vehicle, speed in zip(snapshot.ids, snapshot.speed, strict=True)
            }
        traci.load(arguments[1:])
        traci.simulationStep()
        with pytest.raises(bridge.InputError, match="new Bridge"):
            clusters.step()
    finally:
        traci.close()
    assert clusters.result.manifest["trips"] == len(snapshot) == 5


@pytest.mark.parametrize("setting", [{"max_gap": 5}, {"coordinates": "metres"}, {"gui_delay": 5}])
def test_an_own_loop_refuses_settings_that_it_would_ignore(setting):
    with pytest.raises(bridge.InputError, match="does not apply"):
        bridge.Bridge(None, **setting)


AFTER_HEAP_CHURN = """
import random, bridge
rng = random.Random(0)
for backend, lockstep in [("traci", False), ("libsumo", False)] + 4 * [("libsumo", True)]:
    blocks = rng.sample([bytes(rng.randrange(520, 1500)) for _ in range(40_000)], 10_000)
    run = bridge.run(engines="lowest-id", vehicles=140, duration=110, backend=backend, lockstep=lockstep)
    print(run.summary.mean_speed_m_per_s[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="rests on glibc's arenas")
def test_traffic_does_not_depend_on_holes_in_the_heap(tmp_path):
    speeds = subprocess.check_output(
        [sys.executable, "-c", AFTER_HEAP_CHURN], cwd=tmp_path, text=True
    ).split()
    assert speeds == 6 * speeds[:1]
