"""A table in memory as a sheet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.io.tables.sheet import Sheet
from exactree_models.columns import Column, texts_of
from exactree_models.errors import InputError
from exactree_models.frames import (
    are_finite_numbers,
    distinct_cells,
    distinct_numbers,
    frame_of,
    unboxed,
    with_frozen_sets,
)
from exactree_models.sequences import Mapped, NumberTexts
from exactree_models.values import MISSING, is_null, symbol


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
