"""Decision trees: deterministic, nondeterministic, or with hypotheses."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from exactree_models.features import Compare, Condition, Feature, OneOf, Test
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.values import Answer, answer_key, answer_text

if TYPE_CHECKING:
    import networkx as nx

Visit = TypeVar("Visit")


class Branch(NamedTuple):
    """An edge of any kind of node: the inputs that meet all its conditions may follow it."""

    conditions: tuple[Condition, ...]
    to: int


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    answer: Answer
    #: Where they are known, the training rows that end here: each class with its number of rows.
    counts: tuple[tuple[Answer, int], ...] = ()
    #: Where rows differ in weight: what those of each of these classes weigh together.
    weights: tuple[float, ...] = ()

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.counts)

    @property
    def shares(self) -> list[tuple[Answer, float]]:
        """Each class with its part of the leaf's weight, or of its rows where they weigh alike."""
        amounts = self.weights if any(self.weights) else [rows for _, rows in self.counts]
        total = sum(amounts) or 1
        pairs = zip(self.counts, amounts, strict=True)
        return [(answer, amount / total) for (answer, _), amount in pairs]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Leaf)
            and answer_key(self.answer) == answer_key(other.answer)
            and (self.counts, self.weights) == (other.counts, other.weights)
        )

    def __hash__(self) -> int:
        return hash((self.answer, self.counts))

    @property
    def children(self) -> list[int]:
        return []

    targets = children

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
    #: Where a row goes if no edge takes it. That is no input of the problem, so it costs nothing.
    otherwise: int | None = None

    @property
    def children(self) -> list[int]:
        return [edge.to for edge in self.edges]

    @property
    def targets(self) -> list[int]:
        """The children, and then `otherwise` unless it is one of them."""
        children = self.children
        if self.otherwise is None or self.otherwise in children:
            return children
        return [*children, self.otherwise]

    @property
    def is_split(self) -> bool:
        """Whether the edges are just the two sides of a threshold, and so take every number."""
        tests = [test for test, _ in self.edges if isinstance(test, Compare)]
        if not len(tests) == len(self.edges) == 2:
            return False
        return tests[0].cut == tests[1].cut and tests[0].op != tests[1].op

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

    targets = children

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
#: What text and pictures call some classes: the text of each, with its name.
ShownNames: TypeAlias = tuple[tuple[str, str], ...]


class Fallback(NamedTuple):
    """The model that a tree stands for. It answers the rows that the tree's problem leaves out."""

    #: One tree, whose answer holds, or several, whose answers are votes by output and by class.
    trees: tuple["Tree", ...]
    #: The classes of each output, for the votes. With none, the answer is the mean vote.
    classes: tuple[tuple[Answer, ...], ...] = ()


@dataclass(frozen=True)
class Required(Feature):
    """A feature that counts for a row even where the row's path does not ask it.

    A row whose value is neither a number nor among `values` goes to `fallback`, or without one has
    no answer. As a feature, this passes through any engine from a problem to its tree.
    """

    fallback: Fallback | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, feature: Feature, fallback: Fallback | None) -> "Required":
        kept = {part.name: getattr(feature, part.name) for part in fields(Feature)}
        return cls(**kept, fallback=fallback)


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
    class_names: ShownNames = ()
    #: If the answers are ordered, their texts from the lowest up.
    answer_order: tuple[str, ...] = ()

    @cached_property
    def _shape(self) -> tuple[int, int, int]:
        depth, nodes, leaves = ([at_leaf] * len(self.stored) for at_leaf in (0, 1, 1))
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
    def ids(self) -> dict[int, int]:
        """The stored nodes that the roots reach, each with its place in reading order."""
        ids: dict[int, int] = {}
        waiting = list(reversed(self.roots))
        while waiting:
            if (index := waiting.pop()) not in ids:
                ids[index] = len(ids)
                waiting += reversed(self.stored[index].targets)
        return ids

    @cached_property
    def branches(self) -> list[list[Branch]]:
        """Each stored node's branches."""
        return [node.branches for node in self.stored]

    @cached_property
    def required(self) -> tuple[Required, ...]:
        return tuple(feature for feature in self.features if isinstance(feature, Required))

    @property
    def fallback(self) -> Fallback | None:
        return self.required[0].fallback if self.required else None

    @cached_property
    def has_otherwise(self) -> bool:
        return any(isinstance(node, Ask) and node.otherwise is not None for node in self.stored)

    def without_otherwise(self) -> "Tree":
        """The tree for the inputs of its problem alone."""
        stored = (replace(n, otherwise=None) if isinstance(n, Ask) else n for n in self.stored)
        return Tree(self.features, tuple(stored), self.roots, self.class_names, self.answer_order)

    def walk(self, read: Callable[[str], object]) -> Answer:
        """The answer for one input. `read` gives a feature's value, and only if it is asked."""
        leaf: Leaf = _descent().walk(self, read)
        return leaf.answer

    def predict(self, rows: Any) -> list[Answer]:
        """The answer for each row of a DataFrame, an array or a list.

        A row is a mapping, or a sequence in the features' order. One with no answer is an error.
        """
        answers: list[Answer] = _descent().predict(self, rows)
        return answers

    def unfolded(self) -> Iterator[tuple[int | None, Branch | None, int]]:
        """(parent's position, branch from it, stored index) for each node, parents first."""
        waiting: list[tuple[int | None, Branch | None, int]]
        waiting = [(None, None, root) for root in reversed(self.roots)]
        position = 0
        while waiting:
            yield (visit := waiting.pop())
            waiting += [
                (position, branch, branch.to) for branch in reversed(self.branches[visit[2]])
            ]
            position += 1

    @cached_property
    def graph(self) -> "nx.DiGraph[int]":
        """The unfolded tree, or past MAX_STORED_NODES a MultiDiGraph of the stored nodes.

        Nodes have a `label` and one of `ask`, `hypothesis` and `answer`. Edges have a `label` and
        `conditions`, and `otherwise` if they also take the rows that no edge does.
        `graph.graph["roots"]` lists the roots, and "ordinal" any features' ordered values.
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
            edges = ((at, via, via.to) for at, vias in enumerate(self.branches) for via in vias)
        graph.add_nodes_from((at, _attributes(node)) for at, node in enumerate(nodes))
        if orders := {f.name: list(f.levels) for f in self.features if f.levels}:
            graph.graph["ordinal"] = orders
        for parent, (conditions, to), child in edges:
            label = " & ".join(map(str, conditions))
            is_otherwise = isinstance(asked := nodes[parent], Ask) and asked.otherwise == to
            marks = {"otherwise": True} if is_otherwise else {}
            graph.add_edge(parent, child, conditions=conditions, label=label, **marks)
        return graph

    def __repr__(self) -> str:
        return f"<Tree of depth {self.depth} with {self.nodes} nodes and {self.leaves} leaves>"


@cache
def _descent() -> Any:
    """That module needs this one. An import in each call would take as long as a short walk."""
    from exactree_models import descent

    return descent


def _attributes(node: Node) -> dict[str, object]:
    if isinstance(node, Leaf):
        return {"label": str(node), "answer": node.answer}
    if isinstance(node, Ask):
        return {"label": str(node), "ask": node.feature}
    return {"label": str(node), "hypothesis": dict(node.guess)}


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

    def ask(
        self, feature: str, edges: Iterable[tuple[Test, int]], otherwise: int | None = None
    ) -> int:
        return self.add(Ask(feature, tuple([Edge(*edge) for edge in edges]), otherwise))

    def tree(self, *roots: int) -> Tree:
        return Tree(self.features, tuple(self._index), roots)


class Fork(NamedTuple, Generic[Visit]):
    """A question whose subtrees are yet to be grown, each from what its branch brings."""

    feature: str
    branches: Sequence[tuple[Test, Visit]]


def grown(
    features: Iterable[Feature],
    root: Visit,
    expand: Callable[[Visit], Leaf | Fork[Visit]],
    awaited: Container[str] = (),
) -> Tree:
    """The tree that `expand` describes from the root down, a level at a time.

    A question with a single branch makes no node, unless its feature is `awaited`.
    """
    waiting = deque([root])
    # Each question's edges lead to places in this list.
    nodes: list[Leaf | Ask] = []
    while waiting:
        if isinstance(node := expand(waiting.popleft()), Leaf):
            nodes.append(node)
            continue
        tests, visits = zip(*node.branches, strict=True)
        places = count(len(nodes) + 1 + len(waiting))
        nodes.append(Ask(node.feature, tuple(map(Edge, tests, places))))
        waiting += visits
    builder, built = TreeBuilder(features), [0] * len(nodes)
    for at, made in reversed(list(enumerate(nodes))):
        if isinstance(made, Leaf):
            built[at] = builder.add(made)
        elif len(made.edges) > 1 or made.feature in awaited:
            built[at] = builder.ask(made.feature, [(test, built[to]) for test, to in made.edges])
        else:
            built[at] = built[made.edges[0].to]
    return builder.tree(built[0])
