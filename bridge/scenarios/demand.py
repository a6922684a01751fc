"""Traffic that holds a fleet at a steady size, in plain SUMO and for any length of run.

Two flows draw from a fixed pool of routes. One spreads the fleet over the roads in the first seconds. The
other offers more vehicles than arrive, for ever. SUMO's `max-num-vehicles` lets one in for each that leaves,
and its `max-depart-delay` discards the rest, so that no queue builds up.
"""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bridge.paths import SUMO_CONFIGS
from bridge.scenarios.synthetic import HIGHWAY_EDGES, HIGHWAY_LIMIT, Highway
from bridge.settings.scenario import MAX_SECONDS
from clustering.errors import InputError

VEHICLE_TYPES = SUMO_CONFIGS / "vehicle_types.xml"
WARMUP_S = 20.0
_FILL_S = 10
_SURPLUS = 2.0
_PLANNING_SPEED = 15.0
_STREET_GAP_M = 25.0
_DENSE_M = 80.0  # Of lane for each vehicle.
_HIGHWAY_HEADWAY_S = 1.8  # The entrances cannot feed a denser stream.


@dataclass(frozen=True)
class Fleet:
    """Everything but the network that decides the generated traffic."""

    vehicles: int
    mix: dict[str, float]
    max_speed: float | None
    seed: int
    highway: Highway | None = None


class _Plan(NamedTuple):
    routes: list[str]
    shares: list[float]
    trip_s: float
    """The mean time for a route on empty roads."""
    offered: float
    """How many times the fleet is offered at the start, since some vehicles find no gap."""
    fill: dict[str, str]
    refill: dict[str, str]


def write_demand(network: Path, fleet: Fleet, target: Path) -> None:
    """Write the vehicle types, the pool of routes and the two flows."""
    types = _vehicle_types(fleet)
    plan = (
        _highway_plan(fleet.highway, fleet, types) if fleet.highway else _street_plan(network, fleet, types)
    )
    root = ET.Element("routes")
    root.append(types)
    pool = ET.SubElement(root, "routeDistribution", id="pool")
    for index, (edges, share) in enumerate(zip(plan.routes, plan.shares, strict=True)):
        ET.SubElement(pool, "route", id=f"r{index}", edges=edges, probability=f"{share:.2g}")
    shared = {"type": "fleet", "route": "pool"}
    first = {
        "id": "a",
        "begin": "0",
        "end": str(_FILL_S),
        "number": str(math.ceil(plan.offered * fleet.vehicles)),
    }
    ET.SubElement(root, "flow", first | shared | plan.fill)
    period = min(1.0, plan.trip_s / (_SURPLUS * fleet.vehicles))
    later = {
        "id": "v",
        "begin": str(_FILL_S),
        "end": str(2 * MAX_SECONDS),
        "period": f"{max(period, 1e-3):.3f}",
    }
    ET.SubElement(root, "flow", later | shared | plan.refill)
    ET.indent(root)
    target.write_bytes(ET.tostring(root, encoding="utf-8", xml_declaration=True))


def _vehicle_types(fleet: Fleet) -> ET.Element:
    types = ET.Element("vTypeDistribution", id="fleet")
    for kind in ET.parse(VEHICLE_TYPES).getroot():
        if share := fleet.mix.get(kind.attrib["id"]):
            kind.set("probability", f"{share:.6g}")
            if fleet.max_speed:
                kind.set("maxSpeed", str(min(fleet.max_speed, float(kind.attrib["maxSpeed"]))))
            if fleet.highway:
                spread = fleet.highway.spread
                kind.set("speedFactor", f"normc({1 - spread / 2:g},{spread / 4:g},{1 - spread:g},1)")
            types.append(kind)
    return types


def _mean_length(types: ET.Element) -> float:
    return sum(float(kind.attrib["length"]) * float(kind.attrib["probability"]) for kind in types)


def _check_room(fleet: Fleet, lane_m: float, spacing_m: float, cure: str) -> None:
    if fleet.vehicles > (most := int(lane_m / spacing_m)):
        raise InputError(
            f"{fleet.vehicles:,} vehicles are more than these roads hold: {lane_m / 1000:,.1f} km of lanes "
            f"take at most {most:,}, one every {spacing_m:.0f} m. Lower --vehicles, or {cure}."
        )


def _street_plan(network: Path, fleet: Fleet, types: ET.Element) -> _Plan:
    import numpy as np

    from bridge.scenarios.routes import draw_routes, read_streets, route_shares, trip_times
    from clustering.seeds import stream

    try:
        streets = read_streets(network, [kind.attrib["vClass"] for kind in types])
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(f"The network is damaged (at {error}). Build it again with netconvert.") from None
    if not streets.ids:
        kinds = " and a ".join(fleet.mix)
        raise InputError(
            f"The network has no road that a {kinds} may use. Give another map, or another --mix."
        )
    _check_room(
        fleet, float(streets.length @ streets.lanes), _mean_length(types) + _STREET_GAP_M, "take a larger map"
    )
    haste = 1.0
    if fleet.max_speed:
        # Plan at one speed whatever was asked, or a sweep over speeds would change the trips' lengths too.
        streets = replace(streets, speed=np.full_like(streets.speed, _PLANNING_SPEED))
        haste = fleet.max_speed / _PLANNING_SPEED
    routes = draw_routes(streets, fleet.vehicles, stream(fleet.seed, "demand"))
    shares = route_shares(streets, routes, fleet.vehicles)
    anywhere = {"departLane": "best", "departPos": "random_free", "departSpeed": "0"}
    return _Plan(
        routes=[" ".join(streets.ids[edge] for edge in route) for route in routes],
        shares=shares.tolist(),
        trip_s=shares @ trip_times(streets, routes) / shares.sum() / haste,
        offered=5 if streets.length @ streets.lanes < _DENSE_M * fleet.vehicles else 1.5,
        # The first vehicles start part-way along, so that they do not all arrive together.
        fill=anywhere | {"departEdge": "random"},
        refill=anywhere,
    )


def _highway_plan(road: Highway, fleet: Fleet, types: ET.Element) -> _Plan:
    speed = (fleet.max_speed or HIGHWAY_LIMIT) * (1 - road.spread / 2)
    spacing = _mean_length(types) + 2.5 + _HIGHWAY_HEADWAY_S * speed
    _check_room(fleet, 2 * road.lanes * road.length, spacing, "raise length or lanes, or lower --max-speed")
    return _Plan(
        routes=list(HIGHWAY_EDGES),
        shares=[1, 1],
        trip_s=road.length / speed,
        offered=1.5,
        fill={"departLane": "random", "departPos": "random_free", "departSpeed": "avg"},
        # `free` is the entrance or, while that is blocked, the first gap after it.
        refill={"departLane": "free", "departPos": "free", "departSpeed": "avg"},
    )
