"""A few elements that meet every one of some sets: greedily, by search, or by a solver."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.engines.hitting_set.search import ENDLESS, Hitter
from exactree.engines.sat.backends import Backend
from exactree.runtime.bitsets import pack, unpack
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words

# (sets × words with the smallest first, how many elements there are, budget) → at most so many
# elements, or None if it takes more.
Hitting: TypeAlias = Callable[[Words, int, int], list[int] | None]

SETS_PER_ROUND = 100


def by_greed(deadline: Deadline) -> Hitting:
    """Takes the element in most of the smallest missed sets. It is for budgets that allow all."""

    def hit(sets: Words, count: int, _: int) -> list[int] | None:
        chosen, missed = _forced(sets, count)
        while len(missed):
            deadline.check()
            flags = unpack(missed[:SETS_PER_ROUND], count)
            if not flags[0].any():
                return None
            chosen.append(element := int((flags.sum(axis=0) * flags[0]).argmax()))
            missed = missed[missed[:, element >> 6] >> (element & 63) & 1 == 0]
        return chosen

    return hit


def by_search(deadline: Deadline) -> Hitting:
    def hit(sets: Words, count: int, budget: int) -> list[int] | None:
        forced, missed = _forced(sets, count)
        budget = min(budget - len(forced), count, len(missed))
        if budget <= 0:
            return None if budget < 0 or len(missed) else forced
        hitter = Hitter([1] * count, (1 << count) - 1, budget)
        hitter.load(missed.T, len(missed))
        hitter.restart()
        chosen, _ = hitter.advance(budget, ENDLESS, deadline)
        return None if chosen is None else forced + [at for at in range(count) if chosen >> at & 1]

    return hit


def _forced(sets: Words, count: int) -> tuple[list[int], Words]:
    """The elements that are alone in a set, and the sets that they miss."""
    alone = np.bitwise_or.reduce(sets[sizes_of(sets) == 1], axis=0)
    return np.flatnonzero(unpack(alone, count)).tolist(), sets[~(sets & alone).any(axis=1)]


def sizes_of(sets: Words) -> NDArray[np.uint16]:
    # NumPy counts the bits of a signed word's absolute value.
    sizes: NDArray[np.uint16] = np.bitwise_count(sets.view(np.uint64)).sum(axis=1, dtype=np.uint16)
    return sizes


def by_solver(backend: Backend) -> Hitting:
    """The least solution of a model that gains the sets that it misses."""

    def hit(sets: Words, count: int, budget: int) -> list[int] | None:
        formula = backend.formula()
        formula.objective = dict.fromkeys(formula.several(count), 1)
        driver, chosen = backend.covering(formula), list[int]()
        while len(missed := sets[~_meeting(sets, chosen, count).any(axis=1)]):
            for flags in unpack(missed[:SETS_PER_ROUND], count):
                formula.add((np.flatnonzero(flags) + 1).tolist())
            if (model := driver.minimize()) is None or formula.cost(model) > budget:
                return None
            chosen = [at for at in range(count) if at + 1 in model]
        return chosen

    return hit


def _meeting(sets: Words, chosen: list[int], count: int) -> Words:
    """What each set has of the chosen elements."""
    flags = np.zeros(count, np.bool_)
    flags[chosen] = True
    return sets & pack(flags)


def irredundant(sets: Words, chosen: list[int], count: int) -> list[int]:
    """Drops elements for as long as the others meet every set."""
    hits = sizes_of(_meeting(sets, chosen, count)).astype(np.int64)
    kept = []
    for element in chosen:
        has = sets[:, element >> 6] >> (element & 63) & 1
        if (hits == has).any():
            kept.append(element)
        else:
            hits -= has
    return kept
