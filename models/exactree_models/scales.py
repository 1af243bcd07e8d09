"""A column of numbers: whether it is one, and the thresholds between its values."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from itertools import repeat
from math import floor, isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.features import Cut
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

_LONG_EXPONENT = re.compile(r"e[+-]?\d{4}")
# Twice as quick as `Cut(...)`, whose constructor is Python code. A table can have millions.
_cut_of_pair = partial(tuple.__new__, Cut)


class Scale(NamedTuple):
    """The numbers of a column, in order."""

    #: The distinct numbers, rising: floats, or objects if a float might round some of them.
    numbers: NDArray[Any]
    #: For each of the column's values, its code. The numbers 1 and 01 have the same.
    codes: NDArray[np.intp]
    has_missing: bool

    def cuts(self) -> tuple[Cut, ...]:
        # Above every number, a question only tells the present from the missing.
        top = self.numbers[-1:][: self.has_missing].tolist()
        return tuple(map(_cut_of_pair, zip(_midpoints(self.numbers) + top, repeat(True))))


def _midpoints(numbers: NDArray[Any]) -> list[Number]:
    """For each two neighbours, a threshold from the lower one to just below the higher."""
    if numbers.dtype == object:
        near = _midpoints(numbers.clip(-FLOAT_WHOLE_LIMIT, FLOAT_WHOLE_LIMIT).astype(np.float64))
        return [
            middle
            if max(-low, high) < FLOAT_WHOLE_LIMIT
            else max(low, (floor(low) + floor(high)) // 2)
            for low, middle, high in zip(numbers, near, numbers[1:], strict=False)
        ]
    low, high = numbers[:-1], numbers[1:]
    thresholds, middle = low, low / 2 + high / 2
    with np.errstate(all="ignore"):
        # Halfway from 1.9 to 3 should print as 2.45, whatever the last bit of the sum.
        power = 10 ** (14 - np.floor(np.log10(np.abs(middle))))
        for neater in (middle, np.rint(middle * power) / power):
            thresholds = np.where((low <= neater) & (neater < high), neater, thresholds)
    return list(thresholds.tolist())


def scale_of(name: str, values: Sequence[str], is_declared: bool) -> Scale | None:
    """None for a categorical column. One that is declared numeric must hold only numbers."""
    if not is_declared and len(values) <= MOST_CATEGORIES and "".join(values).isdigit():
        return None
    present = [value for value in values if value != MISSING]
    if (parsed := _plain_numbers(present)) is None:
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


def _plain_numbers(texts: Sequence[str]) -> NDArray[np.float64] | None:
    """What `as_number` makes of each text, if all of them are floats. Nearly every column is so.

    `float` is several times quicker, but also takes words, underscores and long exponents.
    """
    joined = ",".join(texts).lower()
    if not joined.isascii() or joined.encode().translate(None, b"0123456789.e+-,"):
        return None
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
    is_vast = np.abs(numbers).max(initial=0) >= FLOAT_WHOLE_LIMIT
    return None if is_vast or _LONG_EXPONENT.search(joined) else numbers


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


def _are_distinct_numbers(values: Sequence[str]) -> bool:
    """A quick test that nearly every column of numbers passes."""
    present = [value for value in values if value != MISSING]
    try:
        numbers = set(map(float, present))
    except ValueError:
        return False
    return len(numbers) == len(present) and isfinite(sum(numbers))
