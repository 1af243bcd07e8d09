"""A goal in the whole numbers that the searches work with."""

from fractions import Fraction
from math import ceil, floor, inf

from exactree.engines.errors.drafts import Draft
from exactree.engines.errors.jobs import Prices
from exactree.engines.implied_bounds import widest_question
from exactree_models.costs import Cost, Goal
from exactree_models.labelled_rows import LabelledRows
from exactree_models.values import Exact

SIZES = (Cost.NODES, Cost.LEAVES)


class Aim:
    """A goal is *priced* if it comes down to the one cheapest tree of any size.

    Otherwise it takes the fewest errors for each size, and `size` says what that counts. A goal
    that is neither has no `prices` and no `size`.
    """

    def __init__(self, table: LabelledRows, goal: Goal, axis: Cost | None = None) -> None:
        self.goal, self._unit = goal, table.unit
        self._total = int(table.weights.sum())
        self._branches = widest_question(table.features)
        self._most_leaves = len(table) // goal.leaf_rules.least_rows
        self._most_depth = sum(max(1, feature.intervals - 1) for feature in table.features)
        is_penalized = Cost.PENALIZED_ERRORS in goal.costs
        self._price = Fraction(goal.leaf_rules.price if is_penalized else 0)
        self.prices = None if axis else self._prices()
        sizes = {size for size in SIZES if size in goal.costs or size is axis}
        sizes |= {Cost.LEAVES} if self._price else set()
        # With two branches a question, the leaves settle the nodes.
        sizes = {Cost.LEAVES} if self._branches == 2 or not sizes else sizes
        self.size = sizes.pop() if len(sizes) == 1 else None

    def _prices(self) -> Prices | None:
        goal, ratio = self.goal, self._price / self._unit
        if any(size in goal.caps for size in SIZES) or (ratio and Cost.ERRORS in goal.costs):
            return None
        prices = Prices(ratio.denominator, ratio.numerator)
        if goal.cost in SIZES:
            if not (goal.settled and goal.settled.counts_errors):
                return None
            # No tree is below the settled cost. The least step in it outweighs any size.
            scale = 2 * self._most_leaves
            prices = Prices(scale * prices.error, scale * prices.leaf + 1, goal.cost is Cost.NODES)
        return prices if prices.fit(self._total, self._most_leaves) else None

    def costs(self, draft: Draft) -> dict[Cost, Exact]:
        errors = draft.errors * self._unit
        return {
            Cost.DEPTH: draft.depth,
            Cost.NODES: draft.nodes,
            Cost.LEAVES: draft.leaves,
            Cost.ERRORS: errors,
            Cost.PENALIZED_ERRORS: errors + self._price * draft.leaves,
        }

    def priced_below(self, upper: Exact | None) -> int:
        """What a tree's price must be under, to be within the caps and to beat `upper`."""
        assert self.prices
        goal, scale = self.goal, self.prices.error / self._unit
        if goal.settled and goal.cost in SIZES:
            return int(goal.caps[goal.settled] * scale + (upper or 2 * self._most_leaves))
        below = self.prices.error * (self._total + 1) + self.prices.leaf
        for cost, cap in goal.caps.items():
            if cost.counts_errors:
                below = min(below, floor(cap * scale) + 1)
        if upper is not None and goal.cost.counts_errors:
            below = min(below, ceil(upper * scale))
        return below

    def errors_below(self, size: int, upper: Exact | None) -> int:
        """What the errors of a tree of this size must be under, for the same."""
        paid: dict[Cost, Exact] = {Cost.ERRORS: 0, Cost.PENALIZED_ERRORS: self._price * size}
        limits = [self._total + 1]
        for cost, cap in self.goal.caps.items():
            if cost.counts_errors:
                limits.append(floor((cap - paid[cost]) / self._unit) + 1)
        if upper is not None and self.goal.cost.counts_errors:
            limits.append(ceil((upper - paid[self.goal.cost]) / self._unit))
        return min(limits)

    def size_within(self, cost: Cost, cap: Exact) -> int:
        """The greatest size whose nodes or leaves are within the cap."""
        return int(cap if cost is self.size else (cap + 1) // 2)

    def least_cost(self, size: int) -> int:
        """The goal's nodes or leaves for this size."""
        return size if self.goal.cost is self.size else 2 * size - 1

    def most_size(self, depth: int) -> int:
        leaves = min(self._most_leaves, self._branches**depth)
        caps = [
            self.size_within(size, self.goal.caps[size]) for size in SIZES if size in self.goal.caps
        ]
        return int(min([2 * leaves - 1 if self.size is Cost.NODES else leaves, *caps]))

    def most_depth(self, size: float = inf) -> int:
        """How deep a tree can be. Each question on a path adds a leaf, and is asked once."""
        by_size = (size - 1) / 2 if self.size is Cost.NODES else size - 1
        cap = self.goal.caps.get(Cost.DEPTH, inf)
        return max(0, int(min(cap, by_size, self._most_leaves - 1, self._most_depth)))
