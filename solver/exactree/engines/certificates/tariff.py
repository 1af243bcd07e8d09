"""What a certificate's size is: how many replies it has, or what their features cost."""

from collections.abc import Sequence
from typing import NamedTuple

from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.costs import Cost
from exactree_models.features import Feature
from exactree_models.values import Exact


class Tariff(NamedTuple):
    #: Each feature's price in units, paid once. With none, every reply counts 1.
    prices: Sequence[int] = ()
    unit: Exact = 1

    @classmethod
    def of(cls, features: Sequence[Feature], cost: Cost) -> "Tariff":
        if cost is not Cost.COST or not features:
            return cls()
        prices, unit = in_common_unit([feature.price for feature in features])
        advice = "round the costs to fewer digits"
        limits.require_at_most(sum(prices), limits.MAX_TOTAL_WEIGHT, "units of cost", advice)
        return cls(prices, unit)

    def size(self, asked: Sequence[int]) -> int:
        """In units, for replies about the features with these indices."""
        return sum(self.prices[feature] for feature in set(asked)) if self.prices else len(asked)

    def units(self, amount: Exact) -> int:
        return amount // self.unit

    def amount(self, units: int) -> Exact:
        amount = units * self.unit
        return int(amount) if amount.denominator == 1 else amount


BY_REPLIES = Tariff()
