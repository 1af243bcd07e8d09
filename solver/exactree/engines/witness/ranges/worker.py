"""A listing in the terms of the search over ranges, and the memory that it works in."""

import numpy as np

from exactree.engines.box_pool import LANES, blank_pool, blank_vectors, padded_count
from exactree.engines.even_cuts import coded_rows
from exactree.engines.plans import LABEL, numbered_answers
from exactree.engines.witness import state
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.ranges import state as columns
from exactree.engines.witness.ranges.state import RangeMemory, RangeState, TableFacts
from exactree.engines.witness.state import NO_LOG, KernelOutput, KernelPrices, ProofLog, TierScale
from exactree.runtime.budget import OutOfEffort, OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree_models.packed import branch_counts

# Measured: a larger pool costs more to scan than it saves, and a larger cache gains little.
MOST_SLOTS, MOST_ENTRIES = 2**10, 2**16
# A deeper search could overflow the thread's stack.
MOST_LEVELS = 1000
MOST_RANGES = 2**22
# A row's share of the plan, and of the arrays that have an entry for each row.
BYTES_PER_ROW = 100


class RangeWorker:
    """As `Workers`, with one thread. It is for attempts at targets up to `target`."""

    is_narrowed, slowness = False, 1

    def __init__(
        self,
        objective: Objective,
        target: int,
        deadline: Deadline,
        memory: int,
        log: ProofLog = NO_LOG,
    ) -> None:
        with deadline.loading():
            from exactree.engines.witness.ranges.search import attempt
        self._kernel = attempt
        listing, self._deadline = objective.listing, deadline
        count, features = listing.codes.shape
        sides = 2 * padded_count(features)
        # The stack, the open ranges, the pool and the cache each get this much at most.
        share = (memory - count * (BYTES_PER_ROW + 2 * sides)) // 4
        if share <= 0:
            raise OutOfRoom
        facts = _facts(objective)
        widest = int(facts.arities.max(initial=2))
        prices = objective.kernel_prices(np.arange(features), widest)
        self._has_total = bool(objective.additive)
        level_bytes = 12 * sides + 8 * widest * columns.BRANCH_COLUMNS + 200
        levels = min(MOST_LEVELS, count + 2, 2 + share // level_bytes)
        ranges = min(
            2 * levels * count * features, share // (8 * columns.RANGE_COLUMNS), MOST_RANGES
        )
        witnesses = blank_vectors(levels, sides)
        # Witnesses are sought near the middle of the table, which most nodes still have.
        witnesses[0] = 0
        witnesses[0].reshape(2, -1)[:, :features] = listing.codes.mean(axis=0)
        self._first_questions = np.array(listing.question_starts)
        self._state = RangeState(
            coded_rows(listing.codes, listing.labels, len(listing.choices), stride=sides // 2),
            facts,
            prices,
            _blank_memory(features, count, objective.pool_scale(prices, target), share),
            rows=np.random.default_rng(0).permutation(count).astype(np.int32),
            path=np.zeros((levels, columns.PATH_COLUMNS), np.int64),
            boxes=blank_vectors(levels, sides),
            witnesses=witnesses,
            unstruck=blank_vectors(levels, sides),
            ranges=np.empty((ranges, columns.RANGE_COLUMNS), np.int64),
            tried=np.empty((levels, columns.RANGE_COLUMNS), np.int64),
            branches=np.empty((levels, widest, columns.BRANCH_COLUMNS), np.int64),
            spare=blank_vectors(1, sides + LANES)[0],
            log=log,
            control=np.zeros(state.CONTROLS, np.int64),
            plan=np.zeros((2 * count, columns.PLANNED_CUT + 1), np.int64),
            deadline=deadline.flag,
        )

    @property
    def prices(self) -> KernelPrices:
        return self._state.prices

    @property
    def root_reason(self) -> int:
        return int(self._state.path[0, columns.REASON])

    def attempt(self, target: int, budget: int, effort: int) -> KernelOutput:
        """Raises `OutOfEffort` if the effort does not settle it."""
        self._deadline.check()
        search = self._state
        search.control[:] = 0
        search.control[state.EFFORT] = effort
        target = target if self._has_total else 1
        bound = self._kernel(search, target, budget)
        if search.control[state.TOO_DEEP] or search.log.state[state.IS_FULL]:
            raise OutOfRoom
        if bound == state.ABORTED:
            self._deadline.check()
            raise OutOfEffort
        nodes, spent = search.control[[state.PLANNED, state.SPENT]].tolist()
        if bound >= target:
            return KernelOutput(bound, None, spent)
        plan, cuts = np.hsplit(search.plan[:nodes].copy(), [columns.PLANNED_CUT])
        asks = plan[:, LABEL] >= 0
        plan[asks, LABEL] = self._first_questions[plan[asks, LABEL]] + cuts[asks, 0]
        return KernelOutput(bound, plan, spent)


def _facts(objective: Objective) -> TableFacts:
    listing, weights = objective.listing, objective.weights
    intervals = np.zeros(padded_count(len(listing.features)), np.int32)
    intervals[: len(listing.features)] = [feature.intervals for feature in listing.features]
    coarse_unit = 1 + int(weights.sum()) // 2**31
    return TableFacts(
        intervals,
        branch_counts(listing.features),
        *numbered_answers(listing)[1:],
        int(not listing.has_free_choices),
        weights,
        (weights // coarse_unit).astype(np.int32),
        coarse_unit,
    )


def _blank_memory(features: int, rows: int, scale: TierScale, share: int) -> RangeMemory:
    """The pool and the cache each take at most `share` bytes."""
    sides = 2 * padded_count(features)
    fitting = share // (8 * sides + 8 * columns.KNOWN_COLUMNS)
    tiers = max(1, min(scale.tiers, fitting // LANES))
    slots = max(LANES, state.power_of_two_within(min(MOST_SLOTS, fitting // tiers)))
    entries = state.power_of_two_within(min(MOST_ENTRIES, fitting, rows**3))
    # A node that needs a question has two rows that differ, so its box is never all zeros.
    nodes, witnesses = np.zeros((2, entries, sides), np.int32)
    pooled = np.empty((tiers, slots, columns.KNOWN_FEATURE), np.int64)
    cached = np.zeros((entries, columns.KNOWN_COLUMNS), np.int64)
    pool = blank_pool(features, tiers, slots)
    return RangeMemory(pool, pooled, scale._replace(tiers=tiers), nodes, witnesses, cached)
