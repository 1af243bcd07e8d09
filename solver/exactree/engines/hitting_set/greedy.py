"""The greedy cover: take the element that meets the most small edges for its price."""

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import as_mask, as_words, popcount
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words, kernel
from exactree_models.elements import Elements

# A step of `greedy_cover` looks at this many of the missed edges.
EDGES_PER_STEP = 256


def greedy_cover(edges: Words, elements: Elements, chosen: int, deadline: Deadline) -> int:
    """Extends a set until it meets the edges, best given smallest first. None may be empty."""
    words, singles = as_words(chosen, len(edges)), np.zeros(len(edges), np.int64)
    prices, scores = divisors(elements), np.empty(len(elements))
    while (edges := missed_by(edges, words)).size:
        deadline.check()
        greedy_step(edges, min(edges.shape[1], EDGES_PER_STEP), words, singles, prices, scores)
    return as_mask(words)


def missed_by(edges: Words, chosen: Words) -> Words:
    return edges.compress(~(edges & chosen[:, None]).any(axis=0), axis=1)


def divisors(elements: Elements) -> NDArray[np.float64]:
    """The prices as a step takes them, with no zero."""
    prices: NDArray[np.float64] = np.maximum(elements.prices, 1e-9)
    return prices


@kernel()
def greedy_step(
    edges: Words,
    count: int,
    chosen: Words,
    singles: Words,
    prices: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None:
    """Adds the elements that are a missed edge by themselves, or else the best one."""
    score_elements(edges, count, chosen, scores, singles)
    best = forced = 0
    for element in range(len(scores)):
        if scores[element] * prices[best] > scores[best] * prices[element]:
            best = element
    for word in range(len(chosen)):
        forced |= singles[word] & ~chosen[word]
        chosen[word] |= singles[word]
    chosen[best >> 6] |= int(not forced) << (best & 63)


@kernel()
def score_elements(
    edges: Words, count: int, chosen: Words, scores: NDArray[np.float64], singles: Words
) -> None:
    """Scores each element by those of the first edges that `chosen` misses, the small ones most.

    It adds to `singles` the elements that are such an edge by themselves.
    """
    scores[:] = 0
    for edge in range(count):
        size = met = 0
        for word in range(len(chosen)):
            size += popcount(edges[word, edge])
            met |= edges[word, edge] & chosen[word]
        if not met:
            weight = 1 / (size * size)
            for word in range(len(chosen)):
                bits, shares = edges[word, edge], scores[64 * word : 64 * word + 64]
                singles[word] |= bits if size == 1 else 0
                for bit in range(len(shares)):
                    shares[bit] += weight if bits >> bit & 1 else 0.0
