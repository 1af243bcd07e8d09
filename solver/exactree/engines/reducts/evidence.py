"""The entries met so far. A smallest reduct is proved from these few, without the matrix."""

import numpy as np

from exactree.engines.reducts import scans as scanning
from exactree.engines.reducts.objects import Objects, as_set
from exactree.engines.reducts.scans import (
    CLASHES_PER_SCAN,
    ENTRIES_PER_SCAN,
    FEW_ROWS,
    NONE,
    Entries,
    Rows,
    Scanner,
)
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree_models.reducts import Reduction, members


def room_for(entries: int, words: int) -> Entries:
    return Entries(np.empty((words, entries), np.int64), np.empty((2, entries), np.int64))


def sizes(entries: Words) -> Integers:
    total: Integers = np.bitwise_count(entries.view(np.uint64)).sum(axis=0, dtype=np.int64)
    return total


class Evidence:
    """Entries of the table, each cut down to the allowed attributes."""

    def __init__(self, reduction: Reduction, deadline: Deadline) -> None:
        self.reduction, self.deadline = reduction, deadline
        self.objects = Objects(reduction.table, reduction.preserve, deadline)
        self.count = 0
        self.has_forgotten = False
        self.known = room_for(1024, self.objects.words)
        self._scanner = Scanner(
            self.objects.groups,
            self.objects.as_words(reduction.allowed),
            room_for(CLASHES_PER_SCAN, self.objects.words),
            np.empty((2, CLASHES_PER_SCAN), np.int64),
        )
        #: The attributes that are a whole entry by themselves.
        self._singles = np.zeros(self.objects.words, np.int64)
        self._sufficient: set[int] = set()

    @property
    def entries(self) -> Words:
        return self.known.words[:, : self.count]

    @property
    def pairs(self) -> Integers:
        return self.known.pairs[:, : self.count]

    def refutes(
        self, attributes: int, clashes: int = CLASHES_PER_SCAN, rows: Rows | None = None
    ) -> int:
        """Counts pairs that need more than these attributes, up to `clashes`, and adds entries.

        `rows` may leave out rows that the attributes are known to settle.
        """
        if attributes in self._sufficient:
            return 0
        words = self.objects.as_words(attributes)
        found, self.count = scanning.scan(*self._ready(rows, ENTRIES_PER_SCAN), words, clashes)
        if not found:
            self._sufficient.add(attributes)
        return found

    def _ready(self, rows: Rows | None, more: int) -> tuple[Rows, Scanner, Entries, int]:
        """The first arguments of a kernel that may add so many entries."""
        self.deadline.check()
        if self.count + more > self.known.words.shape[1]:
            self._rearrange(np.arange(self.count), 2 * (self.count + more))
        return rows or self.objects.rows, self._scanner, self.known, self.count

    def sort(self, most: int) -> bool:
        """Puts the smallest entries first and keeps `most` of them. True if any were forgotten."""
        order = np.argsort(sizes(self.entries).astype(np.uint16), kind="stable")
        self._rearrange(order[:most], self.known.words.shape[1])
        self.has_forgotten |= len(order) > most
        return len(order) > most

    def adopt_small(self, minimal: Entries) -> None:
        """Replaces the smaller half of the entries by all of the table's that are as small."""
        bound = np.median(sizes(self.entries))
        kept, taken = sizes(self.entries) > bound, sizes(minimal.words) <= bound
        words = np.hstack([minimal.words[:, taken], self.entries[:, kept]])
        self.known = Entries(words, np.hstack([minimal.pairs[:, taken], self.pairs[:, kept]]))
        self._rearrange(np.arange(words.shape[1]), 2 * words.shape[1] + ENTRIES_PER_SCAN)

    def _rearrange(self, order: Integers, capacity: int) -> None:
        old, self.known, self.count = self.known, room_for(capacity, self.objects.words), len(order)
        for source, target in zip(old, self.known, strict=True):
            target[:, : self.count] = source[:, order]

    def greedy(self, chosen: int) -> int:
        """Extends a set until it suffices, each time by the best attribute for its price."""
        objects, prices = self.objects, np.maximum(self.reduction.prices, 1e-9)
        rows, words, scores = objects.rows, objects.as_words(chosen), np.empty(objects.width)
        while chosen not in self._sufficient:
            ready = self._ready(rows, scanning.STEPS_PER_CALL * ENTRIES_PER_SCAN)
            found, self.count = scanning.grow(
                *ready, words, self._singles, prices, scores, self.deadline.flag
            )
            chosen = as_set(words)
            if not found:
                self._sufficient.add(chosen)
            elif found < scanning.CLASHES_PER_STEP:
                rows = objects.unsettled(rows, chosen)
        return chosen

    def trim(self, chosen: int) -> tuple[int, Integers]:
        """Drops the spare attributes of a sufficient set, the dearest first.

        With it come pairs of the table's rows, `[2, pair]`, that show the others to be needed.
        """
        included, prices = self.reduction.included, self.reduction.prices
        witnesses = self._witnesses(chosen)
        doubted = [column for column in members(chosen & ~included) if witnesses[column] == NONE]
        rows = self.objects.rows
        if len(doubted) > 2:
            rows = self.objects.unsettled(rows, chosen - sum(1 << column for column in doubted))
        for column in sorted(doubted, key=prices.__getitem__, reverse=True):
            if witnesses[column] == NONE:
                if not self.refutes(chosen ^ 1 << column, ENTRIES_PER_SCAN, rows):
                    chosen ^= 1 << column
                witnesses = self._witnesses(chosen)
        return chosen, self.known.pairs.take(witnesses[list(members(chosen & ~included))], 1)

    def _witnesses(self, chosen: int) -> Integers:
        witnesses, words = np.empty(self.objects.width, np.int64), self.objects.as_words(chosen)
        scanning.find_sole_hits(self.known.words, self.count, words, witnesses)
        return witnesses

    def core(self, sufficient: int) -> tuple[int, Integers]:
        """The attributes in every reduct of the table, and pairs that differ in one of them alone.

        They all lie in any sufficient set. Halving that set sheds most rows at each step.
        """
        objects, everything = self.objects, self.reduction.everything
        core = 0 if self.reduction.excluded else as_set(self._singles)
        doubts = [(sufficient & ~core, objects.rows)]
        while doubts:
            doubted, rows = doubts.pop()
            if (count := doubted.bit_count()) > 1:
                self.deadline.check()
                rows = objects.unsettled(rows, everything ^ doubted)
            if count > 2 and len(rows.labels) >= FEW_ROWS:
                half = sum([1 << column for column in list(members(doubted))[::2]])
                doubts += [(half, rows), (doubted ^ half, rows)]
            elif count and len(rows.labels):
                whole, columns = objects.as_words(everything), objects.as_words(doubted)
                self.count = scanning.scan_without_each(*self._ready(rows, count), whole, columns)
                core |= as_set(columns)
        return core, self.known.pairs.take(self._witnesses(everything)[list(members(core))], 1)
