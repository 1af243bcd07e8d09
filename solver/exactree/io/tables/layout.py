"""Finding the table among a file's rows, without any title, units, totals or footnotes."""

import math
import re
from collections import Counter
from enum import Enum, auto
from itertools import chain, pairwise, zip_longest

import numpy as np

from exactree.io.tables.grid import CellGrid
from exactree.io.tables.numerals import loose_number
from exactree.io.tables.sheet import Sheet, is_counter
from exactree.io.text import excerpt
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.values import MISSING, as_number, means_no_number

_MOST_TITLE_ROWS = 30
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 100_000
# The line under the header of a Markdown table.
_RULED = re.compile(r":?-{3,}:?")
_NAME = re.compile(r"[^\W\d][\w .()/%?-]*")
_YEAR = re.compile(r"^(19|20)\d\d\b")
# From this many rows on, a column in which every value recurs is unlikely to have another.
_CLOSED_FROM_ROWS = 4
# Under the header of a rule table, these give a domain and no unit.
_ALLOWED_VALUES = re.compile(r"\d\s*(,|;|\.\.)\s*-?\d|^[<>]|^integer$")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?]+[\"'”)]?$")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the an and or but of to in at for with from by as so is are was were be been has have had
        will would it its this that these we you he she they our your his her their my there""",
    )
)


class Widths(Enum):
    """How the rows may differ in width from the header."""

    EQUAL = auto()
    #: R writes no header cell above the rows' names.
    NAMED = auto()
    #: Orange fills up short rows.
    PADDED = auto()
    #: In a workbook, any row ends at its last filled cell.
    RAGGED = auto()


def find_table(
    grid: CellGrid, header: int | None, widths: Widths, keep_empty: bool = False
) -> Sheet:
    """`header` is its line, or 0 for none. With `keep_empty`, every row below it stays."""
    if not len(grid):
        raise InputError("the file is empty")
    notes: list[str] = []
    groups: dict[str, str] = {}
    if header == 0:
        body, line, names = grid, None, _numbered_names(grid)
        if widths is not Widths.RAGGED:
            grid.require_width(grid.widths[0], "the first row")
    else:
        short = _header_without_row_names(grid, widths, header)
        if header is not None:
            top = _row_at(grid, header)
        else:
            top = _header_row(grid, widths) if short is None else short
            _refuse_mostly_titles(grid, top)
        body, line, names = grid.rows(slice(top + 1, None)), int(grid.lines[top]), grid.cells(top)
        if top == short:
            names.insert(0, "")
        if top:
            notes.append(f"the header is line {line}, and the lines above it are set aside")
            groups = _groups(grid.cells(top - 1), names)
        if len(body) and all(map(_RULED.fullmatch, filter(None, body.cells(0)))):
            body = body.rows(slice(1, None))
        if len(body):
            names = _fitted(names, body, widths)
            limits.require_at_most(len(body) * len(names), limits.MAX_CELLS, "cells")
            rows = _without_repeated_header(body, grid, top)
            if header is None and _is_data(names, _sample(rows)):
                advice = f"give --header 0 if there is no header, or --header {line} if this is it"
                raise InputError(f"the first row looks like data; {advice}", line=line)
            if not keep_empty:
                notes += ["rows that repeat the header are set aside"] * (len(rows) < len(body))
                body = _without_summaries(_without_footnotes(rows, len(names), notes), notes)
    if keep_empty:
        body = body.with_empty_rows(line or 0, len(names))
    if not len(body):
        raise InputError("the table has a header but no rows", line=line)
    columns = [body.column(index, name) for index, name in enumerate(names)]
    sheet = Sheet.of(columns, body.lines, header_line=line, notes=notes, is_headless=header == 0)
    sheet.groups = groups
    return sheet


def require_columns(sheet: Sheet) -> None:
    if len(sheet.columns) > 1 or sheet.lines is None:
        return
    if any(mark in min(sheet.columns) for mark in ",;\t"):
        advice = "remove any quotes around whole rows, or split the rows into cells"
    else:
        advice = (
            "cells need commas, semicolons, tabs, | or spaces between them, as many in each row"
        )
    cause = f"this is no table, as its lines make a single column; {advice}"
    raise InputError(cause, line=sheet.header_line)


def refuse_prose(sheet: Sheet) -> None:
    """Lines of prose may split evenly by chance. Their last words seldom recur, as decisions do."""
    columns = list(sheet.columns.values())
    is_spaced = sheet.separator == " "
    if is_spaced and all(key.endswith(":") for key in chain([columns[0].name], columns[0].values)):
        cause = "this is no table, as its lines read as `key: value`; give --as table if it is one"
        raise InputError(cause, line=sheet.header_line)
    top = (c.values[c.codes[0]] if sheet.is_headless else c.name for c in columns)
    starts_as_prose = is_spaced and sum(word.lower() in _FUNCTION_WORDS for word in top) > 1
    recurs = 4 * len(columns[-1].values) < 3 * len(sheet)
    if sheet.separator not in (" ", ",") or (recurs and not starts_as_prose):
        return
    if any(_are_numbers(set(column.values[:_SAMPLE_ROWS]) - {""}) for column in columns):
        return
    rows = zip(*([c.values[code] for code in c.codes[:_SAMPLE_ROWS]] for c in columns), strict=True)
    first, *others = lines = [*([] if sheet.is_headless else [list(sheet.columns)]), *rows]
    # A table may hold sentences, but then names stand above them.
    has_names = not any(" " in cell or cell.endswith((".", "!")) for cell in first)
    if not others or (sheet.separator == "," and has_names):
        return
    words = re.findall(r"\w+", " ".join(map(" ".join, lines)).lower())
    glue = [word for word in words if word in _FUNCTION_WORDS]
    sentences = sum(bool(_SENTENCE_END.search(cells[-1])) for cells in lines)
    if 2 * sentences > len(lines) or (len(set(glue)) > 2 and 5 * len(glue) >= len(words)):
        cause = "this is no table, as its lines read as sentences; give --as table if it is one"
        raise InputError(cause, line=sheet.header_line)


def _groups(above: list[str], names: list[str]) -> dict[str, str]:
    """A group's name stands above its first column. A first cell with no others is a title."""
    if not any(above[1:]):
        return {}
    groups, group = {}, ""
    for name, cell in zip_longest(names, above, fillvalue=""):
        groups[name] = group = cell or group
    return groups


def _numbered_names(grid: CellGrid) -> list[str]:
    used = [index for index in range(grid.widths.max()) if grid.column_codes(index).any()]
    names = [""] * (used[-1] + 1)
    for number, index in enumerate(used, 1):
        names[index] = f"f{number}"
    return names


def _fitted(names: list[str], body: CellGrid, widths: Widths) -> list[str]:
    """A name, or "", for each column of the rows."""
    if widths is Widths.RAGGED or _differs_by_empty_cells(body, names):
        return names + [""] * (body.widths.max() - len(names))
    body.require_width(len(names), "the header", or_less=widths is Widths.PADDED)
    return names


def _header_without_row_names(grid: CellGrid, widths: Widths, given: int | None) -> int | None:
    """The row that is one cell narrower than all below it, if those start with their names."""
    narrower = np.flatnonzero(grid.widths != grid.widths[-1])
    if widths is Widths.RAGGED or not len(narrower):
        return None
    top = int(narrower[-1])
    if top > _MOST_TITLE_ROWS or not 1 < grid.widths[top] == grid.widths[-1] - 1:
        return None
    body = grid.rows(slice(top + 1, None))
    names, (first, *rest) = body.column(0, ""), _sample(body)
    if len(names.values) < len(body) or not body.column_codes(len(first) - 1).any():
        return None
    if widths is Widths.EQUAL:
        return top if first[0] == "1" and is_counter(names) else None
    # Unless the next row is data, that may be the header and the narrow one a title.
    is_data = all(map(str.isdigit, names.values)) or any(_data_like(first, rest))
    return top if is_data or given == grid.lines[top] else None


def _refuse_mostly_titles(grid: CellGrid, top: int) -> None:
    """In prose, a few lines may have the same number of commas by chance."""
    if sum(not grid.cells(row)[0].startswith("#") for row in range(top)) > len(grid) - top:
        line = int(grid.lines[top])
        raise InputError(
            f"most of this text is no table; give --header {line} if one starts here", line=line
        )


def _row_at(grid: CellGrid, line: int) -> int:
    if not len(found := np.flatnonzero(grid.lines == line)):
        raise InputError(f"--header names line {line}, where no row starts")
    return int(found[0])


def _sample(grid: CellGrid) -> list[list[str]]:
    rows = min(len(grid), _SAMPLE_ROWS, 2 + _SAMPLE_CELLS // int(grid.widths.max(initial=1)))
    return [grid.cells(row) for row in range(rows)]


def _below(rows: list[list[str]], index: int) -> set[str]:
    return {row[index] for row in rows if index < len(row)} - {"", MISSING}


def _are_numbers(cells: set[str]) -> bool:
    present = [cell for cell in cells if not means_no_number(cell)]
    return bool(present) and all(map(loose_number, present))


def _is_closed(rows: list[list[str]], index: int) -> bool:
    counts = Counter(row[index] for row in rows if index < len(row))
    return len(rows) >= _CLOSED_FROM_ROWS and min(counts.values(), default=0) > 1


def _data_like(row: list[str], rest: list[list[str]]) -> list[bool]:
    """For each filled cell, whether it could be one more value of the column below it."""
    columns = ((cell, _below(rest, index)) for index, cell in enumerate(row) if cell)
    return [
        cell in below or cell == MISSING or (_may_be_number(cell) and _are_numbers(below))
        for cell, below in columns
    ]


def _may_be_number(cell: str) -> bool:
    # Na is sodium.
    return loose_number(cell) or (means_no_number(cell) and cell != "Na")


def _is_data(row: list[str], rest: list[list[str]]) -> bool:
    """Whether more of its cells fit the columns below them than stand out from those."""
    filled = {index: cell for index, cell in enumerate(row) if cell}
    cells = list(filled.values())
    if any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1)):
        return False
    fits = dict(zip(filled, _data_like(row, rest), strict=True))
    new = [index for index in filled if not fits[index]]
    if not new or any(_are_numbers(_below(rest, index)) for index in new):
        return not new
    fitting = [cell for index, cell in filled.items() if fits[index]]
    numbers = [as_number(cell) or 0 for cell in fitting if cell.isdigit()]
    if len(numbers) > 2 and all(low < high for low, high in pairwise(numbers)):
        # Years, positions or wavelengths name columns.
        fitting = [cell for cell in fitting if not cell.isdigit()] + ["0"]
    elif _are_years_above_amounts(filled, rest):
        fitting = [cell for cell in fitting if not cell.isdigit()]
    # A column called y may well hold y and n.
    letters = sum(len(cell) == 1 and cell.isalpha() for cell in fitting)
    return len(fitting) - letters + letters // 3 > sum(_is_closed(rest, index) for index in new)


def _are_years_above_amounts(filled: dict[int, str], rest: list[list[str]]) -> bool:
    """Whether its whole numbers are two or more rising years, with no year below them."""
    years = {index: cell for index, cell in filled.items() if cell.isdigit()}
    is_rising = len(years) > 1 and all(low < high for low, high in pairwise(years.values()))
    below = (cell for index in years for cell in _below(rest, index))
    return (
        is_rising and all(map(_YEAR.fullmatch, years.values())) and not any(map(_YEAR.match, below))
    )


def _names_numbers(row: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a word above a column of numbers, and nothing that looks like data."""
    above_numbers = (cell and _are_numbers(_below(rest, at)) for at, cell in enumerate(row))
    return len(rest) > 1 and any(above_numbers) and not any(_data_like(row, rest))


def _header_row(grid: CellGrid, widths: Widths) -> int:
    """The first row, unless it is clearly a title and a later one clearly the header."""
    rows = _sample(grid)
    after_gap = [False, *(np.diff(grid.lines[: len(rows)]) > 1)]
    candidates = list(range(min(_MOST_TITLE_ROWS, len(rows) - 1)))
    if widths in (Widths.EQUAL, Widths.NAMED):
        # A title may split into more cells than the table has.
        candidates = [at for at in candidates if not any(rows[at][max(map(len, rows[at + 1 :])) :])]
    at = next((at for at in candidates if _is_complete(rows[at], rows[at + 1 :])), 0)
    if at == 0 and after_gap[1:3] != [True, False]:
        _refuse_if(len(rows) > 2 and _is_second_header(rows, grid.starts_as_sentence), grid, 1)
        return 0
    is_first_complete, at = at == 0, at or 1
    row, rest = rows[at], rows[at + 1 :]
    data_like = _data_like(row, rest)
    if _names_numbers(row, rest):
        return at
    stands_out = not any(data_like) and _repeats(rest, len(row))
    if is_first_complete:
        is_sentence = not any(data_like) and any(" " in cell for cell in rows[0])
        _refuse_if(stands_out or is_sentence, grid, at)
        return 0
    titles = all(sum(map(bool, above)) == 1 or above[0].startswith("#") for above in rows[:at])
    mostly_new = len(data_like) > 2 and 2 * sum(data_like) < len(data_like)
    is_wider = len(rows[0]) < len(row)
    if (titles and (is_wider or mostly_new)) or (stands_out and (titles or is_wider)):
        return at
    if after_gap[at] and not any(data_like):
        return at
    _refuse_if((not rows[0][-1] or len(rows[0]) != len(row)) and not any(data_like), grid, at)
    return 0


def _is_second_header(rows: list[list[str]], starts_as_sentence: bool) -> bool:
    """Whether the second row has only names, and stands out so that the first may be a title."""
    first, row, *rest = rows
    if not all(map(_NAME.fullmatch, row)) or any(_data_like(row, rest)):
        return False
    if len(rows) <= _CLOSED_FROM_ROWS:  # So few rows show little, so the first one has to.
        return starts_as_sentence or any(map(_YEAR.search, first[1:]))
    numeric = [_are_numbers(_below(rest, index)) for index in range(len(row))]
    # Above nothing but numbers, words are units.
    if any(numeric):
        return not all(numeric) and _repeats([cells[-1:] for cells in rest], 1)
    if not all(map(_NAME.fullmatch, filter(None, first))):
        return _repeats(rest, len(row))
    varied = [at for at in range(len(row)) if not _is_closed(rest, at)]
    is_named = varied == [0] and len(_below(rest, 0)) == len(rest)
    return len(rest) + len(row) > _CLOSED_FROM_ROWS + 2 and (is_named or not varied)


def _refuse_if(is_rival: bool, grid: CellGrid, row: int) -> None:
    if is_rival:
        first, rival = grid.lines[0], grid.lines[row]
        advice = f"give --header {first} or --header {rival}"
        raise InputError(f"this line or line {rival} may be the header; {advice}", line=int(first))


def _is_complete(row: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a cell above each column that most rows fill. Row names may go without."""
    used = np.bincount([index for cells in rest for index, cell in enumerate(cells) if cell])
    needed = np.flatnonzero(2 * used > len(rest)).tolist()
    if len(needed) > 1 and 10 * len(_below(rest, needed[0])) >= 9 * len(rest):
        del needed[0]
    return all(index < len(row) and row[index] for index in needed)


def _repeats(rows: list[list[str]], width: int) -> bool:
    """Whether values recur in every column, so that a row of new ones stands out."""
    return all(len(_below(rows, index)) < len(rows) for index in range(width))


def _differs_by_empty_cells(body: CellGrid, names: list[str]) -> bool:
    """Whether only the header, or every row but the header, ends in spare separators."""
    width = int(body.widths[0])
    return (
        bool((body.widths == width).all())
        and not any(names[width:])
        and not any(body.column_codes(index).any() for index in range(len(names), width))
    )


def _without_repeated_header(body: CellGrid, grid: CellGrid, top: int) -> CellGrid:
    """Files that were joined end to end have a header each. Its names are not values, too."""
    header = grid.codes[grid.starts[top] :][: grid.widths[top]]
    repeats = np.full(len(body), len(header) > 1)
    for index, code in enumerate(header):
        if not repeats.any():
            return body
        repeats &= body.column_codes(index) == code
    rest, names = body.rows(~repeats), set(grid.cells(top)) - {""}
    if not repeats.any() or repeats.all() or any(names.intersection(row) for row in _sample(rest)):
        return body
    return rest


def _without_footnotes(body: CellGrid, width: int, notes: list[str]) -> CellGrid:
    """Below an empty row at the end, lines that each have only one cell, with a new text."""
    gaps = np.flatnonzero(np.diff(body.lines) > 1) + 1
    for start in gaps[gaps >= len(body) - _MOST_TITLE_ROWS].tolist() if width > 2 else ():
        rows = [list(filter(None, body.cells(row))) for row in range(start, len(body))]
        if all(len(cells) == 1 and not loose_number(cells[0]) for cells in rows):
            table = body.rows(slice(start))
            if not any(cell in other for other in _sample(table) for (cell,) in rows):
                notes.append(f"the lines from {body.lines[start]} on are set aside as footnotes")
                return table
    return body


def _without_summaries(body: CellGrid, notes: list[str]) -> CellGrid:
    for row, kind, is_summary in ((0, "units", _is_units), (-1, "totals", _is_totals)):
        rest = body.rows(slice(1, None) if row == 0 else slice(-1))
        if len(rest) > 1 and is_summary(cells := body.cells(row), rest):
            shown = excerpt(", ".join(cells))
            notes.append(f"line {body.lines[row]}, {shown}, is set aside as a row of {kind}")
            body = rest
    return body


def _is_units(row: list[str], rest: CellGrid) -> bool:
    """Words above the columns of numbers, and nothing above the others."""
    if any(loose_number(cell) or means_no_number(cell) or cell.lower() == "none" for cell in row):
        return False
    if any(map(_ALLOWED_VALUES.search, row)):
        return False
    sample = _sample(rest)
    words = (cell for cell in row if cell)
    above_numbers = all(_are_numbers(_below(sample, at)) for at, cell in enumerate(row) if cell)
    return above_numbers and not any(cell in other for cell in words for other in sample)


def _is_totals(row: list[str], rest: CellGrid) -> bool:
    """The word "Total", and otherwise only numbers, of which one is its column's sum."""
    (first, label), *others = [(index, cell) for index, cell in enumerate(row) if cell]
    if not _TOTAL.fullmatch(label) or label in rest.column(first, "").values:
        return False
    if not all(loose_number(cell) or cell.startswith("=") for _, cell in others):
        return False
    if len(others) + 1 < len(row) and not row[-1]:
        return True
    for index, cell in others:
        _, values, codes = rest.column(index, "")
        total = np.array([as_number(value) or 0.0 for value in values])[codes].sum()
        if abs(total) > 1 and math.isclose(total, as_number(cell) or 0.0, rel_tol=1e-3):
            return True
    return False
