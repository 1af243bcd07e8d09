"""A reduct as a hitting set: a variable for each attribute and a clause for each entry."""

from collections.abc import Iterable, Iterator

from exactree_models.encodings.formula import Formula, Model
from exactree_models.reducts import Reduction, members


class HittingSet:
    """Variable i is true if the table's i-th condition column is kept. The formula starts empty."""

    def __init__(self, reduction: Reduction, formula: Formula) -> None:
        self.reduction, self.formula = reduction, formula
        self._variables = formula.several(len(reduction.prices))
        priced = zip(self._variables, reduction.prices, strict=True)
        formula.objective.update((variable, price) for variable, price in priced if price)
        formula.extend([column + 1] for column in members(reduction.included))
        formula.extend([-column - 1] for column in members(reduction.excluded))

    def require(self, entries: Iterable[int]) -> None:
        self.formula.extend([column + 1 for column in members(entry)] for entry in entries)

    def cap(self, cost: int) -> None:
        self.formula.at_most(self.formula.objective, cost)

    def literals(self, attributes: int) -> list[int]:
        return [v if attributes >> v - 1 & 1 else -v for v in self._variables]

    def decode(self, model: Model) -> int:
        return sum(1 << variable - 1 for variable in model if variable in self._variables)

    def legend(self) -> Iterator[str]:
        for variable, name in zip(self._variables, self.reduction.table.names, strict=True):
            yield f"variable {variable} keeps {name}"
        yield f"one unit of weight costs {self.reduction.unit}"
