"""Tables and the frontier figure of foresight's page, from sweeps that hold `sdpc` and `foresight`.

python benchmarks/foresight_study.py SWEEP_FOLDER [--figure FILE.png]
"""

import argparse
from pathlib import Path

import pandas as pd

from bridge.experiments.statistics import mean_and_interval
from bridge.report import drawing
from bridge.report.styles import styles_of
from clustering.registry import engine_class

HEAD, MEMBER, COVERAGE, HEADS = "head_lifetime_s", "member_lifetime_s", "coverage", "heads"
TITLES = {
    HEAD: "Head lifetime, × SDPC's",
    MEMBER: "Member lifetime, × SDPC's",
    COVERAGE: "Coverage, points above SDPC's",
    HEADS: "Heads, × SDPC's",
    "changes_per_vehicle_min": "Changes, × SDPC's",
}
METRICS = list(TITLES)
CURVE = "foresight,caution="


def relative(results: pd.DataFrame) -> pd.DataFrame:
    """Each metric over SDPC's on the same traffic; for coverage, the difference in points."""
    reference = results[results.engine == "sdpc"].set_index("cell").loc[results.cell, METRICS].to_numpy()
    table = results.copy()
    table[METRICS] = results[METRICS] / reference
    table[COVERAGE] = 100 * (results[COVERAGE] - reference[:, METRICS.index(COVERAGE)])
    return table[table.engine != "sdpc"]


def intervals(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Means over whatever `keys` leave out, with 95% intervals over seeds."""

    def shown(by_seed: "pd.Series[float]") -> str:
        mean, _, high = mean_and_interval(by_seed.tolist())
        return f"{mean:.2f} ± {high - mean:.2f}" if len(by_seed) > 1 else f"{mean:.2f}"

    return table.groupby([*keys, "seed"])[METRICS].mean().groupby(keys).agg(shown)


def dominators(results: pd.DataFrame, place: list[str], label: str) -> list[str]:
    """Other engines that match `label` in some place on coverage, head count and either lifetime at once."""
    found = []
    for where, rows in results.groupby(place):
        means = rows.groupby("engine")[METRICS].mean()
        lead = means[~means.index.str.startswith("foresight")] - means.loc[label]
        better = ((lead[HEAD] >= 0) | (lead[MEMBER] >= 0)) & (lead[COVERAGE] >= 0) & (lead[HEADS] <= 0)
        found += [f"{engine} at {where}" for engine in lead.index[better]]
    return found


def draw_frontier(table: pd.DataFrame, target: Path) -> None:
    means = table.groupby("engine")[METRICS].mean().dropna()  # An engine with no heads has no lifetimes.
    means.loc["sdpc"] = [0.0 if metric == COVERAGE else 1.0 for metric in METRICS]
    ours = means.index.str.startswith(CURVE)
    curve = means[ours].rename(index=lambda label: float(label.removeprefix(CURVE))).sort_index()
    styles = styles_of({name: engine_class(name).centralised for name in ["foresight", *means.index[~ours]]})
    line = styles.pop("foresight").line | {"color": "black", "marker": ".", "linestyle": "-"}
    with drawing.house_style():
        figure, panels = drawing.panels(4, 2, drawing.PAGE, 2.7, sharex="col", sharey="row")
        for axes, (y, x) in zip(
            panels, [(y, x) for y in (HEAD, MEMBER) for x in (COVERAGE, HEADS)], strict=True
        ):
            marks = [(axes.plot(curve[x], curve[y], **line)[0], "foresight, by caution")]
            for caution, point in curve[curve.index % 0.5 == 0].iterrows():
                axes.annotate(
                    f"{caution:g}", (point[x], point[y]), (4, 0), textcoords="offset points", size=7
                )
            for name, style in styles.items():
                marks.append((axes.plot(means[x][name], means[y][name], **style.point)[0], style.name))
            axes.set(xlabel=TITLES[x], ylabel=TITLES[y])
            axes.label_outer()
        drawing.add_legend(figure, marks)
        figure.savefig(target, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--figure", type=Path, help="Draw the frontier of the foresight-frontier sweep.")
    given = parser.parse_args()
    results = pd.read_csv(given.sweep / "results.csv", encoding="utf-8")
    axes = ("scenario", "vehicles") if "vehicles_measured" in results else ("scenario",)
    place, table = [axis for axis in axes if axis in results], relative(results)
    if given.figure:
        print(intervals(table, ["engine"]).to_string())
        print("At least as good as the defaults:", dominators(results, place, f"{CURVE}1") or "none")
        draw_frontier(table, given.figure)
        return
    study = ["study"] if "study" in results else []
    print(results.groupby([*study, *place, "engine"])[METRICS].mean().round(3).to_string())
    for keys in dict.fromkeys([(*study, *place), tuple(study), ()]):
        print(intervals(table, [*keys, "engine"]).to_string())


if __name__ == "__main__":
    main()
