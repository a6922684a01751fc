import xml.etree.ElementTree as ET
from collections import Counter
from statistics import mean

import pytest

from bridge import sumo_install
from clustering.errors import InputError


def measured(summary, scenario, name):
    return [float(step.get(name)) for step in summary if float(step.get("time")) >= scenario.warmup_s]


@pytest.mark.parametrize(
    ("name", "vehicles"),
    [
        ("berlin", None),
        ("grid,size=3", 7),
        ("highway,length=2000,lanes=2", 130),
        ("grid,size=2,block=50", 12),
    ],
)
def test_the_fleet_is_steady_from_the_end_of_the_warmup(scenario, simulate, name, vehicles):
    made = scenario(name, vehicles=vehicles, duration=200)
    summary = simulate(made, "summary")
    running = measured(summary, made, "running")
    assert len(running) == 200
    assert 0.95 * (vehicles or 150) <= min(running) <= max(running) == (vehicles or 150)
    assert int(summary[-1].get("arrived")) > (vehicles or 150)
    assert summary[-1].get("teleports") == "0"


def test_the_largest_fleet_that_is_accepted_fills_in_time(scenario, simulate):
    made = scenario("berlin", vehicles=1570, duration=5)
    assert min(measured(simulate(made, "summary"), made, "running")) >= 0.95 * 1570


def test_surplus_vehicles_do_not_pile_up(scenario, simulate):
    made = scenario("grid,size=3", vehicles=7, duration=3000)
    waiting = measured(simulate(made, "summary"), made, "waiting")
    assert max(waiting[300:]) <= max(waiting[:300]) < 20


def test_traffic_depends_on_the_seed_but_not_on_the_duration(scenario, traffic):
    short, long, other = (
        traffic(scenario("grid,size=3", vehicles=7, **values))
        for values in ({"duration": 40}, {"duration": 90}, {"duration": 40, "seed": 2})
    )
    assert len(short) == 60
    assert short == long[:60]
    assert short != other


def test_max_speed_moves_the_mean_speed_past_the_roads_limits(scenario, simulate):
    means, tops = [], []
    for speed in (10, 30):
        steps = simulate(scenario("berlin", max_speed=speed, duration=60))
        speeds = [float(vehicle.get("speed")) for step in steps[20:] for vehicle in step]
        means.append(mean(speeds))
        tops.append(max(speeds))
    assert means[1] > 1.3 * means[0]
    assert tops == [10, 30]


def test_max_speed_does_not_change_the_routes(scenario):
    slow, fast = (
        [route.attrib for route in ET.parse(made.config.with_name("traffic.rou.xml")).iter("route")]
        for made in (scenario("grid,size=3", vehicles=50, max_speed=speed) for speed in (15, 30))
    )
    assert slow == fast != []


def test_a_fast_grid_keeps_its_signals(scenario):
    network = scenario("grid,size=3", vehicles=50, max_speed=30).network
    assert len(list(ET.parse(network).iter("tlLogic"))) == 5  # All but the corners.


def test_the_highway_runs_both_ways_at_a_spread_of_speeds(scenario, traffic):
    last = traffic(scenario("highway", duration=20))[-1]
    assert {vehicle["lane"] for vehicle in last} == {
        f"{way}_{i}" for way in ("east", "west") for i in range(3)
    }
    speeds = [float(vehicle["speed"]) for vehicle in last]
    assert min(speeds) < 25 < 32 < max(speeds) <= 36


def test_the_mix_is_on_the_road(scenario, simulate):
    made = scenario("highway", vehicles=300, mix="car=60, bus=10, lorry=30", duration=1)
    kinds = Counter(vehicle.get("type") for vehicle in simulate(made)[-1])
    assert kinds == pytest.approx({"car": 180, "bus": 30, "lorry": 90}, abs=25)


def test_mixed_routes_keep_off_roads_closed_to_lorries(scenario, traffic, tmp_path):
    edges = '<edges><edge id="B1B2" disallow="truck"/></edges>'
    (tmp_path / "ban.edg.xml").write_text(edges, encoding="utf-8")
    options = ["-s", scenario("grid,size=3", vehicles=7).network, "-e", "ban.edg.xml", "-o", "ban.net.xml"]
    sumo_install.run_tool("netconvert", options, tmp_path)
    for mix, used in (("car=1", True), ("car=0.5,lorry=0.5", False)):
        steps = traffic(scenario(tmp_path / "ban.net.xml", vehicles=40, mix=mix, duration=60))
        assert any(vehicle["lane"].startswith("B1B2") for step in steps for vehicle in step) == used


@pytest.mark.parametrize("name", ["grid,size=3", "highway,length=1000"])
def test_more_vehicles_than_the_roads_hold_are_refused(scenario, name):
    with pytest.raises(InputError, match=r"5,000 vehicles are more than these roads hold.*Lower --vehicles"):
        scenario(name, vehicles=5000)


def test_baghdad_carries_a_thousand(maps, scenario, simulate):
    made = scenario("baghdad", vehicles=1000, duration=230)
    summary = simulate(made, "summary")
    assert min(measured(summary, made, "running")) >= 950
    assert float(summary[-1].get("meanSpeed")) > 7
    assert int(summary[-1].get("teleports")) < 0.01 * int(summary[-1].get("inserted"))
