"""An optimal tree as a scikit-learn classifier."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from exactree import solve
from exactree.estimators.base import FIT_TIME_LIMIT, require_answer
from exactree.estimators.columns import Features
from exactree.estimators.inputs import ClassWeight, training_data
from exactree.estimators.trees import TreeClassifier
from exactree.runtime.deadline import Stop
from exactree.runtime.extras import needs
from exactree_models.costs import Cost, costs_named

with needs("sklearn"):
    from sklearn.utils import check_scalar


class OptimalTreeClassifier(TreeClassifier):
    """The tree with the fewest training errors within a cap, or with no cap the best perfect tree.

    The caps are those on the depth, the number of leaves and the size of a leaf. With none, equal
    rows get their commonest class and every other row its own, so noisy data gives a large tree.

    Parameters
    ----------
    minimize : str or sequence of str, default=None
        With no cap: the cost to make least, or two of them, as in `solve`. None is "depth". With a
        cap: the cost that decides among the trees with the fewest errors. None is "leaves".
    max_depth : int, default=None
        The most questions on a path.
    max_leaf_nodes : int, default=None
        The most leaves.
    min_samples_leaf : int or float, default=1
        The fewest training rows in a leaf. A float is a share of the rows, rounded up.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the rows' weight in a leaf, at most 0.5. The search counts a leaf's rows,
        so where weights differ it is repeated with more rows in each leaf until all are heavy
        enough. The tree is then proved best for that number, `result_.goal.leaf_rules.least_rows`.
    class_weight : mapping or "balanced", default=None
        How much a row of each class counts, times its `sample_weight`. "balanced" gives every
        class the same total.
    splits : {"multiway", "binary"}, default="multiway"
        "multiway" gives a category a branch for each value, and missing numbers one of their own.
        With "binary" every question has two branches.
    categorical : collection of str or int, default=()
        The names or positions of columns of numbers that get a branch for each value. Text and
        pandas categories always do. The other columns are compared with thresholds.
    unseen : {"majority", "error"}, default="majority"
        What happens to a row that a question has no branch for: a new category, or a NaN where
        training had none. "majority" gives it the commonest class of the training rows that
        reached the question, and "error" raises `InputError`. With binary splits every row has a
        branch: that of the other values, or else the one with more training rows.
    costs : mapping, default=None
        The price of each column by name, for "cost" and "average-cost". Any other costs 1.
    time_limit : float or None, default=10.0
        Seconds for a search. A fit that ends before its proof keeps its best answer and gives a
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
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the Gini impurity that the tree's questions remove.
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
    >>> stump = exactree.OptimalTreeClassifier(max_depth=1).fit(X, ["out", "home", "home", "home"])
    >>> stump.get_n_leaves(), stump.predict_proba([["sun", 25]]).tolist()
    (1, [[0.75, 0.25]])
    """

    def __init__(
        self,
        minimize: str | Sequence[str] | None = None,
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: ClassWeight = None,
        splits: str = "multiway",
        categorical: Collection[str | int] = (),
        unseen: str = "majority",
        costs: Mapping[str, object] | None = None,
        time_limit: float | None = FIT_TIME_LIMIT,
        workers: int = 1,
        seed: int = 0,
    ) -> None:
        self.minimize = minimize
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.class_weight = class_weight
        self.splits = splits
        self.categorical = categorical
        self.unseen = unseen
        self.costs = costs
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def fit(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the best tree for the rows `X`, which may hold text and NaN, and classes `y`."""
        self._check_parameters()
        share = self.min_weight_fraction_leaf
        check_scalar(share, "min_weight_fraction_leaf", Real, min_val=0, max_val=0.5)
        data = training_data(self, X, y, sample_weight, self.class_weight)
        self.classes_, table = data.classes, data.table(self.categorical)
        options = self._search_options(table, data.frame.rows)
        least_weight = share * table.weights.sum()
        # No leaf reaches that weight with fewer rows than the heaviest ones need.
        needed = np.searchsorted(np.sort(table.weights)[::-1].cumsum(), least_weight) + 1
        options["min_leaf"] = max(options["min_leaf"], int(needed))
        while True:
            self.result_ = solve(table, self._order(), **options)
            if self.result_.tree is None or self.result_.stopped is Stop.INTERRUPTED:
                break
            self._keep(self.result_.tree, table)
            is_light = self._nodes.weights.sum(axis=1) < least_weight
            if not is_light.any():
                break
            most_rows = int(self._nodes.sizes[is_light].max())
            options["min_leaf"] = min(max(most_rows + 1, 2 * options["min_leaf"]), len(table))
        require_answer(self.result_.status, self.result_.stopped, "tree")
        return self

    def _order(self) -> list[Cost]:
        """The costs to minimize in turn."""
        any_leaf_will_do = self.min_samples_leaf == 1 and not self.min_weight_fraction_leaf
        if any_leaf_will_do and self.max_depth is None and self.max_leaf_nodes is None:
            return costs_named(self.minimize or Cost.DEPTH)
        costs = costs_named(self.minimize or Cost.LEAVES)
        return costs if Cost.ERRORS in costs else [Cost.ERRORS, *costs]
