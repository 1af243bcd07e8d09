"""One call for a few elements that meet some listed sets: greedily, by search, or by a solver.

Here the sets are an array `[set, word]` with the smallest first.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from exactree.engines.hitting_set import maxsat
from exactree.engines.hitting_set.branch_and_bound import ENDLESS, BranchAndBound
from exactree.engines.hitting_set.budget_search import BudgetSearch
from exactree.engines.hitting_set.greedy import greedy_cover, missed_by
from exactree.engines.hitting_set.hypergraph import LazyHypergraph, listed
from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.sat.backends import Backend
from exactree.runtime.bitsets import as_mask, as_words, sizes
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words
from exactree_models.bitmasks import mask_of, members
from exactree_models.elements import Elements

#: From the sets, the elements and a budget to elements within the budget that meet all the sets,
#: or to None, which proves that it takes more.
Hitting: TypeAlias = Callable[[Words, Elements, int], list[int] | None]


def by_greed(deadline: Deadline) -> Hitting:
    """It is only for budgets that allow every element."""

    def hit(sets: Words, elements: Elements, _: int) -> list[int] | None:
        if not sets.any(axis=1).all():  # Nothing meets an empty set.
            return None
        return members(greedy_cover(sets.T, elements, 0, deadline))

    return hit


def by_search(deadline: Deadline) -> Hitting:
    def hit(sets: Words, elements: Elements, budget: int) -> list[int] | None:
        if not elements.have_unit_prices:
            return _least(sets, elements, budget, deadline, lambda run: BudgetSearch(run).advance())
        count = len(elements)
        # An element that is a set by itself is in every solution.
        singles = np.bitwise_or.reduce(sets[sizes(sets) == 1], axis=0)
        forced, missed = members(as_mask(singles)), missed_by(sets.T, singles)
        if len(forced) + bool(missed.size) > budget:
            return None
        if not missed.size:
            return forced
        budget = min(budget - len(forced), count, missed.shape[1])
        search = BranchAndBound([1] * count, (1 << count) - 1, budget)
        search.load(missed, missed.shape[1])
        search.restart()
        chosen, _ = search.advance(budget, ENDLESS, deadline)
        return None if chosen is None else forced + members(chosen)

    return hit


def by_solver(backend: Backend) -> Hitting:
    """It finds a least solution."""

    def hit(sets: Words, elements: Elements, budget: int) -> list[int] | None:
        minimize = partial(maxsat.minimize, backend=backend)
        return _least(sets, elements, budget, backend.deadline, minimize)

    return hit


def _least(
    sets: Words,
    elements: Elements,
    budget: int,
    deadline: Deadline,
    minimize: Callable[[HittingRun], object],
) -> list[int] | None:
    if not sets.any(axis=1).all():  # Nothing meets an empty set.
        return None
    run = HittingRun(elements, deadline, cap=budget)
    run.start(LazyHypergraph(elements, listed(sets.T), deadline))
    if not run.finished:
        minimize(run)
    return None if run.best is None else members(run.best)


def irredundant(sets: Words, chosen: list[int]) -> list[int]:
    """Drops elements for as long as the others meet every set."""
    hits = sizes(sets & as_words(mask_of(chosen), sets.shape[1]))
    kept = []
    for element in chosen:
        has = sets[:, element >> 6] >> (element & 63) & 1
        if (hits == has).any():
            kept.append(element)
        else:
            hits -= has
    return kept
