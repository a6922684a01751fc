"""Print the figures and verdicts of docs/results.md, from the sweeps of the papers' experiments.

    python benchmarks/claims.py results/sdpc-paper results/ethgsc-paper ...

A figure is one number per seed, shown as their mean and its 95% interval.
"""

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from measure import print_row

from bridge import SweepResult
from bridge.experiments.statistics import mean_and_interval

HEAD_TIME, MEMBER_TIME = "head_time_per_vehicle_s", "member_time_per_vehicle_s"
HEAD_LIFE, MEMBER_LIFE, CHANGES = "head_lifetime_s", "member_lifetime_s", "head_changes_per_s"
CLUSTERS = ("heads", "coverage", HEAD_LIFE, MEMBER_LIFE)
UPLINK = ("access_success", "uplink_throughput_kbps", "bits_per_block", "reports_per_access")
SHARES = ("coverage", "stability", "delivery_ratio", "access_success", "collision_probability")


@dataclass(frozen=True)
class Pick:
    """One engine in one study. `at` narrows the axes, and each seed is averaged over what remains."""

    study: str
    engine: str
    at: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, engine: str = "", **at: Any) -> "Pick":
        return replace(self, engine=engine or self.engine, at={**self.at, **at})

    def by_seed(self, results: pd.DataFrame, metric: str) -> "pd.Series[float]":
        rows = results[(results.study == self.study) & (results.engine == self.engine)]
        for axis, wanted in self.at.items():
            rows = rows[rows[axis].isin(wanted if isinstance(wanted, list) else [wanted])]
        if rows.empty:
            raise SystemExit(f"The sweep has no result for {self}. Run its experiment in full.")
        return rows.groupby("seed")[metric].mean() * (100 if metric.endswith(SHARES) else 1)

    def __str__(self) -> str:
        return " ".join([self.engine, *(f"{axis}={value}" for axis, value in self.at.items())])


@dataclass(frozen=True)
class Claim:
    """A metric's level or, given `against`, its change from that in per cent."""

    metric: str
    pick: Pick
    against: Pick | None = None
    paper: str = ""
    holds: Callable[[float, float], bool] | None = None
    """None where the paper does not define its measure."""

    def figure(self, results: pd.DataFrame, prefix: str = "") -> tuple[float, float, float]:
        values = self.pick.by_seed(results, prefix + self.metric)
        if self.against:
            values = 100 * (values / self.against.by_seed(results, prefix + self.metric) - 1)
        return mean_and_interval(values.dropna().tolist())

    def shown(self, results: pd.DataFrame, prefix: str = "") -> str:
        mean, _, high = self.figure(results, prefix)
        size = max(abs(mean), high - mean)
        digits = 0 if size >= 100 else 1 if size >= 2 or self.against else 2 if size >= 0.1 else 3
        if self.against:
            return f"{mean:+,.{digits}f} ± {high - mean:,.{digits}f}%".replace("-", "−")
        return f"{mean:,.{digits}f} ± {high - mean:,.{digits}f}{'%' if self.metric.endswith(SHARES) else ''}"

    def verdict(self, results: pd.DataFrame, prefix: str = "") -> str:
        _, low, high = self.figure(results, prefix)
        if not self.holds:
            return "cannot be tested"
        return "holds" if self.holds(low, high) else "does not hold"

    def row(self, results: pd.DataFrame) -> list[str]:
        verdict, claimed = self.verdict(results), ""
        if f"claimed_{self.metric}" in results:
            claimed = self.shown(results, "claimed_")
            if (own := self.verdict(results, "claimed_")) != verdict:
                verdict += f" (claimed: {own})"
        name = f"{self.metric}: {self.pick}" + (f" against {self.against}" if self.against else "")
        return [name, self.paper, self.shown(results), claimed, verdict]


def more(metric: str, pick: Pick, against: Pick, margin: float = 0) -> Claim:
    paper = f"+{margin:g}%" if margin else "higher"
    return Claim(metric, pick, against, paper, lambda low, high: low > 0 and high >= margin)


def less(metric: str, pick: Pick, against: Pick, margin: float = 0) -> Claim:
    paper = f"−{margin:g}%" if margin else "lower"
    return Claim(metric, pick, against, paper, lambda low, high: high < 0 and low <= -margin)


def within(metric: str, pick: Pick, least: float, most: float, against: Pick | None = None) -> Claim:
    return Claim(
        metric, pick, against, f"{least:g} to {most:g}", lambda low, high: least <= low <= high <= most
    )


def near(metric: str, pick: Pick, level: float) -> Claim:
    return Claim(
        metric, pick, None, f"{level:g}", lambda low, high: low <= 1.1 * level and high >= 0.9 * level
    )


def sdpc() -> Iterator[Claim]:
    own, rivals = Pick("density", "sdpc"), ("aprove", "gapc-like")
    for engine in ("sdpc", *rivals):
        yield more("heads", own(engine, vehicles=200), own(engine, vehicles=20))
    yield less("heads", own(vehicles=[140, 200]), own("gapc-like", vehicles=[140, 200]), 5.1)
    yield more("heads", own(vehicles=[20, 60]), own("gapc-like", vehicles=[20, 60]))
    for rival in rivals:
        yield more("isolated", own(rival, vehicles=200), own(rival, vehicles=20))
        yield less("isolated", own(vehicles=[140, 200]), own(rival, vehicles=[140, 200]))
        yield within("isolated", own(vehicles=20), -10, 10, against=own(rival, vehicles=20))
        crowded = Pick("speed", "sdpc", {"max_speed": 11.11, "vehicles": 200})
        yield within(MEMBER_TIME, crowded, -10, 10, against=crowded(rival))
    yield within("coverage", own, 60, 70)
    for rival in rivals:
        yield within("coverage", own(rival), 0, 60)
        yield more("coverage", own, own(rival))
    yield within(HEAD_TIME, own, 75, math.inf)
    yield less(CHANGES, own, own("aprove"))
    yield less(CHANGES, own(vehicles=100), own("gapc-like", vehicles=100), 22.2)
    for metric in (HEAD_TIME, MEMBER_TIME):
        for rival in (*rivals, "kmeans", "dbscan", "dbscan-ssa", "dpc-pso"):
            yield more(metric, own, own(rival))
        yield more(metric, own("dbscan-ssa"), own("dbscan"))
        for rival in ("kmeans", "dbscan"):
            yield less(metric, own(rival, vehicles=200), own(rival, vehicles=20))
        for speed, bounds in ((11.11, (0, 3)), (16.67, (-4, 0))):
            other = Pick("speed", "sdpc", {"max_speed": speed})
            yield within(metric, other, *bounds, against=own)
            for rival in rivals:
                yield within(metric, other(rival), *bounds, against=own(rival))
                yield more(metric, other, other(rival))


def ethgsc() -> Iterator[Claim]:
    dense = Pick("prediction", "ethgsc", {"max_speed": [10, 15, 20, 25]})  # The highest that the paper names.
    for reading in ("ethgsc", "as-printed"):
        heavy, own = dense(reading), Pick("comparison", reading)
        yield more(HEAD_LIFE, heavy, heavy(f"{reading}-unpredicted"), 22)
        yield more(MEMBER_LIFE, heavy, heavy(f"{reading}-unpredicted"), 12)
        yield less(CHANGES, heavy, heavy(f"{reading}-unpredicted"), 31)
        yield Claim("stability", own(max_speed=25), paper="81")
        yield more(HEAD_LIFE, own(max_speed=25), own("cvoeg-like", max_speed=25))
        margins = {"jcv-like": (10, 6, 24), "pmc-like": (35, 23, 66), "vmasc": (86, 14, 80)}
        for rival, (member, changes, delay) in margins.items():
            yield more(HEAD_LIFE, own, own(rival))
            yield more(MEMBER_LIFE, own, own(rival), member)
            yield less(CHANGES, own, own(rival), changes)
            yield less("delay_ms", own, own(rival), delay)
        for trend, metric in ((less, HEAD_LIFE), (less, MEMBER_LIFE), (more, CHANGES)):
            yield trend(metric, own(max_speed=30), own(max_speed=10))
    table = Pick("comparison", "ethgsc", {"max_speed": 25})
    yield near("heads", table, 5)
    yield near("heads", dense, 13)
    for rival, stability in {"jcv-like": 76, "vmasc": 66, "cvoeg-like": 65.5, "pmc-like": 41}.items():
        yield Claim("stability", table(rival), paper=f"{stability:g}")
    for rival, heads in {"jcv-like": 16, "vmasc": 17, "cvoeg-like": 20}.items():
        yield near("heads", table(rival), heads)
        yield less("heads", table, table(rival))
    light = Pick("comparison", "jcv-like")
    yield more(HEAD_LIFE, light, light("vmasc"))
    yield more(HEAD_LIFE, light, light("pmc-like"))
    yield more(MEMBER_LIFE, light("pmc-like"), light("vmasc"))


def cwca() -> Iterator[Claim]:
    rivals = ("iwca-like", "wca", "kmeans", "random")  # In the paper's order of head duration.
    split, jammed = Pick("balance", "cwca"), Pick("interference", "cwca")
    failed = Pick("recovery", "cwca")
    for rival in rivals:
        yield less("size_cv", split, split(rival))
        yield less("size_ratio", split, split(rival))
        yield more(HEAD_LIFE, jammed, jammed(rival))
        yield more(HEAD_LIFE, jammed(jammer_power=300), jammed(rival, jammer_power=300))
    for rival in rivals[:3]:
        yield less("size_cv", split("random"), split(rival))
    yield within("size_cv", split("iwca-like"), -10, 10, against=split("kmeans"))
    for better, worse in itertools.pairwise(rivals):
        yield more(HEAD_LIFE, jammed(better), jammed(worse))
    yield more(HEAD_LIFE, jammed, jammed("cwca without interference"))
    for rival in ("iwca-like", "cwca without backup"):
        yield less("recovery_time_s", failed, failed(rival))
    for trend, rival in ((more, "wca"), (more, "random"), (less, "kmeans")):
        yield trend("left_disconnected", failed(rival), failed)
    yield more("left_disconnected", failed("kmeans"), failed("iwca-like"))
    yield less("left_disconnected", failed("iwca-like"), failed)


def adaptive_kmeans() -> Iterator[Claim]:
    own, success, throughput = Pick("devices", "adaptive-kmeans"), "access_success", "uplink_throughput_kbps"
    full, direct, fixed = own(vehicles=30000), own("direct"), own("fixed-kmeans,ratio=30")
    yield near(success, full, 88.07)
    yield near(throughput, full, 345)
    yield near("bits_per_block", full, 70)
    for metric in (throughput, "bits_per_block"):
        yield more(metric, full, fixed(vehicles=30000), 250)
    yield near(success, own(vehicles=[10000, 12000, 14000, 18000, 22000]), 100)
    yield near(success, own(vehicles=22000), 100)
    yield more(throughput, own(vehicles=22000), own(vehicles=10000), 120)
    yield less(success, full, own(vehicles=22000))
    yield more("collision_probability", full, own(vehicles=22000))
    for trend, metric in ((more, "collision_probability"), (less, success), (less, "bits_per_block")):
        yield trend(metric, direct(vehicles=14000), direct(vehicles=10000))
    yield less("blocks_per_subframe", direct(vehicles=30000), direct(vehicles=14000))
    yield less(throughput, direct(vehicles=18000), direct(vehicles=12000))
    few, many = [5000, 10000], [12000, 14000, 18000, 22000, 30000]
    for trend, metric in ((more, "collision_probability"), (more, "blocks_per_subframe"), (less, success)):
        yield trend(metric, fixed(vehicles=few), direct(vehicles=few))
    yield less("bits_per_block", fixed(vehicles=few), direct(vehicles=few))
    yield more(throughput, fixed(vehicles=many), direct(vehicles=many))
    for trend, metric in ((more, success), (more, "bits_per_block"), (less, "collision_probability")):
        yield trend(metric, fixed(vehicles=many), own("fixed-kmeans,ratio=10", vehicles=many))


def ecfsa() -> Iterator[Claim]:
    """A level is the mean of a column of Table 7, 8 or 9, and a margin is the ratio of two such means."""
    tables = {
        "small": {
            "delivery_ratio": (87.84, 73.47),
            "throughput_kbit_per_s": (186.8, 133.4),
            "control_packets_per_delivered": (0.666, 0.910),
            HEAD_TIME: (69.0, 40.0),
            "energy_j": (0.01518, 0.051),
        },
        "speed": {
            "delivery_ratio": (91.34, 76.37),
            "throughput_kbit_per_s": (106.27, 89.11),
            HEAD_TIME: (30.66, 21.78),
        },
        "large": {
            "delivery_ratio": (89.95, 77.96),
            "throughput_kbit_per_s": (218.6, 145.2),
            "control_packets_per_delivered": (0.7016, 0.9244),
            HEAD_TIME: (83.2, 59.8),
            "energy_j": (0.01656, 0.0554),
        },
    }
    for study, columns in tables.items():
        own = Pick(study, "ecfsa")
        for metric, (theirs, wca) in columns.items():
            margin = round(100 * (theirs / wca - 1))
            yield (more if margin > 0 else less)(metric, own, own("wca"), abs(margin))
            if metric in ("delivery_ratio", HEAD_TIME):
                yield near(metric, own, theirs)
                yield near(metric, own("wca"), wca)
    small, speed = Pick("small", "ecfsa"), Pick("speed", "ecfsa")
    yield near("delivery_ratio", small(vehicles=20), 98.99)
    yield more(HEAD_TIME, small(vehicles=100), small(vehicles=20))
    for metric in ("delivery_ratio", HEAD_TIME):
        yield less(metric, speed(max_speed=25), speed(max_speed=5))
    yield within("heads", Pick("large", "ecfsa", {"vehicles": 1000}), 10, 20)
    yield more(HEAD_TIME, Pick("ablation", "ecfsa"), Pick("ablation", "ecfsa,heads=1"))
    yield more(HEAD_TIME, Pick("ablation", "ecfsa"), Pick("ablation", "ecfsa,score=random"))


PAPERS = {
    "sdpc-paper": sdpc,
    "ethgsc-paper": ethgsc,
    "cwca-paper": cwca,
    "adaptive-kmeans-paper": adaptive_kmeans,
    "ecfsa-paper": ecfsa,
}
# Tables of every engine: the study, where its axes are held, and the metrics.
OVERVIEWS: dict[str, list[tuple[str, dict[str, Any], Sequence[str]]]] = {
    "sdpc-paper": [("density", {}, (*CLUSTERS, HEAD_TIME, MEMBER_TIME))],
    "ethgsc-paper": [
        (study, {}, (*CLUSTERS, "delivery_ratio", "delay_ms")) for study in ("comparison", "prediction")
    ],
    "cwca-paper": [
        ("balance", {}, ("size_cv", "size_ratio")),
        ("interference", {}, CLUSTERS),
        ("recovery", {}, ("orphaned", "recovery_time_s", "mean_recovery_time_s", "left_disconnected")),
    ],
    "adaptive-kmeans-paper": [
        ("devices", {"vehicles": 30000}, UPLINK),
        ("eps", {}, UPLINK),
        ("awake", {"scenario": "iot-cell,awake=0.02"}, UPLINK),
        ("awake", {"scenario": "iot-cell,awake=0.05"}, UPLINK),
        ("collisions", {}, UPLINK),
    ],
    "ecfsa-paper": [(study, {}, (*CLUSTERS, "delivery_ratio")) for study in ("small", "speed", "large")],
}


def overview(
    results: pd.DataFrame, study: str, at: Mapping[str, Any], metrics: Sequence[str]
) -> Iterator[list[str]]:
    """Where the engine's own claim gives another figure, it follows in brackets."""
    for engine in results[results.study == study].engine.unique():
        row = [f"`{engine}`"]
        for metric in metrics:
            _, _, ours, claimed, _ = Claim(metric, Pick(study, engine, at)).row(results)
            differs = claimed and claimed.split()[0] != ours.split()[0]
            row.append(f"{ours} ({claimed.split()[0]})" if differs else ours)
        yield row


def print_table(header: Sequence[str], rows: Iterator[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print_row(*row)
    print()


def main(folders: Sequence[str]) -> None:
    for sweep in map(SweepResult, folders):
        name = sweep.manifest["name"]
        if name not in PAPERS or not sweep.complete:
            raise SystemExit(f"{sweep.folder} is not a complete sweep of one of: {', '.join(PAPERS)}.")
        print(f"## {name}\n")
        for study, at, metrics in OVERVIEWS[name]:
            print_table([f"{study} {at or ''}", *metrics], overview(sweep.results, study, at, metrics))
        rows = (claim.row(sweep.results) for claim in PAPERS[name]())
        print_table(["Claim", "Paper", "Ours", "Claimed", "Verdict"], rows)


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    main(sys.argv[1:] or [f"results/{name}" for name in PAPERS])
