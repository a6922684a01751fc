"""Times every path through the product, and prints the tables of docs/performance.md.

    python benchmarks/speed.py [SECTION ...] [--repeats N]

It needs the extracts berlin-mitte, baghdad, berlin-kreuzberg, berlin-centre and baghdad-karkh in
$VANET_BRIDGE_MAPS. All sections take about half an hour; run it on a quiet machine.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from measure import Cost, measure, median, print_header, print_row

import bridge
from bridge import sumo_install
from clustering.registry import built_in_names

COMMAND = [sys.executable, "-m", "bridge"]
PLUG_IN = f"{Path(__file__).absolute().parents[1] / 'examples' / 'trust_engine.py'}:TrustEngine"
LARGE_GRID = "grid,size={}"
RATIO_HEADINGS = ("Plain SUMO s", "Ratio", "Added µs per vehicle-step", "Peak MB")


class Bench:
    def __init__(self, work: Path, repeats: int) -> None:
        self.work, self.repeats = work, repeats
        self.out = work / "run"

    def export(self, scenario: str, vehicles: int | None, seconds: int) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.work))
        return bridge.export(scenario, out=folder, vehicles=vehicles, warmup=0, duration=seconds)

    def run(self, scenario: object, *options: object) -> list[object]:
        return [*COMMAND, "run", scenario, "--out", self.out, "--overwrite", *options]

    def api(self, scenario: object) -> list[object]:
        script = (
            f"import bridge; bridge.run({str(scenario)!r}, out={str(self.out)!r}, overwrite=True).summary"
        )
        return [sys.executable, "-c", script]

    def time(self, command: Sequence[object], **variables: str) -> Cost:
        return median(measure(command, **variables) for _ in range(self.repeats))

    def against_plain(self, label: str, config: Path, commands: dict[str, list[object]]) -> None:
        """A machine's speed drifts, so every three commands are set against the plain runs around them."""
        samples: dict[str, list[tuple[float, ...]]] = {name: [] for name in commands}
        after = measure(plain_sumo(config)).seconds
        names = list(commands) * self.repeats
        for group in (names[first : first + 3] for first in range(0, len(names), 3)):
            costs = [(measure(commands[name]), self._vehicle_steps()) for name in group]
            before, after = after, measure(plain_sumo(config)).seconds
            plain = (before + after) / 2
            for name, ((seconds, megabytes), steps) in zip(group, costs, strict=True):
                samples[name].append((plain, seconds / plain, (seconds - plain) / steps * 1e6, megabytes))
        for name, taken in samples.items():
            plain, ratio, added, megabytes = map(statistics.median, zip(*taken, strict=True))
            ratios = [sample[1] for sample in taken]
            spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
            print_row(label, name, f"{plain:.1f}", f"{ratio:.2f}{spread}", f"{added:.1f}", f"{megabytes:.0f}")

    def _vehicle_steps(self) -> int:
        return bridge.Result(self.out).manifest["timings"]["vehicle_instants"]


def plain_sumo(config: Path, program: str = "sumo") -> list[object]:
    return [sumo_install.binary(program), "-c", config, "--no-step-log", "--no-warnings"]


def warm_up(bench: Bench) -> None:
    """Compile every kernel, so that no timing includes it."""
    engines = [word for name in (*built_in_names(), PLUG_IN) for word in ("--engine", name)]
    for options in (engines, ["--backend", "traci"], ["--radio", "80211p"]):
        measure(bench.run("berlin-kreuzberg", "--duration", 40, *options))


def headline(bench: Bench) -> None:
    print_header("1,000 vehicles for 900 s", "Map", "Run", *RATIO_HEADINGS)
    for name in ("berlin-mitte", "baghdad"):
        config = bench.export(name, 1000, 900)
        measure(bench.run(config, "--engine", "ethgsc", "--duration", 1))  # Caches the parsed roads.
        commands = {
            "`sdpc`": bench.run(config),
            "`ethgsc`": bench.run(config, "--engine", "ethgsc"),
            "`TrustEngine` plug-in": bench.run(config, "--engine", PLUG_IN),
        }
        bench.against_plain(f"`{name}`", config, commands)


def interfaces(bench: Bench) -> None:
    print_header("Interfaces and radio, SDPC, 1,000 vehicles for 900 s", "Map", "Run", *RATIO_HEADINGS)
    config = bench.export("berlin-kreuzberg", 1000, 900)
    measure(bench.run(config, "--radio", "80211p", "--duration", 1))
    commands = {
        "command": bench.run(config),
        "Python API": bench.api(config),
        "`--backend traci`": bench.run(config, "--backend", "traci"),
        "`--radio 80211p`, buildings": bench.run(config, "--radio", "80211p"),
        "`--data`": bench.run(config, "--data"),
    }
    bench.against_plain("`berlin-kreuzberg`", config, commands)


def engines(bench: Bench) -> None:
    sizes = [("baghdad-karkh", 100, 900), ("baghdad-karkh", 1000, 900), ("berlin-centre", 10_000, 60)]
    for name, vehicles, seconds in sizes:
        print_header(f"Every engine, {vehicles:,} vehicles for {seconds} s", "Map", "Engine", *RATIO_HEADINGS)
        config = bench.export(name, vehicles, seconds)
        measure(bench.run(config, "--engine", "ethgsc", "--duration", 1))
        commands = {f"`{engine}`": bench.run(config, "--engine", engine) for engine in built_in_names()}
        bench.against_plain(f"`{name}`", config, commands)


def scale(bench: Bench) -> None:
    print_header("Scale, SDPC", "Scenario", "Run", *RATIO_HEADINGS)
    cases = [(LARGE_GRID.format(14), 1000, 300), (LARGE_GRID.format(43), 10_000, 300)]
    for name, vehicles, seconds in cases:
        config = bench.export(name, vehicles, seconds)
        measure(bench.run(config, "--duration", 1))
        bench.against_plain(f"`{name}`, {vehicles:,} for {seconds} s", config, {"command": bench.run(config)})
    bologna = Path(os.environ["VANET_BRIDGE_MAPS"]).parent / "scenarios" / "bologna" / "run.sumocfg"
    if bologna.is_file():
        config = bench.export(str(bologna), None, 900)
        commands = {"command": bench.run(config), "traci": bench.run(config, "--backend", "traci")}
        bench.against_plain("Bologna for 900 s", config, commands)


def replay(bench: Bench) -> None:
    print_header(
        "Replay, SDPC, 1,000 vehicles on `baghdad-karkh` for 300 s", "Source", "s", "Of live", "Peak MB"
    )
    config = bench.export("baghdad-karkh", 1000, 300)
    live = bench.time(bench.run(config))
    print_row("live", f"{live.seconds:.1f}", "1", f"{live.megabytes:.0f}")
    for suffix in ("xml", "xml.gz", "csv", "parquet"):
        trace = bench.work / f"fcd.{suffix}"
        measure([*plain_sumo(config), "--fcd-output", trace])
        measure(bench.run(trace, "--duration", 1))
        cost = bench.time(bench.run(trace))
        print_row(
            suffix, f"{cost.seconds:.1f}", f"{cost.seconds / live.seconds:.2f}", f"{cost.megabytes:.0f}"
        )


def length(bench: Bench) -> None:
    print_header("Memory against length, SDPC on `berlin`", "Source", "300 s, MB", "3,000 s, MB")
    live, replayed = [], []
    for seconds in (300, 3000):
        trace = bench.work / "long.xml"
        live.append(measure(bench.run("berlin", "--duration", seconds, "--", "--fcd-output", trace)))
        replayed.append(measure(bench.run(trace)))
    for name, costs in (("live", live), ("XML trace", replayed)):
        print_row(name, *(f"{cost.megabytes:.0f}" for cost in costs))


def commands(bench: Bench) -> None:
    print_header("Whole commands", "Command", "s", "Peak MB")

    def show(name: str, cost: Cost) -> None:
        print_row(name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}" if cost.megabytes else "")

    def first_step(name: str, vehicles: int) -> Cost:
        options = ("--vehicles", vehicles, "--warmup", 0, "--duration", 1)
        return measure(bench.run(name, *options), VANET_BRIDGE_CACHE=tempfile.mkdtemp(dir=bench.work))

    show("`--help`", median(measure([*COMMAND, "--help"]) for _ in range(5)))
    measure(bench.run("berlin"))
    show("`run`, warm", bench.time(bench.run("berlin")))
    show("`report` of that run", bench.time([*COMMAND, "report", bench.out]))
    for name, vehicles in (("baghdad", 1000), ("baghdad-karkh", 100), ("berlin-centre", 10_000)):
        show(f"Import `{name}`, make demand for {vehicles:,}, and step once", first_step(name, vehicles))
    measure(bench.run("berlin-centre", "--vehicles", 10_000, "--duration", 20))
    show("`report` of 10,000 vehicles", bench.time([*COMMAND, "report", bench.out]))
    measure(bench.run("iot-cell", "--engine", "adaptive-kmeans", "--duration", 1))
    for devices in (3000, 30_000):
        options = ("--engine", "adaptive-kmeans", "--vehicles", devices, "--warmup", 0, "--duration", 10)
        show(f"`iot-cell`, {devices:,} devices for 10 s", bench.time(bench.run("iot-cell", *options)))


def sweeps(bench: Bench) -> None:
    print_header("Sweeps, 500 vehicles on `baghdad-karkh`", "What", "s", "Speed-up")
    five = ["sdpc", "ethgsc", "lowest-id", "wca", "aprove"]
    experiment = bench.work / "experiment.toml"
    settings = f'scenario = "baghdad-karkh"\nvehicles = 500\nengines = {five}\nseeds = {list(range(1, 9))}\n'
    experiment.write_text(settings, encoding="utf-8")
    for seed in range(1, 9):
        bridge.export("baghdad-karkh", out=tempfile.mkdtemp(dir=bench.work), vehicles=500, seed=seed)

    def sweep(jobs: int) -> float:
        shutil.rmtree(bench.work / "sweep", ignore_errors=True)
        return measure([*COMMAND, "sweep", experiment, "--out", bench.work / "sweep", "--jobs", jobs]).seconds

    def run(names: list[str]) -> float:
        options = [word for name in names for word in ("--engine", name)]
        return bench.time(bench.run("baghdad-karkh", "--vehicles", 500, *options)).seconds

    together, apart = run(five), sum(run([name]) for name in five)
    one, two = sweep(1), sweep(2)
    print_row("Five engines, five runs", f"{apart:.1f}", "")
    print_row("Five engines, one pass", f"{together:.1f}", f"{apart / together:.2f}")
    print_row("Eight cells, 1 job", f"{one:.1f}", "")
    print_row("Eight cells, 2 jobs", f"{two:.1f}", f"{one / two:.2f}")
    print_row(
        "`report` of that sweep", f"{measure([*COMMAND, 'report', bench.work / 'sweep']).seconds:.1f}", ""
    )


@contextmanager
def virtual_display() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def gui(bench: Bench) -> None:
    print_header(
        "sumo-gui on `baghdad-karkh`, 100 s, no delay, software rendering", "Vehicles", "Alone s", "Bridge s"
    )
    with virtual_display() as display:
        for vehicles in (100, 1000):
            config = bench.export("baghdad-karkh", vehicles, 100)
            alone = [
                *plain_sumo(config, "sumo-gui"),
                "--start",
                "--quit-on-end",
                "--window-size",
                "1400,1000",
            ]
            both = (alone, bench.run(config, "--gui", "--gui-delay", 0))
            print_row(f"{vehicles:,}", *(f"{bench.time(each, DISPLAY=display).seconds:.1f}" for each in both))


SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (headline, interfaces, engines, scale, replay, length, commands, sweeps, gui)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--repeats", type=int, default=1, help="each figure is the median of this many")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"unknown section {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), arguments.repeats)
        warm_up(bench)
        for name in arguments.sections or SECTIONS:
            SECTIONS[name](bench)
