"""Derives a lower bound on the reducts by a plain branch and bound, whose nodes are the steps.

It starts from the entries that the search has met, and asks for more when a case meets them all.
"""

from typing import NamedTuple

import numpy as np

from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.bitsets import add, as_mask, as_words, count_common, has, lowest_bit, remove
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bitmasks import mask_of
from exactree_models.bound_proofs import Derivation, narrowed

NUMBERS_PER_BLOCK = 2**15
CHARGED = 2**62


class _Cases(NamedTuple):
    """[level]: the cases that are still open."""

    taken: Words
    allowed: Words
    spent: Integers
    prices: Integers
    #: Scratch: what is left of each price, and the missed entries' keys.
    left: Integers
    keys: Integers


def derive(evidence: Evidence, bound: int, budget: Budget) -> Derivation | None:
    """That no reduct costs less than `bound` units of price. None if one does."""
    elements, words = evidence.elements, len(evidence.edges)
    free = mask_of(column for column, price in enumerate(elements.prices) if not price)
    taken = elements.included | free & elements.allowed
    levels = min(len(elements), bound // min(filter(None, elements.prices), default=1)) + 2
    prices = np.array(elements.prices, np.int64)
    sets, left = np.zeros((2, levels, words), np.int64), prices.copy()
    cases = _Cases(*sets, np.zeros(levels, np.int64), prices, left, keys=left)
    cases.taken[0], cases.spent[0] = as_words(taken, words), elements.cost(taken)
    cases.allowed[0] = as_words(elements.allowed & ~taken, words)
    block = np.empty(NUMBERS_PER_BLOCK + 3 * len(prices) + 5, np.int64)
    blocks, size, top, at = [], 0, 0, 0
    while top >= 0:
        entries, pairs = np.ascontiguousarray(evidence.edges.T), evidence.pairs.T.copy()
        cases = cases._replace(keys=np.empty(len(entries), np.int64))
        top, at = _advance(cases, entries, pairs, bound, top, block, at, budget.deadline.flag)
        budget.hold(size)
        if top < 0 or at >= NUMBERS_PER_BLOCK:
            blocks.append(narrowed(block[:at]))
            size, at = size + blocks[-1].nbytes, 0
        elif not evidence.refutes(as_mask(cases.taken[top])):
            return None
    return Derivation(levels - 1, blocks)


@kernel()
def _advance(
    cases: _Cases,
    entries: Words,
    pairs: Integers,
    bound: int,
    top: int,
    block: Integers,
    at: int,
    flag: Integers,
) -> tuple[int, int]:
    """Writes steps until no case is left, the block is full, or a case meets every entry."""
    while top >= 0 and at < NUMBERS_PER_BLOCK and not is_set(flag):
        taken, allowed, count = cases.taken[top], cases.allowed[top], 0
        for entry in range(len(entries)):
            if not count_common(entries[entry], taken):
                cases.keys[count] = count_common(entries[entry], allowed) << 32 | entry
                count += 1
        if not count and cases.spent[top] < bound:
            break
        keys, head = cases.keys[:count], at
        slack, at = _charge(
            cases, entries, pairs, keys, top, bound - cases.spent[top], block, at + 2
        )
        block[head], block[head + 1] = -1, (at - head - 2) // 3
        if slack <= 0:
            top -= 1
            continue
        for column in range(len(cases.left)):
            if cases.left[column] >= slack:
                remove(allowed, column)
        block[head] = split = _split(cases, entries, keys, allowed)
        if split >= 0:
            remove(allowed, split)
            top += 1
            for word in range(len(taken)):
                cases.taken[top, word], cases.allowed[top, word] = taken[word], allowed[word]
            add(cases.taken[top], split)
            cases.spent[top] = cases.spent[top - 1] + cases.prices[split]
    return top, at


@helper(inline=True)
def _charge(
    cases: _Cases,
    entries: Words,
    pairs: Integers,
    keys: Integers,
    top: int,
    slack: int,
    block: Integers,
    at: int,
) -> tuple[int, int]:
    """Charges the smallest entries first. Returns what the bound lacks, and the block's end."""
    allowed, left = cases.allowed[top], cases.left
    for column in range(len(left)):
        left[column] = cases.prices[column]
    while slack > 0:
        least = CHARGED
        for key in keys:
            least = min(least, key)
        if least >= CHARGED:
            break
        entry, charge = entries[least & 0xFFFFFFFF], slack
        for column in range(len(left)):
            if has(entry, column) and has(allowed, column):
                charge = min(charge, left[column])
        block[at], block[at + 1] = pairs[least & 0xFFFFFFFF, 0], pairs[least & 0xFFFFFFFF, 1]
        block[at + 2], at, slack = charge, at + 3, slack - charge
        for word in range(len(allowed)):
            bits, paid = entry[word] & allowed[word], 0
            while bits:
                column = 64 * word + lowest_bit(bits)
                left[column] -= charge
                paid |= 0 if left[column] else bits & -bits
                bits &= bits - 1
            for other in range(len(keys) if paid else 0):
                keys[other] |= CHARGED if entries[keys[other] & 0xFFFFFFFF, word] & paid else 0
    return slack, at


@helper(inline=True)
def _split(cases: _Cases, entries: Words, keys: Integers, allowed: Words) -> int:
    """The attribute of the smallest entry that meets the most small ones, or -1 if it has none."""
    smallest, least = 0, CHARGED
    for key in keys:
        size = count_common(entries[key & 0xFFFFFFFF], allowed)
        if size < least:
            smallest, least = key & 0xFFFFFFFF, size
    best, most = -1, -1.0
    for column in range(len(cases.left)):
        if has(entries[smallest], column) and has(allowed, column):
            merit = 0
            for key in keys:
                weight = 1 << max(0, 6 - max(0, (key >> 32 & 0xFFFFFF) - least))
                merit += weight * has(entries[key & 0xFFFFFFFF], column)
            if merit / cases.prices[column] > most:
                best, most = column, merit / cases.prices[column]
    return best
