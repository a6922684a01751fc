"""Foresight: clusters chosen by forecasts of where vehicles will drive."""

from clustering.engines.foresight.engine import Foresight

__all__ = ["Foresight"]
