"""Held-out accuracy: how well the trees for some rows of a table answer its other rows."""

import copy
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.api.leaves import centred
from exactree.api.results import Status
from exactree.api.solve import solve
from exactree.api.weights import with_class_weights
from exactree.runtime.deadline import Stop
from exactree_models.costs import Queries, TreeKind
from exactree_models.descent import apply
from exactree_models.errors import InputError
from exactree_models.problems import Problem
from exactree_models.rows import Positions, Rows
from exactree_models.table import Table
from exactree_models.tree import Tree
from exactree_models.values import answer_key


@dataclass(frozen=True)
class HeldOut:
    folds: int
    #: The share of the weight that was answered rightly. None unless every fold got a tree.
    accuracy: Fraction | None
    #: The share of the heaviest class, which always answering it would get.
    baseline: Fraction
    #: How many of the folds' trees are proved optimal.
    proved: int

    def __str__(self) -> str:
        if self.accuracy is None:
            return "held-out accuracy: unknown, since not every fold got a tree"
        unproved = self.folds - self.proved
        return (
            f"held-out accuracy: {float(self.accuracy):.1%} over {self.folds} folds"
            + f", {unproved} of them with a tree that is not proved optimal" * bool(unproved)
            + f" (the commonest class alone has {float(self.baseline):.1%})"
        )

    def to_json(self) -> dict[str, object]:
        return {
            "folds": self.folds,
            "folds_proved": self.proved,
            "held_out_accuracy": None if self.accuracy is None else float(self.accuracy),
            "baseline_accuracy": float(self.baseline),
        }


def require_folds(problem: Problem, folds: int, *, tree: str, queries: str) -> Table:
    if not isinstance(problem, Table):
        raise InputError("--folds holds out rows of a table, and this problem is none")
    if tree != TreeKind.DDT or queries != Queries.ATTRIBUTES:
        raise InputError("--folds is for deterministic trees that ask attributes")
    if problem.is_many_valued:
        raise InputError("--folds needs one decision for each row, and some here are many-valued")
    if not 2 <= folds <= len(problem):
        raise InputError(f"--folds must be from 2 to the {len(problem)} rows, not {folds}")
    return problem


def held_out(table: Table, folds: int, *, time_limit: float, **settings: Any) -> HeldOut:
    """Each fold is answered by the tree that `solve` gives for the others. They share the time."""
    class_weights = settings.get("class_weights")
    weights = (table if class_weights is None else with_class_weights(table, class_weights)).weights
    total, labels = int(weights.sum()), table.decision.codes
    baseline = Fraction(int(np.bincount(labels, weights).max()), total)
    fold_of_row, right, proved = stratified(labels, folds, settings.get("seed", 0)), 0, 0
    for fold in range(folds):
        training = _subtable(table, np.flatnonzero(fold_of_row != fold))
        result = solve(training, time_limit=time_limit / (folds - fold), **settings)
        if not isinstance(tree := result.strategy, Tree) or result.stopped is Stop.INTERRUPTED:
            return HeldOut(folds, None, baseline, proved)
        if not result.goal.allows_errors:  # Such a tree has no answer for a row with no branch.
            tree = centred(tree, training, result.goal.splits)
        tested = np.flatnonzero(fold_of_row == fold)
        right += int(weights[tested][_is_right(tree, table, tested)].sum())
        proved += result.status is Status.OPTIMAL
        time_limit = max(0.0, time_limit - result.seconds)
    return HeldOut(folds, Fraction(right, total), baseline, proved)


def stratified(labels: NDArray[np.integer], folds: int, seed: int) -> Positions:
    """Each row's fold. The rows of each class are shuffled, and dealt to the folds in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return np.argsort(dealt) % folds


def _subtable(table: Table, rows: Positions) -> Table:
    """It keeps the table's features, so that each column is of the same kind in every fold."""
    part = copy.copy(table)
    part.columns = tuple(column._replace(codes=column.codes[rows]) for column in table.columns)
    part.decision = table.decision._replace(codes=table.decision.codes[rows])
    weights = table.weights[rows]
    part.weights = weights if weights.any() else weights + 1  # Rows that all weigh 0 count alike.
    vars(part).pop("groups", None)
    return part


def _is_right(tree: Tree, table: Table, rows: Positions) -> NDArray[np.bool_]:
    columns = {column.name: column for column in _subtable(table, rows).columns}
    reached = apply(tree, Rows(columns, len(rows))).complete()
    label_of = {answer_key(answer): at for at, answer in enumerate(table.decision.values)}
    answered = np.array([label_of[answer_key(leaf.answer)] for leaf in reached.leaves])
    return np.asarray(answered[reached.codes] == table.decision.codes[rows])
