"""Data in memory as columns: DataFrames, arrays, mappings of columns and lists of rows.

No row is dropped and no value changes its type on the way.
"""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.values import answer_key, symbol

# One column. A missing cell is NaN among floats, and among objects any null that `symbol` knows.
Cells: TypeAlias = NDArray[Any]


class DataFrame(Protocol):
    """A frame of pandas or polars, or a table of pyarrow."""

    @property
    def columns(self) -> object: ...


#: Data in memory: a frame, columns by name, or rows, such as those of a 2-D array.
Data: TypeAlias = DataFrame | Mapping[str, Iterable[object]] | Iterable[Iterable[object]]


class Order(NamedTuple):
    """A column's values as its source lists them."""

    values: tuple[str, ...]
    #: Whether they rise, and are not just listed.
    is_ranked: bool = False


class Frame(NamedTuple):
    """The cells of some data, by column."""

    columns: list[Cells]
    rows: int
    #: None where the source knows its columns only by position.
    header: list[str] | None = None
    #: The positions of the columns whose type says that they hold categories.
    categorical: frozenset[int] = frozenset()
    #: For those of them whose type lists the categories, that list.
    orders: tuple[tuple[int, Order], ...] = ()

    @property
    def names(self) -> list[str]:
        return self.header or [f"f{index + 1}" for index in range(len(self.columns))]


def frame_of(source: Any) -> Frame:
    """The columns of a DataFrame, a 2-D or structured array, a mapping, or an iterable of rows."""
    if isinstance(source, Mapping):
        return _of_columns(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return _of_columns({name: source[name] for name in source.dtype.names})
    if isinstance(source, np.ndarray) and source.ndim == 2:
        matrix = np.asarray(source) if isinstance(source, np.matrix) else source
        return Frame([cells_of(column) for column in matrix.T], len(source))
    if (frame := _as_narwhals(source)) is not None and hasattr(frame, "columns"):
        if frame.implementation.is_pandas():
            return _of_pandas(frame.to_native())
        frame = frame.collect() if hasattr(frame, "collect") else frame
        return _of_columns({series.name: series for series in frame.iter_columns()}, len(frame))
    if not _is_sequence(source) or hasattr(source, "read"):
        raise InputError(f"expected a DataFrame, an array or rows, not a {type(source).__name__}")
    return _of_rows(list(source))


def cells_of(column: Any, name: str = "a column") -> Cells:
    """One column's cells, from a series, an array or any other iterable."""
    if _is_pandas_on_numpy(column):
        return cells_of(column.to_numpy(), name)
    if _is_pandas_with_few_values(column):
        return _decoded(column.array)
    if isinstance(column, np.ndarray) and column.ndim == 1:
        if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] == "ns":
            return _without_nanoseconds(column)
        if column.dtype.kind in "biufO" and not np.ma.isMaskedArray(column):
            return column
        column = column.tolist()
    elif (series := _as_narwhals(column)) is not None:
        if not hasattr(series, "columns"):
            return _series_cells(series)
        if len(columns := frame_of(series).columns) != 1:
            raise InputError(f"{name} must be one column, not {len(columns)}")
        return columns[0]
    elif isinstance(column, np.ndarray) and column.shape[1:] == (1,):
        return cells_of(np.ravel(column), name)
    if not isinstance(column, Iterable) or isinstance(column, Mapping | set | frozenset):
        raise InputError(f"{name} must be a sequence of values, not {column!r:.60}")
    return np.fromiter(column, object)


def _without_nanoseconds(times: Cells) -> Cells:
    """Python's times have none, so NumPy would hand them out as integers. Text can keep them."""
    coarse = times.astype(f"{times.dtype.kind}8[us]")
    return np.where((coarse == times) | np.isnat(times), coarse.astype(object), times.astype(str))


def distinct_cells(cells: Cells, name: str) -> tuple[list[Any], NDArray[np.intp]]:
    """A column's distinct cells as plain Python objects, and for each row the index of its own."""
    if cells.dtype != object:
        found, places = distinct_numbers(cells)
        return found.tolist(), places
    keys = listed = cells.tolist()
    try:
        index = dict.fromkeys(keys)
    except TypeError as error:
        raise InputError(f"{name} must be a column of single values: {error}") from None
    distinct = list(index)
    if 0 in index or 1 in index or tuple in set(map(type, index)):
        kinds = set(map(type, listed))
        if tuple in kinds or (len(kinds) > 1 and kinds & {bool, np.bool_}):
            keys = list(map(answer_key, listed))  # A dict alone takes True for 1.
            index = dict(zip(reversed(keys), reversed(listed), strict=True))
            distinct = list(index.values())
    ranks = dict(zip(index, range(len(index)), strict=True))
    codes = np.fromiter(map(ranks.__getitem__, keys), np.intp, len(keys))
    return [_plain(cell) if isinstance(cell, np.generic) else cell for cell in distinct], codes


def with_frozen_sets(cells: Cells) -> Cells:
    """Python's sets have no hash, and a decision may be one."""
    if cells.dtype != object or set not in set(map(type, cells)):
        return cells
    return np.fromiter((frozenset(c) if isinstance(c, set) else c for c in cells), object)


def are_finite_numbers(cells: Cells) -> bool:
    """NaN counts as one."""
    is_float = cells.dtype in (np.float32, np.float64)
    return cells.dtype.kind in "biu" or (is_float and not np.isinf(cells).any())


def distinct_numbers(cells: Cells) -> tuple[Cells, NDArray[np.intp]]:
    """As `distinct_cells`, for an array of numbers. They come in order, with NaN last."""
    if cells.dtype.kind in "biu" and len(cells) and 0 <= cells.min() <= cells.max() < len(cells):
        # Counting is several times faster than sorting.
        places = cells.astype(np.intp)
        occurs = np.bincount(places) > 0
        return occurs.nonzero()[0].astype(cells.dtype), (occurs.cumsum() - 1)[places]
    return np.unique(cells, return_inverse=True)


def unboxed(cells: Cells) -> Cells:
    """Python's floats as an array of floats, which sorts far faster. Other cells stay as given."""
    if cells.dtype != object or not len(cells) or type(cells[0]) is not float:
        return cells
    return cells.astype(np.float64) if set(map(type, cells)) <= {float, type(None)} else cells


def _plain(scalar: np.generic) -> object:
    return cells_of(np.array([scalar])).tolist()[0]


def _is_sequence(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _is_pandas_on_numpy(column: Any) -> bool:
    """Whether it is a series that only wraps an array of numbers or objects."""
    dtype = getattr(column, "dtype", None)
    return hasattr(column, "to_numpy") and isinstance(dtype, np.dtype) and dtype.kind in "biufO"


def _is_pandas_with_few_values(column: Any) -> bool:
    """Whether it is a series of text or of categories."""
    is_pandas = hasattr(column, "factorize") and hasattr(column, "array")
    return is_pandas and (column.dtype.type is str or column.dtype.name == "category")


def _decoded(array: Any) -> Cells:
    """One object for each distinct value, not for each cell, is several times faster to count."""
    is_coded = hasattr(array, "categories")
    codes, distinct = (array.codes, array.categories) if is_coded else array.factorize()
    cells = cells_of(distinct.to_numpy())
    if codes.min(initial=0) < 0:  # The code of a null is -1, which takes the last cell.
        cells = np.append(cells.astype(object), np.array([None]))
    decoded: Cells = cells.take(codes)
    return decoded


def _as_narwhals(source: Any) -> Any:
    """A DataFrame or a series of any library in one form, or None for anything else."""
    if type(source).__module__.partition(".")[0] in ("builtins", "numpy"):
        return None
    import narwhals

    try:
        wrapped = narwhals.from_native(source, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError:
        names = list(getattr(source, "column_names", None) or source.columns)
        raise InputError(f"two columns are called {max(names, key=names.count)!r}") from None
    kinds = (narwhals.DataFrame, narwhals.LazyFrame, narwhals.Series)
    if isinstance(wrapped, kinds):
        return wrapped
    if hasattr(source, "to_pylist"):  # narwhals takes pyarrow's data only in chunks.
        import pyarrow  # type: ignore[import-untyped]

        is_table = hasattr(source, "schema")
        return _as_narwhals(pyarrow.table(source) if is_table else pyarrow.chunked_array([source]))
    return None


def _series_cells(series: Any) -> Cells:
    import narwhals

    dtype = series.dtype
    is_plain = dtype.is_integer() or dtype.is_float() or dtype == narwhals.Boolean
    is_text = dtype in (narwhals.String, narwhals.Object) or _holds_categories(series)
    if dtype in (narwhals.Int128, narwhals.UInt128) or not (is_plain or is_text):
        return np.fromiter(series.to_list(), object)
    if not series.null_count():
        return cells_of(series.to_numpy())
    # With its nulls, a column of whole numbers would come out as floats.
    present = cells_of(series.drop_nulls().to_numpy())
    cells = np.full(len(series), np.nan if present.dtype.kind == "f" else None)
    cells[~series.is_null().to_numpy()] = present
    return cells


def _holds_categories(column: Any) -> bool:
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))


def order_of(column: Any) -> Order | None:
    """That of a categorical of pandas, or of an enum, whose values always rise."""
    dtype: Any = getattr(column, "dtype", None)
    if not str(dtype).startswith(("category", "Enum")) or not hasattr(dtype, "categories"):
        return None
    return Order(tuple(map(symbol, dtype.categories)), bool(getattr(dtype, "ordered", True)))


def _of_pandas(frame: Any) -> Frame:
    """Taking out a series for each of 1,000s of columns is slow, and seldom needed."""
    dtypes = frame.dtypes.tolist()
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biufO" for dtype in dtypes)
    if is_plain and len(set(dtypes)) == 1:
        return Frame(list(frame.to_numpy().T), len(frame), list(map(str, frame.columns)))
    return _of_columns(dict(frame.items()), len(frame))


def _of_columns(columns: Mapping[Any, Any], rows: int = 0) -> Frame:
    for name, column in columns.items():
        if not _is_sequence(column):
            raise InputError(f"column {name} must be a sequence of values, not {column!r:.60}")
    cells = [cells_of(column, f"column {name}") for name, column in columns.items()]
    if len(set(map(len, cells))) > 1:
        raise InputError("the columns differ in length")
    categorical = frozenset(at for at, c in enumerate(columns.values()) if _holds_categories(c))
    orders = tuple((at, o) for at, c in enumerate(columns.values()) if (o := order_of(c)))
    names = list(map(str, columns))
    return Frame(cells, len(cells[0]) if cells else rows, names, categorical, orders)


def _of_rows(rows: list[Any]) -> Frame:
    kinds = set(map(type, rows))
    if rows and all(issubclass(kind, Mapping) for kind in kinds):
        names = dict.fromkeys(name for row in rows for name in row)
        return _of_columns({name: [row.get(name) for row in rows] for name in names}, len(rows))
    if not kinds <= {list, tuple} or len(set(map(len, rows))) > 1:
        for number, row in enumerate(rows, 1):
            if not _is_sequence(row) or isinstance(row, Set) or not hasattr(row, "__len__"):
                raise InputError(f"row {number} is not a sequence of values")
            if len(row) != len(rows[0]):
                first = len(rows[0])
                raise InputError(f"row {number} has {len(row)} values, and row 1 has {first}")
    width = len(rows[0]) if rows else 0
    cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
    return Frame(list(cells.reshape(len(rows), width).T), len(rows))
