"""A hitting set as a formula: a variable for each element, and a clause for each edge to meet."""

from collections.abc import Iterable

from exactree_models.bitmasks import mask_of, members
from exactree_models.elements import Elements
from exactree_models.encodings.formula import Formula, Model


class HittingSet:
    """Variable i + 1 is true if element i is chosen. The formula must start empty."""

    def __init__(self, elements: Elements, formula: Formula) -> None:
        self.formula = formula
        self._variables = formula.several(len(elements))
        priced = zip(self._variables, elements.prices, strict=True)
        formula.objective.update((variable, price) for variable, price in priced if price)
        formula.extend([element + 1] for element in members(elements.included))
        formula.extend([-element - 1] for element in members(elements.excluded))

    def require(self, edges: Iterable[int]) -> None:
        self.formula.extend([element + 1 for element in members(edge)] for edge in edges)

    def cap(self, cost: int) -> None:
        self.formula.at_most(self.formula.objective, cost)

    def literals(self, chosen: int) -> list[int]:
        return [v if chosen >> v - 1 & 1 else -v for v in self._variables]

    def decode(self, model: Model) -> int:
        return mask_of(variable - 1 for variable in model if variable in self._variables)
