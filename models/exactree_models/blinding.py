"""A problem's inputs as they look where some features cannot be read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree_models.columns import Column
from exactree_models.features import Feature
from exactree_models.listing import Listing
from exactree_models.many_valued import union
from exactree_models.preparations import Preparations
from exactree_models.table import Conflicts, Table
from exactree_models.values import MISSING, Answer, AnswerNumbers
from exactree_models.variants import part_of


class Blinded(NamedTuple):
    #: Its decisions are places in `outcomes`. Where several will do, they are many-valued.
    table: Table
    #: Each is the right answer alone, or all those that the readable features leave possible.
    outcomes: list[tuple[Answer, ...]]

    def outcome(self, decision: Answer) -> tuple[Answer, ...]:
        assert isinstance(decision, int)
        return self.outcomes[decision]

    @property
    def is_settled(self) -> bool:
        """Whether the readable features give every input a right answer."""
        return all(len(outcome) == 1 for outcome in self.outcomes)


@dataclass(frozen=True)
class AnsweredRows:
    """Inputs as the rows of a table, whose answers are fixed before any column is taken away."""

    table: Table
    listing: Listing
    #: For each row of the table, the listed row that it equals.
    listed: NDArray[np.intp]

    @classmethod
    def of(cls, listing: Listing) -> Self:
        """The rows of a rule system hold its features' codes in the place of their values."""
        if listing.origin:
            return cls(listing.origin.table, listing, listing.origin.table.groups.of_row)
        features, columns = listing.features, []
        for feature, codes in zip(features, listing.codes.T, strict=True):
            column = Column.of(feature.name, codes)
            columns.append(column.with_values([coded(feature, int(c)) for c in column.values]))
        table = Table(
            columns,
            listing.labels,
            numeric=[feature.name for feature in features if feature.is_number],
            categorical=[feature.name for feature in features if not feature.is_number],
            weights=listing.weights,
        )
        table = table.priced({feature.name: feature.price for feature in features})
        return cls(table.prepared(Preparations.of(features)), listing, np.arange(len(listing)))

    def among(self, kept: NDArray[np.bool_]) -> Self:
        table = part_of(self.table, kept, self.table.names)
        return replace(self, table=table, listed=self.listed[kept])

    def without(self, hidden: Collection[str]) -> Blinded:
        names = [name for name in self.table.names if name not in hidden]
        table = part_of(self.table, slice(None), names)
        group, labels = table.groups.of_row, self.listing.labels[self.listed]
        # For each group of rows that now look alike, one listed row of each label.
        _, firsts = np.unique(group * len(self.listing.choices) + labels, return_index=True)
        outcomes = AnswerNumbers[tuple[Answer, ...]]()
        decided: dict[bytes, frozenset[int]] = {}

        def decision(rows: NDArray[np.intp]) -> frozenset[int]:
            if (key := labels[rows].tobytes()) not in decided:
                common = self.listing.common_answers(self.listed[rows])
                settled: list[tuple[Answer, ...]] = [(answer,) for answer in common]
                choices = [self.listing.choices[label] for label in labels[rows]]
                decided[key] = frozenset(map(outcomes.of, settled or [union(choices)]))
            return decided[key]

        members = np.split(firsts, np.flatnonzero(np.diff(group[firsts])) + 1)
        column = Column.of("outcome", np.fromiter(map(decision, members), object), as_text=False)
        blind = part_of(table, slice(None), names, column._replace(codes=column.codes[group]))
        blind.conflicts = Conflicts.ANY
        return Blinded(blind, outcomes.answers)


def coded(feature: Feature, code: int) -> str:
    """What stands for a code in the rows of a rule system."""
    return MISSING if feature.is_number and code >= feature.intervals else str(code)
