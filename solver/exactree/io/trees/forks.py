"""A tree as people read it: sibling branches with equal subtrees are one reply."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from exactree_models.features import Compare, Feature, OneOf, Test
from exactree_models.tree import Ask, Edge, Hypothesis, Leaf, Node, Tree
from exactree_models.values import Answer, answer_key


class Reply(NamedTuple):
    """The way to one subtree, for the inputs that pass any of its tests."""

    #: None where it confirms a hypothesis.
    feature: str | None
    #: Any comparisons, and then at most one list of values.
    tests: tuple[Test, ...]
    to: int
    #: Whether it also takes the inputs that no edge of its question does.
    takes_rest: bool = False

    @property
    def values(self) -> tuple[str, ...]:
        return self.tests[-1].values if self.tests and isinstance(self.tests[-1], OneOf) else ()

    @property
    def comparisons(self) -> list[Compare]:
        return [test for test in self.tests if isinstance(test, Compare)]


class Fork(NamedTuple):
    """A node, with the replies that take the place of its edges. A leaf has none."""

    node: Node
    replies: tuple[Reply, ...] = ()
    #: Whether no input has two replies.
    is_deterministic: bool = True


class Forks:
    """A tree's distinct subtrees, children first. Every input still reaches the same first leaf.

    `with_rows` keeps the leaves' counts of rows. Sibling leaves with the same answer and shares
    then pool their rows, and larger subtrees stay apart, so that each row is shown once.
    """

    def __init__(self, tree: Tree, *, with_rows: bool) -> None:
        self.stored: list[Fork] = []
        self._features = tree.feature_named
        self._places: dict[Hashable, int] = {}
        self._has_rows: list[bool] = []
        self._ranks: dict[str, dict[str, int]] = {}
        moved: dict[int, int] = {}
        for index in sorted(tree.ids):
            if isinstance(node := tree.stored[index], Leaf):
                moved[index] = self._leaf(node if with_rows else Leaf(node.answer))
            elif isinstance(node, Ask):
                moved[index] = self._ask(node, moved)
            else:
                moved[index] = self._hypothesis(node, moved)
        self.roots = [moved[root] for root in tree.roots]

    def _add(self, key: Hashable, fork: Fork, has_rows: bool) -> int:
        if (place := self._places.setdefault(key, len(self.stored))) == len(self.stored):
            self.stored.append(fork)
            self._has_rows.append(has_rows or any(self._has_rows[r.to] for r in fork.replies))
        return place

    def _leaf(self, leaf: Leaf) -> int:
        return self._add(leaf, Fork(leaf), leaf.rows > 0)

    def _ask(self, node: Ask, moved: dict[int, int]) -> int:
        edges = [Edge(test, moved[to]) for test, to in node.edges]
        are_disjoint = _are_disjoint([test for test, _ in edges])
        groups = self._groups(edges, are_disjoint)
        replies = [self._reply(self._features[node.feature], group) for group in groups]
        if node.otherwise is not None:
            rest = moved[node.otherwise]
            joined = (at for at, group in enumerate(groups) if rest in (to for _, to in group))
            if (at := next(joined, None)) is None:
                replies.append(Reply(node.feature, (), rest, takes_rest=True))
            else:
                replies[at] = replies[at]._replace(takes_rest=True)
        fork = Fork(node, tuple(replies), are_disjoint)
        return self._add(fork.replies, fork, has_rows=False)

    def _hypothesis(self, node: Hypothesis, moved: dict[int, int]) -> int:
        replies = [] if node.confirmed is None else [Reply(None, (), moved[node.confirmed])]
        for name, refuted in groupby(node.counterexamples, key=lambda reply: reply.feature):
            edges = [Edge(OneOf((value,)), moved[to]) for _, value, to in refuted]
            groups = self._groups(edges, _are_disjoint([test for test, _ in edges]))
            replies += [self._reply(self._features[name], group) for group in groups]
        fork = Fork(node, tuple(replies), is_deterministic=False)
        return self._add((node.guess, fork.replies), fork, has_rows=False)

    def _groups(self, edges: list[Edge], are_disjoint: bool) -> list[list[Edge]]:
        """Where edges overlap their order matters, so only neighbours can join."""
        groups: dict[Hashable, list[Edge]] = {}
        runs = groupby(edges, key=lambda edge: self._likeness(edge.to))
        for at, (likeness, run) in enumerate(runs):
            groups.setdefault(likeness if are_disjoint else at, []).extend(run)
        return list(groups.values())

    def _likeness(self, place: int) -> Hashable:
        """Equal for the siblings that are shown as one."""
        if not self._has_rows[place]:
            return place
        if isinstance(leaf := self.stored[place].node, Leaf):
            shares = tuple((answer_key(answer), part) for answer, part in leaf.shares)
            return answer_key(leaf.answer), shares, bool(leaf.weights)
        return object()

    def _reply(self, feature: Feature, edges: Sequence[Edge]) -> Reply:
        (test, to), *others = edges
        if not others and (isinstance(test, Compare) or len(test.values) == 1):
            return Reply(feature.name, (test,), to)
        tests: list[Test] = [*dict.fromkeys(t for t, _ in edges if isinstance(t, Compare))]
        if values := {v for t, _ in edges if isinstance(t, OneOf) for v in t.values}:
            tests.append(OneOf(self._in_order(feature, values)))
        if others and self._has_rows[to]:
            to = self._leaf(_pooled([self.stored[edge.to].node for edge in edges]))
        return Reply(feature.name, tuple(tests), to)

    def _in_order(self, feature: Feature, values: Iterable[str]) -> tuple[str, ...]:
        if feature.name not in self._ranks:
            self._ranks[feature.name] = {value: at for at, value in enumerate(feature.values)}
        ranks = self._ranks[feature.name]
        return tuple(sorted(values, key=lambda value: (ranks.get(value, len(ranks)), value)))


def _are_disjoint(tests: Sequence[Test]) -> bool:
    values = [value for test in tests if isinstance(test, OneOf) for value in test.values]
    lower = [test.cut for test in tests if isinstance(test, Compare) and test.op[0] == "<"]
    upper = [test.cut for test in tests if isinstance(test, Compare) and test.op[0] == ">"]
    if len(set(values)) < len(values) or len(lower) > 1 or len(upper) > 1:
        return False
    return not (lower and upper) or lower[0] <= upper[0]


def _pooled(nodes: Sequence[Node]) -> Leaf:
    """One leaf for several that have the same answer and classes."""
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    counts: list[tuple[Answer, int]] = [
        (pairs[0][0], sum(rows for _, rows in pairs))
        for pairs in zip(*(leaf.counts for leaf in leaves), strict=True)
    ]
    weights = map(sum, zip(*(leaf.weights for leaf in leaves), strict=True))
    return Leaf(leaves[0].answer, tuple(counts), tuple(weights))
