"""Direct access: the yardstick for what clustering saves on the uplink."""

import numpy as np

from clustering.arrays import NONE
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.view import View


class Direct(Engine):
    """No clusters: every device reaches the base station by itself."""

    def assign(self, view: View) -> Assignment:
        return view.assignment(np.full(len(view), NONE))
