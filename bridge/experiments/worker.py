"""A process that does tasks one after another, and ends as soon as whoever started it does.

libsumo holds one simulation per process and can crash it. This is a plain child, not one of
`multiprocessing`, which would run a user's script again in each worker.
"""

import contextlib
import faulthandler
import gc
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from typing import Any, TextIO

from bridge.errors import InputError, RunError
from bridge.interrupts import SHIELDED

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_FOLDER_VARIABLES = ("VANET_BRIDGE_CACHE", "VANET_BRIDGE_MAPS", "NUMBA_CACHE_DIR")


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
            if self._process.poll() is not None:
                self._end()
                self._start()
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(json.dumps([task, arguments]).encode() + b"\n")
            self._process.stdin.flush()
            outcome, value = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            raise RunError(f"The worker crashed or was killed (status {self._process.wait()}).") from None
        if outcome != "done":
            raise (InputError if outcome == "refused" else RunError)(value)
        return value

    def close(self) -> None:
        with self._changing:
            self._closed = True
            self._end()

    def _start(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="vanet-bridge-")
        search_path = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
        folders = {
            name: str(Path(os.environ[name]).absolute()) for name in _FOLDER_VARIABLES if os.getenv(name)
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **folders,
                **dict.fromkeys(_THREAD_LIMITS, "1"),
                "PYTHONPATH": os.pathsep.join(search_path),
            },
            **SHIELDED,  # Ctrl-C is the parent's to handle.
        )

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _serve(scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    faulthandler.enable()
    gc.set_threshold(200_000, 20, 100)
    tempfile.tempdir = scratch
    # The pipes move aside, so that what an engine or SUMO prints or reads is no part of the conversation.
    requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[str] = queue.SimpleQueue()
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
        print(json.dumps(answer), file=answers, flush=True)


def _listen(requests: TextIO, waiting: "queue.SimpleQueue[str]", scratch: str) -> None:
    for request in requests:
        waiting.put(request)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # The pipe closes however the parent ends, even by kill -9.


if __name__ == "__main__":
    _serve(sys.argv[1])
