import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

import bridge
from bridge.cli.main import build_app
from bridge.report import drawing
from bridge.report.choice import Choice
from bridge.report.of_run import run_report
from bridge.report.publish import publish
from clustering.engine import Engine
from tests.support import First

HOSTILE = r"_</script><img src=x onerror=alert(1)> $x_1^$ \input|&بغداد"
HOSTILE_ID = "</script><img src=x onerror=alert(2)>"


class Nobody(Engine):
    def assign(self, view):
        return view.assignment(
            np.full(len(view), -1), tables={"decision_graph": {"words": ["not", "numbers"]}}
        )


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    engines, metrics = ["sdpc", "ethgsc", f"lowest-id,label={HOSTILE}"], {"<b>$odd$": lambda *_: -1.0}
    result = bridge.run(
        engines=engines, metrics=metrics, vehicles=60, duration=40, out=tmp_path_factory.mktemp("city")
    )
    bridge.write_report(result.folder)
    return result


def traced(folder, rows, engines, **settings):
    lines = ["time,id,x,y", *(",".join(map(str, row)) for row in rows)]
    (folder / "trace.csv").write_text("\n".join(lines), encoding="utf-8")
    return bridge.run(folder / "trace.csv", engines, out=folder / "run", **settings)


def contents(result, engines=(), metrics=()):
    report = run_report(bridge.Result(result.folder), Choice(engines, metrics, (), {}))
    return report, {item.name: item for section in report.sections for item in section.items}


def picture(page):
    return page.evaluate("document.getElementById('vehicles').toDataURL()")


def test_every_figure_and_table_is_a_file(city):
    folder = city.folder / "report"
    figures = {path.stem for path in folder.glob("*.pdf")}
    assert figures == {path.stem for path in folder.glob("*.png")}
    assert figures == {
        *("summary-bars", "extra-bars", "trade-off", "connected-and-claimed", "timeline", "survival"),
        *("why-spells-ended", "where-spells-ended", "decision-graph-sdpc", "score-against-k-ethgsc"),
    }
    for name in figures:
        assert b"/Type3" not in (folder / f"{name}.pdf").read_bytes()
        with Image.open(folder / f"{name}.png") as image:
            assert 0.005 < (np.asarray(image.convert("L")) < 250).mean() < 0.7
    for suffix in ("tex", "md"):
        assert f"{city.summary.coverage[1]:.3f}" in (folder / f"summary.{suffix}").read_text(encoding="utf-8")


def test_the_page_shows_labels_as_text_and_hands_out_its_files(city, open_page):
    page = open_page(city.folder / "report.html")
    names = page.locator("#summary td.text").all_inner_texts()
    assert names[1:] == ["ethgsc †", HOSTILE]
    assert "OpenStreetMap contributors" in page.inner_text("footer")
    assert city.manifest["versions"]["sumo"] in page.inner_text("#repeat")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 1000)")
    for name in ("survival.pdf", "survival.png", "summary.tex", "summary.md"):
        with page.expect_download() as download:
            page.click(f"a[download='{name}']")
        assert download.value.path().read_bytes() == (city.folder / "report" / name).read_bytes()


def test_the_replay_answers_its_controls_with_the_referees_counts(city, open_page):
    page = open_page(city.folder / "report.html")
    expect(page.locator("#play")).to_be_enabled()
    timeline, seen = city.timeline.set_index(["engine", "time"]), []
    for engine, frame in ((0, 0), (0, 25), (1, 25), (2, 25)):
        page.select_option("#engine", index=engine)
        page.fill("#time", str(frame))
        time_s = city.manifest["measured_from_s"] + frame
        row = timeline.loc[city.summary.engine[engine], time_s]
        assert page.inner_text("#clock") == f"{time_s:g} s"
        assert (
            page.inner_text("#counts")
            == f"Heads {row.heads:g} · Members {row.members:g} · Isolated {row.isolated:g}"
        )
        seen.append(picture(page))
    page.click("#play")
    expect(page.locator("#time")).to_have_value("39")
    expect(page.locator("#play")).to_have_text("Play")
    seen.append(picture(page))
    page.click("#zoom-in")
    assert len({*seen, picture(page)}) == 6
    assert page.evaluate("streets.getContext('2d').getImageData(0, 0, 900, 500).data.some(Boolean)")


def test_a_trace_replays_without_streets_and_its_ids_stay_text(tmp_path, open_page):
    places = {HOSTILE_ID: 0, "left": -100, "right": 100}
    rows = [(time, name, x, 0) for time in range(3) for name, x in places.items()]
    report, _ = contents(traced(tmp_path, rows, {"007": First()}))
    page = open_page(publish(replace(report, sections=report.sections[:2]), tmp_path))
    expect(page.locator("#play")).to_be_enabled()
    page.hover("#vehicles")
    expect(page.locator("#tip")).to_have_text(f"{HOSTILE_ID}: head")


def test_survival_leaves_out_what_began_earlier_and_censors_what_goes_on(tmp_path):
    together = {*range(4), 5, 6, 8, 9, 10, 11, 13, 14, 15, 16, 17}  # From 2 s on: cut, 2 s, 4 s, cut at 5 s.
    rows = [row for t in range(18) for row in ((t, "a", 0, 0), (t, "b", 150 if t in together else 210, 0))]
    _, items = contents(traced(tmp_path, rows, {"-007": First()}, warmup=2))
    assert items["head-tenure"].rows == [["-007", "4", "1", "1", "4"]]
    curve = items["survival"].draw().axes[0].lines[0]
    assert curve.get_xydata() == pytest.approx(np.array([[0, 1], [2, 2 / 3], [4, 1 / 3], [5, 1 / 3]]))


def test_a_run_without_spells_has_dashes_not_zeros(tmp_path):
    rows = [(time, name, time, 0) for time in range(3) for name in "ab"]
    report, items = contents(traced(tmp_path, rows, Nobody(), positions=False))
    assert list(items["summary"].rows[0][1:5]) == ["0", "0", "–", "–"]
    assert not {"survival", "trade-off", "why-spells-ended"} & set(items)
    page = publish(report, tmp_path).read_text(encoding="utf-8")
    assert "kept no positions" in page
    assert "No spell" in page


def test_a_run_that_failed_in_its_warm_up_says_so(tmp_path):
    class Failing(Engine):
        def assign(self, view):
            raise ValueError("<b>broken</b>")

    with pytest.raises(bridge.RunError):
        traced(tmp_path, [(time, "a", time, 0) for time in range(9)], Failing(), warmup=5)
    page = bridge.write_report(tmp_path / "run").read_text(encoding="utf-8")
    assert "Partial run" in page
    assert "&lt;b&gt;broken" in page


def test_a_killed_run_gets_no_biased_survival_curve(city, tmp_path):
    folder = shutil.copytree(
        city.folder, tmp_path / "killed", ignore=shutil.ignore_patterns("report*", "*.npz")
    )
    (folder / "manifest.json").write_text(json.dumps(city.manifest | {"status": "partial"}), encoding="utf-8")
    with (folder / "spells.csv").open("a", encoding="utf-8") as spells:
        spells.write("sdpc,a,a,2")
    report, items = contents(bridge.Result(folder))
    assert report.warnings
    assert "survival" not in items
    assert "why-spells-ended" in items


def test_options_choose_engines_and_metrics(city):
    report, items = contents(city, [HOSTILE, "sdpc"], ["head_lifetime_s"])
    assert items["summary"].headings == ["Engine", "Heads", "Coverage", "Head lifetime (s)"]
    assert [row[0].removesuffix(" †") for row in items["summary"].rows] == [HOSTILE, "sdpc"]
    assert [each["name"].removesuffix(" †") for each in report.sections[1].replay["engines"]] == [
        HOSTILE,
        "sdpc",
    ]
    with drawing.house_style():
        bars = items["summary-bars"].draw().axes[2].patches
        legend = items["survival"].draw().legends[0]
    assert [bar.get_width() for bar in bars] == city.summary.head_lifetime_s[[2, 0]].tolist()
    assert legend.get_texts()[0].get_text().startswith("_</script>")


def test_a_new_report_replaces_its_own_files_only(city, tmp_path):
    shutil.copytree(city.folder / "report", tmp_path / "report")
    (tmp_path / "report" / "mine.png").write_bytes(b"kept")
    report, items = contents(city)
    twins = [replace(items["summary"], name=name) for name in ("../Same", "same?")]
    publish(replace(report, sections=[replace(report.sections[0], items=twins)]), tmp_path)
    assert {path.stem for path in (tmp_path / "report").iterdir()} == {"contents", "mine", "same", "same-2"}


def test_the_same_result_gives_the_same_bytes(city):
    chart = contents(city)[1]["score_against_k-ethgsc"]
    with drawing.house_style():
        for suffix, content in drawing.saved(chart.draw()).items():
            assert content == (city.folder / "report" / f"score-against-k-ethgsc.{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--engine", "sdcp"], "Did you mean 'sdpc'"),
        (["--metric", "cover"], "Did you mean 'coverage'"),
        (["--axis", "vehicles"], "Unknown axis 'vehicles'"),
        (["--rename", "sdcp=SDPC"], "Did you mean 'sdpc'"),
        (["--rename", "sdpc"], "OLD=NEW"),
        (["--at", "vehicles"], "AXIS=VALUE"),
    ],
)
def test_a_bad_option_is_refused(city, options, message):
    outcome = CliRunner().invoke(build_app(), ["report", str(city.folder), *options])
    assert outcome.exit_code == 2
    assert message in outcome.output


@pytest.mark.parametrize(
    "name", ["manifest.json", "summary.csv", "spells.csv", "positions.npz", "diagnostics.json"]
)
def test_a_damaged_file_is_named(city, tmp_path, name):
    folder = shutil.copytree(city.folder, tmp_path / "run", ignore=shutil.ignore_patterns("report*"))
    (folder / name).write_bytes(b"")
    with pytest.raises(bridge.InputError, match=name):
        bridge.write_report(folder)
