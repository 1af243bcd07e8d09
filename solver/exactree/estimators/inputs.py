"""From scikit-learn's X and y to tables and rows, with the checks that its estimators make."""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactree.estimators.base import ExactEstimator
from exactree.estimators.columns import Features, dense_frame, rows_for, symbol_column, tree_table
from exactree.io.trees.sklearn_models import feature_names_of
from exactree.runtime.extras import needs
from exactree_models.columns import Column
from exactree_models.errors import InputError
from exactree_models.frames import Frame
from exactree_models.rows import Rows
from exactree_models.table import Table
from exactree_models.tree import Tree

with needs("sklearn"):
    from sklearn.utils import assert_all_finite, check_array, column_or_1d
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import validate_data

#: "balanced", or the weights of some of the classes.
ClassWeight: TypeAlias = str | Mapping[Any, float] | None


class Training(NamedTuple):
    """The checked arguments of a classifier's `fit`."""

    frame: Frame
    names: list[str]
    #: Its values are the classes in sorted order.
    decision: Column
    classes: NDArray[Any]
    #: Each row's own weight, and that times its class's. None if all count 1.
    sample_weights: NDArray[np.float64] | None
    weights: NDArray[Any] | None

    def table(self, categorical: Collection[str | int], rows: ArrayLike | None = None) -> Table:
        """The table of these rows, or of all. As in CART, a row of no weight is left out."""
        kept = np.arange(self.frame.rows) if rows is None else np.asarray(rows)
        if self.weights is not None:
            kept = kept[self.weights[kept] > 0]
        frame = self.frame
        if rows is not None or len(kept) < frame.rows:
            frame = frame._replace(columns=[cells[kept] for cells in frame.columns], rows=len(kept))
        decision = self.decision._replace(codes=self.decision.codes[kept])
        weights = None if self.weights is None else self.weights[kept]
        return tree_table(frame, self.names, decision, categorical, weights)


def training_data(
    estimator: ExactEstimator,
    X: Features,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
) -> Training:
    frame, targets = _frame_and_targets(estimator, X, y)
    check_classification_targets(targets)
    classes, labels = np.unique(targets, return_inverse=True)
    own = None if sample_weight is None else _sample_weights(sample_weight, frame.rows)
    weights = own
    if class_weight is not None:
        of_class = _class_weights(class_weight, classes, labels)[labels]
        weights = of_class if own is None else own * of_class
    if weights is not None and not weights.any():
        raise InputError("every row's weight is zero")
    decision = Column("class", tuple(classes.tolist()), labels)
    return Training(frame, feature_names_of(estimator), decision, classes, own, weights)


def symbol_table(estimator: ExactEstimator, X: Features, y: ArrayLike) -> Table:
    """The training rows for a reduct, to which every value is a symbol."""
    frame, targets = _frame_and_targets(estimator, X, y)
    return Table(list(map(symbol_column, feature_names_of(estimator), frame.columns)), targets)


def rows_to_predict(estimator: ExactEstimator, tree: Tree, X: Features) -> Rows:
    """New rows, which must have the columns that the estimator was fitted on."""
    if isinstance(X, list) and X and isinstance(X[0], list | tuple):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return Rows.of(X, list(tree.feature_named))  # This reads only the cells that are asked.
    return rows_for(tree, _checked(estimator, X, reset=False))


def _checked(estimator: ExactEstimator, X: Any, **options: Any) -> Any:
    """A DataFrame stays one, since one array for all its columns would change their types."""
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    if not hasattr(X, "columns"):
        X = check_array(X, "csc", dtype=None, ensure_all_finite="allow-nan", estimator=estimator)
    validate_data(estimator, X, skip_check_array=True, **options)
    return X


def _frame_and_targets(
    estimator: ExactEstimator, X: Features, y: Any
) -> tuple[Frame, NDArray[Any]]:
    frame = dense_frame(_checked(estimator, X, y=y))
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    if len(y) != frame.rows:
        raise InputError(f"there are {frame.rows} rows but {len(y)} decisions")
    return frame, y


def _sample_weights(given: Any, rows: int) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = check_array(
        np.full(rows, given) if np.isscalar(given) else given,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    return weights


def _class_weights(given: ClassWeight, classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    if given == "balanced":
        # As floats, the classes would not quite balance, and rounding would decide their ties.
        sizes = np.bincount(labels).tolist()
        return np.array([Fraction(len(labels), len(classes) * size) for size in sizes])
    weights: NDArray[Any] = compute_class_weight(given, classes=classes, y=classes[labels])
    if (weights < 0).any():
        raise InputError("a class's weight cannot be negative")
    return weights
