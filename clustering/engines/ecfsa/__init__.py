"""E-CFSA: k-means clusters whose heads a convolutional network ranks."""

from clustering.engines.ecfsa.engine import Ecfsa

__all__ = ["Ecfsa"]
