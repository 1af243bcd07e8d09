"""A node's rows as bits: a column for each question, packed densely and class by class.

A *word* is one lane of a vector, and each of its bits is an *entry*: a row, or a part of its
weight. The entries of one word have the same weight and lie in the same *plane*. There is a plane
for each class, then one that counts rows, then one for the weight that every tree gets wrong.
"""

from typing import Any, NamedTuple

from numpy import uint64
from numpy.typing import NDArray

from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import Integers, helper
from exactree.runtime.vectors import (
    VECTOR_BYTES,
    lane_count,
    lanes_equal,
    load,
    popcounts,
    select,
    splat,
    store,
)

# An odd number that fits the narrowest lane.
_MIXER = 0x6D2B


class Columns(NamedTuple):
    """The first axis of most arrays is the level: the root, its child on the path, and so on."""

    #: level × word × question. A set bit takes the second branch.
    bits: NDArray[Any]
    #: level × word: the bits in use, and the weight of each.
    used: Integers
    weights: Integers
    #: level × plane: its first word. One more entry ends the last plane.
    starts: Integers
    #: level × question: its number at the root. `counts` says how many a level has.
    questions: Integers
    counts: Integers
    #: Room for the entries of a child: where each one's word starts, and its bit.
    picked_words: Integers
    picked_bits: NDArray[Any]
    #: Room for a signed weight of each word, a hash of each column, and a table of those.
    factors: NDArray[Any]
    hashes: Integers
    seen: Integers


@helper(inline=True)
def pack_child(columns: Columns, level: int, question: int, side: int, planes: int) -> None:
    """Copies the entries of the first planes that take one branch to the next level."""
    source, used, weights = columns.bits[level], columns.used[level], columns.weights[level]
    word_bits, filled = 8 * VECTOR_BYTES // lane_count(source), 0
    for plane in range(planes):
        columns.starts[level + 1, plane] = filled
        end, picked = columns.starts[level, plane + 1], 0
        for word in range(columns.starts[level, plane], end):
            taken = (source[word, question] ^ (side - 1)) & used[word]
            while taken:
                columns.picked_words[uint64(picked)] = word * source.shape[1]
                columns.picked_bits[uint64(picked)] = taken & -taken
                taken, picked = without_lowest(taken), picked + 1
            if word + 1 == end or weights[word + 1] != weights[word]:
                for first in range(0, picked, word_bits):
                    columns.weights[level + 1, filled] = weights[word]
                    _gather(columns, level, range(first, min(picked, first + word_bits)), filled)
                    filled += 1
                picked = 0
    columns.starts[level + 1, planes] = filled


@helper(inline=True)
def _gather(columns: Columns, level: int, picks: range, word: int) -> None:
    """Makes one word of the next level from some picked entries."""
    source, target = columns.bits[level], columns.bits[level + 1]
    zero = splat(source, 0)
    for first in range(0, columns.counts[level], lane_count(source)):
        gathered, new = zero, splat(source, 1)
        for pick in picks:
            old = load(source, columns.picked_words[uint64(pick)] + first)
            is_clear = lanes_equal(old & splat(source, columns.picked_bits[uint64(pick)]), zero)
            gathered, new = select(is_clear, gathered, gathered | new), new + new
        store(target, word * target.shape[1] + first, gathered)
    columns.used[level + 1, word] = (2 << (picks.stop - picks.start - 1)) - 1


@helper(inline=True)
def weigh(columns: Columns, level: int, planes: range, within: int, weights: Integers) -> int:
    """Fills in the weight of each question's second branch, and returns the weight of both.

    Only these planes count, and unless `within` is negative, only that question's second branch.
    """
    bits = columns.bits[level]
    words = range(columns.starts[level, planes.start], columns.starts[level, planes.stop])
    for first in range(0, columns.counts[level], lane_count(bits)):
        total = splat(bits, 0)
        for word in words:
            column = load(bits, word * bits.shape[1] + first)
            mask = splat(bits, -1 if within < 0 else bits[word, within])
            total += popcounts(column & mask) * splat(bits, columns.weights[level, word])
        store(weights, first, total)
    return weight_of(columns, level, words) if within < 0 else weights[within]


@helper(inline=True)
def weight_of(columns: Columns, level: int, words: range) -> int:
    total = 0
    for word in words:
        total += lowest_bit(~columns.used[level, word]) * columns.weights[level, word]
    return total


@helper(inline=True)
def keep_distinct(columns: Columns, level: int, is_useful: Integers) -> None:
    """Keeps the first useful question for each way to split the level's entries."""
    bits, used, seen = columns.bits[level], columns.used[level], columns.seen
    words, count = columns.starts[level, -1], columns.counts[level]
    # A column is flipped if its first bit is set, so a question equals its opposite.
    for first in range(0, count, lane_count(bits)):
        mixed = splat(bits, 0)
        flip = mixed - (load(bits, first) & splat(bits, 1))
        for word in range(words):
            column = (load(bits, word * bits.shape[1] + first) ^ flip) & splat(bits, used[word])
            mixed = (mixed + column) * splat(bits, _MIXER) + popcounts(mixed)
        store(columns.hashes, first, mixed)
    for slot in range(len(seen)):
        seen[slot] = -1
    kept = 0
    for question in range(count):
        if not is_useful[question]:
            continue
        mixed = columns.hashes[question]
        slot = (mixed * 0x2545F4914F6CDD1D >> 40) & (len(seen) - 1)
        while seen[slot] >= 0:
            other = seen[slot]
            if columns.hashes[other] == mixed and _split_alike(bits, used, words, other, question):
                break
            slot = (slot + 1) & (len(seen) - 1)
        if seen[slot] < 0:
            seen[slot], columns.hashes[kept] = kept, mixed
            columns.questions[level, kept] = columns.questions[level, question]
            if kept < question:
                for word in range(words):
                    bits[word, uint64(kept)] = bits[word, question]
            kept += 1
    columns.counts[level] = kept


@helper(inline=True)
def _split_alike(bits: NDArray[Any], used: Integers, words: int, one: int, other: int) -> bool:
    flip, differences = -((bits[0, one] ^ bits[0, other]) & 1), 0
    for word in range(words):
        differences |= (bits[word, one] ^ bits[word, other] ^ flip) & used[word]
    return differences == 0
