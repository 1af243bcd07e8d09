"""Features, the questions that read them, and the tests that label a question's branches.

Every feature has finitely many *codes*. A categorical feature has one per value. A number has one
per interval between its cuts, then one for "missing" if it can be missing. A question partitions
one feature's codes, and a set of codes is an integer mask.
"""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, inf, isfinite, nextafter
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from exactree_models import limits
from exactree_models.amounts import rounded_prices
from exactree_models.errors import InputError, listed, unknown
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    OTHER,
    Level,
    Number,
    among_numbers,
    as_number,
    exact,
    identity,
    is_quantity,
    means_no_number,
    symbol,
)

Operator: TypeAlias = Literal["<", "<=", ">", ">="]
COMPARISONS: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# What a feature reads from an input: a present number, or else a symbol.
Value: TypeAlias = str | Number

# The pairs of values that stand for False and True in a feature that has no others.
_TRUTH_PAIRS = (("0", "1"), ("no", "yes"))


class Cut(NamedTuple):
    """Splits the numbers in two. `inclusive` puts the threshold itself on the lower side."""

    threshold: Number
    inclusive: bool = True

    @property
    def below(self) -> "Compare":
        """The test that the lower side passes."""
        return Compare("<=" if self.inclusive else "<", self.threshold)

    @property
    def above(self) -> "Compare":
        return Compare(">" if self.inclusive else ">=", self.threshold)


@dataclass(frozen=True, slots=True)
class OneOf:
    """The test that a feature has one of these values."""

    values: tuple[str, ...]

    def holds(self, value: Value) -> bool:
        return value in self.values

    def __str__(self) -> str:
        names = listed(self.values)
        return f"= {names}" if len(self.values) == 1 else f"in {{{names}}}"


@dataclass(frozen=True, slots=True)
class Compare:
    """The test that compares a number with a threshold. A missing number fails it.

    Parameters
    ----------
    op
        One of "<", "<=", ">" and ">=".
    threshold
        The number on the right.

    Examples
    --------
    >>> import exactree
    >>> adult = exactree.Rule({"age": exactree.Compare(">=", 18)}, "accept")
    >>> print(exactree.solve(exactree.RuleSystem([adult], default="reject")).depth)
    1
    """

    op: Operator
    threshold: Number

    @property
    def cut(self) -> Cut:
        return Cut(self.threshold, self.op in ("<=", ">"))

    @property
    def is_below(self) -> bool:
        """Whether it is the lower side of its cut that passes."""
        return self.op in ("<", "<=")

    def holds(self, value: Value) -> bool:
        return not isinstance(value, str) and COMPARISONS[self.op](value, self.threshold)

    def __str__(self) -> str:
        return f"{self.op} {symbol(self.threshold)}"


Test: TypeAlias = OneOf | Compare


class Condition(NamedTuple):
    feature: str
    test: Test

    def __str__(self) -> str:
        return f"{self.feature} {self.test}"


class Setup(NamedTuple):
    """A price that a path pays once if it asks any of the features that share it."""

    name: str
    price: Fraction


@dataclass(frozen=True)
class Feature:
    """A categorical feature (`cuts` is None) or a number (`values` holds at most MISSING)."""

    name: str
    values: tuple[str, ...] = ()
    cuts: Sequence[Cut] | None = None
    price: Fraction = Fraction(1)
    #: Characters that the source of `values` left out of them, as wittgenstein does with spaces.
    unprinted: str = field(default="", kw_only=True)
    #: The least and the greatest number of each allowed range, rising. With none, all are allowed.
    ranges: tuple[tuple[Number, Number], ...] = field(default=(), kw_only=True)
    #: The names of an ordered category, rising. It is a number whose values are their `Level`s.
    levels: tuple[str, ...] = field(default=(), kw_only=True)
    #: The features that have the same name here share one price, which a path pays once.
    paid_as: str | None = field(default=None, kw_only=True)
    #: Paid on top of `price`.
    setups: tuple[Setup, ...] = field(default=(), kw_only=True)
    #: The features that a path must have asked before it asks this one.
    prerequisites: tuple[str, ...] = field(default=(), kw_only=True)
    #: What a number is measured in, such as "cm". It is shown to whoever is asked.
    unit: str = field(default="", kw_only=True, compare=False)

    @property
    def is_number(self) -> bool:
        """Whether it is asked by thresholds."""
        return self.cuts is not None

    @property
    def reads_numerals(self) -> bool:
        """Whether its values are numbers or dates, and not names from a list."""
        return self.cuts is not None and not self.levels

    @property
    def own_price(self) -> Fraction:
        """What a path surely pays for it, whichever other features it asks."""
        return self.price if self.paid_as is None else Fraction(0)

    @property
    def may_be_free_again(self) -> bool:
        """Whether a path may ask it with its price already paid."""
        return self.price > 0 and (self.intervals > 2 or self.paid_as is not None)

    @property
    def intervals(self) -> int:
        return 0 if self.cuts is None else len(self.cuts) + 1

    @property
    def size(self) -> int:
        """How many codes there are."""
        return self.intervals + len(self.values)

    @cached_property
    def _value_codes(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values, self.intervals)}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each value by its identity."""
        spellings = {identity(value): value for value in reversed(self.values)}
        present = {k.lower(): value for k, value in spellings.items() if k not in (MISSING, OTHER)}
        for pair in _TRUTH_PAIRS:
            if present.keys() <= set(pair):
                truths = zip(("false", "true"), pair, strict=True)
                spellings |= {truth: present[word] for truth, word in truths if word in present}
        return spellings

    @cached_property
    def _is_number_or_missing(self) -> bool:
        """Whether "missing" is among the values, and numbers are the only others."""
        words = {value for value in self.values if not is_quantity(value)}
        return words - {OTHER} == {MISSING} and len(words) < len(self.values)

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The rank of each of the `levels`, by its name and by its identity."""
        ranks = {name: rank for rank, name in enumerate(self.levels)}
        return {identity(name): rank for name, rank in ranks.items()} | ranks

    def level(self, rank: int) -> Level:
        return Level(rank % len(self.levels), self.levels[rank])

    def rank(self, text: str) -> int | None:
        """None for a text that is none of the `levels`, in whatever spelling."""
        return self.ranks[text] if text in self.ranks else self.ranks.get(identity(text))

    def _read_level(self, text: str) -> Value:
        if (rank := self.rank(text)) is not None:
            return self.level(rank)
        if means_no_number(text):
            return MISSING
        raise unknown(f"value of {self.name} called", text, self.levels)

    def named(self, given: object) -> str | None:
        """The one of `values` that `given` is, in whatever spelling."""
        text = symbol(given)
        if self.unprinted and text not in self._value_codes:
            text = text.translate(dict.fromkeys(map(ord, self.unprinted)))
        if text in self._value_codes:
            return text
        if self._is_number_or_missing and means_no_number(text):
            return MISSING
        return self._spellings.get(identity(text))

    def read(self, given: object) -> Value:
        """What this feature sees in a user's value. A value that it never names may be OTHER."""
        if not self.is_number:
            return self.named(given) or (OTHER if OTHER in self._value_codes else symbol(given))
        if self.levels:
            return self._read_level(symbol(given))
        if isinstance(given, float | bool | np.bool_) and isfinite(given):
            return float(given)
        if (number := as_number(text := among_numbers(symbol(given)))) is not None:
            return number
        if text == MISSING:
            return MISSING
        raise InputError(f"{self.name} is a number, and {text!r} is not")

    def admit(self, given: object) -> Value:
        """As `read`, for a row to be answered: a number outside the allowed ranges is refused."""
        value = self.read(given)
        if isinstance(value, str) or not self.ranges:
            return value
        if any(least <= value <= greatest for least, greatest in self.ranges):
            return value
        raise InputError(f"{self.name} is {symbol(value)}, which is outside its allowed values")

    def code(self, given: object) -> int:
        value = self.read(given)
        if not isinstance(value, str):
            return bisect_left(self.cuts or (), Cut(value))
        if value in self._value_codes:
            return self._value_codes[value]
        if self.is_number:
            kind = "an ordered category" if self.levels else "a number"
            raise InputError(f"{self.name} is {kind} that cannot be missing")
        raise unknown(f"value of {self.name} called", value, self.values)

    def example(self, code: int) -> Value:
        """A value that has this code."""
        if self.cuts is None or code >= self.intervals:
            return self.values[code - self.intervals]
        if self.levels:
            return self.cuts[code].threshold if code < len(self.cuts) else self.level(-1)
        below = self.cuts[code - 1] if code else Cut(-inf)
        above = self.cuts[code] if code < len(self.cuts) else Cut(inf, inclusive=False)
        candidates = _numbers_near(below.threshold, above.threshold)
        inside = (x for x in candidates if below < Cut(x) <= above and abs(x) < inf)
        return next(inside, below.threshold)

    def mask(self, test: Test) -> int:
        """The codes that pass a test. A comparison must be at one of the cuts."""
        if isinstance(test, OneOf):
            return sum({1 << self._value_codes[v] for v in map(self.named, test.values) if v})
        lower = (2 << (self.cuts or ()).index(test.cut)) - 1
        return lower if test.is_below else (1 << self.intervals) - 1 - lower

    def tests(self, cut: int | None = None) -> tuple[Test, ...]:
        """The branches of a question: one per value, or low, high and perhaps missing at a cut."""
        named = tuple(OneOf((value,)) for value in self.values)
        if cut is None or self.cuts is None:
            return named
        chosen = self.cuts[cut]
        return (chosen.below, chosen.above, *named)


def _numbers_near(low: Number, high: Number) -> Iterator[Number]:
    """Numbers that may lie from `low` to `high`, the plainest first."""
    yield from (high, low)
    if any(FLOAT_WHOLE_LIMIT <= abs(end) < inf for end in (low, high)):
        yield floor(low) + 1 if low > -inf else ceil(high) - 1
    else:
        yield from (low / 2 + high / 2, low + 1, high - 1, 0.0)
        yield from (nextafter(low, inf), nextafter(high, -inf))


class Question(NamedTuple):
    """Reads the feature with this index whole, or at its cut with this index."""

    feature: int
    cut: int | None = None


def questions_of(features: Iterable[Feature]) -> tuple[Question, ...]:
    """All questions, in the order of the features and of their cuts."""
    return tuple(
        Question(index, cut)
        for index, feature in enumerate(features)
        for cut in ([None] if feature.cuts is None else range(len(feature.cuts)))
    )


def exact_prices(costs: Mapping[str, object], names: Iterable[str]) -> dict[str, Fraction]:
    """A user's prices as fractions, each checked to belong to one of `names`."""
    if not hasattr(costs, "items"):  # A pandas series will do, though it is no `Mapping`.
        raise InputError(f"costs must map each feature's name to its price, not {costs!r:.60}")
    known, prices = dict.fromkeys(names), dict[str, Fraction]()
    for key, price in costs.items():
        if (name := str(key)) not in known:
            raise unknown("feature", name, known)
        if name in prices:
            raise InputError(f"the cost of {name} is given twice")
        prices[name] = exact(price, f"the cost of {name}")
    others = [Fraction(1)] * (len(known) - len(prices))
    rounded = rounded_prices([*prices.values(), *others], limits.MAX_TOTAL_WEIGHT)
    return dict(zip(prices, rounded, strict=False))


def prices_to_json(features: Iterable[Feature]) -> dict[str, object]:
    """The key "costs" with the prices other than 1, if there are any."""
    prices = {feature.name: str(feature.price) for feature in features if feature.price != 1}
    return {"costs": prices} if prices else {}
