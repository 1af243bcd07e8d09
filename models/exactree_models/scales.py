"""A column of numbers: whether it is one, and the thresholds between its values."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import floor, isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.features import Cut
from exactree_models.sequences import LazySequence, NumberTexts
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    Number,
    among_numbers,
    as_number,
    identity,
    is_quantity,
    means_no_number,
)

# A column with more distinct whole numbers than this gets thresholds.
MOST_CATEGORIES = 12

_LONG_EXPONENT = re.compile(rb"e[+-]?[0-9]{4}")
# This many significant digits spell any float.
_FLOAT_DIGITS = 17


class Scale(NamedTuple):
    """The numbers of a column, in order."""

    #: The distinct numbers, rising: floats, or objects if a float might round some of them.
    numbers: NDArray[Any]
    #: For each of the column's values, its code. The numbers 1 and 01 have the same.
    #: None where the values are just `numbers`, so that a value's place is its code.
    codes: NDArray[np.integer] | None
    has_missing: bool

    def cuts(self) -> "Gaps":
        return Gaps(self.numbers, self.has_missing)


@dataclass(frozen=True, eq=False, repr=False)
class Gaps(LazySequence[Cut]):
    """A cut between each two neighbours among some numbers."""

    numbers: NDArray[Any]
    #: Adds a cut above every number, where a question only tells the present from the missing.
    has_top: bool

    def __len__(self) -> int:
        return max(len(self.numbers) - 1 + self.has_top, 0)

    def _item(self, index: int) -> Cut:
        ends = self.numbers[index : index + 2].tolist()
        return Cut(threshold_between(*ends) if len(ends) == 2 else ends[0])

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        if (place := bisect_left(self, value)) < len(self) and self[place] == value:
            return place
        raise ValueError(f"{value} is not among the cuts")


def threshold_between(low: Number, high: Number) -> Number:
    """The number with the fewest digits in the middle half of a gap, and `low` if it has none.

    It is at least `low` and below `high`, so `<=` tells the two apart.

    >>> threshold_between(1.9, 3.0), threshold_between(0.31, 0.48), threshold_between(3.0, 4.0)
    (2.5, 0.4, 3.5)
    """
    middle: Number
    reach: Number
    if isinstance(low, int) or isinstance(high, int):  # Floats skip whole numbers of this size.
        middle, reach = (floor(low) + floor(high)) // 2, (floor(high) - floor(low)) // 4
    else:
        middle, reach = low / 2 + high / 2, high / 4 - low / 4
    for rounded in _roundings(middle):
        if abs(rounded - middle) <= reach and low <= rounded < high:
            return float(rounded) if abs(rounded) < FLOAT_WHOLE_LIMIT else rounded
    return low


def _roundings(number: Number) -> Iterator[Number]:
    """The number with no significant digit, then with one, and so on."""
    yield 0
    if isinstance(number, int):
        yield from (round(number, -zeros) for zeros in range(Decimal(number).adjusted(), -1, -1))
    else:
        yield from (float(f"{number:.{decimals}e}") for decimals in range(_FLOAT_DIGITS))


def scale_of(name: str, values: Sequence[str], is_declared: bool) -> Scale | None:
    """None for a categorical column. One that is declared numeric must hold only numbers."""
    if isinstance(values, NumberTexts) and values.words in ((), (MISSING,)):
        if not values.words:
            return Scale(values.numbers, None, has_missing=False)
        places = np.arange(len(values), dtype=np.min_scalar_type(len(values)))
        places[-1] += 1
        return Scale(values.numbers, places, has_missing=True)
    if not is_declared and len(values) <= MOST_CATEGORIES and "".join(values).isdigit():
        return None
    present = [value for value in values if value != MISSING]
    parsed = all_plain(present)
    if parsed is None or np.abs(parsed).max(initial=0) >= FLOAT_WHOLE_LIMIT:
        if (parsed := _any_numbers(name, present, is_declared)) is None:
            return None
        values = list(map(among_numbers, values))
        present = [value for value in values if value != MISSING]
    numbers, first, ranks = np.unique(parsed, return_index=True, return_inverse=True)
    if not (is_declared or len(numbers) > MOST_CATEGORIES or (numbers % 1).any()):
        return None
    for at in np.flatnonzero(first[ranks] != np.arange(len(present))).tolist():
        if Decimal(twin := present[first[ranks[at]]]) != Decimal(present[at]):
            raise InputError(
                f"column {name} holds {twin} and {present[at]}, which no 64-bit threshold tells"
                " apart; round them or make the column categorical"
            )
    if len(present) == len(values):
        return Scale(numbers, ranks, has_missing=False)
    # "Missing" comes after the interval above the largest number.
    codes = np.full(len(values), len(numbers) + 1)
    codes[[value != MISSING for value in values]] = ranks
    return Scale(numbers, codes, has_missing=True)


def all_plain(texts: Sequence[str]) -> NDArray[np.float64] | None:
    """Each text as a float, if all of them are numbers to `as_number`. Nearly every column is so.

    `float` is several times quicker, but also takes words, underscores and long exponents.
    """
    joined = ",".join(texts).encode("ascii", "replace").lower()
    if joined.translate(None, b"0123456789.e+-,") or _LONG_EXPONENT.search(joined):
        return None
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _any_numbers(name: str, texts: Sequence[str], is_declared: bool) -> NDArray[Any] | None:
    """The numbers among texts that may also say "missing" or "infinite" in other words."""
    numbers = []
    for text in map(among_numbers, texts):
        if (number := as_number(text)) is not None:
            numbers.append(number)
        elif text != MISSING:
            if is_declared:
                raise InputError(f"column {name} is numeric but holds {text!r}")
            return None
    return np.array(numbers, object if int in set(map(type, numbers)) else np.float64)


def respellings(name: str, values: Sequence[str], is_declared: bool) -> dict[str, str]:
    """The cells of a column that stand for another: `2.0` beside `2`, or `NA` among numbers."""
    if isinstance(values, NumberTexts) and (quick := word_spellings(values)) is not None:
        return quick
    if _are_distinct_numbers(values):
        return {}
    is_number = scale_of(name, values, is_declared) is not None
    present = [value for value in values if not means_no_number(value)]
    has_only_numbers = bool(present) and all(map(is_quantity, present))
    spellings, first = {}, dict[str, str]()
    for value in sorted(values, key=len):
        key = identity(value)
        if is_number and as_number(value) is None:
            spellings[value] = among_numbers(value)
        elif has_only_numbers and means_no_number(value):
            spellings[value] = MISSING
        # Among labels, 1.1 and 1.10 are more likely two versions or sections than one number.
        elif is_number or "." not in key or as_number(key) is None:
            spellings[value] = first.setdefault(key, value)
    return {old: new for old, new in spellings.items() if old != new}


def word_spellings(texts: NumberTexts) -> dict[str, str] | None:
    """As `respellings`, from the words alone. None if one of them is a value of its own."""
    spellings = {}
    for word in texts.words:
        if means_no_number(word):
            spellings[word] = MISSING
        elif (at := texts.place_of(word)) is not None and identity(texts[at]) == identity(word):
            spellings[word] = texts[at]
        else:
            return None
    return {old: new for old, new in spellings.items() if old != new}


def _are_distinct_numbers(values: Sequence[str]) -> bool:
    """A quick test that nearly every column of numbers passes."""
    present = [value for value in values if value != MISSING]
    try:
        numbers = set(map(float, present))
    except ValueError:
        return False
    return len(numbers) == len(present) and isfinite(sum(numbers))
