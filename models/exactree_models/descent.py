"""The two ways down a tree: `walk` for one input, and `apply` for many rows at once."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from heapq import heappop, heappush
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.features import COMPARISONS, Compare, Feature, Test, Value
from exactree_models.rows import UNREAD, Positions, Readings, Rows, reading_of
from exactree_models.tree import Ask, Fallback, Leaf, Required, Tree
from exactree_models.values import FLOAT_WHOLE_LIMIT, MISSING, Answer, answer_text

NO_LEAF = -1
# Marks a row that only a walk can settle.
_UNSETTLED = -2
# Fewer rows than this walk down one by one, since an array operation costs as much as a short walk.
_FEW_ROWS = 3
# With more edges than this, sorting the rows by value beats testing them at each edge.
_FEW_EDGES = 8


def walk(tree: Tree, read: Callable[[str], object], required: Iterable[Required] = ()) -> Leaf:
    """The first leaf that an input reaches. It reads `required`, and then only what is asked."""
    if tree.required:
        read = cache(read)
        for feature in required:
            value = feature.read(read(feature.name))
            if isinstance(value, str) and value not in feature.values:
                return _walk_without(feature, value, read)
    seen: dict[str, Value] = {}
    waiting, visited = [*reversed(tree.roots)], set()
    while waiting:
        index = waiting.pop()
        if isinstance(node := tree.stored[index], Leaf):
            return node
        if index in visited:
            continue
        visited.add(index)
        if isinstance(node, Ask):
            value, before = _value(tree, node.feature, read, seen), len(waiting)
            for test, to in reversed(node.edges):
                if test.holds(value):
                    waiting.append(to)
            if len(waiting) == before and node.otherwise is not None:
                waiting.append(node.otherwise)
        else:
            waiting += reversed(_replied(tree, index, read, seen))
    if tree.fallback:
        return _walk_fallback(tree.fallback, read)
    path = ", ".join(f"{name} = {answer_text(value)}" for name, value in seen.items())
    raise InputError(f"the tree has no branch for {path}: no input of its problem is like that")


def _value(tree: Tree, name: str, read: Callable[[str], object], seen: dict[str, Value]) -> Value:
    if name not in seen:
        seen[name] = tree.feature_named[name].admit(read(name))
    return seen[name]


def _replied(
    tree: Tree, index: int, read: Callable[[str], object], seen: dict[str, Value]
) -> list[int]:
    """The children of a hypothesis whose reply holds for the input."""
    return [
        to
        for conditions, to in tree.branches[index]
        if all(test.holds(_value(tree, name, read, seen)) for name, test in conditions)
    ]


def _walk_without(feature: Required, value: str, read: Callable[[str], object]) -> Leaf:
    """For an input whose value of a required feature is outside the tree's problem."""
    if feature.fallback:
        return _walk_fallback(feature.fallback, read)
    state = "missing" if value == MISSING else value
    cause = f"{feature.name} is {state}, and this saved tree has no branch for that"
    raise InputError(f"{cause}; save it again from its model")


def _walk_fallback(fallback: Fallback, read: Callable[[str], object]) -> Leaf:
    return Leaf(vote([walk(tree, read).answer for tree in fallback.trees], fallback.classes))


def vote(answers: Sequence[Any], classes: Sequence[Sequence[Answer]]) -> Answer:
    """One tree's answer, or what a forest makes of several trees' votes by output and by class."""
    if len(answers) == 1:
        only: Answer = answers[0]
        return only
    # scikit-learn adds the votes in order, and the rounding can decide a tie.
    means = [
        [
            functools.reduce(operator.add, votes) / len(answers)
            for votes in zip(*output, strict=True)
        ]
        for output in zip(*answers, strict=True)
    ]
    return elect(means, classes)


def elect(votes: Sequence[Sequence[float]], classes: Sequence[Sequence[Answer]]) -> Answer:
    """Each output's first class with the most votes, or its number. Several make a tuple."""
    elected: list[Answer] = [output[0] for output in votes]
    for at, labels in enumerate(classes):
        elected[at] = labels[max(range(len(labels)), key=votes[at].__getitem__)]
    return tuple(elected) if len(elected) > 1 else elected[0]


class Reached(NamedTuple):
    """Where rows end. Each has either a leaf or a reason."""

    leaves: list[Leaf]
    #: For each row, a place in `leaves`, or NO_LEAF.
    codes: NDArray[np.intp]
    #: Why a row has no leaf, by its position from 0, in order.
    reasons: dict[int, str]

    def complete(self) -> Self:
        """Refuses the first row that has no leaf."""
        for row, reason in self.reasons.items():
            raise InputError(f"row {row + 1}: {reason}")
        return self

    def answers(self) -> list[Answer]:
        """A row with no leaf has None."""
        choices = np.fromiter([*(leaf.answer for leaf in self.leaves), None], object)
        answers: list[Answer] = choices[self.codes].tolist()
        return answers


def predict(tree: Tree, source: Any) -> list[Answer]:
    """The answer for each row. The first row that has none is refused."""
    names = tree.feature_named
    if type(source) is list and len(source) == 1:
        # A service asks about one row at a time, and cannot wait for arrays to be set up.
        row = source[0]
        if type(row) in (list, tuple) and len(row) == len(names):
            row = dict(zip(names, row))  # noqa: B905 (a keyword would double its time)
        if type(row) is dict:
            try:
                return [walk(tree, row.__getitem__, tree.required).answer]
            except (KeyError, InputError):
                pass  # `apply` gives the reason.
    return apply(tree, Rows.of(source, list(names))).complete().answers()


def apply(tree: Tree, rows: Rows) -> Reached:
    """What `walk` gives for each row, with the rows going down together, a node at a time."""
    descent = _RowFlow(tree, rows)
    if len(rows) >= _FEW_ROWS:
        descent.send(np.arange(len(rows)))
    leaves, codes, reasons = descent.leaves, descent.codes, {}
    places: dict[int, int] = {}
    for row in np.flatnonzero(codes < 0).tolist():
        try:
            leaf = walk(tree, partial(rows.cell, row), tree.required)
        except InputError as error:
            codes[row], reasons[row] = NO_LEAF, error.cause
            continue
        if id(leaf) not in places:
            places[id(leaf)] = len(leaves)
            leaves.append(leaf)
        codes[row] = places[id(leaf)]
    return Reached(leaves, codes, reasons)


class _RowFlow:
    """Gives a leaf to each row that reaches exactly one, with no cell that is hard to read."""

    def __init__(self, tree: Tree, rows: Rows) -> None:
        self.tree, self.rows = tree, rows
        self.leaves: list[Leaf] = []
        self.codes = np.full(len(rows), NO_LEAF, np.intp)
        self.reader = cache(lambda name: rows.reader(tree.feature_named[name]))
        self.reading = cache(lambda name, value: reading_of(tree.feature_named[name], value))

    def send(self, rows: Positions) -> None:
        tree = self.tree
        for feature in tree.required:
            rows, readings = self._read(feature.name, rows)
            if not (feature.is_number and feature.values):
                rows = rows[~np.isnan(readings)]
        arrived = {root: [rows] for root in tree.roots}
        # Parents are stored after their children, so the highest node has all its rows.
        waiting = sorted(-root for root in arrived)
        while waiting:
            groups = arrived.pop(index := -heappop(waiting))
            rows = groups[0] if len(groups) == 1 else np.concatenate(groups)
            if len(rows) > len(self.rows):  # Several paths bring the same rows.
                rows = np.unique(rows)
            if isinstance(node := tree.stored[index], Leaf):
                self.codes[rows] = np.where(
                    self.codes[rows] == NO_LEAF, len(self.leaves), _UNSETTLED
                )
                self.leaves.append(node)
                continue
            parts = self._asked(node, rows) if isinstance(node, Ask) else self._guessed(index, rows)
            for child, following in parts:
                if not len(following):
                    continue
                if child not in arrived:
                    heappush(waiting, -child)
                arrived.setdefault(child, []).append(following)
        if tree.fallback:
            self._fall_back(tree.fallback, np.flatnonzero(self.codes == NO_LEAF))

    def _read(self, name: str, rows: Positions) -> tuple[Positions, Readings]:
        readings = self.reader(name)(rows)
        if np.count_nonzero(is_unread := readings == UNREAD):
            self.codes[rows[is_unread]] = _UNSETTLED
            return rows[~is_unread], readings[~is_unread]
        return rows, readings

    def _asked(self, node: Ask, rows: Positions) -> Iterator[tuple[int, Positions]]:
        feature = self.tree.feature_named[node.feature]
        rows, readings = self._read(node.feature, rows)
        is_lost = np.ones(len(rows), np.bool_)
        passing: Callable[[Test], NDArray[Any]] = partial(self._passing, feature, readings)
        if len(node.edges) > _FEW_EDGES and not feature.is_number:
            passing = partial(self._looked_up, feature, _groups(readings))
        for test, child in node.edges:
            is_lost[passed := passing(test)] = False
            yield child, rows[passed]
        if node.otherwise is not None:
            yield node.otherwise, rows[is_lost]

    def _guessed(self, index: int, rows: Positions) -> Iterator[tuple[int, Positions]]:
        for conditions, child in self.tree.branches[index]:
            following = rows
            for name, test in conditions:
                following, readings = self._read(name, following)
                following = following[self._passing(self.tree.feature_named[name], readings, test)]
            yield child, following

    def _passing(self, feature: Feature, readings: Readings, test: Test) -> NDArray[np.bool_]:
        if isinstance(test, Compare):
            if abs(test.threshold) > FLOAT_WHOLE_LIMIT:  # NumPy would round a whole number.
                return np.fromiter(map(test.holds, readings.tolist()), np.bool_, len(readings))
            compare: Callable[..., Any] = COMPARISONS[test.op]
            return np.asarray(compare(readings, test.threshold))
        if feature.is_number:
            return np.isnan(readings)
        if len(test.values) == 1:
            return np.asarray(readings == self.reading(feature.name, test.values[0]))
        return np.isin(readings, [self.reading(feature.name, value) for value in test.values])

    def _looked_up(self, feature: Feature, groups: dict[float, Positions], test: Test) -> Positions:
        values = () if isinstance(test, Compare) else test.values
        found = [groups[at] for v in values if (at := self.reading(feature.name, v)) in groups]
        return np.concatenate(found) if found else np.zeros(0, np.intp)

    def _fall_back(self, fallback: Fallback, rows: Positions) -> None:
        if not len(rows):
            return
        is_settled, answers = np.ones(len(rows), np.bool_), []
        for tree in fallback.trees:
            (descent := _RowFlow(tree, self.rows)).send(rows)
            codes = np.maximum(descent.codes[rows], NO_LEAF)
            is_settled &= codes != NO_LEAF
            answers.append(Reached(descent.leaves, codes, {}).answers())
        for row, votes, settled in zip(rows, zip(*answers, strict=True), is_settled, strict=True):
            if settled:
                self.codes[row] = len(self.leaves)
                self.leaves.append(Leaf(vote(votes, fallback.classes)))


def _groups(readings: Readings) -> dict[float, Positions]:
    """The places of each distinct reading."""
    order = np.argsort(readings)
    distinct, starts = np.unique(readings[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
