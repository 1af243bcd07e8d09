"""A listing in the terms of the annealing kernel, and its trees as plans."""

import numpy as np

from exactree.engines.free_choices import with_one_answer
from exactree.engines.plans import numbered_answers
from exactree.engines.witness.numbers import annealing
from exactree.engines.witness.numbers.annealing import BRANCH, COST, CUT, FEATURE, SPAN, Annealing
from exactree.engines.witness.objective import Objective
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.packed import branch_counts


class Annealer:
    """Lowers the nodes, the leaves or the average depth, in the units of the objective."""

    def __init__(self, objective: Objective, run: Run) -> None:
        self._listing = listing = with_one_answer(objective.listing)
        (cost,), counts = objective.additive, np.arange(len(listing) + 1)
        leaf, node = int(not cost.is_average), int(cost is Cost.NODES)
        tree, best, draft = np.zeros((3, 2 * len(listing), annealing.COLUMNS), np.int64)
        self._state = Annealing(
            leaf=leaf,
            node=node,
            weights=objective.weights[: 0 if leaf else None],
            unit=leaf + node or int(2 * objective.weights.mean()),
            codes=np.ascontiguousarray(listing.codes.T, np.int32),
            intervals=np.array([feature.intervals for feature in listing.features], np.int64),
            arities=branch_counts(listing.features),
            labels=listing.labels.astype(np.int64),
            entropies=(1024 * counts * np.log(np.maximum(counts, 1))).astype(np.int64),
            tree=tree,
            order=np.arange(len(listing)),
            best=best,
            draft=draft,
            rows=np.zeros_like(counts),
            keys=np.zeros_like(counts),
            path=np.zeros_like(counts),
            counts=np.zeros((2, len(listing.choices)), np.int64),
            control=np.zeros(annealing.CONTROLS, np.int64),
            deadline=run.deadline.flag,
        )
        self._state.control[annealing.RANDOM] = run.settings.seed

    def cool(self, effort: int, lower: int) -> int | None:
        """The cost of the best tree so far, if there is one. None costs less than `lower`."""
        annealing.anneal(self._state, effort, lower)
        return int(self._state.best[0, COST]) if self._state.best[0, SPAN] else None

    def plan(self) -> Matrix:
        tree = self._state.best[: self._state.best[0, SPAN]]
        parents, above = [], [(-1, len(tree))]
        for node, span in enumerate(tree[:, SPAN].tolist()):
            while above[-1][1] <= node:
                above.pop()
            parents.append(above[-1][0])
            above.append((node, node + span))
        labels = np.array(self._listing.question_starts)[tree[:, FEATURE]]
        labels += np.maximum(tree[:, CUT], 0) * (self._state.intervals[tree[:, FEATURE]] > 0)
        is_leaf = tree[:, FEATURE] == annealing.NONE
        labels[is_leaf] = ~numbered_answers(self._listing)[2][tree[is_leaf, CUT]]
        return np.column_stack([parents, tree[:, BRANCH], labels])
