"""A decision table as the user gave it: every row, with every value as a symbol."""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.columns import Column, distinct_rows, whole_weights
from exactree_models.domains import domains_to_json
from exactree_models.errors import InputError, choose, unknown
from exactree_models.features import Feature, exact_prices, prices_to_json
from exactree_models.frames import Data, frame_of, order_of
from exactree_models.many_valued import is_set, members_of, union
from exactree_models.ordinals import cuts_above, scale_of_levels
from exactree_models.ordinals import ordinal as ordinal_feature
from exactree_models.preparations import Preparations
from exactree_models.scales import Scale, respellings, scale_of, word_spellings
from exactree_models.sequences import NumberTexts, words_of
from exactree_models.values import MISSING, Answer, symbol

_Rows: TypeAlias = slice | NDArray[np.intp]

_ALL_ROWS = slice(None)
_UNIT_PRICE = Fraction(1)


class Conflicts(StrEnum):
    """What equal rows with different decisions answer."""

    SET = "set"
    MAJORITY = "majority"
    ANY = "any"
    ERROR = "error"


class Groups(NamedTuple):
    """The sets of equal rows, in sorted order."""

    first_rows: NDArray[np.intp]
    #: For each row: its group, and whether that has several decisions.
    of_row: NDArray[np.intp]
    conflicting: NDArray[np.bool_]


class Table:
    """A problem whose inputs are only the listed rows.

    `describe` says how the data was read, `row` gives one row, and `priced` sets features' prices.
    `restricted` keeps the rows with some values.

    Parameters
    ----------
    rows
        The conditions: a sequence of rows, a 2-D array, a DataFrame or a mapping of columns. None,
        NaN, "?" and empty text are the value "missing".
    decisions
        The answer of each row.
    names
        The columns' names. By default they are the data's own, or else f1, f2 and so on.
    numeric
        Columns that get threshold questions. By default a column gets them if all its values are
        numbers, and one is fractional or there are more than 12 distinct ones.
    categorical
        Columns that are read whole, with a branch for each value.
    ordinal
        Ordered categories: for each such column, its values from the lowest up. It gets threshold
        questions, which show those values.
    conflicts
        What equal rows with different decisions answer. "set" is the set of their decisions,
        "majority" the one with the most weight, and "any" any one of them. "error" refuses them.
        Under "any", a decision that is a set or a text such as "{1, 2}" is many-valued: any of its
        members will do.
    weights
        How much each row counts in an average or a majority. By default each counts 1.
    reading
        What a reader has to say about the file, such as the columns that it set aside.

    Attributes
    ----------
    names
        The columns' names.
    features
        The columns as a tree sees them.

    Examples
    --------
    >>> import exactree
    >>> rows = [["sun", 30.5], ["rain", 12]]
    >>> table = exactree.Table(rows, ["beach", "museum"], names=["sky", "degrees"])
    >>> table
    <Table of 2 rows and 2 columns>
    >>> table.describe()["domains"]
    {'sky': ['rain', 'sun'], 'degrees': 'number'}
    """

    def __init__(
        self,
        rows: Data | Sequence[Column],
        decisions: Iterable[Answer] | Column,
        names: Sequence[str] | None = None,
        *,
        numeric: Collection[str] = (),
        categorical: Collection[str] = (),
        ordinal: Mapping[str, Iterable[object]] | None = None,
        conflicts: str = Conflicts.SET,
        weights: Iterable[object] | None = None,
        reading: Mapping[str, object] | None = None,
    ) -> None:
        order = order_of(decisions)
        #: If the decisions are ordered, their texts from the lowest up.
        self.class_order = order.values if order and order.is_ranked else ()
        if not isinstance(decisions, Column):
            name = str(getattr(decisions, "name", None) or "decision")
            decisions = Column.of(name, decisions, as_text=False)
        self.decision = decisions
        #: `orders` has some columns' values as their source lists them. Trees keep that order.
        self.columns, categories, self.orders = _columns(rows, names)
        self.names = tuple(column.name for column in self.columns)
        self.conflicts = choose(Conflicts, conflicts, "way to treat conflicts called")
        self.reading = dict(reading or {})
        self.prices: Mapping[str, Fraction] = {}
        self.preparations = Preparations()
        self._check_shape()
        numeric, categorical = map(_names, (numeric, categorical))
        known = dict.fromkeys(self.names)
        for name in (*numeric, *categorical):
            if name not in known:
                raise unknown("column", name, self.names)
        if both := set(numeric) & set(categorical):
            raise InputError(f"{min(both)} cannot be both numeric and categorical")
        self._is_number = dict.fromkeys((*categories, *categorical), False)
        self._is_number |= dict.fromkeys(numeric, True)
        self._ordinals = _ordinals(ordinal or {}, known, {*numeric, *categorical})
        self.columns = tuple(self._with_one_spelling(self.columns))
        #: Whole numbers. A row's weight as the user gave it is its entry times `weight_unit`.
        self.weights, self.weight_unit = whole_weights(weights, len(self))

    def __len__(self) -> int:
        return len(self.decision.codes)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows and {len(self.columns)} columns>"

    def _check_shape(self) -> None:
        if not len(self):
            raise InputError("the table has no rows")
        limits.require_at_most(len(self), limits.MAX_ROWS, "rows")
        limits.require_at_most(len(self.columns), limits.MAX_FEATURES, "columns")
        limits.require_at_most(len(self) * len(self.columns), limits.MAX_CELLS, "cells")
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"two columns are called {twice!r}")
        for column in self.columns:
            if len(column.codes) != len(self):
                raise InputError(f"there are {len(column.codes)} rows but {len(self)} decisions")

    def _with_one_spelling(self, columns: Iterable[Column]) -> Iterator[Column]:
        """A column that is declared categorical keeps its cells as they are written."""
        # The columns of a wide table often have the same values.
        clean: set[tuple[bool | None, int, Sequence[str]]] = set()
        for column in columns:
            is_number = self._is_number.get(column.name)
            if isinstance(texts := column.values, NumberTexts) and (
                is_number is False or word_spellings(texts) is None
            ):
                column = column.with_values(texts)
            key = is_number, len(column.values), words_of(column.values)
            if ordered := self._ordinals.get(column.name):
                yield column.respelled({v: symbol(ordered.read(v)) for v in column.values})
            elif is_number is False or key in clean:
                yield column
            elif spellings := respellings(column.name, column.values, bool(is_number)):
                old, new = next(iter(spellings.items()))
                meaning = "missing" if new == MISSING else repr(new)
                note = f"{old!r} in column {column.name} is read as {meaning}"
                self.reading = with_note(self.reading, note)
                yield column.respelled(spellings)
            else:
                clean.add(key)
                yield column

    def priced(self, costs: Mapping[str, object]) -> Self:
        """The same table with a price for some of its columns. The others cost 1."""
        table = copy.copy(self)
        table.prices = {**self.prices, **exact_prices(costs, self.names)}
        table.__dict__.pop("features", None)
        return table

    def prepared(self, preparations: Preparations) -> Self:
        """The same table with these prerequisites and setups."""
        table = copy.copy(self)
        table.preparations = preparations
        table.__dict__.pop("features", None)
        return table

    def restricted(self, equations: Mapping[str, object]) -> "Table":
        """The subtable of the rows that have these values, such as {"f1": 0}."""
        from exactree_models.variants import restricted_table

        return restricted_table(self, equations)

    @property
    def is_many_valued(self) -> bool:
        """Whether some decision is a set, of which any member will do."""
        return self.conflicts is Conflicts.ANY and any(map(is_set, self.decision.values))

    @property
    def choices(self) -> list[tuple[Answer, ...]]:
        """For each distinct decision, the answers that will do."""
        decisions = self.decision.values
        return members_of(decisions) if self.is_many_valued else [(each,) for each in decisions]

    @property
    def classes(self) -> Sequence[Answer]:
        """The distinct decisions, with the many-valued ones taken apart."""
        return union(self.choices) if self.is_many_valued else self.decision.values

    def row(self, index: int) -> dict[str, str]:
        """The values of one row, by column. Rows count from 0."""
        return {column.name: column.values[column.codes[index]] for column in self.columns}

    @cached_property
    def scales(self) -> list[Scale | None]:
        """For each column its numbers, or None if it is read whole."""
        return [self._scale(name, values) for name, values, _ in self.columns]

    def _scale(self, name: str, values: Sequence[str]) -> Scale | None:
        if ordered := self._ordinals.get(name):
            return scale_of_levels(ordered, values)
        is_number = self._is_number.get(name)
        return None if is_number is False else scale_of(name, values, bool(is_number))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The columns as a tree sees them: read whole, or compared with thresholds."""
        features, awaited = [], self.preparations.awaited
        for (name, values, _), scale in zip(self.columns, self.scales, strict=True):
            named = (MISSING,) * scale.has_missing if scale else tuple(values)
            price = self.prices.get(name, _UNIT_PRICE)
            gaps = scale.cuts() if scale else None
            if gaps is not None and name in awaited:  # It may be asked where it splits nothing.
                gaps = replace(gaps, has_top=True)
            if scale and (ordered := self._ordinals.get(name)):
                cuts = cuts_above(ordered, map(int, scale.numbers[: len(gaps or ())]))
                features.append(replace(ordered, values=named, cuts=cuts, price=price))
            else:
                features.append(Feature(name, named, gaps, price))
        return self.preparations.applied(features) if self.preparations else tuple(features)

    def feature_codes(self, index: int, rows: _Rows = _ALL_ROWS) -> NDArray[np.integer]:
        """Each row's code of one of the `features`."""
        scale, codes = self.scales[index], self.columns[index].codes[rows]
        return codes if scale is None or scale.codes is None else scale.codes[codes]

    @cached_property
    def groups(self) -> Groups:
        return self._groups_among(_ALL_ROWS)

    def _groups_among(self, rows: _Rows) -> Groups:
        decisions = self.decision.codes[rows]
        columns = (self.feature_codes(index, rows) for index in range(len(self.columns)))
        first, of_row = distinct_rows(columns, len(decisions))
        conflicting = np.zeros(len(first), np.bool_)
        conflicting[of_row[decisions[first][of_row] != decisions]] = True
        return Groups(first, of_row, conflicting[of_row])

    @cached_property
    def _conflicting_rows(self) -> int:
        sizes = [len(column.values) for column in self.columns]
        if "groups" in self.__dict__ or 2 * max(sizes, default=0) <= len(self):
            return int(np.count_nonzero(self.groups.conflicting))
        # A row that is alone with its value in one column equals no other, and needs no sorting.
        codes = self.feature_codes(sizes.index(max(sizes)))
        shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
        return int(np.count_nonzero(self._groups_among(shared).conflicting))

    def describe(self) -> dict[str, object]:
        """How the table was read."""
        return {
            "kind": "table",
            "rows": len(self),
            "decision": self.decision.name,
            "domains": domains_to_json(self.features),
            "conflicts": self.conflicts.value,
            "conflicting_rows": self._conflicting_rows,
            **prices_to_json(self.features),
            **self.preparations.to_json(),
            **self.reading,
        }


def _names(given: Collection[object]) -> list[str]:
    return [given] if isinstance(given, str) else list(map(str, given))


def _ordinals(
    orders: Mapping[str, Iterable[object]], names: Collection[str], declared: Collection[str]
) -> dict[str, Feature]:
    """`declared` has the columns that are said to be numeric or categorical."""
    if not isinstance(orders, Mapping):
        raise InputError(f"ordinal must map each column's name to its values, not {orders!r:.60}")
    for name in map(str, orders):
        if name not in names:
            raise unknown("column", name, names)
        if name in declared:
            raise InputError(f"{name} cannot be both ordinal and numeric or categorical")
    return {str(name): ordinal_feature(str(name), order) for name, order in orders.items()}


def with_note(reading: Mapping[str, Any], note: str) -> dict[str, object]:
    return {**reading, "notes": [*reading.get("notes", ()), note]}


def _columns(
    rows: Any, names: Sequence[str] | None
) -> tuple[tuple[Column, ...], list[str], dict[str, tuple[str, ...]]]:
    """The columns, the names of those whose type says that they hold categories, and any orders."""
    rows = list(rows) if isinstance(rows, Iterator) else rows
    if isinstance(rows, list | tuple) and all(isinstance(column, Column) for column in rows):
        return tuple(rows), [], {}
    if isinstance(rows, list | tuple) and isinstance(rows[0], str):  # "011" has three values.
        rows = [list(row) if isinstance(row, str) else row for row in rows]
    frame = frame_of(rows)
    names = frame.names if names is None else list(map(str, names))
    if len(names) != len(frame.columns):
        raise InputError(f"there are {len(names)} names for {len(frame.columns)} columns")
    columns = tuple(map(Column.of, names, frame.columns))
    orders = {names[at]: order.values for at, order in frame.orders}
    return columns, [names[at] for at in frame.categorical], orders
