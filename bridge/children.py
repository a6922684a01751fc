"""Python processes of our own, which talk to their parent through their standard input and output.

They are plain children, not those of `multiprocessing`, which would run a user's script again in each.
"""

import contextlib
import faulthandler
import gc
import io
import os
import signal
import site
import subprocess
import sys
import weakref
from functools import cached_property
from pathlib import Path
from typing import cast

from bridge import huge_pages
from bridge.interrupts import SHIELDED

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_FOLDER_VARIABLES = ("VANET_BRIDGE_CACHE", "VANET_BRIDGE_MAPS", "NUMBA_CACHE_DIR")
_GREETING = b"vanet-bridge child\n"
_children: "weakref.WeakSet[Child]" = weakref.WeakSet()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_seldom() -> None:
    """Imports make many objects and little garbage, so frequent collections would only slow the start."""
    gc.set_threshold(200_000, 20, 100)


class Child:
    """Runs `module`, which calls `pipes_to_parent` first and ends when its pipes close."""

    def __init__(self, module: str, *arguments: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(),
            **SHIELDED,
        )
        self.requests = cast("io.BufferedWriter", self.process.stdin)
        self._output = cast("io.BufferedReader", self.process.stdout)
        _children.add(self)

    @cached_property
    def answers(self) -> io.BufferedReader:
        """What follows the greeting. Before it, Python's start-up files may have printed."""
        for line in self._output:
            if line.endswith(_GREETING):
                break
        return self._output

    def hang_up(self) -> None:
        """What has not been sent is dropped."""
        for pipe in (self.requests, self._output):
            with contextlib.suppress(OSError):
                pipe.raw.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.hang_up()


def pipes_to_parent() -> tuple[io.BufferedReader, io.BufferedWriter]:
    """Set a child up, and give the pipes of its requests and its answers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    faulthandler.enable()
    collect_seldom()
    huge_pages.keep_gathering()
    # The pipes move aside, so that what an engine or SUMO prints or reads is no part of the conversation.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    answers.write(_GREETING)
    return requests, answers


def _environment() -> dict[str, str]:
    ours, installed = Path(__file__).parents[1], [*site.getsitepackages(), site.getusersitepackages()]
    # Named in PYTHONPATH, all that is installed would come before the standard library.
    search_path = ["" if ours in map(Path, installed) else str(ours), os.environ.get("PYTHONPATH")]
    folders = {name: str(Path(os.environ[name]).absolute()) for name in _FOLDER_VARIABLES if os.getenv(name)}
    return {
        **os.environ,
        **folders,
        **dict.fromkeys(_THREAD_LIMITS, "1"),
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
    }


def _leave_the_pipes_to_the_parent() -> None:
    """A fork of ours, such as an engine's pool, would otherwise hold them open."""
    for child in _children:
        child.hang_up()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_the_pipes_to_the_parent)
