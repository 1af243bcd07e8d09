"""The exact search: branch and bound under a rising budget, with edges added on demand.

Each budget has a search tree of its own. A tree with no solution raises the lower bound. Now and
then a share of the effort goes to local search and to a short dive, which lower the upper one.
"""

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from exactree.engines.hitting_set import local_search
from exactree.engines.hitting_set.branch_and_bound import ENDLESS, BranchAndBound
from exactree.engines.hitting_set.greedy import missed_by
from exactree.engines.hitting_set.run import HittingRun
from exactree.runtime.bitsets import as_mask, as_words, words_for
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.kernels import Words
from exactree.runtime.run import EngineName
from exactree_models.bitmasks import members

# Effort counts nodes, so that a run repeats. Other work is charged in the same unit.
EFFORT_PER_CANDIDATE = 100
SET_WORDS_PER_EFFORT = 256
# At this effort, and each time that it has doubled, a share goes to local search and one to a dive.
FIRST_IMPROVEMENT = 4_000
IMPROVEMENT_SHARE = 8
FEWEST_SETS_HELD = 128


class Reach(NamedTuple):
    """How far the trees of a run must go. The run is started and not finished."""

    base_cost: int
    #: A better solution adds up to `depth` elements to the base, at about `step` each.
    depth: int
    step: int
    cheapest: int
    #: So many edges fit in the memory.
    most_edges: int

    @classmethod
    def of(cls, run: HittingRun) -> "Reach":
        elements, base_cost = run.elements, run.elements.cost(run.base)
        depth = gap = run.upper - base_cost
        cheapest = step = 1
        if not elements.have_unit_prices:
            prices = sorted(elements.prices[each] for each in members(elements.allowed & ~run.base))
            depth = bisect_left(list(accumulate(prices)), gap) + 1
            cheapest, step = prices[0], -(-gap // depth)
        depth = min(depth, run.hypergraph.longest_chain)
        # Each edge is stored once a level, and a few times over in the hypergraph.
        per_edge = 8 * ((depth + 6) * words_for(len(elements)) + 10)
        return cls(base_cost, depth, step, cheapest, run.settings.memory_bytes // per_edge)


class BudgetSearch:
    """It needs a run that is started and not finished."""

    def __init__(self, run: HittingRun) -> None:
        self.run, self.hypergraph, elements = run, run.hypergraph, run.elements
        self.words, self.optional = words_for(len(elements)), elements.allowed & ~run.base
        self.base_cost, depth, self.step, cheapest, self.most_edges = Reach.of(run)
        if self.most_edges < FEWEST_SETS_HELD:
            raise OutOfRoom
        self.tree = BranchAndBound(elements.prices, self.optional, depth, cheapest)
        #: The budget of the tree that is being walked, and how far it is above the one before.
        self.budget, self.stride = -1, self.step
        #: The effort that each tree has taken, and the total at which to improve next.
        self.efforts, self.improve_at = [0, 0], FIRST_IMPROVEMENT
        #: The effort at which this tree is given up, and the effort owed to a dive.
        self.patience, self.dive = ENDLESS, 0
        self._reload()

    def advance(self, effort: int = ENDLESS) -> None:
        """Works until the run is finished or the effort is spent. It can be resumed."""
        run = self.run
        while not run.finished and effort > 0:
            run.engine = EngineName.SEARCH
            if self.budget < run.lower or self.efforts[-1] >= self.patience:
                self._next_tree()
            leeway = min(self.patience - self.efforts[-1], self.improve_at - sum(self.efforts))
            spent = self._explore(min(effort, leeway))
            effort, self.efforts[-1] = effort - spent, self.efforts[-1] + spent
            if sum(self.efforts) >= self.improve_at and not run.finished:
                self._improve(sum(self.efforts))
                self.improve_at = 2 * sum(self.efforts)

    def _next_tree(self) -> None:
        """Picks the next budget. A tree that is more than a step above the bound may be given up.

        Strides double while a higher budget costs hardly more effort. A dive is just below the
        best cost.
        """
        run, (before, last) = self.run, self.efforts[-2:]
        if self.dive and run.lower + self.step < run.upper:
            self.budget, self.patience, self.dive = run.upper - 1, self.dive, 0
        else:
            is_level = max(EFFORT_PER_CANDIDATE, 0.8 * before) < last < 1.3 * before
            self.stride = 2 * self.stride if is_level else self.step
            self.budget = run.lower + self.stride - 1
            self.patience = 4 * last if is_level else ENDLESS
        self.efforts.append(0)
        if self.hypergraph.count > 1.25 * self.sorted_count:
            self._reload()
        self.tree.restart()

    def _explore(self, effort: int) -> int:
        """Looks for the cheapest solution within the budget, and returns the effort it took."""
        run, left = self.run, effort
        while not run.finished:
            self.budget = min(self.budget, run.upper - 1)
            chosen, left = self.tree.advance(self.budget - self.base_cost, left, run.deadline)
            if chosen is None:
                if left:
                    # The tree is exhausted: with the base, which some cheapest solution holds,
                    # nothing within the budget meets even the known edges.
                    run.prove(self.budget + 1)
                break
            self._try(run.base | chosen)
            left -= EFFORT_PER_CANDIDATE
        return effort - left

    def _try(self, candidate: int) -> None:
        known = self.hypergraph.count
        if not self.hypergraph.refutes(candidate):
            self.run.offer(candidate)
            if not self.run.finished:
                self._reload()
        elif not self.tree.add(self.hypergraph.edges[:, known:]):
            self._reload(candidate)

    def _reload(self, refuted: int | None = None) -> None:
        """Hands the tree the smallest edges, with room for as many again."""
        if self.hypergraph.sort(self.most_edges // 2) and refuted is not None:
            self.hypergraph.refutes(refuted)  # What refuted it may just have been forgotten.
        self.sorted_count = self.hypergraph.count
        edges = self._missed_by_base()
        capacity = min(2 * self.sorted_count + FEWEST_SETS_HELD, self.most_edges)
        self.tree.load(edges, max(capacity, edges.shape[1]))

    def _missed_by_base(self) -> Words:
        edges, base = self.hypergraph.edges, self.run.base
        return missed_by(edges, as_words(base, self.words)) if base else edges

    def _improve(self, so_far: int) -> None:
        """Spends a share of the effort so far on better edges and on a better solution."""
        if self.hypergraph.enrich(so_far, self.most_edges // 2):
            self.budget = -1  # A new tree makes use of them from its root.
        self.dive = so_far // IMPROVEMENT_SHARE
        self._search_locally(so_far // IMPROVEMENT_SHARE)
        self._reload()

    def _search_locally(self, effort: int) -> None:
        run, step = self.run, 0
        swaps = local_search.start(
            self._missed_by_base().copy(),
            np.array(run.elements.prices, np.int64),
            as_words(self.optional, self.words),
            as_words((run.best or 0) & self.optional, self.words),
        )
        while effort > 0 and not run.finished and self.hypergraph.count < self.most_edges // 2:
            per_step = 2 + swaps.edges.size // SET_WORDS_PER_EFFORT
            slack = run.upper - 1 - run.elements.cost(run.base | as_mask(swaps.chosen))
            first, last = step, step + effort // per_step + 1
            is_candidate, step = local_search.advance(swaps, slack, first, last, run.deadline.flag)
            run.deadline.check()
            effort -= (step - first) * per_step + EFFORT_PER_CANDIDATE
            candidate, known = run.base | as_mask(swaps.chosen), self.hypergraph.count
            if is_candidate and self.hypergraph.refutes(candidate):
                swaps = local_search.extended(swaps, self.hypergraph.edges[:, known:])
            elif is_candidate:
                run.offer(candidate)
