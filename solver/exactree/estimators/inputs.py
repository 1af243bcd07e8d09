"""From scikit-learn's X and y to tables and rows, with the checks that its estimators make."""

from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike, NDArray

from exactree.estimators.base import ExactEstimator
from exactree.io.trees.sklearn_models import feature_names_of
from exactree.runtime.extras import needs
from exactree_models.errors import unknown
from exactree_models.frames import Cells, Frame, frame_of
from exactree_models.rows import Rows
from exactree_models.table import Column, Table
from exactree_models.values import is_null, means_no_number, symbol

with needs("sklearn"):
    from sklearn.utils import assert_all_finite, check_array, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import validate_data

#: An array, a list of rows, or a DataFrame.
Features: TypeAlias = ArrayLike | IntoDataFrame


def classification_table(
    estimator: ExactEstimator, X: Features, y: ArrayLike, categorical: Collection[str | int]
) -> tuple[Table, NDArray[Any]]:
    """The training rows for a tree, and their classes in sorted order.

    Numbers get thresholds, but for the columns that `categorical` lists.
    """
    frame, targets = _training_data(estimator, X, y)
    check_classification_targets(targets)
    classes, labels = np.unique(targets, return_inverse=True)
    names = feature_names_of(estimator)
    by_value = _named_columns(categorical, names) | {names[at] for at in frame.categorical}
    columns = []
    for name, cells in zip(names, frame.columns, strict=True):
        kinds, column = _kinds_of(cells), _column(name, cells)
        if kinds <= {bool, np.bool_}:
            # As 0 and 1, they match both a truth value and the number that it is cast to.
            column = column.respelled({"false": "0", "true": "1"})
        if not kinds or bool in kinds or not all(issubclass(k, Real | Decimal) for k in kinds):
            by_value.add(name)
        columns.append(column)
    decision = Column("class", tuple(classes.tolist()), labels)
    numeric = set(names) - by_value
    table = Table(columns, decision, numeric=numeric, categorical=by_value, conflicts="majority")
    return table, classes


def symbol_table(estimator: ExactEstimator, X: Features, y: ArrayLike) -> Table:
    """The training rows for a reduct, to which every value is a symbol."""
    frame, targets = _training_data(estimator, X, y)
    return Table(list(map(_column, feature_names_of(estimator), frame.columns)), targets)


def rows_to_predict(estimator: ExactEstimator, X: Features) -> Rows:
    """New rows, which must have the columns that the estimator was fitted on."""
    names = feature_names_of(estimator)
    if isinstance(X, list) and X and isinstance(X[0], list | tuple):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return Rows.of(X, names)  # This reads only the cells that the tree asks for.
    frame = _frame(estimator, X, reset=False)
    return Rows(dict(zip(names, frame.columns, strict=True)), frame.rows)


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


def _frame(estimator: ExactEstimator, X: Any, **options: Any) -> Frame:
    """The checked columns. One array for them all would change the types of their cells."""
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    if not hasattr(X, "columns"):
        X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=estimator)
    validate_data(estimator, X, skip_check_array=True, **options)
    return frame_of(X)


def _training_data(estimator: ExactEstimator, X: Features, y: Any) -> tuple[Frame, NDArray[Any]]:
    frame = _frame(estimator, X, y=y)
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    return frame, y


def _kinds_of(cells: Cells) -> set[type]:
    """The types of the cells that are not missing."""
    if cells.dtype != object:
        return {cells.dtype.type}
    present = (cell for cell in cells.tolist() if not is_null(cell))
    return {type(c) for c in present if not (isinstance(c, str) and means_no_number(symbol(c)))}


def _column(name: str, cells: Cells) -> Column:
    """scikit-learn expects any object to pass as a category, even one that has no hash."""
    return Column.of(name, np.frompyfunc(symbol, 1, 1)(cells) if cells.dtype == object else cells)
