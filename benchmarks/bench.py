"""Calls of the product as users make them, and their cost against plain SUMO's."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from measure import Cost, measure, median, print_row

import bridge
from bridge import sumo_install

COMMAND = [sys.executable, "-m", "bridge"]
RATIO_HEADINGS = ("Plain SUMO s", "Ratio", "CPU ratio", "Added µs per vehicle-step", "Peak MB")
Command = Sequence[object]


def typed(verb: str, target: object, **options: object) -> Command:
    """The command line for what the API takes as these options."""
    words = [*COMMAND, verb, target]
    for name, value in options.items():
        flag = "--engine" if name == "engines" else "--" + name.replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            words += [flag] if each is True else [flag, each]
    return words


def scripted(verb: str, target: object, **options: object) -> Command:
    """A script that does the same through the API, and loads the table that the command would print."""
    plain = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    function = "write_report" if verb == "report" else verb
    table = {"run": ".summary", "sweep": ".results"}.get(verb, "")
    return [sys.executable, "-c", f"import bridge; bridge.{function}({str(target)!r}, **{plain!r}){table}"]


def plain_sumo(config: Path, program: str = "sumo") -> Command:
    return [sumo_install.binary(program), "-c", config, "--no-step-log", "--no-warnings"]


def bare_loop(config: Path, backend: str) -> Command:
    return [sys.executable, Path(__file__).with_name("bare_loop.py"), backend, *plain_sumo(config)]


class Bench:
    def __init__(self, work: Path, repeats: int) -> None:
        self.work, self.repeats = work, repeats
        self.out = work / "run"

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def export(self, scenario: str, vehicles: int | None, seconds: int | None) -> Path:
        """It also caches what runs parse from the scenario: its roads, and its buildings."""
        config = bridge.export(scenario, out=self.new_folder(), vehicles=vehicles, warmup=0, duration=seconds)
        measure(self.run(config, engines="ethgsc", radio="80211p", duration=1))
        return config

    def run(self, scenario: object, interface=typed, **options: object) -> Command:
        return interface("run", scenario, out=self.out, overwrite=True, **options)

    def time(self, command: Command, **variables: str) -> Cost:
        return median(measure(command, **variables) for _ in range(self.repeats))

    def against_plain(
        self, label: str, config: Path, commands: Mapping[str, Command], group: int = 2
    ) -> None:
        """A machine's speed drifts, so each `group` of commands is set against the plain runs around it."""
        samples: dict[str, list[tuple[float, ...]]] = {name: [] for name in commands}
        after = measure(plain_sumo(config))
        names = list(commands) * self.repeats
        for some in (names[first : first + group] for first in range(0, len(names), group)):
            costs = [(measure(commands[name]), self._vehicle_steps()) for name in some]
            before, after = after, measure(plain_sumo(config))
            plain = median([before, after]).seconds
            for name, ((seconds, cpu, megabytes), steps) in zip(some, costs, strict=True):
                added = (seconds - plain) / steps * 1e6
                samples[name].append((plain, seconds / plain, cpu / plain, added, megabytes))
        for name, taken in samples.items():
            plain, ratio, cpu, added, megabytes = map(statistics.median, zip(*taken, strict=True))
            ratios = [sample[1] for sample in taken]
            spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
            cells = f"{plain:.1f}", f"{ratio:.2f}{spread}", f"{cpu:.2f}", f"{added:.1f}", f"{megabytes:.0f}"
            print_row(label, name, *cells)

    def _vehicle_steps(self) -> int:
        return bridge.Result(self.out).manifest["timings"]["vehicle_instants"]


@contextmanager
def virtual_display() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
