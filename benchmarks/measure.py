"""Whole-process time and peak memory of a command."""

import contextlib
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import psutil

from bridge import sumo_install


class Cost(NamedTuple):
    """Of the process and its children together."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: Sequence[object], **variables: str) -> Cost:
    """Memory is sampled four times a second: more would take time from what is measured."""
    done, peak = threading.Event(), [0]

    def watch(root: psutil.Process) -> None:
        while not done.wait(0.25):
            with contextlib.suppress(psutil.Error):
                peak.append(sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))

    began, cpu_before = time.perf_counter(), _childrens_cpu_seconds()
    with psutil.Popen(
        list(map(str, command)),
        env=sumo_install.environment() | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        threading.Thread(target=watch, args=[process], daemon=True).start()
        complaint = process.communicate()[1]
    seconds = time.perf_counter() - began
    done.set()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{complaint}")
    return Cost(seconds, _childrens_cpu_seconds() - cpu_before, max(peak) / 2**20)


def _childrens_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    print_row(*headings)
    print("|---" * len(headings) + "|")
