"""A tree as people read it: sibling branches with equal subtrees are one reply."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from exactree_models.features import Compare, Cut, Feature, OneOf, Test
from exactree_models.tree import Ask, Hypothesis, Leaf, Node, Tree
from exactree_models.values import Answer, answer_key

#: A test, and the place of its subtree.
_Edge: TypeAlias = tuple[Test, int]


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
        self._likenesses: list[Hashable] = []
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

    def _add(self, key: Hashable, fork: Fork) -> int:
        if (place := self._places.setdefault(key, len(self.stored))) == len(self.stored):
            self.stored.append(fork)
            self._likenesses.append(self._likeness(fork, place))
        return place

    def _likeness(self, fork: Fork, place: int) -> Hashable:
        """Equal for the siblings that are shown as one. It is the place, if no rows are below.

        A question above rows has None, and joins no sibling, not even itself.
        """
        if isinstance(leaf := fork.node, Leaf) and leaf.rows:
            shares = tuple((answer_key(answer), part) for answer, part in leaf.shares)
            return answer_key(leaf.answer), shares, bool(leaf.weights)
        for reply in fork.replies:
            if self._has_rows(reply.to):
                return None
        return place

    def _has_rows(self, place: int) -> bool:
        return self._likenesses[place] != place

    def _leaf(self, leaf: Leaf) -> int:
        return self._add(leaf, Fork(leaf))

    def _ask(self, node: Ask, moved: dict[int, int]) -> int:
        edges = [(test, moved[to]) for test, to in node.edges]
        groups = self._groups(edges, are_disjoint := _are_disjoint(edges))
        replies = [self._reply(node.feature, group) for group in groups]
        if node.otherwise is not None:
            rest = moved[node.otherwise]
            joined = (at for at, group in enumerate(groups) if rest in (to for _, to in group))
            if (at := next(joined, None)) is None:
                replies.append(Reply(node.feature, (), rest, takes_rest=True))
            else:
                replies[at] = replies[at]._replace(takes_rest=True)
        fork = Fork(node, tuple(replies), are_disjoint)
        return self._add(fork.replies, fork)

    def _hypothesis(self, node: Hypothesis, moved: dict[int, int]) -> int:
        replies = [] if node.confirmed is None else [Reply(None, (), moved[node.confirmed])]
        for name, refuted in groupby(node.counterexamples, key=lambda reply: reply.feature):
            edges = [(OneOf((value,)), moved[to]) for _, value, to in refuted]
            groups = self._groups(edges, _are_disjoint(edges))
            replies += [self._reply(name, group) for group in groups]
        fork = Fork(node, tuple(replies), is_deterministic=False)
        return self._add((node.guess, fork.replies), fork)

    def _groups(self, edges: Iterable[_Edge], are_disjoint: bool) -> list[list[_Edge]]:
        """Where edges overlap their order matters, so only neighbours can join."""
        if not are_disjoint:
            return [list(run) for _, run in groupby(edges, self._group_key)]
        groups: dict[Hashable, list[_Edge]] = {}
        for edge in edges:
            groups.setdefault(self._group_key(edge), []).append(edge)
        return list(groups.values())

    def _group_key(self, edge: _Edge) -> Hashable:
        likeness = self._likenesses[edge[1]]
        return object() if likeness is None else likeness

    def _reply(self, name: str, edges: Sequence[_Edge]) -> Reply:
        test, to = edges[0]
        if len(edges) == 1 and (isinstance(test, Compare) or len(test.values) == 1):
            return Reply(name, (test,), to)
        tests: list[Test] = [*dict.fromkeys(t for t, _ in edges if isinstance(t, Compare))]
        if values := {v for t, _ in edges if isinstance(t, OneOf) for v in t.values}:
            tests.append(OneOf(self._in_order(self._features[name], values)))
        if len(edges) > 1 and self._has_rows(to):
            to = self._leaf(_pooled([self.stored[place].node for _, place in edges]))
        return Reply(name, tuple(tests), to)

    def _in_order(self, feature: Feature, values: Iterable[str]) -> tuple[str, ...]:
        if feature.name not in self._ranks:
            self._ranks[feature.name] = {value: at for at, value in enumerate(feature.values)}
        ranks = self._ranks[feature.name]
        return tuple(sorted(values, key=lambda value: (ranks.get(value, len(ranks)), value)))


def _are_disjoint(edges: Iterable[_Edge]) -> bool:
    values, lower, upper = list[str](), list[Cut](), list[Cut]()
    for test, _ in edges:
        if isinstance(test, OneOf):
            values += test.values
        else:
            (lower if test.op[0] == "<" else upper).append(test.cut)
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
