import json
from pathlib import Path

import pytest

from bridge.errors import InputError
from bridge.outputs import layout


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def reported(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"versions": {"vanet-bridge": "1"}}), encoding="utf-8")
    layout.replace_report(tmp_path, "page", {"summary.tex": b"table", "survival.pdf": b"figure"})
    (tmp_path / "report" / "mine.pdf").write_bytes(b"mine")
    return tmp_path


def test_a_new_run_takes_the_old_figures_away(reported):
    with layout.claim(reported, "", overwrite=True):
        pass
    assert contents(reported) == {"report/mine.pdf": b"mine"}


def test_a_run_that_cannot_start_leaves_the_figures(reported):
    before = contents(reported)
    with pytest.raises(KeyError), layout.claim(reported, "", overwrite=True):
        raise KeyError
    assert contents(reported) == before


def test_a_file_that_is_held_open_leaves_the_result_whole(reported, monkeypatch):
    def as_on_windows(path, target):
        if path.name == "survival.pdf":
            raise PermissionError(13, "In use")
        return path.replace(target)

    before = contents(reported)
    monkeypatch.setattr(Path, "rename", as_on_windows)
    with (
        pytest.raises(InputError, match=r"survival\.pdf: In use"),
        layout.claim(reported, "", overwrite=True),
    ):
        pass
    assert contents(reported) == before


@pytest.mark.parametrize("manifest", ['{"name": "my site"}', "[]", "not JSON"])
def test_overwrite_spares_a_folder_with_another_programs_manifest(tmp_path, manifest):
    (tmp_path / "manifest.json").write_text(manifest, encoding="utf-8")
    (tmp_path / "sumo").mkdir()
    (tmp_path / "sumo" / "city.net.xml").write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds no run"), layout.claim(tmp_path, "", overwrite=True):
        pass
    assert contents(tmp_path) == before


def test_a_report_never_replaces_a_file_of_the_users(reported):
    before = contents(reported)
    with pytest.raises(InputError, match=r"mine\.pdf is in the way"):
        layout.replace_report(reported, "new", {"mine.pdf": b"figure"})
    assert contents(reported) == before
