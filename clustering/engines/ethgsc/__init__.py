"""EtHgSC: hypergraph spectral clusters around roadside units, with heads by grey relational analysis."""

from clustering.engines.ethgsc.engine import EtHgSC

__all__ = ["EtHgSC"]
