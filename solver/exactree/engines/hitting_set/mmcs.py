"""The kernel that lists or counts the minimal sets that meet every entry.

It branches on a missed entry and keeps, for each chosen attribute, the entries that it alone meets,
as in Murakami and Uno's MMCS. An attribute that is in all of one such list would make that list's
owner spare, so it is barred beforehand. An attribute that is in all missed entries completes a
reduct, so those are counted by the word and never visited.
"""

from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import lowest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# How `advance` can end, and the places in `Walk.state`.
DONE, PAUSED, STACK_FULL = range(3)
LEVEL, FOUND = range(2)
MET = 1 << 30


class Walk(NamedTuple):
    """The path from the root to the current node. The first axis is the level."""

    #: `[word, entry]`: every level's lists, one after another.
    stack: Words
    #: A level's list i runs from `bounds[level, i]` to `bounds[level, i + 1]`. List 0 holds the
    #: missed entries, and list i those that only the i-th chosen attribute meets.
    bounds: Integers
    allowed: Words
    branches: Words
    chosen: Words
    #: Scratch space: the attributes that complete a reduct, and a number for each entry.
    completing: Words
    keys: Integers
    state: Integers


@helper(inline=True)
def _common(walk: Walk, word: int, start: int, stop: int, attribute: int, having: int) -> int:
    """A word of the intersection of those entries whose bit for the attribute equals `having`."""
    words, tests = walk.stack[word, start:stop], walk.stack[attribute >> 6, start:stop]
    common, shift = -1, attribute & 63
    for entry in range(len(words)):
        common &= words[entry] | -(tests[entry] >> shift & 1 ^ having)
    return common


@helper(inline=True)
def _copy(walk: Walk, start: int, stop: int, attribute: int, having: int, to: int) -> int:
    """Copies those entries whose bit for the attribute equals `having`, and returns their end."""
    tests, shift = walk.stack[attribute >> 6, start:stop], attribute & 63
    kept = np.uint64(0)
    for word in range(len(walk.stack)):
        source, target = walk.stack[word, start:stop], walk.stack[word, to:]
        kept = np.uint64(0)
        for entry in range(len(source)):
            target[kept] = source[entry]
            kept += np.uint64(tests[entry] >> shift & 1 ^ having ^ 1)
    return to + int(np.int64(kept))


@helper(inline=True)
def _look_ahead(walk: Walk, level: int, attribute: int) -> bool:
    """Works out a child's attributes from its parent's lists. True if the child has branches."""
    bounds, child = walk.bounds[level], level + 1
    start, stop = bounds[0], bounds[1]
    left = 0
    for word in range(len(walk.stack)):
        barred = _common(walk, word, start, stop, attribute, 1)
        for owner in range(1, child):
            barred |= _common(walk, word, bounds[owner], bounds[owner + 1], attribute, 0)
        allowed = walk.allowed[level, word] & ~barred
        walk.completing[word] = allowed & _common(walk, word, start, stop, attribute, 0)
        walk.allowed[child, word] = allowed ^ walk.completing[word]
        left |= walk.allowed[child, word]
    if not left:
        return False
    keys, tests = walk.keys[: stop - start], walk.stack[attribute >> 6, start:stop]
    for entry in range(len(keys)):
        keys[entry] = (tests[entry] >> (attribute & 63) & 1) * MET << 32 | entry
    least = MET << 32
    for word in range(len(walk.stack)):
        words, allowed, least = walk.stack[word, start:stop], walk.allowed[child, word], MET << 32
        for entry in range(len(keys)):
            keys[entry] += popcount(words[entry] & allowed) << 32
            least = min(least, keys[entry])
    for word in range(len(walk.stack)):
        walk.branches[child, word] = walk.stack[word, start + (least & 0xFFFFFFFF)]
    return least >> 32 > 0


@helper(inline=True)
def _descend(walk: Walk, level: int, attribute: int) -> None:
    above, below = walk.bounds[level], walk.bounds[level + 1]
    below[0] = above[level + 1]
    for owner in range(level + 1):
        below[owner + 1] = _copy(walk, above[owner], above[owner + 1], attribute, 0, below[owner])
    below[level + 2] = _copy(walk, above[0], above[1], attribute, 1, below[level + 1])


@helper(inline=True)
def _record(walk: Walk, level: int, reducts: Words, at: int) -> None:
    for word in range(len(walk.stack)):
        bits = walk.completing[word]
        while bits:
            for each in range(len(walk.stack)):
                reducts[at, each] = walk.chosen[level, each]
            reducts[at, word] |= bits & -bits
            bits &= bits - 1
            at += 1


@kernel()
def advance(walk: Walk, reducts: Words, flag: Integers) -> int:
    """Walks on, and leaves in the state how many reducts it found on the way.

    Unless `reducts[reduct, word]` is empty they are written there, and it pauses before that fills.
    No allowed attribute of the root may be in all entries.
    """
    words = len(walk.stack)
    level, found, outcome = walk.state[LEVEL], 0, DONE
    while level >= 0:
        if is_set(flag) or (len(reducts) and found + 64 * words > len(reducts)):
            outcome = PAUSED
            break
        if 2 * walk.bounds[level, level + 1] - walk.bounds[level, 0] >= walk.stack.shape[1]:
            outcome = STACK_FULL
            break
        attribute = -1
        for word in range(words):
            bits = walk.branches[level, word] & walk.allowed[level, word]
            if bits:
                attribute = 64 * word + lowest_bit(bits)
            walk.chosen[level + 1, word] = walk.chosen[level, word]
        if attribute < 0:
            level -= 1
            continue
        walk.allowed[level, attribute >> 6] ^= 1 << (attribute & 63)
        walk.chosen[level + 1, attribute >> 6] |= 1 << (attribute & 63)
        has_branches = _look_ahead(walk, level, attribute)
        if len(reducts):
            _record(walk, level + 1, reducts, found)
        for word in range(words):
            found += popcount(walk.completing[word])
        if has_branches:
            _descend(walk, level, attribute)
            level += 1
    walk.state[LEVEL], walk.state[FOUND] = level, found
    return outcome
