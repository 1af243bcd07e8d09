"""A smallest reduct as a scikit-learn feature selector."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactree import reduct
from exactree.estimators.base import FIT_TIME_LIMIT, ExactEstimator, require_answer
from exactree.estimators.columns import Features
from exactree.estimators.inputs import symbol_table
from exactree.runtime.extras import needs

with needs("sklearn"):
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted


class ReductSelector(SelectorMixin, ExactEstimator):  # type: ignore[misc]
    """Keeps the fewest columns that tell the classes apart as well as all the columns do.

    Every value is a symbol, so put measurements into bins first: a column of distinct numbers is a
    reduct by itself.

    Parameters
    ----------
    preserve : str, default="discernibility"
        The kind of reduct, as in `reduct`: also "positive-region" or "generalized-decision".
    costs : mapping, default=None
        The price of each column by name, to keep the cheapest columns. Any other costs 1.
    time_limit : float or None, default=10.0
        Seconds for the search. A fit that ends before its proof keeps its best answer and gives a
        `ConvergenceWarning`. One that ends with no answer raises `TimeoutError`.
    workers : int, default=1
        How many threads to use.
    seed : int, default=0
        Seeds every random choice.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features,)
        Which columns are kept.
    result_ : ReductResult
        What `reduct` returned: the reduct, the core and what is proved.
    n_features_in_ : int
        How many columns `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if they had any. Otherwise they are called x0, x1 and so on.

    Examples
    --------
    >>> import exactree
    >>> X = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]]
    >>> selector = exactree.ReductSelector().fit(X, ["even", "odd", "odd", "even"])
    >>> selector.get_feature_names_out().tolist()
    ['x0', 'x1']
    """

    def __init__(
        self,
        *,
        preserve: str = "discernibility",
        costs: Mapping[str, object] | None = None,
        time_limit: float | None = FIT_TIME_LIMIT,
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
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Finds a smallest reduct for the rows `X`, which may hold text, and classes `y`."""
        table = symbol_table(self, X, y)
        self.result_ = reduct(table, preserve=self.preserve, **self._search_settings())
        require_answer(self.result_.status, self.result_.stopped, "reduct")
        self.support_ = np.isin(table.names, self.result_.reduct or ())
        return self

    def transform(self, X: Features) -> Any:
        """The rows with only the reduct's columns."""
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "SU":
            X = np.array(X, object)  # NumPy would turn the numbers beside a text into text.
        return super().transform(X)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_
