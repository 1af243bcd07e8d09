"""A column of cells in a rule table: its domain, and its condition in each rule."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from exactree.io.options import DecimalMark, ReadOptions, decimal_mark
from exactree.io.rules.cell_readers import (
    ANY,
    OTHERWISE,
    CellReader,
    Dates,
    FreeText,
    Labels,
    Levels,
    sealed,
)
from exactree.io.rules.declarations import declared_order, declared_scale
from exactree.io.rules.grammar import Entry, members
from exactree.io.rules.input_clauses import InputClause, named_feature
from exactree.io.rules.phrases import mentions_a_date, tests_a_date
from exactree.io.tables.roles import Kinds, column_kinds, require_features
from exactree.io.tables.sheet import Sheet, cell_at, cells_of
from exactree.io.text import excerpt
from exactree_models.columns import Column
from exactree_models.conditions import Term
from exactree_models.dates import Day, as_day
from exactree_models.domains import DATE, INTEGER, NUMBER, near_twins
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.values import MISSING, OTHER, as_number, identity

_TWO_VALUED = {"0", "1", "no", "yes", "false", "true"}
_TYPE_NAME = re.compile(r"string|text|boolean", re.IGNORECASE)
_NOTED_CELLS = 3
_NUMBER_TESTS = "5, <= 5 or [1..5)"
_DATE_TESTS = "<= 2025-01-31 or [2025-01-01..2025-02-01)"
# Signs that `0 <= ? < 5` and `(< 0, > 5)` have, and `low < high` has not.
_COMPARISON = re.compile(r"[=>]|[,;(\[{] ?<|\? ?<|(?:^| )(?:or|and) <")

T = TypeVar("T")


def condition_kinds(sheet: Sheet, options: ReadOptions, conditions: Sequence[Column]) -> Kinds:
    kinds = column_kinds(sheet, options, conditions)
    require_features("--integer", kinds.whole, conditions)
    return kinds


def cell_decimal(sheet: Sheet, options: ReadOptions) -> DecimalMark | None:
    """Where commas separate the cells, a comma is no decimal mark unless the user says so."""
    return decimal_mark(options) or (DecimalMark.POINT if sheet.separator == "," else None)


class ConditionColumn:
    """A column of conditions, with a term or None for each rule."""

    def __init__(
        self, sheet: Sheet, column: Column, rows: slice, kinds: Kinds, decimal: DecimalMark | None
    ) -> None:
        self.name, self._sheet, self._column = column.name, sheet, column
        is_number, is_whole = kinds.is_number.get(self.name), self.name in kinds.whole
        cells = cells_of(column)[rows].tolist()
        distinct = list(dict.fromkeys(cells))
        heading = cell_at(column, 0) if rows.start else ""
        declared = self._read(partial(declaration, self.name), heading)
        scale = declared if isinstance(declared, InputClause) else None
        self._order = kinds.orders.get(
            self.name, declared if isinstance(declared, Feature) else None
        )
        kind = INTEGER if is_whole else scale.kind if scale else NUMBER if is_number else ""
        reader: CellReader
        if self._order:
            reader = Levels(self._order, distinct)
        elif is_number is False:
            reader = Labels(distinct)
        elif kind == DATE or self._tests_dates([heading, *distinct]):
            reader = Dates(self.name, distinct, bool(kind))
        else:
            reader = FreeText(self.name, distinct, bool(is_number), decimal)
        allowed = scale.allowed if scale else None
        if not (declared or self._order or _TYPE_NAME.fullmatch(heading)):
            allowed = self._read(reader.allowed, heading)
        read = {cell: tests for cell in distinct if (tests := self._read(reader.cell, cell))}
        self._tests = list(read.values())
        written = read | ({heading: allowed} if allowed else {})
        if not self._order and (kind := _scale(kind, written.values())):
            self._require_kind(written, kind)
        elif is_number is None and not self._order:
            self._refuse_doubts(read, reader, allowed)
        self.notes = [
            f"in column {self.name}, {excerpt(cell)} is read as {how}"
            for cell, how in islice(reader.judged.items(), _NOTED_CELLS)
        ]
        if self.notes:
            self.notes[-1] += f"; write lists as {{a, b}}, and keep labels with {self._flag}"
        self._input = None
        terms = {cell: Term(self.name, *tests) for cell, tests in read.items()}
        if not self._order and (kind or allowed):
            can_be_null = bool(scale and scale.can_be_null)
            self._input = InputClause(
                self.name, kind or "string", allowed, self._tests, can_be_null
            )
            terms = {cell: self._input.term(tests) for cell, tests in read.items()}
            self.notes += self._input.notes()
        self.terms = [terms.get(cell) for cell in cells]
        #: Whether each rule has just one value here, as it has in a column of outputs.
        self.is_plain = len(read) == len(distinct) and all(
            not entry.negated and len(entry.values) == len(entry.options) == 1
            for entry in read.values()
        )

    @property
    def _flag(self) -> str:
        return f'--categorical "{self.name}"'

    def _refusal(self, cell: str, cause: str) -> InputError:
        advice = f"If it is a label, give {self._flag} or put it in quotes within the cell"
        place = f"{excerpt(cell)} in column {self.name}"
        return self._sheet.error_at(self._column, cell, f"{place} is unclear: {cause}. {advice}")

    def _read(self, read: Callable[[str], T], cell: str) -> T:
        try:
            return read(cell)
        except InputError as error:
            raise self._refusal(cell, error.cause) from None

    def _tests_dates(self, cells: Sequence[str]) -> bool:
        is_likely = mentions_a_date(" | ".join(cells))  # One search spares most columns the rest.
        return is_likely and any(self._read(_tests_a_date, cell) for cell in cells)

    def _require_kind(self, read: Mapping[str, Entry], kind: str) -> None:
        noun, tests = ("date", _DATE_TESTS) if kind == DATE else ("number", _NUMBER_TESTS)
        point = as_day if kind == DATE else as_number
        for cell, entry in read.items():
            has_label = any(value != MISSING and point(value) is None for value in entry.values)
            if has_label or (
                kind == DATE and not all(isinstance(x, Day) for x in entry.thresholds)
            ):
                others = (other for other in read if other != cell and read[other].compares)
                example = next((o for o in others if _scale("", [read[o]]) == noun), None)
                why = f"the column holds {noun}s"
                why = f"{excerpt(example)} tests a {noun}" if example else why
                cause = f"{why}, and {excerpt(cell)} is no test such as {tests}"
                advice = f"give {self._flag} if its cells are labels"
                raise self._sheet.error_at(
                    self._column, cell, f"in column {self.name}, {cause}; {advice}"
                )

    def _refuse_doubts(
        self, read: Mapping[str, Entry], reader: CellReader, allowed: Entry | None
    ) -> None:
        named = {value: cell for cell, tests in read.items() for value in tests.values}
        if (twins := slips(named)) and not (allowed and set(twins) <= set(allowed.values)):
            cause = f"are {twins[0]!r} and {twins[1]!r} two values? Spell them alike"
            raise self._refusal(named[twins[1]], cause)
        for cell in filter(named.__contains__, reader.judged):
            if part := next((part for part in members(cell) if part in named), None):
                cause = f"{part!r} is in a list elsewhere, so write a list as {{a, b}}"
                raise self._refusal(cell, cause)

    def feature(self, k: int | None) -> Feature | str:
        """A bare name leaves the domain to the rule system."""
        if self._order:
            return self._order
        if self._input:
            return self._input.feature()
        named = {value for tests in self._tests for value in tests.values}
        closed = len(named) > 1 and not any(tests.negated for tests in self._tests)
        is_flag = len(named) in (1, 2) and {identity(v).lower() for v in named} <= _TWO_VALUED
        if k or (is_flag and not closed):
            return self.name
        return named_feature(self.name, named, closed and OTHER not in named)


def declaration(name: str, cell: str) -> InputClause | Feature | None:
    """The kind of number or the order that a cell in the row of allowed values declares."""
    if scale := declared_scale(name, text := sealed(cell)):
        return scale
    return None if _COMPARISON.search(text) else declared_order(name, text)


def _tests_a_date(cell: str) -> bool:
    return mentions_a_date(cell) and tests_a_date(sealed(cell))


def _scale(kind: str, entries: Iterable[Entry]) -> str:
    """The kind of number that a column is: as it is declared, or else as it compares, or none."""
    thresholds = [threshold for entry in entries for threshold in entry.thresholds]
    if kind in ("", NUMBER) and any(isinstance(threshold, Day) for threshold in thresholds):
        return DATE
    return kind or (NUMBER if thresholds else "")


def slips(words: Iterable[str]) -> tuple[str, str] | None:
    """One word in two spellings. Codes such as `Aa` and `aa` may differ only in case."""
    return near_twins((), (word for word in words if len(word) > 2 or word.lower() == "no"))


def allowed_values(name: str, cell: str) -> Entry | None:
    """What a cell allows, if it can be read as a column's allowed values."""
    try:
        if _TYPE_NAME.fullmatch(cell) or declaration(name, cell):
            return None
        return (Dates(name, (), False) if _tests_a_date(cell) else FreeText(name)).allowed(cell)
    except InputError:
        return None


def ends_in_otherwise(conditions: Sequence[Column]) -> bool:
    cells = [cell_at(column, -1) for column in conditions]
    said = [cell for cell in cells if not ANY.fullmatch(cell)]
    return bool(said) and all(map(OTHERWISE.fullmatch, said))
