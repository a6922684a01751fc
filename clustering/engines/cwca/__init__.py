"""CWCA: capacity-constrained weighted clustering with backup heads, for swarms under interference."""

from clustering.engines.cwca.engine import Cwca

__all__ = ["Cwca"]
