"""A process that does tasks one after another, and ends as soon as whoever started it does.

libsumo holds one simulation per process and can crash it.
"""

import json
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from typing import Any, BinaryIO

from bridge import children
from clustering.errors import InputError, RunError


class Worker:
    """The parent's end. After a crash, the next task gets a new process."""

    def __init__(self) -> None:
        self._closed = False
        self._changing = threading.Lock()
        self._start()

    def do(self, task: str, **arguments: object) -> Any:
        """Call a function of `tasks`. Raises its `InputError`, or `RunError` for any other failure."""
        with self._changing:
            if self._closed:
                raise RunError("The worker was stopped.")
            if self._child.process.poll() is not None:
                self._end()
                self._start()
        try:
            self._child.requests.write(json.dumps([task, arguments]).encode() + b"\n")
            self._child.requests.flush()
            outcome, value = json.loads(self._child.answers.readline())
        except (OSError, ValueError):
            raise RunError(
                f"The worker crashed or was killed (status {self._child.process.wait()})."
            ) from None
        if outcome != "done":
            raise (InputError if outcome == "refused" else RunError)(value)
        return value

    def close(self) -> None:
        with self._changing:
            self._closed = True
            self._end()

    def _start(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="vanet-bridge-")
        self._child = children.Child(__name__, self._scratch)

    def _end(self) -> None:
        self._child.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _serve(scratch: str) -> None:
    requests, answers = children.pipes_to_parent()
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    tempfile.tempdir = scratch
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting, scratch), daemon=True).start()

    from bridge.experiments import tasks

    tasks.share_compilation()
    while True:
        task, arguments = json.loads(waiting.get())
        try:
            answer = "done", getattr(tasks, task)(**arguments)
        except (InputError, RunError) as error:
            answer = "refused" if isinstance(error, InputError) else "failed", str(error)
        except (Exception, SystemExit):
            answer = "failed", traceback.format_exc()
        sys.stdout.flush()
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


def _listen(requests: BinaryIO, waiting: "queue.SimpleQueue[bytes]", scratch: str) -> None:
    for request in requests:
        waiting.put(request)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # The pipe closes however the parent ends, even by kill -9.


if __name__ == "__main__":
    _serve(sys.argv[1])
