"""Compiled loops that import numba on first use, so that SUMO need not wait for it."""

import functools
from collections.abc import Callable
from typing import Any


@functools.cache
def load_compiler() -> Callable[[Callable[..., Any]], Any]:
    from clustering.kernel_cache import compile_cached

    return compile_cached


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled(*arguments, **named)

    def __reduce__(self) -> Any:
        """Like a function, it is pickled and copied by name, if it has one that can be looked up."""
        name = self.py_func.__qualname__
        return self.compiled.__reduce__() if "<locals>" in name else name

    @functools.cached_property
    def compiled(self) -> Any:
        return load_compiler()(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """What lets compiled code call it."""
        return self.compiled._numba_type_
