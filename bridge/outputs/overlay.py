"""What sumo-gui shows beyond colours: marked heads, a line from each member, and roadside units."""

import numpy as np

from bridge.mobility.readers import Colour, Reader, motion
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

Shape = tuple[Floats, Colour, bool, float]
"""Points, colour, whether it is filled, and the width of its line in pixels."""


class Overlay:
    """Keeps one polygon per cluster rather than per line, because each update is a round trip."""

    def __init__(self, reader: Reader, lines: bool) -> None:
        self._reader, self._api, self._lines = reader, reader.api, lines
        self._clusters: dict[int, tuple[str, list[str]]] = {}
        self._units = np.empty((0, 3))  # x, y and range, which is 0 for those that an engine placed.
        self._drawn: dict[str, tuple[bytes, float]] = {}

    def show(self, outcome: Outcome, cluster: Ints) -> None:
        """Take in who heads whom."""
        ids, head = outcome.verdict.snapshot.ids, outcome.verdict.claimed_head
        self._clusters = {
            int(cluster[row]): (ids[row], ids[head == row].tolist() if self._lines else [])
            for row in np.flatnonzero(head == outcome.view.rows)
        }
        fixed, placed = outcome.view.rules.roadside, outcome.verdict.assignment.roadside
        self._units = np.column_stack([fixed.position[:, :2], fixed.range_m])
        if placed is not None:
            self._units = np.vstack([self._units, np.asarray(placed) * (1, 1, 0)])

    def draw(self, step_s: float) -> None:
        """Call before each step. The window shows the state after that step, so positions are led by one."""
        (_, south), (_, north) = (
            self._api.gui.getBoundary() if self._api.gui.getIDList() else ((0, 0), (0, 1e3))
        )
        pixel_m = (north - south) / _PIXELS_ACROSS
        shapes = self._cluster_shapes(step_s, pixel_m) | self._unit_shapes(pixel_m)
        polygons = self._api.polygon
        for name in self._drawn.keys() - shapes.keys():
            polygons.remove(name)
            del self._drawn[name]
        for name, (points, colour, filled, pixels) in shapes.items():
            shape, width = points.tobytes(), pixels * pixel_m
            old_shape, old_width = self._drawn.get(name, (None, width))
            if old_shape is None:
                polygons.add(name, points.tolist(), colour, filled, "cluster", _LAYER + filled, width)
            elif shape != old_shape:
                polygons.setShape(name, points.tolist())
            if width != old_width and not filled:
                polygons.setLineWidth(name, width)
            self._drawn[name] = shape, width

    def _cluster_shapes(self, step_s: float, pixel_m: float) -> dict[str, Shape]:
        ids = self._reader.refresh()
        position, velocity, _ = motion(self._reader, ids)
        place = dict(zip(ids, (position + velocity * step_s)[:, :2], strict=True))
        shapes: dict[str, Shape] = {}
        for cluster, (head, members) in self._clusters.items():
            if head not in place:
                continue
            colour, hub = cluster_colour(cluster, False), place[head]
            shapes[f"cluster {cluster} head"] = hub + _CIRCLE[::3] * 8 * pixel_m, colour, True, 1
            shapes[f"cluster {cluster} rim"] = hub + _CIRCLE[::3] * 8.5 * pixel_m, _BLACK, False, 2
            spokes = [
                point
                for member in members
                if member != head and member in place
                for point in (hub, place[member])
            ]
            if spokes:
                shapes[f"cluster {cluster} lines"] = np.array(spokes), colour, False, 1.2
        return shapes

    def _unit_shapes(self, pixel_m: float) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {}
        for number, unit in enumerate(self._units):
            shapes[f"roadside unit {number}"] = unit[:2] + _TRIANGLE * 8 * pixel_m, _BLACK, True, 1
            if unit[2]:
                shapes[f"roadside range {number}"] = unit[:2] + _CIRCLE * unit[2], _FAINT, False, 1
        return shapes
