"""What a reduct is asked to do."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm

from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.elements import Elements
from exactree_models.errors import InputError
from exactree_models.table import Table
from exactree_models.values import Exact


class Preserve(StrEnum):
    """The kinds of reduct. They differ only where equal rows have different decisions."""

    DISCERNIBILITY = "discernibility"
    POSITIVE_REGION = "positive-region"
    GENERALIZED_DECISION = "generalized-decision"


@dataclass(frozen=True)
class Reduction:
    """The search for sets of attributes that hold all of `included` and none of `excluded`.

    A set is a bitmask of columns. It is minimal when it can spare none but included attributes.
    """

    table: Table
    preserve: Preserve = Preserve.DISCERNIBILITY
    included: int = 0
    excluded: int = 0

    def __post_init__(self) -> None:
        if both := self.included & self.excluded:
            raise InputError(f"{self.names(both)[0]} cannot be both included and excluded")

    def names(self, attributes: int) -> tuple[str, ...]:
        return tuple([self.table.names[column] for column in members(attributes)])

    @cached_property
    def unit(self) -> Exact:
        """The largest amount that divides every price."""
        if not self.table.prices:
            return 1
        given = [self.table.prices.get(name, 1) for name in self.table.names]
        numerator = gcd(*(price.numerator for price in given)) or 1
        return Fraction(numerator, lcm(*(price.denominator for price in given)))

    @cached_property
    def elements(self) -> Elements:
        """The attributes, with their prices in units. A reduct's price is never rounded."""
        if not self.table.prices:
            return Elements([1] * len(self.table.names), self.included, self.excluded)
        prices = [self.table.prices.get(name, 1) // self.unit for name in self.table.names]
        advice = "round the costs to fewer digits"
        limits.require_at_most(sum(prices), limits.MAX_TOTAL_WEIGHT, "units of cost", advice)
        return Elements(prices, self.included, self.excluded)

    def price(self, units: int) -> Exact:
        price = units * self.unit
        return int(price) if price.denominator == 1 else price
