"""The entries met so far. A smallest reduct is proved from these few, without the matrix."""

import numpy as np

from exactree.engines.hitting_set.hypergraph import smallest_first
from exactree.engines.reducts import greedy
from exactree.engines.reducts.matrix import minimal_entries
from exactree.engines.reducts.objects import Objects
from exactree.engines.reducts.scans import (
    CLASHES_PER_SCAN,
    ENTRIES_PER_SCAN,
    Entries,
    Scanner,
    scan_thoroughly,
)
from exactree.runtime.bitsets import as_mask, sizes
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words
from exactree_models.reducts import Reduction

FIRST_ROOM = 1000
FIRST_CLASHES_PER_STEP = 16
# Streaming so many pairs of rows takes as long as a node of the search.
PAIRS_PER_EFFORT = 4
# Past this, simplifying a dense matrix would take longer than its pairs suggest.
MOST_PAIRS_TO_STREAM = 250_000


class Evidence:
    """A table as a `Hypergraph`: its elements are the attributes, and its edges the entries."""

    def __init__(self, reduction: Reduction, budget: Budget) -> None:
        self.elements, self.budget, self.deadline = reduction.elements, budget, budget.deadline
        self.objects = objects = Objects(reduction, self.deadline)
        # An attribute that meets a missed entry splits a class of rows that agreed.
        self.longest_chain = len(objects)
        self.has_forgotten = self._has_matrix = False
        #: For each trimmed set: `[2, pair]`, rows of the table that show no attribute to be spare.
        self.witnesses: dict[int, Integers] = {}
        self.prices = np.array(self.elements.prices, np.int64)
        self._dearest_first = np.arange(objects.width)
        if not self.elements.have_unit_prices:
            self._dearest_first = np.argsort(-self.prices, kind="stable")
        self._scratch = np.empty((3, objects.width + 3), np.int64)
        self._scanner = Scanner(
            objects.rows,
            objects.chains,
            objects.as_words(self.elements.allowed),
            known=Entries.room(FIRST_ROOM, objects.words),
            known_count=np.zeros(1, np.int64),
            found=Entries.room(CLASHES_PER_SCAN, objects.words),
            scratch=np.empty((2, CLASHES_PER_SCAN), np.int64),
            flag=self.deadline.flag,
        )

    @property
    def count(self) -> int:
        return self._scanner.known_count.item()

    @property
    def edges(self) -> Words:
        return self._scanner.known.words[:, : self.count]

    @property
    def pairs(self) -> Integers:
        return self._scanner.known.pairs[:, : self.count]

    def refutes(self, chosen: int) -> bool:
        return scan_thoroughly(self.scanner(ENTRIES_PER_SCAN), self.objects.as_words(chosen))

    def scanner(self, room: int) -> Scanner:
        """The scanner, for a kernel that may add so many entries."""
        self.deadline.check()
        if self.count + room > self._scanner.known.words.shape[1]:
            self._replace(Entries(self.edges, self.pairs), 2 * self.count + room)
        return self._scanner

    def _replace(self, entries: Entries, capacity: int) -> None:
        known, count = Entries.room(capacity, self.objects.words), entries.words.shape[1]
        known.words[:, :count], known.pairs[:, :count] = entries
        self._scanner = self._scanner._replace(known=known, known_count=np.array([count]))

    def sort(self, most: int) -> bool:
        order, known = smallest_first(self.edges), self._scanner.known
        self._replace(known.taken(order[:most]), known.words.shape[1])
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
        entries = small.joined(self._scanner.known.taken(np.flatnonzero(lengths > bound)))
        self._replace(entries, 2 * entries.words.shape[1])
        self._has_matrix = True
        return True

    def complete(self, chosen: int) -> int:
        """Extends a set until it suffices, each time by the best attribute for its price."""
        size, words = len(self.objects), self.objects.as_words(chosen)
        scores = np.empty(self.objects.width)
        # The first set should be quick. Later ones are there to gather entries.
        wanted = CLASHES_PER_SCAN if self.count else FIRST_CLASHES_PER_STEP
        while size:
            size = greedy.grow(
                self.scanner(ENTRIES_PER_SCAN), size, words, wanted, self.prices, scores
            )
        return as_mask(words)

    def trim(self, solution: int) -> int:
        """Drops the spare attributes of a sufficient set, and notes why the others are needed."""
        included = self.elements.included
        needed, witnesses = self._needed(solution, solution & ~included, self.count, trims=True)
        self.witnesses[needed | included] = witnesses
        return needed | included

    def core(self, sufficient: int) -> tuple[int, Integers]:
        """The attributes in every reduct of the table, and pairs that differ in one of them alone.

        They all lie in any sufficient set.
        """
        # An entry that is cut down says nothing about the whole table.
        trusted = 0 if self.elements.excluded else self.count
        return self._needed(self.elements.everything, sufficient, trusted, trims=False)

    def _needed(self, whole: int, asked: int, trusted: int, *, trims: bool) -> tuple[int, Integers]:
        scanner, as_words = self.scanner(asked.bit_count()), self.objects.as_words
        kept, order = as_words(asked), self._dearest_first
        count = greedy.keep_needed(
            scanner, as_words(whole), kept, order, trims, trusted, self._scratch
        )
        self.deadline.check()
        return as_mask(kept), scanner.known.pairs.take(self._scratch[0, :count], axis=1)
