import numpy as np
import pytest

from clustering import link_lifetime, link_reliability, relative_speed
from tests.support import view_of


@pytest.mark.parametrize(
    ("other", "seconds", "speed"),
    [
        ((100, 0, 15, 0), (200 - 100) / 5, 5),  # Pulling away.
        ((100, 0, 5, 0), (200 + 100) / 5, 5),  # Being overtaken.
        ((100, 0, -10, 0), (200 + 100) / 20, 20),  # Oncoming.
        ((120, 0, 10, 8), 160 / 8, 8),  # Sideways: 120² + 160² = 200².
        ((100, 0, 10, 0), 300, 0),  # In convoy: the cap.
    ],
)
def test_link_lifetime(other, seconds, speed):
    view = view_of({"a": (0, 0, 10, 0), "b": other})
    assert link_lifetime(view) == pytest.approx([seconds] * 2)
    assert relative_speed(view, np.array([1])) == pytest.approx([speed])


def test_reliability_worked_out():
    # T_p = 100 s and μ = 1, so REL = ½ erfc((400 / 100 - 1) / (2.8 √2)) = 1 - Φ(1.0714).
    assert link_reliability(view_of({"a": (0, 0, 10, 0), "b": (100, 0, 11, 0)}))[0] == pytest.approx(
        0.142, abs=5e-4
    )
    assert link_reliability(view_of({"a": (0, 0, 10, 0), "b": (200, 0, 11, 0)}))[0] == 0
