import os
import site
from pathlib import Path

from bridge import children


def test_installed_packages_stay_behind_the_standard_library(monkeypatch):
    ours = str(Path(children.__file__).parents[1])
    monkeypatch.setenv("PYTHONPATH", "theirs")
    assert children._environment()["PYTHONPATH"] == f"{ours}{os.pathsep}theirs"
    monkeypatch.setattr(site, "getsitepackages", lambda: [ours])
    assert children._environment()["PYTHONPATH"] == "theirs"
