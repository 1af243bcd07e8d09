"""A goal in the kernels' terms: whole prices per leaf, per node and per unit of weight."""

from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree.engines.witness.space import is_large, threshold_count
from exactree.engines.witness.state import IMPOSSIBLE, KernelPrices, TierScale
from exactree.runtime.bitsets import pack
from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Rows
from exactree_models.values import Exact

# Measured: the thresholds for each feature from which ranges are quicker than bitsets.
FOR_AVERAGES, FOR_SIZES, FEWEST_FEATURES = 4, 20, 4
# With a bit for each of many thresholds, a cache would grow fast. Measured: more gains little.
MOST_FOR_THRESHOLDS = 2**27


class Objective:
    """Minimizes additive costs in order of importance, or, given none, the worst-case `limited`.

    With additive costs, `limited` is a cost that each path must keep within a budget.
    """

    def __init__(self, listing: Listing, additive: tuple[Cost, ...], limited: Cost | None) -> None:
        self.listing = listing
        self.additive = additive
        self.limited = limited
        self.costs = {*additive, limited} if limited else set(additive)
        self.is_sample = False
        self.has_average = any(cost.is_average for cost in additive)
        self.weights = np.ones(len(listing), np.int64)
        if listing.weights is not None and self.has_average:
            self.weights = listing.weights // np.gcd.reduce(listing.weights)
        self._total_weight = int(self.weights.sum())
        self.price_unit, self.prices = Fraction(1), [1] * len(listing.features)
        if any(cost.is_priced for cost in self.costs):
            self.prices, self.price_unit = in_common_unit([f.price for f in listing.features])
        #: What one unit of each additive cost counts for: more than all of the less important.
        self.scales: dict[Cost, int] = {}
        ceiling = 0
        for cost in reversed(additive):
            self.scales[cost] = ceiling + 1
            ceiling += self.scales[cost] * self._most(cost)
        #: No tree whose every question splits its rows has this total.
        self.ceiling = 1 + (ceiling if additive else self.most_steps)
        advice = "round the prices and weights to fewer digits"
        for units in (ceiling, sum(self.prices)):
            limits.require_at_most(units, IMPOSSIBLE // 4, "units of cost", advice)

    def on_rows(self, rows: Rows) -> Self:
        """For some of the rows, in the same units."""
        part = copy(self)
        part.listing, part.weights = self.listing.subset(rows), self.weights[rows]
        part.is_sample = True
        return part

    @property
    def most_steps(self) -> int:
        """A budget that no path can exceed."""
        return sum(self.prices) if self.limited is Cost.COST else self.listing.question_starts[-1]

    @property
    def suits_ranges(self) -> bool:
        """Whether the search over ranges is quicker than that over bitsets."""
        if not self.additive:
            return is_large(self.listing)
        fewest = FOR_AVERAGES if self.has_average else FOR_SIZES
        return threshold_count(self.listing) >= fewest * max(FEWEST_FEATURES, len(self.prices))

    def room_for_bitsets(self, memory: int) -> int:
        """The part of the memory that is worth giving to a search over bitsets."""
        return min(memory, MOST_FOR_THRESHOLDS) if self.is_sample or self.suits_ranges else memory

    def _most(self, cost: Cost) -> int:
        """No tree whose every question splits its rows costs more units than this."""
        if not cost.is_average:
            return 2 * len(self.listing)
        longest = min(len(self.listing), self.listing.question_starts[-1])
        return self._total_weight * (sum(self.prices) if cost.is_priced else longest)

    def unit(self, cost: Cost) -> Fraction:
        unit = self.price_unit if cost.is_priced else Fraction(1)
        return unit / self._total_weight if cost.is_average else unit

    def units(self, cost: Cost, value: Exact) -> int:
        return int(value // self.unit(cost))

    def total(self, costs: Mapping[Cost, Exact]) -> int:
        """The additive costs of a tree as one number."""
        return sum(scale * self.units(cost, costs[cost]) for cost, scale in self.scales.items())

    def total_and_path(self, caps: Mapping[Cost, int]) -> tuple[int, int]:
        """What caps in whole units allow of the total, and of the steps on each path."""
        total = sum(scale * caps[cost] for cost, scale in self.scales.items())
        return total, caps[self.limited] if self.limited else 0

    def path_budget(self, caps: Mapping[Cost, Exact]) -> int:
        """The steps that the caps allow on each path."""
        if self.limited is None:
            return 0
        return min(self.units(self.limited, caps[self.limited]), self.most_steps)

    def pool_scale(self, prices: KernelPrices, upper: int) -> TierScale:
        """For bounds up to `upper`."""
        if not self.additive:
            lowest, unit = int(prices.distinct_steps[0]) + 1, int(prices.distinct_steps[0])
        elif prices.weighted:
            lowest, unit = 0, 4 * prices.least_rate * prices.least_weight
        else:
            lowest, unit = 2 * prices.node + 3 * prices.leaf, prices.node + prices.leaf
        unit = max(1, unit, min(upper, self.ceiling) // 1024)
        return TierScale(min(64, upper // unit + 1), lowest, unit)

    def kernel_prices(self, features: NDArray[np.intp], widest: int) -> KernelPrices:
        """For questions on these features, with at most `widest` branches."""
        prices = np.array(self.prices, np.int64)[features]
        scale = {cost: self.scales.get(cost, 0) for cost in Cost}
        rates = scale[Cost.AVERAGE_DEPTH] + scale[Cost.AVERAGE_COST] * prices
        leaf, node = scale[Cost.NODES] + scale[Cost.LEAVES], scale[Cost.NODES]
        steps = prices if self.limited is Cost.COST else np.full_like(prices, bool(self.limited))
        distinct_steps = np.unique(steps)
        labels = np.arange(len(self.listing.choices) + 2)
        # A question adds at most `widest` - 1 leaves.
        least_questions = -(-(labels - 1) // (widest - 1))
        return KernelPrices(
            leaf=leaf,
            node=node,
            rates=rates,
            weighted=int(rates.any()),
            least_rate=int(rates.min()),
            least_weight=int(self.weights.min()),
            least_depths=least_depths(labels, widest),
            least_sizes=leaf * labels + node * least_questions,
            steps=steps,
            distinct_steps=distinct_steps,
            within=pack(steps <= np.append(-1, distinct_steps)[:, None]),
        )


def least_depths(leaves: NDArray[np.int64], widest: int) -> NDArray[np.int64]:
    """The sum of the leaves' depths in a tree that is filled level by level."""
    depths = np.zeros_like(leaves)
    depth, full = 0, 1
    while full < len(leaves):
        extra = leaves[full:] - full
        depths[full:] = leaves[full:] * depth + extra + -(-extra // (widest - 1))
        depth, full = depth + 1, full * widest
    return depths
