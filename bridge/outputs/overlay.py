"""What sumo-gui shows beyond colours: marked heads, a line from each member, and roadside units."""

from typing import NamedTuple

import numpy as np

from bridge.mobility.conventions import velocity_and_heading
from bridge.mobility.live.clients import Client, Colour
from bridge.outputs.colours import cluster_colour
from clustering.arrays import Floats, Ints
from clustering.step import Outcome

_LAYER = 200  # Above roads, below vehicles.
_PIXELS_ACROSS = 800
_TRIANGLE = np.array([(0, 1.2), (1.04, -0.6), (-1.04, -0.6), (0, 1.2)])
_TURN = np.linspace(0, 2 * np.pi, 49)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_BLACK: Colour = (0, 0, 0, 255)
_FAINT: Colour = (0, 0, 0, 70)


class _Shape(NamedTuple):
    points: Floats
    colour: Colour
    layer: int = 0
    line_pixels: float = 0
    """0 for a filled shape."""


class Overlay:
    """Keeps one polygon per cluster rather than per line, because adding or removing one is a round trip."""

    def __init__(self, client: Client, lines: bool) -> None:
        self._client, self._api, self._lines = client, client.api, lines
        self._step_s: float = self._api.simulation.getDeltaT()
        self._clusters: dict[int, tuple[str, list[str], list[str]]] = {}
        self._units = np.empty((0, 3))  # x, y and range, which is 0 for those that an engine placed.
        self._drawn: dict[str, tuple[bytes, float]] = {}

    def show(self, outcome: Outcome, cluster: Ints) -> None:
        """Take in who heads whom, and which members cannot reach their head."""
        verdict = outcome.verdict
        ids, head = verdict.snapshot.ids.tolist(), verdict.claimed_head
        clusters: dict[int, tuple[str, list[str], list[str]]] = {
            row: (ids[row], [], []) for row in np.flatnonzero(head == outcome.view.rows).tolist()
        }
        for row, (under, connected) in enumerate(zip(head.tolist(), verdict.is_member.tolist(), strict=True)):
            if under >= 0 and under != row:
                (clusters[under][1] if connected else clusters[under][2]).append(ids[row])
        self._clusters = {int(cluster[row]): vehicles for row, vehicles in clusters.items()}
        fixed, placed = outcome.view.rules.roadside, outcome.verdict.assignment.roadside
        self._units = np.column_stack([fixed.position[:, :2], fixed.range_m])
        if placed is not None:
            self._units = np.vstack([self._units, np.asarray(placed) * (1, 1, 0)])

    def draw(self) -> None:
        """Call before each step. The window shows the state after that step, so positions are led by one."""
        (_, south), (_, north) = self._api.gui.getBoundary()
        pixel_m = (north - south) / _PIXELS_ACROSS
        shapes = self._cluster_shapes(pixel_m) | self._unit_shapes(pixel_m)
        polygons, moved = self._api.polygon, {}
        for name in self._drawn.keys() - shapes.keys():
            polygons.remove(name)
            del self._drawn[name]
        for name, (points, colour, layer, pixels) in shapes.items():
            shape, width = points.tobytes(), pixels * pixel_m
            old_shape, old_width = self._drawn.get(name, (None, width))
            if old_shape is None:
                polygons.add(name, points.tolist(), colour, not pixels, "cluster", _LAYER + layer, width)
            elif shape != old_shape:
                moved[name] = points
            if width != old_width:
                polygons.setLineWidth(name, width)
            self._drawn[name] = shape, width
        self._client.reshape(moved)

    def _cluster_shapes(self, pixel_m: float) -> dict[str, _Shape]:
        (ids,) = self._client.ask("vehicle_getIDList")
        motion = self._client.motion(ids)
        position, (velocity, _) = motion[:, :3], velocity_and_heading(motion[:, 3], motion[:, 4])
        place = dict(zip(ids, (position + velocity * self._step_s)[:, :2], strict=True))
        shapes: dict[str, _Shape] = {}
        for cluster, (head, connected, cut_off) in self._clusters.items():
            if head not in place:
                continue
            colour, hub = cluster_colour(cluster, False), place[head]
            disc = hub + _CIRCLE[::3] * 8 * pixel_m
            shapes[f"cluster {cluster} head"] = _Shape(disc, colour, 2)
            shapes[f"cluster {cluster} rim"] = _Shape(disc, _BLACK, 3, 2)
            for name, members, shade, pixels in (
                ("lines", connected, colour, 1.2),
                ("faint lines", cut_off, (*colour[:3], 30), 0.8),
            ):
                spokes = [point for member in members if member in place for point in (hub, place[member])]
                if spokes and self._lines:
                    shapes[f"cluster {cluster} {name}"] = _Shape(np.array(spokes), shade, 0, pixels)
        return shapes

    def _unit_shapes(self, pixel_m: float) -> dict[str, _Shape]:
        shapes: dict[str, _Shape] = {}
        for number, unit in enumerate(self._units):
            shapes[f"roadside unit {number}"] = _Shape(unit[:2] + _TRIANGLE * 8 * pixel_m, _BLACK, 1)
            if unit[2]:
                shapes[f"roadside range {number}"] = _Shape(unit[:2] + _CIRCLE * unit[2], _FAINT, 0, 1)
        return shapes
