"""Operations on sets that are arrays of words, for use inside kernels."""

from exactree.bits import Words, helper, lowest_bit, popcount


@helper(inline=True)
def has(words: Words, bit: int) -> bool:
    return bool(words[bit >> 6] >> (bit & 63) & 1)


@helper(inline=True)
def add(words: Words, bit: int) -> None:
    words[bit >> 6] |= 1 << (bit & 63)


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
            bits &= bits - 1
            for word in range(len(union)):
                union[word] |= members[row, word]
