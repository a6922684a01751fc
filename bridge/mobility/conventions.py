"""SUMO's conventions, converted once."""

import numpy as np

from clustering.arrays import Floats


def velocity_and_heading(speed: Floats, angle: Floats) -> tuple[Floats, Floats]:
    """From degrees clockwise from north, to (N, 3) velocities and radians anticlockwise from east."""
    heading = np.radians(90 - angle)
    velocity = np.zeros((len(speed), 3))
    velocity[:, 0], velocity[:, 1] = speed * np.cos(heading), speed * np.sin(heading)
    return velocity, heading
