"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from clustering.kernel_cache import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NONE = -1
"""In an array of rows or keys: no vehicle."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array", bound=NDArray[Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop with numba, cached on disk. Division follows NumPy's rules and never raises."""
    compiled = numba.njit(error_model="numpy")(function)
    if compiled is not function:  # It is the same under NUMBA_DISABLE_JIT, for debuggers.
        compiled._cache = KernelCache(function)
    return cast("_Function", compiled)


def frozen(array: _Array) -> _Array:
    """Mark `array` read-only, because engines share it."""
    array.setflags(write=False)
    return array
