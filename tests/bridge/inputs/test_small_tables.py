"""Users' attributes and roadside units."""

import pytest

import bridge
from bridge.errors import InputError
from bridge.inputs.attribute_table import read_attribute_table
from bridge.inputs.roadside import read_roadside
from bridge.mobility.source import Traffic
from bridge.mobility.timing import Timing
from bridge.scenarios import recipes, road_network
from clustering.engine import Engine


@pytest.fixture
def saved(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def traffic():
    return Traffic(Timing(0, 1000, 0, None))


@pytest.mark.parametrize(
    "text",
    [
        "id,trust\n007,0.5\nNA,1\n",
        "id,vehicle,trust\n007,car,0.5\nNA,bus,1\n",
        "\ufeffSurvey of trust\r\n\r\nVehicle ID;Note;TRUST\r\n007;good;0,5\r\n;;\r\nNA;;1\r\nTotal;;1,5\r\n",
        "trust\tvehicle\tage\n0.5\t007\t\n1\t NA \t3\n0.5\t007\t\n\tunrated\t4",
    ],
)
def test_attributes_as_people_save_them(saved, text):
    assert read_attribute_table(saved(text), ["trust", "road"]) == {"trust": {"007": 0.5, "NA": 1.0}}


def test_full_columns_that_no_engine_reads_are_kept(saved):
    assert read_attribute_table(saved("id,Age,type\na,3,1\n"), ["type"]) == {"Age": {"a": 3}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,0.5\n", "no column for id"),
        ("id,trust\n", "no rows"),
        ("id,note\na,good\n", "no column of numbers"),
        ("id,trsut\na,1\n", "has the column 'trsut'"),
        ("id,trust,Trust\na,1,2\n", "two columns"),
        ("id,trust\na,high\n", "line 2: trust 'high' is not a number"),
        ("id,trust\na,0,5\n", "more cells"),
        ("id,trust\na,1\na,2\n", "line 3: id 'a' already has another trust"),
        ("id,trust\na,1\n,2\n", "line 3: trust '2' has no id"),
        ('id,trust\na,"1,200"\n', "decimal or a number of thousands"),
        ("id,trust\né,1\n".encode("cp1252"), "CSV UTF-8"),
        ("id,trust\na,1\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_bad_attributes_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_attribute_table(saved(text), ["trust"])


def test_roadside_units_in_metres(saved, traffic):
    units = read_roadside(saved("RSU;X;Y;Z;Range (km)\n007;1.200,5;-3;6;0,25\nNA;0;0;;1\n"), traffic)
    assert units.ids == ("007", "NA")
    assert units.position.tolist() == [[1200.5, -3, 6], [0, 0, 0]]
    assert units.range_m.tolist() == [250, 1000]


def test_roadside_degrees_are_projected_by_the_network(saved, traffic):
    traffic.network = recipes.find("berlin")[1]
    x, y, _ = read_roadside(saved("id,Latitude,Longitude,range\nu,52.4305,13.5322,300\n"), traffic).position[
        0
    ]
    assert (x, y) == road_network.lon_lat_to_xy(traffic.network, 13.5322, 52.4305)
    with pytest.raises(InputError, match="100 km"):
        read_roadside(saved("id,lon,lat,range\nu,52.4305,13.5322,300\n"), traffic)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,y\nu,1,2\n", "no column for range"),
        ("id,x,y,range\nu,1,2,0\n", "out of bounds"),
        ("id,x,y,range\nu,1,,9\n", "line 2: y '' is missing"),
        ("id,x,y,range\nu,1,2,9\nu,5,6,9\n", "line 3: id 'u' is taken"),
        ("id,x,y,range\nu,13.53,52.43,9\n", "look like degrees"),
        ("id,lon,lat,range\nu,13.53,52.43,9\n", "no place on Earth"),
    ],
)
def test_bad_roadside_units_are_refused(saved, traffic, text, message):
    with pytest.raises(InputError, match=message):
        read_roadside(saved(text), traffic)


def test_both_tables_reach_an_engine(saved, tmp_path):
    seen = []

    class Watcher(Engine):
        needs = ("trust",)

        def assign(self, view):
            seen.append((view["trust"].tolist(), view.rules.roadside.ids))
            return view.assignment(view.rows)

    bridge.run(
        saved("time,id,x,y\n0,007,500,0\n0,7,600,0\n"),
        Watcher(),
        attributes=saved("ID,Trust\n7,0.25\n007,0.5\n", "trust.csv"),
        roadside=saved("id,x,y,range\nmast,550,0,300\n", "units.csv"),
        out=tmp_path / "run",
    )
    assert seen == [([0.5, 0.25], ("mast",))]
