"""The rows that go down a tree, read a feature at a time and only where a question needs it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from math import inf, nan
from operator import itemgetter
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactree_models.columns import Column
from exactree_models.domains import Date, Integer
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.frames import Cells, Frame, frame_of
from exactree_models.sequences import NumberTexts
from exactree_models.values import FLOAT_WHOLE_LIMIT

T = TypeVar("T")
Positions: TypeAlias = NDArray[np.intp]
#: For each row, a number itself, or a category's place among its feature's values. NaN is a missing
#: number or a category that the feature does not list.
Readings: TypeAlias = NDArray[np.float64]
#: The reading of a cell that is absent, no allowed number, or one that a float would round.
UNREAD = inf

# One pass over a column of lists costs as much as picking one cell in this many.
_WHOLE_SHARE = 4
_ABSENT = object()
_ONE_ROW = "predict takes a list of rows; put a single row in a list"


class Rows:
    """Some rows' cells by name. Each column is a `Column`, an array, or a key of `records`."""

    def __init__(
        self,
        columns: Mapping[str, Column | Cells | int | str],
        size: int,
        records: Sequence[Any] = (),
    ) -> None:
        self._columns, self._size, self._records = columns, size, records
        self._readers: dict[tuple[object, ...], Callable[[Positions], Readings]] = {}

    @classmethod
    def of(cls, source: Any, names: Sequence[str]) -> Self:
        """From what `frame_of` takes. A row or a frame with no labels has the order of `names`."""
        if isinstance(source, np.ndarray):
            is_frame = source.ndim == 2 or bool(source.dtype.names)
        else:
            kind = type(source)
            is_frame = (
                issubclass(kind, Mapping) or hasattr(kind, "schema") or hasattr(kind, "columns")
            )
        if is_frame:
            return cls._of_frame(source, names)
        if not isinstance(source, Iterable):
            raise InputError(_ONE_ROW)
        records = list(source)
        kinds = set(map(type, records))
        if kinds == {dict}:
            return cls(dict(zip(names, names, strict=True)), len(records), records)
        if not kinds <= {list, tuple}:
            records = [_in_order(record, names) for record in records]
        for width in set(map(len, records)) - {len(names)}:
            raise _wrong_width(width, names)
        return cls({name: place for place, name in enumerate(names)}, len(records), records)

    @classmethod
    def _of_frame(cls, source: Any, names: Sequence[str]) -> Self:
        if isinstance(source, Mapping) and not all(map(_is_sequence, source.values())):
            raise InputError(_ONE_ROW)
        frame = frame_of(source)
        header = frame.header or []
        columns = with_short_names(dict(zip(header, frame.columns, strict=False)))
        if is_positional(frame, names):
            if frame.rows and len(frame.columns) != len(names):
                raise _wrong_width(len(frame.columns), names)
            columns = dict(zip(names, frame.columns, strict=False))
        return cls(columns, frame.rows)

    def __len__(self) -> int:
        return self._size

    def cell(self, row: int, name: str) -> object:
        if (cell := self._cells(name, [row])[0]) is _ABSENT:
            raise InputError(f"a row has no value for {name}")
        return cell

    def reader(self, feature: Feature) -> Callable[[Positions], Readings]:
        """The readings of a feature for any of the rows. Each distinct cell is read once."""
        domain = feature.values, feature.is_number, feature.unprinted, feature.ranges
        key = type(feature), feature.name, feature.levels, domain
        if key not in self._readers:
            self._readers[key] = self._reader(feature)
        return self._readers[key]

    def _reader(self, feature: Feature) -> Callable[[Positions], Readings]:
        column, read = self._columns.get(feature.name), _CellReader(feature)
        if isinstance(column, Column):
            if feature.reads_numerals and isinstance(column.values, NumberTexts):
                numbers = _as_floats(column.values.numbers.copy(), feature)
                distinct = np.append(numbers, read(column.values.words))
            else:
                distinct = read(column.values)
            codes = column.codes
            return lambda rows: distinct.take(codes.take(rows))
        if (
            feature.reads_numerals
            and isinstance(column, np.ndarray)
            and column.dtype.kind in "biuf"
        ):
            return lambda rows: _as_floats(column[rows], feature)
        whole: Readings | None = None

        def readings(rows: Positions) -> Readings:
            nonlocal whole
            if whole is None and isinstance(column, int) and len(rows) * _WHOLE_SHARE >= len(self):
                whole = read(list(map(itemgetter(column), self._records)))
            return read(self._cells(feature.name, rows.tolist())) if whole is None else whole[rows]

        return readings

    def _cells(self, name: str, rows: list[int]) -> list[Any]:
        if (column := self._columns.get(name)) is None:
            return [_ABSENT] * len(rows)
        if isinstance(column, Column):
            return [column.values[code] for code in column.codes[rows].tolist()]
        if isinstance(column, np.ndarray):
            cells: list[Any] = column[rows].tolist()
            return cells
        records = self._records
        if isinstance(column, str):
            return [records[row].get(column, _ABSENT) for row in rows]
        return [records[row][column] for row in rows]


class _CellReader:
    """Turns a feature's cells into readings, and remembers the cells that it has seen."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self.known, self.truths = _Memo(self._reading), _Memo(self._reading)

    def __call__(self, cells: Sequence[Any]) -> Readings:
        kinds = set(map(type, cells))
        if self.feature.reads_numerals and kinds == {float}:
            return _as_floats(np.fromiter(cells, np.float64, len(cells)), self.feature)
        read: Callable[[object], float] = self._reading
        # Python's True equals 1, so the two cannot share a dictionary.
        if kinds <= {str, int, float, type(None)}:
            read = self.known.__getitem__
        elif kinds <= {bool, type(None)}:
            read = self.truths.__getitem__
        return np.fromiter(map(read, cells), np.float64, len(cells))

    def _reading(self, cell: object) -> float:
        if cell is _ABSENT:
            return UNREAD
        try:
            value = self.feature.admit(cell)
        except InputError:
            return UNREAD
        if isinstance(value, str):
            return reading_of(self.feature, value)
        return value if isinstance(value, float) or abs(value) <= FLOAT_WHOLE_LIMIT else UNREAD


class _Memo(dict[object, float]):
    def __init__(self, read: Callable[[object], float]) -> None:
        self.read = read

    def __missing__(self, cell: object) -> float:
        reading = self[cell] = self.read(cell)
        return reading


def with_short_names(columns: dict[str, T]) -> dict[str, T]:
    """Each column also under its name with no spaces or apostrophes, as some learners print it."""
    short = {name: name.replace(" ", "").replace("'", "") for name in columns}
    uses = Counter(short.values())
    found = {short[name]: column for name, column in columns.items() if uses[short[name]] == 1}
    return found | {name.strip(): column for name, column in columns.items()} | columns


def is_positional(frame: Frame, names: Sequence[str]) -> bool:
    """Whether a frame's columns have no labels, or only numbers that name no features."""
    header = frame.header or []
    return all(map(str.isdigit, header)) and not set(header).issuperset(names)


def reading_of(feature: Feature, value: str) -> float:
    """The reading of a value that is no number."""
    if feature.is_number or feature.named(value) != value:
        return nan
    return feature.code(value)


def _as_floats(numbers: NDArray[Any], feature: Feature) -> Readings:
    readings = numbers.astype(np.float64, copy=False)
    readings[np.abs(readings) >= (inf if numbers.dtype.kind == "f" else FLOAT_WHOLE_LIMIT)] = UNREAD
    if isinstance(feature, Date):  # No number is a date.
        readings = np.where(np.isnan(readings), nan, UNREAD)
    elif isinstance(feature, Integer):
        readings[np.floor(readings) < readings] = UNREAD
    if feature.ranges:
        inside = [(least <= readings) & (readings <= most) for least, most in feature.ranges]
        readings[~np.any([np.isnan(readings), *inside], axis=0)] = UNREAD
    return readings


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes)


def _in_order(record: Any, names: Sequence[str]) -> Sequence[object]:
    """A row with labels, such as a mapping or a pandas Series, is read by them."""
    if not _is_sequence(record):
        raise InputError(_ONE_ROW)
    labels = list(record.keys()) if hasattr(record, "keys") else []
    if isinstance(record, Mapping) or any(isinstance(label, str) for label in labels):
        cells = {str(label): record[label] for label in labels}
        return [cells.get(name, _ABSENT) for name in names]
    return list(record)


def _wrong_width(width: int, names: Sequence[str]) -> InputError:
    return InputError(f"a row has {width} values for {len(names)} features")
