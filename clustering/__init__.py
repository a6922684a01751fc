"""Clustering of moving nodes: arrays in, arrays out. `__init__.pyi` lists what a new engine needs."""

import lazy_loader

# Loaded on first use, so that the command's help does not wait for NumPy and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
