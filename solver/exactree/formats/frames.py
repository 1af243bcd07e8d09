"""Tables that are already in memory: DataFrames, arrays, rows and mappings of columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from exactree.formats.sheet import Sheet
from exactree_models.errors import InputError
from exactree_models.table import Column
from exactree_models.values import MISSING, symbol


def frame_sheet(source: Any) -> Sheet:
    named = _named_cells(source)
    try:
        objects = [_distinct(str(name).strip(), cells) for name, cells in named]
    except TypeError:
        raise InputError("a cell must be one value, such as a text or a number") from None
    if len({len(column.codes) for column in objects}) > 1:
        raise InputError("the columns differ in length")
    if not objects or not len(objects[0].codes):
        raise InputError("the table has no rows")
    filled = np.zeros(len(objects[0].codes), bool)
    texts = [_as_text(column) for column in objects]
    for _, values, codes in texts:
        filled |= np.array([bool(value) for value in values]).take(codes)
    if not filled.all():
        return frame_sheet({c.name: [c.values[at] for at in c.codes[filled]] for c in objects})
    sheet = Sheet.of(texts, None)
    sheet.objects = {c.name: c for c in objects if not any(isinstance(v, str) for v in c.values)}
    for column, (_, cells) in zip(objects, named, strict=True):
        if str(getattr(cells, "dtype", "")).lower().startswith(("categor", "enum")):
            sheet.is_number[column.name] = False
    return sheet


def _named_cells(source: Any) -> list[tuple[object, Any]]:
    if hasattr(source, "get_params"):
        raise InputError("this is a model; from_sklearn(model) makes a problem of it")
    if hasattr(source, "items"):
        return list(source.items())
    if hasattr(source, "columns"):
        return [(name, source[name]) for name in source.columns]
    if isinstance(source, np.ndarray) and source.dtype.names:
        return [(name, source[name]) for name in source.dtype.names]
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return [(f"f{index}", cells) for index, cells in enumerate(np.asarray(source).T, 1)]
    if not isinstance(source, Iterable) or isinstance(source, bytes) or hasattr(source, "read"):
        kind = type(source).__name__
        raise InputError(f"a problem is a path, a DataFrame, an array or rows, not a {kind}")
    rows = list(source)
    if all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return [(name, [row.get(name) for row in rows]) for name in names]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InputError(f"row {number} is not a sequence of values")
        if len(row) != len(rows[0]):
            raise InputError(f"row {number} has {len(row)} values, and row 1 has {len(rows[0])}")
    return [(f"f{index}", cells) for index, cells in enumerate(zip(*rows, strict=True), 1)]


def _distinct(name: str, cells: Any) -> Column:
    """The cells as they are, but with "?" for every kind of missing value."""
    if hasattr(cells, "factorize"):
        codes, found = cells.factorize()
        values = (*found.tolist(), MISSING) if (codes < 0).any() else tuple(found.tolist())
        return Column(name, values, codes % max(1, len(values)))
    return Column.of(name, cells, as_text=False)


def _as_text(column: Column) -> Column:
    index: dict[str, int] = {}
    texts = ("" if (text := symbol(value)) == MISSING else text for value in column.values)
    recode = [index.setdefault(text, len(index)) for text in texts]
    codes = np.array(recode, np.min_scalar_type(len(index))).take(column.codes)
    return Column(column.name, tuple(index), codes)
