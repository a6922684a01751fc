"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from clustering.kernel import Kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NONE = -1
"""In an array of rows or keys: no vehicle."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array", bound=NDArray[Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop with numba, cached on disk. Division follows NumPy's rules and never raises."""
    return cast("_Function", Kernel(function))


def frozen(array: _Array) -> _Array:
    """Mark `array` read-only, because engines share it."""
    array.setflags(write=False)
    return array
