"""The values that a feature may still have at a place in a tree."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

from exactree_models.conditions import Between, Option, Term
from exactree_models.domains import last_below
from exactree_models.errors import InputError, unknown
from exactree_models.features import Compare, Condition, Cut, Feature, OneOf, Test
from exactree_models.tree import Ask, Edge
from exactree_models.values import Number, as_number, natural_order, symbol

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
        if test.is_below:
            return Domain(self.low, min(self.high, test.cut), frozenset())
        return Domain(max(self.low, test.cut), self.high, frozenset())

    def left_by(self, edges: Iterable[Edge]) -> "Domain":
        """What none of the edges takes."""
        low, high, taken = self.low, self.high, set[str]()
        for test, _ in edges:
            if isinstance(test, OneOf):
                taken.update(test.values)
            elif test.is_below:
                low = max(low, test.cut)
            else:
                high = min(high, test.cut)
        return Domain(low, high, self.named - taken)

    def is_covered_by(self, edges: Iterable[Edge]) -> bool:
        return self.left_by(edges).is_empty

    def split_by(self, node: Ask) -> tuple[list["Domain"], "Domain"]:
        """What goes along each edge, and what else goes to `otherwise`.

        Named values that `otherwise` sends to an edge's child count as that edge's, so that the
        child is not visited twice.
        """
        parts = [self.passing(test) for test, _ in node.edges]
        if node.otherwise is None:
            return parts, _NOTHING
        rest = self.left_by(node.edges)
        if node.otherwise not in node.children or rest.has_numbers:
            return parts, rest
        at = node.children.index(node.otherwise)
        parts[at] = parts[at]._replace(named=parts[at].named | rest.named)
        return parts, _NOTHING

    def terms(self, feature: Feature) -> list[Term]:
        """The conditions of a rule that allows just this much of a feature."""
        named = tuple(sorted(self.named, key=natural_order))
        if not self.has_numbers:
            return [Term(feature.name, named)]
        above, below = self.low.above, self.high.below
        bounds = [test for test in (above, below) if abs(test.threshold) < inf]
        if not bounds:
            is_whole = named == feature.values
            return [] if is_whole else [Term(feature.name, feature.values, negated=True)]
        if not named:
            return [Term(feature.name, (test,)) for test in bounds]
        if feature.levels:
            inside = (v for at, v in enumerate(feature.levels) if self.low < Cut(at) <= self.high)
            return [Term(feature.name, (*inside, *named))]
        numbers: Option = Between(above, below) if len(bounds) == 2 else bounds[0]
        return [Term(feature.name, (numbers, *named))]

    def __str__(self) -> str:
        parts = []
        if self.has_numbers:
            low, high = (_end_text(cut.threshold) for cut in self[:2])
            parts.append(f"{'[('[self.low.inclusive]}{low}, {high}{')]'[self.high.inclusive]}")
        if self.named:
            parts.append("{" + ", ".join(sorted(self.named, key=natural_order)) + "}")
        return " ∪ ".join(parts) or "∅"


_NOTHING = Domain(_BOTTOM, _BOTTOM, frozenset())


def _end_text(end: Number) -> str:
    return symbol(end).replace("inf", "∞") if abs(end) == inf else symbol(end)


def range_conditions(
    features: Mapping[str, Feature], ranges: Mapping[str, Iterable[object]]
) -> tuple[Condition, ...]:
    """A user's (least, greatest) for some numbers. None leaves an end open."""
    conditions = []
    for name, given in ranges.items():
        if name not in features:
            raise unknown("feature", name, features)
        if not features[name].reads_numerals:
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


def _end(name: str, given: object, open_end: float) -> Number:
    if given is None or symbol(given) == symbol(open_end):
        return open_end
    if (number := as_number(symbol(given))) is None:
        raise InputError(f"an end of the range of {name} must be a number, not {given!r}")
    return number
