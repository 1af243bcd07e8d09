"""Exact costs as the whole numbers that the searches over subtables add."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from exactree.engines.subtables.layout import INFINITE, LEAST_WITH_A_QUESTION
from exactree.engines.subtables.sweep import (
    CostAxes,
)
from exactree_models.amounts import in_common_unit
from exactree_models.costs import Cost
from exactree_models.errors import InputError, LimitError
from exactree_models.listing import Listing
from exactree_models.packed import question_counts
from exactree_models.preparations import Marks
from exactree_models.values import Exact


class CostScale:
    def __init__(
        self,
        listing: Listing,
        costs: Sequence[Cost],
        caps: Mapping[Cost, Exact],
        leaf_price: Exact = 0,
    ) -> None:
        features, is_priced = listing.features, any(cost.is_priced for cost in costs)
        marks = Marks.of(features, priced=is_priced).prices
        prices, price_unit = in_common_unit([*(feature.price for feature in features), *marks])
        questions = question_counts(features)
        longest_path = min(len(listing) + len(marks), int(questions.sum()))
        self.costs = costs
        #: For each cost, what 1 stands for.
        self.units: list[Fraction] = []
        charges, per_leaf, per_error = [], [], []
        for cost in costs:
            if cost.counts_errors:
                error, leaf, unit = listing.error_units(cost, leaf_price)
                self.units.append(unit)
                charges.append([0] * len(features))
                per_leaf.append(leaf)
                per_error.append(error)
                continue
            per_leaf.append(int(cost in (Cost.NODES, Cost.LEAVES)))
            per_error.append(0)
            weight = _total_weight(listing, cost) if cost.is_average else 1
            if weight * (sum(prices) if cost.is_priced else longest_path) >= INFINITE:
                raise LimitError(f"{cost} would pass 2^61 units; round the prices or the weights")
            self.units.append((price_unit if cost.is_priced else Fraction(1)) / weight)
            per_feature = prices if cost.is_priced else [int(cost is not Cost.LEAVES)] * len(prices)
            charges.append(per_feature[: len(features)])
        self.axes = CostAxes(
            charge=np.repeat(np.array(charges, np.int64).T, questions, axis=0),
            leaf=tuple(per_leaf),
            error=tuple(per_error),
            least=tuple(map(LEAST_WITH_A_QUESTION.get, costs, [2 * leaf for leaf in per_leaf])),
            cap=self.whole(caps),
            worst=tuple(cost.is_worst_case for cost in costs),
            weighted=tuple(cost.is_average for cost in costs),
            priced=tuple(cost.is_priced for cost in costs),
            mark_prices=np.array(prices[len(features) :], np.int64),
        )

    def whole(self, caps: Mapping[Cost, Exact]) -> tuple[int, ...]:
        """The most units of each cost that are within these caps."""
        return tuple(
            max(-1, min(caps[cost] // unit, INFINITE - 1)) if cost in caps else INFINITE - 1
            for cost, unit in zip(self.costs, self.units, strict=True)
        )

    def charge(self, own: list[int], weight: int, *, is_paid: bool, setups: int = 0) -> list[int]:
        """What a question adds to each cost in a subtable. `own` is its row of `axes.charge`."""
        axes = zip(own, self.axes.priced, self.axes.weighted, strict=True)
        return [
            (due * (not is_paid) + setups if is_priced else due) * (weight if is_weighted else 1)
            for due, is_priced, is_weighted in axes
        ]

    def exact(self, point: Sequence[int]) -> tuple[Exact, ...]:
        values = (whole * unit for whole, unit in zip(point, self.units, strict=True))
        return tuple(int(value) if value.denominator == 1 else value for value in values)


def _total_weight(listing: Listing, average: Cost) -> int:
    if listing.weights is None:
        raise InputError(f"{average} needs weights, and these inputs have no natural ones")
    return int(listing.weights.sum())
