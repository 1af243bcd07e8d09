"""`splits="binary"`: the engines work on derived features, and their trees are turned back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from exactree.runtime.run import Checked
from exactree_models.costs import Cost, Goal, Splits
from exactree_models.errors import InputError, choose
from exactree_models.expansion import require_expandable
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem

if TYPE_CHECKING:
    from exactree_models.binary_splits import BinarySplits


def splits_named(name: str) -> Splits:
    return choose(Splits, name, "kind of splits called")


def with_splits(problem: Problem, goal: Goal, splits: str, costs: Sequence[Cost]) -> Goal:
    """The goal with a caller's kind of splits, if that serves the problem and these costs."""
    if splits_named(splits) is Splits.MULTIWAY:
        return goal
    if not goal.is_ordinary:
        raise InputError("--splits binary is for deterministic trees that ask attributes")
    if isinstance(problem, RuleSystem):
        from exactree_models.samples import SampleGrid

        require_expandable(problem, "--splits binary")
        if any(cost.is_average for cost in costs) and SampleGrid(problem).is_finer:
            raise InputError(
                "--splits binary does not try thresholds between the samples of a rule system,"
                " and an average may need them; leave out --splits, or solve a table"
            )
    return replace(goal, splits=Splits.BINARY)


def derivation(problem: Problem, splits: Splits) -> "BinarySplits | None":
    """None where the engines work on the problem's own features."""
    if splits is Splits.MULTIWAY:
        return None
    from exactree_models.binary_splits import BinarySplits

    return BinarySplits(problem)


def restored(problem: Problem, goal: Goal, checked: Checked) -> Checked:
    """A run's tree with the problem's own features. The verdict is already about that tree."""
    binary = derivation(problem, goal.splits)
    return Checked(binary.restored(checked.strategy), checked.verdict) if binary else checked
