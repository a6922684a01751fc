"""numba's disk cache, made safe for kernels that call other files' kernels, and quicker to load from."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def compile_cached(function: Callable[..., Any]) -> Any:
    compiled = numba.njit(error_model="numpy")(function)
    if compiled is not function:  # It is the same under NUMBA_DISABLE_JIT, for debuggers.
        compiled._cache = KernelCache(function)
    return compiled


class KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that compiling needs, SciPy included: a quarter of a second.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches the kernel's own file only, so an upgrade could leave old callees compiled into it.
        others = _files_of(self._py_func) - {self._py_func.__code__.co_filename}
        stamps = ((found.st_mtime, found.st_size) for found in map(Path.stat, map(Path, sorted(others))))
        return (*super()._index_key(signature, codegen), *stamps)


@cache
def _files_of(function: FunctionType) -> frozenset[str]:
    """The source files of a kernel and of all that it calls."""
    called = (_files_of(callee) for callee in _callees(function) if callee is not function)
    return frozenset({function.__code__.co_filename}).union(*called)


def _callees(function: FunctionType) -> Iterator[FunctionType]:
    inner = [code for code in function.__code__.co_consts if hasattr(code, "co_names")]
    names = {name for code in (function.__code__, *inner) for name in code.co_names}
    found: list[Any] = [function.__globals__.get(name) for name in names]
    found += [vars(module).get(name) for module in found if isinstance(module, ModuleType) for name in names]
    return (each.py_func for each in found if hasattr(each, "py_func"))
