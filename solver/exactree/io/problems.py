"""Reading a problem from a file of any supported format, or from a table in memory."""

from collections.abc import Mapping
from typing import cast

from exactree.io.arguments import Precedences, PriceList, ProblemLike, SetupList
from exactree.io.files import Location, file_of
from exactree.io.formats import Format
from exactree.io.options import (
    ReadAs,
    ReadOptions,
    allow_only,
    checked,
    find_name,
    refuse,
)
from exactree.io.preparations import read_preparations
from exactree.io.rules.policy_column import hit_policy_of
from exactree.io.sources import open_source, read_sheet
from exactree.io.tables.columns import row_weights, sheet_table
from exactree.io.tables.prose import refuse_prose, require_columns
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import located
from exactree_models.compositions import DecisionModel
from exactree_models.errors import InputError
from exactree_models.frames import Data
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike

_ORDER_IN_RULES = "rules; a .rules file declares `feature risk: low < medium < high`"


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
        content, reading = open_source(source, options)
    return _problem(source, content, reading, options)


def read_tables(source: Location | Data, given: ReadOptions) -> Problem | Key | DecisionModel:
    """As `read_problem`, but with no decision named, a DMN model gives all of its tables."""
    options = checked(given)
    with located(file_of(source)):
        content, reading = open_source(source, options)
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
    of_samples = {} if samples is None else _take_sample_options(options, content, reading)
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
        problem = _weighted(problem, samples, of_samples)
    return problem.restricted(equations) if equations else problem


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


def _take_sample_options(
    options: ReadOptions, content: Sheet | str, reading: Mapping[str, str]
) -> ReadOptions:
    """Those that the rules' own file has no use for are the samples'."""
    names = ["weights"] if "sheet" in reading else ["weights", "sheet"]
    names += [] if isinstance(content, Sheet) else ["header", "decimal"]
    left = cast("dict[str, object]", options)
    return checked({name: left.pop(name, None) for name in names})


def _weighted(system: RuleSystem, samples: Location | Data, options: ReadOptions) -> RuleSystem:
    weights = options.pop("weights", None)
    numbers = [feature.name for feature in system.features if feature.reads_numerals]
    sheet = read_sheet(
        samples, options, [*numbers, weights] if weights else numbers, keep_empty=False
    )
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
