"""Local search for a cheaper set: swap attributes, and weigh the entries that stay missed."""

from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import lowest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# Turns the number of the step into a pick that looks random.
SCATTER = 2654435761


class Swaps(NamedTuple):
    entries: Words
    weights: Integers
    prices: Integers
    allowed: Words
    chosen: Words
    #: The step at which each attribute last came or went.
    moved: Integers
    #: Scratch space: how often each entry is met, a list of entries, each attribute's weight on
    #: that list, and the attributes that may come in.
    hits: Integers
    listed: Integers
    stakes: Integers
    options: Words


def start(entries: Words, prices: Integers, allowed: Words, chosen: Words) -> Swaps:
    weights, hits, listed = np.ones((3, entries.shape[1]), np.int64)
    moved, stakes = np.zeros((2, len(prices)), np.int64)
    own, options = np.array([chosen, chosen])
    return Swaps(entries, weights, prices, allowed, own, moved, hits, listed, stakes, options)


def extended(swaps: Swaps, entries: Words) -> Swaps:
    weights = np.append(swaps.weights, np.ones(entries.shape[1], np.int64))
    hits, listed = np.empty((2, len(weights)), np.int64)
    entries = np.ascontiguousarray(np.hstack([swaps.entries, entries]))
    return swaps._replace(entries=entries, weights=weights, hits=hits, listed=listed)


@helper()
def _tally(swaps: Swaps, times: int) -> int:
    """Lists the entries that the set meets so many times, and returns how many they are."""
    hits = swaps.hits
    hits[:] = 0
    for word in range(len(swaps.chosen)):
        words, chosen = swaps.entries[word], swaps.chosen[word]
        for entry in range(len(hits)):
            hits[entry] += popcount(words[entry] & chosen)
    count = np.uint64(0)
    for entry in range(len(hits)):
        swaps.listed[count] = entry
        count += np.uint64(hits[entry] == times)
    return int(count)


@helper()
def _flip(swaps: Swaps, count: int, among: Words, sign: int, step: int) -> int:
    """Adds (sign 1) or removes (sign -1) the best attribute, and returns the change in cost.

    The best has the most, or the least, weight on the listed entries for its price. One that has
    just moved comes last.
    """
    swaps.stakes[:] = 0
    for entry in swaps.listed[:count]:
        for word in range(len(among)):
            bits = swaps.entries[word, entry] & among[word]
            while bits:
                swaps.stakes[64 * word + lowest_bit(bits)] += swaps.weights[entry]
                bits &= bits - 1
    best, best_rank = 0, (-1, 0.0, 0)
    for word in range(len(among)):
        bits = among[word]
        while bits:
            attribute = 64 * word + lowest_bit(bits)
            age = step - swaps.moved[attribute]
            rank = int(age > 1), sign * swaps.stakes[attribute] / swaps.prices[attribute], age
            if rank > best_rank:
                best, best_rank = attribute, rank
            bits &= bits - 1
    swaps.chosen[best >> 6] ^= 1 << (best & 63)
    swaps.moved[best] = step
    return int(sign * swaps.prices[best])


@kernel()
def wander(swaps: Swaps, slack: int, step: int, last_step: int, flag: Integers) -> tuple[bool, int]:
    """Swaps until the set meets every entry with a `slack` of at least 0 left in the budget.

    Returns whether it got there, and at which step it stopped. The budget must not be negative.
    """
    while step < last_step and not is_set(flag):
        step += 1
        while slack < 0:
            slack -= _flip(swaps, _tally(swaps, 1), swaps.chosen, -1, step)
        count = _tally(swaps, 0)
        if not count:
            return True, step
        for entry in swaps.listed[:count]:
            swaps.weights[entry] += 1
        entry = swaps.listed[(step * SCATTER >> 8) % count]
        for word in range(len(swaps.options)):
            swaps.options[word] = swaps.entries[word, entry] & swaps.allowed[word]
        slack -= _flip(swaps, count, swaps.options, 1, step)
    return False, step
