import numpy as np
import pytest
from matplotlib.text import Text
from typer.testing import CliRunner

import bridge
from bridge.cli.main import build_app
from bridge.report import drawing
from bridge.report.choice import Choice
from bridge.report.of_sweep import sweep_report

PLUG_IN = """
import numpy as np
from clustering.engine import Engine

class Every(Engine):
    nth: int = 2

    def assign(self, view):
        if len(view) == 12 and view.rules.range_m == 300:
            raise ValueError("<b>unlucky</b>")
        return view.assignment(view.rows // self.nth * self.nth)
"""
ODD = "$x_1^$|<i>"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "every.py").write_text(PLUG_IN, encoding="utf-8")
    mine = {"name": f"{folder / 'every.py'}:Every", "label": ODD, "nth": [2, 4]}
    studies = {
        "main": {
            "engines": ["lowest-id", mine],
            "vehicles": [24, 12],
            "range": [300, 500],
            "seeds": [1, 2, 3],
        },
        "words": {
            "engines": ["random"],
            "attribute": [["a=uniform(0,1)"], ["b=uniform(0,1)"]],
            "vehicles": 20,
        },
    }
    experiment = {"scenario": "random-waypoint", "duration": 10, "studies": studies}
    with pytest.warns(RuntimeWarning, match="3 of 14 cells failed"):
        return bridge.sweep(experiment, folder / "out", jobs=1)


def items_of(sweep, engines=(), metrics=("coverage",), axes=(), **at):
    report = sweep_report(sweep, Choice(engines, metrics, axes, at))
    return {item.name: item for section in report.sections for item in section.items}


def drawn(chart):
    """For each engine, the points, and the ends of the intervals that it has."""
    with drawing.house_style():
        (axes,) = chart.draw().axes
    return [
        (points.get_xydata(), [ends[:, 1] for ends in bars[0].get_segments() if len(ends)])
        for points, _, bars in axes.containers
    ]


def aggregate(sweep, query):
    return sweep.aggregate.query(f"study == 'main' and metric == 'coverage' and {query}")


def test_points_and_intervals_are_the_aggregates(sweep):
    chart = items_of(sweep, range="500.0", **{f"{ODD}.nth": 4})["main-coverage-by-vehicles"]
    assert f"Range (m) = 500, {ODD}.nth = 4" in chart.caption
    for (points, intervals), label in zip(drawn(chart), ["lowest-id", f"{ODD} nth=4"], strict=True):
        rows = aggregate(sweep, f"range == 500 and engine == {label!r}").sort_values("vehicles")
        assert points[:, 0] == pytest.approx([12, 24], abs=0.2)
        assert points[:, 1].tolist() == rows["mean"].tolist()
        assert np.array(intervals) == pytest.approx(rows[["low", "high"]].to_numpy())


def test_an_engines_parameter_is_an_axis(sweep):
    (other, _), (mine, _) = drawn(items_of(sweep)[f"main-coverage-by-{ODD}.nth"])
    assert [other[0, 1], *mine[:, 1]] == aggregate(sweep, "range == 300")["mean"].tolist()
    assert other[0, 1] == other[1, 1]


def test_failed_cells_leave_gaps(sweep):
    items = items_of(sweep)
    (points, _), _ = drawn(items["main-coverage-by-vehicles"])
    assert np.isnan(points[:, 1]).tolist() == [True, False]
    assert items["main-summary"].headings == ["Vehicles", "Range (m)", "Engine", "Coverage", "Seeds"]
    assert ["12", "300", "lowest-id", "–", "0"] in items["main-summary"].rows


def test_one_seed_on_a_text_axis_has_no_interval(sweep):
    items = items_of(sweep)
    ((points, intervals),) = drawn(items["words-coverage-by-attribute"])
    assert (points[:, 0].tolist(), intervals) == ([0, 1], [])
    assert "±" not in str(items["words-summary"].rows)


def test_paired_differences_are_the_aggregates(sweep):
    table = items_of(sweep)["main-summary-paired"]
    row = aggregate(sweep, "range == 300 and pairs > 0").iloc[0]
    difference, margin = map(float, table.rows[0][3].split("±"))
    assert (difference, margin) == pytest.approx(
        (row.difference, row.difference_high - row.difference), abs=0.006
    )


def test_spells_are_pooled_over_seeds_at_one_place_only(sweep):
    cells = sweep.results.query("vehicles == 24 and range == 500").cell.unique()
    heads = sum(
        len(sweep.run(cell).spells.query("engine == 'lowest-id' and role == 'head'")) for cell in cells
    )
    assert items_of(sweep, range=500)["main-head-tenure"].rows[0][:2] == ["lowest-id", str(heads)]


def test_each_metric_is_drawn_against_each_axis_by_default(sweep):
    names = set(items_of(sweep, metrics=()))
    for axis in ("vehicles", "range", f"{ODD}.nth"):
        assert {
            f"main-{stem}-by-{axis}" for stem in ("heads", "head_lifetime_s", "tenure", "claimed")
        } <= names


def test_a_held_axis_narrows_the_tables_but_not_its_own_figure(sweep):
    items = items_of(sweep, engines=["lowest-id"], vehicles=24)
    assert [tuple(row[:2]) for row in items["main-summary"].rows] == [("24", "300"), ("24", "500")]
    ((points, _),) = drawn(items["main-coverage-by-vehicles"])
    assert points[:, 0].tolist() == [12, 24]


def test_a_value_off_the_axis_is_refused(sweep):
    with pytest.raises(bridge.InputError, match=r"value of vehicles '13'.*12, 24"):
        items_of(sweep, vehicles=13)


def texts_in_files(monkeypatch):
    """Fills with the texts of each figure as it is saved."""
    texts, saved = [], drawing.saved

    def noting(figure):
        texts.append([each.get_text() for each in figure.findobj(Text)])
        return saved(figure)

    monkeypatch.setattr(drawing, "saved", noting)
    return texts


def test_a_figures_file_names_the_values_held(sweep, monkeypatch):
    texts = texts_in_files(monkeypatch)
    bridge.write_report(sweep.folder, engines=ODD, metrics="coverage", axis="range", at={f"{ODD}.nth": 4})
    against_range, *others = texts
    assert f"Vehicles = 24, {ODD}.nth = 4." in against_range
    assert others
    assert all(f"Vehicles = 24, Range (m) = 300, {ODD}.nth = 4." in each for each in others)


def test_engines_and_axes_are_renamed_without_running_again(sweep, monkeypatch):
    texts = texts_in_files(monkeypatch)
    renames = [f"{ODD}=Mine", "lowest-id=LID", f"{ODD}.nth=Stride", "vehicles=Nodes"]
    words = ["report", str(sweep.folder), "--metric", "coverage", "--engine", ODD, "--engine", "lowest-id"]
    assert CliRunner().invoke(build_app(), words + [f"--rename={each}" for each in renames]).exit_code == 0
    drawn_text = "\n".join(text for figure in texts for text in figure)
    table = (sweep.folder / "report" / "main-summary-paired.md").read_text(encoding="utf-8")
    assert {"Mine", "LID", "Stride", "Nodes", "Difference from LID"} <= set(drawn_text.splitlines())
    assert all(part in table for part in ("| Nodes ", "| Mine nth=4 ", "each engine minus LID"))
    assert not any(old in drawn_text + table for old in (ODD, "lowest-id", "Vehicles"))
    with pytest.raises(bridge.InputError, match="Did you mean 'lowest-id'"):
        bridge.write_report(sweep.folder, rename={"lowest": "LID"})


def test_the_page_names_failures_and_keeps_labels_as_text(sweep, open_page):
    page = open_page(bridge.write_report(sweep.folder, engines=ODD, metrics="coverage", axis="range"))
    assert "3 runs failed" in page.inner_text(".warning")
    assert "<b>unlucky</b>" in page.inner_text("#repeat")
    assert f"{ODD} nth=4" in page.inner_text("#main-summary")
    assert [path.name for path in (sweep.folder / "report").glob("*-by-*.pdf")] == [
        "main-coverage-by-range.pdf"
    ]
