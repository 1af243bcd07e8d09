"""A table as the engines for trees with errors work on it: every row, with its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Feature
from exactree_models.listing import Listing
from exactree_models.table import Table
from exactree_models.values import Answer


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Unlike a listing, it keeps equal rows apart, and a number may have any count of values."""

    features: tuple[Feature, ...]
    #: features × rows. A number's code is its interval, and "missing" follows the intervals.
    codes: NDArray[np.int32]
    classes: tuple[Answer, ...]
    #: For each row, an index into `classes`.
    labels: NDArray[np.int32]
    #: Whole numbers. A row's error costs its weight times `unit`.
    weights: NDArray[np.int64]
    unit: Fraction

    @classmethod
    def of(cls, table: Table) -> Self:
        codes = np.empty((len(table.columns), len(table)), np.int32)
        for index, column in enumerate(codes):
            column[:] = table.feature_codes(index)
        classes, labels = tuple(table.decision.values), table.decision.codes.astype(np.int32)
        return cls(table.features, codes, classes, labels, table.weights, table.weight_unit)

    @classmethod
    def settled(cls, listing: Listing) -> Self:
        """For trees with no errors: each row weighs 1, and its class is the answer it must get."""
        rows = np.repeat(listing.class_counts.listed_row, listing.class_counts.rows)
        codes = np.ascontiguousarray(listing.codes[rows].T, np.int32)
        classes, weights = tuple(each[0] for each in listing.choices), np.ones(len(rows), np.int64)
        return cls(listing.features, codes, classes, listing.labels[rows], weights, Fraction(1))

    def __len__(self) -> int:
        return len(self.labels)

    def parts(
        self, feature: int, cut: int, rows: NDArray[np.int32]
    ) -> Iterator[tuple[int, NDArray[np.int32]]]:
        """Each branch of a question that has rows, with those rows. A category ignores `cut`."""
        replies = self.codes[feature][rows]
        if intervals := self.features[feature].intervals:
            replies = (replies > cut).view(np.uint8) + (replies >= intervals)
        rows, counts, first = rows[replies.argsort(kind="stable")], np.bincount(replies), 0
        for branch in counts.nonzero()[0].tolist():
            last = first + int(counts[branch])
            yield branch, rows[first:last]
            first = last
