"""Finding the table among a file's rows: below any title, and without units or totals."""

import math
import re

import numpy as np

from exactree.formats.grid import Grid
from exactree.formats.numerals import loose_number
from exactree.formats.sheet import Sheet
from exactree.formats.text import excerpt
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.values import MISSING, as_number

_MOST_TITLE_ROWS = 30
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 100_000
# The line under the header of a Markdown table.
_RULED = re.compile(r":?-{3,}:?")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def find_table(grid: Grid, header: int | None, *, ragged: bool = False) -> Sheet:
    """`header` is its line, or 0 for none. `ragged` rows leave out their last empty cells."""
    if not len(grid):
        raise InputError("the file is empty")
    notes: list[str] = []
    if header == 0:
        body, line = grid, None
        names = [f"f{index + 1}" for index in range(grid.widths.max())]
        if not ragged:
            grid.require_width(grid.widths[0], "the first row")
    else:
        top = _header_row(grid) if header is None else _row_at(grid, header)
        body, line, names = grid.rows(slice(top + 1, None)), int(grid.lines[top]), grid.cells(top)
        if top:
            notes.append(f"the header is line {line}, and the lines above it are set aside")
        if len(body) and all(map(_RULED.fullmatch, filter(None, body.cells(0)))):
            body = body.rows(slice(1, None))
        if not len(body):
            raise InputError("the table has a header but no rows", line=line)
        if ragged or _differs_by_empty_cells(body, names):
            names += [""] * (body.widths.max() - len(names))
        else:
            body.require_width(len(names), "the header")
        limits.require_at_most(len(body) * len(names), limits.MAX_CELLS, "cells")
        unrepeated = _without_repeated_header(body, grid, top)
        if header is None and _is_data(names, _sample(unrepeated)):
            advice = f"give --header 0 if there is no header, or --header {line} if this is it"
            raise InputError(f"the first row looks like data; {advice}", line=line)
        if len(unrepeated) < len(body):
            notes.append("rows that repeat the header are set aside")
        body = _without_summaries(unrepeated, notes)
    columns = [body.column(index, name) for index, name in enumerate(names)]
    return Sheet.of(columns, body.lines, header_line=line, notes=notes)


def _row_at(grid: Grid, line: int) -> int:
    if not len(found := np.flatnonzero(grid.lines == line)):
        raise InputError(f"--header names line {line}, where no row starts")
    return int(found[0])


def _sample(grid: Grid) -> list[list[str]]:
    rows = min(len(grid), _SAMPLE_ROWS, 2 + _SAMPLE_CELLS // int(grid.widths.max(initial=1)))
    return [grid.cells(row) for row in range(rows)]


def _below(rows: list[list[str]], index: int) -> set[str]:
    return {row[index] for row in rows if index < len(row)} - {"", MISSING}


def _are_numbers(cells: set[str]) -> bool:
    return bool(cells) and all(loose_number(cell) for cell in cells)


def _data_like(row: list[str], rest: list[list[str]]) -> list[bool]:
    """For each filled cell, whether it could be one more value of the column below it."""
    columns = ((cell, _below(rest, index)) for index, cell in enumerate(row) if cell)
    return [
        cell in below or cell == MISSING or (loose_number(cell) and _are_numbers(below))
        for cell, below in columns
    ]


def _is_data(row: list[str], rest: list[list[str]]) -> bool:
    filled = [cell for cell in row if cell]
    numbered = any(filled == [str(n + first) for n in range(len(filled))] for first in (0, 1))
    return not numbered and all(_data_like(row, rest))


def _names_numbers(row: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a word above a column of numbers, and nothing that looks like data."""
    above_numbers = (cell and _are_numbers(_below(rest, at)) for at, cell in enumerate(row))
    return len(rest) > 1 and any(above_numbers) and not any(_data_like(row, rest))


def _header_row(grid: Grid) -> int:
    """The first row, unless it is clearly a title and a later one clearly the header."""
    rows = _sample(grid)
    filled = [[index for index, cell in enumerate(row) if cell] for row in rows]
    for at, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        rest = rows[at + 1 :]
        # One stray cell does not make a column, and row names often have no header.
        used = np.bincount([index for cells in filled[at + 1 :] for index in cells])
        needed = set(np.flatnonzero(2 * used > len(rest)).tolist())
        if len(needed) > 1 and 10 * len(_below(rest, min(needed))) >= 9 * len(rest):
            needed.remove(min(needed))
        if not needed <= set(filled[at]):
            continue
        after_gap = grid.lines[at] > grid.lines[at - 1] + 1
        if at == 0:
            if (
                grid.lines[1] > grid.lines[0] + 1
                and _is_only_gap(grid)
                and _names_numbers(rest[0], rest[1:])
            ):
                return 1
            return 0
        titles = all(len(filled[up]) == 1 or rows[up][0].startswith("#") for up in range(at))
        if titles and (len(rows[0]) < len(row) or len(row) > 2):
            return at
        set_apart = after_gap or (titles and _repeats(rest, len(row)))
        if _names_numbers(row, rest) or (set_apart and not any(_data_like(row, rest))):
            return at
        break
    return 0


def _repeats(rows: list[list[str]], width: int) -> bool:
    """Whether values recur in every column, so that a row of new ones stands out."""
    return all(len(_below(rows, index)) < len(rows) for index in range(width))


def _is_only_gap(grid: Grid) -> bool:
    return len(grid) > 2 and bool(grid.lines[2] == grid.lines[1] + 1)


def _differs_by_empty_cells(body: Grid, names: list[str]) -> bool:
    """Whether only the header, or every row but the header, ends in spare separators."""
    width = int(body.widths[0])
    return (
        bool((body.widths == width).all())
        and not any(names[width:])
        and not any(body.column_codes(index).any() for index in range(len(names), width))
    )


def _without_repeated_header(body: Grid, grid: Grid, top: int) -> Grid:
    """Files that were joined end to end have a header each."""
    header = grid.codes[grid.starts[top] :][: grid.widths[top]]
    repeats = np.full(len(body), len(header) > 1)
    for index, code in enumerate(header):
        if not repeats.any():
            return body
        repeats &= body.column_codes(index) == code
    return body if repeats.all() else body.rows(~repeats)


def _without_summaries(body: Grid, notes: list[str]) -> Grid:
    for row, kind, is_summary in ((0, "units", _is_units), (-1, "totals", _is_totals)):
        rest = body.rows(slice(1, None) if row == 0 else slice(-1))
        if len(rest) > 1 and is_summary(cells := body.cells(row), rest):
            shown = excerpt(", ".join(cells))
            notes.append(f"line {body.lines[row]}, {shown}, is set aside as a row of {kind}")
            body = rest
    return body


def _is_units(row: list[str], rest: Grid) -> bool:
    """Words above the columns of numbers, and nothing above the others."""
    if any(map(loose_number, row)) or MISSING in row:
        return False
    sample = _sample(rest)
    words = (cell for cell in row if cell)
    above_numbers = all(_are_numbers(_below(sample, at)) for at, cell in enumerate(row) if cell)
    return above_numbers and not any(cell in other for cell in words for other in sample)


def _is_totals(row: list[str], rest: Grid) -> bool:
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
