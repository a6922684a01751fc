"""`iot-cell`: still devices around one base station, as in Table 3 of the adaptive K-means paper."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from bridge.mobility.mover import Mover
from bridge.mobility.timing import Timing, milliseconds
from bridge.settings.run import RunSettings
from clustering.arrays import frozen
from clustering.errors import InputError
from clustering.network.access_cell import REPORT_BYTES, CellSnapshot, report_sizes
from clustering.network.access_channel import PERIOD_MS
from clustering.options import Options
from clustering.seeds import stream

_DEVICES = 5000
_WARMUP_S, _DURATION_S = 1.0, 10.0


class Cell(Options):
    radius: float = Field(default=1000, ge=10, le=20_000, description="Metres.")
    traffic: Literal["uniform", "burst"] = Field(
        default="uniform", description="Where reports fall in the period: evenly, or by Beta(3, 4)."
    )
    awake: float = Field(
        default=PERIOD_MS / 1000, gt=0, le=1, description="Seconds that a device is active from its report."
    )


class IotCell(Mover):
    """A device is active for a fixed time from each report, whatever becomes of it: so for every engine."""

    def __init__(self, settings: RunSettings, cell: Cell, needs: Collection[str]) -> None:
        warmup_s = _WARMUP_S if settings.warmup is None else settings.warmup
        timing = Timing.plan(PERIOD_MS / 1000, warmup_s, settings.duration or _DURATION_S)
        count = settings.vehicles or _DEVICES
        super().__init__(settings, needs, timing, count)
        self._period = _slots(settings.report_period, "--report-period")
        self._awake = _slots(cell.awake, "awake")
        if self._awake > self._period:
            raise InputError(f"awake={cell.awake:g} is longer than --report-period. Shorten it.")
        if settings.fail_heads and self._awake == 1 < self._period:
            raise InputError("No head is awake for long enough to fail. Give iot-cell a longer `awake`.")
        self._rng = rng = stream(settings.seed, "iot-cell")
        radius, angle = cell.radius * np.sqrt(rng.random(count)), 2 * np.pi * rng.random(count)
        position = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), np.zeros(count)])
        phase = rng.random(count) if cell.traffic == "uniform" else rng.beta(3, 4, count)
        self._position = frozen(position[self.taking_part])
        self._slot = (phase[self.taking_part] * self._period).astype(np.int64)

    def snapshots(self) -> Iterator[CellSnapshot]:
        # Every device registers first, so that a key is a device's number, and a sleeper can be a head.
        self.fleet.snapshot(0, self.ids, self._position, self._position)
        self.fleet.snapshot(0, [], (), ())
        order = np.argsort(self._slot, kind="stable")
        slots = np.append(self._slot[order] - self._period, self._slot[order])  # Two periods, for the wrap.
        for time_ms in self.instants_ms:
            now = time_ms // PERIOD_MS % self._period
            first, fresh, last = slots.searchsorted((now - self._awake + 1, now, now + 1))
            active = order.take(np.arange(first, last), mode="wrap")
            sizes = np.append(np.zeros(fresh - first, np.int64), report_sizes(self._rng, last - fresh))
            ids, position = [self.ids[device] for device in active.tolist()], self._position[active]
            snapshot = self.fleet.snapshot(
                time_ms, ids, position, np.zeros_like(position), columns={REPORT_BYTES: sizes}
            )
            yield CellSnapshot(**vars(snapshot), registered=self._position)


def open_source(settings: RunSettings, parameters: Mapping[str, str], needs: Collection[str]) -> IotCell:
    settings.refuse(("max_speed", "base_station"), "iot-cell")
    if settings.interval != PERIOD_MS / 1000:
        settings.refuse(("interval",), f"iot-cell, which clusters every {PERIOD_MS} ms")
    return IotCell(settings, Cell.parse(parameters, "iot-cell parameter"), needs)


def _slots(seconds: float, name: str) -> int:
    slots, rest = divmod(milliseconds(seconds), PERIOD_MS)
    if rest or not slots:
        raise InputError(f"In iot-cell, {name} must be a multiple of {PERIOD_MS / 1000} s, not {seconds:g}.")
    return slots
