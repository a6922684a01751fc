"""The road ahead against what SUMO itself says, on a grid with signals, pavements and every odd case."""

import libsumo
import numpy as np
import pytest
import traci

from bridge import sumo_install
from bridge.mobility.live.probe import Probe
from bridge.mobility.live.road_reader import phase_plans
from bridge.mobility.live.tap import SumoTap, request_for
from bridge.scenarios.road_network import load_road_ids
from bridge.settings.run import RunSettings
from clustering.roads import Light, Turn

DEMAND = """<routes>
    <vType id="slow" maxSpeed="2"/>
    <vehicle id="again" depart="0"><route edges="A0B0"/></vehicle>
    <vehicle id="parker" depart="0">
        <route edges="A2B2 B2C2"/><stop edge="A2B2" endPos="60" duration="15" parking="true"/>
    </vehicle>
    <vehicle id="jumper" depart="0">
        <route edges="C2C1 B0A0 A0A1"/><stop edge="C2C1" endPos="50" duration="1" jump="5"/>
    </vehicle>
    <vehicle id="blocker" depart="0" departPos="60">
        <route edges="A2A1"/><stop edge="A2A1" endPos="70" duration="200"/>
    </vehicle>
    <vehicle id="stuck" depart="0"><route edges="A2A1 A1A0 A0B0"/></vehicle>
    <vehicle id="diverted" depart="0"><route edges="B0B1 B1B2 B2C2"/></vehicle>
    <vehicle id="crawler" type="slow" depart="0" departPos="20"><route edges="B0C0"/></vehicle>
    <flow id="loop" end="60" period="7"><route edges="A1B1 B1B2 B2B1 B1A1 A1B1 B1B0 B0A0"/></flow>
    <flow id="across" end="60" period="5"><route edges="C1B1 B1A1 A1A0"/></flow>
    <vehicle id="overtaker" depart="4"><route edges="B0C0 C0C1"/></vehicle>
</routes>"""
TURNS = {"s": Turn.STRAIGHT, "l": Turn.LEFT, "r": Turn.RIGHT, "t": Turn.BACK}
LIGHTS = {"G": Light.GREEN, "g": Light.GREEN, "y": Light.YELLOW, "r": Light.RED}
SHOWN = ("edge", "next_edge", "position", "turn", "next_lane_length", "light", "switch_s")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roads")
    options = "--grid --grid.number=3 --grid.length=150 --tls.set=B1 --tls.cycle.time=40 --sidewalks.guess"
    sumo_install.run_tool("netgenerate", [*options.split(), "-o", "plain.net.xml"], folder)
    sumo_install.run_tool(
        "netconvert",
        ["-s", "plain.net.xml", "--opposites.guess", "--crossings.guess", "-o", "grid.net.xml"],
        folder,
    )
    (folder / "demand.rou.xml").write_text(DEMAND, encoding="utf-8")
    return folder


def drive(api, folder, every=1, check=lambda *_: None):
    net = folder / "grid.net.xml"
    api.start(
        [
            str(sumo_install.binary("sumo")),
            "-n",
            str(net),
            "-r",
            str(folder / "demand.rou.xml"),
            "--time-to-teleport=30",
            "-W",
            "--no-step-log",
        ]
    )
    try:
        settings = RunSettings(interval=every, classes="all", parked=True)
        request = request_for(settings, ["signals"], None, None)
        probe, snapshots = Probe(api, request), []
        tap = SumoTap(settings, request, probe.facts, probe.client.write, None)
        for second in range(130):
            api.simulationStep()
            probe.after_step()
            if second % every == 0:
                snapshots.append(tap.snapshot(probe.read()))
                check(api, snapshots[-1])
            if second == 3:
                api.vehicle.changeTarget("diverted", "A1A0")
            if second == 19:  # This one starts the route index again from 0.
                api.route.add("afresh", [api.vehicle.getRoadID("diverted")])
                assert api.vehicle.getRouteIndex("diverted") > 0
                api.vehicle.setRouteID("diverted", "afresh")
            if second == 20:
                api.vehicle.add("again", "")
                api.vehicle.setRoute("again", ["C0C1", "C1C2"])
        return snapshots
    finally:
        api.close()


@pytest.fixture(scope="module")
def snapshots(folder):
    return drive(libsumo, folder)


@pytest.mark.parametrize("every", [1, 4])
def test_every_value_is_what_sumo_says(folder, every):
    edges, met = list(load_road_ids(folder / "grid.net.xml").edges), set()

    def check(api, snapshot):
        road, vehicle = snapshot.road, api.vehicle
        for row, name in enumerate(snapshot.ids):
            lane = vehicle.getLaneID(name)
            ahead = vehicle.getRoute(name)[vehicle.getRouteIndex(name) + lane.startswith(":") :]
            assert tuple(edges[edge] for edge in road.route_of(row)) == ahead
            assert road.lane_length[row] == api.lane.getLength(f"{ahead[0]}_1")
            assert road.next_lane_length[row] == (api.lane.getLength(f"{ahead[1]}_1") if ahead[1:] else 0)
            if lane[:1] not in ("", ":") and not lane.startswith(ahead[0]):
                met.add("oncoming")
                (x, y), (end_x, end_y) = vehicle.getPosition(name), api.lane.getShape(f"{ahead[0]}_1")[-1]
                assert road.distance_to_junction[row] == pytest.approx(
                    max(abs(x - end_x), abs(y - end_y)), abs=3.3
                )
            elif not lane:
                met.add("parked")
                assert road.position[row] == vehicle.getLanePosition(name)
            else:
                met.add("junction" if lane.startswith(":") else "edge")
                check_way_ahead(api, name, ahead, road, row)

    drive(libsumo, folder, every, check)
    assert met == {"parked", "junction", "edge", "oncoming"}


def check_way_ahead(api, name, ahead, road, row):
    distance = api.vehicle.getDrivingDistance(name, ahead[0], road.lane_length[row])
    assert road.distance_to_junction[row] == pytest.approx(distance)
    links = [
        link for link in api.lane.getLinks(f"{ahead[0]}_1") if ahead[1:] and link[0].startswith(ahead[1])
    ]
    assert road.turn[row] == (TURNS[links[0][6]] if links else -1)
    if links:
        onward = api.vehicle.getDrivingDistance(name, ahead[1], 0) - distance
        assert road.junction_length[row] == pytest.approx(onward)
    lights = [light for light in api.vehicle.getNextTLS(name) if light[2] == pytest.approx(distance)]
    assert road.light[row] == (LIGHTS[lights[0][3]] if lights else -1)


def test_the_traffic_holds_the_odd_cases(snapshots):
    def final_edges(name):
        return {each.road.route_of(list(each.ids).index(name))[-1] for each in snapshots if name in each.ids}

    assert (len(final_edges("again")), len(final_edges("diverted"))) == (2, 3)
    assert {light for each in snapshots for light in each.road.light} == {-1, *Light}
    assert {turn for each in snapshots for turn in each.road.turn} == {-1, *Turn}
    assert any(len(each.teleported) for each in snapshots)
    assert np.count_nonzero(np.diff(["jumper" in each.ids for each in snapshots])) == 3


def test_signal_times_come_true(snapshots):
    lights = np.array([each.road.signals.light for each in snapshots])
    assert set(lights.ravel()) == set(Light)
    for now, snapshot in enumerate(snapshots[:45]):
        signals = snapshot.road.signals
        for link, future in enumerate(lights[now:].T):
            green = future == Light.GREEN
            begins = np.flatnonzero(green[1:] & ~green[:-1]) + 1
            assert signals.switch_s[link] == np.argmax(future != future[0])
            assert signals.next_green_s[link] == begins[0]
            assert signals.green_s[link] == np.argmin(green[begins[0] :])
            assert signals.cycle_s[link] == begins[1] - begins[0]


def test_traci_gives_the_same_as_libsumo(folder, snapshots):
    for ours, theirs in zip(snapshots, drive(traci, folder), strict=True):
        for name in SHOWN:
            assert getattr(ours.road, name).tolist() == getattr(theirs.road, name).tolist()


def test_a_light_that_never_changes_has_no_switch():
    plans = phase_plans([[Light.GREEN, Light.RED], [Light.GREEN, Light.GREEN]], [10, 5])
    assert plans[0].tolist() == [[np.inf, 0], [np.inf, 0], [np.inf, 5], [15, 15]]
    assert plans[1, :, 1].tolist() == [0, 10, 5, 15]
