"""What a reduct is asked to do."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.bitmasks import members
from exactree_models.elements import Elements
from exactree_models.errors import InputError
from exactree_models.table import Conflicts, Table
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

    @property
    def has_free_choices(self) -> bool:
        """Whether the rows that a reduct leaves together need only share some decision."""
        return self.table.conflicts is Conflicts.ANY

    def require_pairs(self, what: str) -> None:
        if self.has_free_choices:
            raise InputError(f"{what} is about pairs of rows, and does not take --conflicts any")

    def names(self, attributes: int) -> tuple[str, ...]:
        return tuple([self.table.names[column] for column in members(attributes)])

    @cached_property
    def codes(self) -> NDArray[np.integer]:
        """`[column, row]`: the code of each cell's value."""
        columns = [column.codes for column in self.table.columns]
        cells = np.concatenate(columns) if columns else np.empty(0, np.uint8)
        return cells.reshape(len(columns), len(self.table))

    @cached_property
    def _scaled(self) -> tuple[list[int], Exact]:
        """Each attribute's price in units, and the unit. A reduct's price is never rounded."""
        names, given = self.table.names, self.table.prices
        if not given:
            return [1] * len(names), 1
        prices, unit = in_common_unit([Fraction(given.get(name, 1)) for name in names])
        advice = "round the costs to fewer digits"
        limits.require_at_most(sum(prices), limits.MAX_TOTAL_WEIGHT, "units of cost", advice)
        return prices, unit

    @property
    def unit(self) -> Exact:
        """The largest amount that divides every price."""
        return self._scaled[1]

    @cached_property
    def elements(self) -> Elements:
        """The attributes, with their prices in units."""
        return Elements(self._scaled[0], self.included, self.excluded)

    def price(self, units: int) -> Exact:
        price = units * self.unit
        return int(price) if price.denominator == 1 else price
