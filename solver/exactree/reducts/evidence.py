"""The entries met so far. A smallest reduct is proved from these few, without the matrix."""

import numpy as np

from exactree.bits import Integers, Words
from exactree.deadline import Deadline
from exactree.reducts import scanning
from exactree.reducts.objects import Objects, as_set
from exactree.reducts.scanning import NONE, Entries
from exactree_models.reducts import Reduction, members

# A scan compares this many clashes at most, and keeps the smallest few.
CLASHES_PER_SCAN = 512
ENTRIES_PER_SCAN = 32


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
        self._scans = 0
        self._sufficient: set[int] = set()

    @property
    def entries(self) -> Words:
        return self.known.words[:, : self.count]

    def refutes(self, attributes: int, clashes: int = CLASHES_PER_SCAN) -> bool:
        """Whether some rows need more than these attributes. If so, their entries are added."""
        if not (found := self._scan(attributes, clashes)):
            return False
        stop = self.count + ENTRIES_PER_SCAN
        if stop > self.known.words.shape[1]:
            self._rearrange(np.arange(self.count), 2 * stop)
        self.count = scanning.keep_smallest(
            self._found, found, self._allowed, self._scratch, self.known, self.count, stop
        )
        return True

    def clash(self, attributes: int) -> tuple[int, int] | None:
        """Two rows of the table that need more than these attributes."""
        if not self._scan(attributes, 1):
            return None
        first, second = sorted(self.objects.numbers[self._found.pairs[:, 0]].tolist())
        return first, second

    def _scan(self, attributes: int, clashes: int) -> int:
        if attributes in self._sufficient:
            return 0
        self.deadline.check()
        objects = self.objects
        self._scans += 1
        offset = self._scans * 40503  # Strides about, so that scans see different rows.
        found = scanning.find_clashes(
            objects.rows, objects.groups, objects.as_words(attributes), offset, clashes, self._found
        )
        if not found:
            self._sufficient.add(attributes)
        return found

    def sort(self, most: int) -> bool:
        """Puts the smallest entries first and keeps `most` of them. True if any were forgotten."""
        order = np.argsort(sizes(self.entries).astype(np.uint16), kind="stable")
        self._rearrange(order[:most], self.known.words.shape[1])
        self.has_forgotten |= len(order) > most
        return len(order) > most

    def _rearrange(self, order: Integers, capacity: int) -> None:
        old, self.known, self.count = self.known, room_for(capacity, self.objects.words), len(order)
        for source, target in zip(old, self.known, strict=True):
            target[:, : self.count] = source[:, order]

    def greedy(self, chosen: int) -> int:
        """Extends a set until it suffices, each time by the best attribute for its price."""
        scores = np.empty(self.objects.width)
        prices = np.maximum(self.reduction.prices, 1e-9) if self.reduction.table.prices else None
        while True:
            words = self.objects.as_words(chosen)
            if not self.refutes(chosen):
                return chosen
            scanning.score_attributes(self.known.words, self.count, words, scores)
            chosen |= 1 << int((scores if prices is None else scores / prices).argmax())

    def trim(self, chosen: int) -> tuple[int, Integers]:
        """Drops the spare attributes of a sufficient set, the dearest first.

        With it come pairs of the table's rows, `[2, pair]`, that show the others to be needed.
        """
        witnesses = np.empty(self.objects.width, np.int64)
        optional = members(chosen & ~self.reduction.included)
        needed = []
        self._find_witnesses(chosen, witnesses)
        for attribute in sorted(optional, key=self.reduction.prices.__getitem__, reverse=True):
            if witnesses[attribute] == NONE:
                if not self.refutes(chosen ^ 1 << attribute):
                    chosen ^= 1 << attribute
                self._find_witnesses(chosen, witnesses)
            if chosen >> attribute & 1:
                needed.append(attribute)
        return chosen, self.pairs(witnesses[needed])

    def _find_witnesses(self, chosen: int, witnesses: Integers) -> None:
        words = self.objects.as_words(chosen)
        scanning.find_sole_hits(self.known.words, self.count, words, witnesses)

    def core(self, sufficient: int) -> tuple[int, Integers]:
        """The attributes in every reduct of the table, and pairs that differ in one of them alone.

        They all lie in any sufficient set.
        """
        everything = self.reduction.everything
        core = 0
        if not self.reduction.excluded:
            core = as_set(np.bitwise_or.reduce(self.entries[:, sizes(self.entries) == 1], axis=1))
        for attribute in members(sufficient & ~core):
            core |= self.refutes(everything ^ 1 << attribute, clashes=1) << attribute
        witnesses = np.empty(self.objects.width, np.int64)
        self._find_witnesses(everything, witnesses)
        return core, self.pairs(witnesses[list(members(core))])

    def pairs(self, entries: Integers | slice) -> Integers:
        """`[2, pair]`: the rows of the table that these entries come from."""
        return self.objects.numbers[self.known.pairs[:, : self.count][:, entries]]
