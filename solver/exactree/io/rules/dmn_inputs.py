"""The inputs of a decision table: their allowed values and their rules' conditions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from exactree.io.rules.grammar import Tests
from exactree_models.conditions import Between, Option, Term, comparison
from exactree_models.domains import Integer, first_above, last_below, whole_cut
from exactree_models.errors import InputError
from exactree_models.features import Compare, Cut, Feature
from exactree_models.values import MISSING, OTHER, Number, natural_order

_BOTTOM, _TOP = Cut(-math.inf), Cut(math.inf)
_EVERY_NUMBER = Compare("<", math.inf)


@dataclass
class Input:
    name: str
    #: "number", "string" or "boolean".
    kind: str
    allowed: Tests | None
    cells: Sequence[Tests]
    #: Whether nothing lies between one whole number and the next.
    is_whole: bool = False

    def __post_init__(self) -> None:
        if self.allowed and self.allowed.negated:
            self.allowed = None
        self.can_be_null = any(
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
        return self.kind == "number" and not self.listed

    def feature(self) -> Feature:
        null = (MISSING,) if self.can_be_null else ()
        if self.is_number:
            return (Integer if self.is_whole else Feature)(self.name, null, ())
        if self.listed or self.kind == "boolean":
            return Feature(self.name, (*dict.fromkeys(self.listed or ["false", "true"]), *null))
        named = {str(option) for cell in self.cells for option in cell.options} - {MISSING, OTHER}
        return Feature(self.name, (*sorted(named, key=natural_order), *null, OTHER))

    def term(self, cell: Tests) -> Term:
        options = cell.options
        # A comparison with null is neither true nor false, so its negation fails as well.
        if cell.negated and self.can_be_null and not all(isinstance(o, str) for o in options):
            options += (MISSING,)
        outside = tuple(option for option in options if self._rules_out(option))
        if self.is_number:
            options = tuple(clipped for option in options for clipped in self._clipped(option))
            if _EVERY_NUMBER in options:
                null = (MISSING,) if self.can_be_null and MISSING not in options else ()
                return Term(self.name, null, not cell.negated)
        else:
            options = tuple(option for option in options if option not in outside)
        return Term(self.name, options, cell.negated, outside)

    def _rules_out(self, option: Option) -> bool:
        if self.is_number:
            return not any(self._clipped(option))
        return bool(self.listed) and isinstance(option, str) and option not in self._possible

    @cached_property
    def _possible(self) -> set[str]:
        return {*self.listed, MISSING}

    def notes(self) -> list[str]:
        named = dict.fromkeys(value for cell in self.cells for value in cell.values)
        strays = ", ".join(repr(value) for value in named if self._rules_out(value))
        return [f"{self.name} does not allow {strays}, which rules name"] if strays else []

    def _span(self, option: Option) -> tuple[Cut, Cut]:
        """The cuts below and above an option. Among integers, `>= 22` and `> 21` are one cut."""
        if isinstance(option, str):
            low, high = comparison(">=", option).cut, comparison("<=", option).cut
        elif isinstance(option, Between):
            low, high = option.low.cut, option.high.cut
        else:
            low, high = (_BOTTOM, option.cut) if option.op[0] == "<" else (option.cut, _TOP)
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

    @property
    def ranges(self) -> list[list[Number | None]]:
        """Each allowed range's least and greatest number, with None for no bound."""
        ranges = []
        for low, high in self.spans:
            least = first_above(low)
            if self.is_whole and low != _BOTTOM:
                least = math.ceil(least)
            ranges.append(
                [None if low == _BOTTOM else least, None if high == _TOP else last_below(high)]
            )
        return [] if ranges == [[None, None]] else ranges


def _joined(spans: Iterable[tuple[Cut, Cut]]) -> list[tuple[Cut, Cut]]:
    joined: list[tuple[Cut, Cut]] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], high)
        elif low < high:
            joined.append((low, high))
    return joined
