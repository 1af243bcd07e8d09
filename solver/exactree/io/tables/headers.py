"""Which of a file's first rows is the header: the one that stands out from the rows below it."""

import re
from collections import Counter
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from exactree.io.tables.grid import MOST_OUTER_ROWS, CellGrid, cells_below
from exactree.io.tables.numerals import are_numbers, loose_number
from exactree.io.tables.roles import is_counter
from exactree_models.errors import InputError
from exactree_models.values import MISSING, as_number, means_no_number

_NAME = re.compile(r"[^\W\d][\w .()/%?-]*")
_YEAR = re.compile(r"^(19|20)\d\d\b")
# From this many rows on, a column in which every value recurs is unlikely to have another.
_CLOSED_FROM_ROWS = 4


class Widths(Enum):
    """How the rows may differ in width from the header."""

    EQUAL = auto()
    #: R writes no header cell above the rows' names.
    NAMED = auto()
    #: Orange fills up short rows.
    PADDED = auto()
    #: In a workbook, any row ends at its last filled cell.
    RAGGED = auto()


def find_header(grid: CellGrid, widths: Widths, given: int | None) -> tuple[int, list[str]]:
    """The header's row, and its names. `given` is its line, where the user says."""
    short = _header_without_row_names(grid, widths, given)
    if given is not None:
        top = _row_at(grid, given)
    else:
        top = _header_row(grid, widths) if short is None else short
        _refuse_mostly_titles(grid, top)
    return top, ["", *grid.cells(top)] if top == short else grid.cells(top)


def _header_without_row_names(grid: CellGrid, widths: Widths, given: int | None) -> int | None:
    """The row that is one cell narrower than all below it, if those start with their names."""
    narrower = np.flatnonzero(grid.widths != grid.widths[-1])
    if widths is Widths.RAGGED or not len(narrower):
        return None
    top = int(narrower[-1])
    if top > MOST_OUTER_ROWS or not 1 < grid.widths[top] == grid.widths[-1] - 1:
        return None
    body = grid.rows(slice(top + 1, None))
    names, (first, *rest) = body.column(0, ""), body.sample()
    if len(names.values) < len(body) or not body.column_codes(len(first) - 1).any():
        return None
    if widths is Widths.EQUAL:
        return top if first[0] == "1" and is_counter(names) else None
    # Unless the next row is data, that may be the header and the narrow one a title.
    starts_with_data = all(map(str.isdigit, names.values)) or any(_data_like(first, rest))
    return top if starts_with_data or given == grid.lines[top] else None


def _header_row(grid: CellGrid, widths: Widths) -> int:
    """The first row, unless it is clearly a title and a later one clearly the header."""
    rows = grid.sample()
    after_gap = [False, *(np.diff(grid.lines[: len(rows)]) > 1)]
    candidates = list(range(min(MOST_OUTER_ROWS, len(rows) - 1)))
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
    numeric = [are_numbers(cells_below(rest, index)) for index in range(len(row))]
    # Above nothing but numbers, words are units.
    if any(numeric):
        return not all(numeric) and _repeats([cells[-1:] for cells in rest], 1)
    if not all(map(_NAME.fullmatch, filter(None, first))):
        return _repeats(rest, len(row))
    varied = [at for at in range(len(row)) if not _is_closed(rest, at)]
    is_named = varied == [0] and len(cells_below(rest, 0)) == len(rest)
    return len(rest) + len(row) > _CLOSED_FROM_ROWS + 2 and (is_named or not varied)


def _refuse_if(is_rival: bool, grid: CellGrid, row: int) -> None:
    if is_rival:
        first, rival = grid.lines[0], grid.lines[row]
        advice = f"give --header {first} or --header {rival}"
        raise InputError(f"this line or line {rival} may be the header; {advice}", line=int(first))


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


def is_data(row: list[str], rest: list[list[str]]) -> bool:
    """Whether more of its cells fit the columns below them than stand out from those."""
    filled = {index: cell for index, cell in enumerate(row) if cell}
    cells = list(filled.values())
    if any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1)):
        return False
    fits = dict(zip(filled, _data_like(row, rest), strict=True))
    new = [index for index in filled if not fits[index]]
    if not new or any(are_numbers(cells_below(rest, index)) for index in new):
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
    below = (cell for index in years for cell in cells_below(rest, index))
    return (
        is_rising and all(map(_YEAR.fullmatch, years.values())) and not any(map(_YEAR.match, below))
    )


def _names_numbers(row: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a word above a column of numbers, and nothing that looks like data."""
    above_numbers = (cell and are_numbers(cells_below(rest, at)) for at, cell in enumerate(row))
    return len(rest) > 1 and any(above_numbers) and not any(_data_like(row, rest))


def _is_complete(row: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a cell above each column that most rows fill. Row names may go without."""
    used = np.bincount([index for cells in rest for index, cell in enumerate(cells) if cell])
    needed = np.flatnonzero(2 * used > len(rest)).tolist()
    if len(needed) > 1 and 10 * len(cells_below(rest, needed[0])) >= 9 * len(rest):
        del needed[0]
    return all(index < len(row) and row[index] for index in needed)


def _data_like(row: list[str], rest: list[list[str]]) -> list[bool]:
    """For each filled cell, whether it could be one more value of the column below it."""
    columns = ((cell, cells_below(rest, index)) for index, cell in enumerate(row) if cell)
    return [
        cell in below or cell == MISSING or (_may_be_number(cell) and are_numbers(below))
        for cell, below in columns
    ]


def _may_be_number(cell: str) -> bool:
    # Na is sodium.
    return loose_number(cell) or (means_no_number(cell) and cell != "Na")


def _is_closed(rows: list[list[str]], index: int) -> bool:
    counts = Counter(row[index] for row in rows if index < len(row))
    return len(rows) >= _CLOSED_FROM_ROWS and min(counts.values(), default=0) > 1


def _repeats(rows: list[list[str]], width: int) -> bool:
    """Whether values recur in every column, so that a row of new ones stands out."""
    return all(len(cells_below(rows, index)) < len(rows) for index in range(width))
