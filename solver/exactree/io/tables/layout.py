"""Finding the table among a file's rows, without any title, units, totals or footnotes."""

import re
from dataclasses import replace
from itertools import zip_longest

from exactree.io.tables import delimited, orange
from exactree.io.tables.grid import CellGrid, collect
from exactree.io.tables.headers import Widths, find_header, is_data
from exactree.io.tables.remarks import (
    without_footnotes,
    without_repeated_header,
    without_units_and_totals,
)
from exactree.io.tables.sheet import Sheet
from exactree.io.text import HEAD_CHARACTERS
from exactree_models import limits
from exactree_models.errors import InputError

# The line under the header of a Markdown table.
_RULED = re.compile(r":?-{3,}:?")


def delimited_sheet(text: str, header: int | None, *, is_tab: bool, keep_empty: bool) -> Sheet:
    """The table in CSV or TSV. `is_tab` says that the file has Orange's suffix."""
    separator = delimited.find_separator(text)
    grid = collect(delimited.records(text, separator), delimited.cell_text)
    grid = replace(grid, starts_as_sentence=delimited.starts_as_sentence(text, separator))
    if is_tab and separator == "\t":
        widths = Widths.PADDED
    elif separator.isspace() or '\n"' in text[:HEAD_CHARACTERS]:
        widths = Widths.NAMED
    else:
        widths = Widths.EQUAL
    sheet = find_table(grid, header, widths, is_tab=is_tab, keep_empty=keep_empty)
    sheet.separator = separator
    return sheet


def find_table(
    grid: CellGrid, header: int | None, widths: Widths, *, is_tab: bool = False, keep_empty: bool
) -> Sheet:
    """`header` is its line, or 0 for none. With `keep_empty`, every row below it stays."""
    if not len(grid):
        raise InputError("the file is empty")
    if header == 0:
        return _headless_table(grid, widths, keep_empty)
    declared, line, rows = orange.split_header(grid, is_tab)
    if not declared or header not in (None, line):
        return _headed_table(grid, header, widths, keep_empty)
    widths = widths if widths is Widths.RAGGED else Widths.PADDED
    sheet = _headed_table(rows, line, widths, keep_empty)
    orange.declare(sheet, declared)
    return sheet


def _headless_table(grid: CellGrid, widths: Widths, keep_empty: bool) -> Sheet:
    names = _numbered_names(grid)
    if widths is not Widths.RAGGED:
        grid.require_width(grid.widths[0], "the first row")
    body = grid.with_empty_rows(0, len(names)) if keep_empty else grid
    return Sheet.of(body.columns(names), body.lines, is_headless=True)


def _headed_table(grid: CellGrid, header: int | None, widths: Widths, keep_empty: bool) -> Sheet:
    top, names = find_header(grid, widths, header)
    body, line = grid.rows(slice(top + 1, None)), int(grid.lines[top])
    notes = [f"the header is line {line}, and the lines above it are set aside"] if top else []
    groups = _groups(grid.cells(top - 1), names) if top else {}
    if len(body) and all(map(_RULED.fullmatch, filter(None, body.cells(0)))):
        body = body.rows(slice(1, None))
    if len(body):
        names = _fitted(names, body, widths)
        limits.require_at_most(len(body) * len(names), limits.MAX_CELLS, "cells")
        rows = without_repeated_header(body, grid, top)
        if header is None and is_data(names, rows.sample()):
            advice = f"give --header 0 if there is no header, or --header {line} if this is it"
            raise InputError(f"the first row looks like data; {advice}", line=line)
        if not keep_empty:
            notes += ["rows that repeat the header are set aside"] * (len(rows) < len(body))
            body = without_units_and_totals(without_footnotes(rows, len(names), notes), notes)
    if keep_empty:
        body = body.with_empty_rows(line, len(names))
    if not len(body):
        raise InputError("the table has a header but no rows", line=line)
    return Sheet.of(body.columns(names), body.lines, header_line=line, notes=notes, groups=groups)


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


def _differs_by_empty_cells(body: CellGrid, names: list[str]) -> bool:
    """Whether only the header, or every row but the header, ends in spare separators."""
    width = int(body.widths[0])
    return (
        bool((body.widths == width).all())
        and not any(names[width:])
        and not any(body.column_codes(index).any() for index in range(len(names), width))
    )
