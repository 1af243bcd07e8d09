"""An optimal tree as a scikit-learn classifier."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactree import Tree, solve
from exactree.estimators.base import FIT_TIME_LIMIT, ExactEstimator, require_answer
from exactree.estimators.counts import with_counts
from exactree.estimators.inputs import Features, classification_table, rows_to_predict
from exactree.runtime.extras import needs
from exactree_models.descent import Reached, apply
from exactree_models.errors import unknown
from exactree_models.values import answer_key

with needs("sklearn"):
    from sklearn.base import ClassifierMixin
    from sklearn.utils.validation import check_is_fitted

UNSEEN = ("majority", "error")


class OptimalTreeClassifier(ClassifierMixin, ExactEstimator):  # type: ignore[misc]
    """The best of the trees that make no avoidable error on the training rows.

    Equal rows get their commonest class, and every other row its own. It does not trade errors for
    size, so noisy data gives a large tree.

    Parameters
    ----------
    minimize : str or sequence of str, default="depth"
        The cost to make least, or two of them, as in `solve`.
    categorical : collection of str or int, default=()
        The names or positions of columns of numbers that get a branch for each value. Text and
        pandas categories always do. The other columns are compared with thresholds.
    unseen : {"majority", "error"}, default="majority"
        What happens to a row that a question has no branch for: a new category, or a NaN where
        training had none. "majority" gives it the commonest class of the training rows that
        reached the question, and "error" raises `InputError`.
    costs : mapping, default=None
        The price of each column by name, for "cost" and "average-cost". Any other costs 1.
    time_limit : float or None, default=10.0
        Seconds for the search. A fit that ends before its proof keeps its best answer and gives a
        `ConvergenceWarning`. One that ends with no answer raises `TimeoutError`.
    workers : int, default=1
        How many threads to use.
    seed : int, default=0
        Seeds every random choice.

    Attributes
    ----------
    tree_ : Tree
        The tree. It answers as the estimator does, and so do its exports.
    result_ : Result
        What `solve` returned, which says what is proved.
    classes_ : ndarray of shape (n_classes,)
        The classes, in sorted order.
    n_features_in_ : int
        How many columns `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if they had any. Otherwise they are called x0, x1 and so on.

    Examples
    --------
    >>> import exactree
    >>> X = [["sun", 30], ["sun", 10], ["rain", 30], ["rain", 10]]
    >>> model = exactree.OptimalTreeClassifier("nodes").fit(X, ["beach", "walk", "home", "home"])
    >>> model.tree_
    <Tree of depth 2 with 5 nodes and 3 leaves>
    >>> model.predict([["sun", 25]]).tolist()
    ['beach']
    """

    def __init__(
        self,
        minimize: str | Sequence[str] = "depth",
        *,
        categorical: Collection[str | int] = (),
        unseen: str = "majority",
        costs: Mapping[str, object] | None = None,
        time_limit: float | None = FIT_TIME_LIMIT,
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

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Finds the best tree for the rows `X`, which may hold text and NaN, and classes `y`."""
        if self.unseen not in UNSEEN:
            raise unknown("way to treat unseen values called", self.unseen, UNSEEN)
        table, self.classes_ = classification_table(self, X, y, self.categorical)
        self.result_ = solve(table, self.minimize, **self._search_settings())
        require_answer(self.result_.status, self.result_.stopped, "tree")
        assert self.result_.tree
        self._tree = with_counts(self.result_.tree, table)
        return self

    @property
    def tree_(self) -> Tree:
        return self._tree if self.unseen == "majority" else Tree.of(self._tree.without_otherwise())

    def predict(self, X: Features) -> NDArray[Any]:
        """The class of the leaf that each row reaches."""
        reached = self._reached(X)
        classes: NDArray[Any] = self.classes_[self._shares(reached).argmax(axis=1)]
        return classes[reached.codes]

    def predict_proba(self, X: Features) -> NDArray[np.float64]:
        """For each row, the shares of `classes_` among the training rows that got as far."""
        reached = self._reached(X)
        return self._shares(reached)[reached.codes]

    def _reached(self, X: Features) -> Reached:
        check_is_fitted(self, "_tree")
        return apply(self.tree_, rows_to_predict(self, X)).complete()

    def _shares(self, reached: Reached) -> NDArray[np.float64]:
        """Leaves × classes."""
        places = {answer_key(label): place for place, label in enumerate(self.classes_.tolist())}
        counts = np.zeros((len(reached.leaves), len(places)))
        for at, leaf in enumerate(reached.leaves):
            for label, rows in leaf.counts:
                counts[at, places[answer_key(label)]] = rows
        shares: NDArray[np.float64] = counts / counts.sum(axis=1, keepdims=True)
        return shares
