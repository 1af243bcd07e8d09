"""Derives a lower bound on the reducts by a branch and bound whose nodes are the checker's steps.

It starts from the entries that the search has met, and asks for more when a case meets them all.
"""

from typing import NamedTuple

import numpy as np

from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.bitsets import (
    add,
    as_mask,
    as_words,
    copy,
    count_common,
    has,
    lowest_bit,
    remove,
    without_lowest,
)
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bitmasks import mask_of
from exactree_models.bound_proofs import Derivation, narrowed

NUMBERS_PER_BLOCK = 2**15
# An entry's key is its size, with its number in the low bits. This bit takes it out of a packing.
NUMBER, CHARGED = 2**32 - 1, 2**62
# A case near the leaves looks at so many of the entries that it misses.
WINDOW = 24
_NO_ENTRIES = np.empty(0, np.int64)


class _Cases(NamedTuple):
    """[level]: the cases that are still open."""

    taken: Words
    allowed: Words
    #: The union of the entries that the case has charged, and the price of all it has taken.
    used: Words
    spent: Integers
    #: How many of its missed entries the case has listed, and how far it has read its parent's.
    lengths: Integers
    read: Integers
    #: [attribute]: its price, and what the charges leave of that.
    prices: Integers
    left: Integers
    #: [entry]: its attributes, and its pair of rows.
    entries: Words = _NO_ENTRIES
    pairs: Integers = _NO_ENTRIES
    #: [level]: the entries that the case misses. The top case has a key for each.
    missed: Integers = _NO_ENTRIES
    keys: Integers = _NO_ENTRIES


def derive(evidence: Evidence, bound: int, budget: Budget) -> Derivation | None:
    """That no reduct costs less than `bound` units of price. None if one does."""
    elements, words = evidence.elements, len(evidence.edges)
    free = mask_of(column for column, price in enumerate(elements.prices) if not price)
    start = elements.included | free & elements.allowed
    cheapest, prices = min(filter(None, elements.prices), default=1), np.array(elements.prices, int)
    levels = min(len(elements), bound // cheapest) + 2
    taken, allowed, used = np.zeros((3, levels, words), np.int64)
    spent, lengths, read = np.zeros((3, levels), np.int64)
    taken[0], allowed[0] = as_words(start, words), as_words(elements.allowed & ~start, words)
    spent[0] = elements.cost(start)
    cases = _Cases(taken, allowed, used, spent, lengths, read, prices, prices.copy())
    block = np.empty(NUMBERS_PER_BLOCK + 3 * len(prices) + 5, np.int64)
    blocks, size, top, at, count = [], 0, 0, 0, -1
    while top >= 0:
        if evidence.count != count:
            evidence.sort(count := evidence.count)
            lengths[:] = read[:] = 0
            cases = cases._replace(
                entries=evidence.edges.T.copy(),
                pairs=evidence.pairs.T.copy(),
                missed=np.empty((levels, count), np.int64),
                keys=np.empty(count, np.int64),
            )
        top, at = _advance(cases, bound, cheapest, top, block, at, budget.deadline.flag)
        budget.hold(size + cases.missed.nbytes)
        if top < 0 or at >= NUMBERS_PER_BLOCK:
            blocks.append(narrowed(block[:at]))
            size, at = size + blocks[-1].nbytes, 0
        elif not evidence.refutes(as_mask(taken[top])):
            return None
    return Derivation(levels - 1, blocks)


@kernel()
def _advance(
    cases: _Cases, bound: int, cheapest: int, top: int, block: Integers, at: int, flag: Integers
) -> tuple[int, int]:
    """Writes steps until no case is left, the block is full, or a case meets every entry."""
    while top >= 0 and at < NUMBERS_PER_BLOCK and not is_set(flag):
        allowed, slack = cases.allowed[top], bound - cases.spent[top]
        affordable = (slack - 1) // cheapest
        window = WINDOW << min(max(affordable - 2, 0), 8) if affordable > 0 else affordable + 1
        keys = cases.keys[: _list_missed(cases, top, max(0, window))]
        if slack > 0 and not len(keys):
            break
        for place in range(len(keys)):
            entry = cases.missed[top, place]
            keys[place] = count_common(cases.entries[entry], allowed) << 32 | entry
        head = at
        slack, at = _charge(cases, keys, top, slack, block, at + 2)
        is_needed = slack <= 0
        for word in range(len(allowed) if slack > 0 else 0):
            dear = allowed[word] & _at_least(cases.left, word, slack)
            allowed[word] ^= dear
            is_needed |= dear != 0
        at = at if is_needed else head + 2
        for place in range(head + 2, at, 3):
            entry = block[place]
            block[place], block[place + 1] = cases.pairs[entry, 0], cases.pairs[entry, 1]
            for word in range(len(allowed)):
                cases.used[top, word] |= cases.entries[entry, word]
        split = _split(cases, keys, allowed) if slack > 0 else -1
        block[head], block[head + 1] = split, (at - head - 2) // 3
        if slack <= 0:
            top -= 1
            for word in range(len(allowed) if top >= 0 else 0):
                dear = _at_least(cases.prices, word, cases.spent[top + 1] - cases.spent[top])
                cases.allowed[top, word] &= cases.used[top + 1, word] | ~dear
                cases.used[top, word] |= cases.used[top + 1, word]
        elif split >= 0:
            remove(allowed, split)
            top += 1
            for word in range(len(allowed)):
                cases.taken[top, word] = cases.taken[top - 1, word]
                cases.allowed[top, word], cases.used[top, word] = allowed[word], 0
            add(cases.taken[top], split)
            cases.spent[top] = cases.spent[top - 1] + cases.prices[split]
            cases.lengths[top] = cases.read[top] = 0
    return top, at


@helper(inline=True)
def _at_least(amounts: Integers, word: int, least: int) -> int:
    """One word of the set of attributes whose amount is at least so much."""
    bits, some = 0, amounts[64 * word : 64 * word + 64]
    for bit in range(len(some)):
        bits |= int(some[bit] >= least) << bit
    return bits


@helper(inline=True)
def _list_missed(cases: _Cases, top: int, wanted: int) -> int:
    """Filters entries down through the cases until the last has so many. Returns how many."""
    lengths, read, level = cases.lengths, cases.read, top
    while lengths[top] < wanted and level >= 0:
        start, end = read[level], lengths[level - 1] if level else len(cases.entries)
        if start == end:
            level -= 1
            continue
        taken, own, length = cases.taken[level], cases.missed[level], lengths[level]
        read[level] = min(end, start + 2 * wanted * (1 + top - level))
        for place in range(start, read[level]):
            own[length] = entry = cases.missed[level - 1, place] if level else place
            length += count_common(cases.entries[entry], taken) == 0
        lengths[level], level = length, min(level + 1, top)
    return int(min(wanted, lengths[top]))


@helper(inline=True)
def _charge(
    cases: _Cases, keys: Integers, top: int, slack: int, block: Integers, at: int
) -> tuple[int, int]:
    """Writes (entry, _, charge), the smallest entry first. Returns the slack left, and the end."""
    allowed, left, entries = cases.allowed[top], cases.left, cases.entries
    copy(cases.prices, left)
    while slack > 0:
        least = CHARGED
        for key in keys:
            least = min(least, key)
        if least >= CHARGED:
            break
        entry, charge = entries[least & NUMBER], slack
        for word in range(len(allowed)):
            bits = entry[word] & allowed[word]
            while bits:
                charge, bits = min(charge, left[64 * word + lowest_bit(bits)]), without_lowest(bits)
        block[at], block[at + 2], at, slack = least & NUMBER, charge, at + 3, slack - charge
        for word in range(len(allowed)):
            bits, paid = entry[word] & allowed[word], 0
            while bits:
                column = 64 * word + lowest_bit(bits)
                left[column] -= charge
                paid |= 0 if left[column] else bits & -bits
                bits = without_lowest(bits)
            for other in range(len(keys) if paid else 0):
                keys[other] |= CHARGED if entries[keys[other] & NUMBER, word] & paid else 0
    return slack, at


@helper(inline=True)
def _split(cases: _Cases, keys: Integers, allowed: Words) -> int:
    """The attribute of the smallest entry that meets the most small ones, or -1 if it has none."""
    least = CHARGED
    for place in range(len(keys)):
        entry = keys[place] & NUMBER
        keys[place] = count_common(cases.entries[entry], allowed) << 32 | entry
        least = min(least, keys[place])
    best, most = -1, -1.0
    for word in range(len(allowed)):
        bits = cases.entries[least & NUMBER, word] & allowed[word]
        while bits:
            column, merit, bits = 64 * word + lowest_bit(bits), 0, without_lowest(bits)
            for key in keys:
                weight = 1 << max(0, 6 - (key >> 32) + (least >> 32))
                merit += weight * has(cases.entries[key & NUMBER], column)
            if merit / cases.prices[column] > most:
                best, most = column, merit / cases.prices[column]
    return best
