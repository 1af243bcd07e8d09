"""The greedy engine for trees with errors, and the start of the exact ones.

It grows CART's tree, best first, to twice the size that is wanted, and prunes that in the best way.
CART's own tree is among those prunings, so the result is no worse, up to how ties are broken.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf

import numpy as np

from exactree.engines.greedy.cart import Bud, Grower, Pruned, Pruner, Split
from exactree.engines.greedy.heuristics import Chooser, Heuristic
from exactree.runtime.budget import within_memory
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.labelled_rows import LabelledRows
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Exact

# Pruning for each size takes time in the square of the size. A larger tree is pruned for one.
MOST_LEAVES_BY_SIZE = 128
# Work is counted in visits to cells. This much is done even after the deadline.
FREE_VISITS = 10_000_000
VISITS_A_NODE = 10_000

_SIZES = (Cost.LEAVES, Cost.NODES)


def supports(_: LabelledRows, goal: Goal) -> bool:
    return not goal.is_plain


def run(table: LabelledRows, run: Run, heuristic: Heuristic | None = None) -> None:
    with within_memory(run.deadline):
        start(table, run, heuristic)


def start(table: LabelledRows, run: Run, heuristic: Heuristic | None = None) -> None:
    if len(table) < run.goal.leaf_rules.least_rows:
        run.refute()
        return
    if (goal := run.goal).settled and run.best:
        return
    if not goal.allows_errors:  # The rows are then `LabelledRows.settled`.
        goal = replace(goal, caps={**goal.caps, Cost.ERRORS: 0})
    elif not goal.leaf_rules.uncertainty:  # A tree for a run that has no time or no room.
        label = np.bincount(table.labels, table.weights).argmax()
        run.offer(Tree(table.features, (Leaf(table.classes[label]),), (0,)))
    growth = _Growth(table, goal, run, heuristic)
    for trees in growth.stages():
        if allowed := [tree for tree in trees if tree.errors <= growth.most_errors]:
            run.offer(min(allowed, key=growth.rank).tree(table))
    # Equal rows share a leaf in every tree, so these errors stay, and there is at least one leaf.
    if growth.certain_errors > growth.most_errors:
        run.refute()
    elif run.goal.cost.counts_errors:
        price = run.goal.leaf_rules.price if run.goal.cost is Cost.PENALIZED_ERRORS else 0
        least = growth.certain_errors * table.unit + price
        run.prove(least.numerator if least.denominator == 1 else least)


def trees_by_size(table: LabelledRows, run: Run, size: Cost) -> Iterator[Tree]:
    """Greedy trees within the run's caps, of which each has fewer errors than all smaller ones."""
    if len(table) < run.goal.leaf_rules.least_rows:
        return
    cap = min(run.goal.caps.get(size, MOST_LEAVES_BY_SIZE), MOST_LEAVES_BY_SIZE)
    goal = replace(run.goal, cost=Cost.ERRORS, caps={**run.goal.caps, size: cap})
    for trees in _Growth(table, goal, run).stages():
        fewest = inf
        for tree in sorted(trees, key=lambda t: t.leaves if size is Cost.LEAVES else t.nodes):
            if tree.errors < fewest:
                fewest = tree.errors
                yield tree.tree(table)


class _Growth:
    """One tree as it grows towards a goal. Its errors are in whole weights."""

    def __init__(
        self, table: LabelledRows, goal: Goal, run: Run, heuristic: Heuristic | None = None
    ) -> None:
        self._table, self._goal, self._deadline = table, goal, run.deadline
        caps, rules = goal.caps, goal.leaf_rules
        self._caps = {size: float(min(caps.get(size, inf), 2 * len(table))) for size in _SIZES}
        self.most_errors = caps[Cost.ERRORS] // table.unit if Cost.ERRORS in caps else inf
        self._price = rules.price / table.unit if goal.cost is Cost.PENALIZED_ERRORS else 0
        # To get under a cap on errors, a leaf may be needed that does not earn its price.
        self._pruning_price = 0 if Cost.ERRORS in caps else self._price
        self._sizes = [size for size in _SIZES if size in goal.costs]
        if Cost.ERRORS in caps and self._price:
            self._sizes.append(Cost.LEAVES)
        self._most_branches = int(min(self._caps[Cost.LEAVES], self._caps[Cost.NODES] - 1))
        self._grower = Grower(table, rules, self._most_branches, run.settings.memory_bytes)
        self._split_of: Callable[[Bud], Split | None] = self._grower.purest_split
        if heuristic is not None:
            rows = table.features, table.codes, table.labels, np.ones(len(table), np.int64)
            chooser = Chooser(heuristic, run.deadline, *rows, rules.least_rows, self._most_branches)
            self._split_of = partial(self._grower.chosen_split, chooser=chooser)
        self._waiting: list[tuple[tuple[bool, int, float, int], Bud, Split]] = []
        self._arrivals = count()
        self._leaves, self._nodes, self._errors = 1, 1, self._grower.root.errors
        self._visits = 0
        #: How many leaves there were when the tree was first as large as the goal asks.
        self._enough: int | None = None
        #: The errors among equal rows that were met.
        self.certain_errors = 0

    def stages(self) -> Iterator[list[Pruned]]:
        """The prunings of the grown tree, and now and then of the tree so far."""
        self._examine(self._grower.root)
        pause = FREE_VISITS
        while self._waiting and self._goes_on():
            _, bud, split = heappop(self._waiting)
            self._attach(bud, split)
            if self._visits > pause or (pause > FREE_VISITS and self._deadline.expired):
                yield self._prunings()
                self._deadline.check()
                pause = 2 * self._visits
        yield self._prunings()

    def rank(self, tree: Pruned) -> tuple[Exact, Exact]:
        if self._goal.cost.counts_errors:
            return tree.errors + self._price * tree.leaves, tree.nodes
        return tree.leaves if self._goal.cost is Cost.LEAVES else tree.nodes, tree.errors

    def _goes_on(self) -> bool:
        if self._enough is None:
            _, bud, split = self._waiting[0]
            is_full = self._leaves + len(split.children) - 1 > self._caps[Cost.LEAVES]
            is_full |= self._nodes + len(split.children) > self._caps[Cost.NODES]
            will_do = bud.may_be_leaf and self._errors <= self.most_errors
            if not (is_full or (will_do and not self._goal.cost.counts_errors)):
                return True
            self._enough = self._leaves
        return self._is_by_size and self._may_overshoot and self._leaves <= 2 * self._enough

    @property
    def _is_by_size(self) -> bool:
        return bool(self._sizes) and (self._enough or self._leaves) <= MOST_LEAVES_BY_SIZE

    @property
    def _may_overshoot(self) -> bool:
        """Pruning knows nothing of the costs of paths, so those grow no more than is needed."""
        return self._goal.cost.counts_errors or self._goal.cost in _SIZES

    def _attach(self, bud: Bud, split: Split) -> None:
        bud.split = split
        self._leaves += len(split.children) - 1
        self._nodes += len(split.children)
        self._errors += sum([child.errors for _, child in split.children]) - bud.errors
        if bud.depth + 1 < self._goal.caps.get(Cost.DEPTH, inf):
            self._grower.open(split)
        for _, child in split.children:
            self._examine(child)

    def _examine(self, bud: Bud) -> None:
        """Queues a bud's split: first those that must be, and then those that gain the most."""
        if bud.may_be_leaf and bud.errors <= self._pruning_price:
            return
        if bud.depth < self._goal.caps.get(Cost.DEPTH, inf) and self._most_branches > 1:
            self._visits += len(bud.rows) * len(self._table.features) + VISITS_A_NODE
            if split := self._split_of(bud):
                loss = bud.purity - sum([child.purity for _, child in split.children])
                level = bud.depth if self._goal.cost is Cost.DEPTH else 0
                turn = bud.may_be_leaf, level, loss, next(self._arrivals)
                heappush(self._waiting, (turn, bud, split))
                return
        elif bud.may_be_leaf:
            return
        if self._grower.has_equal_rows(bud):
            bud.may_be_leaf = True
            self.certain_errors += bud.errors

    def _prunings(self) -> list[Pruned]:
        sizes = {size: self._caps[size] for size in self._sizes if self._is_by_size}
        uses_stumps = self._may_overshoot and (self._is_by_size or not self._sizes)
        return Pruner(self._pruning_price, sizes, uses_stumps).trees(self._grower.root)
