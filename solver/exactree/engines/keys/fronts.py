"""The exact search above the kernels: several additive costs at once, in whole numbers.

It asks the kernels for bounds on each cost alone, and so visits only the states of trees that are
within the limits or within a rounding error of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from operator import le
from typing import NamedTuple, TypeAlias

from exactree.engines.keys.layout import KeyState
from exactree.engines.keys.search import BYTES_PER_NODE, KeySearch
from exactree.engines.recursion import Recursion, unwound
from exactree.runtime.budget import Budget
from exactree_models.costs import Cost
from exactree_models.tree import Ask, Tree, TreeBuilder

#: An entry for each cost. Only a limit can be infinite, and none is a float otherwise.
Costs: TypeAlias = tuple[float, ...]
# Python takes about as long over a question as the kernels take over this many states.
EFFORT_PER_QUESTION = 20


class Point(NamedTuple):
    costs: Costs
    #: The roots of some subtrees.
    nodes: tuple[int, ...]


class FrontSearch:
    def __init__(self, searches: Mapping[Cost, KeySearch], budget: Budget) -> None:
        self._costs, self._searches = list(searches), list(searches.values())
        self._guide, self._budget = self._searches[0], budget
        self._layout = self._guide.layout
        self._builder = TreeBuilder(self._layout.key.features)
        #: For each state some limits, and its front within them.
        self._known: dict[KeyState, tuple[Costs, list[Point]]] = {}

    def best(self, root: KeyState, limits: Costs, cost: Cost) -> Tree | None:
        """A tree within the limits. If `cost` is one of theirs, it has the least of that."""
        if not (front := unwound(self._front(root, limits))):
            return None
        at = self._costs.index(cost) if cost in self._costs else 0
        return _compacted(self._builder.tree(*min(front, key=lambda point: point.costs[at]).nodes))

    def _front(self, state: KeyState, limits: Costs) -> Recursion[list[Point]]:
        """The trees within the limits that no other beats in every cost, in rising order."""
        wider, front = self._known.get(state, (limits, None))
        if front is None or not _is_within(limits, wider):
            wider = tuple(map(max, limits, wider))
            front = yield from self._new_front(state, wider)
            self._known[state] = wider, front
            self._budget.hold((len(self._known) + len(self._builder)) * BYTES_PER_NODE)
        return [point for point in front if _is_within(point.costs, limits)]

    def _new_front(self, state: KeyState, limits: Costs) -> Recursion[list[Point]]:
        layout, front = self._layout, list[Point]()
        if self._guide.is_certain(state):
            of_leaf = tuple([int(not cost.is_average) for cost in self._costs])
            return [Point(of_leaf, (self._builder.leaf(layout.answer(state)),))]
        chance = layout.chance(state) if any(cost.is_average for cost in self._costs) else 0
        for question in self._guide.questions(state):
            self._budget.spend(EFFORT_PER_QUESTION)
            by_cost = {Cost.NODES: 1, Cost.LEAVES: 0, Cost.AVERAGE_DEPTH: chance}
            by_cost[Cost.AVERAGE_COST] = chance * layout.price(state, question)
            own = tuple([by_cost[cost] for cost in self._costs])
            if self._may_improve(state, question, own, limits, front):
                fork = self._guide.fork(state, question)
                tests, children = zip(*fork.branches, strict=True)
                for costs, nodes in (yield from self._combined(own, children, limits, front)):
                    node = self._builder.ask(fork.feature, zip(tests, nodes, strict=True))
                    front.append(Point(costs, (node,)))
                front = _undominated(front)
        return front

    def _combined(
        self, own: Costs, children: Sequence[KeyState], limits: Costs, front: Sequence[Point]
    ) -> Recursion[list[Point]]:
        """The choices of a subtree for each child that would join the front."""
        floors = [self._floors(child, limits) for child in children]
        points = [Point(own, ())]
        for index, child in enumerate(children):
            points = [
                p for p in points if _is_open(_total(p.costs, *floors[index:]), limits, front)
            ]
            if not points:
                break
            least = tuple(map(min, zip(*(point.costs for point in points), strict=True)))
            spent = _total(least, *floors[index + 1 :])
            subtrees = yield self._front(child, tuple(map(_left, limits, spent)))
            self._budget.spend(len(points) * len(subtrees))
            joined = (
                Point(_total(point.costs, costs), point.nodes + nodes)
                for point in points
                for costs, nodes in subtrees
            )
            points = _undominated(joined)
        return [point for point in points if _is_open(point.costs, limits, front)]

    def _may_improve(
        self, state: KeyState, question: int, own: Costs, limits: Costs, front: Sequence[Point]
    ) -> bool:
        floors = list(own)
        for index, search in enumerate(self._searches):
            if not _is_open(tuple(floors), limits, front):
                return False
            floors[index] = max(own[index], search.bound(state, limits[index], question)[0])
        return _is_open(tuple(floors), limits, front)

    def _floors(self, state: KeyState, limits: Costs) -> Costs:
        pairs = zip(self._searches, limits, strict=True)
        return tuple([search.bound(state, most)[0] for search, most in pairs])


def _left(limit: float, spent: float) -> float:
    return inf if limit == inf else limit - spent  # A huge integer cannot be taken from a float.


def _total(*terms: Costs) -> Costs:
    return tuple(map(sum, zip(*terms, strict=True)))


def _is_within(costs: Costs, limits: Costs) -> bool:
    return all(map(le, costs, limits))


def _is_open(costs: Costs, limits: Costs, front: Sequence[Point]) -> bool:
    """Whether a tree with these costs would join the front."""
    is_possible = inf not in costs and _is_within(costs, limits)
    return is_possible and not any(_is_within(point.costs, costs) for point in front)


def _undominated(points: Iterable[Point]) -> list[Point]:
    front: list[Point] = []
    for point in sorted(points):
        # The latest point is the likeliest to beat this one.
        if not any(_is_within(other.costs, point.costs) for other in reversed(front)):
            front.append(point)
    return front


def _compacted(tree: Tree) -> Tree:
    """The tree without the stored nodes that its root does not reach."""
    builder, new = TreeBuilder(tree.features), dict[int, int]()
    for at in sorted(tree.ids):
        node = tree.stored[at]
        if isinstance(node, Ask):
            new[at] = builder.ask(node.feature, [(test, new[to]) for test, to in node.edges])
        else:
            new[at] = builder.add(node)
    return builder.tree(new[tree.roots[0]])
