"""Traffic for the grid of `conftest.py`, and ways to watch a run."""

import socket
import subprocess
import sys
import time

from bridge import sumo_install

COMMAND = [sys.executable, "-m", "bridge"]
FLOWS = """
    <flow id="east" end="{end}" period="4"><route edges="A1B1 B1C1 C1C2"/></flow>
    <flow id="north" end="{end}" period="5"><route edges="B0B1 B1B2 B2A2"/></flow>
"""
TRAFFIC = FLOWS.format(end=40)


def command(*arguments, **options):
    """Run vanet-bridge as a user does."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)


def fcd_body(path):
    """An FCD file without its header, which differs between equal runs."""
    text = path.read_text(encoding="utf-8")
    return text[text.index("<fcd-export") :]


def plain_sumo(*arguments):
    return [str(sumo_install.binary("sumo")), "--no-step-log", "-W", *map(str, arguments)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Watcher:
    """A metric that keeps every instant's verdict."""

    __name__ = "watched"

    def __init__(self):
        self.verdicts = []

    def __call__(self, snapshot, verdict):
        self.verdicts.append(verdict)

    def track(self, vehicle):
        """{time: (snapshot, row)} of one vehicle."""
        snapshots = (verdict.snapshot for verdict in self.verdicts)
        return {
            each.time_s: (each, list(each.ids).index(vehicle)) for each in snapshots if vehicle in each.ids
        }
