"""Named columns as a file holds them, and the choice of which play what part."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree.io.options import (
    ReadAs,
    ReadOptions,
    as_orders,
    find_name,
    find_names,
)
from exactree.io.tables.numerals import is_fractional, is_stand_in, loose_number
from exactree_models import limits
from exactree_models.columns import Column, texts_of
from exactree_models.errors import InputError
from exactree_models.frames import (
    Order,
    are_finite_numbers,
    distinct_cells,
    distinct_numbers,
    frame_of,
    unboxed,
    with_frozen_sets,
)
from exactree_models.sequences import Mapped, NumberTexts, words_of
from exactree_models.values import MISSING, is_null, symbol

_TEXT_NAMES_FROM_ROWS = 20
_ID_HEADER = re.compile(
    r"(id|row|no|name|index|nr|#|№|rule|(row|rule) ?(id|no|names?)|unnamed: 0)\.?", re.I
)
_ID_SUFFIX = re.compile(r".+([ _.-](?i:id)|[a-z](Id|ID))")
_ID_SUFFIX_FROM_ROWS = 10
_SAMPLE_VALUES = 200
_DECISION_HEADER = re.compile(r"class|decision|label|target", re.IGNORECASE)
_NAMES_THE_ROWS = "names the rows"
_ALL_COLUMNS = "*"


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

    def kinds(self, options: ReadOptions) -> dict[str, bool]:
        """Whether each column is a number, where the user or else the file says."""
        numeric = find_names(options.get("numeric", ()), [*self.columns, _ALL_COLUMNS])
        numeric += find_names(options.get("integer", ()), self.columns)
        categorical = find_names(options.get("categorical", ()), self.columns)
        if both := set(numeric) & set(categorical):
            raise InputError(f"{min(both)} cannot be both numeric and categorical")
        if _ALL_COLUMNS in numeric and _ALL_COLUMNS not in self.columns:
            numeric.remove(_ALL_COLUMNS)
            numeric += [name for name, column in self.columns.items() if _holds_numbers(column)]
        return self.is_number | dict.fromkeys(numeric, True) | dict.fromkeys(categorical, False)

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


class Roles(NamedTuple):
    conditions: list[Column]
    decision: Column
    weights: Column | None
    #: Column → why.
    set_aside: dict[str, str]


def assign_roles(sheet: Sheet, options: ReadOptions) -> Roles:
    names = sheet.columns
    ignored = find_names(options.get("ignore", ()), names)
    kept = set(find_names(options.get("keep", ()), names))
    if both := kept.intersection(ignored):
        raise InputError(f"{min(both)} cannot be both kept and ignored")
    kept.update(find_names(options.get("numeric", ()), [*names, _ALL_COLUMNS]))
    kept.update(find_names(options.get("integer", ()), names))
    kept.update(find_names(options.get("categorical", ()), names))
    kept.update(find_name(name, names) for name in as_orders(options.get("ordinal") or ()))
    aside = {name: why for name, why in sheet.set_aside.items() if name not in kept}
    aside |= dict.fromkeys(ignored, "ignored")
    weights = sheet.weights if "weights" not in options else find_name(options["weights"], names)
    if weights is not None:
        aside[weights] = "weights"
    if "decision" not in options:
        decision = _default_decision(sheet, aside)
    elif (decision := find_name(options["decision"], names)) in (*ignored, weights):
        raise InputError(f"{decision} cannot be both the decision and {aside[decision]}")
    aside.pop(decision, None)
    conditions = []
    for name, column in names.items():
        if name != decision and name not in aside:
            if name not in kept and _names_rows(
                column, sheet, options.get("read_as") != ReadAs.RULES
            ):
                aside[name] = _NAMES_THE_ROWS
            else:
                conditions.append(column)
    if not conditions:  # With nothing else to ask, even names are what the table is about.
        conditions = [names[name] for name, why in aside.items() if why == _NAMES_THE_ROWS]
        aside = {name: why for name, why in aside.items() if why != _NAMES_THE_ROWS}
    likelier = [column.name for column in conditions if _DECISION_HEADER.fullmatch(column.name)]
    if likelier and not (
        "decision" in options or sheet.decision or _DECISION_HEADER.match(decision)
    ):
        advice = f"give --decision {likelier[0]} if that is the one"
        sheet.notes.append(f"the decision is the last column, {decision}; {advice}")
    return Roles(conditions, names[decision], None if weights is None else names[weights], aside)


def _default_decision(sheet: Sheet, aside: Collection[str]) -> str:
    if sheet.decision is not None and sheet.decision not in aside:
        return sheet.decision
    if not (left := [name for name in sheet.columns if name not in aside]):
        raise InputError("no column is left to be the decision")
    column = sheet.columns[left[-1]]
    if column.name in sheet.unnamed and "" in column.values:
        advice = f'remove it, or give --ignore or --decision "{column.name}"'
        stray = next(value for value in column.values if value)
        raise sheet.error_at(column, stray, f"{stray!r} is in a column with no header; {advice}")
    if set(column.values) <= {"", MISSING}:
        cause = f"the last column, {column.name}, is empty; name the decision with --decision"
        raise InputError(cause, line=sheet.header_line)
    return column.name


def _names_rows(column: Column, sheet: Sheet, is_table: bool) -> bool:
    """In rules, a column of different texts is no sign: each may be a range or a case."""
    name, values, codes = column
    if 10 * len(values) < 9 * len(codes):
        return False
    sample = values[:_SAMPLE_VALUES]
    if is_table and any(map(is_fractional, sample)):
        return False
    if sheet.is_headless and len(codes) > 2 and is_counter(column):
        return True
    if name in sheet.unnamed or _ID_HEADER.fullmatch(name):
        return True
    if len(codes) >= _ID_SUFFIX_FROM_ROWS and _ID_SUFFIX.fullmatch(name):
        return True
    if len(codes) < _TEXT_NAMES_FROM_ROWS or sheet.is_number.get(name) or not is_table:
        return False
    # Measurements with a few words among them, such as NA, are not names.
    return 2 * sum(map(loose_number, sample)) < len(sample)


def is_counter(column: Column) -> bool:
    """Whether it holds consecutive integers. A few of them count only in the rows' order."""
    if not all(value.isdecimal() and len(value) < 19 for value in column.values):
        return False
    numbers = np.array(list(map(int, column.values))).take(column.codes)
    if len(numbers) >= _ID_SUFFIX_FROM_ROWS:
        numbers.sort()
    return bool((np.diff(numbers) == 1).all())


def _holds_numbers(column: Column) -> bool:
    present = [value for value in words_of(column.values) if not is_stand_in(value)]
    has_some = bool(present) or isinstance(column.values, NumberTexts)
    return has_some and all(map(loose_number, present))


def cells_of(column: Column) -> NDArray[np.object_]:
    return np.array(list(column.values), object).take(column.codes)


def any_value_marks(column: Column) -> set[str]:
    """The cells of a condition column that may mean "any value"."""
    marks = {"*"} if "+" in column.values else {"*", "-"}
    return marks.intersection(words_of(column.values))


def frame_sheet(source: Any, keep_empty: bool = False, decision: object = None) -> Sheet:
    """Rows in which every cell is missing are dropped, unless `keep_empty`.

    The `decision` column, by default the last, may hold sets.
    """
    if hasattr(source, "get_params"):
        raise InputError("this is a model; from_sklearn(model) makes a problem of it")
    frame = frame_of(source)
    names = [name.strip() for name in frame.names]
    if not frame.columns or not frame.rows:
        raise InputError("the table has no rows")
    decision = str(names[-1] if decision is None else decision).casefold()
    columns = [
        with_frozen_sets(cells) if name.casefold() == decision else cells
        for name, cells in zip(names, frame.columns, strict=True)
    ]
    objects = list(map(_as_given, names, columns))
    texts = list(map(_as_text, objects))
    filled = np.full(frame.rows, keep_empty)
    for _, values, codes in texts:
        filled |= codes != values.index("") if "" in values else True
    if not filled.any():
        raise InputError("the table has no rows")
    if not filled.all():
        objects = list(map(_as_given, names, (cells[filled] for cells in columns)))
        texts = list(map(_as_text, objects))
    sheet = Sheet.of(texts, None)
    for column in objects:
        if isinstance(column.values, Mapped):
            sheet.objects[column.name] = column
        elif _holds(column, frozenset) or not _holds(column, str):
            values = tuple([MISSING if is_null(value) else value for value in column.values])
            sheet.objects[column.name] = column._replace(values=values)
    sheet.is_number |= {names[at]: False for at in frame.categorical}
    sheet.orders = {names[at]: order for at, order in frame.orders}
    return sheet


def _holds(column: Column, kind: type) -> bool:
    return any(isinstance(value, kind) for value in column.values)


def _as_given(name: str, cells: Any) -> Column:
    values: Sequence[object]
    if are_finite_numbers(plain := unboxed(cells)):
        numbers, codes = distinct_numbers(plain)
        values = Mapped(_or_missing, numbers)
    else:
        distinct, codes = distinct_cells(cells, f"column {name}")
        values = tuple(distinct)
    return Column(name, values, codes.astype(np.min_scalar_type(len(values))))


def _or_missing(number: float) -> object:
    return MISSING if is_null(number) else number


def _as_text(column: Column) -> Column:
    if isinstance(column.values, Mapped):
        many = texts_of(column.values.entries)
        if isinstance(many, NumberTexts):
            return column._replace(values=replace(many, words=("",) * len(many.words)))
    index: dict[str, int] = {}
    texts = ("" if (text := symbol(value)) == MISSING else text for value in column.values)
    recode = [index.setdefault(text, len(index)) for text in texts]
    codes = np.array(recode, np.min_scalar_type(len(index))).take(column.codes)
    return Column(column.name, tuple(index), codes)
