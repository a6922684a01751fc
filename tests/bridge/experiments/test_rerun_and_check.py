import shutil

import pytest
from typer.testing import CliRunner

import bridge
from bridge.cli.main import build_app
from bridge.outputs.tables import write_table
from clustering import WeightedEngine
from clustering.registry import create_engine

SMALL = {"scenario": "grid,size=3", "vehicles": 15, "warmup": 8, "duration": 8}


def cli(*words):
    return CliRunner().invoke(build_app(), list(map(str, words)))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    engines = {"a, b=c": create_engine("sdpc,search=exact")[1]}
    return bridge.run(engines=engines, out=tmp_path_factory.mktemp("run"), bundle=True, **SMALL)


@pytest.fixture
def altered(original, tmp_path):
    def alter(change):
        folder = shutil.copytree(original.folder, tmp_path / "altered")
        write_table(folder / "summary.csv", change(original.summary.copy()).to_dict("records"))
        return folder

    return alter


def test_a_run_of_instances_is_repeated(original, tmp_path):
    done = cli("rerun", original.folder, "--out", tmp_path)
    assert (done.exit_code, "Matched" in done.stdout) == (0, True)
    assert bridge.Result(tmp_path).manifest["engines"][0]["parameters"]["search"] == "exact"
    assert cli("rerun", original.folder, "--out", tmp_path).exit_code == 2


def test_what_cannot_be_repeated_says_so(tmp_path):
    class Local(WeightedEngine):
        def scores(self, view):
            return {}

    with pytest.raises(bridge.InputError, match=r"file\.py:Local"):
        bridge.run(engines=Local(), out=tmp_path / "refused", bundle=True, **SMALL)
    assert not (tmp_path / "refused").exists()
    with pytest.raises(bridge.InputError, match=r"cannot be repeated.*file\.py:Local"):
        bridge.rerun(bridge.run(engines=Local(), out=tmp_path, **SMALL), tmp_path / "again")


def test_check_allows_the_tolerance_and_no_more(original, altered):
    folder = altered(lambda table: table.assign(heads=table.heads * 1.02))
    failed = cli("check", folder, "--against", original.folder, "--rtol", "0.019")
    assert failed.exit_code == 1
    assert "a, b=c: heads is" in failed.stdout
    assert "(+2%)" in failed.stdout
    assert cli("check", folder, "--against", original.folder, "--rtol", "0.021").exit_code == 0
    assert cli("check", folder, "--against", original.folder, "--rtol", "nan").exit_code == 2
    assert cli("check", folder, "--against", folder / "nothing").exit_code == 2


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        (lambda table: table.assign(coverage=None), "coverage is empty"),
        (lambda table: table.drop(columns="heads"), "the column heads is missing"),
        (lambda table: table.assign(engine="other"), "a, b=c is missing"),
    ],
)
def test_no_tolerance_hides_what_is_missing(original, altered, change, difference):
    comparison = bridge.check(altered(change), original, rtol=1e6)
    assert not comparison
    assert difference in comparison.differences[0]
