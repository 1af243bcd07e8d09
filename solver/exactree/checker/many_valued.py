"""Checks reducts by the definition: the rows that they leave together share a decision."""

from collections import defaultdict
from collections.abc import Hashable

from exactree_models.bitmasks import members
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Reduction
from exactree_models.values import answer_key


class ManyValuedChecker:
    """A set of attributes is a bitmask."""

    def __init__(self, reduction: Reduction) -> None:
        self.reduction, table = reduction, reduction.table
        self.everything = (1 << len(table.columns)) - 1
        choices = [set(map(answer_key, answers)) for answers in table.choices]
        columns = (column.codes.tolist() for column in (table.decision, *table.columns))
        #: For each distinct row: where it first stands, and the decisions of all its copies.
        self._rows: dict[tuple[int, ...], tuple[int, set[Hashable]]] = {}
        for row, (decision, *cells) in enumerate(zip(*columns, strict=True)):
            self._rows.setdefault(tuple(cells), (row, set()))[1].update(choices[decision])

    def clash(self, attributes: int) -> tuple[int, ...] | None:
        """Rows that agree on these attributes, and have no decision in common."""
        columns = members(attributes)
        shared: dict[tuple[int, ...], set[Hashable]] = {}
        narrowing = defaultdict[tuple[int, ...], list[int]](list)
        for cells, (row, decisions) in self._rows.items():
            key = tuple([cells[column] for column in columns])
            if key not in shared or not shared[key] <= decisions:
                shared[key] = shared.get(key, decisions) & decisions
                narrowing[key].append(row)
                if not shared[key]:
                    return tuple(narrowing[key])
        return None

    def require_reduct(self, attributes: int) -> None:
        included, excluded = self.reduction.included, self.reduction.excluded
        if included & ~attributes or excluded & attributes:
            raise WrongAnswerError("an engine's reduct ignores what is included or excluded")
        if rows := self.clash(attributes):
            raise WrongAnswerError(f"an engine's reduct confuses the rows {rows}")
        if not self._needs(attributes, attributes & ~included):
            raise WrongAnswerError("an engine's reduct has a spare attribute")

    def require_core(self, core: int) -> None:
        if not self._needs(self.everything, core):
            raise WrongAnswerError("an engine's core has an attribute that can be spared")

    def require_no_reduct(self) -> None:
        if not self.clash(self.everything & ~self.reduction.excluded):
            raise WrongAnswerError("the allowed attributes suffice, against an engine's proof")

    def _needs(self, attributes: int, each_of: int) -> bool:
        return all(self.clash(attributes ^ 1 << column) for column in members(each_of))
