"""Checks sets of attributes against the table itself. It takes no engine's word for an entry."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import as_mask, as_words, popcount, words_for
from exactree.runtime.kernels import Integers, Words, helper, kernel
from exactree_models import limits
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Preserve, Reduction
from exactree_models.table import Conflicts, Table

Codes: TypeAlias = NDArray[np.integer]
#: Unsigned, so that a kernel neither overflows nor tests an index for its sign.
Numbers: TypeAlias = NDArray[np.uint32]

ROWS_PER_BLOCK = 2048
SLOTS_PER_ROW, FEWEST_SLOTS = 6, 8192
MIXED = 2**32 - 1
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=limits.MAX_FEATURES, dtype=np.uint32)


@helper(inline=True)
def _fill_prints(codes: Codes, columns: Numbers, multipliers: Numbers, prints: Numbers) -> None:
    """Rows that agree on the columns get one fingerprint."""
    for start in range(0, len(prints), ROWS_PER_BLOCK):
        block = prints[start : start + ROWS_PER_BLOCK]
        block[:] = 0
        for column in columns:
            values, factor = codes[column, start:], multipliers[column]
            for row in range(len(block)):
                block[row] += values[row] * factor
        for row in range(len(block)):
            block[row] = (block[row] ^ block[row] >> 15) * 0x2C1B3C6D


@helper(inline=True)
def _list_suspects(labels: Numbers, prints: Numbers, slots: Numbers, suspects: Numbers) -> int:
    """Lists the rows whose slot has several labels. Rows that agree share a slot."""
    for row in range(len(labels)):
        slots[_slot(prints[row], len(slots))] = labels[row]
    for row in range(len(labels)):
        slot = _slot(prints[row], len(slots))
        slots[slot] |= MIXED * (slots[slot] != labels[row])
    count = np.uint64(0)
    for row in range(len(labels)):
        suspects[count] = row
        count += np.uint64(slots[_slot(prints[row], len(slots))] == MIXED)
    return int(np.int64(count))


@helper(inline=True)
def _slot(fingerprint: int, slots: int) -> np.uint32:
    return np.uint32(fingerprint * slots >> 32)


@helper(inline=True)
def _first_equal(codes: Codes, columns: Numbers, prints: Numbers, slots: Numbers, row: int) -> int:
    """Files a row in a hash table, unless one agrees with it. A slot holds a row plus 1."""
    # Searches go upwards, so a slot for each row is kept free at the end.
    slot = _slot(prints[row], len(slots) - len(slots) // SLOTS_PER_ROW)
    while slots[slot]:
        other = np.uint32(slots[slot] - 1)
        if prints[other] == prints[row]:
            differing = 0
            for column in columns:
                differing |= codes[column, row] ^ codes[column, other]
            if not differing:
                return int(other)
        slot = np.uint32(slot + 1)
    slots[slot] = row + 1
    return row


@kernel()
def _find_clash(
    codes: Codes, labels: Numbers, sets: Words, multipliers: Numbers, first: Numbers, room: Numbers
) -> tuple[int, int]:
    """The first two rows with different labels that agree on one of the sets, or row 0 twice.

    Where rows agree on that set and have several labels, `first` gives each the first of them.
    """
    rows, width = len(labels), len(codes)
    prints, suspects = room[:rows], room[rows : 2 * rows]
    columns, slots = room[2 * rows : 2 * rows + width], room[2 * rows + width :]
    for at in range(len(sets)):
        size = one = other = 0
        for column in range(width):
            columns[size] = column
            size += sets[at, column >> 6] >> (column & 63) & 1
        _fill_prints(codes, columns[:size], multipliers, prints)
        count = _list_suspects(labels, prints, slots, suspects)
        fewer_slots = slots[: SLOTS_PER_ROW * count]
        fewer_slots[:] = 0
        for row in suspects[:count]:
            first[row] = _first_equal(codes, columns[:size], prints, fewer_slots, row)
            if labels[first[row]] != labels[row] and (not other or first[row] < one):
                one, other = first[row], row
        if other:
            return one, other
    return 0, 0


@kernel()
def _fill_differences(codes: Codes, labels: Numbers, pairs: Integers, differences: Words) -> bool:
    """False if some pair need not be told apart."""
    for pair in range(pairs.shape[1]):
        first, second = pairs[0, pair], pairs[1, pair]
        if labels[first] == labels[second]:
            return False
        for column in range(len(codes)):
            differs = int(codes[column, first] != codes[column, second])
            differences[column >> 6, pair] |= differs << (column & 63)
    return True


@kernel()
def _fill_needed(sets: Words, differences: Words, hits: Integers, needed: Words) -> None:
    """Marks each attribute that is the only one of its set to tell some pair apart."""
    for at in range(len(sets)):
        hits[:] = 0
        for word in range(len(differences)):
            for pair in range(len(hits)):
                hits[pair] += popcount(differences[word, pair] & sets[at, word])
        for word in range(len(differences)):
            alone = 0
            for pair in range(len(hits)):
                alone |= differences[word, pair] if hits[pair] == 1 else 0
            needed[at, word] = alone & sets[at, word]


class ReductChecker:
    """One set is a bitmask. Several are an array `[set, word]`, and pairs of rows `[2, pair]`."""

    def __init__(self, reduction: Reduction) -> None:
        self.reduction, self.table = reduction, reduction.table
        self.width = len(self.table.columns)
        self.everything, self._words = (1 << self.width) - 1, words_for(self.width)
        self._labels = self.table.decision.codes.astype(np.uint32)
        #: Whether the labels are right. They are the decisions unless the table has a conflict.
        self._is_labelled = False

    def right_labels(self) -> Numbers:
        """Two rows must be told apart exactly when these differ."""
        if not self._is_labelled:
            first = np.arange(len(self._labels), dtype=np.uint32)
            if self._grouped(self._as_sets(self.everything), first):
                self._labels = _labels(self.table, self.reduction.preserve, first)
            self._is_labelled = True
        return self._labels

    def _as_sets(self, attributes: int) -> Words:
        return as_words(attributes, self._words)[None]

    def _grouped(self, sets: Words, first: Numbers) -> tuple[int, int] | None:
        """A clash by the labels as they stand."""
        slots = max(SLOTS_PER_ROW * len(first), FEWEST_SLOTS)
        room = np.empty(2 * len(first) + self.width + slots, np.uint32)
        rows = _find_clash(self.reduction.codes, self._labels, sets, _MULTIPLIERS, first, room)
        return rows if rows[1] else None

    def _clash(self, sets: Words) -> tuple[int, int] | None:
        """There must be at least one set."""
        rows = self._grouped(sets, first := np.empty_like(self._labels))
        if rows and not self._is_labelled:
            self.right_labels()
            rows = self._grouped(sets, first)
        self._is_labelled = True  # Also where a set keeps all decisions apart: none conflict.
        return rows

    def clash(self, attributes: int) -> tuple[int, int] | None:
        """Two rows that must be told apart, and that these attributes do not tell apart."""
        return self._clash(self._as_sets(attributes))

    def differences(self, pairs: Integers) -> Words:
        """`[word, pair]`: where the rows of each pair differ. All must need telling apart."""
        differences = np.zeros((self._words, pairs.shape[1]), np.int64)
        codes, pairs = self.reduction.codes, np.ascontiguousarray(pairs)
        if not _fill_differences(codes, self.right_labels(), pairs, differences):
            raise WrongAnswerError("an engine's pair of rows need not be told apart")
        return differences

    def require_reduct(self, attributes: int, witnesses: Integers) -> None:
        """The witnesses are pairs of rows that show each attribute to be needed."""
        sets = self._as_sets(attributes)
        self._require_sufficient(sets)
        self._require_minimal(sets, self.differences(witnesses))

    def require_reducts(self, sets: Words, differences: Words) -> None:
        """As `require_reduct`, for sets that share their witnesses' `differences`."""
        self._require_sufficient(sets)
        self._require_minimal(sets, differences)

    def require_core(self, core: int, witnesses: Integers) -> None:
        """For each of its attributes, some pair must differ there alone."""
        if core & ~as_mask(_needed(self._as_sets(self.everything), self.differences(witnesses))):
            raise WrongAnswerError("an engine's core has an attribute that can be spared")

    def require_no_reduct(self) -> None:
        if not self.clash(self.everything & ~self.reduction.excluded):
            raise WrongAnswerError("the allowed attributes suffice, against an engine's proof")

    def _require_sufficient(self, sets: Words) -> None:
        if rows := self._clash(sets):
            raise WrongAnswerError(f"an engine's reduct confuses the rows {rows}")

    def _require_minimal(self, sets: Words, differences: Words) -> None:
        """Each set must need all but the included attributes, and have no excluded one."""
        included, excluded = self.reduction.included, self.reduction.excluded
        needed = _needed(sets, differences)
        if included:
            needed |= self._as_sets(included)
        if needed.tobytes() != sets.tobytes():
            raise WrongAnswerError("an engine's reduct has a spare or lacks an included attribute")
        if excluded and (sets & self._as_sets(excluded)).any():
            raise WrongAnswerError("an engine's reduct has an excluded attribute")


def _needed(sets: Words, differences: Words) -> Words:
    needed = np.empty_like(sets)
    _fill_needed(sets, differences, np.empty(differences.shape[1], np.int64), needed)
    return needed


def _labels(table: Table, preserve: Preserve, first: Numbers) -> Numbers:
    """What each kind of reduct keeps of each class of equal rows, which `first` gives."""
    labels, kinds = table.decision.codes.astype(np.uint32), len(table.decision.values)
    owners = first.astype(np.intp)
    conflicts = owners[labels != labels[owners]]
    if table.conflicts is Conflicts.MAJORITY:
        for owner, tally in _tallies(table, owners, conflicts).items():
            labels[owner] = tally.most_common(1)[0][0]
    elif preserve is Preserve.GENERALIZED_DECISION:
        numbers: dict[Hashable, int] = {}
        for owner, tally in _tallies(table, owners, conflicts).items():
            labels[owner] = kinds + numbers.setdefault(frozenset(tally), len(numbers))
    elif preserve is Preserve.POSITIVE_REGION:
        labels[conflicts] = kinds
    else:
        labels[conflicts] = kinds + conflicts
    return labels[owners]


def _tallies(table: Table, owners: Integers, conflicts: Integers) -> dict[int, Counter[int]]:
    """The weight of each decision in each conflict. The lowest comes first, and so wins a tie."""
    rows, tallies = np.isin(owners, conflicts), defaultdict[int, Counter[int]](Counter)
    columns = (column[rows].tolist() for column in (owners, table.decision.codes, table.weights))
    for owner, decision, weight in sorted(zip(*columns, strict=True)):
        tallies[owner][decision] += weight
    return tallies
