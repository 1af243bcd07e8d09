"""Checks sets of attributes against the table itself. It takes no engine's word for an entry."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import popcount, words_for
from exactree.runtime.kernels import Integers, Words, kernel
from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Preserve, Reduction
from exactree_models.table import Conflicts, Table

CELLS_PER_BLOCK = 2**18
_MULTIPLIERS = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, limits.MAX_FEATURES)


@kernel()
def _fill_keys(
    codes: NDArray[np.integer],
    labels: Integers,
    sets: Words,
    multipliers: Integers,
    label_bits: int,
    keys: Integers,
) -> None:
    """A key is a row's fingerprint on a set, with its label in the lowest bits."""
    for at in range(len(sets)):
        for start in range(0, len(labels), 2048):
            block, own = keys[at, start : start + 2048], labels[start : start + 2048]
            for row in range(len(block)):
                block[row] = own[row]
            for column in range(len(codes)):
                if sets[at, column >> 6] >> (column & 63) & 1:
                    values, factor = codes[column, start:], multipliers[column] << label_bits
                    for row in range(len(block)):
                        block[row] += np.int64(values[row]) * factor


@kernel()
def _fill_suspects(keys: Integers, label_bits: int, suspects: NDArray[np.bool_]) -> int:
    """Marks and counts where sorted keys change label but not fingerprint, as every clash does."""
    count = 0
    for at in range(len(keys)):
        before, after, marks = keys[at, :-1], keys[at, 1:], suspects[at]
        for row in range(len(marks)):
            change = before[row] ^ after[row]
            marks[row] = (change != 0) & (change >> label_bits == 0)
            count += marks[row]
    return count


@kernel()
def _fill_differences(
    codes: NDArray[np.integer], labels: Integers, pairs: Integers, differences: Words
) -> bool:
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
        self.labels = self.table.decision.codes.astype(np.int64)
        self.label_bits = len(self.table.decision.values).bit_length()
        #: Whether the labels are right. They are the decisions unless the table has a conflict.
        self._is_labelled = False

    @cached_property
    def codes(self) -> NDArray[np.unsignedinteger]:
        """`[column, row]`, made only once there is something to check."""
        most = max([len(column.values) for column in self.table.columns], default=0)
        cells = [column.codes for column in self.table.columns]
        codes: NDArray[Any] = np.array(cells, np.uint8 if most <= 256 else np.uint32)
        return codes.reshape(self.width, len(self.table))

    def _label(self) -> None:
        if not self._is_labelled and self._suspects(self._as_sets([(1 << self.width) - 1]))[0]:
            self.labels = _labels(self.table, self.reduction.preserve)
            self.label_bits = int(self.labels.max()).bit_length()
        self._is_labelled = True

    def right_labels(self) -> Integers:
        """Two rows must be told apart exactly when these differ."""
        self._label()
        return self.labels

    def _as_sets(self, sets: Iterable[int]) -> Words:
        words = words_for(self.width)
        octets = bytearray().join([each.to_bytes(8 * words, "little") for each in sets])
        return np.frombuffer(octets, "<i8").reshape(-1, words)

    def _keys(self, sets: Words) -> Integers:
        keys = np.empty((len(sets), len(self.labels)), np.int64)
        _fill_keys(self.codes, self.labels, sets, _MULTIPLIERS, self.label_bits, keys)
        return keys

    def _suspects(self, sets: Words) -> tuple[int, NDArray[np.bool_]]:
        keys, suspects = self._keys(sets), np.empty((len(sets), len(self.labels) - 1), np.bool_)
        keys.sort()
        return _fill_suspects(keys, self.label_bits, suspects), suspects

    def clash(self, attributes: int) -> tuple[int, int] | None:
        """Two rows that must be told apart, and that these attributes do not tell apart."""
        self._label()
        sets = self._as_sets([attributes])
        prints = self._keys(sets)[0] >> self.label_bits
        for suspect in np.unique(np.sort(prints)[1:][self._suspects(sets)[1][0]]):
            rows = np.flatnonzero(prints == suspect)
            while len(rows):
                cells = self.codes.take(rows, axis=1)[members(attributes)]
                is_equal = (cells == cells[:, :1]).all(axis=0)
                if len(rivals := rows[is_equal & (self.labels[rows] != self.labels[rows[0]])]):
                    return int(rows[0]), int(rivals[0])
                rows = rows[~is_equal]
        return None

    def differences(self, pairs: Integers) -> Words:
        """`[word, pair]`: where the rows of each pair differ. All must need telling apart."""
        self._label()
        differences = np.zeros((words_for(self.width), pairs.shape[1]), np.int64)
        if not _fill_differences(self.codes, self.labels, np.ascontiguousarray(pairs), differences):
            raise WrongAnswerError("an engine's pair of rows need not be told apart")
        return differences

    def require_reduct(self, attributes: int, witnesses: Integers) -> None:
        """The witnesses are pairs of rows that show each attribute to be needed."""
        sets = self._as_sets([attributes])
        self._require_sufficient(sets)
        self._require_minimal(sets, self.differences(witnesses))

    def require_reducts(self, sets: Words, differences: Words) -> None:
        """As `require_reduct`, for sets that share their witnesses' `differences`."""
        self._require_sufficient(sets)
        self._require_minimal(sets, differences)

    def require_core(self, core: int, witnesses: Integers) -> None:
        """For each of its attributes, some pair must differ there alone."""
        everything = self._as_sets([(1 << self.width) - 1])
        if core & ~_as_int(_needed(everything, self.differences(witnesses))):
            raise WrongAnswerError("an engine's core has an attribute that can be spared")

    def require_no_reduct(self) -> None:
        if not self.clash((1 << self.width) - 1 & ~self.reduction.excluded):
            raise WrongAnswerError("the allowed attributes suffice, against an engine's proof")

    def _require_sufficient(self, sets: Words) -> None:
        step = max(1, CELLS_PER_BLOCK // len(self.labels))
        for start in range(0, len(sets), step):
            count, suspects = self._suspects(some := sets[start : start + step])
            if not count:  # A set that keeps all decisions apart shows that there is no conflict.
                self._is_labelled = True
                continue
            for doubted in some[suspects.any(axis=1)]:
                if rows := self.clash(_as_int(doubted)):
                    raise WrongAnswerError(f"an engine's reduct confuses the rows {rows}")

    def _require_minimal(self, sets: Words, differences: Words) -> None:
        """Each set must need all but the included attributes, and have no excluded one."""
        included, excluded = self.reduction.included, self.reduction.excluded
        needed = _needed(sets, differences)
        if included:
            needed |= self._as_sets([included])
        if needed.tobytes() != sets.tobytes():
            raise WrongAnswerError("an engine's reduct has a spare or lacks an included attribute")
        if excluded and (sets & self._as_sets([excluded])).any():
            raise WrongAnswerError("an engine's reduct has an excluded attribute")


def _as_int(words: Words) -> int:
    return int.from_bytes(words.tobytes(), "little")


def _needed(sets: Words, differences: Words) -> Words:
    needed = np.empty_like(sets)
    _fill_needed(sets, differences, np.empty(differences.shape[1], np.int64), needed)
    return needed


def _labels(table: Table, preserve: Preserve) -> Integers:
    """What each kind of reduct keeps of a class of equal rows, as a number for each row."""
    classes, count = np.zeros(len(table), np.int64), 1
    for column in table.columns:
        classes, count = classes * len(column.values) + column.codes, count * len(column.values)
        if count >= 2**63 // limits.MAX_ROWS:
            classes, count = np.unique(classes, return_inverse=True)[1], len(table)
    classes = np.unique(classes, return_inverse=True)[1]
    kinds = len(table.decision.values)
    outcomes, which = np.unique(classes * kinds + table.decision.codes, return_inverse=True)
    weights = np.bincount(which, table.weights)  # Exact: the total weight fits a float.
    owners, decisions = np.divmod(outcomes, kinds)
    labels = np.empty(owners[-1] + 1, np.int64)
    labels[owners] = decisions
    is_shared = np.bincount(owners)[owners] > 1
    tallies: dict[int, Counter[int]] = defaultdict(Counter)
    shared = (column[is_shared].tolist() for column in (owners, decisions, weights))
    for owner, decision, weight in zip(*shared, strict=True):
        tallies[owner][decision] = weight
    numbers: dict[Hashable, int] = {}
    for owner, tally in tallies.items():
        if table.conflicts is Conflicts.MAJORITY:
            labels[owner] = tally.most_common(1)[0][0]
            continue
        kept = {
            Preserve.DISCERNIBILITY: owner,
            Preserve.POSITIVE_REGION: "boundary",
            Preserve.GENERALIZED_DECISION: frozenset(tally),
        }[preserve]
        labels[owner] = kinds + numbers.setdefault(kept, len(numbers))
    return labels[classes]
