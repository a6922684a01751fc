"""A `Driver` in a child process, so that SUMO steps on one core while the engines work on another.

The parent hands over its changes whenever it has run out of readings, and gets all that the child has made
since. So each side writes only while the other reads, and neither waits until the child's lead is used up.
"""

import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

from bridge import children
from bridge.mobility.live import simulator, standby
from bridge.mobility.live.clients import Changes
from bridge.mobility.live.driver import Driver, stopped
from bridge.mobility.live.probe import Facts, Reading, Request, Tally
from bridge.mobility.live.simulator import Launch
from clustering.errors import InputError, RunError

_MOST_READINGS, _MOST_ROWS = 100, 200_000  # In one batch.
_LEAST_GAP_S = 0.2  # Between batches: each stalls SUMO, and finds the caches of the parent's core cold.
_LOADING_PATIENCE_S = 1.0


class DriverAhead:
    """The parent's end. SUMO starts and steps at once; call `await_start` before anything else."""

    def __init__(self, launch: Launch, request: Request) -> None:
        self._child = standby.take(launch.backend)
        self._started = False
        self._changes: list[tuple[int, Changes]] = []
        self._time_ms = 0
        self.tally = Tally()
        self._send((launch, request))

    def await_start(self) -> Facts:
        facts: Facts = self._receive()
        self._started, self._time_ms = True, facts.timing.begin_ms
        return facts

    def readings(self) -> Iterator[Reading]:
        more = True
        while more:
            self._send(self._changes)
            self._changes = []
            batch, more = self._receive()
            for reading in pickle.loads(batch):
                self._time_ms, self.tally = reading.time_ms, reading.tally
                yield reading

    def write(self, changes: Changes) -> None:
        """They answer the last reading, and reach those vehicles that are still on the road by then."""
        self._changes.append((self._time_ms, changes))

    def finish(self) -> None:
        """SUMO has not waited for the last changes, which nothing could see."""
        self.tally = self._receive()

    def close(self) -> None:
        """The child closes SUMO when its pipes close, which leaves SUMO's outputs whole."""
        self._child.hang_up()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.process.wait(None if self._started else _LOADING_PATIENCE_S)
        finally:
            self._child.kill()

    def _send(self, message: object) -> None:
        with contextlib.suppress(EOFError):  # If the child has gone, its answer says so.
            _dump(message, self._child.requests)

    def _receive(self) -> Any:
        try:
            answer = pickle.load(self._child.answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._child.hang_up()
            reason = simulator.crashed(self._child.process.wait())
            raise stopped(self._time_ms, reason) if self._started else simulator.not_started(reason) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


class _Host:
    """The child's end."""

    def __init__(self, driver: Driver, requests: io.BufferedReader, answers: BinaryIO) -> None:
        self._driver, self._requests, self._answers = driver, requests, answers
        self._batch: list[Reading] = []
        self._rows, self._due = 0, 0.0
        self._arrived_ms: dict[str, int] = {}
        self._failure: RunError | None = None
        self._watcher = ThreadPoolExecutor(1)
        self._asked = self._watch()
        driver.between_strides = self._listen

    def serve(self) -> None:
        for reading in self._readings():
            self._batch.append(reading)
            self._rows += len(reading.ids)
            self._arrived_ms.update(dict.fromkeys(reading.arrived, reading.time_ms))
        self._answer(more=False)
        if self._failure:
            raise self._failure
        self._driver.finish()
        _dump(self._driver.tally, self._answers)

    def _watch(self) -> Future[bytes]:
        """Done once the parent has spoken or hung up. No way to poll a pipe works on every system."""
        return self._watcher.submit(self._requests.peek, 1)

    def _listen(self) -> None:
        """Answer if the parent waits, and wait for the parent if the batch is full."""
        if self._asked.done() and not self._asked.result():
            raise EOFError
        is_full = len(self._batch) >= _MOST_READINGS or self._rows >= _MOST_ROWS
        if self._batch and (is_full or (self._asked.done() and time.monotonic() > self._due)):
            self._answer(more=True)

    def _request(self) -> Any:
        self._asked.result()
        request = pickle.load(self._requests)
        self._asked = self._watch()
        return request

    def _readings(self) -> Iterator[Reading]:
        """If SUMO fails, the parent gets the readings up to then before it hears of that."""
        try:
            yield from self._driver.readings()
        except RunError as failure:
            self._failure = failure

    def _answer(self, more: bool) -> None:
        # As bytes, so that SUMO need not wait while the parent unpickles them.
        batch, late = pickle.dumps(self._batch, pickle.HIGHEST_PROTOCOL), self._request()
        _dump((batch, more), self._answers)
        self._batch, self._rows, self._due = [], 0, time.monotonic() + _LEAST_GAP_S
        self._write(late)

    def _write(self, late: list[tuple[int, Changes]]) -> None:
        if self._failure:
            return
        parameters, colours = [], []
        for time_ms, changes in late:
            self._arrived_ms = {name: at for name, at in self._arrived_ms.items() if at > time_ms}
            gone = {*self._arrived_ms, *self._driver.probe.arrived}
            parameters += [change for change in changes.parameters if change[0] not in gone]
            colours += [change for change in changes.colours if change[0] not in gone]
        self._driver.write(Changes(parameters, colours))


def _dump(message: object, pipe: BinaryIO) -> None:
    try:
        pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()
    except OSError as error:  # Not a BrokenPipeError on Windows.
        raise EOFError from error


def _serve(backend: str) -> None:
    requests, answers = children.pipes_to_parent()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The parent has it too, and then closes the pipes.
    if backend != "traci":
        with contextlib.suppress(ImportError):
            simulator.import_libsumo()
    with contextlib.suppress(EOFError, pickle.UnpicklingError):  # The parent has hung up.
        launch, request = pickle.load(requests)
        try:
            with contextlib.closing(Driver(simulator.launch(launch), request)) as driver:
                _dump(driver.facts, answers)
                _Host(driver, requests, answers).serve()
        except (InputError, RunError) as error:
            _dump(error, answers)
    os._exit(0)  # The watcher may still be reading.


if __name__ == "__main__":
    _serve(sys.argv[1])
