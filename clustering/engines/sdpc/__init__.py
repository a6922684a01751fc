"""SDPC: density peak clustering with a sparrow search."""

from clustering.engines.sdpc.engine import Sdpc

__all__ = ["Sdpc"]
