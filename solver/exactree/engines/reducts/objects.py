"""A table made ready for the kernels: its distinct rows, packed and labelled."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from exactree.engines.reducts.packed_rows import (
    BLOCK,
    HashChains,
    PackedRows,
    drop_equal_rows,
    pack_rows,
)
from exactree.runtime.bitsets import as_words, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree_models.listing import settle
from exactree_models.reducts import Preserve, Reduction
from exactree_models.table import Conflicts, Table


class Objects:
    """The paper's objects. Labels make each kind of reduct the same problem."""

    def __init__(self, reduction: Reduction, deadline: Deadline) -> None:
        table, codes = reduction.table, reduction.codes
        self.width, count = codes.shape
        self.words, self.chains = words_for(self.width), HashChains.room(count)
        bits = int(codes.max(initial=1)).bit_length()
        planes = np.zeros((self.words, bits, count), np.int64)
        pack_rows(codes, planes, np.empty(BLOCK, np.uint8), deadline.flag)
        deadline.check()
        #: Per row of the table: its decision once conflicts are settled, and its label.
        self.decisions = self.labels = table.decision.codes.astype(np.int32)
        #: The distinct rows.
        self.rows = PackedRows(planes, self.labels.copy(), np.arange(count, dtype=np.int32))
        first = np.empty(count, np.int32)
        everything = self.as_words((1 << self.width) - 1)
        if (distinct := drop_equal_rows(self.rows, self.chains, everything, first)) < count:
            self._label_conflicts(table, reduction.preserve, first)
            numbers = self.rows.numbers[:distinct]
            self.rows = PackedRows(planes, self.labels[numbers], numbers)

    def __len__(self) -> int:
        return len(self.rows.labels)

    def as_words(self, attributes: int) -> Words:
        return as_words(attributes, self.words)

    def _label_conflicts(self, table: Table, preserve: Preserve, first: NDArray[np.int32]) -> None:
        decisions, fresh = self.decisions, len(table.decision.values)
        is_conflict = np.zeros(len(table), np.bool_)
        is_conflict[first[decisions != decisions[first]]] = True
        if not len(conflicting := np.flatnonzero(is_conflict[first])):
            return
        labels = decisions.copy()
        if table.conflicts is not Conflicts.SET:
            code_of = {answer: code for code, answer in enumerate(table.decision.values)}
            for row, tally in _tallies(table, first, conflicting).items():
                (answer,) = settle(table, tally, partial(_equal_rows, first, row))
                labels[row] = code_of[answer]
            self.decisions = labels[first]
        elif preserve is Preserve.GENERALIZED_DECISION:
            label_of: dict[frozenset[int], int] = {}
            for row, tally in _tallies(table, first, conflicting).items():
                labels[row] = fresh + label_of.setdefault(frozenset(tally), len(label_of))
        elif preserve is Preserve.POSITIVE_REGION:
            labels[conflicting] = fresh
        else:  # Equal rows with two decisions differ in decision from every other row.
            labels[conflicting] = fresh + conflicting
        self.labels = labels[first]


def _equal_rows(first: NDArray[np.int32], row: int) -> Integers:
    return np.flatnonzero(first == row)


def _tallies(table: Table, first: NDArray[np.int32], rows: Integers) -> dict[int, dict[int, int]]:
    """The weight of each decision among equal rows, by the first of them."""
    tallies: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    columns = (column[rows].tolist() for column in (first, table.decision.codes, table.weights))
    for row, decision, weight in zip(*columns, strict=True):
        tallies[row][decision] += weight
    return tallies
