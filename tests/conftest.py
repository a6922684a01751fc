import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from bridge import children, sumo_install
from bridge.mobility.live.simulator import import_libsumo

import_libsumo()  # Runs on it then stay in this process, which is quicker for short ones, unless `ahead`.

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache. Parallel workers share one folder, as parallel runs do."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("VANET_BRIDGE_CACHE", str(shared / "cache"))
        patch.setenv("VANET_BRIDGE_OVERPASS", "none")  # No test may reach a public server.
        yield


@pytest.fixture
def ahead(monkeypatch):
    """SUMO runs ahead in a process of its own, as it does for users."""
    monkeypatch.delitem(sys.modules, "libsumo")
    monkeypatch.setattr(children, "usable_cores", lambda: 2)


@pytest.fixture(params=["libsumo", "libsumo ahead", "traci ahead"])
def backend(request):
    name, _, mode = request.param.partition(" ")
    if mode:
        request.getfixturevalue(mode)
    return name


@pytest.fixture(scope="session")
def maps():
    """The folder of OpenStreetMap extracts, which the repository does not hold."""
    folder = os.environ.get("VANET_BRIDGE_MAPS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs OpenStreetMap extracts: set VANET_BRIDGE_MAPS to their folder")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def third_party_scenarios(maps):
    """The Bologna and Erlangen scenarios, in a `scenarios` folder beside the maps."""
    folder = maps.parent / "scenarios"
    if not folder.is_dir():
        pytest.skip("needs the Bologna and Erlangen scenarios in a `scenarios` folder beside the maps")
    return folder


@pytest.fixture(scope="session")
def display():
    """The name of a virtual X display of the tests' own."""
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="session")
def grid_network(tmp_path_factory):
    """Three by three junctions, A0 to C2, 150 m apart."""
    folder = tmp_path_factory.mktemp("grid")
    sumo_install.run_tool(
        "netgenerate", ["--grid", "--grid.number=3", "--grid.length=150", "-o", "grid.net.xml"], folder
    )
    return folder / "grid.net.xml"


@pytest.fixture
def sumocfg(grid_network, tmp_path):
    """Writes a user's scenario on the grid, from the inside of a route file and SUMO's options."""

    def write(routes, folder=tmp_path / "scenario", **options):
        folder.mkdir(exist_ok=True)
        shutil.copy(grid_network, folder)
        (folder / "demand.rou.xml").write_text(f"<routes>{routes}</routes>", encoding="utf-8")
        options = {"net_file": "grid.net.xml", "route_files": "demand.rou.xml"} | options
        lines = "".join(f'<{name.replace("_", "-")} value="{value}"/>' for name, value in options.items())
        (folder / "own.sumocfg").write_text(f"<configuration>{lines}</configuration>", encoding="utf-8")
        return folder / "own.sumocfg"

    return write
