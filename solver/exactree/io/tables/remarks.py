"""The rows below a header that are no data: that header again, units, totals and footnotes."""

import math
import re

import numpy as np

from exactree.io.tables.grid import MOST_OUTER_ROWS, CellGrid, cells_below
from exactree.io.tables.numerals import are_numbers, loose_number
from exactree.io.text import excerpt
from exactree_models.values import as_number, means_no_number

# Under the header of a rule table, these give a domain and no unit.
_ALLOWED_VALUES = re.compile(r"\d\s*(,|;|\.\.)\s*-?\d|^[<>]|^integer$")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def without_repeated_header(body: CellGrid, grid: CellGrid, top: int) -> CellGrid:
    """Files that were joined end to end have a header each. Its names are not values, too."""
    header = grid.codes[grid.starts[top] :][: grid.widths[top]]
    repeats = np.full(len(body), len(header) > 1)
    for index, code in enumerate(header):
        if not repeats.any():
            return body
        repeats &= body.column_codes(index) == code
    rest, names = body.rows(~repeats), set(grid.cells(top)) - {""}
    if not repeats.any() or repeats.all() or any(names.intersection(row) for row in rest.sample()):
        return body
    return rest


def without_footnotes(body: CellGrid, width: int, notes: list[str]) -> CellGrid:
    """Below an empty row at the end, lines that each have only one cell, with a new text."""
    gaps = np.flatnonzero(np.diff(body.lines) > 1) + 1
    for start in gaps[gaps >= len(body) - MOST_OUTER_ROWS].tolist() if width > 2 else ():
        rows = [list(filter(None, body.cells(row))) for row in range(start, len(body))]
        if all(len(cells) == 1 and not loose_number(cells[0]) for cells in rows):
            table = body.rows(slice(start))
            if not any(cell in other for other in table.sample() for (cell,) in rows):
                notes.append(f"the lines from {body.lines[start]} on are set aside as footnotes")
                return table
    return body


def without_units_and_totals(body: CellGrid, notes: list[str]) -> CellGrid:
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
    sample = rest.sample()
    words = (cell for cell in row if cell)
    above_numbers = all(are_numbers(cells_below(sample, at)) for at, cell in enumerate(row) if cell)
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
