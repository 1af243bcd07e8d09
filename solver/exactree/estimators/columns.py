"""From a model's X to the columns of a table. This needs no scikit-learn."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike

from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.errors import unknown
from exactree_models.frames import Cells, Frame, frame_of, unboxed
from exactree_models.rows import Rows
from exactree_models.table import Table
from exactree_models.tree import Ask, Tree
from exactree_models.values import is_null, means_no_number, symbol

#: An array, a sparse matrix, a list of rows, or a DataFrame.
Features: TypeAlias = ArrayLike | IntoDataFrame


def is_sparse(X: object) -> bool:
    return hasattr(X, "tocsc")


def dense_frame(X: Any) -> Frame:
    """The columns of X. The cells that a sparse matrix leaves out are zeros."""
    if is_sparse(X):
        rows, width = X.shape
        limits.require_at_most(width, limits.MAX_FEATURES, "columns")
        limits.require_at_most(rows * width, limits.MAX_CELLS, "cells")
        X = X.toarray(order="F")
    return frame_of(X)


def rows_for(tree: Tree, X: Any) -> Rows:
    """Rows with the tree's features in order. Of a sparse matrix, only those that it asks."""
    names = list(tree.feature_named)
    if not is_sparse(X):
        frame = frame_of(X)
        return Rows(dict(zip(names, frame.columns, strict=True)), frame.rows)
    asked = {node.feature for node in tree.stored if isinstance(node, Ask)}
    places = [place for place, name in enumerate(names) if name in asked]
    columns = X.tocsc()[:, places].toarray().T
    return Rows({names[at]: cells for at, cells in zip(places, columns, strict=True)}, X.shape[0])


def tree_table(
    frame: Frame,
    names: list[str],
    decision: Column,
    categorical: Collection[str | int],
    weights: Iterable[object] | None,
) -> Table:
    """Numbers get thresholds, but for the columns that `categorical` lists."""
    by_value = _named_columns(categorical, names) | {names[at] for at in frame.categorical}
    columns = []
    for name, cells in zip(names, frame.columns, strict=True):
        kinds, column = _kinds_of(cells), symbol_column(name, cells)
        if kinds <= {bool, np.bool_}:
            # As 0 and 1, they match both a truth value and the number that it is cast to.
            column = column.respelled({"false": "0", "true": "1"})
        if not kinds or bool in kinds or not all(issubclass(k, Real | Decimal) for k in kinds):
            by_value.add(name)
        columns.append(column)
    return Table(
        columns,
        decision,
        numeric=set(names) - by_value,
        categorical=by_value,
        conflicts="majority",
        weights=weights,
    )


def symbol_column(name: str, cells: Cells) -> Column:
    """scikit-learn expects any object to pass as a category, even one that has no hash."""
    cells = unboxed(cells)
    return Column.of(name, np.frompyfunc(symbol, 1, 1)(cells) if cells.dtype == object else cells)


def _named_columns(listed: Collection[str | int], names: list[str]) -> set[str]:
    """The names of columns that are listed by name or by position."""
    by_position = {str(position): name for position, name in enumerate(names)}
    found = {
        str(column) if column in names else by_position.get(str(column), str(column))
        for column in ([listed] if isinstance(listed, str) else listed)
    }
    if strange := found.difference(names):
        raise unknown("column", min(strange), names)
    return found


def _kinds_of(cells: Cells) -> set[type]:
    """The types of the cells that are not missing."""
    if cells.dtype != object:
        return {cells.dtype.type}
    present = (cell for cell in cells.tolist() if not is_null(cell))
    return {type(c) for c in present if not (isinstance(c, str) and means_no_number(symbol(c)))}
