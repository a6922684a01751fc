"""A metric of your own. Try it: vanet-bridge run --metric examples/custom_metric.py:distance_to_head_m"""

import numpy as np


def distance_to_head_m(snapshot, verdict):
    """The mean distance from the connected members to their heads, or None at an instant that has none."""
    members = np.flatnonzero(verdict.is_member)
    gaps = snapshot.position[members] - snapshot.position[verdict.head[members]]
    return np.linalg.norm(gaps, axis=1).mean() if len(members) else None
