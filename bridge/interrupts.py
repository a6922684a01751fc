"""Ctrl-C and SIGTERM stop a run at once, except where that would spoil its records or crash it."""

import contextlib
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

SHIELDED: dict[str, Any]
"""The arguments of `Popen` that keep the terminal's Ctrl-C from a child, as its parent handles that."""
if sys.platform == "win32":
    SHIELDED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    SHIELDED = {"start_new_session": True}

# numba calls into these while it converts a kernel's arguments and results, and crashes if they raise.
_MUST_NOT_RAISE = ("ctypes", "namedtuple_interface", "numba.core.serialize")


class Terminated(KeyboardInterrupt):
    """The process was asked to end."""


def describe(error: BaseException) -> str:
    """What stopped a run or a check, in words that are never empty."""
    if isinstance(error, KeyboardInterrupt):
        return "Terminated." if isinstance(error, Terminated) else "Interrupted."
    return str(error) or type(error).__name__


class Interrupts:
    def __init__(self) -> None:
        self.received: KeyboardInterrupt | None = None
        self._deferring = self._waiting = False

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        """Turn both signals into `KeyboardInterrupt`, unless the program has its own handlers for them."""
        usual = (signal.SIG_DFL, signal.default_int_handler)
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) in usual]
        before = {number: signal.signal(number, self._receive) for number in numbers if in_main_thread}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        self._raise_waiting()

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold signals back until the block ends, and then raise any that waits."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        self._raise_waiting()

    def _raise_waiting(self) -> None:
        if self._waiting and self.received:
            self._waiting = False
            raise self.received

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.received = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
        modules = (caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame))
        self._waiting = self._deferring or any(name in _MUST_NOT_RAISE for name in modules)
        if not self._waiting:
            raise self.received
