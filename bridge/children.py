"""Python processes of our own, which talk to their parent through their standard input and output.

They are plain children, not those of `multiprocessing`, which would run a user's script again in each.
"""

import contextlib
import faulthandler
import gc
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from bridge.interrupts import SHIELDED

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_FOLDER_VARIABLES = ("VANET_BRIDGE_CACHE", "VANET_BRIDGE_MAPS", "NUMBA_CACHE_DIR")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_seldom() -> None:
    """Imports make many objects and little garbage, so frequent collections would only slow the start."""
    gc.set_threshold(200_000, 20, 100)


def spawn(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Run `module`, which calls `pipes_to_parent` first."""
    search_path = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    folders = {name: str(Path(os.environ[name]).absolute()) for name in _FOLDER_VARIABLES if os.getenv(name)}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={
            **os.environ,
            **folders,
            **dict.fromkeys(_THREAD_LIMITS, "1"),
            "PYTHONPATH": os.pathsep.join(search_path),
        },
        **SHIELDED,
    )


def close_pipes(child: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (child.stdin, child.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def kill(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.wait()
    close_pipes(child)


def pipes_to_parent() -> tuple[BinaryIO, BinaryIO]:
    """Set a child up, and give the pipes of its requests and its answers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    faulthandler.enable()
    collect_seldom()
    # The pipes move aside, so that what an engine or SUMO prints or reads is no part of the conversation.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers
