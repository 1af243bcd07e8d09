"""The last step for a tree with errors: needless questions go, and each leaf learns its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from exactree.checker.errors import ErrorChecker
from exactree.checker.rows import Indices, RowCheck
from exactree.runtime.run import Checked
from exactree_models.centring import centred_question, with_used_cuts
from exactree_models.costs import Cost, Goal, Splits
from exactree_models.errors import WrongAnswerError
from exactree_models.features import OneOf
from exactree_models.table import Table
from exactree_models.tree import Ask, Edge, Leaf, Tree, TreeBuilder
from exactree_models.values import MISSING

_NO_QUESTION = Ask("", ())


def with_counts(tree: Tree, table: Table, splits: Splits = Splits.MULTIWAY) -> Tree:
    """Each leaf answers the heaviest class of its rows, and has their number in each class.

    Each question gets such a leaf for all of its rows too, which answers a row with no branch.
    With binary splits there is no third way, and that row takes the branch with more rows.
    """
    return _Unfolding(tree, table, Goal(splits=splits)).tree()


def centred(tree: Tree, table: Table, splits: Splits = Splits.MULTIWAY) -> Tree:
    """As `with_counts`, with each threshold as far as can be from the rows that reach it."""
    unfolding = _Unfolding(tree, table, Goal(splits=splits))
    unfolding.centre()
    return with_used_cuts(unfolding.tree())


def finished(best: Checked, table: Table, goal: Goal, costs: Sequence[Cost]) -> Checked:
    """As `with_counts`, with centred thresholds, and without the questions that spare no error.

    A question gives way to a leaf, or to one of its subtrees. That may lengthen the paths of the
    other branches' rows, so it is not done where one of `costs` is an average. None of them grows.
    """
    assert isinstance(best.strategy, Tree), "only rules have other strategies"
    unfolding = _Unfolding(best.strategy, table, goal)
    may_deepen = not any(cost.is_average for cost in costs)
    # A subtree whose thresholds have moved may now take its neighbours' rows too.
    while unfolding.drop_questions(may_deepen) or unfolding.centre():
        pass
    tree = with_used_cuts(unfolding.tree())
    verdict = unfolding.checker(tree)
    if not (verdict.valid and goal.admits(verdict.costs)) or any(
        verdict.costs[cost] > best.verdict.costs[cost] for cost in costs
    ):
        raise WrongAnswerError(f"the last step spoiled a tree: {verdict}")
    return Checked(tree, verdict)


@dataclass(eq=False, slots=True)
class _Spot:
    """A node of the unfolded tree, with the rows that reach it."""

    rows: Indices
    #: The weight of each class. A table's total weight is exact as a float.
    tally: NDArray[np.float64]
    #: Its edges lead to places in `children`, and so may `otherwise`. A leaf has no children.
    question: Ask = _NO_QUESTION
    children: list["_Spot"] = field(default_factory=list)
    #: Those of its subtree, once `drop_questions` has been here.
    errors: float = 0
    #: Whether `drop_questions` has been here since its rows or its question last changed.
    is_settled: bool = False

    def below(self) -> list["_Spot"]:
        """Itself and all that is under it, parents first."""
        spots = [self]
        for spot in spots:
            spots += spot.children
        return spots


def _leaf_errors(tally: NDArray[np.float64]) -> float:
    weights: list[float] = tally.tolist()  # With few classes, Python adds faster than NumPy.
    return sum(weights) - max(weights)


class _Unfolding:
    def __init__(self, tree: Tree, table: Table, goal: Goal) -> None:
        self._table, self._features = table, tree.feature_named
        self._is_weighted = bool(np.ptp(table.weights))
        self._is_binary = goal.splits is Splits.BINARY
        self.checker = ErrorChecker(table, goal)
        self._paths = RowCheck(self.checker.inputs, tree)
        self._root = self._spot(np.arange(len(table)))
        waiting = [(self._root, tree.stored[tree.roots[0]])]
        for spot, node in waiting:
            if isinstance(node, Ask):
                parts = zip(node.edges, self._paths.parts(node, spot.rows), strict=True)
                live = [(edge, rows) for edge, rows in parts if len(rows)]
                targets = [edge.to for edge, _ in live]
                edges = tuple([Edge(edge.test, place) for place, (edge, _) in enumerate(live)])
                otherwise = targets.index(node.otherwise) if node.otherwise in targets else None
                spot.question = Ask(node.feature, edges, otherwise)
                spot.children = [self._spot(rows) for _, rows in live]
                waiting += zip(spot.children, [tree.stored[to] for to in targets], strict=True)

    def drop_questions(self, may_deepen: bool) -> bool:
        """One pass from the leaves up. True if a subtree got more rows, and needs another."""
        has_moved_rows, visited = False, set[_Spot]()
        for spot in reversed(self._root.below()):
            if spot.is_settled and visited.isdisjoint(spot.children):
                continue
            visited.add(spot)
            spot.is_settled = True
            as_leaf = _leaf_errors(spot.tally)
            spot.errors = sum([child.errors for child in spot.children])
            if not spot.children or (as_leaf <= spot.errors and self._may_be_leaf(spot.rows)):
                spot.errors, spot.children = as_leaf, []
            elif may_deepen or len(spot.children) == 1:
                has_moved_rows |= any(self._raise(child, spot) for child in spot.children)
        return has_moved_rows

    def _raise(self, child: _Spot, parent: _Spot) -> bool:
        """Puts a subtree in its parent's place, if it takes all the rows with no more errors."""
        if not child.children or self._waits_for(child, parent):
            return False
        others = [other.rows for other in parent.children if other is not child]
        errors, arrivals = child.errors, []
        for spot, rows in self._sent(child, np.concatenate([child.rows[:0], *others])):
            if spot is None:
                return False
            arrivals.append((spot, rows))
            if not spot.children:
                errors += _leaf_errors(spot.tally + self._tally(rows)) - spot.errors
                if errors > parent.errors or not self._may_be_leaf(np.append(spot.rows, rows)):
                    return False
        for spot, rows in arrivals:
            spot.rows, spot.tally = np.append(spot.rows, rows), spot.tally + self._tally(rows)
            spot.is_settled = False
        parent.question, parent.children = child.question, child.children
        parent.is_settled = False
        for spot in reversed(parent.below()):
            below = [each.errors for each in spot.children]
            spot.errors = sum(below) if below else _leaf_errors(spot.tally)
        return True

    def _waits_for(self, child: _Spot, parent: _Spot) -> bool:
        """Whether a subtree needs its parent's question as a prerequisite."""
        preparations, name = self._table.preparations, parent.question.feature
        if name not in preparations.awaited or name in self._asked_above(parent):
            return False
        waiting = [child]
        for spot in waiting:
            if spot.children and spot.question.feature != name:
                if name in preparations.prerequisites.get(spot.question.feature, ()):
                    return True
                waiting += spot.children
        return False

    def _asked_above(self, target: _Spot) -> list[str]:
        spot, asked = self._root, []
        while spot is not target:
            asked.append(spot.question.feature)
            spot = next(child for child in spot.children if target.rows[0] in child.rows)
        return asked

    def _sent(self, top: _Spot, rows: Indices) -> Iterator[tuple[_Spot | None, Indices]]:
        """Each spot that some of these rows would reach, or None where one has no branch."""
        waiting = [(top, rows)]
        while waiting:
            spot, rows = waiting.pop()
            if not spot.children:
                yield spot, rows
                continue
            parts = self._paths.parts(spot.question, rows)
            yield spot if sum(map(len, parts)) == len(rows) else None, rows
            pairs = zip(spot.children, parts, strict=True)
            waiting += [(child, part) for child, part in pairs if len(part)]

    def centre(self) -> bool:
        """True if a threshold has moved."""
        has_moved = False
        for spot in self._root.below():
            if spot.children:
                centred = centred_question(spot.question, spot.rows, self._table)
                if centred != spot.question:
                    spot.question, spot.is_settled, has_moved = centred, False, True
        return has_moved

    def tree(self) -> Tree:
        builder, built = TreeBuilder(self._features.values()), dict[_Spot, int]()
        for spot in reversed(self._root.below()):
            if not (children := [built[child] for child in spot.children]):
                built[spot] = builder.add(self._leaf(spot))
                continue
            question, otherwise = spot.question, None
            if question.otherwise is not None:
                otherwise = children[question.otherwise]
            elif self._is_binary:
                otherwise = built[max(spot.children, key=lambda child: len(child.rows))]
            elif not self._takes_all(question):
                otherwise = builder.add(self._leaf(spot))
            edges = [(test, children[place]) for test, place in question.edges]
            built[spot] = builder.ask(question.feature, edges, otherwise)
        return builder.tree(built[self._root])

    def _takes_all(self, question: Ask) -> bool:
        has_three = len(question.edges) == 3 and question.edges[-1].test == OneOf((MISSING,))
        return has_three and self._features[question.feature].is_number

    def _leaf(self, spot: _Spot) -> Leaf:
        """A tie goes to the first class that has a row here."""
        _, classes, labels = self._table.decision
        counts = np.bincount(labels[spot.rows])
        present = counts.nonzero()[0].tolist()
        answer = classes[max(present, key=spot.tally.__getitem__)]
        pairs = tuple([(classes[label], int(counts[label])) for label in present])
        weights = spot.tally[present] * float(self._table.weight_unit) if self._is_weighted else ()
        return Leaf(answer, pairs, tuple(map(float, weights)))

    def _may_be_leaf(self, rows: Indices) -> bool:
        return self.checker.leaf_fault(rows) is None

    def _spot(self, rows: Indices) -> _Spot:
        return _Spot(rows, self._tally(rows))

    def _tally(self, rows: Indices) -> NDArray[np.float64]:
        _, classes, labels = self._table.decision
        tally = np.bincount(labels[rows], self._table.weights[rows], len(classes))
        return np.asarray(tally, np.float64)
