"""What straight-line motion says about a link: how fast it changes, how long it lasts, how reliable it is."""

import math

import numpy as np

from clustering.arrays import Floats, Ints, frozen, kernel
from clustering.view import View

LIFETIME_CAP_S = 300.0


def relative_speed(view: View, link: Ints | None = None) -> Floats:
    """‖v_j − v_i‖ for the given links of `view.neighbours`, or for all of them."""
    return _motion(view, link)[1]


def link_lifetime(view: View, link: Ints | None = None) -> Floats:
    """Seconds until each link is longer than the range, if both ends keep their velocity; at most 300."""
    return _motion(view, link)[0]


def link_reliability(view: View, link: Ints | None = None, speed_spread: float = 2.8) -> Floats:
    """REL = ½ erfc((2R / T_p − μ) / (σ √2)): the chance that a link's duration falls within its forecast.

    T_p is the link lifetime, μ the relative speed and σ its `speed_spread`. This is SDPC's eq. 20 in our
    reading: time counts from now (t → 0), so that the ranking does not depend on the clock.
    """
    return _reliability(*_motion(view, link), view.rules.range_m, speed_spread)


def _motion(view: View, link: Ints | None) -> tuple[Floats, Floats]:
    tables, snapshot = view.neighbours, view.snapshot
    if link is None:
        owner, slot = tables.owner, tables.slot
    else:
        owner, slot = frozen(np.searchsorted(tables.start, link, "right") - 1), frozen(tables.slot[link])
    return _lifetime_and_speed(
        snapshot.position,
        snapshot.velocity,
        tables.heard_position,
        tables.heard_velocity,
        owner,
        slot,
        view.rules.range_m,
    )


@kernel
def _lifetime_and_speed(
    position: Floats,
    velocity: Floats,
    heard_position: Floats,
    heard_velocity: Floats,
    owner: Ints,
    slot: Ints,
    range_m: float,
) -> tuple[Floats, Floats]:
    """The later root of ‖r + u t‖ = R, for the gap r and the relative velocity u."""
    lifetime, speed = np.empty(len(owner)), np.empty(len(owner))
    for link in range(len(owner)):
        near, far = np.uint64(owner[link]), np.uint64(slot[link])
        gap_squared = opening = speed_squared = 0.0
        for axis in range(3):
            gap = heard_position[far, axis] - position[near, axis]
            drift = heard_velocity[far, axis] - velocity[near, axis]
            gap_squared += gap * gap
            opening += gap * drift
            speed_squared += drift * drift
        slack = range_m * range_m - gap_squared
        discriminant = opening * opening + speed_squared * slack
        if speed_squared == 0:
            lifetime[link] = LIFETIME_CAP_S if slack >= 0 else 0.0
        elif discriminant < 0:  # Heard from beyond the nominal range, and never coming within it.
            lifetime[link] = 0.0
        else:
            lifetime[link] = min(
                max((math.sqrt(discriminant) - opening) / speed_squared, 0.0), LIFETIME_CAP_S
            )
        speed[link] = math.sqrt(speed_squared)
    return lifetime, speed


@kernel
def _reliability(lifetime: Floats, speed: Floats, range_m: float, speed_spread: float) -> Floats:
    reliability = np.zeros(len(lifetime))
    for link in range(len(lifetime)):
        if lifetime[link] > 0:
            margin = 2 * range_m / lifetime[link] - speed[link]
            reliability[link] = 0.5 * math.erfc(margin / (speed_spread * math.sqrt(2)))
    return reliability
