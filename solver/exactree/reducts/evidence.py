"""The entries met so far. A smallest reduct is proved from these few, without the matrix."""

import numpy as np

from exactree.bits import Integers, Words
from exactree.deadline import Deadline
from exactree.reducts import scanning
from exactree.reducts.objects import FEW_ROWS, Objects, as_set
from exactree.reducts.scanning import NONE, Entries, Rows
from exactree_models.reducts import Reduction, members

# A scan compares this many clashes at most, and keeps the smallest few.
CLASHES_PER_SCAN = 512
CLASHES_PER_STEP = 64
ENTRIES_PER_SCAN = 32
# Each scan starts this many blocks on, so that scans see different rows.
STRIDE = 40_503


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
        self._found = room_for(CLASHES_PER_SCAN, self.objects.words)
        self._scratch = np.empty((2, CLASHES_PER_SCAN), np.int64)
        self._allowed = self.objects.as_words(reduction.allowed)
        #: The attributes that are a whole entry by themselves.
        self._singles = np.zeros(self.objects.words, np.int64)
        self._scans = 0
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
        self.deadline.check()
        objects, stop = self.objects, self.count + ENTRIES_PER_SCAN
        self._scans += 1
        found = scanning.find_clashes(
            rows or objects.rows,
            objects.groups,
            objects.as_words(attributes),
            self._scans * STRIDE,
            clashes,
            self._found,
        )
        if not found:
            self._sufficient.add(attributes)
            return 0
        if stop > self.known.words.shape[1]:
            self._rearrange(np.arange(self.count), 2 * stop)
        self.count = scanning.keep_smallest(
            self._found, found, self._allowed, self._scratch, self.known, self.count, stop
        )
        return found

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
        objects, reduction = self.objects, self.reduction
        rows, scores = objects.rows, np.empty(objects.width)
        prices = np.maximum(reduction.prices, 1e-9) if reduction.table.prices else None
        while found := self.refutes(chosen, CLASHES_PER_STEP, rows):
            if found < CLASHES_PER_STEP:
                rows = objects.unsettled(rows, chosen)
            words = objects.as_words(chosen)
            scanning.score_attributes(self.known.words, self.count, words, scores, self._singles)
            best = int((scores if prices is None else scores / prices).argmax())
            chosen |= as_set(self._singles) & ~chosen or 1 << best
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
        return chosen, self.known.pairs[:, witnesses[list(members(chosen & ~included))]]

    def _witnesses(self, chosen: int) -> Integers:
        witnesses, words = np.empty(self.objects.width, np.int64), self.objects.as_words(chosen)
        scanning.find_sole_hits(self.known.words, self.count, words, witnesses)
        return witnesses

    def core(self, sufficient: int) -> tuple[int, Integers]:
        """The attributes in every reduct of the table, and pairs that differ in one of them alone.

        They all lie in any sufficient set. Halving that set sheds most rows at each step.
        """
        everything = self.reduction.everything
        core = 0 if self.reduction.excluded else as_set(self._singles)
        doubts = [(list(members(sufficient & ~core)), self.objects.rows)]
        while doubts:
            columns, rows = doubts.pop()
            if len(columns) > 1:
                self.deadline.check()
                others = everything - sum(1 << column for column in columns)
                rows = self.objects.unsettled(rows, others)
            if len(columns) > 2 and len(rows.labels) >= FEW_ROWS:
                doubts += [(columns[::2], rows), (columns[1::2], rows)]
            elif len(rows.labels):
                for column in columns:
                    core |= self.refutes(everything ^ 1 << column, 1, rows) << column
        return core, self.known.pairs[:, self._witnesses(everything)[list(members(core))]]
