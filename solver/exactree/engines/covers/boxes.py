"""A box of inputs as a row of words.

First come the features that take any set of values. Each has a field with a bit for each value and
one guard bit above, so one addition shows which fields are empty. Then each number has three words:
its lowest code negated, its highest code, and 1 if it may be missing. In all three, more is wider.
"""

from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import lowest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

#: Both ends of an empty range.
NO_RANGE = -(2**40)
#: What `separator` returns where it is not one feature.
NONE, SEVERAL = -1, -2


class BoxSpace(NamedTuple):
    """Here the features are numbered with the sets first."""

    full: Words
    #: A word for each word of fields.
    guards: Words
    #: The first bit of each field, and the end of the last.
    starts: Integers
    #: For each bit, its feature.
    owners: Integers
    features: int
    #: Whether a field must hold one value or all.
    equations: bool


@helper(inline=True)
def _is_set_feature(space: BoxSpace, feature: int) -> bool:
    return feature < len(space.starts) - 1


@helper(inline=True)
def _number_at(space: BoxSpace, feature: int) -> int:
    return len(space.guards) + 3 * (feature - len(space.starts) + 1)


@helper(inline=True)
def _words_of(space: BoxSpace, feature: int) -> range:
    return range(space.starts[feature] >> 6, (space.starts[feature + 1] + 63) >> 6)


@helper(inline=True)
def _field(space: BoxSpace, feature: int, word: int) -> int:
    low, high = space.starts[feature] - 64 * word, space.starts[feature + 1] - 64 * word
    return int(space.full[word] & -1 << max(low, 0) & (-1 if high > 63 else ~(-1 << high)))


@helper(inline=True)
def _are_numbers_apart(box: Words, other: Words, at: int) -> bool:
    overlap = min(box[at], other[at]) + min(box[at + 1], other[at + 1])
    return bool(overlap < 0 and not box[at + 2] & other[at + 2])


@helper(inline=True)
def separator(space: BoxSpace, box: Words, other: Words) -> int:
    """The one feature on which two boxes share no value, or else NONE or SEVERAL."""
    found, carry = NONE, np.uint64(0)
    for word in range(len(space.guards)):
        common, full = np.uint64(box[word] & other[word]), np.uint64(space.full[word])
        total = common + full + carry
        carry = (common | full & ~total) >> np.uint64(63)
        empty = space.guards[word] & ~np.int64(total)
        if empty:
            if found != NONE or popcount(empty) > 1:
                return SEVERAL
            found = space.owners[64 * word + lowest_bit(empty)]
    for feature in range(len(space.starts) - 1, space.features):
        if _are_numbers_apart(box, other, _number_at(space, feature)):
            if found != NONE:
                return SEVERAL
            found = feature
    return found


@helper(inline=True)
def meet(space: BoxSpace, box: Words, other: Words) -> bool:
    return separator(space, box, other) == NONE


@helper(inline=True)
def separates(space: BoxSpace, box: Words, other: Words, feature: int) -> bool:
    if not _is_set_feature(space, feature):
        return _are_numbers_apart(box, other, _number_at(space, feature))
    common = 0
    for word in _words_of(space, feature):
        common |= box[word] & other[word] & _field(space, feature, word)
    return not common


@helper(inline=True)
def within(space: BoxSpace, box: Words, other: Words) -> bool:
    for word in range(len(space.guards)):
        if box[word] & ~other[word]:
            return False
    word = len(space.guards)
    while word < len(box) and box[word] <= other[word]:
        word += 1
    return word == len(box)


@helper()
def assign(space: BoxSpace, box: Words, other: Words, feature: int) -> None:
    """Gives a box the other's condition on one feature."""
    if _is_set_feature(space, feature):
        for word in _words_of(space, feature):
            box[word] ^= (box[word] ^ other[word]) & _field(space, feature, word)
    else:
        for word in range(_number_at(space, feature), _number_at(space, feature + 1)):
            box[word] = other[word]


@helper(inline=True)
def join(space: BoxSpace, box: Words, other: Words) -> None:
    """Grows a box into the smallest that holds the other too."""
    for word in range(len(space.guards)):
        while space.equations and other[word] & ~box[word]:
            feature = space.owners[64 * word + lowest_bit(other[word] & ~box[word])]
            assign(space, box, space.full, feature)
        box[word] |= other[word]
    for word in range(len(space.guards), len(box)):
        box[word] = max(box[word], other[word])


@helper(inline=True)
def intersect(space: BoxSpace, box: Words, other: Words) -> None:
    for word in range(len(space.guards)):
        box[word] &= other[word]
    for at in range(len(space.guards), len(box), 3):
        for word in range(at, at + 3):
            box[word] = min(box[word], other[word])
        if box[at] + box[at + 1] < 0:
            box[at] = box[at + 1] = NO_RANGE


@helper(inline=True)
def sides(space: BoxSpace, feature: int) -> int:
    """In how many ways a condition on a feature can avoid a box."""
    if not _is_set_feature(space, feature):
        return 2
    return int(space.starts[feature + 1] - space.starts[feature] - 1) if space.equations else 1


@helper()
def avoid(space: BoxSpace, box: Words, other: Words, feature: int, side: int) -> bool:
    """Narrows one feature of a box until it misses the other. False if nothing is left.

    A range keeps what lies above on side 0, and below on side 1. An equation's side is its value.
    """
    if _is_set_feature(space, feature):
        left, bit = 0, space.starts[feature] + side
        for word in _words_of(space, feature):
            kept = int(word == bit >> 6) << (bit & 63) if space.equations else -1
            field = _field(space, feature, word)
            box[word] &= ~field | kept & ~other[word]
            left |= box[word] & field
        return left != 0
    at = _number_at(space, feature)
    box[at + 2] &= ~other[at + 2]
    if other[at] != NO_RANGE:
        box[at + side] = min(box[at + side], -other[at + 1 - side] - 1)
        if box[at] + box[at + 1] < 0:
            box[at] = box[at + 1] = NO_RANGE
    return bool(box[at] != NO_RANGE or box[at + 2])


@helper()
def side_of(space: BoxSpace, box: Words, other: Words, feature: int) -> int:
    """The side on which a box lies of another that this feature separates from it."""
    if not _is_set_feature(space, feature):
        at = _number_at(space, feature)
        return int(box[at + 1] < other[at + 1])
    for word in _words_of(space, feature):
        value = box[word] & _field(space, feature, word)
        if value:
            return int(64 * word + lowest_bit(value) - space.starts[feature])
    return 0


@kernel()
def list_holders(
    space: BoxSpace, boxes: Words, rules: Words, in_part: bool, found: Integers, flag: Integers
) -> int:
    """Lists the pairs of a box and a rule that holds it, or some of it, as far as there is room.

    Returns how many there are.
    """
    count = 0
    for at in range(len(boxes)):
        if is_set(flag):
            break
        box = boxes[at]
        for rule in range(len(rules)):
            if meet(space, box, rules[rule]) if in_part else within(space, box, rules[rule]):
                if count < found.shape[1]:
                    found[0, count], found[1, count] = at, rule
                count += 1
    return count
