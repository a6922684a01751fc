"""Moving a process's memory to huge pages, on which SUMO steps faster: it mostly waits for memory.

Addresses stay as they are. Asking malloc for huge pages would shift them, and with them SUMO's traffic.
"""

import ctypes
import re
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

_MAPS = Path("/proc/self/maps")
_COLLAPSE = 25  # MADV_COLLAPSE. Linux before 6.1 refuses it, which does no harm.
_HUGE_PAGE_BYTES = 2**21
_ANONYMOUS = re.compile(rb"^(\w+)-(\w+) rw-p 0+ 00:00 0 *(?:\[heap\])?$", re.MULTILINE)
_PERIOD_S = 1.0


def keep_gathering() -> None:
    """In the background, and not at once: for a short run the copying would not pay."""

    def repeat() -> None:
        while True:
            time.sleep(_PERIOD_S)
            gather()

    if sys.platform == "linux" and _MAPS.exists():
        threading.Thread(target=repeat, daemon=True).start()


def gather() -> None:
    for bounds in _ANONYMOUS.findall(_MAPS.read_bytes()):
        start, end = (int(bound, 16) for bound in bounds)
        if end - start >= _HUGE_PAGE_BYTES:
            _madvise()(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _COLLAPSE)


@cache
def _madvise() -> Callable[..., int]:
    return ctypes.CDLL(None).madvise
