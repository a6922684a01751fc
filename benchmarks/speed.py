"""Times every path through the product, and prints the tables of docs/performance.md.

    python benchmarks/speed.py [SECTION ...] [--repeats N]

It needs the extracts berlin-mitte, baghdad, berlin-kreuzberg, berlin-centre and baghdad-karkh in
$VANET_BRIDGE_MAPS, and for `bologna` that scenario of DLR-TS/sumo-scenarios in ../scenarios/bologna from
there. All sections take over an hour with one repeat; run it on a quiet machine.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import (
    COMMAND,
    RATIO_HEADINGS,
    Bench,
    Command,
    bare_loop,
    plain_sumo,
    scripted,
    typed,
    virtual_display,
)
from measure import Cost, measure, median, print_header, print_row

import bridge
from clustering.registry import built_in_names

PLUG_IN = f"{Path(__file__).absolute().parents[1] / 'examples' / 'trust_engine.py'}:TrustEngine"
BACKENDS = ("libsumo", "traci")
SIZES = [("baghdad-karkh", 100, 900), ("baghdad-karkh", 1000, 900), ("berlin-centre", 10_000, 60)]
"""Map, vehicles and seconds."""


def warm_up(bench: Bench) -> None:
    """Compile every kernel, so that no timing includes it."""
    for options in ({"engines": [*built_in_names(), PLUG_IN]}, {"radio": "80211p"}, {"data": True}):
        measure(bench.run("berlin-kreuzberg", duration=40, **options))


def headline(bench: Bench) -> None:
    print_header("1,000 vehicles for 900 s", "Map", "Run", *RATIO_HEADINGS)
    for name in ("berlin-mitte", "baghdad"):
        config = bench.export(name, 1000, 900)
        commands = {
            "`sdpc`": bench.run(config),
            "`ethgsc`": bench.run(config, engines="ethgsc"),
            "`TrustEngine` plug-in": bench.run(config, engines=PLUG_IN),
            "`sdpc`, `--lockstep`": bench.run(config, lockstep=True),
        }
        bench.against_plain(f"`{name}`", config, commands)


def radio(bench: Bench) -> None:
    print_header("The radio, SDPC, 1,000 vehicles for 900 s", "Map", "Run", *RATIO_HEADINGS)
    config = bench.export("berlin-kreuzberg", 1000, 900)
    commands = {
        "disc": bench.run(config),
        "`--radio 80211p`, buildings": bench.run(config, radio="80211p"),
        "`--data`": bench.run(config, data=True),
    }
    bench.against_plain("`berlin-kreuzberg`", config, commands, group=1)


def _backends(bench: Bench, scenario: str, vehicles: int, seconds: int = 900) -> None:
    config = bench.export(scenario, vehicles, seconds)
    commands = {name: bench.run(config, backend=name) for name in BACKENDS}
    bench.against_plain(f"`{scenario}`, {vehicles:,} for {seconds} s", config, commands)


def maps(bench: Bench) -> None:
    print_header("Other maps, SDPC", "Scenario", "Backend", *RATIO_HEADINGS)
    for name in ("baghdad-karkh", "berlin-centre"):
        _backends(bench, name, 1000)


def short(bench: Bench) -> None:
    print_header("Short runs, SDPC", "Scenario", "Backend", *RATIO_HEADINGS)
    _backends(bench, "grid,size=14", 1000, 300)
    _backends(bench, "berlin-centre", 10_000, 300)


def bologna(bench: Bench) -> None:
    print_header("Bologna", "Length", "Run", *RATIO_HEADINGS)
    scenario = Path(os.environ["VANET_BRIDGE_MAPS"]).parent / "scenarios" / "bologna" / "run.sumocfg"
    if not scenario.is_file():
        print(f"Skipped: there is no {scenario}.")
        return
    for label, seconds in (("900 s", 900), ("whole", None)):
        config = bench.export(str(scenario), None, seconds)
        commands = {f"SDPC, {name}": bench.run(config, backend=name) for name in BACKENDS}
        commands |= {f"bare loop, {name}": bare_loop(config, name) for name in BACKENDS}
        bench.against_plain(label, config, commands)


def scale(bench: Bench) -> None:
    print_header("Scale, SDPC", "Scenario", "Backend", *RATIO_HEADINGS)
    for name, vehicles in (("grid,size=14", 1000), ("grid,size=43", 10_000), ("berlin-centre", 10_000)):
        _backends(bench, name, vehicles)


def engines(bench: Bench) -> None:
    for name, vehicles, seconds in SIZES:
        print_header(f"Every engine, {vehicles:,} vehicles for {seconds} s", "Map", "Engine", *RATIO_HEADINGS)
        config = bench.export(name, vehicles, seconds)
        commands = {
            f"`{engine}`, {interface}": bench.run(config, call, engines=engine)
            for engine in built_in_names()
            for interface, call in (("command", typed), ("API", scripted))
        }
        bench.against_plain(f"`{name}`", config, commands, group=4)


def paths(bench: Bench) -> None:
    with virtual_display() as display:
        columns = [_paths_at(bench, name, vehicles, display) for name, vehicles, _ in SIZES]
    headings = (f"{vehicles:,} on `{name}`" for name, vehicles, _ in SIZES)
    print_header("Every path for 60 s, as seconds of the command / of the API", "Path", *headings)
    for path in columns[0]:
        print_row(path, *(column[path] for column in columns))


def _paths_at(bench: Bench, name: str, vehicles: int, display: str) -> dict[str, str]:
    config, trace, experiment = (
        bench.export(name, vehicles, 60),
        bench.work / "fcd.xml",
        bench.work / "two.toml",
    )
    measure([*plain_sumo(config), "--fcd-output", trace])
    measure(bench.run(trace, duration=1))
    experiment.write_text(f"scenario = '{config}'\nengines = ['sdpc']\nseeds = [1, 2]\n", encoding="utf-8")
    window = [*plain_sumo(config, "sumo-gui"), "--start", "--quit-on-end", "--window-size", "1400,1000"]
    times: dict[str, list[float]] = {
        "Plain `sumo`": [bench.time(plain_sumo(config)).seconds],
        "Plain `sumo-gui`": [bench.time(window, DISPLAY=display).seconds],
    }

    def note(path: str, command: Command, **variables: str) -> None:
        times.setdefault(path, []).append(measure(command, **variables).seconds)

    for call in (typed, scripted):
        cache = str(bench.new_folder())
        for path, seed in (("Import and demand", 1), ("Demand alone", 2)):
            options = {
                "out": bench.new_folder(),
                "vehicles": vehicles,
                "seed": seed,
                "warmup": 0,
                "duration": 60,
            }
            note(path, call("export", name, **options), VANET_BRIDGE_CACHE=cache)
        note("libsumo", bench.run(config, call))
        note("`report` of that run", call("report", bench.out))
        note("traci", bench.run(config, call, backend="traci"))
        note("GUI", bench.run(config, call, gui=True, gui_delay=0), DISPLAY=display)
        note("Radio", bench.run(config, call, radio="80211p"))
        note("Replay of XML", bench.run(trace, call))
        note("Sweep of two seeds", call("sweep", experiment, out=bench.new_folder(), jobs=2))
    return {path: " / ".join(f"{each:.1f}" for each in seconds) for path, seconds in times.items()}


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
        measure(bench.run(trace, duration=1))
        cost = bench.time(bench.run(trace))
        print_row(
            suffix, f"{cost.seconds:.1f}", f"{cost.seconds / live.seconds:.2f}", f"{cost.megabytes:.0f}"
        )


def length(bench: Bench) -> None:
    print_header("Memory against length, SDPC on `berlin`", "Source", "300 s, MB", "3,000 s, MB")
    live, replayed = [], []
    for seconds in (300, 3000):
        trace = bench.work / "long.xml"
        live.append(measure([*bench.run("berlin", duration=seconds), "--", "--fcd-output", trace]))
        replayed.append(measure(bench.run(trace)))
    for name, costs in (("live", live), ("XML trace", replayed)):
        print_row(name, *(f"{cost.megabytes:.0f}" for cost in costs))


def commands(bench: Bench) -> None:
    print_header("Whole commands", "Command", "s", "Peak MB")

    def show(name: str, cost: Cost) -> None:
        print_row(name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}" if cost.megabytes else "")

    show("`--help`", median(measure([*COMMAND, "--help"]) for _ in range(5)))
    measure(bench.run("berlin"))
    show("`run`, warm", bench.time(bench.run("berlin")))
    first = bench.run("baghdad", vehicles=1000, warmup=0, duration=1)
    cold = median(measure(first, VANET_BRIDGE_CACHE=str(bench.new_folder())) for _ in range(bench.repeats))
    show("Import `baghdad`, make demand for 1,000, and step once", cold)
    measure(bench.run("iot-cell", engines="adaptive-kmeans", duration=1))
    for devices in (3000, 30_000):
        cell = bench.run("iot-cell", engines="adaptive-kmeans", vehicles=devices, warmup=0, duration=10)
        show(f"`iot-cell`, {devices:,} devices for 10 s", bench.time(cell))


def sweeps(bench: Bench) -> None:
    print_header("Sweeps, 500 vehicles on `baghdad-karkh`", "What", "s", "Speed-up")
    five = ["sdpc", "ethgsc", "lowest-id", "wca", "aprove"]
    experiment, out = bench.work / "experiment.toml", bench.work / "sweep"
    settings = f'scenario = "baghdad-karkh"\nvehicles = 500\nengines = {five}\nseeds = {list(range(1, 9))}\n'
    experiment.write_text(settings, encoding="utf-8")
    for seed in range(1, 9):
        bridge.export("baghdad-karkh", out=bench.new_folder(), vehicles=500, seed=seed)

    def sweep(jobs: int) -> Cost:
        shutil.rmtree(out, ignore_errors=True)
        return measure(typed("sweep", experiment, out=out, jobs=jobs))

    def run(names: list[str]) -> float:
        return bench.time(bench.run("baghdad-karkh", vehicles=500, engines=names)).seconds

    together, apart = run(five), sum(run([name]) for name in five)
    rounds = [(sweep(1), sweep(2)) for _ in range(bench.repeats)]
    one, two = (median(costs).seconds for costs in zip(*rounds, strict=True))
    print_row("Five engines, five runs", f"{apart:.1f}", "")
    print_row("Five engines, one pass", f"{together:.1f}", f"{apart / together:.2f}")
    print_row("Eight cells, 1 job", f"{one:.1f}", "")
    print_row("Eight cells, 2 jobs", f"{two:.1f}", f"{one / two:.2f}")
    print_row("`report` of that sweep", f"{measure(typed('report', out)).seconds:.1f}", "")


SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (
        headline,
        radio,
        maps,
        bologna,
        scale,
        short,
        engines,
        paths,
        replay,
        length,
        commands,
        sweeps,
    )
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
