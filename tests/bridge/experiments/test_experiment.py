import pytest

from bridge import InputError
from bridge.experiments.experiment import load
from bridge.named_files import companions, with_files_renamed


def test_lists_are_axes_and_seeds_vary_fastest():
    experiment = load({"vehicles": [10, 20], "max-speed": 9, "seeds": range(3, 5), "metrics": ["m.py:f"]}, {})
    assert experiment.studies[0].axes == {"vehicles": [10, 20]}
    assert [str(cell) for cell in experiment.cells] == [
        f"vehicles={vehicles} seed={seed}" for vehicles in (10, 20) for seed in (3, 4)
    ]
    assert experiment.cells[0].job.settings == {
        "vehicles": 10,
        "max_speed": 9,
        "seed": 3,
        "metrics": ["m.py:f"],
        "engines": ["sdpc"],
        "positions": False,
    }


def test_a_setting_that_takes_a_list_varies_by_a_list_of_lists():
    experiment = load({"attribute": [[], ["a=1", "b=2"]]}, {})
    assert experiment.studies[0].axes == {"attribute": ["none", "a=1 b=2"]}


def test_variants_of_an_engine_share_a_cell():
    engines = ["wca", {"name": "a,x=1", "k": [2, 3]}, {"name": "a", "label": "B", "on": [True, False]}]
    experiment = load({"engines": engines}, {})
    (cell,) = experiment.cells
    assert cell.job.labels == ["wca", "a,x=1,k=2", "a,x=1,k=3", "B on=true", "B on=false"]
    assert cell.job.settings["engines"][3] == "a,label=B on=true,on=true"
    assert experiment.studies[0].axes == {"a,x=1.k": [2, 3], "B.on": ["true", "false"]}


def test_studies_inherit_and_overrides_win():
    contents = {"range": 50, "seeds": [1, 2], "studies": {"a": {"duration": 9}, "b": {"range": [60, 70]}}}
    cells = load(contents, {"duration": 3, "seed": 7}).cells
    assert [(cell.study, cell.job.settings["range"]) for cell in cells] == [("a", 50), ("b", 60), ("b", 70)]
    assert {(cell.job.settings["duration"], cell.seed) for cell in cells} == {(3, 7)}
    assert {cell.study for cell in load(contents, {}, ["b"]).cells} == {"b"}
    with pytest.raises(InputError, match="Unknown study 'c'"):
        load(contents, {}, ["c"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vehicels = 5", "Did you mean 'vehicles'"),
        ("vehicles = []", "is empty"),
        ("vehicles = [5, 0]", "Bad setting vehicles=0"),
        ("vehicles = true", "Bad setting vehicles"),
        ("seeds = [1, 1]", "twice"),
        ("seeds = 5", "as a list"),
        ("seed = 1\nseeds = [2]", "same setting"),
        ("range = [100, '100']", "mean the same"),
        ("engines = [{name = 'sdpc', head_timeout = [10, 10.0]}]", "twice"),
        ("engines = ['sdpc', {name = 'sdpc', head_timeout = [10, 30]}]", "Two engines are called 'sdpc'"),
        ("against = 'wca'", "compare against"),
        ("engines = [{k = 3}]", "Bad engine"),
        ("gui = true", "headless"),
        ("[studies.a]\nrange = 0", "Study 'a': Bad setting range"),
        ("scenario = berlin", "not valid TOML"),
        ("duration = 12:00:00", "cannot hold"),
        ("", "sets nothing"),
        (f"vehicles = {[*range(1, 200)]}\nseeds = {[*range(200)]}", "more than 20,000 cells"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load(tmp_path / "e.toml", {})


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "e.toml").write_bytes("\ufeff# Köln\r\nvehicles = [1, 2]\r\n".encode())
    assert len(load(tmp_path / "e.toml", {}).cells) == 2


def test_files_are_found_wherever_a_setting_names_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("e.py", "w.npz", "t.csv", "x.add.xml", "out.xml", "disc", "a.sumocfg"):
        (tmp_path / name).touch()
    settings = {
        "scenario": "a.sumocfg",
        "engines": ["e.py:E,model=w.npz,label=e.py,k=0.5"],
        "attributes": "t.csv",
        "radio": "disc",
        "sumo_options": ["-a", "x.add.xml", "--fcd-output", "out.xml", "--route-files=x.add.xml"],
    }
    assert with_files_renamed(settings, "new/{}".format) == settings | {
        "engines": ["new/e.py:E,model=new/w.npz,label=e.py,k=0.5"],
        "attributes": "new/t.csv",
        "sumo_options": ["-a", "new/x.add.xml", "--fcd-output", "out.xml", "--route-files=new/x.add.xml"],
    }


def test_imports_are_followed_through_packages(tmp_path):
    sources = {
        "plugin.py": "import numpy\ndef later():\n    from tools.deep import f",
        "tools/__init__.py": "",
        "tools/deep.py": "from . import deeper",
        "tools/deeper.py": "import plugin, last",
        "last.py": "",
        "unused.py": "",
    }
    (tmp_path / "tools").mkdir()
    for name, text in sources.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    found = {path.relative_to(tmp_path).as_posix() for path in companions(tmp_path / "plugin.py")}
    assert found == set(sources) - {"plugin.py", "unused.py"}
