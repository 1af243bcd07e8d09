"""Derives a claim that any engine has made, by one more witness search that logs its steps.

The search starts from nothing: no quick bound, other engine or second thread has a part in it.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import permutations
from math import ceil, floor

import numpy as np

from exactree.engines.implied_bounds import widest_question
from exactree.engines.witness import trimming
from exactree.engines.witness.gap import FIRST_ROUND
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.state import KernelPrices, ProofLog
from exactree.engines.witness.whole_numbers import read_whole
from exactree.engines.witness.workers import KernelInput, Workers, blank_log
from exactree.runtime.budget import Budget, OutOfEffort, rounds
from exactree_models.bound_proofs import BoundClaim, Derivation, Measure, narrowed
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Rows
from exactree_models.values import Exact

# The search gets this fraction of the memory, and its log the rest.
SEARCH_SHARE = 4


def derive(
    listing: Listing, claim: BoundClaim, known: Mapping[Cost, Exact] | None, budget: Budget
) -> Derivation | None:
    """None if the claim is false. `known` has the costs of some tree, to spare hopeless tries."""
    units = {cost: _unit(listing, cost) for cost in claim.caps}
    caps = {
        cost: ceil(cap / units[cost]) - 1 if cost is claim.strict else floor(cap / units[cost])
        for cost, cap in claim.caps.items()
    }
    for cost, cap in caps.items():
        if cap < (cost in (Cost.NODES, Cost.LEAVES)):  # Even a lone leaf costs more.
            return Derivation(1, [np.array([0, 0, 1, 0, cap, 0])], [{cost: 1}])
    if listing.common_answers(np.arange(len(listing))):
        return None
    # A cap that no tree can reach says nothing.
    caps = {cost: cap for cost, cap in caps.items() if cap < _ceiling(listing, cost)}
    for additive, limited in _relaxations(listing, list(caps)):
        costs = [*additive, *filter(None, [limited])]
        if known and all(known[cost] <= caps[cost] * units[cost] for cost in costs):
            continue
        whole = read_whole(listing) if all(cost.is_priced for cost in costs) else listing
        if found := _search(Objective(whole, additive, limited), caps, budget):
            return found
    if len(caps) < 2:
        return None
    from exactree.engines.witness.front_prover import derive_by_fronts

    return derive_by_fronts(listing, problem_numbers(listing), caps, budget)


def problem_numbers(listing: Listing) -> Rows:
    """For each listed row, its number among the problem's own."""
    return listing.origin.first_rows if listing.origin else np.arange(len(listing))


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
    limited, scales = objective.limited, objective.scales
    path = caps[limited] if limited else 0
    total = sum(scale * caps[cost] for cost, scale in scales.items()) if scales else path
    given = KernelInput.of(objective, total + 1, budget.deadline, int(budget.memory))
    given = given._replace(prices=_with_checkable_floors(objective, given.prices))
    log = blank_log(given.space, given.memory - given.memory // SEARCH_SHARE)
    workers = Workers(given, given.memory // SEARCH_SHARE, threads=1, log=log)
    for effort in rounds(FIRST_ROUND, 4):
        with suppress(OutOfEffort):
            if workers.attempt(total + 1, path, int(effort)).plan is not None:
                return None
            break
    measures: list[Measure] = [scales, {limited: 1} if limited else {}]
    wording = trimming.Wording(
        has_total=int(bool(scales)),
        has_budget=int(bool(limited)),
        total=total,
        budget=path,
        least_total=given.prices.node + 2 * given.prices.leaf,
        least_step=int(given.prices.distinct_steps[0]),
        rows=problem_numbers(objective.listing)[given.origins.rows],
        rivals=trimming.rivals_of(given.space),
    )
    return _trimmed(log, workers.reason, wording, list(filter(None, measures)), budget)


def _with_checkable_floors(objective: Objective, prices: KernelPrices) -> KernelPrices:
    """The checker counts labels over all questions, and gives each row just one more question."""
    labels, widest = np.arange(len(prices.least_sizes)), widest_question(objective.listing.features)
    rate = objective.scales.get(Cost.AVERAGE_COST, 0) * min(objective.prices)
    return prices._replace(
        least_rate=objective.scales.get(Cost.AVERAGE_DEPTH, 0) + rate,
        least_depths=labels,
        least_sizes=prices.leaf * labels + prices.node * -(-(labels - 1) // (widest - 1)),
    )


def _trimmed(
    log: ProofLog,
    last: int,
    wording: trimming.Wording,
    measures: list[Measure],
    budget: Budget,
) -> Derivation:
    state, block = trimming.begin(log, last)
    blocks, size = [], 0
    while length := trimming.fill_block(log, wording, state, block):
        blocks.append(narrowed(block[:length]))
        budget.hold((size := size + blocks[-1].nbytes) * SEARCH_SHARE)
    return Derivation(int(state.state[trimming.SLOTS]), blocks, measures)
