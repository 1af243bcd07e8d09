"""Full searches that log their steps, so that what they prove need not be searched for again."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from exactree.engines.implied_bounds import widest_question
from exactree.engines.witness import state
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.state import KernelOutput, KernelPrices, ProofLog
from exactree.engines.witness.workers import WITNESSES_COMPARED, KernelInput, Workers
from exactree.runtime.budget import Budget
from exactree_models.bound_proofs import Derivation, Measure, narrowed
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Rows

# The search gets this fraction of the memory, and its log the rest.
SEARCH_SHARE = 4

#: While a run is to be certified, the searches that it has made.
logbook: ContextVar["list[LoggedSearch] | None"] = ContextVar("logbook", default=None)


class Proved(NamedTuple):
    """A logged step which says that no tree is within this total and this budget."""

    step: int
    total: int
    budget: int


class LoggedSearch(Workers):
    """It has one thread. Once its log is full, it searches on without one."""

    def __init__(self, objective: Objective, given: KernelInput, memory: int) -> None:
        self._objective, self._proved = objective, list[Proved]()
        space, room = given.space, memory - memory // SEARCH_SHARE
        rivals = int(np.diff(space.choice_starts).max())
        width = state.REASONS + WITNESSES_COMPARED + (len(space.members) + 1) * (1 + rivals)
        levels = max(3, min(len(space.arity) + 3, room // 32 // width))
        self._written = blank_log(room, levels, width, rivals)
        given = given._replace(prices=_with_checkable_floors(objective, given.prices))
        super().__init__(given, memory // SEARCH_SHARE, threads=1, log=self._written)

    @property
    def is_full(self) -> bool:
        return bool(self._written.state[state.IS_FULL])

    @property
    def bytes_logged(self) -> int:
        log, steps = self._written, self._written.state[state.LOGGED_STEPS]
        return int(
            log.steps[:steps].nbytes + log.reasons[: log.steps[steps, state.LOGGED_END]].nbytes
        )

    def attempt(self, target: int, budget: int, effort: int) -> KernelOutput:
        found = super().attempt(target, budget, effort)
        # A kernel for a total proves the least one too. That for a budget proves only a failure.
        if not self.is_full and (self._objective.additive or found.plan is None):
            step = int(self._workspaces[0].frames.reasons[0])
            self._proved.append(Proved(step, found.bound - 1, budget))
        return found

    def derivation(self, caps: Mapping[Cost, int], budget: Budget) -> Derivation | None:
        """That no tree is within these caps, in whole units, if the search has shown it."""
        objective, given = self._objective, self._given
        has_thresholds = any(feature.intervals > 2 for feature in objective.listing.features)
        # Where only prices count, the checker reads a number whole.
        is_read_whole = has_thresholds and all(cost.is_priced for cost in objective.costs)
        if is_read_whole or not objective.costs <= caps.keys():
            return None
        total, path = objective.total_and_path(caps)
        for proved in self._proved:
            if total <= proved.total and path <= proved.budget:
                claim = Proved(proved.step, total, path)
                return trimmed(
                    objective, given.prices, given.origins.rows, self._written, claim, budget
                )
        return None


def blank_log(memory: int, levels: int, width: int, rivals: int = 1) -> ProofLog:
    """A log that may grow to so many bytes. The system provides each page once it is written."""
    words = min(memory // 8, 2**31 - 1)
    return ProofLog(
        is_on=1,
        steps=np.zeros((2 + words // 12, 4), np.int64),
        reasons=np.empty(words, np.int32),
        state=np.zeros(2, np.int64),
        cited=np.zeros((levels, width), np.int32),
        rivals=np.zeros(rivals, np.int64),
    )


def trimmed(
    objective: Objective,
    prices: KernelPrices,
    rows: Rows,
    log: ProofLog,
    last: Proved,
    budget: Budget,
) -> Derivation:
    """The steps that one step rests on. `rows` has the listing's index for each row of the log."""
    with budget.deadline.loading():
        from exactree.engines.witness import trimming
    listing = objective.listing
    wording = trimming.Wording(
        has_total=int(bool(objective.additive)),
        has_budget=int(bool(objective.limited)),
        total=last.total,
        budget=last.budget,
        least_total=prices.node + 2 * prices.leaf,
        least_step=int(prices.distinct_steps[0]),
        rows=problem_numbers(listing)[rows],
        rivals=np.array(list(map(len, listing.choices)))[listing.labels[rows]],
    )
    progress, block = trimming.begin(log, last.step)
    blocks, size = [], 0
    while length := trimming.fill_block(log, wording, progress, block):
        blocks.append(narrowed(block[:length]))
        budget.hold(size := size + blocks[-1].nbytes)
    measures: list[Measure] = [objective.scales] if objective.additive else []
    measures += [{objective.limited: 1}] if objective.limited else []
    return Derivation(int(progress.state[trimming.SLOTS]), blocks, measures)


def full_search(objective: Objective, given: KernelInput, memory: int, threads: int) -> Workers:
    """The workers that raise a bound. They keep a log if one is wanted, and there is one thread."""
    if (searches := logbook.get()) is None or threads > 1:
        return Workers(given, memory, threads)
    for earlier in searches:
        earlier.forget()
    memory = max(memory // SEARCH_SHARE, memory - sum(each.bytes_logged for each in searches))
    searches.append(LoggedSearch(objective, given, memory))
    return searches[-1]


def problem_numbers(listing: Listing) -> Rows:
    """For each listed row, its number among the problem's own."""
    return listing.origin.first_rows if listing.origin else np.arange(len(listing))


def _with_checkable_floors(objective: Objective, prices: KernelPrices) -> KernelPrices:
    """The checker counts labels over all questions, and gives each row just one more question."""
    labels, widest = np.arange(len(prices.least_sizes)), widest_question(objective.listing.features)
    rate = objective.scales.get(Cost.AVERAGE_COST, 0) * min(objective.prices)
    return prices._replace(
        least_rate=objective.scales.get(Cost.AVERAGE_DEPTH, 0) + rate,
        least_depths=labels,
        least_sizes=prices.leaf * labels + prices.node * -(-(labels - 1) // (widest - 1)),
    )
