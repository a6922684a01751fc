import pytest

from bridge import sumo_install
from clustering.errors import InputError


def test_a_stale_sumo_home_is_ignored(tmp_path, monkeypatch):
    real = sumo_install.binary("sumo")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / real.name).touch(mode=0o755)
    monkeypatch.setenv("SUMO_HOME", str(tmp_path))
    monkeypatch.setenv("PROJ_LIB", str(tmp_path))
    assert sumo_install.binary("sumo") == real
    assert not real.read_bytes().startswith(b"#!")
    assert sumo_install.environment()["SUMO_HOME"] == str(real.parent.parent)
    assert sumo_install.environment()["PROJ_LIB"] == str(real.parent.parent / "data" / "proj")


def test_without_a_wheel_the_systems_sumo_is_used(tmp_path, monkeypatch):
    real = sumo_install.binary("sumo")
    monkeypatch.setattr(sumo_install, "_wheel", lambda: None)
    monkeypatch.setenv("SUMO_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(real.parent))
    assert sumo_install.binary("sumo") == real
    assert sumo_install.version.__wrapped__() == "1.28.0"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="install SUMO"):
        sumo_install.binary("sumo")


def test_the_version_is_the_programs_own():
    assert f"sumo {sumo_install.version()}" in sumo_install.run_tool("sumo", ["--version"])


def test_a_failure_quotes_sumos_error_with_its_place(tmp_path):
    (tmp_path / "cut.net.xml").write_bytes(b'<net version="1.20">\n<edge id=')
    with pytest.raises(InputError, match=r"sumo failed: Error: .*cut\.net\.xml.* line/column"):
        sumo_install.run_tool("sumo", ["-n", "cut.net.xml"], tmp_path)


def test_a_missing_library_names_the_packages():
    stderr = "sumo: error while loading shared libraries: libGL.so.1: cannot open shared object file: No such"
    assert "libGL.so.1 is missing" in sumo_install.explain_failure(stderr)
    assert "apt-get install libgl1" in sumo_install.explain_failure(stderr)
