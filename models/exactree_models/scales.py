"""A column of numbers: whether it is one, and the thresholds between its values."""

from collections.abc import Sequence
from decimal import Decimal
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

MOST_CATEGORIES = 12


class Scale(NamedTuple):
    #: The distinct numbers, rising: floats, or objects if a float might round some of them.
    numbers: NDArray[Any]
    #: For each of the column's values, its code. The numbers 1 and 01 have the same.
    codes: NDArray[np.intp]
    has_missing: bool

    def cuts(self) -> tuple[Cut, ...]:
        # Above every number, a question only tells the present from the missing.
        top = self.numbers[-1:][: self.has_missing].tolist()
        return tuple(map(Cut, _midpoints(self.numbers) + top))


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
    parsed, present, places = [], [], []
    for place, value in enumerate(values):
        if (number := as_number(value)) is None:
            number = as_number(value := among_numbers(value))
        if number is not None:
            parsed.append(number)
            present.append(value)
            places.append(place)
        elif value != MISSING:
            if is_declared:
                raise InputError(f"column {name} is numeric but holds {value!r}")
            return None
    kind = object if int in set(map(type, parsed)) else np.float64
    numbers, first, ranks = np.unique(np.array(parsed, kind), True, True)
    if not (is_declared or len(numbers) > MOST_CATEGORIES or (numbers % 1).any()):
        return None
    for at in np.flatnonzero(first[ranks] != np.arange(len(present))).tolist():
        if Decimal(twin := present[first[ranks[at]]]) != Decimal(present[at]):
            raise InputError(
                f"column {name} holds {twin} and {present[at]}, which no 64-bit threshold tells"
                " apart; round them or make the column categorical"
            )
    # "Missing" comes after the interval above the largest number.
    codes = np.full(len(values), len(numbers) + 1)
    codes[places] = ranks
    return Scale(numbers, codes, has_missing=len(present) < len(values))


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
