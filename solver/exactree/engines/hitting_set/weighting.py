"""Local search on an `Incidence`: swap elements, and add weight to the edges that stay missed.

Unlike `local_search` it updates its scores, so a step's time does not grow with the hypergraph.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from exactree.engines.hitting_set.incidence import Incidence, Lists
from exactree.runtime.kernels import Integers, helper, is_set, kernel

# The places in `WeightedWalk.state`.
MISSED, CHOSEN, COST, BEST, STEP, RANDOM = range(6)
NO_SOLUTION = 2**62
# A step looks at no more than this many chosen elements for one to remove.
SAMPLE = 200


class WeightedWalk(NamedTuple):
    by_edge: Lists
    by_element: Lists
    prices: Integers
    #: For each edge: its weight, and the count and the sum of the chosen elements in it.
    weights: Integers
    hits: Integers
    sums: Integers
    #: For each element: the weight that adding it gains or removing it loses, and its last move.
    stakes: Integers
    moved: Integers
    #: Two orders with the missed edges and the chosen elements first, each above its inverse.
    edges: Integers
    elements: Integers
    #: 1 for each element of the best solution.
    best: Integers
    state: Integers


def start(incidence: Incidence) -> WeightedWalk:
    edges, elements = incidence.edge_count, len(incidence.prices)
    return WeightedWalk(
        incidence.by_edge,
        incidence.by_element,
        incidence.prices,
        weights=np.ones(edges, np.int64),
        hits=np.zeros(edges, np.int64),
        sums=np.zeros(edges, np.int64),
        stakes=np.diff(incidence.by_element.starts),
        moved=np.full(elements, -3),
        edges=np.tile(np.arange(edges), (2, 1)),
        elements=np.tile(np.arange(elements), (2, 1)),
        best=np.zeros(elements, np.int64),
        state=np.array([edges, 0, 0, NO_SOLUTION, 0, 1]),
    )


@helper(inline=True)
def _random(state: Integers, count: int) -> int:
    state[RANDOM] = state[RANDOM] * 1664525 + 1013904223 & 0xFFFFFFFF
    return int(state[RANDOM] * count >> 32)


@helper(inline=True)
def _move(order: Integers, item: int, state: Integers, length: int, sign: int) -> None:
    """Moves an item into the front part of an order (sign 1), or out of it (sign -1)."""
    place = state[length] - (sign < 0)
    other = order[0, place]
    order[0, order[1, item]], order[1, other] = other, order[1, item]
    order[0, place], order[1, item] = item, place
    state[length] += sign


@helper()
def _flip(walk: WeightedWalk, element: int, sign: int) -> None:
    state, stakes, stake = walk.state, walk.stakes, walk.stakes[element]
    (starts, members), firsts = walk.by_edge, walk.by_element.starts
    _move(walk.elements, element, state, int64(CHOSEN), sign)
    state[COST] += sign * walk.prices[element]
    for edge in walk.by_element.items[firsts[element] : firsts[element + 1]]:
        others, change = walk.hits[edge] - (sign < 0), sign * walk.weights[edge]
        if others == 0:
            _move(walk.edges, edge, state, int64(MISSED), -sign)
            for member in members[starts[edge] : starts[edge + 1]]:
                stakes[member] -= change
        elif others == 1:
            stakes[walk.sums[edge] - element * (sign < 0)] -= change
        walk.hits[edge] += sign
        walk.sums[edge] += sign * element
    stakes[element], walk.moved[element] = stake, state[STEP]


@helper()
def _pick(walk: WeightedWalk, among: Integers, sign: int) -> int:
    """The best element to add or remove. One that has just moved comes last."""
    best, best_rank = 0, (-1, 0.0, 0)
    is_sampled = sign < 0 and len(among) > SAMPLE
    for at in range(SAMPLE if is_sampled else len(among)):
        element = among[_random(walk.state, len(among)) if is_sampled else at]
        age = walk.state[STEP] - walk.moved[element]
        rank = int(age > 1), sign * walk.stakes[element] / walk.prices[element], age
        if rank > best_rank:
            best, best_rank = element, rank
    return best


@kernel()
def advance(walk: WeightedWalk, steps: int, lower: int, flag: Integers) -> None:
    """Walks until it has a solution, and then for some steps or until one costs only `lower`."""
    state, add, remove = walk.state, int64(1), int64(-1)
    starts, members = walk.by_edge
    while (steps > 0 or state[BEST] == NO_SOLUTION) and state[BEST] > lower and not is_set(flag):
        state[STEP] += 1
        edge = walk.edges[0, _random(state, state[MISSED])]
        _flip(walk, _pick(walk, members[starts[edge] : starts[edge + 1]], add), add)
        while state[COST] >= state[BEST] or not state[MISSED]:
            if state[COST] < state[BEST]:
                state[BEST] = state[COST]
                for element in range(len(walk.best)):
                    walk.best[element] = walk.elements[1, element] < state[CHOSEN]
            _flip(walk, _pick(walk, walk.elements[0, : state[CHOSEN]], remove), remove)
        if state[BEST] < NO_SOLUTION:
            steps -= 1
            for edge in walk.edges[0, : state[MISSED]]:
                walk.weights[edge] += 1
                for member in members[starts[edge] : starts[edge + 1]]:
                    walk.stakes[member] += 1
