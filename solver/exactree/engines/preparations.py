"""Trees that were grown without regard to prerequisites and setups, made to respect them."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Goal
from exactree_models.features import Compare, Question, Test
from exactree_models.listing import Listing, Rows
from exactree_models.preparations import Preparations
from exactree_models.tree import Ask, Tree, TreeBuilder
from exactree_models.values import Answer


def at_full_prices(listing: Listing, cost: Cost) -> Listing:
    """Each feature priced at what it adds to `cost` on a path that has asked nothing yet."""
    preparations = Preparations.of(listing.features)
    named, features = {feature.name: feature for feature in listing.features}, []
    for feature in listing.features:
        needed = [named[name] for name in preparations.with_prerequisites(feature.name)]
        price = sum(Preparations.of(needed).prices(needed)) if cost.is_priced else len(needed)
        features.append(replace(feature, price=Fraction(price)))
    return replace(listing, features=tuple(features))


def without_needless_questions(tree: Tree) -> Tree:
    """Drops each question with one branch that no question below it waits for."""
    builder, built, awaited = TreeBuilder(tree.features), list[int](), list[set[str]]()
    for node in tree.stored:
        below = set[str]().union(*(awaited[child] for child in node.children))
        if not isinstance(node, Ask):
            built.append(builder.add(node))
        elif len(node.edges) == 1 and node.feature not in below:
            built.append(built[node.edges[0].to])
        else:
            built.append(builder.ask(node.feature, [(test, built[to]) for test, to in node.edges]))
            below = below - {node.feature} | {*tree.feature_named[node.feature].prerequisites}
        awaited.append(below)
    return builder.tree(built[tree.roots[0]])


class _Visit(NamedTuple):
    rows: Rows
    #: The stored node of the guide that these rows have come to.
    guide: int
    asked: tuple[str, ...]


class Ordering:
    """Follows a tree, the guide, and asks each prerequisite just before it is first needed."""

    def __init__(self, listing: Listing, goal: Goal, deadline: Deadline) -> None:
        self._listing, self._goal, self._deadline = listing, goal, deadline
        self._preparations = Preparations.of(listing.features)
        self._positions = {feature.name: at for at, feature in enumerate(listing.features)}

    def in_order(self, guide: Tree) -> Tree:
        if not self._preparations.prerequisites:
            return guide
        visits = [_Visit(np.arange(len(self._listing)), guide.roots[0], ())]
        edges: list[list[tuple[Test, int]]] = []
        for visit in visits:
            self._deadline.check()
            edges.append([])
            for test, child in self._branches(guide, visit):
                edges[-1].append((test, len(visits)))
                visits.append(child)
        builder, built = TreeBuilder(self._listing.features), dict[int, int]()
        for at in reversed(range(len(visits))):
            if edges[at]:
                name = visits[edges[at][0][1]].asked[-1]
                built[at] = builder.ask(name, [(test, built[to]) for test, to in edges[at]])
            else:
                built[at] = builder.leaf(self._answer(visits[at].rows))
        return without_needless_questions(builder.tree(built[0]))

    def _branches(self, guide: Tree, visit: _Visit) -> Iterator[tuple[Test, _Visit]]:
        rows, at, asked = visit
        if self._is_leaf(visit):
            return
        # The rows that a prerequisite has set apart may all take one branch of the guide.
        while isinstance(node := guide.stored[at], Ask):
            parts = self._parts(self._question(node), rows)
            if len(parts) > 1:
                break
            at = self._child(node, rows[0])
        else:
            return
        needed = self._preparations.with_prerequisites(node.feature)[:-1]
        if name := next((each for each in needed if each not in asked), None):
            for test, part in self._parts(self._halving(name, rows), rows):
                yield test, _Visit(part, at, (*asked, name))
        else:
            for test, part in parts:
                yield test, _Visit(part, self._child(node, part[0]), (*asked, node.feature))

    def _is_leaf(self, visit: _Visit) -> bool:
        if self._goal.allows_errors:
            return len(visit.asked) == self._goal.caps.get(Cost.DEPTH)
        return bool(self._listing.common_answers(visit.rows))

    def _answer(self, rows: Rows) -> Answer:
        if not self._goal.allows_errors:
            return self._listing.common_answers(rows)[0]
        counts = self._listing.class_counts
        here = np.isin(counts.listed_row, rows)
        weights = np.bincount(counts.decision[here], counts.weight[here])
        return counts.classes[int(weights.argmax())]

    def _question(self, node: Ask) -> Question:
        index = self._positions[node.feature]
        if (cuts := self._listing.features[index].cuts) is None:
            return Question(index)
        asked = (bisect_left(cuts, test.cut) for test, _ in node.edges if isinstance(test, Compare))
        return Question(index, min(next(asked, len(cuts)), len(cuts) - 1))

    def _halving(self, name: str, rows: Rows) -> Question:
        index = self._positions[name]
        if (cuts := self._listing.features[index].cuts) is None:
            return Question(index)
        return Question(index, min(int(np.median(self._listing.codes[rows, index])), len(cuts) - 1))

    def _parts(self, question: Question, rows: Rows) -> list[tuple[Test, Rows]]:
        listing = self._listing
        replies = listing.replies_of(question, listing.codes[rows, question.feature])
        tests = listing.features[question.feature].tests(question.cut)
        return [(tests[reply], rows[replies == reply]) for reply in np.unique(replies).tolist()]

    def _child(self, node: Ask, row: int) -> int:
        index = self._positions[node.feature]
        value = self._listing.features[index].example(int(self._listing.codes[row, index]))
        child = next((to for test, to in node.edges if test.holds(value)), node.otherwise)
        assert child is not None, "a guide takes every row"
        return child
