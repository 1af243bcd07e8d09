"""The `search` engine: branch and bound on the known entries, with pairs added on demand."""

from bisect import bisect_left
from itertools import accumulate

from exactree.deadline import Stop
from exactree.reducts.evidence import ENTRIES_PER_SCAN
from exactree.reducts.hitting import ENDLESS, Hitter
from exactree.reducts.run import ReductRun
from exactree_models.reducts import members

# Effort counts nodes, so that a run repeats. A scan of the table is charged as so many.
EFFORT_PER_SCAN = 100
# A bound that took this much effort to prove earns as much for a better reduct.
EFFORT_BEFORE_DIVING = 20_000
LEAST_CAPACITY = 4 * ENTRIES_PER_SCAN


def run(race: ReductRun, effort: int = ENDLESS) -> None:
    """Raises the lower bound about an attribute's price at a time, until the effort is spent."""
    search = _Search(race)
    while not race.finished and effort > 0:
        spent = search.explore(min(race.lower + search.step, race.upper) - 1, effort)
        effort -= spent
        if spent > EFFORT_BEFORE_DIVING and race.lower + search.step < race.upper:
            effort -= search.explore(race.upper - 1, min(spent, effort))


class _Search:
    def __init__(self, race: ReductRun) -> None:
        self.race, self.evidence = race, race.evidence
        reduction, objects = race.reduction, race.evidence.objects
        self.base_cost = reduction.cost(race.base)
        optional = reduction.allowed & ~race.base
        depth = gap = race.upper - self.base_cost
        cheapest = self.step = 1
        if reduction.table.prices:
            prices = sorted(reduction.prices[column] for column in members(optional))
            depth = bisect_left(list(accumulate(prices)), gap) + 1
            cheapest, self.step = prices[0], -(-gap // depth)
        depth = min(depth, len(objects))
        # Each entry is stored once a level, and with its pair a few times over in the evidence.
        self.most_entries = race.settings.memory_bytes // (8 * ((depth + 6) * objects.words + 10))
        if self.most_entries < LEAST_CAPACITY:
            race.deadline.stop(Stop.MEMORY_LIMIT)
            race.deadline.check()
        self.hitter = Hitter(reduction.prices, optional, depth, cheapest)
        self._reload()

    def explore(self, budget: int, effort: int) -> int:
        """Looks for the cheapest reduct within a budget, and returns the effort that it took."""
        race, left = self.race, effort
        if self.evidence.count > 1.25 * self.sorted_count:
            self._reload()
        self.hitter.restart()
        while not race.finished:
            chosen, left = self.hitter.advance(budget - self.base_cost, left, race.deadline)
            if chosen is None:
                if left:
                    race.prove(budget + 1)
                break
            self._try(race.base | chosen)
            budget, left = min(budget, race.upper - 1), left - EFFORT_PER_SCAN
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
        """Hands over the smallest entries that the base misses, with room for as many again."""
        evidence = self.evidence
        if evidence.sort(self.most_entries // 2) and refuted is not None:
            evidence.refutes(refuted)  # What refuted it may just have been forgotten.
        base = evidence.objects.as_words(self.race.base)
        entries = evidence.entries[:, ~(evidence.entries & base[:, None]).any(axis=0)]
        self.hitter.load(entries, min(2 * evidence.count + LEAST_CAPACITY, self.most_entries))
        self.sorted_count = evidence.count
