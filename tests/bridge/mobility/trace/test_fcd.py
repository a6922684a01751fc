"""Traces that real SUMO recorded, against the live run of the same scenario."""

import gzip
import json
import re

import numpy as np
import pytest

import bridge
from bridge.errors import InputError
from bridge.mobility.trace import fcd_xml, spool
from bridge.sumo_install import run_tool

ROUTES = """<routes>
<vType id="slow" vClass="bicycle"/><vType id="line5" vClass="bus"/>
<vType id="van"><param key="trust" value="0.5"/></vType>
<person id="walker" depart="2"><walk from="A0B0" to="B0C0"/></person>
<trip id="007" depart="2" from="A0B0" to="B0C0">
<stop edge="A0B0" endPos="60" duration="9" parking="true"/></trip>
<trip id="NA" type="slow" depart="2" from="A1B1" to="B0C0"/>
<flow id="f" begin="3" end="60" period="3" from="A1B1" to="C1C2" type="van"/>
<flow id="g" begin="3" end="60" period="4" from="B0B1" to="A2A1" type="line5"/>
</routes>"""
FORMATS = ("fcd.xml", "fcd.xml.gz", "fcd.csv", "fcd.csv.gz", "fcd.parquet")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    grid = "--grid --grid.number 3 --sidewalks.guess --default-junction-type traffic_light -o n.net.xml"
    run_tool("netgenerate", grid.split(), folder)
    (folder / "r.rou.xml").write_text(ROUTES, encoding="utf-8")
    (folder / "s.sumocfg").write_text(
        '<configuration><net-file value="n.net.xml"/><route-files value="r.rou.xml"/><end value="150"/>'
        '<time-to-teleport value="12"/><seed value="1"/></configuration>',
        encoding="utf-8",
    )
    for name in FORMATS:
        record(folder, name, "--precision", "17", "--fcd-output.acceleration")
    return folder


def record(folder, name, *options, config="s.sumocfg"):
    run_tool("sumo", ["-c", config, "--fcd-output", name, *options], folder)
    return folder / name


def types(town):
    return {"vehicle_types": [str(town / "r.rou.xml")]}


def assert_same(replayed, live, columns=(), metres=1e-9):
    assert [each.time_ms for each in replayed] == [each.time_ms for each in live]
    for ours, theirs in zip(replayed, live, strict=True):
        assert ours.ids.tolist() == theirs.ids.tolist(), ours.time_ms
        assert ours.keys.tolist() == theirs.keys.tolist()
        assert ours.previous_row.tolist() == theirs.previous_row.tolist(), ours.time_ms
        assert np.allclose(ours.position, theirs.position, 0, metres)
        assert np.allclose(ours.velocity, theirs.velocity, 0, metres)
        for name in columns:
            assert ours[name].tolist() == pytest.approx(theirs[name].tolist(), abs=1e-9)


@pytest.mark.parametrize("name", FORMATS)
def test_replay_shows_what_the_live_run_does(town, play, name, monkeypatch):
    monkeypatch.setattr(fcd_xml, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(spool, "WINDOW_ROWS", 128)
    needs = ["acceleration", "type", "class"]
    live, _ = play(town / "s.sumocfg", needs)
    replayed, trace = play(town / name, needs, **types(town))
    assert_same(replayed, live, needs)
    assert trace.teleports == sum(len(each.teleported) for each in live) > 0
    assert len(live[0]) == 0


@pytest.mark.parametrize("name", ["fcd.xml", "fcd.csv"])
def test_a_vehicle_is_left_out_while_it_is_parked(town, play, name):
    seen = [each.time_ms // 1000 for each in play(town / name)[0] if "007" in each.ids]
    assert sorted(set(range(seen[0], seen[-1])) - set(seen)) == list(range(10, 19))


@pytest.mark.parametrize(
    "settings", [{"classes": "all"}, {"classes": "bus"}, {"penetration": 0.5}, {"interval": 4}]
)
def test_the_same_vehicles_take_part(town, play, settings):
    live, _ = play(town / "s.sumocfg", parked=True, **settings)
    assert_same(play(town / "fcd.csv", parked=True, **settings, **types(town))[0], live)


def test_a_slow_teleport_across_a_junction_is_no_lane_change(play, tmp_path):
    rows = ["0;a;500;0;0;in_0", "1;a;500;3.2;0;in_1", "2;a;514;3.2;1.5;out_0", "3;a;517;3.2;3;:next_0"]
    (tmp_path / "t.csv").write_text("\n".join(["timestep_time;id;x;y;speed;lane", *rows]))
    assert [len(each.teleported) for each in play(tmp_path / "t.csv")[0]] == [0, 0, 1, 0]


def test_unrounded_traces_give_the_live_digest(town, tmp_path):
    def digest(name, **settings):
        bridge.run(town / name, out=tmp_path / name, warmup=10, duration=60, range=80, **settings)
        return json.loads((tmp_path / name / "manifest.json").read_bytes())["digest"]

    assert {digest(name, **types(town)) for name in FORMATS} == {digest("s.sumocfg")}


def test_road_ahead_is_the_live_one(town, play):
    live, _ = play(
        town / "s.sumocfg", ["road"], parked=True, seed=1, sumo_options=["--time-to-teleport", "-1"]
    )
    trace = record(town, "calm.xml", "--time-to-teleport", "-1", "--precision", "9", "--end", "400")
    replayed, _ = play(trace, ["road"], net=str(town / "n.net.xml"), parked=True, duration=150, **types(town))
    for ours, theirs in zip(replayed, live, strict=True):
        assert (
            np.where(ours.road.lane < 0, theirs.road.lane, ours.road.lane).tolist()
            == theirs.road.lane.tolist()
        )
        for name in ("edge", "next_edge", "turn", "distance_to_junction"):
            assert np.allclose(getattr(ours.road, name), getattr(theirs.road, name)), (name, ours.time_ms)
        for row in range(len(ours)):
            assert ours.road.route_of(row).tolist() == theirs.road.route_of(row).tolist()


def test_edges_driven_between_records_are_filled_in(town, play):
    trace = record(town, "sparse.xml", "--device.fcd.period", "25", "--time-to-teleport", "-1")
    with pytest.raises(InputError, match="--interval 25"):
        play(trace, interval=1)
    road = play(trace, ["road"], net=str(town / "n.net.xml"))[0][1].road
    routes = [road.route_of(row) for row in range(len(road.lane))]
    assert max(map(len, routes)) > 2
    assert all((road.network.connection(route[:-1], route[1:]) >= 0).all() for route in routes)


def test_unknown_types_take_part_unless_the_class_matters(town, play):
    assert "NA" in play(town / "fcd.xml")[0][3].ids
    for needs, settings in ((["class"], {}), ([], {"classes": "bus"})):
        with pytest.raises(InputError, match="--vehicle-types"):
            play(town / "fcd.xml", needs, **settings)


@pytest.mark.parametrize("name", ["clock.xml", "clock.csv"])
def test_parameters_and_clock_times(town, play, name):
    (town / "p.rou.xml").write_text(
        '<routes><trip id="a" depart="0" from="A0B0" to="B0C0">'
        '<param key="my.trust" value="07"/></trip></routes>'
    )
    trace = record(town, name, "-r", "p.rou.xml", "-H", "--fcd-output.params", "my.trust", "--end", "70")
    replayed, _ = play(trace, ["parameter:my.trust"])
    assert replayed[1]["parameter:my.trust"].tolist() == ["07"]
    assert replayed[-1].time_ms == 69_000


@pytest.fixture(scope="module")
def berlin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("berlin") / "scenario"
    bridge.export("berlin", out=folder, vehicles=8, duration=10)
    return folder


@pytest.mark.parametrize("name", ["geo.xml", "geo.csv", "geo.parquet"])
def test_degrees_are_projected(berlin, play, name):
    metres, _ = play(record(berlin, "metres.xml", config="scenario.sumocfg"))
    trace = record(berlin, name, "--fcd-output.geo", config="scenario.sumocfg")
    assert_same(play(trace, net=str(berlin / "network.net.xml"))[0], metres, metres=0.1)
    own, true = play(trace)[0][-1].position, metres[-1].position
    distances = [np.linalg.norm(each[1:] - each[0], axis=1) for each in (own, true)]
    assert distances[0] == pytest.approx(distances[1], rel=1e-3, abs=0.2)


def test_geo_option_on_a_network_without_a_place_stays_metres(town, play):
    trace = record(town, "nowhere.xml", "--fcd-output.geo", "--precision", "9", "--precision.geo", "9")
    assert_same(play(trace)[0], play(town / "fcd.xml")[0], metres=1e-6)


def test_xml_in_any_layout_reads_the_same(town, play, tmp_path, monkeypatch):
    monkeypatch.setattr(fcd_xml, "BLOCK_BYTES", 3000)
    text = (town / "fcd.xml").read_text(encoding="utf-8")
    text = re.sub(r'<vehicle (id="f.3") (x="[^"]*")', r"<vehicle \2\n \1", text).replace('"f.5"', "'f.&#53;'")
    ghost = '<!-- <vehicle id="x" x="1" y="1"/></timestep> --><timestep time="70'
    (tmp_path / "odd.fcd").write_text(text.replace('<timestep time="70', ghost), encoding="utf-8")
    assert_same(play(tmp_path / "odd.fcd")[0], play(town / "fcd.xml")[0])


@pytest.mark.parametrize("name", FORMATS)
def test_truncated_files_are_refused(town, play, tmp_path, name):
    whole = (town / name).read_bytes()
    cut = whole.index(b";", len(whole) // 2) if name == "fcd.csv" else len(whole) // 2
    (tmp_path / name).write_bytes(whole[:cut])
    with pytest.raises(InputError, match="cut short"):
        play(tmp_path / name)


def test_the_whole_part_of_truncated_xml_can_be_used(town, play, tmp_path):
    (tmp_path / "cut.xml").write_bytes((town / "fcd.xml").read_bytes()[:90_000])
    with pytest.raises(InputError, match="--duration") as raised:
        play(tmp_path / "cut.xml")
    whole_s = float(re.search(r"to ([\d.]+) s", str(raised.value))[1])
    assert len(play(tmp_path / "cut.xml", duration=whole_s)[0]) == whole_s


@pytest.mark.parametrize(
    ("needs", "settings", "message"),
    [
        (["road"], {}, "--net"),
        (["signals"], {}, "no trace records"),
        (["parameter:battery"], {}, "--fcd-output.params battery"),
        ([], {"vehicles": 5}, "--vehicles does not apply"),
        ([], {"max_speed": 5}, "--max-speed does not apply"),
        ([], {"gui": True}, "--gui does not apply"),
        ([], {"max_gap": 5}, "--max-gap does not apply"),
        ([], {"interval": 0.5}, "no multiple of the step"),
        ([], {"warmup": 500}, "Nothing would be measured"),
        ([], {"net": "absent.net.xml"}, "no network file"),
        ([], {"coordinates": "degrees"}, "Leave out --coordinates"),
    ],
)
def test_what_a_trace_cannot_give_is_refused(town, play, needs, settings, message):
    with pytest.raises(InputError, match=message):
        play(town / "fcd.xml", needs, **settings)


def test_wrong_files_are_named_for_what_they_are(town, berlin, play, tmp_path):
    (tmp_path / "packed.xml").write_bytes(gzip.compress(b"<fcd-export/>"))
    (tmp_path / "empty.xml").write_text("<fcd-export/>")
    (tmp_path / "map.xml").write_text('<osm version="0.6"><node id="1" lat="1" lon="1"/></osm>')
    for path, message in (
        (town / "r.rou.xml", "route file"),
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path / "packed.xml", "not UTF-8 text"),
        (tmp_path / "empty.xml", "holds no vehicle"),
        (tmp_path / "map.xml", "road"),
        (record(town, "meso.xml", "--mesosim"), "mesosim"),
        (record(town, "meso.csv", "--mesosim"), "mesosim"),
    ):
        with pytest.raises(InputError, match=message):
            play(path)
    with pytest.raises(InputError, match="is not in"):
        play(town / "fcd.xml", ["road"], net=str(berlin / "network.net.xml"))
    with pytest.raises(InputError, match="--coordinates does not apply"):
        play(town / "s.sumocfg", coordinates="metres")


def test_fcd_needs_no_suffix(tmp_path, play):
    vehicle = '<vehicle id="a" x="500" y="0"/>'
    (tmp_path / "fcd").write_text(f'<fcd-export><timestep time="0">{vehicle}</timestep></fcd-export>')
    assert play(tmp_path / "fcd")[0][0].ids.tolist() == ["a"]
