"""Local search for a cheaper set: swap elements, and weigh the edges that stay missed."""

from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import lowest_bit, popcount, without_lowest
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# Turns the number of the step into a pick that looks random.
SCATTER = 2654435761


class Swaps(NamedTuple):
    edges: Words
    weights: Integers
    prices: Integers
    allowed: Words
    chosen: Words
    #: The step at which each element last came or went.
    moved: Integers
    #: Scratch space: how often each edge is met, a list of edges, each element's weight on
    #: that list, and the elements that may come in.
    hits: Integers
    listed: Integers
    stakes: Integers
    options: Words


def start(edges: Words, prices: Integers, allowed: Words, chosen: Words) -> Swaps:
    weights, hits, listed = np.ones((3, edges.shape[1]), np.int64)
    moved, stakes = np.zeros((2, len(prices)), np.int64)
    own, options = np.array([chosen, chosen])
    return Swaps(edges, weights, prices, allowed, own, moved, hits, listed, stakes, options)


def extended(swaps: Swaps, edges: Words) -> Swaps:
    weights = np.append(swaps.weights, np.ones(edges.shape[1], np.int64))
    hits, listed = np.empty((2, len(weights)), np.int64)
    edges = np.ascontiguousarray(np.hstack([swaps.edges, edges]))
    return swaps._replace(edges=edges, weights=weights, hits=hits, listed=listed)


@helper()
def _list_met(swaps: Swaps, times: int) -> int:
    """Lists the edges that the set meets so many times, and returns how many they are."""
    hits = swaps.hits
    hits[:] = 0
    for word in range(len(swaps.chosen)):
        words, chosen = swaps.edges[word], swaps.chosen[word]
        for edge in range(len(hits)):
            hits[edge] += popcount(words[edge] & chosen)
    count = np.uint64(0)
    for edge in range(len(hits)):
        swaps.listed[count] = edge
        count += np.uint64(hits[edge] == times)
    return int(count)


@helper()
def _flip(swaps: Swaps, count: int, among: Words, sign: int, step: int) -> int:
    """Adds (sign 1) or removes (sign -1) the best element, and returns the change in cost.

    The best has the most, or the least, weight on the listed edges for its price. One that has
    just moved comes last.
    """
    swaps.stakes[:] = 0
    for edge in swaps.listed[:count]:
        for word in range(len(among)):
            bits = swaps.edges[word, edge] & among[word]
            while bits:
                swaps.stakes[64 * word + lowest_bit(bits)] += swaps.weights[edge]
                bits = without_lowest(bits)
    best, best_rank = 0, (-1, 0.0, 0)
    for word in range(len(among)):
        bits = among[word]
        while bits:
            element = 64 * word + lowest_bit(bits)
            age = step - swaps.moved[element]
            rank = int(age > 1), sign * swaps.stakes[element] / swaps.prices[element], age
            if rank > best_rank:
                best, best_rank = element, rank
            bits = without_lowest(bits)
    swaps.chosen[best >> 6] ^= 1 << (best & 63)
    swaps.moved[best] = step
    return int(sign * swaps.prices[best])


@kernel()
def advance(
    swaps: Swaps, slack: int, step: int, last_step: int, flag: Integers
) -> tuple[bool, int]:
    """Swaps until the set meets every edge with a `slack` of at least 0 left in the budget.

    Returns whether it got there, and at which step it stopped. The budget must not be negative.
    """
    while step < last_step and not is_set(flag):
        step += 1
        while slack < 0:
            slack -= _flip(swaps, _list_met(swaps, 1), swaps.chosen, -1, step)
        count = _list_met(swaps, 0)
        if not count:
            return True, step
        for edge in swaps.listed[:count]:
            swaps.weights[edge] += 1
        edge = swaps.listed[(step * SCATTER >> 8) % count]
        for word in range(len(swaps.options)):
            swaps.options[word] = swaps.edges[word, edge] & swaps.allowed[word]
        slack -= _flip(swaps, count, swaps.options, 1, step)
    return False, step
