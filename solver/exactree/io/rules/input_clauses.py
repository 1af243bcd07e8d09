"""A feature's domain as a file of rules declares it, and its conditions within that domain."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from exactree.io.rules.grammar import Entry
from exactree_models.conditions import Between, Option, Term, comparison
from exactree_models.dates import Day
from exactree_models.domains import DATE, INTEGER, NUMBER_KINDS, first_above, last_below, whole_cut
from exactree_models.errors import InputError
from exactree_models.features import Compare, Cut, Feature
from exactree_models.values import (
    MISSING,
    OTHER,
    Number,
    natural_order,
    symbol,
)

_BOTTOM, _TOP = Cut(-math.inf), Cut(math.inf)
_EVERY_NUMBER = Compare("<", math.inf)


@dataclass
class InputClause:
    """A column of conditions, with the values that the table allows in it."""

    name: str
    #: "number", "integer", "date", "string" or "boolean".
    kind: str
    allowed: Entry | None
    cells: Sequence[Entry]
    #: Whether "missing" is a value, though no entry may name it.
    can_be_null: bool = False

    def __post_init__(self) -> None:
        #: Whether nothing lies between one whole number and the next.
        self.is_whole = self.kind in (INTEGER, DATE)
        if self.allowed and self.allowed.negated:
            self.allowed = None
        self.can_be_null |= any(
            cell and MISSING in cell.options for cell in (self.allowed, *self.cells)
        )
        self.listed: list[str] = []
        #: The allowed numbers, as the cuts below and above each range, in order and apart.
        self.spans = [(_BOTTOM, _TOP)]
        if self.allowed:
            options = [option for option in self.allowed.options if option != MISSING]
            self.listed = [option for option in options if isinstance(option, str)]
            if len(self.listed) < len(options):
                self.listed, self.spans = [], _joined(map(self._span, options))
        if not self.spans:
            raise InputError(f"the allowed values of {self.name} hold no number")
        self.lowest, self.highest = self.spans[0][0], self.spans[-1][1]

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBER_KINDS and not self.listed

    def feature(self) -> Feature:
        null = (MISSING,) if self.can_be_null else ()
        if self.is_number:
            return NUMBER_KINDS[self.kind](self.name, null, (), ranges=tuple(self._ranges()))
        if self.listed or self.kind == "boolean":
            return Feature(self.name, (*dict.fromkeys(self.listed or ["false", "true"]), *null))
        named = {value for cell in self.cells for value in cell.values} - {MISSING, OTHER}
        return Feature(self.name, (*sorted(named, key=natural_order), *null, OTHER))

    def term(self, cell: Entry) -> Term:
        return self.clipped(with_null(cell) if self.can_be_null else cell)

    def clipped(self, cell: Entry) -> Term:
        """The entry without what the allowed values settle."""
        options = cell.options
        if not (self.allowed or self.is_whole) and all(map(_is_open, options)):
            return Term(self.name, options, cell.negated)  # There is nothing to clip it to.
        outside = tuple(option for option in options if self.rules_out(option))
        if self.is_number:
            options = tuple(clipped for option in options for clipped in self._clipped(option))
            if _EVERY_NUMBER in options:
                null = (MISSING,) if self.can_be_null and MISSING not in options else ()
                return Term(self.name, null, not cell.negated)
        else:
            options = tuple(option for option in options if option not in outside)
        return Term(self.name, options, cell.negated, outside)

    def rules_out(self, option: Option) -> bool:
        if self.is_number:
            return not any(self._clipped(option))
        return bool(self.listed) and isinstance(option, str) and option not in self._possible

    @cached_property
    def _possible(self) -> set[str]:
        return {*self.listed, MISSING}

    def notes(self) -> list[str]:
        if not (self.allowed or self.is_whole):
            return []
        named = dict.fromkeys(value for cell in self.cells for value in cell.values)
        strays = ", ".join(repr(value) for value in named if self.rules_out(value))
        return [f"{self.name} does not allow {strays}, which rules name"] if strays else []

    def _span(self, option: Option) -> tuple[Cut, Cut]:
        """The cuts below and above an option. Among integers, `>= 22` and `> 21` are one cut."""
        if isinstance(option, str):
            low, high = comparison(">=", option).cut, comparison("<=", option).cut
        elif isinstance(option, Between):
            low, high = option.low.cut, option.high.cut
        else:
            low, high = (_BOTTOM, option.cut) if option.op[0] == "<" else (option.cut, _TOP)
        for end in (low.threshold, high.threshold):
            if abs(end) < math.inf and isinstance(end, Day) != (self.kind == DATE):
                kind = "a date" if self.kind == DATE else "a number"
                raise InputError(f"{self.name} is {kind}, and {symbol(end)} is not")
        return (whole_cut(low), whole_cut(high)) if self.is_whole else (low, high)

    def _clipped(self, option: Option) -> Iterator[Option]:
        """The option without the comparisons that every allowed number passes or fails."""
        if option == MISSING:
            yield option
            return
        low, high = map(self._out_of_holes, self._span(option))
        if max(low, self.lowest) >= min(high, self.highest):
            return
        above = Compare(">" if low.inclusive else ">=", low.threshold)
        below = Compare("<=" if high.inclusive else "<", high.threshold)
        if low > self.lowest:
            yield Between(above, below) if high < self.highest else above
        else:
            yield below if high < self.highest else _EVERY_NUMBER

    def _out_of_holes(self, cut: Cut) -> Cut:
        """The numbers between two allowed ranges go with the least of the upper range."""
        holes = ((below, above) for (_, below), (above, _) in pairwise(self.spans))
        return next((below for below, above in holes if below <= cut <= above), cut)

    def _ranges(self) -> Iterator[tuple[Number, Number]]:
        """Each allowed range's least and greatest number, unless every number is allowed."""
        for low, high in self.spans if self.spans != [(_BOTTOM, _TOP)] else ():
            least = -math.inf if low == _BOTTOM else first_above(low)
            if self.is_whole and low != _BOTTOM:
                least = low.threshold + 1 if self.kind == DATE else math.ceil(least)
            yield least, math.inf if high == _TOP else last_below(high)


def with_null(cell: Entry) -> Entry:
    """A comparison with null is neither true nor false, so its negation fails as well."""
    is_failed = cell.negated and cell.compares
    return cell._replace(options=(*cell.options, MISSING)) if is_failed else cell


def _is_open(option: Option) -> bool:
    """Whether it is a comparison, or a range with room between its ends."""
    if isinstance(option, Between):
        return option.low.threshold < option.high.threshold
    return isinstance(option, Compare)


def _joined(spans: Iterable[tuple[Cut, Cut]]) -> list[tuple[Cut, Cut]]:
    joined: list[tuple[Cut, Cut]] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], high)
        elif low < high:
            joined.append((low, high))
    return joined


def named_feature(name: str, named: Iterable[str], closed: bool) -> Feature:
    """The named values, and unless `closed` any other."""
    values = sorted(set(named) - {OTHER}, key=natural_order)
    return Feature(name, tuple(values) if closed else (*values, OTHER))
