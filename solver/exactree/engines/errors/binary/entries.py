"""From rows of a table to the entries of the root, which `columns` describes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.errors.equal_rows import equal_rows
from exactree.runtime.kernels import Integers
from exactree_models.labelled_rows import LabelledRows

# What one more weight in a plane costs, in entries. A small node is a word longer for it.
_ENTRIES_PER_WEIGHT = 200


class Entries(NamedTuple):
    """Weights are in units of `unit`."""

    bits: NDArray[Any]
    used: Integers
    weights: Integers
    starts: Integers
    unit: int


def entries_of(
    table: LabelledRows, rows: NDArray[np.int32], questions: Integers, counts_rows: bool
) -> Entries:
    """Equal rows are merged. `questions` has a feature, and the last code of its first branch."""
    examples, groups = equal_rows(table, rows)
    by_class = np.zeros((len(table.classes), len(examples)), np.int64)
    np.add.at(
        by_class.ravel(), table.labels[rows] * np.int64(len(examples)) + groups, table.weights[rows]
    )
    unit = max(1, int(np.gcd.reduce(by_class, axis=None)))
    by_class = by_class[by_class.any(axis=1)] // unit
    doomed = by_class.sum(axis=0) - by_class.max(axis=0, initial=0)
    planes = [*by_class, np.bincount(groups) * counts_rows, doomed]
    largest = max(int(by_class.sum()), len(rows) * counts_rows)
    word_bits = next(bits for bits in (16, 32, 64) if largest < 2 ** (bits - 1))
    members, weights, starts = [np.zeros(0, np.int64)], list[int](), [0]
    for plane in planes:
        for weight, some in _parts(plane):
            words = -(-len(some) // word_bits)
            members += [some, np.full(words * word_bits - len(some), -1)]
            weights += [weight] * words
        starts.append(len(weights))
    chosen = np.concatenate(members)
    is_used = chosen >= 0
    rows = examples[chosen]
    bits = np.empty((len(weights), len(questions)), f"<i{word_bits // 8}")
    # A few questions at a time, since a flag takes eight times the room of its bit.
    step = 1 + 2**22 // (1 + len(chosen))
    for first in range(0, len(questions), step):
        features, cuts = questions[first : first + step].T
        codes = table.codes[features[0] : features[-1] + 1].take(rows, axis=1)
        flags = (codes[features - features[0]] > cuts[:, None].astype(np.int32)) & is_used
        packed = np.ascontiguousarray(np.packbits(flags, axis=1, bitorder="little"))
        bits[:, first : first + step] = packed.view(bits.dtype).T
    used = np.packbits(is_used, bitorder="little").view(f"<u{word_bits // 8}").astype(np.int64)
    return Entries(bits, used, np.array(weights, np.int64), np.array(starts), unit)


def _parts(weights: Integers) -> list[tuple[int, Integers]]:
    """A few weights, each with the rows that have it, such that they add up to the given ones.

    A row's weight is written in binary up to some digit, and the rest repeats the row.
    """
    rows = np.flatnonzero(weights)
    if not len(rows):
        return []
    unit = int(np.gcd.reduce(weights[rows]))
    rest = weights[rows] // unit
    parts = []
    # Halving saves entries, and takes one more weight.
    while (rest >> 1).sum() > _ENTRIES_PER_WEIGHT:
        parts.append((unit, rows[rest & 1 == 1]))
        unit, rest = 2 * unit, rest >> 1
    return [*parts, (unit, np.repeat(rows, rest))]
