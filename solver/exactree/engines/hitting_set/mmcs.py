"""All minimal sets that meet every edge: in batches, or only their number.

The kernel branches on a missed edge and keeps, for each chosen element, the edges it alone meets,
as in Murakami and Uno's MMCS. An element that is in all of one such list would make that list's
owner spare, so it is barred beforehand. An element that is in all missed edges completes a
solution, so those are counted by the word and never visited.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import (
    as_mask,
    as_word_rows,
    lowest_bit,
    popcount,
    sizes,
    without_lowest,
)
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bitmasks import members

# How `_advance` can end, and the places in `MmcsStack.state`.
DONE, PAUSED, STACK_FULL = range(3)
LEVEL, FOUND = range(2)
# The size in the key of an edge that is met, so that it is never the smallest.
MET = 1 << 30
SOLUTIONS_PER_BATCH = 1024


class MmcsStack(NamedTuple):
    """The path from the root to the current node. The first axis is the level."""

    #: `[word, edge]`: every level's lists, one after another.
    stack: Words
    #: A level's list i runs from `bounds[level, i]` to `bounds[level, i + 1]`. List 0 holds the
    #: missed edges, and list i those that only the i-th chosen element meets.
    bounds: Integers
    allowed: Words
    branches: Words
    chosen: Words
    #: Scratch space: the elements that complete a solution, and a number for each edge.
    completing: Words
    keys: Integers
    state: Integers


@helper(inline=True)
def _common(walk: MmcsStack, word: int, start: int, stop: int, element: int, having: int) -> int:
    """A word of the intersection of those edges whose bit for the element equals `having`."""
    words, tests = walk.stack[word, start:stop], walk.stack[element >> 6, start:stop]
    common, shift = -1, element & 63
    for edge in range(len(words)):
        common &= words[edge] | -(tests[edge] >> shift & 1 ^ having)
    return common


@helper(inline=True)
def _copy(walk: MmcsStack, start: int, stop: int, element: int, having: int, to: int) -> int:
    """Copies those edges whose bit for the element equals `having`, and returns their end."""
    tests, shift = walk.stack[element >> 6, start:stop], element & 63
    kept = np.uint64(0)
    for word in range(len(walk.stack)):
        source, target = walk.stack[word, start:stop], walk.stack[word, to:]
        kept = np.uint64(0)
        for edge in range(len(source)):
            target[kept] = source[edge]
            kept += np.uint64(tests[edge] >> shift & 1 ^ having ^ 1)
    return to + int(np.int64(kept))


@helper(inline=True)
def _look_ahead(walk: MmcsStack, level: int, element: int) -> bool:
    """Works out a child's elements from its parent's lists. True if the child has branches."""
    bounds, child = walk.bounds[level], level + 1
    start, stop = bounds[0], bounds[1]
    left = 0
    for word in range(len(walk.stack)):
        barred = _common(walk, word, start, stop, element, 1)
        for owner in range(1, child):
            barred |= _common(walk, word, bounds[owner], bounds[owner + 1], element, 0)
        allowed = walk.allowed[level, word] & ~barred
        walk.completing[word] = allowed & _common(walk, word, start, stop, element, 0)
        walk.allowed[child, word] = allowed ^ walk.completing[word]
        left |= walk.allowed[child, word]
    if not left:
        return False
    keys, tests = walk.keys[: stop - start], walk.stack[element >> 6, start:stop]
    for edge in range(len(keys)):
        keys[edge] = (tests[edge] >> (element & 63) & 1) * MET << 32 | edge
    least = MET << 32
    for word in range(len(walk.stack)):
        words, allowed, least = walk.stack[word, start:stop], walk.allowed[child, word], MET << 32
        for edge in range(len(keys)):
            keys[edge] += popcount(words[edge] & allowed) << 32
            least = min(least, keys[edge])
    for word in range(len(walk.stack)):
        walk.branches[child, word] = walk.stack[word, start + (least & 0xFFFFFFFF)]
    return least >> 32 > 0


@helper(inline=True)
def _descend(walk: MmcsStack, level: int, element: int) -> None:
    above, below = walk.bounds[level], walk.bounds[level + 1]
    below[0] = above[level + 1]
    for owner in range(level + 1):
        below[owner + 1] = _copy(walk, above[owner], above[owner + 1], element, 0, below[owner])
    below[level + 2] = _copy(walk, above[0], above[1], element, 1, below[level + 1])


@helper(inline=True)
def _record(walk: MmcsStack, level: int, solutions: Words, at: int) -> None:
    for word in range(len(walk.stack)):
        bits = walk.completing[word]
        while bits:
            for each in range(len(walk.stack)):
                solutions[at, each] = walk.chosen[level, each]
            solutions[at, word] |= bits & -bits
            bits = without_lowest(bits)
            at += 1


@kernel()
def _advance(walk: MmcsStack, solutions: Words, flag: Integers) -> int:
    """Walks on, and leaves in the state how many solutions it found on the way.

    Unless the array `solutions` is empty they are written there, and it pauses before that fills.
    No allowed element of the root may be in all edges.
    """
    words = len(walk.stack)
    level, found, outcome = walk.state[LEVEL], 0, DONE
    while level >= 0:
        if is_set(flag) or (len(solutions) and found + 64 * words > len(solutions)):
            outcome = PAUSED
            break
        if 2 * walk.bounds[level, level + 1] - walk.bounds[level, 0] >= walk.stack.shape[1]:
            outcome = STACK_FULL
            break
        element = -1
        for word in range(words):
            bits = walk.branches[level, word] & walk.allowed[level, word]
            if bits:
                element = 64 * word + lowest_bit(bits)
            walk.chosen[level + 1, word] = walk.chosen[level, word]
        if element < 0:
            level -= 1
            continue
        walk.allowed[level, element >> 6] ^= 1 << (element & 63)
        walk.chosen[level + 1, element >> 6] |= 1 << (element & 63)
        has_branches = _look_ahead(walk, level, element)
        if len(solutions):
            _record(walk, level + 1, solutions, found)
        for word in range(words):
            found += popcount(walk.completing[word])
        if has_branches:
            _descend(walk, level, element)
            level += 1
    walk.state[LEVEL], walk.state[FOUND] = level, found
    return outcome


def batches(edges: Words, budget: Budget) -> Iterator[Words]:
    """Every minimal set that meets the edges, once, in arrays `[solution, word]`.

    No edge may be empty or hold another.
    """
    is_single = sizes(edges, axis=0) == 1
    singles = np.bitwise_or.reduce(edges[:, is_single], axis=1)
    edges = edges[:, ~is_single]
    if not edges.shape[1]:
        yield singles[None]
        return
    words = len(edges)
    if alone := as_mask(np.bitwise_and.reduce(edges, axis=1)):
        yield as_word_rows([1 << element for element in members(alone)], words) | singles
    solutions = np.empty((SOLUTIONS_PER_BATCH + 64 * words, words), np.int64)
    for found in _walk(edges, solutions, budget):
        yield solutions[:found] | singles


def counts(edges: Words, budget: Budget) -> Iterator[int]:
    """Lower bounds on the number of those sets. The last is the number, unless work is stopped.

    Groups of edges that share no element are counted apart, and their counts multiply.
    """
    product, nowhere = 1, np.empty((0, len(edges)), np.int64)
    yield product
    for group in _independent_groups(edges, budget.deadline):
        count = as_mask(np.bitwise_and.reduce(group, axis=1)).bit_count()
        for found in _walk(group, nowhere, budget) if group.shape[1] > 1 else ():
            count += found
            yield product * max(1, count)  # Each later group has at least one solution.
        product *= count
        yield product


def _independent_groups(edges: Words, deadline: Deadline) -> Iterator[Words]:
    edges = edges[:, sizes(edges, axis=0) > 1]
    while edges.shape[1]:
        reach, size = edges[:, 0], 0
        while (inside := (edges & reach[:, None]).any(axis=0)).sum() > size:
            deadline.check()
            reach, size = np.bitwise_or.reduce(edges[:, inside], axis=1), inside.sum()
        yield edges[:, inside]
        edges = edges[:, ~inside]


def _walk(edges: Words, solutions: Words, budget: Budget) -> Iterator[int]:
    """Counts, a stretch at a time, the minimal sets of more than one element."""
    words, count = edges.shape
    union = np.bitwise_or.reduce(edges, axis=1)
    levels = min(count, as_mask(union).bit_count()) + 2
    allowed, branches, chosen = np.zeros((3, levels, words), np.int64)
    allowed[0], branches[0] = union & ~np.bitwise_and.reduce(edges, axis=1), edges[:, 0]
    bounds = np.zeros((levels, levels + 1), np.int64)
    bounds[0, 1] = count
    scratch = np.empty(words, np.int64), np.empty(count, np.int64)
    state = np.zeros(2, np.int64)
    walk = MmcsStack(
        np.ascontiguousarray(edges), bounds, allowed, branches, chosen, *scratch, state
    )
    while state[LEVEL] >= 0:
        budget.deadline.check()
        if _advance(walk, solutions, budget.deadline.flag) == STACK_FULL:
            budget.hold(3 * walk.stack.nbytes)
            walk = walk._replace(stack=np.hstack([walk.stack, np.empty_like(walk.stack)]))
        if state[FOUND]:
            yield int(state[FOUND])
