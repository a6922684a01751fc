"""Ctrl-C and SIGTERM stop a run at once, except while an instant is being recorded."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType


class Terminated(KeyboardInterrupt):
    """The process was asked to end."""


class Interrupts:
    def __init__(self) -> None:
        self.received: KeyboardInterrupt | None = None
        self._deferring = False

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

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        earlier, self._deferring = self.received, True
        try:
            yield
        finally:
            self._deferring = False
        if self.received is not earlier and self.received:
            raise self.received

    def _receive(self, number: int, _: FrameType | None) -> None:
        self.received = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
        if not self._deferring:
            raise self.received
