"""Sets as arrays of 64-bit words, lowest member first.

The helpers and instructions are for kernels. The functions after them are for Python: they turn
flags and the integers of `exactree_models.bitmasks` into words, and back.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from exactree.runtime.kernels import Integers, Words, helper, instruction


@helper(inline=True)
def has(words: Words, bit: int) -> bool:
    return bool(words[bit >> 6] >> (bit & 63) & 1)


@helper(inline=True)
def add(words: Words, bit: int) -> None:
    words[bit >> 6] |= 1 << (bit & 63)


@helper(inline=True)
def remove(words: Words, bit: int) -> None:
    words[bit >> 6] &= ~(1 << (bit & 63))


@helper(inline=True)
def copy(source: Words, target: Words) -> None:
    """As many words as the shorter of the two has."""
    for word in range(min(len(source), len(target))):
        target[word] = source[word]


@helper(inline=True)
def first_in_both(first: Words, second: Words) -> int:
    """The lowest common member, or -1."""
    for word in range(len(first)):
        if first[word] & second[word]:
            return 64 * word + lowest_bit(first[word] & second[word])
    return -1


@helper(inline=True)
def fill(words: Words, value: int) -> None:
    for word in range(len(words)):
        words[word] = value


@helper(inline=True)
def count_common(first: Words, second: Words) -> int:
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count


@helper(inline=True)
def is_within(part: Words, whole: Words) -> bool:
    outside = 0
    for word in range(len(part)):
        outside |= part[word] & ~whole[word]
    return outside == 0


@helper(inline=True)
def unite(members: Words, chosen: Words, union: Words) -> None:
    """The union of the rows of `members` that `chosen` names."""
    fill(union, 0)
    for at in range(len(chosen)):
        bits = chosen[at]
        while bits:
            row = 64 * at + lowest_bit(bits)
            bits = without_lowest(bits)
            for word in range(len(union)):
                union[word] |= members[row, word]


@instruction
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@instruction
def without_lowest(_: Any, word: Any) -> Any:
    """`word & (word - 1)`, whose subtraction numba leaves undefined if only the top bit is set."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), generate


@instruction
def highest_bit(_: Any, word: Any) -> Any:
    """The position of the highest set bit, or -1."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.sub(args[0].type(63), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), generate


def words_for(bits: int) -> int:
    return max(1, (bits + 63) // 64)


def pack(flags: NDArray[np.bool_]) -> Words:
    """The last axis of `flags` as bitsets."""
    packed = np.zeros((*flags.shape[:-1], 8 * words_for(flags.shape[-1])), np.uint8)
    packed[..., : (flags.shape[-1] + 7) // 8] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view("<i8")


def unpack(words: Words, bits: int) -> NDArray[np.bool_]:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=bits, bitorder="little").view(np.bool_)


def sizes(sets: Words, axis: int = -1) -> Integers:
    """The number of members of each set. The words of one set lie along `axis`."""
    # Of a signed word, NumPy would count the bits of the absolute value.
    counts: Integers = np.bitwise_count(sets.view(np.uint64)).sum(axis=axis, dtype=np.int64)
    return counts


def as_words(mask: int, words: int) -> Words:
    return np.frombuffer(bytearray(mask.to_bytes(8 * words, "little")), "<i8")


def as_word_rows(masks: Sequence[int], words: int) -> Words:
    """A row of words for each mask."""
    octets = bytearray().join([mask.to_bytes(8 * words, "little") for mask in masks])
    return np.frombuffer(octets, "<i8").reshape(len(masks), words)


def as_mask(words: Words) -> int:
    return int.from_bytes(words.tobytes(), "little")


def as_masks(rows: Words) -> list[int]:
    """A mask for each row of words."""
    return [as_mask(row) for row in rows]
