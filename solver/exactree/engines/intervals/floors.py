"""Lower bounds on each cost of a subtable, from the engines that are tuned for depth and size.

They ignore prerequisites and prices. So they also hold for every subtable that has more rows.
"""

from collections.abc import Sequence
from contextvars import copy_context
from operator import add, gt, sub

from exactree.engines.boxes import engine as boxes
from exactree.engines.intervals.boxes import Boxes
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.layout import INFINITE, NO_ANSWER
from exactree.engines.subtables.slack import Budgets, SumAxes
from exactree.engines.subtables.tree_sets import Sums
from exactree.engines.witness import engine as witness
from exactree.engines.witness.logbook import logbook
from exactree.runtime.run import Run
from exactree_models.costs import SHAPE_COSTS, Cost, Goal
from exactree_models.tree import Strategy, Tree
from exactree_models.verdict import Verdict

# A box and its bounds take as much memory as so many of a search's items.
ITEMS_PER_BOX = 3
# What each question on the longest path adds at least, with the leaf of its other branch.
PER_LEVEL = {Cost.DEPTH: 1, Cost.NODES: 2, Cost.LEAVES: 1}


class SlackByEngines:
    """`run` has the goal, and the deadline and the settings for the engines."""

    def __init__(self, subtables: Boxes, scale: CostScale, axes: SumAxes, run: Run) -> None:
        self._subtables, self._scale, self._axes, self._run = subtables, scale, axes, run
        #: The axis of each cost that the engines can bound.
        self._shapes = {
            cost: scale.costs.index(cost)
            for cost in SHAPE_COSTS
            if cost in scale.costs and run.goal.is_plain
        }
        #: For each subtable, a bound on each cost.
        self._floors: dict[int, list[int]] = {}
        #: What an engine has proved of a subtable's cost, and whether a tree attains that.
        self._proved: dict[tuple[int, Cost], tuple[int, bool]] = {}

    def __len__(self) -> int:
        return ITEMS_PER_BOX * len(self._subtables) + len(self._proved)

    def limits(self, children: Sequence[int], budgets: Budgets, limit: Sums) -> list[Sums]:
        for child in children:
            if child not in self._floors:
                self._floors[child] = self._first_floor(child)
        spare = self._spare(children, budgets, limit)
        # A small child is settled soon, and leaves the large ones less to refute.
        unsettled = [child for child in children if not self._subtables.is_closed(child)]
        for raise_floor in (self._raise_by_depth, self._raise_by_size) if self._shapes else ():
            for child in sorted(unsettled, key=self._subtables.size):
                if spare and raise_floor(child, self._allowances(child, budgets, spare)):
                    spare = self._spare(children, budgets, limit)
        sums = (self._axes.sums(self._floors[child]) for child in children)
        return [tuple(map(add, spare, least)) for least in sums] if spare else []

    def _first_floor(self, subtable: int) -> list[int]:
        box, axes = self._subtables[subtable], self._scale.axes
        if box.answer != NO_ANSWER:
            errors = box.errors * box.is_closed
            return [leaf + errors * each for leaf, each in zip(axes.leaf, axes.error, strict=True)]
        if box.is_closed:
            return [INFINITE] * len(axes.cap)  # It is no leaf, and cannot ask.
        terms = zip(axes.least, axes.weighted, strict=True)
        return [least * (box.weight if is_weighted else 1) for least, is_weighted in terms]

    def _spare(self, children: Sequence[int], budgets: Budgets, limit: Sums) -> Sums:
        """What the floors leave of the limit. Empty if they pass it, or a budget."""
        for child in children:
            if any(map(gt, self._axes.budgets(self._floors[child]), budgets)):
                return ()
            limit = tuple(map(sub, limit, self._axes.sums(self._floors[child])))
        return limit if min(limit) >= 0 else ()

    def _allowances(self, subtable: int, budgets: Budgets, spare: Sums) -> dict[Cost, int]:
        """The most of each shape that could fit. They only tell the engines where to stop."""
        floor, allowances = self._floors[subtable], dict[Cost, int]()
        for cost, axis in self._shapes.items():
            unit = [int(at == axis) for at in range(len(floor))]
            if cost is Cost.DEPTH:
                allowances[cost] = budgets[self._axes.budgets(unit).index(1)]
            else:
                shares = zip(spare, self._axes.sums(unit), strict=True)
                most = (floor[axis] + left // each for left, each in shares if each)
                allowances[cost] = min([self._scale.axes.cap[axis], *most])
        return allowances

    def _raise_by_depth(self, subtable: int, allowances: dict[Cost, int]) -> bool:
        leaf = self._scale.axes.leaf
        levels = [(most - leaf[self._shapes[c]]) // PER_LEVEL[c] for c, most in allowances.items()]
        depth = self._least(subtable, Cost.DEPTH, min(levels))
        return self._raise(
            subtable, {c: leaf[axis] + depth * PER_LEVEL[c] for c, axis in self._shapes.items()}
        )

    def _raise_by_size(self, subtable: int, allowances: dict[Cost, int]) -> bool:
        depth, _ = self._proved[subtable, Cost.DEPTH]
        # A subtable that needs all its depth has so few trees that the search is sooner done.
        if depth <= 1 or depth == allowances.pop(Cost.DEPTH, None):
            return False
        bounds = {cost: self._least(subtable, cost, most) for cost, most in allowances.items()}
        return self._raise(subtable, bounds)

    def _raise(self, subtable: int, bounds: dict[Cost, int]) -> bool:
        """Returns whether some floor rose."""
        floor = self._floors[subtable]
        higher = {self._shapes[c]: to for c, to in bounds.items() if to > floor[self._shapes[c]]}
        for axis, bound in higher.items():
            floor[axis] = bound
        return bool(higher)

    def _least(self, subtable: int, cost: Cost, most: int) -> int:
        """The least of one cost alone, or a bound on it that is above `most`."""
        bound, is_exact = self._proved.get((subtable, cost), (0, False))
        if bound <= most and not is_exact:
            listing = self._subtables.listing.subset(self._subtables.rows(subtable))
            run = Run(Goal(cost, {cost: most}), _shape_of, self._run.deadline, self._run.settings)
            run.prove(bound)
            engine = boxes if boxes.supports(listing, run.goal) else witness
            unlogged = copy_context()  # A certificate has no use for the search of a subtable.
            unlogged.run(logbook.set, None)
            unlogged.run(engine.run, listing, run)
            run.deadline.check()  # An engine returns only once it has finished or been stopped.
            bound = max(int(run.lower), most + 1) if run.infeasible else int(run.lower)
            self._proved[subtable, cost] = bound, not run.infeasible
        return bound


def _shape_of(tree: Strategy) -> Verdict:
    """These trees only end an engine's work, and nothing is proved by them. So none is checked."""
    assert isinstance(tree, Tree)
    shape = dict(zip(SHAPE_COSTS, (tree.depth, tree.nodes, tree.leaves), strict=True))
    return Verdict(True, "shape", costs=shape)
