"""Derives a claim: from the log of the search that has made it, or else by a search of its own.

That search starts from nothing, so a quick bound, another engine or a second thread needs no rule.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import permutations
from math import ceil, floor

import numpy as np

from exactree.engines.witness import lazy_rows
from exactree.engines.witness.gap import FIRST_ROUND
from exactree.engines.witness.logbook import (
    SEARCH_SHARE,
    LoggedSearch,
    Proved,
    blank_log,
    problem_numbers,
    trimmed,
)
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.ranges.worker import RangeWorker
from exactree.engines.witness.state import IMPOSSIBLE
from exactree.engines.witness.whole_numbers import WholeNumbers
from exactree.engines.witness.workers import KernelInput
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, rounds
from exactree.runtime.pointers import Matrix
from exactree_models.bound_proofs import BoundClaim, Derivation
from exactree_models.costs import Cost
from exactree_models.listing import Listing
from exactree_models.values import Exact


def recall(
    listing: Listing, claim: BoundClaim, searches: Iterable[LoggedSearch], budget: Budget
) -> Derivation | None:
    """The derivation of a claim that one of these searches has proved."""
    caps = _in_units(listing, claim)
    if _leaf_exceeds(caps):
        return None
    return next(filter(None, (search.derivation(caps, budget) for search in searches)), None)


def derive(
    listing: Listing, claim: BoundClaim, known: Mapping[Cost, Exact] | None, budget: Budget
) -> Derivation | None:
    """None if the claim is false. `known` has the costs of some tree, to spare hopeless tries."""
    caps = _in_units(listing, claim)
    if exceeded := _leaf_exceeds(caps):
        return Derivation(1, [np.array([0, 0, 1, 0, caps[exceeded], 0])], [{exceeded: 1}])
    if listing.common_answers(np.arange(len(listing))):
        return None
    # A cap that no tree can reach says nothing.
    caps = {cost: cap for cost, cap in caps.items() if cap < _ceiling(listing, cost)}
    for additive, limited in _relaxations(listing, list(caps)):
        costs = [*additive, *filter(None, [limited])]
        if known and all(known[cost] <= caps[cost] * _unit(listing, cost) for cost in costs):
            continue
        whole = WholeNumbers(listing).whole if all(cost.is_priced for cost in costs) else listing
        if found := _search(Objective(whole, additive, limited), caps, budget):
            return found
    if len(caps) < 2:
        return None
    from exactree.engines.witness.front_prover import derive_by_fronts

    return derive_by_fronts(listing, problem_numbers(listing), caps, budget)


def _in_units(listing: Listing, claim: BoundClaim) -> dict[Cost, int]:
    """The most whole units of each cost that a tree may have."""
    units = {cost: cap / _unit(listing, cost) for cost, cap in claim.caps.items()}
    return {c: ceil(cap) - 1 if c is claim.strict else floor(cap) for c, cap in units.items()}


def _leaf_exceeds(caps: Mapping[Cost, int]) -> Cost | None:
    return next((c for c, cap in caps.items() if cap < (c in (Cost.NODES, Cost.LEAVES))), None)


def _alone(listing: Listing, cost: Cost) -> Objective:
    return Objective(listing, (), cost) if cost.is_worst_case else Objective(listing, (cost,), None)


def _unit(listing: Listing, cost: Cost) -> Fraction:
    return _alone(listing, cost).unit(cost) if cost.is_average or cost.is_priced else Fraction(1)


def _ceiling(listing: Listing, cost: Cost) -> int:
    return _alone(listing, cost).ceiling


def _relaxations(
    listing: Listing, costs: list[Cost]
) -> Iterator[tuple[tuple[Cost, ...], Cost | None]]:
    """The (additive costs, worst-case cost) that a kernel can keep together, easier ones first."""
    worst_case: list[Cost | None] = [cost for cost in costs if cost.is_worst_case]
    additive = [cost for cost in costs if not cost.is_worst_case]
    # The last cost is the one to bound, and the one before it is the likeliest to be settled.
    sums = [*permutations(additive[::-1], 2), *permutations(additive[::-1], 1)]
    is_asked_again = any(f.intervals > 2 and f.price for f in listing.features)
    yield from (((), limited) for limited in worst_case)
    for summed in sums:
        for limited in [*worst_case, None] if is_asked_again or not worst_case else worst_case:
            kinds = {cost.is_priced for cost in (*summed, limited) if cost}
            if len(kinds) == 1 or not is_asked_again:
                yield summed[::-1], limited


def _search(objective: Objective, caps: Mapping[Cost, int], budget: Budget) -> Derivation | None:
    """None if some tree is within the caps on the objective's total and paths."""
    samples = lazy_rows.Samples(objective, seed=0)
    for sample in samples if lazy_rows.is_needed(objective) else [objective]:
        outcome = (_by_ranges if sample.suits_ranges else _by_bitsets)(sample, caps, budget)
        if outcome is None or isinstance(outcome, Derivation):
            return outcome
        samples.judge(outcome)
    return None


def _by_bitsets(
    objective: Objective, caps: Mapping[Cost, int], budget: Budget
) -> Derivation | Matrix | None:
    """The derivation, or else the plan of a tree within the caps."""
    total, path = objective.total_and_path(caps)
    target = 1 + (total if objective.additive else path)
    given = KernelInput.of(objective, target, budget.deadline, int(budget.memory))
    search, efforts = LoggedSearch(objective, given, given.memory), rounds(FIRST_ROUND, 4)
    while not search.is_full:
        with suppress(OutOfEffort):
            plan = search.attempt(target, path, int(next(efforts))).plan
            search.forget()
            return search.derivation(caps, budget) if plan is None else plan
    raise OutOfRoom


def _by_ranges(
    objective: Objective, caps: Mapping[Cost, int], budget: Budget
) -> Derivation | Matrix:
    """As `_by_bitsets`."""
    total, path = objective.total_and_path(caps)
    target, memory = 1 + (total if objective.additive else path), int(budget.memory)
    log = blank_log(memory - memory // SEARCH_SHARE, levels=1, width=memory // 64)
    worker = RangeWorker(objective, target, budget.deadline, memory // SEARCH_SHARE, log)
    plan = worker.attempt(target, path, IMPOSSIBLE).plan
    if plan is not None:
        return plan
    last, rows = Proved(worker.root_reason, total, path), np.arange(len(objective.listing))
    return trimmed(objective, worker.prices, rows, log, last, budget)
