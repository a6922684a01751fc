"""The two networks that come from parameters: `highway` and `grid`."""

from pathlib import Path

from pydantic import Field

from bridge import sumo_install
from bridge.scenarios.cache import cached
from bridge.scenarios.networks import Network, run_builder
from clustering.options import Options

HIGHWAY_LIMIT = 36.0
HIGHWAY_EDGES = ("east", "west")
_GRID_LIMIT = 13.89
_FORMAT = 1


class Highway(Options):
    """A straight two-way road."""

    length: float = Field(default=5000, ge=200, le=200_000, description="Metres.")
    lanes: int = Field(default=3, ge=1, le=8, description="Lanes each way.")
    spread: float = Field(
        default=0.4, ge=0, le=0.9, description="How far below the limit the slowest driver stays, as a share."
    )


class Grid(Options):
    """A Manhattan grid of two-way streets."""

    size: int = Field(default=6, ge=2, le=100, description="Junctions along each side.")
    block: float = Field(default=250, ge=50, le=2000, description="Metres between junctions.")
    lanes: int = Field(default=2, ge=1, le=4, description="Lanes each way.")
    signals: bool = Field(default=True, description="Actuated lights at the crossings.")


def highway(shape: Highway, max_speed: float | None) -> Network:
    """One edge each way, with no connection between them."""
    road = f'numLanes="{shape.lanes}" speed="{max_speed or HIGHWAY_LIMIT}"'
    east, west = HIGHWAY_EDGES
    nodes = f'<nodes><node id="a" x="0" y="0"/><node id="b" x="{shape.length}" y="0"/></nodes>'
    edges = (
        f'<edges><edge id="{east}" from="a" to="b" {road}/><edge id="{west}" from="b" to="a" {road}/></edges>'
    )

    def build(folder: Path) -> None:
        (folder / "road.nod.xml").write_text(nodes, encoding="utf-8")
        (folder / "road.edg.xml").write_text(edges, encoding="utf-8")
        run_builder("netconvert", ["-n", "road.nod.xml", "-e", "road.edg.xml", "--no-turnarounds"], folder)

    return Network(cached("networks", [_FORMAT, sumo_install.version(), nodes, edges], build), {})


def grid(shape: Grid, max_speed: float | None) -> Network:
    """A square of `size` by `size` junctions."""
    options = (
        f"--grid --grid.number {shape.size} --grid.length {shape.block} --default.lanenumber {shape.lanes} "
        f"--default.speed {max_speed or _GRID_LIMIT} --no-turnarounds --junctions.corner-detail 0"
    ).split()
    if shape.signals:
        options += ["-j", "traffic_light", "--tls.discard-simple", "--tls.default-type", "actuated"]
        options += ["--tls.minor-left.max-speed", "100"]  # The same phases at every speed.
    key = [_FORMAT, sumo_install.version(), options]
    return Network(cached("networks", key, lambda folder: run_builder("netgenerate", options, folder)), {})
