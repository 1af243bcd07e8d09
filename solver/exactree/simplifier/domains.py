"""The values that a feature may still have at a place in a tree."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

from exactree_models.domains import last_below
from exactree_models.errors import InputError, unknown
from exactree_models.features import Compare, Condition, Cut, Feature, OneOf, Test
from exactree_models.tree import Edge
from exactree_models.values import as_number, natural_order, number_text, symbol

_BOTTOM, _TOP = Cut(-inf), Cut(inf, inclusive=False)


class Domain(NamedTuple):
    """The numbers between two cuts, and some named values."""

    low: Cut
    high: Cut
    named: frozenset[str]

    @classmethod
    def of(cls, feature: Feature) -> "Domain":
        return cls(_BOTTOM, _TOP if feature.is_number else _BOTTOM, frozenset(feature.values))

    @property
    def has_numbers(self) -> bool:
        return last_below(self.low) < last_below(self.high)

    @property
    def is_empty(self) -> bool:
        return not self.named and not self.has_numbers

    def is_cut_by(self, cut: Cut) -> bool:
        return last_below(self.low) < last_below(cut) < last_below(self.high)

    def passing(self, test: Test) -> "Domain":
        if isinstance(test, OneOf):
            return Domain(_BOTTOM, _BOTTOM, self.named.intersection(test.values))
        if test.op in ("<", "<="):
            return Domain(self.low, min(self.high, test.cut), frozenset())
        return Domain(max(self.low, test.cut), self.high, frozenset())

    def is_covered_by(self, edges: Iterable[Edge]) -> bool:
        parts = [self.passing(test) for test, _ in edges]
        reach = last_below(self.low)
        for part in sorted(part for part in parts if part.has_numbers):
            if last_below(part.low) <= reach:
                reach = max(reach, last_below(part.high))
        named = frozenset().union(*[part.named for part in parts])
        return named == self.named and reach >= last_below(self.high)

    def __str__(self) -> str:
        parts = []
        if self.has_numbers:
            low, high = (number_text(cut.threshold).replace("inf", "∞") for cut in self[:2])
            parts.append(f"{'[('[self.low.inclusive]}{low}, {high}{')]'[self.high.inclusive]}")
        if self.named:
            parts.append("{" + ", ".join(sorted(self.named, key=natural_order)) + "}")
        return " ∪ ".join(parts) or "∅"


def range_conditions(
    features: Mapping[str, Feature], ranges: Mapping[str, Iterable[object]]
) -> tuple[Condition, ...]:
    """A user's (least, greatest) for some numbers. None leaves an end open."""
    conditions = []
    for name, given in ranges.items():
        if name not in features:
            raise unknown("feature", name, features)
        if not features[name].is_number:
            raise InputError(f"{name} is categorical, so it takes no range")
        ends = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        if len(ends) != 2:
            raise InputError(f"the range of {name} must be (least, greatest), not {given!r}")
        low, high = _end(name, ends[0], -inf), _end(name, ends[1], inf)
        if low > high:
            raise InputError(f"the range of {name} is empty: its least value is above its greatest")
        tests = (Compare(">=", low), Compare("<=", high))
        conditions += [Condition(name, test) for test in tests if abs(test.threshold) < inf]
    return tuple(conditions)


def _end(name: str, given: object, open_end: float) -> float:
    if given is None or symbol(given) == symbol(open_end):
        return open_end
    if (number := as_number(symbol(given))) is None:
        raise InputError(f"an end of the range of {name} must be a number, not {given!r}")
    return number
