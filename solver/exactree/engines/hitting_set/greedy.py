"""The greedy cover: take the element that meets the most small edges for its price."""

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import add, as_mask, as_words, popcount
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words, kernel
from exactree_models.elements import Elements

# A step of `greedy_cover` looks at this many of the missed edges.
EDGES_PER_STEP = 256


def greedy_cover(edges: Words, elements: Elements, chosen: int, deadline: Deadline) -> int:
    """Extends a set until it meets the edges, best given smallest first. None may be empty."""
    words, scores = as_words(chosen, len(edges)), np.empty(len(elements))
    prices = np.array(elements.prices, np.int64)
    while (edges := missed_by(edges, words)).size:
        deadline.check()
        greedy_step(edges, min(edges.shape[1], EDGES_PER_STEP), words, prices, scores)
    return as_mask(words)


def missed_by(edges: Words, chosen: Words) -> Words:
    return edges.compress(~(edges & chosen[:, None]).any(axis=0), axis=1)


@kernel()
def greedy_step(
    edges: Words, count: int, chosen: Words, prices: Integers, scores: NDArray[np.float64]
) -> None:
    """Adds the elements that are a missed edge by themselves, or else the best one."""
    score_elements(edges, count, chosen, scores)
    best, most = 0, 0.0
    for element in range(len(scores)):
        merit = scores[element] / max(prices[element], 1e-9)
        if merit == np.inf:
            add(chosen, element)
        if merit > most:
            best, most = element, merit
    add(chosen, best)


@kernel()
def score_elements(edges: Words, count: int, chosen: Words, scores: NDArray[np.float64]) -> None:
    """Scores each element by those of the first edges that `chosen` misses, the small ones most.

    An element that is such an edge by itself scores infinity.
    """
    scores[:] = 0
    for edge in range(count):
        size = met = 0
        for word in range(len(chosen)):
            size += popcount(edges[word, edge])
            met |= edges[word, edge] & chosen[word]
        if not met:
            weight = 1 / (size * size) if size > 1 else np.inf
            for word in range(len(chosen)):
                bits, shares = edges[word, edge], scores[64 * word : 64 * word + 64]
                for bit in range(len(shares)):
                    shares[bit] += weight if bits >> bit & 1 else 0.0
