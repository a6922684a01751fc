import bz2
import gzip
import subprocess
import sys
import xml.etree.ElementTree as ET

import osmium
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.scenarios import osm_files
from bridge.settings.scenario import VEHICLE_KINDS, ScenarioSettings, parse_mix
from clustering.errors import InputError

SOUTH_WEST = "9.999,49.999,10.0035,50.0025"


def roads(scenario):
    edges = ET.parse(scenario.network).iter("edge")
    return {edge.get("id"): edge[0].get("shape") for edge in edges if not edge.get("function")}


@pytest.fixture
def folder(tmp_path, town):
    """The town in every format, in a folder with an awkward name."""
    folder = tmp_path / "خرائط, 100% mine"
    folder.mkdir()
    (folder / "town.osm").write_bytes(town)
    (folder / "export").write_bytes(b"\xef\xbb\xbf" + town.replace(b"\n", b"\r\n"))
    (folder / "town.osm.gz").write_bytes(gzip.compress(town))
    (folder / "town.osm.bz2").write_bytes(bz2.compress(town))
    lines = town.split(b"\n")  # As Overpass Turbo's usual query gives it: ways, then their nodes.
    lines[2:-1] = sorted(lines[2:-1], key=lambda line: line.startswith(b"<node"))
    (folder / "turbo.osm").write_bytes(b"\n".join([*lines[:2], b"<note>ODbL</note><meta/>", *lines[2:]]))
    with osmium.SimpleWriter(folder / "town.osm.pbf") as writer:
        osmium.apply(folder / "town.osm", writer)
    return folder


def test_every_map_format_gives_the_same_roads_and_buildings(scenario, folder):
    plain = scenario(folder / "town.osm", vehicles=5)
    assert len(roads(plain)) == 40  # 24 blocks both ways, less the four corners, which are bends.
    assert "OpenStreetMap" in plain.credit
    for name in ("export", "turbo.osm", "town.osm.gz", "town.osm.bz2", "town.osm.pbf"):
        made = scenario(folder / name, vehicles=5)
        assert roads(made) == roads(plain)
        assert [poly.get("type") for poly in ET.parse(made.polygons[0]).iter("poly")] == ["building"]


@pytest.mark.parametrize("name", ["town.osm", "town.osm.pbf"])
def test_a_box_crops(scenario, folder, name):
    assert 8 <= len(roads(scenario(folder / name, vehicles=5, bbox=SOUTH_WEST))) <= 16
    with pytest.raises(InputError, match=r"inside the box 20\.0,50\.0,20\.1,50\.1"):
        scenario(folder / name, bbox="20,50,20.1,50.1")


def test_a_box_keeps_the_same_roads_of_every_format(scenario, folder):
    xml, pbf = (scenario(folder / name, vehicles=5, bbox=SOUTH_WEST) for name in ("town.osm", "town.osm.pbf"))
    assert roads(pbf) == roads(xml)


def test_a_huge_map_needs_a_box(scenario, folder, monkeypatch):
    monkeypatch.setattr(osm_files, "_WHOLE_XML_MB", 0)
    with pytest.raises(InputError, match="Crop it with --bbox"):
        scenario(folder / "town.osm")
    assert 8 <= len(roads(scenario(folder / "town.osm", vehicles=5, bbox="9.99,49.99,10.0035,50.0025"))) <= 16


def test_extracts_in_the_maps_folder_have_names(scenario, folder, monkeypatch):
    monkeypatch.setenv("VANET_BRIDGE_MAPS", str(folder))
    assert scenario("town", vehicles=5) == scenario(folder / "town.osm", vehicles=5)


def test_a_changed_file_is_built_again(scenario, folder, town):
    before = scenario(folder / "town.osm", vehicles=5)
    (folder / "town.osm").write_bytes(town.replace(b'"residential"', b'"footway"', 1))
    assert len(roads(scenario(folder / "town.osm", vehicles=5))) < len(roads(before))


def test_a_network_is_taken_as_it_is(scenario, tmp_path):
    network = scenario("grid,size=3", vehicles=7).network.read_bytes()
    (tmp_path / "a.net.xml.gz").write_bytes(gzip.compress(network))
    (tmp_path / "net.xml").write_bytes(network)
    for name in ("a.net.xml.gz", "net.xml"):
        assert scenario(tmp_path / name, vehicles=7).network.read_bytes() == network


def test_a_network_without_turns_gets_traffic(scenario, traffic):
    assert len(traffic(scenario(scenario("highway").network, vehicles=9, duration=5))[-1]) == 9


def test_input_hashes_do_not_depend_on_the_cache(scenario, traffic, folder, monkeypatch):
    first = scenario(folder / "town.osm", vehicles=5, duration=5)
    monkeypatch.setenv("VANET_BRIDGE_CACHE", str(folder / "cache"))
    second = scenario(folder / "town.osm", vehicles=5, duration=5)
    assert first.inputs == second.inputs
    assert {"source/town.osm", "network.net.xml", "traffic.rou.xml"} <= first.inputs.keys()
    assert traffic(first) == traffic(second)


def test_a_warm_call_imports_nothing_heavy(scenario):
    scenario("berlin")
    script = (
        "import sys; from bridge.scenarios.resolve import resolve, ScenarioSettings;"
        "resolve(ScenarioSettings()); print({'numpy', 'scipy', 'sumolib', 'sumo', 'osmium'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").strip() == "set()"


def test_kreuzberg_has_its_buildings(maps, scenario):
    assert len(list(ET.parse(scenario("berlin-kreuzberg").polygons[0]).iter("poly"))) > 1000


BAD_FILES = {
    "cut.osm": (lambda town: town[:700], "cut short"),
    "cut.osm.gz": (lambda town: gzip.compress(town)[:200], "cut short"),
    "cut.osm.bz2": (lambda town: bz2.compress(town)[:200], "cut short"),
    "text.osm.pbf": (lambda town: town, "no map"),
    "empty.osm": (lambda _: b"", "cut short"),
    "page.osm": (lambda _: b"<html/>", "not an OpenStreetMap file"),
    "sea.osm": (lambda town: town.replace(b"highway", b"waterway"), "has no roads"),
    "geom.osm": (lambda town: town.replace(b"<node", b"<bounds"), "ways without their nodes"),
    "paths.osm": (lambda town: town.replace(b"residential", b"footway"), "road"),
    "late.osm": (lambda town: town.replace(b"</osm>", b"<remark>timed out</remark></osm>"), "gave up"),
    "map.net.xml": (lambda town: town, "not a SUMO network"),
    "cut.net.xml": (lambda _: b'<net version="1.20"><edge id="a"', "cut short"),
    "bare.net.xml": (lambda _: b'<net version="1.20"/>', "no road that a car may use"),
    "odd.net.xml": (lambda _: b'<net><edge id="a"><lane index="0"/></edge></net>', "damaged"),
    "a.rou.xml": (lambda _: b"<routes/>", "no scenario: it holds <routes>"),
    "photo.png": (lambda _: b"\x89PNG\r\n", "no scenario"),
    "map.sumocfg": (lambda town: b"<configuration/>", "names no net-file"),
    "lost.sumocfg": (
        lambda _: b'<c><net-file value="lost.net.xml"/></c>',
        "lost.net.xml, which is not there",
    ),
    "meso.sumocfg": (lambda _: b'<c><n v="a.net.xml"/><mesosim value="True"/></c>', "mesosim"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_a_message(scenario, tmp_path, town, name):
    content, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(content(town))
    with pytest.raises(InputError, match=message):
        scenario(tmp_path / name)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scenario": "berlim"}, "Did you mean 'berlin'"),
        ({"scenario": "missing.osm"}, "There is no file"),
        ({"scenario": "berlin,vehicles=3"}, "takes no parameters"),
        ({"scenario": "highway,lenght=900"}, "Did you mean 'length'"),
        ({"scenario": "grid,size=1"}, "size"),
        ({"scenario": "grid", "bbox": SOUTH_WEST}, "--bbox does not apply"),
        ({"scenario": "osm"}, "give --bbox"),
        ({"vehicles": "0"}, "vehicles"),
        ({"vehicles": "1000000"}, "100000"),
        ({"max_speed": "nan"}, "finite"),
        ({"duration": "-1"}, "duration"),
        ({"mix": "lorry=0.1"}, "add up to 1"),
        ({"mix": "car=nan"}, "add up to 1"),
        ({"mix": "lory=1"}, "Did you mean 'lorry'"),
        ({"scenario": "berlin", "bbox": "1,2,3"}, "west,south,east,north"),
        ({"scenario": "berlin", "bbox": "3,2,1,4"}, "west < east"),
        ({"scenario": "berlin", "bbox": "10,50,11,51"}, "limit is 400 km²"),
    ],
)
def test_a_bad_setting_gets_a_message(scenario, values, message):
    with pytest.raises(InputError, match=message):
        scenario(**values)


def test_a_box_alone_stays_a_download_when_saved_and_read_back():
    saved = ScenarioSettings.parse({"bbox": SOUTH_WEST}).model_dump()
    assert ScenarioSettings.parse(saved).scenario == "osm"


@given(st.lists(st.integers(0, 100), min_size=2, max_size=2).map(sorted))
def test_percentages_and_shares_are_the_same_mix(cuts):
    parts = dict(zip(VEHICLE_KINDS, (cuts[0], cuts[1] - cuts[0], 100 - cuts[1]), strict=True))
    expected = pytest.approx({kind: part / 100 for kind, part in parts.items() if part})
    for scale in (1, 100):
        assert parse_mix(",".join(f"{kind}={part / scale}" for kind, part in parts.items())) == expected
