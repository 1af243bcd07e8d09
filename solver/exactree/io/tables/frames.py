"""A table that is already in memory, as a sheet."""

from typing import Any

import numpy as np

from exactree.io.tables.sheet import Sheet
from exactree_models.errors import InputError
from exactree_models.frames import distinct_cells, frame_of
from exactree_models.table import Column
from exactree_models.values import MISSING, is_null, symbol


def frame_sheet(source: Any, keep_empty: bool = False) -> Sheet:
    """Rows in which every cell is missing are dropped, unless `keep_empty`."""
    if hasattr(source, "get_params"):
        raise InputError("this is a model; from_sklearn(model) makes a problem of it")
    frame = frame_of(source)
    names = [name.strip() for name in frame.names]
    if not frame.columns or not frame.rows:
        raise InputError("the table has no rows")
    objects = list(map(_as_given, names, frame.columns))
    texts = list(map(_as_text, objects))
    filled = np.full(frame.rows, keep_empty)
    for _, values, codes in texts:
        filled |= np.array([bool(value) for value in values]).take(codes)
    if not filled.any():
        raise InputError("the table has no rows")
    if not filled.all():
        objects = list(map(_as_given, names, (cells[filled] for cells in frame.columns)))
        texts = list(map(_as_text, objects))
    sheet = Sheet.of(texts, None)
    for column in objects:
        if not any(isinstance(value, str) for value in column.values):
            values = tuple([MISSING if is_null(value) else value for value in column.values])
            sheet.objects[column.name] = column._replace(values=values)
    sheet.is_number |= {names[at]: False for at in frame.categorical}
    return sheet


def _as_given(name: str, cells: Any) -> Column:
    values, codes = distinct_cells(cells, f"column {name}")
    return Column(name, tuple(values), codes.astype(np.min_scalar_type(len(values))))


def _as_text(column: Column) -> Column:
    index: dict[str, int] = {}
    texts = ("" if (text := symbol(value)) == MISSING else text for value in column.values)
    recode = [index.setdefault(text, len(index)) for text in texts]
    codes = np.array(recode, np.min_scalar_type(len(index))).take(column.codes)
    return Column(column.name, tuple(index), codes)
