import html
import math
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bridge.report import drawing, markup, wording
from bridge.report.content import Table
from bridge.report.styles import styles_of
from clustering.registry import built_in_names

NAN = math.nan
hostile = st.lists(st.sampled_from([*"\\|&$%#_{}~^<>[]*`'\"-!()x ", "\n", "&amp;", "<b>", "بغداد"])).map(
    "".join
)


def table_of(text):
    return Table("name", "Title", "Caption.", ["Engine", "Heads"], [[text, "-1.5 ± 0.2"]])


@given(hostile)
def test_a_markdown_cell_reads_back_as_its_text(text):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(markup.markdown(table_of(text)))
    cell, number = re.findall(r"<td[^>]*>(.*?)</td>", page)
    assert "<" not in cell
    assert (html.unescape(cell), number) == (text.replace("\n", " ").strip(), "-1.5 ± 0.2")


@given(hostile)
def test_a_latex_cell_holds_no_command_of_its_own(text):
    row = markup.latex(table_of(text)).split("\\midrule\n")[1].split("\n\\bottomrule")[0]
    cell, number = row.rsplit(" & ", 1)
    escapes = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\\texttt\{\\char34\}|\{[][*]?\}"
    assert not set(re.sub(escapes, "", cell)) & set('\\&%$#_{}~^<>|[]*`"\n')
    assert number == r"$-$1.5 $\pm$ 0.2 \\"


def test_latex_input_is_printed_not_run():
    assert r"\textbackslash{}input\{x\} \$x\_1\$ -{}-" in markup.latex(table_of(r"\input{x} $x_1$ --"))


@pytest.mark.parametrize(
    ("means", "margins", "expected"),
    [
        ([0.9674, 1.0, NAN], [NAN] * 3, ["0.967", "1.000", "–"]),
        ([150.0, 0.0], [NAN] * 2, ["150", "0"]),
        ([20.04, 123.4], [4.21, NAN], ["20.0 ± 4.2", "123.4"]),
        ([500.0, 400.0, 0.004], [NAN] * 3, ["500.000", "400.000", "0.004"]),
        ([-0.00001], [0.25], ["0.00 ± 0.25"]),
        ([8e-9, math.inf], [NAN] * 2, ["8.00e-09", "inf"]),
    ],
)
def test_a_column_shares_its_decimals(means, margins, expected):
    assert wording.column_of_numbers(means, margins) == expected


def test_titles_carry_units_and_leave_other_names_alone():
    names = ["head_lifetime_s", "mean_speed_m_per_s", "delay_ms", "sdpc.population", "$x_s"]
    titles = ["Head lifetime (s)", "Mean speed (m/s)", "Delay (ms)", "sdpc.population", "$x_s"]
    assert list(map(wording.title, names)) == titles


def test_long_labels_that_differ_at_the_end_stay_different():
    stem = "sdpc," + ",".join(f"parameter_{number}=1" for number in range(12))
    assert drawing.wrapped(f"{stem},k=1") != drawing.wrapped(f"{stem},k=2")


def test_an_engine_looks_the_same_among_those_of_other_colours():
    labels = ["sdpc", "ethgsc", "mine.py:Mine", "wca", "sdpc,search=pso"]
    together = styles_of(dict.fromkeys(labels, False))
    assert all(styles_of({label: False})[label] == together[label] for label in labels)
    assert together["sdpc"].line == {"color": "#0072B2", "marker": "o", "linestyle": "-", "markersize": 5}


@given(st.lists(st.sampled_from(built_in_names()) | st.text("ab", min_size=1), unique=True, max_size=14))
@example(["cwca", "iwca-like", "kmeans", "wca", "random"])
def test_up_to_fourteen_engines_differ_in_colour_whatever_their_order(labels):
    styles = styles_of(dict.fromkeys(labels, False))
    assert len({style.colour for style in styles.values()}) == len(labels)
    assert styles == styles_of(dict.fromkeys(reversed(labels), False))


def test_fifty_engines_differ_in_colour_or_marker():
    styles = styles_of(dict.fromkeys(["sdpc", "kmeans", *(f"mine {number}" for number in range(48))], False))
    assert len({(style.colour, style.marker) for style in styles.values()}) == 50


@pytest.mark.parametrize("labels", [["Ahead", "SDPC †", "MOBIC", "VMaSC"], ["WWWWWWWW", "MMMMMMMM", "WWWW"]])
def test_a_legend_of_capitals_stays_inside_its_figure(labels):
    with drawing.house_style():
        figure, _ = drawing.panels(1, 1, drawing.COLUMN, 2)
        drawing.engine_legend(figure, list(styles_of(dict.fromkeys(labels, False)).values()))
        assert figure.legends[0].get_window_extent().width <= figure.bbox.width
