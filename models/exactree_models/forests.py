"""A rule system that is a forest: a rule for each leaf, and a vote among the trees."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.bitmasks import members
from exactree_models.rule_index import RuleIndex
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import First, Majority, Rules, Task
from exactree_models.tree import Tree
from exactree_models.values import Answer

# Recognizing the trees among plain rules compares each tree's conditions in pairs.
MOST_RECOGNIZED_LEAVES = 512


class Forest(NamedTuple):
    """Exactly one leaf of each tree applies. The answer is the first class of highest mean vote."""

    #: For each rule, the number of its tree. They rise from 0.
    trees: NDArray[np.int64]
    #: rules × classes.
    votes: NDArray[np.float64]
    classes: tuple[Answer, ...]

    @property
    def tolerance(self) -> float:
        """A lead in the summed votes that no rounding can undo, in any order of adding."""
        is_whole = bool((self.votes % 1 == 0).all())
        return 0.0 if is_whole else float((self.trees[-1] + 2) ** 2 * abs(self.votes).max()) / 2**48


def mean_in_order(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean over the first axis, rounded as scikit-learn's forests round it."""
    mean: NDArray[np.float64] = np.add.accumulate(values)[-1] / len(values)
    return mean


class LeavesOf(First):
    """The task of rules that are one tree's leaves. A search can start from that tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree


class MeanVote(Task):
    name = "mean-vote"

    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def answers(self, system: RuleSystem, summary: Rules) -> tuple[Answer, ...]:
        return (self.forest.classes[mean_in_order(self.forest.votes[list(summary)]).argmax()],)

    def is_settled(self, system: RuleSystem, summary: Rules, undecided: Sequence[int]) -> bool:
        if not summary or not undecided:
            return not undecided
        trees, votes, _ = self.forest
        winner = mean_in_order(votes[list(summary)]).argmax()
        leaves = [*summary, *undecided]
        worst = np.full((trees[-1] + 1, votes.shape[1]), np.inf)
        np.minimum.at(worst, trees[leaves], votes[leaves, winner, None] - votes[leaves])
        return bool((np.delete(worst.sum(axis=0), winner) > self.forest.tolerance).all())


def forest_of(system: RuleSystem) -> Forest | None:
    """The system as a forest, if its task is a vote and its rules come tree by tree."""
    if isinstance(system.task, MeanVote):
        return system.task.forest
    if not isinstance(system.task, Majority) or not (trees := _tree_numbers(system)):
        return None
    votes = np.equal.outer(system.ranks, range(len(system.distinct_decisions)))
    return Forest(np.array(trees), votes.astype(np.float64), system.distinct_decisions)


def _tree_numbers(system: RuleSystem) -> Sequence[int] | None:
    """Cuts the rules into runs that are disjoint and together cover every input."""
    sizes = [feature.size for feature in system.features]
    numbers: list[int] = []
    start = covered = 0
    for end, box in enumerate(system.masks, 1):
        free = system.input_count // prod([sizes[feature] for feature in box])
        covered += free * prod([mask.bit_count() for mask in box.values()])
        if covered > system.input_count or end - start > MOST_RECOGNIZED_LEAVES:
            return None
        if covered == system.input_count:
            if not _are_disjoint(system.masks[start:end], sizes):
                return None
            numbers += [numbers[-1] + 1 if numbers else 0] * (end - start)
            start, covered = end, 0
    # Rules that are left over cover nothing if they are the last tree's dead leaves.
    return None if covered else numbers + numbers[-1:] * (len(system.masks) - start)


def _are_disjoint(boxes: Sequence[Box], sizes: Sequence[int]) -> bool:
    index = RuleIndex(boxes, sizes)
    return all(index.meeting(boxes[at]) == 1 << at for at in members(index.possible))
