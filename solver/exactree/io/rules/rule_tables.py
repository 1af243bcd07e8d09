"""A table whose rows are rules, and whose cells are conditions."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import islice

from exactree.io.options import (
    DecimalMark,
    ReadAs,
    ReadOptions,
    as_names,
    decimal_mark,
    refuse,
)
from exactree.io.rules import grammar
from exactree.io.rules.dmn_inputs import Input
from exactree.io.rules.dmn_outputs import Output, output_faults, policy_task
from exactree.io.rules.grammar import Literal, Spreadsheet, Tests
from exactree.io.rules.policy_column import hit_policy_of, rule_numbers
from exactree.io.tables.sheet import Sheet, assign_roles, cells_of
from exactree.io.text import excerpt, located
from exactree_models import limits
from exactree_models.conditions import Between, Term, meets
from exactree_models.domains import near_twins
from exactree_models.errors import InputError
from exactree_models.features import Compare, Feature
from exactree_models.rules import WHOLE_NUMBER, Rule, RuleSystem
from exactree_models.table import Column
from exactree_models.values import MISSING, OTHER, as_number, identity, natural_order

_TWO_VALUED = {"0", "1", "no", "yes", "false", "true"}
_TYPES = re.compile(r"number|integer|string|text|boolean", re.IGNORECASE)
_ANNOTATION = re.compile(r"(annotation|description|comment|note|remark)s?", re.IGNORECASE)
_NOTED_CELLS = 3


def sheet_rules(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    refuse(options, "rules", "conflicts", "weights")
    options = options | {"read_as": ReadAs.RULES}
    notes, first = [*sheet.notes], next(iter(sheet.columns))
    policy = (
        None if first in as_names(options.get("keep", ())) else hit_policy_of(sheet, is_rules=True)
    )
    if policy:
        sheet.set_aside[first] = "numbers the rules"
        for name in filter(_ANNOTATION.fullmatch, list(sheet.columns)[3:]):
            sheet.set_aside[name] = "annotates the rules"
        notes.append(f"{first} gives the hit policy {policy}; give --as table if the rows are data")
    conditions, decision, _, set_aside = assign_roles(sheet, options)
    limits.require_at_most(len(decision.codes), limits.MAX_RULES, "rules")
    if policy:
        has_domains = rule_numbers(sheet)[0] is None
    else:
        has_domains = _lists_allowed_values(conditions, decision)
    if has_domains:
        notes.append("the row under the header gives the allowed values")
    has_else = _ends_in_otherwise(conditions)
    rows = slice(int(has_domains), len(decision.codes) - has_else)
    kinds = sheet.kinds(options)
    decimal = decimal_mark(options) or (DecimalMark.POINT if sheet.comma_separated else None)
    columns = [
        _Conditions(sheet, column, rows, kinds.get(column.name), decimal) for column in conditions
    ]
    answers = _answers(sheet, decision, rows.start, policy)
    lines = sheet.row_lines()[rows]
    rules = [
        Rule(filter(None, terms), answer, line=line)
        for *terms, answer, line in zip(*(c.terms for c in columns), answers, lines, strict=False)
    ]
    allowed = _allowed(decision.name, cells_of(decision)[0]) if has_domains else None
    outputs = [Output(answers[: len(rules)], lines, allowed)]
    faults = output_faults(outputs)
    about: dict[str, object] = {"decision": decision.name, "set_aside": set_aside}
    about["notes"] = [*notes, *(note for column in columns for note in column.notes), *faults[:1]]
    extras = {
        "hit_policy": policy,
        "ranges": {column.name: column.ranges for column in columns if column.ranges},
        "disallowed_outputs": faults,
    }
    with located(line=sheet.header_line):
        task = policy_task(policy, outputs) if policy else None
    return RuleSystem(
        rules,
        [column.feature(options.get("k")) for column in columns],
        k=options.get("k"),
        default=answers[-1] if has_else else None,
        task=task,
        reading={**reading, **about, **{key: value for key, value in extras.items() if value}},
    )


def whole_if_all_are(decisions: Collection[str]) -> list[Literal]:
    whole = all(map(WHOLE_NUMBER.fullmatch, decisions))
    return [int(decision) if whole else decision for decision in decisions]


def _answers(sheet: Sheet, decision: Column, start: int, policy: str | None) -> list[Literal]:
    cells = cells_of(decision)[start:].tolist()
    if not cells:
        raise InputError("the table has no rules", line=sheet.header_line)
    if "" in cells:
        line = sheet.row_lines()[start + cells.index("")]
        raise InputError("this rule has no decision", line=line)
    if policy in ("COLLECT SUM", "COLLECT MIN", "COLLECT MAX"):
        return [grammar.output_entry(cell)[0] for cell in cells]
    spellings: dict[str, str] = {}
    answers = {cell: spellings.setdefault(identity(cell), cell) for cell in dict.fromkeys(cells)}
    if twins := _slips(answer for answer in spellings.values() if answer[0] != '"'):
        cause = f"are {twins[0]!r} and {twins[1]!r} two decisions? Spell them alike, or quote them"
        raise sheet.error_at(decision, twins[1], cause)
    return whole_if_all_are([re.sub(r'^"([^"]+)"$', r"\1", answers[cell]) for cell in cells])


def _slips(words: Iterable[str]) -> tuple[str, str] | None:
    """One word in two spellings. Codes such as `Aa` and `aa` may differ only in case."""
    return near_twins((), (word for word in words if len(word) > 2 or word.lower() == "no"))


def _allowed(name: str, cell: str) -> Tests | None:
    """An output's allowed values, where its cell can be read as such."""
    try:
        return None if _TYPES.fullmatch(cell) else Spreadsheet(name, []).allowed(cell)
    except InputError:
        return None


def _lists_allowed_values(conditions: Sequence[Column], decision: Column) -> bool:
    """Whether the first row, with no rule numbers to go by, lists what the others choose from."""
    first, *others = cells_of(decision)
    if first:
        outputs = _allowed(decision.name, first)
        if not outputs or first in others or not _is_wide(outputs):
            return False
        named = (other.strip('"') for other in others)
        return any(meets(other, option) for other in named for option in outputs.options)
    # With no decision it may be a rule that lacks one, unless it allows all that the others name.
    filled = [column for column in conditions if _allowed(column.name, cells_of(column)[0])]
    return bool(filled) and all(map(_first_allows_the_rest, filled))


def _is_wide(tests: Tests) -> bool:
    return not tests.negated and (tests.compares or len(tests.options) > 1)


def _first_allows_the_rest(column: Column) -> bool:
    first, *others = (_allowed(column.name, cell) for cell in cells_of(column))
    if not first or not _is_wide(first):
        return False
    if not first.compares:
        named = {identity(value) for tests in others if tests for value in tests.values}
        return len(named.intersection(map(identity, first.values))) > len(named) // 2
    ends = [c.threshold for t in others if t for c in Term("", t.options).comparisons]
    is_domain = all(isinstance(o, Between) or o == Compare(">=", 0) for o in first.options)
    return is_domain and all(any(meets(end, option) for option in first.options) for end in ends)


def _ends_in_otherwise(conditions: Sequence[Column]) -> bool:
    cells = [column.values[column.codes[-1]] for column in conditions]
    said = [cell for cell in cells if not grammar.ANY.fullmatch(cell)]
    return bool(said) and all(map(grammar.OTHERWISE.fullmatch, said))


class _Conditions:
    """A column of conditions, with a term or None for each rule."""

    def __init__(
        self,
        sheet: Sheet,
        column: Column,
        rows: slice,
        is_number: bool | None,
        decimal: DecimalMark | None,
    ) -> None:
        self.name, self._sheet, self._column = column.name, sheet, column
        cells = cells_of(column)[rows].tolist()
        distinct = list(dict.fromkeys(cells))
        heading = cells_of(column)[0] if rows.start else ""
        kind = heading.lower() if _TYPES.fullmatch(heading) else ""
        reader = Spreadsheet(self.name, distinct, is_number=is_number, decimal=decimal)
        allowed = None if kind else self._read(reader.allowed, heading)
        read = {cell: tests for cell in distinct if (tests := self._read(reader.cell, cell))}
        self._tests = list(read.values())
        compares = any(tests and tests.compares for tests in (allowed, *self._tests))
        numeric = is_number or compares or kind in ("number", "integer")
        if numeric:
            self._require_numbers(read | ({heading: allowed} if allowed else {}))
        elif is_number is None:
            self._refuse_doubts(read, reader)
        self.notes = [
            f"in column {self.name}, {excerpt(cell)} is read as {how}"
            for cell, how in islice(reader.judged.items(), _NOTED_CELLS)
        ]
        if self.notes:
            self.notes[-1] += f"; write lists as {{a, b}}, and keep labels with {self._flag}"
        self._input = None
        self.ranges = []
        terms = {cell: Term(self.name, *tests) for cell, tests in read.items()}
        if numeric or allowed:
            whole = kind == "integer"
            self._input = Input(
                self.name, "number" if numeric else "string", allowed, self._tests, whole
            )
            terms = {cell: self._input.term(tests) for cell, tests in read.items()}
            self.notes += self._input.notes()
            self.ranges = self._input.ranges
        self.terms = [terms.get(cell) for cell in cells]

    @property
    def _flag(self) -> str:
        return f'--categorical "{self.name}"'

    def _refusal(self, cell: str, cause: str) -> InputError:
        advice = f"If it is a label, give {self._flag} or put it in quotes within the cell"
        place = f"{excerpt(cell)} in column {self.name}"
        return self._sheet.error_at(self._column, cell, f"{place} is unclear: {cause}. {advice}")

    def _read(self, read: Callable[[str], Tests | None], cell: str) -> Tests | None:
        try:
            return read(cell)
        except InputError as error:
            raise self._refusal(cell, error.cause) from None

    def _require_numbers(self, read: Mapping[str, Tests]) -> None:
        for cell, tests in read.items():
            if any(value != MISSING and as_number(value) is None for value in tests.values):
                example = next((other for other in read if read[other].compares), None)
                why = (
                    f"{excerpt(example)} tests a number" if example else "the column holds numbers"
                )
                cause = f"{why}, and {excerpt(cell)} is no test such as 5, <= 5 or [1..5)"
                advice = f"give {self._flag} if its cells are labels"
                raise self._sheet.error_at(
                    self._column, cell, f"in column {self.name}, {cause}; {advice}"
                )

    def _refuse_doubts(self, read: Mapping[str, Tests], reader: Spreadsheet) -> None:
        named = {value: cell for cell, tests in read.items() for value in tests.values}
        if twins := _slips(named):
            cause = f"are {twins[0]!r} and {twins[1]!r} two values? Spell them alike"
            raise self._refusal(named[twins[1]], cause)
        for cell in reader.judged.keys() & named.keys():
            if part := next((part for part in grammar.members(cell) if part in named), None):
                cause = f"{part!r} is in a list elsewhere, so write a list as {{a, b}}"
                raise self._refusal(cell, cause)

    def feature(self, k: int | None) -> Feature | str:
        """A bare name leaves the domain to the rule system."""
        if self._input:
            return self._input.feature()
        named = {value for tests in self._tests for value in tests.values}
        closed = len(named) > 1 and not any(tests.negated for tests in self._tests)
        is_flag = len(named) in (1, 2) and {identity(v).lower() for v in named} <= _TWO_VALUED
        if k or (is_flag and not closed):
            return self.name
        return named_feature(self.name, named, closed and OTHER not in named)


def named_feature(name: str, named: Iterable[str], closed: bool) -> Feature:
    """The named values, and unless `closed` any other."""
    values = sorted(set(named) - {OTHER}, key=natural_order)
    return Feature(name, tuple(values) if closed else (*values, OTHER))
