"""Reading a problem from a file of any supported format, or from a table in memory."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from exactree.io.arguments import Precedences, PriceList, ProblemLike, SetupList
from exactree.io.files import Location
from exactree.io.formats import Format, recognize
from exactree.io.options import (
    FileLayout,
    ReadAs,
    ReadOptions,
    allow_only,
    checked,
    decimal_mark,
    find_name,
    refuse,
)
from exactree.io.preparations import read_preparations
from exactree.io.rules.policy_column import hit_policy_of
from exactree.io.tables import delimited, orange
from exactree.io.tables.columns import row_weights, sheet_table, with_plain_numbers
from exactree.io.tables.grid import CellGrid, collect
from exactree.io.tables.layout import Widths, find_table, refuse_prose, require_columns
from exactree.io.tables.sheet import Sheet, cells_of, frame_sheet
from exactree.io.text import decode, find_encoding, located, read_bytes
from exactree_models.compositions import DecisionModel
from exactree_models.errors import InputError
from exactree_models.frames import Data
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike

_HEAD_CHARACTERS = 100_000
_ORDER_IN_RULES = "rules; a .rules file declares `feature risk: low < medium < high`"
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
# Text that was copied from Markdown with its code fence.
_FENCED = re.compile(r"\s*+```[\w-]*+[ \t]*+\n")


def as_problem(
    source: ProblemLike,
    task: TaskLike | None = None,
    costs: PriceList | None = None,
    extended: bool = False,
) -> Problem:
    """As `as_problem_or_key`, for what knows neither keys nor prerequisites and setups."""
    problem = as_problem_or_key(source, task, costs, extended)
    if problem.preparations:
        raise InputError("before and setup apply only to solve, pareto, worth, ask and verify")
    return expanded(problem)


def expanded(problem: Problem | Key) -> Problem:
    """For what needs the inputs of a key listed as a table."""
    return problem.expanded() if isinstance(problem, Key) else problem


def as_problem_or_key(
    source: ProblemLike,
    task: TaskLike | None = None,
    costs: PriceList | None = None,
    extended: bool = False,
    before: Precedences | None = None,
    setup: SetupList | None = None,
) -> Problem | Key:
    """A problem as it is, or whatever `read` takes, with the options that are given."""
    problem = source if isinstance(source, Problem | Key) else read_problem(source, {})
    kind = "key" if isinstance(problem, Key) else "table"
    if extended:
        if not isinstance(problem, RuleSystem):
            raise InputError(f"--extended applies to rules; a {kind}'s inputs are only its rows")
        problem = problem.extended()
    if task is not None:
        if not isinstance(problem, RuleSystem):
            raise InputError(f"a task applies to rules, and this is a {kind}; see --as rules")
        problem = problem.with_task(task)
    if before or setup:
        problem = problem.prepared(read_preparations(problem.features, before, setup))
    return problem.priced(costs) if costs is not None else problem


def read_problem(source: Location | Data, given: ReadOptions) -> Problem | Key:
    options = checked(given)
    with located(file_of(source)):
        content, reading = _open(source, options)
    return _problem(source, content, reading, options)


def read_tables(source: Location | Data, given: ReadOptions) -> Problem | Key | DecisionModel:
    """As `read_problem`, but with no decision named, a DMN model gives all of its tables."""
    options = checked(given)
    with located(file_of(source)):
        content, reading = _open(source, options)
        if reading.get("format") == Format.DMN and "decision" not in options:
            from exactree.io.rules.dmn import parse_model

            if not options.get("given"):
                options.pop("given", None)
            if model := parse_model(str(content), options, reading):
                return model
    return _problem(source, content, reading, options)


def _problem(
    source: Location | Data, content: Sheet | str, reading: Mapping[str, str], options: ReadOptions
) -> Problem | Key:
    samples, equations = options.pop("samples", None), options.pop("given", None)
    extended = options.pop("extended", False)
    weights = None if samples is None else options.pop("weights", None)
    with located(file_of(source)):
        if isinstance(content, Sheet):
            refuse(options, "a file that is no DMN model", "alone")
            problem = _from_sheet(content, options, reading)
        else:
            problem = _from_text(content, options, reading)
        problem = as_problem_or_key(problem, extended=extended)
        if samples is not None and not isinstance(problem, RuleSystem):
            raise InputError("--samples applies to rules; a table's own rows are its samples")
    if samples is not None and isinstance(problem, RuleSystem):
        problem = _weighted(problem, samples, weights)
    return problem.restricted(equations) if equations else problem


def read_sheet(
    source: Location | Data, layout: FileLayout, numeric: Collection[str], *, keep_empty: bool
) -> Sheet:
    """Every column of a table, with the numbers of those in `numeric` in plain spelling.

    With `keep_empty` every row stays, as it must where each gets an answer.
    """
    options = checked(layout, FileLayout)
    with located(file_of(source)):
        sheet, reading = _open(source, options, keep_empty)
        if not isinstance(sheet, Sheet):
            raise InputError(f"a table is needed, and this file's format is {reading['format']}")
        # A name in another letter case counts only where the name itself is not there.
        alike = {name.casefold() for name in numeric if name not in sheet.columns}
        columns = [
            c for c in sheet.columns.values() if c.name in numeric or c.name.casefold() in alike
        ]
        plain = with_plain_numbers(columns, sheet, decimal_mark(options))
    sheet.columns |= {column.name: column for column in plain}
    return sheet


def file_of(source: object) -> str | None:
    """The source's path, unless it is in memory."""
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


def _open(
    source: Location | Data, options: ReadOptions, keep_empty: bool = False
) -> tuple[Sheet | str, dict[str, str]]:
    """A table's columns or the text of rules, and what there is to say about the file."""
    if (file := file_of(source)) is None:
        refuse(options, "a table in memory", "header", "sheet", "encoding")
        return frame_sheet(source, keep_empty, options.get("decision")), {}
    data, header = read_bytes(file), options.get("header")
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this is an old or an encrypted workbook; save it as xlsx or CSV")
    if data.startswith(_ZIP_MAGIC):
        from exactree.io.tables.xlsx import workbook_grid

        refuse(options, "a workbook", "encoding")
        title, grid = workbook_grid(data, options.get("sheet"))
        reading = {"file": file, "format": "xlsx", "sheet": title}
        return _grid_sheet(grid, Widths.RAGGED, header, keep_empty), reading
    refuse(options, "a file that is no workbook", "sheet")
    encoding = options.get("encoding") or find_encoding(data)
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
        return _delimited_sheet(text, kind is Format.ORANGE, header, keep_empty), reading
    if kind in (Format.ARFF, Format.RSES, Format.RSESLIB):
        from exactree.io.tables import arff, rses

        refuse(options, "a file that declares its attributes", "header")
        parsers = {
            Format.ARFF: arff.arff_sheet,
            Format.RSES: rses.rses_sheet,
            Format.RSESLIB: rses.rseslib_sheet,
        }
        return parsers[kind](text), reading
    return text, reading


def _delimited_sheet(text: str, is_tab: bool, header: int | None, keep_empty: bool) -> Sheet:
    separator = delimited.find_separator(text)
    grid = collect(delimited.records(text, separator), delimited.cell_text)
    grid = replace(grid, starts_as_sentence=delimited.starts_as_sentence(text, separator))
    if is_tab and separator == "\t":
        widths = Widths.PADDED
    elif separator.isspace() or '\n"' in text[:_HEAD_CHARACTERS]:
        widths = Widths.NAMED
    else:
        widths = Widths.EQUAL
    sheet = _grid_sheet(grid, widths, header, keep_empty, is_tab)
    sheet.separator = separator
    return sheet


def _grid_sheet(
    grid: CellGrid, widths: Widths, header: int | None, keep_empty: bool, is_tab: bool = False
) -> Sheet:
    declared, line, rows = orange.split_header(grid, is_tab)
    if not declared or header not in (None, line):
        return find_table(grid, header, widths, keep_empty)
    widths = widths if widths is Widths.RAGGED else Widths.PADDED
    sheet = find_table(rows, line, widths, keep_empty)
    orange.declare(sheet, declared)
    return sheet


def _from_sheet(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> Problem | Key:
    require_columns(sheet)
    if "read_as" not in options:
        refuse_prose(sheet)
    if "encoding" in reading and "encoding" not in options:
        sheet.notes.append(f"the text is read as {reading['encoding']}; --encoding names another")
    read_as = options.get("read_as") or (ReadAs.RULES if hit_policy_of(sheet) else ReadAs.TABLE)
    if read_as == ReadAs.KEY:
        from exactree.io.rules.key_tables import sheet_key

        return sheet_key(sheet, options, reading)
    if read_as == ReadAs.RULES:
        from exactree.io.rules.rule_tables import sheet_rules

        return sheet_rules(sheet, options, reading)
    if read_as == ReadAs.TRUTH_TABLE:
        from exactree.io.rules.logic_functions import sheet_truth_table

        refuse(options, "a truth table", "integer", "ordinal")
        return sheet_truth_table(sheet, options, reading)
    return sheet_table(sheet, options, reading)


def _from_text(text: str, options: ReadOptions, reading: Mapping[str, str]) -> RuleSystem:
    kind = Format(reading["format"])
    if options.get("read_as") in (ReadAs.TABLE, ReadAs.KEY):
        refuse(options, f"rules, and this file's format is {kind}", "read_as")
    refuse(options, _ORDER_IN_RULES, "ordinal")
    if kind is Format.RULES:
        from exactree.io.rules.rule_files import parse_rules

        allow_only(options, "a .rules file", "k", "integer")
        return parse_rules(text, options.get("k"), reading, options.get("integer", ()))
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


def _weighted(system: RuleSystem, samples: Location | Data, weights: str | None) -> RuleSystem:
    numbers = [feature.name for feature in system.features if feature.reads_numerals]
    sheet = read_sheet(samples, {}, [*numbers, weights] if weights else numbers, keep_empty=False)
    with located(file_of(samples)):
        columns = [sheet.columns[find_name(name, sheet.columns)] for name in system.positions]
        for feature, column in zip(system.features, columns, strict=True):
            sheet.check_values(column, feature.code)
            if feature.ranges:
                sheet.check_values(column, feature.admit)
        cells = zip(*(cells_of(column) for column in columns), strict=True)
        rows = (dict(zip(system.positions, row, strict=True)) for row in cells)
        priors = sheet.columns[find_name(weights, sheet.columns)] if weights else None
        return system.weighted(rows, priors and row_weights(priors, sheet))
