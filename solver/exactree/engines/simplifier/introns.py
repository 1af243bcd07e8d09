"""Pushes each feature's domain down a tree, and drops what no input needs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from exactree.engines.recursion import Recursion, unwound
from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.errors import InputError
from exactree_models.fallbacks import widened
from exactree_models.features import Compare, Condition, Test
from exactree_models.ranges import Domain
from exactree_models.tree import Ask, Edge, Hypothesis, Leaf, Tree, TreeBuilder
from exactree_models.values import natural_order

# A place is named by this many of the conditions that lead to it, so that reports stay linear.
PATH_LENGTH = 32
# How many domains may be remembered for shared subtrees, all told.
MAX_REMEMBERED = 4_000_000


class TreePlace(NamedTuple):
    #: The last conditions on the way from the root. There are `depth` in all.
    path: tuple[Condition, ...]
    depth: int


class Intron(NamedTuple):
    """A subtree that no input reaches, since nothing in `domain` meets `condition`."""

    place: TreePlace
    condition: Condition
    domain: Domain
    nodes: int


class Agreement(NamedTuple):
    """A question whose branches all lead to the same subtree."""

    place: TreePlace
    feature: str


class Pruned(NamedTuple):
    tree: Tree
    introns: tuple[Intron, ...] = ()
    agreements: tuple[Agreement, ...] = ()


def prune(tree: Tree, within: Iterable[Condition], check: Callable[[], None]) -> Pruned:
    """One pass from the root. A shared subtree is done once for each distinct set of domains of
    the features that it asks, and what it loses is reported at the first such place."""
    return _Pruner(tree, within, check).run()


class _Pruner:
    def __init__(self, tree: Tree, within: Iterable[Condition], check: Callable[[], None]) -> None:
        self.tree, self.check = tree, check
        self.positions = {feature.name: at for at, feature in enumerate(tree.features)}
        self.domains = [Domain.of(widened(f) if tree.has_otherwise else f) for f in tree.features]
        for name, test in within:
            whole = self.domains[self.positions[name]]
            self.domains[self.positions[name]] = whole.passing(test)._replace(named=whole.named)
        self.builder = TreeBuilder(tree.features)
        self.path: list[Condition] = []
        self.introns: list[Intron] = []
        self.agreements: list[Agreement] = []
        self.remembered = 0
        #: For each feature, the mask of those that have it as a prerequisite.
        self.waiting = Counter[str]()
        for at, feature in enumerate(tree.features):
            self.waiting.update(dict.fromkeys(feature.prerequisites, 1 << at))
        self._survey()

    def _survey(self) -> None:
        """For each stored node: its size, the features under it, and what it is the same as."""
        self.sizes: list[int] = []
        self.asked: list[int] = []
        self.forms: list[int] = []
        self.uses = Counter(self.tree.roots)
        forms = TreeBuilder(())
        for node in self.tree.stored:
            self.check()
            if isinstance(node, Hypothesis):
                raise InputError("only a tree that asks attributes can be simplified")
            self.uses.update(node.targets)
            self.sizes.append(1 + sum([self.sizes[child] for child in node.children]))
            if isinstance(node, Leaf):
                asked, form = 0, forms.leaf(node.answer)
            else:
                asked = 1 << self.positions[node.feature]
                for child in node.targets:
                    asked |= self.asked[child]
                edges = sorted(((test, self.forms[to]) for test, to in node.edges), key=_edge_order)
                if not self.waiting[node.feature] & asked and self._agree(
                    self.domains[self.positions[node.feature]], node.edges, node.otherwise
                ):
                    asked, form = self.asked[node.edges[0].to], edges[0][1]
                else:
                    otherwise = None if node.otherwise is None else self.forms[node.otherwise]
                    form = forms.ask(node.feature, edges, otherwise)
            self.asked.append(asked)
            self.forms.append(form)

    def _agree(self, domain: Domain, edges: Sequence[Edge], otherwise: int | None) -> bool:
        forms = {self.forms[to] for _, to in edges}
        if len(forms) != 1:
            return False
        return domain.is_covered_by(edges) or (
            otherwise is not None and self.forms[otherwise] in forms
        )

    def run(self) -> Pruned:
        pruned = (unwound(self._visit(root, 0, {})) for root in self.tree.roots)
        roots = [built for built in pruned if built is not None]
        if not roots:
            raise InputError("no input reaches a leaf of the tree")
        tree = self.builder.tree(*dict.fromkeys(roots))
        return Pruned(tree, tuple(self.introns), tuple(self.agreements))

    def _visit(
        self, index: int, narrowed: int, known: dict[tuple[object, ...], int | None]
    ) -> Recursion[int | None]:
        """The pruned subtree, or None if no input here reaches a leaf.

        `narrowed` is the mask of the features asked so far.
        """
        self.check()
        node = self.tree.stored[index]
        if isinstance(node, Leaf):
            return self.builder.leaf(node.answer)  # Its counts would be wrong once leaves merge.
        assert isinstance(node, Ask)
        key = self._context(index, narrowed) if self.uses[index] > 1 else ()
        if key in known:
            return known[key]
        at = self.positions[node.feature]
        domain = self.domains[at]
        parts, rest = domain.split_by(node)
        live: dict[Edge, Domain] = {}
        for edge, part in zip(node.edges, parts, strict=True):
            if part.is_empty:
                condition = Condition(node.feature, edge.test)
                self.introns.append(Intron(self._place(), condition, domain, self.sizes[edge.to]))
            else:
                live.setdefault(edge, part)
        built: int | None
        is_needed = bool(self.waiting[node.feature] & self.asked[index]) and not narrowed >> at & 1
        # Pruning the branches apart could make them differ, so agreement is looked for first.
        if not is_needed and len(live) > 1 and self._agree(domain, list(live), node.otherwise):
            self.agreements.append(Agreement(self._place(), node.feature))
            built = yield self._visit(next(iter(live)).to, narrowed, known)
        else:
            edges, otherwise = [], None
            for (test, to), part in live.items():
                self.domains[at] = part
                self.path.append(Condition(node.feature, test))
                child = yield self._visit(to, narrowed | 1 << at, known)
                self.path.pop()
                if child is None and node.otherwise is not None:
                    child = self._copy(to)  # Without the edge, its inputs would go to `otherwise`.
                if child is not None:
                    edges.append(Edge(test, child))
                if node.otherwise is not None and part != domain.passing(test):
                    otherwise = child
            if node.otherwise is not None and not rest.is_empty:
                self.domains[at] = rest
                otherwise = yield self._visit(node.otherwise, narrowed | 1 << at, known)
            self.domains[at] = domain
            built = self._ask(node.feature, domain, edges, otherwise, is_needed)
        if key:
            known[key] = built
        return built

    def _ask(
        self, name: str, domain: Domain, edges: list[Edge], otherwise: int | None, is_needed: bool
    ) -> int | None:
        """A question with no branch for some inputs stays, so that they still get no answer."""
        if not edges:
            return otherwise
        children = {child for _, child in edges}
        takes_all = otherwise in children or domain.is_covered_by(edges)
        if is_needed or len(children) > 1 or not takes_all:
            return self.builder.ask(name, sorted(dict.fromkeys(edges), key=_edge_order), otherwise)
        if len(edges) > 1:
            self.agreements.append(Agreement(self._place(), name))
        return edges[0].to

    def _copy(self, top: int) -> int:
        """A subtree as it is."""
        copies: dict[int, int] = {}
        for index in sorted(Tree((), self.tree.stored, (top,)).ids):
            if isinstance(node := self.tree.stored[index], Ask):
                edges = [(test, copies[to]) for test, to in node.edges]
                otherwise = None if node.otherwise is None else copies[node.otherwise]
                copies[index] = self.builder.ask(node.feature, edges, otherwise)
            else:
                copies[index] = self.builder.add(node)
        return copies[top]

    def _context(self, index: int, narrowed: int) -> tuple[object, ...]:
        relevant = narrowed & self.asked[index]
        key = (index, relevant, *[self.domains[at] for at in members(relevant)])
        self.remembered += len(key)
        advice = "the tree's shared subtrees would have to be told apart too often"
        limits.require_at_most(self.remembered, MAX_REMEMBERED, "remembered domains", advice)
        return key

    def _place(self) -> TreePlace:
        return TreePlace(tuple(self.path[-PATH_LENGTH:]), len(self.path))


def _edge_order(edge: tuple[Test, int]) -> tuple[object, ...]:
    """Equal questions list their edges alike: low, high, then the named values."""
    test = edge[0]
    if isinstance(test, Compare):
        return (0, test.op in (">", ">="), test.cut)
    return (1, natural_order(test.values))
