"""A table made ready for the kernels: its distinct rows, packed and labelled."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.engines.reducts import scans
from exactree.engines.reducts.scans import BLOCK, FEW_ROWS, NONE, HashChains, PackedRows
from exactree.runtime.bitsets import as_words, highest_bit, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words, kernel
from exactree_models.listing import settle
from exactree_models.reducts import Preserve
from exactree_models.table import Conflicts, Table


class Objects:
    """The paper's objects. Labels make each kind of reduct the same problem."""

    def __init__(self, table: Table, preserve: Preserve, deadline: Deadline) -> None:
        self.width, self.words = len(table.columns), words_for(len(table.columns))
        planes = _pack(table, deadline)
        self.groups = _hash_chains(len(table))
        #: Per row of the table: its decision once conflicts are settled, and its label.
        self.decisions = self.labels = table.decision.codes.astype(np.int64)
        #: The distinct rows.
        self.rows = PackedRows(planes, self.labels, np.arange(len(table)))
        first = np.empty(len(table), np.int64)
        everything = self.as_words((1 << self.width) - 1)
        if scans.find_equal_rows(self.rows, self.groups, everything, first) < len(table):
            self._label_conflicts(table, preserve, first)
            places = np.flatnonzero(first == self.rows.numbers)
            self.rows = self.rows._replace(labels=self.labels).taken(places)

    def __len__(self) -> int:
        return len(self.rows.labels)

    def unsettled(self, rows: PackedRows, attributes: int) -> PackedRows:
        """Those of the rows that matter to a set that holds these attributes, or a few more."""
        if len(rows.labels) < FEW_ROWS:
            return rows
        places = np.empty(len(rows.labels), np.int64)
        start = scans.find_unsettled(rows, self.groups, self.as_words(attributes), places)
        return rows if start < len(places) // 8 else rows.taken(places[start:])

    def as_words(self, attributes: int) -> Words:
        return as_words(attributes, self.words)

    def _label_conflicts(self, table: Table, preserve: Preserve, first: Integers) -> None:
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


def _equal_rows(first: Integers, row: int) -> Integers:
    return np.flatnonzero(first == row)


def _tallies(table: Table, first: Integers, rows: Integers) -> dict[int, dict[int, int]]:
    """The weight of each decision among equal rows, by the first of them."""
    tallies: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    columns = (column[rows].tolist() for column in (first, table.decision.codes, table.weights))
    for row, decision, weight in zip(*columns, strict=True):
        tallies[row][decision] += weight
    return tallies


@kernel()
def _pack_word(codes: NDArray[np.unsignedinteger], planes: Words) -> None:
    """Writes up to 64 columns, `codes[column, row]`, into the zeroed `planes[plane, row]`."""
    for start in range(0, codes.shape[1], 4 * BLOCK):
        for column in range(len(codes)):
            values = codes[column, start : start + 4 * BLOCK]
            used = 0
            for row in range(len(values)):
                used |= values[row]
            for plane in range(highest_bit(used) + 1):
                words = planes[plane, start : start + 4 * BLOCK]
                for row in range(len(values)):
                    words[row] |= (np.int64(values[row]) >> plane & 1) << column


def _pack(table: Table, deadline: Deadline) -> Words:
    largest = max([len(column.values) for column in table.columns], default=1) - 1
    shape = words_for(len(table.columns)), max(1, largest.bit_length()), len(table)
    planes = np.zeros(shape, np.int64)
    for start in range(0, len(table.columns), 64):
        deadline.check()
        columns = [column.codes for column in table.columns[start : start + 64]]
        codes: NDArray[Any] = np.array(columns, np.uint8 if largest < 256 else np.uint32)
        _pack_word(codes, planes[start // 64])
    return planes


def _hash_chains(rows: int) -> HashChains:
    slots = np.empty(4 << rows.bit_length(), np.int32)
    links = np.empty((2, rows + 1), np.int32)
    links[:, NONE] = NONE
    return HashChains(slots, np.empty(rows, np.int64), links[0], links[1])
