"""The `search` engine: branch and bound on the known entries, with pairs added on demand."""

from bisect import bisect_left
from itertools import accumulate

import numpy as np

from exactree.engines.hitting_set import local_search as swapping
from exactree.engines.hitting_set.search import ENDLESS, Hitter
from exactree.engines.reducts.entries import simplified_entries
from exactree.engines.reducts.objects import as_set
from exactree.engines.reducts.run import ReductRun
from exactree.engines.reducts.scans import ENTRIES_PER_SCAN
from exactree.runtime.deadline import Stop
from exactree.runtime.kernels import Words
from exactree_models.reducts import members

# Effort counts nodes, so that a run repeats. Other work is charged in the same coin.
EFFORT_PER_SCAN = 100
WORDS_PER_EFFORT = 256
PAIRS_PER_EFFORT = 4
# Past this, simplifying a dense matrix would take longer than its pairs suggest.
MOST_PAIRS_TO_STREAM = 250_000
# At this effort, and each time that it has doubled, a share goes to local search and one to a dive.
FIRST_IMPROVEMENT = 4_000
SHARE = 8
LEAST_CAPACITY = 4 * ENTRIES_PER_SCAN


class Search:
    """It needs an unfinished run that has its greedy start."""

    def __init__(self, race: ReductRun) -> None:
        self.race, self.evidence = race, race.evidence
        reduction, objects = race.reduction, race.evidence.objects
        self.base_cost = reduction.cost(race.base)
        self.optional = reduction.allowed & ~race.base
        depth = gap = race.upper - self.base_cost
        cheapest = self.step = 1
        if reduction.table.prices:
            prices = sorted(reduction.prices[column] for column in members(self.optional))
            depth = bisect_left(list(accumulate(prices)), gap) + 1
            cheapest, self.step = prices[0], -(-gap // depth)
        depth = min(depth, len(objects))
        # Each entry is stored once a level, and with its pair a few times over in the evidence.
        self.most_entries = race.settings.memory_bytes // (8 * ((depth + 6) * objects.words + 10))
        if self.most_entries < LEAST_CAPACITY:
            race.deadline.stop(Stop.MEMORY_LIMIT)
            race.deadline.check()
        self.hitter = Hitter(reduction.prices, self.optional, depth, cheapest)
        #: The budget of the tree that is being walked, and how far it is above the one before.
        self.budget, self.stride = -1, self.step
        #: The effort that each tree has taken, and the total at which to improve next.
        self.efforts, self.improve_at = [0, 0], FIRST_IMPROVEMENT
        #: The effort at which this tree is given up, and the effort owed to a dive.
        self.patience, self.dive = ENDLESS, 0
        self.has_matrix = False
        self._reload()

    def run(self, effort: int = ENDLESS) -> None:
        """Raises the lower bound by walking a tree for each budget in turn. It can be resumed."""
        race = self.race
        while not race.finished and effort > 0:
            race.engine = "search"
            if self.budget < race.lower or self.efforts[-1] >= self.patience:
                self._next_tree()
            leeway = min(self.patience - self.efforts[-1], self.improve_at - sum(self.efforts))
            spent = self._explore(min(effort, leeway))
            effort, self.efforts[-1] = effort - spent, self.efforts[-1] + spent
            if sum(self.efforts) >= self.improve_at and not race.finished:
                self._improve(sum(self.efforts))
                self.improve_at = 2 * sum(self.efforts)

    def _next_tree(self) -> None:
        """Picks the next budget. A tree that is more than a step above the bound may be given up.

        Strides double while a higher budget costs hardly more effort. Now and then a short dive
        just below the best cost looks for a better reduct.
        """
        race, (before, last) = self.race, self.efforts[-2:]
        if self.dive and race.lower + self.step < race.upper:
            self.budget, self.patience, self.dive = race.upper - 1, self.dive, 0
        else:
            is_level = max(EFFORT_PER_SCAN, 0.8 * before) < last < 1.3 * before
            self.stride = 2 * self.stride if is_level else self.step
            self.budget = race.lower + self.stride - 1
            self.patience = 4 * last if is_level else ENDLESS
        self.efforts.append(0)
        if self.evidence.count > 1.25 * self.sorted_count:
            self._reload()
        self.hitter.restart()

    def _explore(self, effort: int) -> int:
        """Looks for the cheapest reduct within the budget, and returns the effort that it took."""
        race, left = self.race, effort
        while not race.finished:
            self.budget = min(self.budget, race.upper - 1)
            chosen, left = self.hitter.advance(self.budget - self.base_cost, left, race.deadline)
            if chosen is None:
                if left:
                    race.prove(self.budget + 1)
                break
            self._try(race.base | chosen)
            left -= EFFORT_PER_SCAN
        return effort - left

    def _try(self, attributes: int) -> None:
        start = self.evidence.count
        if not self.evidence.refutes(attributes):
            self.race.offer(attributes)
            if not self.race.finished:
                self._reload()
        elif not self.hitter.add(self.evidence.entries[:, start:]):
            self._reload(attributes)

    def _reload(self, refuted: int | None = None) -> None:
        """Hands over the smallest entries, with room for as many again."""
        evidence = self.evidence
        if evidence.sort(self.most_entries // 2) and refuted is not None:
            evidence.refutes(refuted)  # What refuted it may just have been forgotten.
        capacity = min(2 * evidence.count + LEAST_CAPACITY, self.most_entries)
        self.hitter.load(self._missed_by_base(), capacity)
        self.sorted_count = evidence.count

    def _missed_by_base(self) -> Words:
        entries, base = self.evidence.entries, self.evidence.objects.as_words(self.race.base)
        return entries.compress(~(entries & base[:, None]).any(axis=0), axis=1)

    def _improve(self, so_far: int) -> None:
        """Spends a share of the effort so far on better entries and on a better reduct."""
        evidence, pairs = self.evidence, len(self.evidence.objects) ** 2 // 2
        affordable = min(PAIRS_PER_EFFORT * so_far, self.most_entries // 2, MOST_PAIRS_TO_STREAM)
        if pairs <= affordable and not self.has_matrix:
            evidence.adopt_small(simplified_entries(evidence, self.race.settings))
            self.has_matrix, self.budget = True, -1
        self.dive = so_far // SHARE
        self._swap(so_far // SHARE)
        self._reload()

    def _swap(self, effort: int) -> None:
        race, evidence, objects = self.race, self.evidence, self.evidence.objects
        swaps = swapping.start(
            self._missed_by_base(),
            np.array(race.reduction.prices, np.int64),
            objects.as_words(self.optional),
            objects.as_words(race.best.attributes & self.optional if race.best else 0),
        )
        step = 0
        while effort > 0 and not race.finished and evidence.count < self.most_entries // 2:
            price = 2 + swaps.entries.size // WORDS_PER_EFFORT
            slack = race.upper - 1 - race.reduction.cost(race.base | as_set(swaps.chosen))
            start, stop = step, step + effort // price + 1
            is_candidate, step = swapping.wander(swaps, slack, start, stop, race.deadline.flag)
            race.deadline.check()
            effort -= (step - start) * price + EFFORT_PER_SCAN
            attributes, known = race.base | as_set(swaps.chosen), evidence.count
            if is_candidate and evidence.refutes(attributes):
                swaps = swapping.extended(swaps, evidence.entries[:, known:])
            elif is_candidate:
                race.offer(attributes)
