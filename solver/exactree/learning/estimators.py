"""scikit-learn estimators: an optimal tree as a classifier, and a reduct as a feature selector."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.deadline import Stop
from exactree.extras import needs
from exactree.learning.importing import feature_names_of
from exactree.reducts.reducing import reduct
from exactree.results import Status
from exactree.solving import solve
from exactree_models.errors import InputError, unknown
from exactree_models.features import COMPARISONS, Compare, Test
from exactree_models.table import Column, Table
from exactree_models.tree import Ask
from exactree_models.values import symbol

with needs("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

DEFAULT_TIME_LIMIT = 10.0
UNSEEN = ("majority", "error")
_AS_GIVEN: dict[str, Any] = {"dtype": None, "ensure_all_finite": "allow-nan"}

Cells = NDArray[Any]
# The branches taken from the root, each as its place among its question's edges.
Route = tuple[int, ...]


class OptimalTreeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The best of the trees that make no avoidable error on the training rows.

    `minimize`, `costs`, `time_limit`, `workers` and `seed` are those of `exactree.solve`. Columns
    of text or of a pandas category get a branch for each value, and so do those that `categorical`
    lists by name or position. The others are compared with thresholds.

    A row may bring a value that a question has no branch for. With `unseen="majority"` it gets the
    commonest class of the training rows that reached that question. "error" refuses it.

    Once fitted, `tree_` is the tree and `result_` says what is proved about it.
    """

    def __init__(
        self,
        minimize: str = "depth",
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
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if self.unseen not in UNSEEN:
            raise unknown("way to treat unseen values called", self.unseen, UNSEEN)
        cells, y = validate_data(self, X, y, **_AS_GIVEN)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        cells, names = _with_none(X, cells), feature_names_of(self)
        self._numeric = self._numeric_names(X, cells, names)
        columns = self._columns(cells)
        table = Table(
            [Column.of(name, column) for name, column in columns.items()],
            Column("class", tuple(self.classes_.tolist()), labels),
            numeric=self._numeric,
            categorical=set(names) - self._numeric,
            conflicts="majority",
        )
        self.result_ = solve(table, self.minimize, **_settings(self))
        _require_answer(self.result_, "tree")
        assert self.result_.tree
        self.tree_ = self.result_.tree
        self._counts = {
            route: np.bincount(labels[rows], minlength=len(self.classes_))
            for route, rows in self._visits(columns)
        }
        return self

    def _numeric_names(self, X: Any, cells: Cells, names: list[str]) -> set[str]:
        listed = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        by_position = {str(position): name for position, name in enumerate(names)}
        categorical = {
            name if name in names else by_position.get(str(name), name) for name in listed
        }
        if strange := categorical.difference(names):
            raise unknown("column", min(strange, key=str), names)
        for name, column, dtype in zip(names, cells.T, getattr(X, "dtypes", cells.T), strict=True):
            is_text = cells.dtype.kind in "OSU" and any(isinstance(cell, str) for cell in column)
            if is_text or hasattr(dtype, "categories"):
                categorical.add(name)
        return set(names) - categorical

    def _columns(self, cells: Cells) -> dict[str, Cells]:
        """Numbers as floats, and the other columns as symbols."""
        return {
            name: column.astype(np.float64)
            if name in self._numeric
            else np.array([symbol(cell) for cell in column.tolist()], object)
            for name, column in zip(feature_names_of(self), cells.T, strict=True)
        }

    def _visits(self, columns: Mapping[str, Cells]) -> Iterator[tuple[Route, NDArray[np.intp]]]:
        """The rows that reach each place in the tree, parents first."""
        rows = np.arange(len(next(iter(columns.values()))))
        waiting: list[tuple[Route, int, NDArray[np.intp]]] = [((), self.tree_.roots[0], rows)]
        while waiting:
            route, index, rows = waiting.pop()
            yield route, rows
            if not isinstance(node := self.tree_.stored[index], Ask):
                continue
            values, is_lost = columns[node.feature][rows], np.ones(len(rows), np.bool_)
            for branch, (test, child) in enumerate(node.edges):
                if (passes := _passes(test, values)).any():
                    waiting.append(((*route, branch), child, rows[passes]))
                    is_lost &= ~passes
            if self.unseen == "error" and is_lost.any():
                row, value = rows[is_lost][0], symbol(values[is_lost][0])
                raise InputError(
                    f"the tree has no branch for {node.feature} = {value} in row {row}"
                )

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The classes' shares among the training rows that got as far in the tree."""
        check_is_fitted(self, "tree_")
        cells = _with_none(X, validate_data(self, X, reset=False, **_AS_GIVEN))
        shares = np.empty((len(cells), len(self.classes_)))
        for route, rows in self._visits(self._columns(cells)):
            shares[rows] = self._counts[route] / self._counts[route].sum()
        return shares

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        classes: NDArray[Any] = self.classes_[best]
        return classes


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
        cells, y = validate_data(self, X, y, **_AS_GIVEN)
        cells, names = _with_none(X, cells), feature_names_of(self)
        if cells.dtype == object:
            cells = np.frompyfunc(symbol, 1, 1)(cells)
        self.result_ = reduct(Table(cells, y, names), preserve=self.preserve, **_settings(self))
        _require_answer(self.result_, "reduct")
        self.support_ = np.isin(names, self.result_.reduct or ())
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_


def _with_none(X: Any, cells: Cells) -> Cells:
    """pandas has several ways to say "missing". They all become None."""
    if cells.dtype == object and hasattr(X, "isna"):
        return np.where(X.isna(), np.array(None), cells)
    return cells


def _passes(test: Test, values: Cells) -> NDArray[np.bool_]:
    if isinstance(test, Compare):
        return np.asarray(COMPARISONS[test.op](values, test.threshold))  # type: ignore[arg-type]
    return np.isin(values, test.values) if values.dtype == object else np.isnan(values)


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
