"""scikit-learn estimators: an optimal tree as a classifier, and a reduct as a feature selector."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree import Tree, reduct, solve
from exactree.api.results import Status
from exactree.estimators.counts import with_counts
from exactree.io.trees.sklearn_models import feature_names_of
from exactree.runtime.deadline import Stop
from exactree.runtime.extras import needs
from exactree_models.descent import Reached, apply
from exactree_models.errors import unknown
from exactree_models.frames import Cells, Frame, frame_of
from exactree_models.rows import Rows
from exactree_models.table import Column, Table
from exactree_models.values import answer_key, is_null, means_no_number, symbol

with needs("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import assert_all_finite, check_array, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

DEFAULT_TIME_LIMIT = 10.0
UNSEEN = ("majority", "error")


class OptimalTreeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The best of the trees that make no avoidable error on the training rows.

    `minimize`, `costs`, `time_limit`, `workers` and `seed` are those of `exactree.solve`. Columns
    of text or of a pandas category get a branch for each value, and so do those that `categorical`
    lists by name or position. The others are compared with thresholds.

    A row may bring a value that a question has no branch for. With `unseen="majority"` it gets the
    commonest class of the training rows that reached that question. "error" refuses it.

    Once fitted, `tree_` is the tree, which answers as the estimator does, and `result_` says what
    is proved about it.
    """

    def __init__(
        self,
        minimize: str | Sequence[str] = "depth",
        *,
        categorical: Collection[str | int] = (),
        unseen: str = "majority",
        costs: Mapping[str, object] | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        workers: int = 1,
        seed: int = 0,
    ) -> None:
        self.minimize = minimize
        self.categorical = categorical
        self.unseen = unseen
        self.costs = costs
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if self.unseen not in UNSEEN:
            raise unknown("way to treat unseen values called", self.unseen, UNSEEN)
        frame, y = _training_data(self, X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        table = self._table(frame, Column("class", tuple(self.classes_.tolist()), labels))
        self.result_ = solve(table, self.minimize, **_settings(self))
        _require_answer(self.result_, "tree")
        assert self.result_.tree
        self._tree = with_counts(self.result_.tree, table)
        return self

    @property
    def tree_(self) -> Tree:
        return self._tree if self.unseen == "majority" else Tree.of(self._tree.without_otherwise())

    def _table(self, frame: Frame, classes: Column) -> Table:
        names = feature_names_of(self)
        categorical = self._listed_names(names) | {names[at] for at in frame.categorical}
        columns = []
        for name, cells in zip(names, frame.columns, strict=True):
            kinds = _kinds_of(cells)
            column = _column(name, cells)
            if kinds <= {bool, np.bool_}:
                # As 0 and 1, they match both a truth value and the number that it is cast to.
                column = column.respelled({"false": "0", "true": "1"})
            numbers = {kind for kind in kinds - {bool} if issubclass(kind, Real | Decimal)}
            if not kinds or kinds != numbers:
                categorical.add(name)
            columns.append(column)
        numeric = set(names) - categorical
        return Table(
            columns, classes, numeric=numeric, categorical=categorical, conflicts="majority"
        )

    def _listed_names(self, names: list[str]) -> set[str]:
        listed = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        by_position = {str(position): name for position, name in enumerate(names)}
        found = {
            str(name) if name in names else by_position.get(str(name), str(name)) for name in listed
        }
        if strange := found.difference(names):
            raise unknown("column", min(strange), names)
        return found

    def _reached(self, X: Any) -> Reached:
        check_is_fitted(self, "_tree")
        names = feature_names_of(self)
        if isinstance(X, list) and X and isinstance(X[0], list | tuple):
            validate_data(self, X, reset=False, skip_check_array=True)
            rows = Rows.of(X, names)  # This reads only the cells that the tree asks for.
        else:
            frame = _frame(self, X, reset=False)
            rows = Rows(dict(zip(names, frame.columns, strict=True)), frame.rows)
        return apply(self.tree_, rows).complete()

    def _shares(self, reached: Reached) -> NDArray[np.float64]:
        """Leaves × classes."""
        places = {answer_key(label): place for place, label in enumerate(self.classes_.tolist())}
        counts = np.zeros((len(reached.leaves), len(places)))
        for at, leaf in enumerate(reached.leaves):
            for label, rows in leaf.counts:
                counts[at, places[answer_key(label)]] = rows
        shares: NDArray[np.float64] = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The classes' shares among the training rows that got as far in the tree."""
        reached = self._reached(X)
        return self._shares(reached)[reached.codes]

    def predict(self, X: Any) -> NDArray[Any]:
        reached = self._reached(X)
        classes: NDArray[Any] = self.classes_[self._shares(reached).argmax(axis=1)]
        return classes[reached.codes]


class ReductSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the fewest columns that tell the classes apart as well as all the columns do.

    Every value is a symbol, so put measurements into bins first. The options are those of
    `exactree.reduct`. Once fitted, `result_` has the reduct, the core and what is proved.
    """

    def __init__(
        self,
        *,
        preserve: str = "discernibility",
        costs: Mapping[str, object] | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        workers: int = 1,
        seed: int = 0,
    ) -> None:
        self.preserve = preserve
        self.costs = costs
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        frame, y = _training_data(self, X, y)
        names = feature_names_of(self)
        table = Table(list(map(_column, names, frame.columns)), y)
        self.result_ = reduct(table, preserve=self.preserve, **_settings(self))
        _require_answer(self.result_, "reduct")
        self.support_ = np.isin(names, self.result_.reduct or ())
        return self

    def transform(self, X: Any) -> Any:
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "SU":
            X = np.array(X, object)  # NumPy would turn the numbers beside a text into text.
        return super().transform(X)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_


def _frame(estimator: Any, X: Any, **options: Any) -> Frame:
    """The checked columns. One array for them all would change the types of their cells."""
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    if not hasattr(X, "columns"):
        X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=estimator)
    validate_data(estimator, X, skip_check_array=True, **options)
    return frame_of(X)


def _training_data(estimator: Any, X: Any, y: Any) -> tuple[Frame, NDArray[Any]]:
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


def _settings(estimator: Any) -> dict[str, Any]:
    return {name: getattr(estimator, name) for name in ("costs", "time_limit", "workers", "seed")}


def _require_answer(result: Any, what: str) -> None:
    if result.stopped is Stop.INTERRUPTED:
        raise KeyboardInterrupt  # Ctrl-C must end a whole search over parameters, not one fit.
    if result.status is Status.UNKNOWN:
        raise TimeoutError(f"no {what} was found before the {result.stopped}")
    if result.status is Status.FEASIBLE:
        message = (
            f"the {what} is valid, but the {result.stopped} came before a proof that it is best"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
