"""The search for a set of elements within a budget that meets every known edge.

A node of the search tree lists the edges that its path misses. It filters them from its parent's
list only as far as it needs them, because a few dozen small edges refute most nodes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import as_words, copy, lowest_bit, popcount, without_lowest, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bitmasks import mask_of

# How `advance` can end.
EXHAUSTED, CANDIDATE, PAUSED = range(3)
# The places in `BranchStack.state`.
LEVEL, IS_OPEN, BUDGET, EFFORT = range(4)

ENDLESS = 2**62
# A list is filtered this many edges at a time, and a node near the leaves looks at a window of it.
CHUNK = 64
WINDOW = 32
# An edge's key is its size, with its place in the low 32 bits. This size takes it out of a packing.
PACKED = 1 << 30


class BranchStack(NamedTuple):
    """The path from the root to the current node. The first axis is the level.

    A refuted node keeps this promise: no set of its `allowed` elements within its budget meets
    the edges that it has used, and `used` is the union of those.
    """

    #: `[level, word, edge]`, with each list's length and how far it has read the one above.
    lists: Words
    lengths: Integers
    read: Integers
    allowed: Words
    #: The edge that the node branches on, and the merit of each of its elements.
    branches: Words
    merits: NDArray[np.float64]
    used: Words
    #: The element that led to the node, and the price of the path.
    chosen: Integers
    spent: Integers
    prices: Integers
    #: Scratch space: what the bound leaves of each price, and a number for each edge.
    residues: Integers
    keys: Integers
    state: Integers


def branch_stack(prices: Integers, depth: int, capacity: int) -> BranchStack:
    """Room for paths of up to `depth` elements, and for so many edges."""
    levels, words = depth + 2, words_for(len(prices))
    numbers, sets = np.zeros((4, levels), np.int64), np.zeros((3, levels, words), np.int64)
    return BranchStack(
        lists=np.empty((levels, words, capacity), np.int64),
        lengths=numbers[0],
        read=numbers[1],
        allowed=sets[0],
        branches=sets[1],
        merits=np.empty((levels, len(prices))),
        used=sets[2],
        chosen=numbers[2],
        spent=numbers[3],
        prices=prices,
        residues=np.empty_like(prices),
        keys=np.empty(2 * capacity, np.int64),
        state=np.zeros(4, np.int64),
    )


@helper()
def _extend(tree: BranchStack, level: int) -> bool:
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
            for edge in range(len(source)):
                target[kept] = source[edge]
                kept += np.uint64(~tests[edge] >> shift & 1)
        tree.lengths[at] = length + np.int64(kept)
    return True


@helper(inline=True)
def _least(keys: Integers) -> int:
    least = PACKED << 32
    for edge in range(len(keys)):
        least = min(least, keys[edge])
    return least


@helper()
def _pack(tree: BranchStack, level: int, keys: Integers, slack: int) -> None:
    """Bounds the cost by charging edges to their elements' prices, the smallest first.

    It bars each element whose uncharged price no longer fits, which is all of them if the charges
    pass the budget. With unit prices this is a packing of disjoint edges.
    """
    edges, allowed, residues = tree.lists[level], tree.allowed[level], tree.residues
    copy(tree.prices, residues)
    union = tree.branches[level + 1]  # Free until the first child is opened.
    union[:] = 0
    while slack >= 0:
        key = _least(keys)
        if key >= PACKED << 32:
            break
        edge, charge = key & 0xFFFFFFFF, slack + 1
        for word in range(len(allowed)):
            union[word] |= edges[word, edge]
            bits = edges[word, edge] & allowed[word]
            while bits:
                charge = min(charge, residues[64 * word + lowest_bit(bits)])
                bits = without_lowest(bits)
        # Some element must meet this edge, and each has this much of its price uncharged.
        slack -= charge
        tree.state[EFFORT] -= len(keys) * len(allowed) // CHUNK**2
        for word in range(len(allowed)):
            bits, paid = edges[word, edge] & allowed[word], 0
            while bits:
                element = 64 * word + lowest_bit(bits)
                residues[element] -= charge
                paid |= bits & -bits if residues[element] == 0 else 0
                bits = without_lowest(bits)
            words = edges[word]
            for other in range(len(keys) if paid else 0):
                keys[other] = PACKED << 32 if words[other] & paid else keys[other]
    # A set with an element costs all the charges, and what is left of that element's price.
    for word in range(len(allowed)):
        barred, left = 0, residues[64 * word : 64 * word + 64]
        for bit in range(len(left)):
            barred |= int(left[bit] > slack) << bit
        if barred & allowed[word]:
            allowed[word] &= ~barred
            for other in range(len(allowed)):
                tree.used[level, other] |= union[other]


@helper()
def _open(tree: BranchStack, level: int, cheapest: int) -> bool:
    """Bounds a node and picks its branches. False if its path meets every known edge."""
    room = tree.state[BUDGET] - tree.spent[level]
    edges, allowed = tree.lists[level], tree.allowed[level]
    if room < 0:  # The budget has fallen below the path's own price.
        allowed[:] = 0
        return True
    depth = room // cheapest
    window = WINDOW << min(max(depth - 2, 0), 8)
    while tree.lengths[level] < window and _extend(tree, level):
        pass
    if not tree.lengths[level]:
        return False
    keys = tree.keys[: min(tree.lengths[level], 2 * window)]
    for edge in range(len(keys)):
        keys[edge] = edge
    for word in range(len(allowed)):
        words, mask = edges[word], allowed[word]
        for edge in range(len(keys)):
            keys[edge] += popcount(words[edge] & mask) << 32
    least = _least(keys)
    for word in range(len(allowed)):
        tree.branches[level, word] = edges[word, least & 0xFFFFFFFF]
        tree.used[level, word] |= tree.branches[level, word]
    if depth <= 2:  # The children are too cheap to be worth bounding or ordering.
        return True
    weights = tree.keys[len(keys) : 2 * len(keys)]
    for edge in range(len(keys)):
        weights[edge] = 1 << max(0, 6 - ((keys[edge] >> 32) - (least >> 32)))
    _pack(tree, level, keys, room)
    for word in range(len(allowed)):
        words, bits = edges[word], tree.branches[level, word] & allowed[word]
        while bits:
            bit, merit = lowest_bit(bits), 0
            for edge in range(len(weights)):
                merit += weights[edge] if words[edge] >> bit & 1 else 0
            tree.merits[level, 64 * word + bit] = merit / tree.prices[64 * word + bit]
            bits = without_lowest(bits)
    return True


@helper(inline=True)
def _next_branch(tree: BranchStack, level: int, is_ordered: bool) -> int:
    best, best_merit = -1, -1.0
    for word in range(tree.allowed.shape[1]):
        bits = tree.branches[level, word] & tree.allowed[level, word]
        while bits:
            element = 64 * word + lowest_bit(bits)
            if not is_ordered:
                return element
            if tree.merits[level, element] > best_merit:
                best, best_merit = element, tree.merits[level, element]
            bits = without_lowest(bits)
    return best


@helper(inline=True)
def _can_finish(tree: BranchStack, level: int) -> bool:
    """Narrows a node that can afford one more element to those in all of its edges.

    It reads the parent's list in place, and stops as soon as no element is left.
    """
    parent, element, start = level - 1, tree.chosen[level], 0
    while True:
        if start == tree.lengths[parent] and not _extend(tree, parent):
            return True
        stop = min(tree.lengths[parent], start + CHUNK)
        tests, shift = tree.lists[parent, element >> 6, start:stop], element & 63
        left = seen = 0
        for word in range(tree.lists.shape[1]):
            words, common, union = tree.lists[parent, word, start:stop], -1, 0
            for edge in range(len(words)):
                met = -(tests[edge] >> shift & 1)
                common &= words[edge] | met
                union |= words[edge] & ~met
            tree.allowed[level, word] &= common
            tree.used[level, word] |= union
            left |= tree.allowed[level, word]
            seen |= union
        if seen and not left:  # Edges are missed, and no one element meets them all.
            return False
        start = stop


@helper(inline=True)
def _strike(tree: BranchStack, level: int) -> None:
    """Takes in the refutation of a node's child.

    An element in none of the edges used would fare no better than the child's own, so it is
    barred too unless it is cheaper.
    """
    price = tree.prices[tree.chosen[level + 1]]
    for word in range(tree.used.shape[1]):
        tree.used[level, word] |= tree.used[level + 1, word]
        idle = tree.allowed[level, word] & ~tree.used[level + 1, word]
        while idle:
            if tree.prices[64 * word + lowest_bit(idle)] >= price:
                tree.allowed[level, word] ^= idle & -idle
            idle = without_lowest(idle)


@helper()
def advance(tree: BranchStack, cheapest: int, flag: Integers) -> int:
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
        element = _next_branch(tree, level, room >= 3 * cheapest)
        if element < 0:  # Every element of the branching edge is refuted or barred.
            if level == 0:
                return EXHAUSTED
            level -= 1
            _strike(tree, level)
            continue
        child = level + 1
        state[EFFORT] -= tree.used.shape[1] // 4
        # This child covers every set with the element, so the later ones go without it.
        tree.allowed[level, element >> 6] ^= 1 << (element & 63)
        for word in range(tree.used.shape[1]):
            tree.allowed[child, word] = tree.allowed[level, word]
            tree.used[child, word] = 0
        tree.chosen[child] = element
        room -= tree.prices[element]
        # With less than two cheapest prices left, one element must meet all that is missed.
        if room < 0 or (room < 2 * cheapest and not _can_finish(tree, child)):
            _strike(tree, level)
            continue
        tree.spent[child] = tree.spent[level] + tree.prices[element]
        tree.lengths[child] = tree.read[child] = 0
        level, state[IS_OPEN] = child, False


@kernel()
def _advance(tree: BranchStack, cheapest: int, flag: Integers) -> int:
    """For Python. A kernel compiles sooner if what it calls is a helper."""
    return advance(tree, cheapest, flag)


class BranchAndBound:
    """Looks among the sets of `allowed` elements, whose prices must be positive.

    No set within a budget that it is given may have more than `depth` elements.
    """

    def __init__(self, prices: Sequence[int], allowed: int, depth: int, cheapest: int = 1) -> None:
        self._allowed, self._cheapest = as_words(allowed, words_for(len(prices))), cheapest
        self._tree = branch_stack(np.array(prices, np.int64), depth, 0)

    def load(self, edges: Words, capacity: int) -> None:
        """Replaces the edges, best given smallest first. What has been refuted stays so."""
        lists = np.empty((*self._tree.lists.shape[:2], capacity), np.int64)
        self._tree = self._tree._replace(lists=lists, keys=np.empty(2 * capacity, np.int64))
        self._tree.lengths[:] = self._tree.read[:] = 0
        self.add(edges)

    def add(self, edges: Words) -> bool:
        """Appends edges if there is room for them, and says whether there was."""
        lists, start = self._tree.lists, int(self._tree.lengths[0])
        if (stop := start + edges.shape[1]) > lists.shape[2]:
            return False
        lists[0, :, start:stop], self._tree.lengths[0] = edges, stop
        return True

    def restart(self) -> None:
        self._tree.allowed[0], self._tree.used[0] = self._allowed, 0
        self._tree.state[LEVEL] = self._tree.state[IS_OPEN] = 0

    def advance(self, budget: int, effort: int, deadline: Deadline) -> tuple[int | None, int]:
        """The next set within the budget that meets all edges, and the effort that is left.

        No set with effort left means that there is none. Between restarts the budget must not grow.
        """
        tree = self._tree
        tree.state[BUDGET], tree.state[EFFORT] = budget, effort
        outcome = _advance(tree, self._cheapest, deadline.flag)
        if outcome == PAUSED:
            deadline.check()
            return None, 0
        level, _, _, effort = tree.state.tolist()
        if outcome == EXHAUSTED:
            return None, max(1, effort)
        return mask_of(tree.chosen[1 : level + 1].tolist()), effort
