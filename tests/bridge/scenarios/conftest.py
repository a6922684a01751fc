import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from bridge import sumo_install
from bridge.scenarios.resolve import resolve
from bridge.scenarios.staging import sumo_arguments
from bridge.settings.scenario import ScenarioSettings


@pytest.fixture(scope="session")
def scenario():
    def make(name=None, **values):
        return resolve(ScenarioSettings.parse({"scenario": str(name), **values} if name else values))

    return make


@pytest.fixture
def simulate(tmp_path):
    """Run a scenario, or a configuration by itself, in plain SUMO. Returns the root of one output."""

    def run(what, output="fcd-output", *options, outputs=None):
        work = Path(tempfile.mkdtemp(dir=tmp_path))
        outputs = outputs or work / "outputs"
        arguments = ["-c", what] if isinstance(what, Path) else sumo_arguments(what, work, outputs)
        sumo_install.run_tool("sumo", [*arguments, f"--{output}", "result.xml", *options], work)
        return ET.parse(work / "result.xml").getroot()

    return run


@pytest.fixture
def traffic(simulate):
    """Every vehicle's state at every step."""
    return lambda what, **kwargs: [[v.attrib for v in step] for step in simulate(what, **kwargs)]


@pytest.fixture(scope="session")
def town():
    """OpenStreetMap XML: 4 x 4 crossings from 10° E, 50° N, about 220 m apart, and one building."""
    nodes = [
        f'<node id="{1 + 4 * row + column}" lat="{50 + row * 0.002:.4f}" lon="{10 + column * 0.003:.4f}"/>'
        for row in range(4)
        for column in range(4)
    ]
    corners = [(50.0005, 10.001), (50.0005, 10.002), (50.0015, 10.002), (50.0015, 10.001)]
    nodes += [f'<node id="{21 + i}" lat="{lat}" lon="{lon}"/>' for i, (lat, lon) in enumerate(corners)]

    def way(number, members, key, value):
        references = "".join(f'<nd ref="{member}"/>' for member in members)
        return f'<way id="{number}">{references}<tag k="{key}" v="{value}"/><tag k="name" v="شارع"/></way>'

    ways = [way(1 + i, range(1 + 4 * i, 5 + 4 * i), "highway", "residential") for i in range(4)]
    ways += [way(5 + i, range(1 + i, 17, 4), "highway", "residential") for i in range(4)]
    ways.append(way(9, [21, 22, 23, 24, 21], "building", "house"))
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">', *nodes, *ways, "</osm>"]
    return "\n".join(lines).encode()
