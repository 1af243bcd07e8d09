"""Decision trees: deterministic, nondeterministic, or with hypotheses."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from exactree_models.errors import InputError
from exactree_models.features import Condition, Feature, OneOf, Test, Value
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.values import MISSING, Answer, answer_text

if TYPE_CHECKING:
    import networkx as nx


class Branch(NamedTuple):
    """An edge of any kind of node: the inputs that meet all its conditions may follow it."""

    conditions: tuple[Condition, ...]
    to: int


@dataclass(frozen=True, slots=True)
class Leaf:
    answer: Answer

    @property
    def children(self) -> list[int]:
        return []

    @property
    def branches(self) -> list[Branch]:
        return []

    def __str__(self) -> str:
        return answer_text(self.answer)


class Edge(NamedTuple):
    test: Test
    to: int


@dataclass(frozen=True, slots=True)
class Ask:
    feature: str
    edges: tuple[Edge, ...]

    @property
    def children(self) -> list[int]:
        return [edge.to for edge in self.edges]

    @property
    def branches(self) -> list[Branch]:
        return [Branch((Condition(self.feature, test),), to) for test, to in self.edges]

    def __str__(self) -> str:
        return self.feature


class Counterexample(NamedTuple):
    feature: str
    value: str
    to: int


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """Guesses every feature's value. `confirmed` is None where no input is the guess."""

    guess: tuple[tuple[str, str], ...]
    confirmed: int | None
    counterexamples: tuple[Counterexample, ...]

    @property
    def children(self) -> list[int]:
        refuted = [reply.to for reply in self.counterexamples]
        return refuted if self.confirmed is None else [self.confirmed, *refuted]

    @property
    def branches(self) -> list[Branch]:
        refuted = [Branch((_equation(f, value),), to) for f, value, to in self.counterexamples]
        if self.confirmed is None:
            return refuted
        return [Branch(tuple(_equation(*pair) for pair in self.guess), self.confirmed), *refuted]

    def __str__(self) -> str:
        return ", ".join(f"{feature} = {value}" for feature, value in self.guess)


def _equation(feature: str, value: str) -> Condition:
    return Condition(feature, OneOf((value,)))


Node: TypeAlias = Leaf | Ask | Hypothesis
Row: TypeAlias = Mapping[str, object] | Sequence[object]


class Strategy(Protocol):
    """Anything that reaches an input's answer by reading features: a tree, or a rule for one."""

    def walk(self, read: Callable[[str], object]) -> Answer:
        """The answer. `read` is called at most once per feature, and only for those needed."""


@dataclass(frozen=True, repr=False)
class Tree:
    """A tree whose equal subtrees may be stored once. Its costs are those of the unfolded tree.

    `stored` lists children before their parents, so that no pass over a tree needs recursion.
    """

    features: tuple[Feature, ...]
    stored: tuple[Node, ...]
    roots: tuple[int, ...]

    @cached_property
    def _shape(self) -> tuple[int, int, int]:
        depth, nodes, leaves = (
            [0] * len(self.stored),
            [1] * len(self.stored),
            [1] * len(self.stored),
        )
        for index, node in enumerate(self.stored):
            if children := node.children:
                depth[index] = 1 + max([depth[child] for child in children])
                nodes[index] = 1 + sum([nodes[child] for child in children])
                leaves[index] = sum([leaves[child] for child in children])
        roots = self.roots
        return (
            max(depth[r] for r in roots),
            sum(nodes[r] for r in roots),
            sum(leaves[r] for r in roots),
        )

    @property
    def depth(self) -> int:
        return self._shape[0]

    @property
    def nodes(self) -> int:
        return self._shape[1]

    @property
    def leaves(self) -> int:
        return self._shape[2]

    @cached_property
    def feature_named(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @cached_property
    def _branches(self) -> list[list[Branch]]:
        return [node.branches for node in self.stored]

    def walk(self, read: Callable[[str], object]) -> Answer:
        seen: dict[str, Value] = {}

        def holds(condition: Condition) -> bool:
            name, test = condition
            if name not in seen:
                seen[name] = self.feature_named[name].read(read(name))
            return test.holds(seen[name])

        waiting, visited = list(reversed(self.roots)), set()
        while waiting:
            index = waiting.pop()
            if isinstance(node := self.stored[index], Leaf):
                return node.answer
            if index not in visited:
                visited.add(index)
                branches = reversed(self._branches[index])
                waiting += [to for conditions, to in branches if all(map(holds, conditions))]
        path = ", ".join(f"{name} = {answer_text(value)}" for name, value in seen.items())
        raise InputError(f"the tree has no branch for {path}: no input of its problem is like that")

    def predict(self, rows: Iterable[Row]) -> list[Answer]:
        """The answer for each row: a mapping, or a sequence in the features' order."""
        answer = self._answer_or_fall_back if self._falling_back else self._answer
        return [answer(row) for row in _plain_rows(rows, self.feature_named)]

    @cached_property
    def _falling_back(self) -> list[Feature]:
        return [feature for feature in self.features if feature.fallback]

    def _answer_or_fall_back(self, row: Row) -> Answer:
        read = self._reader(row)
        for feature in self._falling_back:
            if feature.fallback and feature.read(read(feature.name)) == MISSING:
                return feature.fallback(read)
        return self._answer(row)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {feature.name: place for place, feature in enumerate(self.features)}

    @cached_property
    def _steps(self) -> list[dict[object, int]]:
        """For each node, the child that a cell of text or a whole number is known to lead to."""
        return [{} for _ in self.stored]

    def _answer(self, row: Row) -> Answer:
        """Takes the first branch that fits, and leaves anything harder to `walk`."""
        stored, places, steps, at = self.stored, self._places, self._steps, self.roots[0]
        if type(row) in (list, tuple) and len(row) == len(places):
            node = stored[at]
            while type(node) is Ask:
                cell = row[places[node.feature]]  # type: ignore[index]
                is_plain = type(cell) in (str, int)
                following = steps[at].get(cell) if is_plain else None
                if following is None:
                    value = self.feature_named[node.feature].read(cell)
                    following = next((to for test, to in node.edges if test.holds(value)), None)
                    if following is None:
                        break
                    if is_plain and isinstance(value, str):
                        steps[at][cell] = following
                at, node = following, stored[following]
            if type(node) is Leaf:
                return node.answer
        return self.walk(self._reader(row))

    def _reader(self, row: Row) -> Callable[[str], object]:
        if not isinstance(row, Mapping):
            if isinstance(row, str) or not hasattr(row, "__len__"):
                raise InputError("predict takes a list of rows; put a single row in a list")
            if len(row) != len(self.features):
                raise InputError(f"a row has {len(row)} values for {len(self.features)} features")
            row = dict(zip(self.feature_named, row, strict=True))

        def read(name: str) -> object:
            if name not in row:
                raise InputError(f"a row has no value for {name}")
            return row[name]

        return read

    def unfolded(self) -> Iterator[tuple[int | None, Branch | None, int]]:
        """(parent's position, branch from it, stored index) for each node, parents first."""
        waiting: list[tuple[int | None, Branch | None, int]]
        waiting = [(None, None, root) for root in reversed(self.roots)]
        position = 0
        while waiting:
            yield (visit := waiting.pop())
            waiting += [
                (position, branch, branch.to) for branch in reversed(self._branches[visit[2]])
            ]
            position += 1

    @cached_property
    def graph(self) -> "nx.DiGraph[int]":
        """The unfolded tree, or past MAX_STORED_NODES a MultiDiGraph of the stored nodes.

        Nodes have a `label` and one of `ask`, `hypothesis` and `answer`. Edges have a `label` and
        `conditions`. `graph.graph["roots"]` lists the roots.
        """
        import networkx as nx

        edges: Iterable[tuple[int, Branch, int]]
        graph: nx.DiGraph[int]
        if self.nodes <= MAX_STORED_NODES:
            visits = list(enumerate(self.unfolded()))
            graph = nx.DiGraph(roots=[at for at, (parent, _, _) in visits if parent is None])
            nodes = [self.stored[index] for _, (_, _, index) in visits]
            edges = ((up, via, at) for at, (up, via, _) in visits if up is not None and via)
        else:
            graph = nx.MultiDiGraph(roots=list(self.roots))
            nodes = list(self.stored)
            edges = ((at, via, via.to) for at, vias in enumerate(self._branches) for via in vias)
        graph.add_nodes_from((at, _attributes(node)) for at, node in enumerate(nodes))
        for parent, (conditions, _), child in edges:
            label = " & ".join(map(str, conditions))
            graph.add_edge(parent, child, conditions=conditions, label=label)
        return graph

    def __repr__(self) -> str:
        return f"<Tree of depth {self.depth} with {self.nodes} nodes and {self.leaves} leaves>"


def _attributes(node: Node) -> dict[str, object]:
    if isinstance(node, Leaf):
        return {"label": str(node), "answer": node.answer}
    if isinstance(node, Ask):
        return {"label": str(node), "ask": node.feature}
    return {"label": str(node), "hypothesis": dict(node.guess)}


def _plain_rows(rows: Any, names: Collection[str]) -> Iterable[Row]:
    """An array or a DataFrame as lists. A frame is read by position if it has no text labels."""
    if hasattr(rows, "notna"):
        frame = rows.astype(object).where(rows.notna(), None)
        labels = list(map(str, frame.columns))
        if set(labels).issuperset(names):
            rows = frame.to_numpy()[:, [labels.index(name) for name in names]]
        elif any(isinstance(label, str) for label in frame.columns):
            rows = frame.rename(columns=str).to_dict("records")
        else:
            rows = frame.to_numpy()
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return map(np.ndarray.tolist, rows)
    plain: Iterable[Row] = rows
    return plain


class TreeBuilder:
    """Collects a tree from its leaves up, and stores equal subtrees once."""

    def __init__(self, features: Iterable[Feature]) -> None:
        self.features = tuple(features)
        self._index: dict[Node, int] = {}

    def __len__(self) -> int:
        return len(self._index)

    def add(self, node: Node) -> int:
        return self._index.setdefault(node, len(self._index))

    def leaf(self, answer: Answer) -> int:
        return self.add(Leaf(answer))

    def ask(self, feature: str, edges: Iterable[tuple[Test, int]]) -> int:
        return self.add(Ask(feature, tuple([Edge(*edge) for edge in edges])))

    def tree(self, *roots: int) -> Tree:
        return Tree(self.features, tuple(self._index), roots)
