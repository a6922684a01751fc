"""Tables as LaTeX and Markdown, in which every cell stays text."""

import re
import textwrap

from bridge.report.content import Table
from bridge.report.wording import one_line

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        # At the start of a row, these would be read as options of the line break before it.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"$\dagger$",
        "≥": r"$\geq$",
        "–": "--",
    }
)
_HEADING_WIDTH = 13


def latex(table: Table) -> str:
    """A `table*` float that shrinks if it is wider than the text."""
    columns = "l" * table.text_columns + "r" * (len(table.headings) - table.text_columns)
    headings = [_stacked(heading, side) for heading, side in zip(table.headings, columns, strict=True)]
    rows = [_latex_row(table, index) for index in range(len(table.rows))]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{5pt}",
        rf"\caption{{{_latex_text(f'{table.title}. {table.caption}')}}}",
        rf"\label{{tab:{table.name}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def markdown(table: Table) -> str:
    cells = [[_markdown_text(cell) for cell in row] for row in (table.headings, *table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [index < table.text_columns for index in range(len(widths))]
    columns = list(zip(widths, is_text, strict=True))
    rule = [":".ljust(width, "-") if text else ":".rjust(width, "-") for width, text in columns]
    lines = [
        " | ".join(
            cell.ljust(width) if text else cell.rjust(width)
            for cell, (width, text) in zip(row, columns, strict=True)
        )
        for row in (cells[0], rule, *cells[1:])
    ]
    return (
        "".join(f"| {line} |\n" for line in lines)
        + f"\n{_markdown_text(f'{table.title}. {table.caption}')}\n"
    )


def _latex_row(table: Table, index: int) -> str:
    cells = list(map(_latex_text, table.rows[index]))
    numbers = [re.sub(r"^-(?=\d)", "$-$", cell) for cell in cells[table.text_columns :]]
    gap = "\\addlinespace\n" if table.starts_block(index) else ""
    return gap + " & ".join([*cells[: table.text_columns], *numbers]) + r" \\"


def _latex_text(text: str) -> str:
    without_ligatures = re.sub(r"(?<=[-',])(?=[-',])", "\0", one_line(text))
    return without_ligatures.translate(_LATEX).replace("\0", "{}")


def _stacked(heading: str, side: str) -> str:
    lines = list(map(_latex_text, textwrap.wrap(heading, _HEADING_WIDTH, break_long_words=False)))
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))
