"""The entries met so far. A smallest reduct is proved from these few, without the matrix."""

import numpy as np

from exactree.engines.hitting_set.greedy import divisors
from exactree.engines.hitting_set.hypergraph import smallest_first
from exactree.engines.reducts import scans
from exactree.engines.reducts.matrix import minimal_entries
from exactree.engines.reducts.objects import Objects
from exactree.engines.reducts.scans import (
    CLASHES_PER_SCAN,
    ENTRIES_PER_SCAN,
    FEW_ROWS,
    NONE,
    Entries,
    PackedRows,
    Scanner,
)
from exactree.runtime.bitsets import as_mask, sizes
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words
from exactree_models.bitmasks import mask_of, members
from exactree_models.reducts import Reduction

# Streaming so many pairs of rows takes as long as a node of the search.
PAIRS_PER_EFFORT = 4
# Past this, simplifying a dense matrix would take longer than its pairs suggest.
MOST_PAIRS_TO_STREAM = 250_000


class Evidence:
    """A table as a `Hypergraph`: its elements are the attributes, and its edges the entries."""

    def __init__(self, reduction: Reduction, budget: Budget) -> None:
        self.elements, self.budget, self.deadline = reduction.elements, budget, budget.deadline
        self.objects = Objects(reduction.table, reduction.preserve, self.deadline)
        # An attribute that meets a missed entry splits a class of rows that agreed.
        self.longest_chain = len(self.objects)
        self.known, self.count = Entries.room(1024, self.objects.words), 0
        self.has_forgotten = self._has_matrix = False
        #: For each trimmed set: `[2, pair]`, rows of the table that show no attribute to be spare.
        self.witnesses: dict[int, Integers] = {}
        self._scanner = Scanner(
            self.objects.groups,
            self.objects.as_words(self.elements.allowed),
            Entries.room(CLASHES_PER_SCAN, self.objects.words),
            np.empty((2, CLASHES_PER_SCAN), np.int64),
        )
        #: The attributes that are a whole entry by themselves.
        self._singles = np.zeros(self.objects.words, np.int64)
        self._sufficient: set[int] = set()

    @property
    def edges(self) -> Words:
        return self.known.words[:, : self.count]

    @property
    def pairs(self) -> Integers:
        return self.known.pairs[:, : self.count]

    def refutes(
        self, chosen: int, clashes: int = CLASHES_PER_SCAN, rows: PackedRows | None = None
    ) -> bool:
        """Looks for up to `clashes` pairs that need more attributes, and keeps their best entries.

        `rows` may leave out rows that the attributes are known to settle.
        """
        if chosen in self._sufficient:
            return False
        words = self.objects.as_words(chosen)
        found, self.count = scans.scan(*self._ready(rows, ENTRIES_PER_SCAN), words, clashes)
        if not found:
            self._sufficient.add(chosen)
        return found > 0

    def _ready(
        self, rows: PackedRows | None, more: int
    ) -> tuple[PackedRows, Scanner, Entries, int]:
        """The first arguments of a kernel that may add so many entries."""
        self.deadline.check()
        if self.count + more > self.known.words.shape[1]:
            self._rearrange(np.arange(self.count), 2 * (self.count + more))
        return rows or self.objects.rows, self._scanner, self.known, self.count

    def sort(self, most: int) -> bool:
        order = smallest_first(self.edges)
        self._rearrange(order[:most], self.known.words.shape[1])
        self.has_forgotten |= len(order) > most
        return len(order) > most

    def matrix(self) -> Entries:
        """All the table's minimal entries that no included attribute meets."""
        known = Entries(self.edges, self.pairs)
        return minimal_entries(self.objects, self.elements, known, self.budget)

    def enrich(self, effort: int, most: int) -> bool:
        """Once, replaces the smaller half of the entries by all the table's that are as small."""
        affordable = min(PAIRS_PER_EFFORT * effort, most, MOST_PAIRS_TO_STREAM)
        if self._has_matrix or len(self.objects) ** 2 // 2 > affordable:
            return False
        matrix, lengths = self.matrix(), sizes(self.edges, axis=0)
        bound = np.median(lengths)
        small = matrix.taken(np.flatnonzero(sizes(matrix.words, axis=0) <= bound))
        self.known = small.joined(self.known.taken(np.flatnonzero(lengths > bound)))
        count, self._has_matrix = self.known.words.shape[1], True
        self._rearrange(np.arange(count), 2 * count + ENTRIES_PER_SCAN)
        return True

    def _rearrange(self, order: Integers, capacity: int) -> None:
        old = self.known
        self.known, self.count = Entries.room(capacity, self.objects.words), len(order)
        for source, target in zip(old, self.known, strict=True):
            target[:, : self.count] = source.take(order, axis=1)

    def complete(self, chosen: int) -> int:
        """Extends a set until it suffices, each time by the best attribute for its price."""
        objects, prices = self.objects, divisors(self.elements)
        rows, words, scores = objects.rows, objects.as_words(chosen), np.empty(objects.width)
        while chosen not in self._sufficient:
            ready = self._ready(rows, scans.STEPS_PER_CALL * ENTRIES_PER_SCAN)
            found, self.count = scans.grow(
                *ready, words, self._singles, prices, scores, self.deadline.flag
            )
            chosen = as_mask(words)
            if not found:
                self._sufficient.add(chosen)
            elif found < scans.CLASHES_PER_STEP:
                rows = objects.unsettled(rows, chosen)
        return chosen

    def trim(self, solution: int) -> int:
        """Drops the spare attributes of a sufficient set, and notes why the others are needed."""
        included, prices = self.elements.included, self.elements.prices
        witnesses = self._sole_hits(solution)
        doubted = [column for column in members(solution & ~included) if witnesses[column] == NONE]
        rows = self.objects.rows
        if len(doubted) > 2:
            rows = self.objects.unsettled(rows, solution - mask_of(doubted))
        for column in sorted(doubted, key=prices.__getitem__, reverse=True):
            if witnesses[column] == NONE:
                if not self.refutes(solution ^ 1 << column, ENTRIES_PER_SCAN, rows):
                    solution ^= 1 << column
                witnesses = self._sole_hits(solution)
        self.witnesses[solution] = self.known.pairs.take(
            witnesses[members(solution & ~included)], 1
        )
        return solution

    def _sole_hits(self, chosen: int) -> Integers:
        """For each chosen attribute, a known entry that no other one meets, or NONE."""
        witnesses, words = np.empty(self.objects.width, np.int64), self.objects.as_words(chosen)
        scans.find_sole_hits(self.known.words, self.count, words, witnesses)
        return witnesses

    def core(self, sufficient: int) -> tuple[int, Integers]:
        """The attributes in every reduct of the table, and pairs that differ in one of them alone.

        They all lie in any sufficient set. Halving that set sheds most rows at each step.
        """
        objects, everything = self.objects, self.elements.everything
        core = 0 if self.elements.excluded else as_mask(self._singles)
        doubts = [(sufficient & ~core, objects.rows)]
        while doubts:
            doubted, rows = doubts.pop()
            if (count := doubted.bit_count()) > 1:
                self.deadline.check()
                rows = objects.unsettled(rows, everything ^ doubted)
            if count > 2 and len(rows.labels) >= FEW_ROWS:
                half = mask_of(members(doubted)[::2])
                doubts += [(half, rows), (doubted ^ half, rows)]
            elif count and len(rows.labels):
                whole, columns = objects.as_words(everything), objects.as_words(doubted)
                self.count = scans.scan_without_each(*self._ready(rows, count), whole, columns)
                core |= as_mask(columns)
        return core, self.known.pairs.take(self._sole_hits(everything)[members(core)], 1)
