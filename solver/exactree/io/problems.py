"""Reading a problem from a file of any supported format, or from a table in memory."""

import os
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from exactree.io.formats import Format, recognize
from exactree.io.options import (
    Names,
    Options,
    ReadAs,
    as_names,
    decimal_mark,
    find_name,
    way_to_read,
)
from exactree.io.rules.policy_column import hit_policy_of
from exactree.io.tables import delimited, orange
from exactree.io.tables.columns import row_weights, sheet_table, with_plain_numbers
from exactree.io.tables.frames import frame_sheet
from exactree.io.tables.grid import Grid, collect
from exactree.io.tables.layout import Widths, find_table
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import decode, find_encoding, located, read_bytes
from exactree_models.errors import InputError
from exactree_models.table import Table

if TYPE_CHECKING:
    from exactree.api.models import RuleSystem
    from exactree_models.problems import Problem

_HEAD_CHARACTERS = 100_000
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
# Text that was copied from Markdown with its code fence.
_FENCED = re.compile(r"\s*+```[\w-]*+[ \t]*+\n")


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
    encoding: str | None = None,
    samples: Any = None,
) -> "Problem":
    """The table or rule system in a file, a DataFrame, a 2-D array or a list of rows.

    `decision` names the decision column, a DMN decision or a PLA output. `ignore` leaves columns
    out, and `keep` keeps one that seems only to name the rows. `numeric` and `categorical` fix
    columns' kinds. `conflicts` is what equal rows with different decisions answer: "set",
    "majority", "any" or "error". `weights` names a column of priors. `k` gives the undeclared
    features of rules the values 0 to k - 1. `read_as` is "table", "rules" or "truth-table".
    `header` is the header's line, or 0 if there is none. `sheet` names a workbook's sheet.
    `decimal` is "point" or "comma". `encoding` names a text file's encoding. `samples` is a table
    of inputs over which the averages of a rule system are taken, and `weights` then names one of
    its columns.
    """
    options = Options(
        None if decision is None else str(decision),
        as_names(ignore),
        as_names(keep),
        as_names(numeric),
        as_names(categorical),
        conflicts,
        weights if samples is None else None,
        k,
        way_to_read(read_as),
        header,
        sheet,
        decimal_mark(decimal),
        encoding,
    )
    with located(_file(source)):
        content, reading = _open(source, options)
        if isinstance(content, Sheet):
            problem = _from_sheet(content, options, reading)
        else:
            problem = _rule_system(content, options, reading)
        if samples is None:
            return problem
        if isinstance(problem, Table):
            raise InputError("--samples applies to rules; a table's own rows are its samples")
    return _weighted(problem, samples, weights)


def read_sheet(
    source: Any,
    *,
    numeric: Collection[str] = (),
    header: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    keep_empty: bool = True,
) -> Sheet:
    """Every column and row of a table. The columns named in `numeric` must hold numbers."""
    mark = decimal_mark(decimal)
    options = Options(
        header=header, sheet=sheet, decimal=mark, encoding=encoding, keep_empty=keep_empty
    )
    with located(_file(source)):
        content, reading = _open(source, options)
        if not isinstance(content, Sheet):
            raise InputError(f"a table is needed, and this file's format is {reading['format']}")
        # A name in another letter case counts only where the name itself is not there.
        alike = {name.casefold() for name in numeric if name not in content.columns}
        wanted = {
            name: True for name in content.columns if name in numeric or name.casefold() in alike
        }
        columns = [content.columns[name] for name in wanted]
        plain = with_plain_numbers(columns, wanted, content, options.decimal)
    content.columns |= {column.name: column for column in plain}
    return content


def _file(source: Any) -> str | None:
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


def _open(source: Any, options: Options) -> tuple[Sheet | str, dict[str, str]]:
    """A table's columns or the text of rules, and what there is to say about the file."""
    if (file := _file(source)) is None:
        options.refuse("a table in memory", "header", "sheet", "encoding")
        return frame_sheet(source, options.keep_empty), {}
    data = read_bytes(file)
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this is an old or an encrypted workbook; save it as xlsx or CSV")
    if data.startswith(_ZIP_MAGIC):
        from exactree.io.tables.xlsx import workbook_grid

        options.refuse("a workbook", "encoding")
        title, grid = workbook_grid(data, options.sheet)
        reading = {"file": file, "format": "xlsx", "sheet": title}
        return _grid_sheet(grid, Widths.RAGGED, options), reading
    options.refuse("a file that is no workbook", "sheet")
    encoding = options.encoding or find_encoding(data)
    text = decode(data, encoding)
    del data
    if fenced := _FENCED.match(text):
        text = "\n" * fenced[0].count("\n") + text[fenced.end() :].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise InputError("the file is empty")
    kind = recognize(file, text)
    reading = {"file": file, "format": kind.value}
    if not text.isascii() and not encoding.lower().startswith("utf"):
        reading["encoding"] = encoding
    if kind in (Format.CSV, Format.ORANGE):
        return _delimited_sheet(text, kind, options), reading
    if kind in (Format.ARFF, Format.RSES, Format.RSESLIB):
        from exactree.io.tables import arff, rses

        options.refuse("a file that declares its attributes", "header")
        parsers = {
            Format.ARFF: arff.arff_sheet,
            Format.RSES: rses.rses_sheet,
            Format.RSESLIB: rses.rseslib_sheet,
        }
        return parsers[kind](text), reading
    return text, reading


def _delimited_sheet(text: str, kind: Format, options: Options) -> Sheet:
    separator = delimited.find_separator(text)
    grid = collect(delimited.records(text, separator), delimited.cell_text)
    is_tab = kind is Format.ORANGE
    is_quoted = '\n"' in text[:_HEAD_CHARACTERS]
    if is_tab and separator == "\t":
        widths = Widths.PADDED
    else:
        widths = Widths.NAMED if separator.isspace() or is_quoted else Widths.EQUAL
    sheet = _grid_sheet(grid, widths, options, is_tab)
    sheet.comma_separated = separator == ","
    return sheet


def _grid_sheet(grid: Grid, widths: Widths, options: Options, is_tab: bool = False) -> Sheet:
    declared, line, rows = orange.split_header(grid, is_tab)
    if not declared or options.header not in (None, line):
        return find_table(grid, options.header, widths, options.keep_empty)
    widths = widths if widths is Widths.RAGGED else Widths.PADDED
    sheet = find_table(rows, line, widths, options.keep_empty)
    orange.declare(sheet, declared)
    return sheet


def _require_columns(sheet: Sheet) -> None:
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


def _from_sheet(sheet: Sheet, options: Options, reading: Mapping[str, object]) -> "Problem":
    _require_columns(sheet)
    if "encoding" in reading and options.encoding is None:
        sheet.notes.append(f"the text is read as {reading['encoding']}; --encoding names another")
    if options.read_as is ReadAs.RULES or (options.read_as is None and hit_policy_of(sheet)):
        from exactree.io.rules.rule_tables import sheet_rules

        return sheet_rules(sheet, options, reading)
    if options.read_as is ReadAs.TRUTH_TABLE:
        from exactree.io.rules.logic_functions import sheet_truth_table

        return sheet_truth_table(sheet, options, reading)
    return sheet_table(sheet, options, reading)


def _rule_system(text: str, options: Options, reading: Mapping[str, str]) -> "RuleSystem":
    kind = Format(reading["format"])
    if options.read_as is ReadAs.TABLE:
        options.refuse(f"rules, and this file's format is {kind}", "read_as")
    if kind is Format.RULES:
        from exactree.io.rules.rule_files import parse_rules

        options.allow_only("a .rules file", "k", "read_as")
        system = parse_rules(text, options.k)
        system.reading.update(reading)
        return system
    if kind is Format.DMN:
        from exactree.io.rules.dmn import parse_dmn

        return parse_dmn(text, options, reading)
    from exactree.io.rules import logic_functions, rule_lists

    parsers = {
        Format.PLA: logic_functions.parse_pla,
        Format.TRUTH_TABLE: logic_functions.parse_truth_table,
        Format.JRIP: rule_lists.parse_jrip,
        Format.WITTGENSTEIN: rule_lists.parse_wittgenstein,
    }
    return parsers[kind](text, options, reading)


def _weighted(system: "RuleSystem", samples: Any, weights: str | None) -> "RuleSystem":
    numbers = [feature.name for feature in system.features if feature.is_number]
    sheet = read_sheet(
        samples, numeric=[*numbers, weights] if weights else numbers, keep_empty=False
    )
    with located(_file(samples)):
        columns = [sheet.columns[find_name(name, sheet.columns)] for name in system.positions]
        for feature, column in zip(system.features, columns, strict=True):
            sheet.check_values(column, feature.code)
        cells = zip(*(cells_of(column) for column in columns), strict=True)
        rows = (dict(zip(system.positions, row, strict=True)) for row in cells)
        priors = sheet.columns[find_name(weights, sheet.columns)] if weights else None
        return system.weighted(rows, priors and row_weights(priors, sheet))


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
