"""An optimal tree whose size is chosen by cross-validation."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactree import pareto, solve
from exactree.api.results import Status
from exactree.estimators.base import FIT_TIME_LIMIT, require_answer
from exactree.estimators.columns import Features
from exactree.estimators.inputs import ClassWeight, Training, training_data
from exactree.estimators.trees import TreeClassifier
from exactree.runtime.deadline import Stop
from exactree.runtime.extras import needs

with needs("sklearn"):
    from sklearn.metrics import check_scoring
    from sklearn.model_selection import check_cv
    from sklearn.utils import _safe_indexing, indexable
    from sklearn.utils.parallel import Parallel, delayed


class FoldScores(NamedTuple):
    """How the trees of one fold's front did on its held-out rows."""

    #: By rising number of leaves.
    by_leaves: dict[int, float]
    status: Status
    stopped: Stop

    def within(self, leaves: int) -> float:
        """The score of the tree with the fewest training errors among those no larger."""
        return self.by_leaves[max(size for size in self.by_leaves if size <= leaves)]


class OptimalTreeClassifierCV(TreeClassifier):
    """The tree with the fewest training errors, at the size that does best on held-out rows.

    One search for each fold gives its best tree of every size. The number of leaves with the best
    mean score wins, ties to the smaller. A last search then finds that tree for all the rows.

    Parameters
    ----------
    max_depth : int, default=3
        The most questions on a path.
    cv : int, splitter or iterable of splits, default=5
        The folds, as in scikit-learn's `GridSearchCV`. A number gives stratified ones.
    scoring : str or callable, default=None
        A scorer of scikit-learn, which gets `sample_weight` if `fit` does. None is the accuracy,
        with the rows weighted as in training.
    n_jobs : int, default=None
        How many folds are searched at once. None is one, and -1 is one for each processor.
    time_limit : float or None, default=10.0
        Seconds for each search. If one ends before its proof, its best trees so far are used and
        the fit gives a `ConvergenceWarning`.
    max_leaf_nodes, min_samples_leaf, class_weight, splits, categorical, unseen, workers, seed
        As in `OptimalTreeClassifier`.

    Attributes
    ----------
    best_params_ : dict
        The caps that make `OptimalTreeClassifier` find the same tree.
    best_score_ : float
        Their mean score over the folds.
    cv_results_ : dict of ndarray
        An entry for each size, under the keys that `GridSearchCV` uses for caps and test scores.
    tree_, result_, classes_, feature_importances_, n_features_in_, feature_names_in_
        As in `OptimalTreeClassifier`.

    Examples
    --------
    >>> import exactree
    >>> X = [[age] for age in range(40)]
    >>> y = ["adult" if age >= 18 or age == 5 else "child" for [age] in X]
    >>> model = exactree.OptimalTreeClassifierCV(max_depth=2).fit(X, y)
    >>> model.best_params_
    {'max_depth': 2, 'max_leaf_nodes': 2}
    """

    costs: Mapping[str, object] | None = None

    def __init__(
        self,
        max_depth: int | None = 3,
        *,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        n_jobs: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        class_weight: ClassWeight = None,
        splits: str = "multiway",
        categorical: Collection[str | int] = (),
        unseen: str = "majority",
        time_limit: float | None = FIT_TIME_LIMIT,
        workers: int = 1,
        seed: int = 0,
    ) -> None:
        self.max_depth = max_depth
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.splits = splits
        self.categorical = categorical
        self.unseen = unseen
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Chooses the size and finds the tree. `groups` is for a `cv` that keeps groups whole."""
        self._check_parameters()
        data = training_data(self, X, y, sample_weight, self.class_weight)
        self.classes_, table = data.classes, data.table(self.categorical)
        # A column's kind must not depend on which of its cells a fold happens to hold.
        categorical = [feature.name for feature in table.features if not feature.is_number]
        [X], labels = indexable(X), data.decision.codes
        splits = check_cv(self.cv, labels, classifier=True).split(X, labels, groups)
        folds = Parallel(self.n_jobs, prefer="threads")(
            delayed(self._score_front)(X, data, categorical, train, test) for train, test in splits
        )
        if cut_short := next((fold for fold in folds if not fold.status.is_proved), None):
            require_answer(cut_short.status, cut_short.stopped, "front of a fold")
        self._choose_size(folds)

        options = self._search_options(table, data.frame.rows)
        options["max_leaves"] = self.best_params_["max_leaf_nodes"]
        self.result_ = solve(table, "errors,leaves", **options)
        require_answer(self.result_.status, self.result_.stopped, "tree")
        self._keep(self.result_.tree, table)
        return self

    def _score_front(
        self,
        X: Any,
        data: Training,
        categorical: list[str],
        train: NDArray[Any],
        test: NDArray[Any],
    ) -> FoldScores:
        table = data.table(categorical, train)
        front = pareto(table, "leaves,errors", **self._search_options(table, len(train)))
        if front.stopped is Stop.INTERRUPTED:
            raise KeyboardInterrupt
        held_out = _safe_indexing(X, test), data.classes[data.decision.codes[test]]
        weights = data.weights if self.scoring is None else data.sample_weights
        weighted = {} if weights is None else {"sample_weight": weights[test].astype(np.float64)}
        scorer, scores = check_scoring(self, self.scoring), {}
        candidate = copy(self).set_params(unseen="majority")
        for point in front.points:
            candidate._keep(point.tree, table)
            scores[candidate.get_n_leaves()] = scorer(candidate, *held_out, **weighted)
        return FoldScores(scores, front.status, front.stopped)

    def _choose_size(self, folds: list[FoldScores]) -> None:
        least = max(min(fold.by_leaves) for fold in folds)
        sizes = sorted({size for fold in folds for size in fold.by_leaves if size >= least})
        scores = np.array([[fold.within(size) for size in sizes] for fold in folds])
        means = scores.mean(axis=0)
        self.cv_results_ = {
            "param_max_leaf_nodes": np.array(sizes),
            **{f"split{number}_test_score": row for number, row in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
        }
        best = int(np.nanargmax(means.round(12)))  # Rounding errors must not decide a tie.
        self.best_params_ = {"max_depth": self.max_depth, "max_leaf_nodes": sizes[best]}
        self.best_score_ = float(means[best])
