"""Reading a problem from a file of any supported format, or from a table in memory."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from exactree.formats import delimited
from exactree.formats.frames import frame_sheet
from exactree.formats.grid import collect
from exactree.formats.layout import find_table
from exactree.formats.options import DecimalMark, Names, Options, ReadAs, as_names
from exactree.formats.tables import sheet_table
from exactree.formats.text import decode, located, read_bytes
from exactree_models.errors import InputError, choose
from exactree_models.table import Table

if TYPE_CHECKING:
    from exactree.problems import Problem


def read(
    source: Any,
    *,
    decision: str | int | None = None,
    ignore: Names = (),
    keep: Names = (),
    numeric: Names = (),
    categorical: Names = (),
    conflicts: str | None = None,
    weights: str | None = None,
    k: int | None = None,
    read_as: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> "Problem":
    """The table or rule system in a file, a DataFrame, a 2-D array or a list of rows.

    `decision` names the decision column, a DMN decision or a PLA output. `ignore` leaves columns
    out, and `keep` keeps one that seems only to name the rows. `numeric` and `categorical` fix
    columns' kinds. `conflicts` is what equal rows with different decisions answer: "set",
    "majority", "any" or "error". `weights` names a column of priors. `k` gives the undeclared
    features of rules the values 0 to k - 1. `read_as` is "table", "rules" or "truth-table".
    `header` is the header's line, or 0 if there is none. `sheet` names a workbook's sheet.
    `decimal` is "point" or "comma".
    """
    options = Options(
        None if decision is None else str(decision),
        as_names(ignore),
        as_names(keep),
        as_names(numeric),
        as_names(categorical),
        conflicts,
        weights,
        k,
        None if read_as is None else choose(ReadAs, read_as, "way to read called"),
        header,
        sheet,
        None if decimal is None else choose(DecimalMark, decimal, "decimal mark called"),
    )
    if not isinstance(source, str | os.PathLike):
        return sheet_table(frame_sheet(source), options, {})
    with located(source):
        text = decode(read_bytes(source))
        if str(source).endswith(".rules"):
            from exactree.formats.rules import parse_rules

            return parse_rules(text, k)
        separator = delimited.find_separator(text)
        grid = collect(
            delimited.records(text, separator), lambda cell: delimited.unprotected(cell.strip())
        )
        found = find_table(grid, header)
        found.comma_separated = separator == ","
        return sheet_table(found, options, {"file": str(source), "format": "csv"})


def as_problem(
    source: Any, task: Any = None, costs: Mapping[str, object] | None = None
) -> "Problem":
    """A problem as it is, or whatever `read` takes, with a task and prices if they are given."""
    from exactree_models.rules import RuleSystem

    problem = source if isinstance(source, Table | RuleSystem) else read(source)
    if task is not None:
        if isinstance(problem, Table):
            raise InputError("a task applies to rules, and this is a table; see --as rules")
        problem = problem.with_task(task)
    return problem.priced(costs) if costs else problem
