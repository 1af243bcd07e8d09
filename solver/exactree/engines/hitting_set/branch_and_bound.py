"""The search for a set of attributes within a budget that meets every known entry.

A node of the search tree lists the entries that its path misses. It filters them from its parent's
list only as far as it needs them, because a few dozen small entries refute most nodes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import lowest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# How `advance` can end.
EXHAUSTED, CANDIDATE, PAUSED = range(3)
# The places in `Tree.state`.
LEVEL, IS_OPEN, BUDGET, EFFORT = range(4)

CHUNK = 64
WINDOW = 32
PACKED = 1 << 30


class Tree(NamedTuple):
    """The path from the root to the current node. The first axis is the level.

    A refuted node keeps this promise: no set of its `allowed` attributes within its budget meets
    the entries that it has used, and `used` is the union of those.
    """

    #: `[level, word, entry]`, with each list's length and how far it has read the one above.
    lists: Words
    lengths: Integers
    read: Integers
    allowed: Words
    #: The entry that the node branches on, and the merit of each of its attributes.
    branches: Words
    merits: NDArray[np.float64]
    used: Words
    #: The attribute that led to the node, and the price of the path.
    chosen: Integers
    spent: Integers
    prices: Integers
    #: Scratch space: what the bound leaves of each price, and a number for each entry.
    residues: Integers
    keys: Integers
    state: Integers


@helper()
def _extend(tree: Tree, level: int) -> bool:
    """Filters one more chunk down towards a level's list. False if there is none left to read."""
    top = level
    while top > 0 and tree.read[top] == tree.lengths[top - 1]:
        top -= 1
    if top == 0:
        return False
    for at in range(top, level + 1):
        start, length = tree.read[at], tree.lengths[at]
        stop = min(tree.lengths[at - 1], start + CHUNK * (1 + level - at))
        tree.read[at] = stop
        tests = tree.lists[at - 1, tree.chosen[at] >> 6, start:stop]
        shift = tree.chosen[at] & 63
        kept = np.uint64(0)
        for word in range(tree.lists.shape[1]):
            source, target = tree.lists[at - 1, word, start:stop], tree.lists[at, word, length:]
            kept = np.uint64(0)
            for entry in range(len(source)):
                target[kept] = source[entry]
                kept += np.uint64(~tests[entry] >> shift & 1)
        tree.lengths[at] = length + np.int64(kept)
    return True


@helper(inline=True)
def _least(keys: Integers) -> int:
    least = PACKED << 32
    for entry in range(len(keys)):
        least = min(least, keys[entry])
    return least


@helper()
def _pack(tree: Tree, level: int, keys: Integers, slack: int) -> None:
    """Bounds the cost by charging entries to their attributes' prices, the smallest first.

    It bars each attribute whose uncharged price no longer fits, which is all of them if the charges
    pass the budget. With unit prices this is a packing of disjoint entries.
    """
    entries, allowed, residues = tree.lists[level], tree.allowed[level], tree.residues
    for attribute in range(len(residues)):
        residues[attribute] = tree.prices[attribute]
    union = tree.branches[level + 1]  # Free until the first child is opened.
    union[:] = 0
    while slack >= 0:
        key = _least(keys)
        if key >= PACKED << 32:
            break
        entry, charge = key & 0xFFFFFFFF, slack + 1
        for word in range(len(allowed)):
            union[word] |= entries[word, entry]
            bits = entries[word, entry] & allowed[word]
            while bits:
                charge = min(charge, residues[64 * word + lowest_bit(bits)])
                bits &= bits - 1
        slack -= charge
        tree.state[EFFORT] -= len(keys) * len(allowed) // CHUNK**2
        for word in range(len(allowed)):
            bits, paid = entries[word, entry] & allowed[word], 0
            while bits:
                attribute = 64 * word + lowest_bit(bits)
                residues[attribute] -= charge
                paid |= bits & -bits if residues[attribute] == 0 else 0
                bits &= bits - 1
            words = entries[word]
            for other in range(len(keys) if paid else 0):
                keys[other] = PACKED << 32 if words[other] & paid else keys[other]
    for word in range(len(allowed)):
        barred, left = 0, residues[64 * word : 64 * word + 64]
        for bit in range(len(left)):
            barred |= int(left[bit] > slack) << bit
        if barred & allowed[word]:
            allowed[word] &= ~barred
            for other in range(len(allowed)):
                tree.used[level, other] |= union[other]


@helper()
def _open(tree: Tree, level: int, cheapest: int) -> bool:
    """Bounds a node and picks its branches. False if its path meets every known entry."""
    room = tree.state[BUDGET] - tree.spent[level]
    entries, allowed = tree.lists[level], tree.allowed[level]
    if room < 0:
        allowed[:] = 0
        return True
    depth = room // cheapest
    window = WINDOW << min(max(depth - 2, 0), 8)
    while tree.lengths[level] < window and _extend(tree, level):
        pass
    if not tree.lengths[level]:
        return False
    keys = tree.keys[: min(tree.lengths[level], 2 * window)]
    for entry in range(len(keys)):
        keys[entry] = entry
    for word in range(len(allowed)):
        words, mask = entries[word], allowed[word]
        for entry in range(len(keys)):
            keys[entry] += popcount(words[entry] & mask) << 32
    least = _least(keys)
    for word in range(len(allowed)):
        tree.branches[level, word] = entries[word, least & 0xFFFFFFFF]
        tree.used[level, word] |= tree.branches[level, word]
    if depth <= 2:  # The children are too cheap to be worth bounding or ordering.
        return True
    weights = tree.keys[len(keys) : 2 * len(keys)]
    for entry in range(len(keys)):
        weights[entry] = 1 << max(0, 6 - ((keys[entry] >> 32) - (least >> 32)))
    _pack(tree, level, keys, room)
    for word in range(len(allowed)):
        words, bits = entries[word], tree.branches[level, word] & allowed[word]
        while bits:
            bit, merit = lowest_bit(bits), 0
            for entry in range(len(weights)):
                merit += weights[entry] if words[entry] >> bit & 1 else 0
            tree.merits[level, 64 * word + bit] = merit / tree.prices[64 * word + bit]
            bits &= bits - 1
    return True


@helper(inline=True)
def _next_branch(tree: Tree, level: int, is_ordered: bool) -> int:
    best, best_merit = -1, -1.0
    for word in range(tree.allowed.shape[1]):
        bits = tree.branches[level, word] & tree.allowed[level, word]
        while bits:
            attribute = 64 * word + lowest_bit(bits)
            if not is_ordered:
                return attribute
            if tree.merits[level, attribute] > best_merit:
                best, best_merit = attribute, tree.merits[level, attribute]
            bits &= bits - 1
    return best


@helper(inline=True)
def _can_finish(tree: Tree, level: int) -> bool:
    """Narrows a node that can afford one more attribute to those in all of its entries.

    It reads the parent's list in place, and stops as soon as no attribute is left.
    """
    parent, attribute, start = level - 1, tree.chosen[level], 0
    while True:
        if start == tree.lengths[parent] and not _extend(tree, parent):
            return True
        stop = min(tree.lengths[parent], start + CHUNK)
        tests, shift = tree.lists[parent, attribute >> 6, start:stop], attribute & 63
        left = seen = 0
        for word in range(tree.lists.shape[1]):
            words, common, union = tree.lists[parent, word, start:stop], -1, 0
            for entry in range(len(words)):
                met = -(tests[entry] >> shift & 1)
                common &= words[entry] | met
                union |= words[entry] & ~met
            tree.allowed[level, word] &= common
            tree.used[level, word] |= union
            left |= tree.allowed[level, word]
            seen |= union
        if seen and not left:
            return False
        start = stop


@helper(inline=True)
def _strike(tree: Tree, level: int) -> None:
    """Takes in the refutation of a node's child.

    An attribute in none of the entries used would fare no better than the child's own, so it is
    barred too unless it is cheaper.
    """
    price = tree.prices[tree.chosen[level + 1]]
    for word in range(tree.used.shape[1]):
        tree.used[level, word] |= tree.used[level + 1, word]
        idle = tree.allowed[level, word] & ~tree.used[level + 1, word]
        while idle:
            if tree.prices[64 * word + lowest_bit(idle)] >= price:
                tree.allowed[level, word] ^= idle & -idle
            idle &= idle - 1


@kernel()
def advance(tree: Tree, cheapest: int, flag: Integers) -> int:
    """Searches on until the path is a candidate, the tree is exhausted, or its effort is spent."""
    state = tree.state
    level = state[LEVEL]
    while True:
        if not state[IS_OPEN]:
            state[LEVEL] = level
            if state[EFFORT] <= 0 or is_set(flag):
                return PAUSED
            if not _open(tree, level, cheapest):
                return CANDIDATE
            state[EFFORT] -= 1 + tree.lengths[level] * tree.used.shape[1] // CHUNK
            state[IS_OPEN] = True
        room = state[BUDGET] - tree.spent[level]
        attribute = _next_branch(tree, level, room >= 3 * cheapest)
        if attribute < 0:
            if level == 0:
                return EXHAUSTED
            level -= 1
            _strike(tree, level)
            continue
        child = level + 1
        state[EFFORT] -= tree.used.shape[1] // 4
        tree.allowed[level, attribute >> 6] ^= 1 << (attribute & 63)
        for word in range(tree.used.shape[1]):
            tree.allowed[child, word] = tree.allowed[level, word]
            tree.used[child, word] = 0
        tree.chosen[child] = attribute
        room -= tree.prices[attribute]
        if room < 0 or (room < 2 * cheapest and not _can_finish(tree, child)):
            _strike(tree, level)
            continue
        tree.spent[child] = tree.spent[level] + tree.prices[attribute]
        tree.lengths[child] = tree.read[child] = 0
        level, state[IS_OPEN] = child, False
