import gzip
import shutil

import pytest

from bridge.scenarios.staging import export
from clustering.errors import InputError

FILES = {
    "run.sumocfg": """<configuration>
        <input><n value="in/city.net.xml"/><routes v="in\\a%20b.rou.xml"/>
            <additional-files value="in/more.add.xml, shapes/more.add.xml.gz"/></input>
        <begin value="0:00:10"/><end>40</end><step-length value="0.5"/>
        <seed value="7"/><random value="true"/><remote-port value="1"/>
        <tripinfo value="results/trips.xml"/><log value="log.txt"/><output-prefix value="x_"/>
        <save-state.times value="20"/><device.ssm.probability value="1"/>
        </configuration>""",
    "in/a b.rou.xml": '<routes><flow id="سيارة" from="A0A1" to="C1C2" period="exp(0.5)" begin="0"/></routes>',
    "in/more.add.xml": '<additional><include href="deep/loops.xml"/></additional>',
    "in/deep/loops.xml": """<additional>
        <inductionLoop id="a" lane="A0A1_0" pos="9" period="5" file="loops.xml.out"/>
        <inductionLoop id="b" lane="A0A1_1" pos="9" period="5" file="loops.xml.out"/>
        <inductionLoop id="c" lane="A0A1_1" pos="19" period="5" file="NUL"/>
        <variableSpeedSign id="slow" lanes="A0A1_0 A0A1_1" file="../sign.xml"/>
        </additional>""",
    "in/sign.xml": '<vss><step time="0" speed="3"/></vss>',
}
OUTPUTS = {"x_trips.xml", "x_log.txt", "x_loops.xml.out", "x_state_20.00.xml.gz", "x_ssm.xml"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["plain", "بغداد, 50%41 done"])
def config(request, tmp_path, scenario):
    folder = tmp_path / request.param
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "shapes").mkdir()
    house = b'<additional><poly id="h" type="building" shape="9,9 9,20 20,20"/></additional>'
    (folder / "shapes" / "more.add.xml.gz").write_bytes(gzip.compress(house))
    shutil.copyfile(scenario("grid,size=3", vehicles=7).network, folder / "in" / "city.net.xml")
    return folder / "run.sumocfg"


def test_a_users_scenario_runs_as_it_is_and_writes_only_under_outputs(config, scenario, simulate):
    before = contents(config.parent)
    outputs = config.parent.with_name(config.parent.name + " out")
    steps = simulate(scenario(config), outputs=outputs)
    assert [step.get("time") for step in (steps[0], steps[1], steps[-1])] == ["10.00", "10.50", "39.50"]
    assert 2 < max(float(vehicle.get("speed")) for vehicle in steps[-1]) < 4.5  # The included sign applies.
    assert {path.name for path in outputs.iterdir()} == OUTPUTS
    assert contents(config.parent) == before


def test_every_input_is_hashed(config, scenario):
    made = scenario(config)
    assert len(set(made.inputs.values())) == len(contents(config.parent)) == 7
    assert [path.name for path in made.polygons] == ["more.add.xml.gz"]
    assert (made.warmup_s, made.duration_s, made.sumo_seed, made.generated) == (0, None, None, False)


def test_a_configuration_keeps_its_seed_unless_given_one_and_is_never_random(config, scenario, traffic):
    assert traffic(scenario(config)) == traffic(scenario(config, seed=7)) != traffic(scenario(config, seed=1))


def test_an_exported_configuration_needs_nothing_else(config, scenario, traffic, tmp_path):
    expected = traffic(scenario(config, seed=3))
    export(scenario(config, seed=3), tmp_path / "first")
    shutil.rmtree(config.parent)
    moved = (tmp_path / "first").rename(tmp_path / "moved") / "scenario.sumocfg"
    assert traffic(moved) == traffic(scenario(moved)) == expected


def test_name_export_and_plain_sumo_give_the_same_traffic(scenario, traffic, tmp_path, town):
    (tmp_path / "town.osm").write_bytes(town)
    made = scenario(tmp_path / "town.osm", vehicles=9, seed=4, duration=15)
    exported = export(made, tmp_path / "out")
    again = scenario(exported)
    assert len(traffic(made)) == 35
    assert traffic(made) == traffic(exported) == traffic(again)
    assert again.credit == made.credit != ""
    assert again.polygons[0].read_bytes() == made.polygons[0].read_bytes()
    assert scenario(export(again, tmp_path / "twice")).inputs == again.inputs


def test_export_overwrites_nothing(scenario, tmp_path):
    (tmp_path / "traffic.rou.xml").write_bytes(b"mine")
    with pytest.raises(InputError, match="new or empty folder"):
        export(scenario("highway"), tmp_path)
    assert contents(tmp_path) == {tmp_path / "traffic.rou.xml": b"mine"}


def test_no_outputs_folder_is_made_for_nothing(scenario, simulate, tmp_path):
    simulate(scenario("highway", duration=1), outputs=tmp_path / "outputs")
    assert not (tmp_path / "outputs").exists()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"vehicles": 5}, "--vehicles does not apply"),
        ({"max_speed": 5}, "--max-speed does not apply"),
        ({"warmup": 30}, "lasts 30 s"),
    ],
)
def test_options_that_cannot_apply_are_refused(config, scenario, values, message):
    with pytest.raises(InputError, match=message):
        scenario(config, **values)


def test_a_truncated_route_file_is_refused_before_the_run(config, scenario):
    (config.parent / "in" / "a b.rou.xml").write_bytes(b"<routes><flow id=")
    with pytest.raises(InputError, match=r"a b\.rou\.xml is cut short"):
        scenario(config)


def test_a_network_is_refused_as_a_route_file(config, scenario):
    shutil.copyfile(config.parent / "in" / "city.net.xml", config.parent / "in" / "a b.rou.xml")
    with pytest.raises(InputError, match=r"a b\.rou\.xml is not a route file"):
        scenario(config)


def test_missing_view_settings_are_named_where_they_should_be(config, scenario):
    config.write_text('<c><n v="in/city.net.xml"/><gui-settings-file v="view.xml"/></c>', encoding="utf-8")
    with pytest.raises(InputError, match=r"view\.xml, which is not there"):
        scenario(config)


def test_bologna_and_erlangen(third_party_scenarios, scenario, simulate, tmp_path):
    bologna = scenario(third_party_scenarios / "bologna")
    assert len(simulate(bologna, "fcd-output", "--end", "20", outputs=tmp_path / "out")[-1]) > 50
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "tripinfos.xml",
        "e1_output.xml",
        "sumo_log.txt",
    }
    erlangen = scenario(third_party_scenarios / "erlangen" / "erlangen.sumo.cfg", duration=5)
    assert [path.name for path in erlangen.polygons] == ["erlangen.poly.xml"]
    assert len(simulate(export(erlangen, tmp_path / "erlangen"))) == 50
