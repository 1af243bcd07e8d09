"""A column of numbers: whether it is one, and the thresholds between its values."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.features import Cut
from exactree_models.values import MISSING, as_number

MOST_CATEGORIES = 12


class Scale(NamedTuple):
    #: The distinct numbers, rising.
    numbers: NDArray[np.float64]
    #: For each of the column's values, its code. The numbers 1 and 1.0 have the same.
    codes: NDArray[np.intp]
    has_missing: bool

    def cuts(self) -> tuple[Cut, ...]:
        low, high = self.numbers[:-1], self.numbers[1:]
        thresholds, middle = low, low / 2 + high / 2
        with np.errstate(all="ignore"):
            # Halfway from 1.9 to 3 should print as 2.45, whatever the last bit of the sum.
            power = 10 ** (14 - np.floor(np.log10(np.abs(middle))))
            for neater in (middle, np.rint(middle * power) / power):
                thresholds = np.where((low <= neater) & (neater < high), neater, thresholds)
        # Above every number, a question only tells the present from the missing.
        top = self.numbers[-1:][: self.has_missing]
        return tuple(map(Cut, np.append(thresholds, top).tolist()))


def scale_of(name: str, values: Sequence[str], is_declared: bool) -> Scale | None:
    """None for a categorical column. One that is declared numeric must hold only numbers."""
    if not is_declared and len(values) <= MOST_CATEGORIES and "".join(values).isdigit():
        return None
    present = [value for value in values if value != MISSING]
    parsed = list(map(as_number, present))
    if None in parsed:
        if is_declared:
            raise InputError(f"column {name} is numeric but holds {present[parsed.index(None)]!r}")
        return None
    numbers, first, ranks = np.unique(np.array(parsed, np.float64), True, True)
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
    return Scale(numbers, np.insert(ranks, values.index(MISSING), len(numbers) + 1), True)
