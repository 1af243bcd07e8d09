"""`distill`: the small tree that best imitates a fitted model on some rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from exactree import Result, Tree, solve
from exactree.api.results import BaseResult, Status
from exactree.estimators.columns import Features, dense_frame, is_sparse, rows_for, tree_table
from exactree_models.columns import Column
from exactree_models.descent import apply
from exactree_models.errors import InputError
from exactree_models.rows import Rows
from exactree_models.values import answer_key

DISTILL_TIME_LIMIT = 60.0
_ONLY_CLASSES = "distill imitates a model that predicts one class for each row"


class Predictor(Protocol):
    """Any fitted model."""

    def predict(self, X: Any, /) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Distilled(BaseResult):
    """What `distill` returns.

    Attributes
    ----------
    tree
        The best tree found, or None if time ran out before there was one.
    agreement
        The share of the rows, by weight, on which the tree answers as the model does.
    held_out_agreement
        The same share of the `held_out` rows, if there were any.
    status
        "optimal" if no tree within the caps agrees more often, or as often with fewer leaves.
    result
        What `solve` returned. Its errors are the rows on which tree and model differ.
    """

    json_keys = ("agreement", "held_out_agreement")

    agreement: float | None
    held_out_agreement: float | None
    result: Result = field(repr=False)

    @property
    def tree(self) -> Tree | None:
        return self.result.tree

    @property
    def status(self) -> Status:
        return self.result.status

    def _more_json(self) -> dict[str, object]:
        return self.result.to_json()

    def __str__(self) -> str:
        shares = {"rows": self.agreement, "held-out rows": self.held_out_agreement}
        lines = [
            f"agrees with the model on {share:.2%} of the {rows}"
            for rows, share in shares.items()
            if share is not None
        ]
        return "\n".join([str(self.result), *lines])


def distill(
    model: Predictor,
    X: Features,
    *,
    max_depth: int | None = 3,
    max_leaves: int | None = None,
    min_leaf: int = 1,
    splits: str = "multiway",
    categorical: Collection[str | int] = (),
    weights: Iterable[object] | None = None,
    held_out: Features | None = None,
    time_limit: float | None = DISTILL_TIME_LIMIT,
    workers: int = 1,
    seed: int = 0,
) -> Distilled:
    """The small tree that answers as a fitted model does on the most rows.

    Parameters
    ----------
    model
        Anything whose `predict(X)` gives classes, such as a boosted model or a pipeline.
    X
        The rows, as the model takes them. The tree asks about these columns, so for a pipeline it
        reads the raw ones. With no names they are called x0, x1 and so on.
    max_depth
        The most questions on a path.
    max_leaves
        The most leaves.
    min_leaf
        The fewest rows in a leaf.
    splits
        "multiway" or "binary", as in `solve`.
    categorical
        The names or positions of columns of numbers that stand for categories.
    weights
        How much each row counts. By default each counts 1.
    held_out
        More rows, which only measure the agreement.
    time_limit
        Seconds for the search, after which it returns the best tree so far. None is no limit.
    workers
        How many threads the search may use.
    seed
        For the engines' random choices.

    Returns
    -------
    Distilled
        The tree, and how often it agrees with the model.

    Examples
    --------
    >>> import exactree
    >>> class Doorman:
    ...     def predict(self, rows):
    ...         return ["in" if age + 10 * friends > 25 else "out" for age, friends in rows]
    >>> rows = [[age, friends] for age in (10, 20, 30, 40) for friends in (0, 1)]
    >>> small = exactree.distill(Doorman(), rows, max_depth=1)
    >>> print(small.status, small.tree.leaves, small.agreement)
    optimal 2 0.875
    """
    _require_classifier(model)
    frame = dense_frame(X)
    names = frame.header or [f"x{place}" for place in range(len(frame.columns))]
    table = tree_table(frame, names, _predictions(model, X), categorical, weights)
    expected = None if held_out is None else _predictions(model, held_out)
    result = solve(
        table,
        "errors,leaves",
        max_depth=max_depth,
        max_leaves=max_leaves,
        min_leaf=min_leaf,
        splits=splits,
        time_limit=time_limit,
        workers=workers,
        seed=seed,
    )
    agreement = held_out_agreement = None
    if result.tree and result.value is not None:
        agreement = float(1 - result.value / (int(table.weights.sum()) * table.weight_unit))
        if expected is not None:
            held_out_agreement = _agreement(result.tree, held_out, expected)
    return Distilled(
        agreement=agreement,
        held_out_agreement=held_out_agreement,
        result=result,
        timing=result.timing,
    )


def _require_classifier(model: Any) -> None:
    if not callable(getattr(model, "predict", None)):
        raise InputError(f"a model with `predict` is needed, not a {type(model).__name__}")
    tags = model.__sklearn_tags__() if hasattr(model, "__sklearn_tags__") else None
    if getattr(tags, "estimator_type", None) == "regressor":
        raise InputError(f"this {type(model).__name__} is a regressor, and {_ONLY_CLASSES}")


def _predictions(model: Predictor, X: Any) -> Column:
    predicted = model.predict(X)
    if (shape := getattr(predicted, "shape", ()))[1:] not in ((), (1,)):
        raise InputError(f"the model's predictions have the shape {shape}, and {_ONLY_CLASSES}")
    column = Column.of("prediction", predicted, as_text=False)
    for value in column.values:
        if isinstance(value, float) and not value.is_integer():
            raise InputError(f"the model predicts numbers such as {value:g}, and {_ONLY_CLASSES}")
    return column


def _agreement(tree: Tree, X: Any, expected: Column) -> float:
    rows = rows_for(tree, X) if is_sparse(X) else Rows.of(X, list(tree.feature_named))
    leaves, reached, _ = apply(tree, rows).complete()
    code_of = {answer_key(value): code for code, value in enumerate(expected.values)}
    answers = np.array([code_of.get(answer_key(leaf.answer), -1) for leaf in leaves])
    return float(np.mean(answers[reached] == expected.codes))
