"""A node's rows as bits: a column for each question, packed densely and class by class.

A *word* is one lane of a vector, and each of its bits is an *entry*: a row, or a part of its
weight. The entries of one word have the same weight and lie in the same *plane*. There is a plane
for each class, then one that counts rows, then one for the weight that every tree gets wrong.
"""

from typing import Any, NamedTuple

from numpy import uint64
from numpy.typing import NDArray

from exactree.runtime.bitsets import lowest_bit
from exactree.runtime.kernels import Integers, helper
from exactree.runtime.vectors import (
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
    #: Room for a signed weight of each word, a hash of each column, and a table of those.
    factors: NDArray[Any]
    hashes: Integers
    seen: Integers


@helper(inline=True)
def pack_child(columns: Columns, level: int, question: int, side: int, planes: int) -> None:
    """Copies the entries of the first planes that take one branch to the next level."""
    source, target = columns.bits[level], columns.bits[level + 1]
    used, weights = columns.used[level + 1], columns.weights[level + 1]
    lanes, pitch, count = lane_count(source), source.shape[1], columns.counts[level]
    word_bits, zero = 512 // lanes, splat(source, 0)
    last = -1
    for plane in range(planes):
        columns.starts[level + 1, plane] = last + 1
        place = word_bits
        for word in range(columns.starts[level, plane], columns.starts[level, plane + 1]):
            taken = (source[word, question] ^ (side - 1)) & columns.used[level, word]
            if place < word_bits and weights[last] != columns.weights[level, word]:
                place = word_bits
            while taken:
                if place == word_bits:
                    last, place = last + 1, 0
                    weights[last] = columns.weights[level, word]
                    for first in range(0, count, lanes):
                        store(target, last * pitch + first, zero)
                old, new = splat(source, 1 << lowest_bit(taken)), splat(source, 1 << place)
                for first in range(0, count, lanes):
                    is_clear = lanes_equal(load(source, word * pitch + first) & old, zero)
                    so_far = load(target, last * pitch + first)
                    store(target, last * pitch + first, select(is_clear, so_far, so_far | new))
                used[uint64(last)] = (2 << place) - 1
                taken &= taken - 1
                place += 1
    columns.starts[level + 1, planes] = last + 1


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
