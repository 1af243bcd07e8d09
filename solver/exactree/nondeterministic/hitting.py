"""A few elements that meet every one of some sets: by search, or by either solver."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from exactree.bits import Words, pack, unpack
from exactree.deadline import Deadline
from exactree.engines.turns import Workshop
from exactree.reducts.hitting import ENDLESS, Hitter

# (sets × words with the smallest first, how many elements there are, budget) → at most so many
# elements, or None if it takes more.
Hitting: TypeAlias = Callable[[Words, int, int], list[int] | None]

SETS_PER_ROUND = 100


def by_search(deadline: Deadline) -> Hitting:
    def hit(sets: Words, count: int, budget: int) -> list[int] | None:
        budget = min(budget, count, len(sets))
        hitter = Hitter([1] * count, (1 << count) - 1, budget)
        hitter.load(sets.T, len(sets))
        hitter.restart()
        chosen, _ = hitter.advance(budget, ENDLESS, deadline)
        return None if chosen is None else [at for at in range(count) if chosen >> at & 1]

    return hit


def by_solver(shop: Workshop) -> Hitting:
    """The least solution of a model that gains the sets that it misses."""

    def hit(sets: Words, count: int, budget: int) -> list[int] | None:
        formula = shop.formula()
        formula.objective = dict.fromkeys(formula.several(count), 1)
        driver, chosen = shop.covering(formula), list[int]()
        while len(missed := sets[~meeting(sets, chosen, count).any(axis=1)]):
            for flags in unpack(missed[:SETS_PER_ROUND], count):
                formula.add((np.flatnonzero(flags) + 1).tolist())
            if (model := driver.minimize()) is None or formula.cost(model) > budget:
                return None
            chosen = [at for at in range(count) if at + 1 in model]
        return chosen

    return hit


def meeting(sets: Words, chosen: list[int], count: int) -> Words:
    """What each set has of the chosen elements."""
    flags = np.zeros(count, np.bool_)
    flags[chosen] = True
    return sets & pack(flags)


def irredundant(sets: Words, chosen: list[int], count: int) -> list[int]:
    """Drops elements for as long as the others meet every set."""
    hits = np.bitwise_count(meeting(sets, chosen, count)).sum(axis=1, dtype=np.int64)
    kept = []
    for element in chosen:
        has = sets[:, element >> 6] >> (element & 63) & 1
        if (hits == has).any():
            kept.append(element)
        else:
            hits -= has
    return kept
