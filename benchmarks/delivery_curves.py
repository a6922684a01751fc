"""Draw docs/images/delivery.png: HELLOs heard on a straight road, against published packet-level results.

    python benchmarks/delivery_curves.py

The reference is the simulation by Sepulcre et al. (IEEE TVT, doi 10.1109/TVT.2021.3124708), as read from the
figure files in their repository, msepulcre/IEEE802.11p-model.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats
from clustering.fleet import Fleet
from clustering.links.radio import Radio, Transceiver
from clustering.view import Rules

DISTANCES_M = (0, 50, 100, 150, 200, 250, 300, 350, 400, 500)
_ROAD_M, _MARGIN_M, _INSTANTS = 5000, 1300, 20


class Setting(NamedTuple):
    vehicles_per_km: int
    rate_hz: int
    power_dbm: int
    size_bytes: int


REFERENCE = {
    Setting(60, 10, 23, 190): (0.983, 0.976, 0.963, 0.928, 0.852, 0.628, 0.297, 0.091, 0.019, 0.001),
    Setting(60, 10, 15, 190): (0.988, 0.979, 0.949, 0.747, 0.232, 0.026, 0.001, 0, 0, 0),
    Setting(60, 10, 30, 190): (0.975, 0.970, 0.962, 0.946, 0.916, 0.874, 0.807, 0.677, 0.479, 0.139),
    Setting(60, 10, 23, 500): (0.967, 0.952, 0.920, 0.846, 0.725, 0.503, 0.229, 0.068, 0.014, 0),
    Setting(120, 10, 23, 190): (0.972, 0.963, 0.937, 0.876, 0.767, 0.537, 0.247, 0.074, 0.015, 0),
    Setting(120, 25, 23, 190): (0.919, 0.885, 0.811, 0.662, 0.481, 0.281, 0.114, 0.031, 0.006, 0),
    Setting(120, 25, 23, 500): (0.809, 0.697, 0.524, 0.291, 0.130, 0.048, 0.014, 0.003, 0, 0),
}


def measure(setting: Setting) -> tuple[Floats, float]:
    """The share of HELLOs heard at each distance (at 0 m, from the next vehicle), and the busy ratio."""
    spacing_m = 1000 / setting.vehicles_per_km
    x = np.arange(0, _ROAD_M, spacing_m)
    position, ids = np.column_stack([x, 0 * x]), [f"{number:04}" for number in range(len(x))]
    inner = (x > _MARGIN_M) & (x < _ROAD_M - _MARGIN_M)
    transceiver = Transceiver(setting.power_dbm, 3.0, setting.rate_hz, setting.size_bytes)
    radio, fleet, heard = Radio(Rules(), transceiver), Fleet(), np.zeros(len(x))
    for instant in range(_INSTANTS):
        links, tables = radio.connect(fleet.snapshot(1000 * instant, ids, position, 0 * position))
        fresh = (tables.age_s == 0) & inner[tables.owner]
        heard += np.bincount(np.abs(tables.other - tables.owner)[fresh], minlength=len(x))
    places = np.maximum(np.rint(np.divide(DISTANCES_M, spacing_m)).astype(int), 1)
    return heard[places] / (2 * _INSTANTS * inner.sum()), float(links.busy[inner].mean())


def main() -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    for setting, reference in REFERENCE.items():
        delivery, busy = measure(setting)
        error = np.abs(delivery - reference).mean()
        label = "{} /km, {} Hz, {} dBm, {} B".format(*setting) + f"\nbusy {busy:.2f}, error {error:.3f}"
        print(label.replace("\n", ": "))
        (curve,) = axes.plot(DISTANCES_M, delivery, label=label)
        axes.plot(DISTANCES_M, reference, "o", color=curve.get_color(), markerfacecolor="none")
    axes.set(xlabel="Distance (m)", ylabel="Share of frames delivered")
    axes.set_title("Lines: --radio 80211p. Circles: packet-level simulation by Sepulcre et al.", fontsize=10)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, fontsize=9, labelspacing=0.9)
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "delivery.png", dpi=110)


if __name__ == "__main__":
    main()
