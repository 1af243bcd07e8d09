"""A table as the engines for trees with errors work on it: every row, with its class."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Feature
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

    def __len__(self) -> int:
        return len(self.labels)
