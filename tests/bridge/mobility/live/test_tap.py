"""What real traffic brings: parking, teleports, reused ids, other classes, odd clocks."""

from xml.etree import ElementTree

import numpy as np
import pytest

import bridge
from bridge import sumo_install
from bridge.mobility.live.simulator import import_libsumo
from bridge.mobility.participation import Participation
from bridge.settings.run import RunSettings
from clustering import WeightedEngine
from tests.sumo_support import FLOWS, TRAFFIC, Watcher, fcd_body, plain_sumo

ODD = """
    <vType id="bike" vClass="bicycle"/>
    <vType id="bus" vClass="bus"><param key="operator" value="city"/></vType>
    <vehicle id="parker" depart="0">
        <route edges="A1B1 B1C1"/><stop edge="A1B1" endPos="60" duration="15" parking="true"/>
    </vehicle>
    <vehicle id="starts_parked" depart="0" departPos="stop">
        <route edges="B0B1"/><stop edge="B0B1" endPos="90" duration="8" parking="true"/>
    </vehicle>
    <vehicle id="jumper" depart="0">
        <route edges="C2C1 B0A0 A0A1"/><stop edge="C2C1" endPos="50" duration="1" jump="5"/>
    </vehicle>
    <vehicle id="blocker" depart="0" departPos="60">
        <route edges="A2A1"/><stop edge="A2A1" endPos="70" duration="50"/>
    </vehicle>
    <vehicle id="stuck" depart="0"><route edges="A2A1 A1A0 A0B0"/></vehicle>
    <vehicle id="brief" depart="0" departPos="100"><route edges="C0C1"/></vehicle>
    <vehicle id="cyclist" type="bike" depart="1"><route edges="B1B2"/></vehicle>
    <vehicle id="حافلة" type="bus" depart="2">
        <route edges="A1B1 B1B2"/><param key="line" value="7"/>
    </vehicle>
    <person id="walker" depart="3"><walk edges="A1B1" arrivalPos="30"/></person>
"""


@pytest.fixture
def watch(backend, tmp_path):
    """Runs a configuration on each backend, and gives the result, what it saw, and SUMO's own FCD."""

    def run(config, **settings):
        watcher, fcd = Watcher(), tmp_path / "fcd.xml"
        options = ["--fcd-output", str(fcd), "--precision", "6"]
        common = {
            "out": tmp_path / "run",
            "overwrite": True,
            "backend": backend,
            "sumo_options": options,
        }
        result = bridge.run(config, metrics=[watcher], **common | settings)
        steps = ElementTree.parse(fcd).getroot()
        return result, watcher, {float(step.get("time")): step for step in steps}

    return run


def assert_equals_fcd(watcher, fcd):
    for snapshot in (verdict.snapshot for verdict in watcher.verdicts):
        rows = {row.get("id"): row for row in fcd[snapshot.time_s].iter("vehicle")}
        assert set(rows) == set(snapshot.ids)
        for name, position, velocity in zip(snapshot.ids, snapshot.position, snapshot.velocity, strict=True):
            x, y, speed, angle = (float(rows[name].get(key)) for key in ("x", "y", "speed", "angle"))
            assert position == pytest.approx((x, y, 0), abs=1e-5)
            north = np.radians(angle)
            assert velocity == pytest.approx((speed * np.sin(north), speed * np.cos(north), 0), abs=1e-4)


def test_snapshots_equal_fcd_through_teleports_parking_and_junctions(watch, sumocfg):
    result, watcher, fcd = watch(sumocfg(ODD, time_to_teleport=10), classes="all", parked=True)
    assert_equals_fcd(watcher, fcd)
    jumper, stuck = watcher.track("jumper"), watcher.track("stuck")
    assert len(jumper) < max(jumper) - min(jumper)
    assert len(stuck) == max(stuck) - min(stuck) + 1
    for track in (jumper, stuck):  # Over several steps and within one: the same key, and a new history.
        assert len({snapshot.keys[row] for snapshot, row in track.values()}) == 1
        assert sum(snapshot.previous_row[row] < 0 for snapshot, row in track.values()) == 2
    assert result.summary.teleports[0] == result.manifest["teleports"] >= 1
    assert "teleported" in set(result.spells.query("vehicle == 'stuck'").reason)


def test_by_default_only_moving_motor_vehicles_take_part(watch, sumocfg):
    config = sumocfg(ODD, time_to_teleport=10)
    result, watcher, _ = watch(config)
    assert not watcher.track("cyclist")
    assert not watcher.track("walker")
    assert "حافلة" in set(result.assignments.vehicle)
    parker = watcher.track("parker")
    assert max(parker) - min(parker) + 1 - len(parker) in (15, 16)  # Its stop, and a step to pull out.
    assert set(watch(config, interval=4)[1].track("parker")) == {time for time in parker if time % 4 == 0}


@pytest.mark.parametrize("interval", [1, 5])
def test_a_vehicle_in_a_parking_area_on_the_road_takes_part(interval, watch, sumocfg):
    area = '<parkingArea id="p" lane="A0B0_0" startPos="40" endPos="70" roadsideCapacity="1" onRoad="true"/>'
    stop = '<route edges="A0B0 B0C0"/><stop parkingArea="p" duration="8"/>'
    trip = f'<vehicle id="a" depart="1" departPos="stop">{stop}</vehicle>'
    config = sumocfg(trip, additional_files="area.xml", end=21)
    (config.parent / "area.xml").write_text(f"<additional>{area}</additional>", encoding="utf-8")
    assert list(watch(config, interval=interval)[1].track("a")) == list(range(interval, 21, interval))


def test_a_vehicle_that_parks_shows_as_isolated(sumocfg, tmp_path):
    sumo, roles = import_libsumo(), {}
    sumo.start(plain_sumo("-c", sumocfg(ODD)))
    try:
        with bridge.Bridge(sumo, out=tmp_path / "run") as clusters:
            for _ in range(20):
                sumo.simulationStep()
                taking_part = set(clusters.step()["sdpc"].snapshot.ids)
                for name in {"parker", "starts_parked"} & set(sumo.vehicle.getIDList()):
                    assert (name in taking_part) != sumo.vehicle.isStoppedParking(name)
                roles[sumo.vehicle.isStoppedParking("parker")] = sumo.vehicle.getParameter(
                    "parker", "cluster.role"
                )
    finally:
        sumo.close()
    assert roles[True] == "isolated" != roles[False]


def test_an_id_that_is_reused_is_a_new_vehicle(sumocfg, tmp_path):
    sumo, keys = import_libsumo(), []
    sumo.start(plain_sumo("-c", sumocfg(f'<route id="short" edges="C0C1"/>{ODD}')))
    try:
        with bridge.Bridge(sumo, "ethgsc", out=tmp_path / "run", interval=10) as clusters:
            for _ in range(11):
                sumo.simulationStep()
                if verdicts := clusters.step():
                    snapshot = verdicts["ethgsc"].snapshot
                    keys.append(snapshot.keys[snapshot.ids == "brief"].item())
                if "brief" in sumo.simulation.getArrivedIDList():
                    sumo.vehicle.add("brief", "short")
    finally:
        sumo.close()
    assert keys[0] < keys[1]


def test_a_vehicle_that_its_owner_removes_between_steps_is_gone(sumocfg, tmp_path):
    sumo = import_libsumo()
    sumo.start(plain_sumo("-c", sumocfg(TRAFFIC)))
    try:
        with bridge.Bridge(sumo, out=tmp_path / "run") as clusters:
            for second in range(9):
                sumo.simulationStep()
                assert set(clusters.step()["sdpc"].snapshot.ids) == set(sumo.vehicle.getIDList())
                if second == 5:
                    sumo.vehicle.remove("east.0")
    finally:
        sumo.close()


def test_a_loaded_state_brings_its_vehicles_also_in_mid_jump(watch, sumocfg, tmp_path):
    config = sumocfg(ODD, time_to_teleport=10)
    jumper = watch(config)[1].track("jumper")
    away = min(set(range(int(max(jumper)))) - set(jumper)) + 2
    state = ["--save-state.times", str(away), "--save-state.files", "state.xml"]
    sumo_install.run_tool("sumo", ["-c", config, *state], config.parent)
    config = sumocfg(ODD, time_to_teleport=10, load_state="state.xml", begin=away)
    _, watcher, fcd = watch(config, classes="all", parked=True)
    assert_equals_fcd(watcher, fcd)
    assert min(watcher.track("jumper")) > min(watcher.track("blocker")) == away


def test_a_trip_between_two_instants_is_counted_but_never_seen(watch, sumocfg):
    trip = '<vehicle id="blink" depart="1" departPos="120"><route edges="C0C1"/></vehicle>'
    result, watcher, _ = watch(sumocfg(trip, end=21), interval=10)
    assert (result.complete, result.manifest["trips"], watcher.track("blink")) == (True, 1, {})


def test_begin_end_and_a_short_step(watch, sumocfg, tmp_path):
    config = sumocfg(FLOWS.format(end=400), begin=20, end=50.5, step_length=0.1)
    result, watcher, fcd = watch(config, interval=0.7, warmup=2)
    assert_equals_fcd(watcher, fcd)
    assert result.timeline.time.tolist() == pytest.approx(np.arange(22.1, 50.5, 0.7))
    sumo_install.run_tool("sumo", ["-c", config, "--fcd-output", "plain.xml", "--precision", "6"], tmp_path)
    assert fcd_body(tmp_path / "plain.xml") == fcd_body(tmp_path / "fcd.xml")


@pytest.mark.parametrize(("step", "interval"), [(0.1, 1), (0.3, 1.2), (2, 2)])
def test_the_default_interval_fits_any_step(step, interval, sumocfg, tmp_path):
    result = bridge.run(sumocfg(TRAFFIC, end=6, step_length=step), out=tmp_path / "run")
    assert result.timeline.time[1] == result.manifest["interval_s"] == interval


def test_with_no_end_it_runs_across_a_gap_until_the_traffic_ends(watch, sumocfg):
    trips = "".join(f'<vehicle id="{at}" depart="{at}"><route edges="A0B0"/></vehicle>' for at in (0, 600))
    result, watcher, fcd = watch(sumocfg(trips))
    assert max(watcher.track("600")) + 1 == result.timeline.time.max() == max(fcd)


def test_left_hand_sublane_traffic(watch, sumocfg, tmp_path):
    config = sumocfg(TRAFFIC, end=30, lateral_resolution=0.8, net_file="left.net.xml")
    options = ["--grid", "--grid.number=3", "--lefthand", "-L", "2", "-o", "left.net.xml"]
    sumo_install.run_tool("netgenerate", options, config.parent)
    assert_equals_fcd(*watch(config, engines="ethgsc")[1:])


def test_random_in_a_configuration_does_not_stop_runs_repeating(watch, sumocfg):
    config = sumocfg(TRAFFIC, end=40, random="true")
    assert watch(config)[0].summary.equals(watch(config)[0].summary)


def test_columns_are_read_on_request(watch, sumocfg):
    class Reads(WeightedEngine):
        needs = ("acceleration", "type", "class", "parameter:line", "parameter:operator")

        def scores(self, view):
            return {}

    track = watch(sumocfg(ODD, end=12), engines=Reads())[1].track("حافلة")
    (before, was), (snapshot, row) = track[8], track[9]
    assert [snapshot[name][row] for name in Reads.needs[1:]] == ["bus", "bus", "7", "city"]
    assert snapshot["acceleration"][row] == pytest.approx(snapshot.speed[row] - before.speed[was])
    assert snapshot["acceleration"][row] != 0


def test_penetration_equips_a_seeded_and_growing_share(sumocfg, tmp_path):
    config = sumocfg(FLOWS.format(end=400), end=400)

    def equipped(share, seed=1):
        watcher = Watcher()
        bridge.run(
            config, metrics=watcher, penetration=share, seed=seed, out=tmp_path / "run", overwrite=True
        )
        return {name for verdict in watcher.verdicts for name in verdict.snapshot.ids}

    few, more, everyone = equipped(0.3), equipped(0.6), equipped(1)
    assert few < more < everyone
    share = np.mean([*map(Participation(RunSettings(penetration=0.3)).admits, map(str, range(5000)))])
    assert share == pytest.approx(0.3, abs=0.02)
    assert few != equipped(0.3, seed=2)


@pytest.mark.parametrize("name", ["bologna/run.sumocfg", "erlangen/erlangen.sumo.cfg"])
def test_third_party_scenarios_run_as_they_are(name, third_party_scenarios, tmp_path):
    result = bridge.run(third_party_scenarios / name, ["sdpc", "ethgsc"], duration=40, out=tmp_path)
    assert result.complete
    assert (result.summary.coverage > 0.3).all()
    assert (tmp_path / "sumo" / "tripinfos.xml").exists() == name.startswith("bologna")


@pytest.mark.parametrize("name", ["cross", "ramp", "square", "grid6", "rail"])
def test_samples_from_sumos_package(name, tmp_path):
    config = sumo_install.home() / "tools" / "game" / f"{name}.sumocfg"
    result = bridge.run(config, ["sdpc", "ethgsc"], duration=40, classes="all", out=tmp_path)
    assert result.complete
    assert result.summary.vehicles[0] > 0
