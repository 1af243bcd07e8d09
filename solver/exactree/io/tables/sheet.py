"""Named columns as a file holds them, with what the file declares about them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.errors import InputError
from exactree_models.frames import (
    Order,
)
from exactree_models.sequences import words_of
from exactree_models.values import MISSING


@dataclass
class Sheet:
    """Each column's values are distinct texts in no order. An empty cell is still ""."""

    columns: dict[str, Column]
    #: Each row's line in the file, if there is a file.
    lines: NDArray[np.int64] | None
    #: The columns that had no header. They are named by position.
    unnamed: set[str]
    header_line: int | None = None
    notes: list[str] = field(default_factory=list)
    #: What the file declares: the decision, kinds, weights, and columns to leave out, with why.
    decision: str | None = None
    is_number: dict[str, bool] = field(default_factory=dict)
    orders: dict[str, Order] = field(default_factory=dict)
    weights: str | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    #: The decisions as a caller's own objects, where the source is not text.
    objects: dict[str, Column] = field(default_factory=dict)
    #: What stands between the cells, if the file is delimited text.
    separator: str | None = None
    #: The name of each column's group, from a row above the header.
    groups: dict[str, str] = field(default_factory=dict)
    is_headless: bool = False

    @classmethod
    def of(cls, columns: Sequence[Column], lines: NDArray[np.int64] | None, **more: Any) -> Self:
        named, unnamed = [], set()
        for position, column in enumerate(columns, 1):
            if column.name:
                named.append(column)
            elif any(column.values):
                named.append(column._replace(name=f"column {position}"))
                unnamed.add(named[-1].name)
        sheet = cls({column.name: column for column in named}, lines, unnamed, **more)
        if not named:
            raise InputError("the table has no columns")
        limits.require_at_most(len(named) - 1, limits.MAX_FEATURES, "columns")
        sheet._require_distinct([column.name for column in named])
        return sheet

    def _require_distinct(self, names: list[str]) -> None:
        [(name, times)] = Counter(names).most_common(1)
        if times > 1:
            advice = "; give --header 0 if there is no header" if self.header_line else ""
            raise InputError(f"two columns are called {name!r}{advice}", line=self.header_line)

    def rename(self, names: Mapping[str, str]) -> None:
        columns = [c._replace(name=names.get(c.name, c.name)) for c in self.columns.values()]
        self._require_distinct([column.name for column in columns])
        self.columns = {column.name: column for column in columns}

    def mark_missing(self, marks: set[str]) -> None:
        """`marks` are what the file's format writes for "missing"."""
        for name, column in self.columns.items():
            if not marks.isdisjoint(words_of(column.values)):
                self.columns[name] = column.respelled(dict.fromkeys(marks, MISSING))

    def declare_decision(self, name: str) -> None:
        if self.decision is None:
            self.decision = name
        else:
            self.set_aside[name] = "declared as another class"

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def row_lines(self) -> list[int | None]:
        return [None] * len(self) if self.lines is None else self.lines.tolist()

    def check_values(self, column: Column, check: Callable[[str], object]) -> None:
        """Gives an InputError that `check` raises for a value the place of that value."""
        for value in column.values:
            try:
                check(value)
            except InputError as error:
                raise self.error_at(column, value, error.cause) from None

    def error_at(self, column: Column, value: str, cause: str) -> InputError:
        """An error at the first row that has this value."""
        row = int(np.argmax(column.codes == column.values.index(value)))
        if self.lines is None:
            return InputError(f"row {row + 1}: {cause}")
        return InputError(cause, line=int(self.lines[row]))


def cell_at(column: Column, row: int) -> str:
    cell: str = column.values[column.codes[row]]
    return cell


def cells_of(column: Column) -> NDArray[np.object_]:
    return np.array(list(column.values), object).take(column.codes)
