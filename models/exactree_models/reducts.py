"""What a reduct is asked to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm

from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.table import Table


class Preserve(StrEnum):
    """The kinds of reduct. They differ only where equal rows have different decisions."""

    DISCERNIBILITY = "discernibility"
    POSITIVE_REGION = "positive-region"
    GENERALIZED_DECISION = "generalized-decision"


def members(attributes: int) -> Iterator[int]:
    """The column numbers in a set of attributes, which is an int with a bit for each."""
    while attributes:
        lowest = attributes & -attributes
        yield lowest.bit_length() - 1
        attributes ^= lowest


@dataclass(frozen=True)
class Reduction:
    """The search for sets of attributes that hold all of `included` and none of `excluded`.

    Such a set is minimal when it can spare none of its attributes but included ones.
    """

    table: Table
    preserve: Preserve = Preserve.DISCERNIBILITY
    included: int = 0
    excluded: int = 0

    def __post_init__(self) -> None:
        if both := self.included & self.excluded:
            raise InputError(f"{self.names(both)[0]} cannot be both included and excluded")

    @property
    def everything(self) -> int:
        return (1 << len(self.table.columns)) - 1

    @property
    def allowed(self) -> int:
        return self.everything & ~self.excluded

    def names(self, attributes: int) -> tuple[str, ...]:
        return tuple([self.table.names[column] for column in members(attributes)])

    @cached_property
    def unit(self) -> Fraction | int:
        """The largest amount that divides every price."""
        if not self.table.prices:
            return 1
        given = [self.table.prices.get(name, 1) for name in self.table.names]
        numerator = gcd(*(price.numerator for price in given)) or 1
        return Fraction(numerator, lcm(*(price.denominator for price in given)))

    @cached_property
    def prices(self) -> list[int]:
        """Each attribute's price, in units."""
        if not self.table.prices:
            return [1] * len(self.table.names)
        prices = [self.table.prices.get(name, 1) // self.unit for name in self.table.names]
        advice = "round the costs to fewer digits"
        limits.require_at_most(sum(prices), limits.MAX_TOTAL_WEIGHT, "units of cost", advice)
        return prices

    def cost(self, attributes: int) -> int:
        """The price of a set, in units."""
        if not self.table.prices:
            return attributes.bit_count()
        return sum(self.prices[column] for column in members(attributes))
