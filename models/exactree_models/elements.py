"""The things that a hitting set is chosen from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from exactree_models.bitmasks import members


@dataclass(frozen=True)
class Elements:
    """The numbers from 0 up, each with a whole price of at least 0. A set of them is a bitmask."""

    prices: Sequence[int]
    #: The elements that every solution must have, and those that none may have.
    included: int = 0
    excluded: int = 0

    def __len__(self) -> int:
        return len(self.prices)

    @property
    def everything(self) -> int:
        return (1 << len(self.prices)) - 1

    @property
    def allowed(self) -> int:
        return self.everything & ~self.excluded

    @cached_property
    def have_unit_prices(self) -> bool:
        return self.prices.count(1) == len(self.prices)

    def cost(self, chosen: int) -> int:
        if self.have_unit_prices:
            return chosen.bit_count()
        return sum([self.prices[element] for element in members(chosen)])
