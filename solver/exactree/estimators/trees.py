"""What the two classifiers share: the limits on a tree, and all that a fitted one answers."""

from collections.abc import Collection
from math import ceil
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree import Result, Tree
from exactree.api.leaves import with_counts
from exactree.estimators.base import ExactEstimator
from exactree.estimators.columns import Features
from exactree.estimators.inputs import ClassWeight, rows_to_predict
from exactree.estimators.nodes import NumberedNodes
from exactree.runtime.extras import needs
from exactree_models.costs import Splits
from exactree_models.errors import choose, unknown
from exactree_models.table import Table

with needs("sklearn"):
    from sklearn.base import ClassifierMixin
    from sklearn.utils import check_scalar
    from sklearn.utils.validation import check_is_fitted

UNSEEN = ("majority", "error")


class TreeClassifier(ClassifierMixin, ExactEstimator):  # type: ignore[misc]
    """A classifier that answers by one tree."""

    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_leaf: float
    class_weight: ClassWeight
    splits: str
    categorical: Collection[str | int]
    unseen: str

    classes_: NDArray[Any]
    result_: Result

    @property
    def tree_(self) -> Tree:
        check_is_fitted(self, "_tree")
        return Tree.of(self._tree.without_otherwise()) if self._refuses_unseen else self._tree

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self, "_tree")
        return self._nodes.importances()

    def predict(self, X: Features) -> NDArray[Any]:
        """The class of the leaf that each row reaches."""
        reached = self.apply(X)
        classes: NDArray[Any] = self.classes_[self._nodes.weights.argmax(axis=1)]
        return classes[reached]

    def predict_proba(self, X: Features) -> NDArray[np.float64]:
        """For each row, the shares of `classes_` in the weight of the training rows at its leaf."""
        reached = self.apply(X)
        weights = self._nodes.weights[reached]
        shares: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def apply(self, X: Features) -> NDArray[np.intp]:
        """The node of `tree_.graph` where each row ends: a leaf, or a question it cannot answer."""
        check_is_fitted(self, "_tree")
        rows = rows_to_predict(self, self._tree, X)
        return self._nodes.reached(rows, only_leaves=self._refuses_unseen)

    def get_depth(self) -> int:
        """The most questions on a path."""
        return self.tree_.depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.leaves

    @property
    def _refuses_unseen(self) -> bool:
        return self.unseen == "error" and self._splits is Splits.MULTIWAY

    def _check_parameters(self) -> None:
        if self.unseen not in UNSEEN:
            raise unknown("way to treat unseen values called", self.unseen, UNSEEN)
        for name in ("max_depth", "max_leaf_nodes"):
            if (cap := getattr(self, name)) is not None:
                check_scalar(cap, name, Integral, min_val=1)
        if isinstance(self.min_samples_leaf, Integral):
            check_scalar(self.min_samples_leaf, "min_samples_leaf", Integral, min_val=1)
        else:
            share = {"min_val": 0, "max_val": 1, "include_boundaries": "neither"}
            check_scalar(self.min_samples_leaf, "min_samples_leaf", Real, **share)

    def _search_options(self, table: Table, rows: int) -> dict[str, Any]:
        """For `solve` and `pareto`. `rows` also counts those of no weight."""
        least = self.min_samples_leaf
        least = int(least) if isinstance(least, Integral) else ceil(least * rows)
        return {
            "max_depth": self.max_depth,
            "max_leaves": self.max_leaf_nodes,
            "min_leaf": min(least, len(table)),  # As in CART, too few rows make a single leaf.
            "splits": self.splits,
            **self._search_settings(),
        }

    def _keep(self, tree: Tree | None, table: Table) -> None:
        """From now on the classifier answers by this tree, which was found for that table."""
        assert tree
        self._splits = choose(Splits, self.splits, "kind of splits")
        self._tree = Tree.of(with_counts(tree, table, self._splits))
        self._nodes = NumberedNodes(self._tree, table)
