"""A column of cells, coded by its distinct values, and a column of weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.amounts import in_units
from exactree_models.errors import InputError
from exactree_models.frames import (
    Cells,
    are_finite_numbers,
    cells_of,
    distinct_cells,
    distinct_numbers,
    unboxed,
    with_frozen_sets,
)
from exactree_models.scales import MOST_CATEGORIES
from exactree_models.sequences import NumberTexts
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    answer_key,
    exact,
    is_null,
    natural_order,
    symbol,
)


class Column(NamedTuple):
    """Distinct values in natural order, and for each row the index of its value."""

    name: str
    values: Sequence[Any]
    codes: NDArray[np.integer]

    @classmethod
    def of(cls, name: str, cells: Iterable[object], *, as_text: bool = True) -> "Column":
        """A column of symbols, or with `as_text=False` of the cells as they are."""
        array = cells_of(cells, name)
        if as_text and are_finite_numbers(plain := unboxed(array)):
            numbers, codes = distinct_numbers(plain)
            return cls(name, texts_of(numbers), codes.astype(np.min_scalar_type(len(numbers))))
        distinct, codes = distinct_cells(array if as_text else with_frozen_sets(array), name)
        if as_text:
            values: list[Any] = list(map(symbol, distinct))
            keys = values
        else:
            values = [MISSING if c is not None and is_null(c) else c for c in distinct]
            keys = list(map(answer_key, values))
        found = dict(zip(keys, values, strict=True))
        order = sorted(found, key=lambda key: natural_order(found[key]))
        rank = {key: code for code, key in enumerate(order)}
        recode = np.array([rank[key] for key in keys], np.min_scalar_type(len(order)))
        return cls(name, tuple([found[key] for key in order]), recode[codes])

    def respelled(self, spellings: Mapping[str, str]) -> "Column":
        """The column with some of its values replaced, perhaps by others of them."""
        if not spellings:
            return self
        if isinstance(texts := self.values, NumberTexts):
            numbers = replace(texts, words=())
            if not any(old in numbers for old in spellings):
                new = [spellings.get(word, word) for word in texts.words]
                texts = replace(texts, words=tuple(sorted({w for w in new if w not in numbers})))
                recode = np.arange(len(self.values), dtype=self.codes.dtype)
                recode[len(numbers) :] = list(map(texts.index, new))
                return Column(self.name, texts, recode[self.codes])
        return self.with_values([spellings.get(value, value) for value in self.values])

    def with_values(self, values: Iterable[object]) -> "Column":
        """The column with one of these in the place of each value, all as symbols and in order."""
        _, symbols, recode = Column.of(self.name, list(values))
        return Column(self.name, symbols, recode[self.codes])


def texts_of(distinct: Cells) -> Sequence[str]:
    """The symbols of some rising numbers, of which the last may be NaN."""
    if len(distinct) > MOST_CATEGORIES + 1:
        has_missing = bool(np.isnan(distinct[-1]))
        # Adding 0 makes -0.0 the 0 that its text says.
        numbers = distinct[: len(distinct) - has_missing].astype(np.float64) + 0.0
        if max(-numbers[0], numbers[-1]) < FLOAT_WHOLE_LIMIT:
            return NumberTexts(numbers, (MISSING,) * has_missing)
    return tuple(map(symbol, distinct.tolist()))


def whole_weights(
    weights: Iterable[object] | None, rows: int
) -> tuple[NDArray[np.int64], Fraction]:
    """A user's weights as whole numbers, and their unit. Their total is exact even as a float."""
    if weights is None:
        return np.ones(rows, np.int64), Fraction(1)
    cells = cells_of(weights, "weights")
    values, codes = distinct_cells(cells, "weights")
    if cells.dtype == np.float32:  # Widened, its 0.1 would be 0.10000000149.
        values = list(map(np.float32, values))
    if len(codes) != rows:
        raise InputError(f"there are {len(codes)} weights for {rows} rows")
    counts = np.bincount(codes).tolist()
    amounts = [exact(value, "a weight") for value in values]
    whole, unit = in_units(amounts, counts, limits.MAX_TOTAL_WEIGHT)
    total = sum(weight * count for weight, count in zip(whole, counts, strict=True))
    if not total:
        raise InputError("every weight is 0")
    advice = "round the weights to fewer digits"
    limits.require_at_most(total, limits.MAX_TOTAL_WEIGHT, "units of weight", advice)
    return np.array(whole, np.int64)[codes], unit


def distinct_rows(
    columns: Iterable[NDArray[Any]], count: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, and each row's set. The columns hold small integers."""
    # A row's key has a digit for each column. Keys are renumbered before they could overflow.
    keys, span = np.zeros(count, np.int64), 1
    for column in columns:
        least = int(column.min(initial=0))
        size = int(column.max(initial=0)) - least + 1
        if span * size >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            if (span := len(distinct)) == count:
                break
        keys *= size
        keys += column - least
        span *= size
    _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
    return first, of_row
