"""The front of a graph of subtables for any list of costs, and the tree behind each point."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from exactree.bits import Integers
from exactree.fronts import sweeping
from exactree.fronts.sweeping import NO_STEP, POINTS_FULL, SCRATCH_FULL, Axes, Fronts, Scratch
from exactree.subtables.graph import Subtables, enlarged
from exactree.subtables.layout import INFINITE, NO_ANSWER, ROOT
from exactree_models.costs import Cost
from exactree_models.errors import InputError, LimitError
from exactree_models.listing import Listing
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Exact

FIRST_SCRATCH = 2**8
LEAST_WITH_A_QUESTION = {Cost.DEPTH: 1, Cost.AVERAGE_DEPTH: 1, Cost.NODES: 3, Cost.LEAVES: 2}

# (literal, child, index of the child's point) for each branch of a question.
Branches = list[tuple[int, int, int]]


class Scale:
    """Turns exact costs into the whole numbers that the sweep adds, and back."""

    def __init__(self, listing: Listing, costs: Sequence[Cost], caps: Mapping[Cost, Exact]) -> None:
        prices = [feature.price for feature in listing.features]
        per_price = math.lcm(*(price.denominator for price in prices))
        dearest_path = int(sum(prices) * per_price)
        longest_path = min(len(listing), len(listing.questions))
        self.units: list[int] = []
        charges = []
        for cost in costs:
            if cost.is_average and listing.weights is None:
                raise InputError(f"{cost} needs weights, and these inputs have no natural ones")
            weight = (
                int(listing.weights.sum()) if cost.is_average and listing.weights is not None else 1
            )
            if weight * (dearest_path if cost.is_priced else longest_path) >= INFINITE:
                raise LimitError(f"{cost} would pass 2^61 units; round the prices or the weights")
            self.units.append(weight * (per_price if cost.is_priced else 1))
            per_feature = [
                int(price * per_price) if cost.is_priced else int(cost is not Cost.LEAVES)
                for price in prices
            ]
            charges.append([per_feature[feature] for feature, _ in listing.questions])
        whole_caps = [
            max(-1, min(math.floor(caps[cost] * unit), INFINITE - 1))
            if cost in caps
            else INFINITE - 1
            for cost, unit in zip(costs, self.units, strict=True)
        ]
        self.axes = Axes(
            charge=np.array(charges, np.int64).T.copy(),
            leaf=np.array([cost in (Cost.NODES, Cost.LEAVES) for cost in costs], np.int64),
            least=np.array([LEAST_WITH_A_QUESTION.get(cost, 0) for cost in costs]),
            cap=np.array(whole_caps),
            worst=np.array([cost.is_worst_case for cost in costs]),
            weighted=np.array([cost.is_average for cost in costs]),
            priced=np.array([cost.is_priced for cost in costs]),
        )

    def exact(self, point: Sequence[int]) -> tuple[Exact, ...]:
        values = map(Fraction, point, self.units)
        return tuple(int(value) if value.denominator == 1 else value for value in values)


class Front:
    """The root's front, given the subtables listed so far. No tree beats one of its `points`."""

    def __init__(self, subtables: Subtables, scale: Scale) -> None:
        self._subtables, self._axes = subtables, scale.axes
        count, axes = len(subtables), len(scale.units)
        self._require_room(8 * count * (3 + 2 * axes))
        self._fronts = Fronts(
            span=np.empty((count, 2), np.int64),
            ideal=np.empty((count, axes), np.int64),
            points=np.empty((count, axes), np.int64),
            state=np.zeros(2, np.int64),
        )
        self._scratch = self._new_scratch(FIRST_SCRATCH)
        self._sweep(subtables.children_first(), keep=True)
        self._root_points = range(*self._fronts.span[ROOT])
        self._branches: dict[int, Branches] = {}
        self.points = [scale.exact(self._fronts.points[at].tolist()) for at in self._root_points]

    def tree(self, index: int) -> Tree | None:
        """A tree with the costs `points[index]`, or None if it would reach an open subtable."""
        subtables, answers = self._subtables, self._subtables.graph.answer
        builder = TreeBuilder(subtables.listing.features)
        built: dict[int, int] = {}
        waiting = [(ROOT, self._root_points[index])]
        while waiting:
            subtable, point = waiting[-1]
            if point in built:
                waiting.pop()
            elif (answer := answers[subtable]) != NO_ANSWER:
                built[point] = builder.leaf(subtables.answers[answer])
            elif subtables.is_open(subtable):
                return None
            else:
                if point not in self._branches:
                    self._trace(subtable, point)
                branches = self._branches[point]
                if unbuilt := [(child, at) for _, child, at in branches if at not in built]:
                    waiting += unbuilt
                else:
                    edges = [(literal, built[at]) for literal, _, at in branches]
                    built[point] = subtables.ask(builder, edges)
        return builder.tree(built[self._root_points[index]])

    def _trace(self, subtable: int, point: int) -> None:
        """Solves one subtable again, to read how a point of its front was made."""
        self._sweep(np.array([subtable]), keep=False)
        graph = self._subtables.graph
        step = self._scratch.front[point - self._fronts.span[subtable, 0], -1]
        branches: Branches = []
        while step != NO_STEP:
            edge, at, step = self._scratch.steps[step].tolist()
            branches.append((graph.literal.item(edge), graph.child.item(edge), at))
        self._branches[point] = branches[::-1]

    def _sweep(self, waiting: Integers, *, keep: bool) -> None:
        subtables = self._subtables
        while True:
            subtables.deadline.check()
            arrays = subtables.literals, subtables.graph, self._axes, self._fronts, self._scratch
            waiting = waiting[sweeping.sweep(*arrays, waiting, keep, subtables.deadline.flag) :]
            if not len(waiting):
                return
            used, reason = self._fronts.state.tolist()
            if reason == POINTS_FULL:
                points = self._fronts.points
                length = len(points) * 3 // 2 + FIRST_SCRATCH
                self._require_room(_bytes(self._fronts, self._scratch) + points[0].nbytes * length)
                self._fronts = self._fronts._replace(points=enlarged(points, used, length))
            elif reason == SCRATCH_FULL:
                self._require_room(_bytes(self._fronts) + 4 * _bytes(self._scratch))
                self._scratch = self._new_scratch(4 * len(self._scratch.steps))

    def _new_scratch(self, length: int) -> Scratch:
        axes = len(self._axes.cap)
        return Scratch(
            front=np.empty((length, axes + 1), np.int64),
            partial=np.empty((2, length, axes + 1), np.int64),
            steps=np.empty((length, 3), np.int64),
            point=np.empty(axes + 1, np.int64),
            charge=np.empty(axes, np.int64),
        )

    def _require_room(self, wanted: int) -> None:
        self._subtables.require_room(self._subtables.nbytes + wanted)


def _bytes(*groups: Sequence[Integers]) -> int:
    return sum(array.nbytes for group in groups for array in group)
