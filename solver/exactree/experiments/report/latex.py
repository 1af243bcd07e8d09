"""The report's tables as LaTeX that needs no package, and fits the page of an `article`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exactree.experiments.report.tables import ReportTable, cell_texts, is_text
from exactree.io.latex import ESCAPES

# In points, for \footnotesize in a 10 pt article.
PAGE_WIDTH, CHARACTER_WIDTH, PADDING = 345, 4.5, 3
LINES_ON_A_PAGE = 50

_MATH = {
    "<=": r"\\le",
    r"\^\((\d)\)": r"^{(\1)}",
    "log2": r"\\log_2",
    r"\b(ln|gamma)\b": r"\\\1",
    r"\b(greedy|halving)\b": r"\\mathrm{\1}",
}


class _PrintedColumn(NamedTuple):
    title: str
    cells: Sequence[str]
    is_text: bool

    @property
    def characters(self) -> int:
        """What it takes with no cell broken. A title has a line for each word."""
        return max(map(len, [*self.cells, *self.title.split()]))


def latex(table: ReportTable) -> str:
    """One `tabular` for each page. tabulate is too slow for the table of every job."""
    columns = list(_columns(table))
    widths = _widths(columns)
    alignment = "".join(
        f"p{{{width * CHARACTER_WIDTH:g}pt}}" if column.is_text else "r"
        for column, width in zip(columns, widths, strict=True)
    )
    start = [
        rf"{{\footnotesize\setlength{{\tabcolsep}}{{{PADDING}pt}}%",
        rf"\noindent\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        " & ".join(_title(column) for column in columns) + r" \\",
        r"\hline",
    ]
    end = [r"\hline", r"\end{tabular}}"]
    lines, used = [*start], 0
    for row in zip(*map(_broken, columns, widths), strict=True):
        height = max(map(len, row))
        if used and used + height > LINES_ON_A_PAGE:
            lines, used = [*lines, *end, "", *start], 0
        lines.append(" & ".join(r"\newline ".join(cell) for cell in row) + r" \\")
        used += height
    return "\n".join([*lines, *end, ""])


def _columns(table: ReportTable) -> Iterator[_PrintedColumn]:
    for title in table.printed or table.header:
        at = table.header.index(title)
        yield _PrintedColumn(title.replace("_", " "), cell_texts(table, at), is_text(table, at))


def _widths(columns: Sequence[_PrintedColumn]) -> list[int]:
    """In characters. The widest columns of text give way until the table fits."""
    widths = [column.characters for column in columns]
    room = (PAGE_WIDTH - 2 * PADDING * len(columns)) // CHARACTER_WIDTH
    texts = [at for at, column in enumerate(columns) if column.is_text]
    while sum(widths) > room and max((widths[at] for at in texts), default=1) > 1:
        widths[max(texts, key=widths.__getitem__)] -= 1
    return widths


def _title(column: _PrintedColumn) -> str:
    if "^" in column.title:
        return _math(column.title)
    words = r"\\".join(word.translate(ESCAPES) for word in column.title.split())
    return rf"\shortstack[r]{{\strut {words}}}" if " " in column.title else words


def _broken(column: _PrintedColumn, width: int) -> Iterator[list[str]]:
    """Each cell's lines. TeX breaks a formula itself."""
    for cell in column.cells:
        if column.title == "guarantee":
            yield [rf"\rightskip=0pt plus 1fil {_math(cell)}"]
        else:
            # As much as fits, up to a separator if there is one. `textwrap` knows none in a path.
            lines = re.findall(rf".{{1,{width}}}(?:$|(?<=[ /_,-]))|.{{{width}}}", cell)
            yield [line.translate(ESCAPES) for line in lines]


def _math(formula: str) -> str:
    for pattern, replacement in _MATH.items():
        formula = re.sub(pattern, replacement, formula)
    return f"${formula}$"
