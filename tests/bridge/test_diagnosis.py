import os

import pytest
from typer.testing import CliRunner

import bridge
from bridge import sumo_install
from bridge.cli.main import build_app


def test_a_working_install_has_no_fault(monkeypatch, tmp_path):
    monkeypatch.setenv("SUMO_HOME", str(tmp_path))
    monkeypatch.setenv("VANET_BRIDGE_MAPS", str(tmp_path))
    (tmp_path / "town.osm").touch()
    found = {finding.subject: finding for finding in bridge.doctor()}
    assert [finding for finding in found.values() if finding.status == "fault"] == []
    assert found["sumo"].detail.startswith(sumo_install.version())
    assert found["libsumo"].status == "ok"
    assert "is ignored" in found["SUMO_HOME"].detail
    assert "town.osm" in found["maps"].detail


@pytest.mark.skipif(os.name == "nt", reason="the broken program is a shell script")
def test_every_fault_of_a_broken_install_is_reported(monkeypatch, tmp_path):
    program = tmp_path / "bin" / "sumo"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'sumo: libGL.so.1: cannot open shared object file' >&2\nexit 127\n")
    program.chmod(0o755)
    (tmp_path / "libsumo.py").write_text("import os; os._exit(3)")
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs another NumPy')")
    monkeypatch.setattr(sumo_install, "_wheel", lambda: tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("VANET_BRIDGE_CACHE", str(program / "cache"))
    result = CliRunner().invoke(build_app(), ["doctor"])
    lines = {line.split()[1]: line for line in result.stdout.splitlines()}
    assert result.exit_code == 1
    assert "apt-get install libgl1" in lines["sumo"]
    assert "was not found" in lines["netconvert"]
    assert "runs use traci" in lines["libsumo"]
    assert "Numba needs another NumPy" in lines["libraries"]
    assert "Set VANET_BRIDGE_CACHE" in lines["cache"]
