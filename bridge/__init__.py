"""The co-simulation and its Python API, whose names `__init__.pyi` lists."""

import lazy_loader

# Loaded on first use, so that the command's help does not wait for NumPy and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
