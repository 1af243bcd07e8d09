"""The engine for keys: a greedy tree, then ever wider searches in turns with an exact one."""

from bisect import bisect_left
from contextlib import suppress
from fractions import Fraction
from math import inf

from exactree.engines.keys.fronts import FrontSearch
from exactree.engines.keys.information import least_average_price
from exactree.engines.keys.layout import KeyLayout, KeyState
from exactree.engines.keys.search import KeySearch
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, rounds
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.keys import Key
from exactree_models.limits import MAX_STORED_NODES

# The effort of the first round, in states.
FIRST_EFFORT = 20_000
# The greedy trees for the goal's own cost get this many times the effort of the shallow one.
GREEDY_EFFORT = 10
# The narrow searches in turn: greedy ones that mind prices more and more, and then wider ones.
TOLLS, WIDTHS = (64, 16, 4), (1, 2, 3, 5, 8)
# The share of a round that goes to the narrow searches, and to raising the lower bound.
NARROW_SHARE, RISING_SHARE = 0.15, 0.25
# The lower bound rises by this part of the gap at a time, and in a round at most this often.
STEPS = 8


def search(key: Key, run: Run, *, is_exact: bool = True) -> None:
    """Works until the run is finished or stopped, or unless `is_exact` until it has a tree."""
    portfolio = _KeyPortfolio(key, run)
    portfolio.start()
    for effort in rounds(FIRST_EFFORT) if is_exact else ():
        for share, work in (
            (RISING_SHARE, portfolio.rise),
            (NARROW_SHARE, portfolio.widen),
            (1, portfolio.descend),
        ):
            if run.finished:
                return
            portfolio.budget.grant(share * effort)
            with suppress(OutOfEffort):
                work()


class _KeyPortfolio:
    """Costs here are whole numbers of their units."""

    def __init__(self, key: Key, run: Run) -> None:
        self._run, goal = run, run.goal
        self._cost = goal.cost
        # The first one guides the search. A settled one leaves the fewest trees.
        additive = sorted(
            (cost for cost in goal.costs if not cost.is_worst_case),
            key=lambda cost: (cost is not goal.settled, cost is not goal.cost, cost),
        )
        # Each search has a memo, and the narrow search, the trees and the fronts need room too.
        memory = run.settings.memory_bytes / (len(additive) + 1.5)
        self.budget = Budget(run.deadline, memory=memory)
        self._layout = layout = KeyLayout(key, goal, self.budget)
        self._unit = key.unit(goal.cost)
        self._caps = {cost: cap // key.unit(cost) for cost, cap in goal.caps.items()}
        self._searches = {cost: KeySearch(layout, cost, self.budget) for cost in additive}
        self._guiding = additive[0] if additive else None
        self._guide = (
            self._searches[additive[0]] if additive else KeySearch(layout, None, self.budget)
        )
        self._fronts = FrontSearch(self._searches, self.budget) if additive else None
        tolls = TOLLS if goal.cost.is_priced else ()
        self._narrowings = [(1, toll) for toll in tolls] + [(width, 1) for width in WIDTHS]
        #: Few trees keep a settled additive cost, and only the fronts find those.
        self._is_tight = goal.settled in additive
        if self._is_tight:
            self._narrowings.clear()
        self._narrow: KeySearch | None = None

    @property
    def _lower(self) -> int:
        return -(-self._run.lower // self._unit)

    @property
    def _target(self) -> float:
        """The most that a better tree may cost."""
        upper = self._run.upper
        return self._caps.get(self._cost, inf) if upper is None else upper // self._unit - 1

    def _root(self, target: float) -> KeyState:
        caps = dict(self._run.goal.caps)
        if self._cost.is_worst_case and target < inf:
            caps[self._cost] = int(target) * self._unit
        return self._layout.root(caps)

    def _limits(self, target: float) -> dict[Cost, float]:
        limits: dict[Cost, float] = {**self._caps, self._cost: target}
        return {cost: limits[cost] for cost in self._searches}

    def start(self) -> None:
        """Proves what a glance at the first state shows, and offers greedy trees."""
        guide, layout, budget = self._guide, self._layout, self.budget
        if not self._cost.is_worst_case:
            self._prove(self._searches[self._cost].bound(self._root(inf), -1)[0])
        elif not guide.is_certain(self._root(inf)):
            budgets = range(max(layout.longest, sum(layout.prices)) + 1)
            self._prove(bisect_left(budgets, True, key=self._allows_a_question))
        if self._cost.is_priced and layout.spans and not guide.is_certain(self._root(inf)):
            # The search's own bounds expect a number, once paid for, to tell everything.
            self._prove(Fraction(least_average_price(layout)) * layout.price_unit // self._unit)
        # A tree that is greedy for an average can be huge, so a shallow one comes first.
        self._offer(KeySearch(layout, None, budget, 1), layout.root({}))
        budget.grant(FIRST_EFFORT + GREEDY_EFFORT * budget.spent)
        with suppress(OutOfEffort):
            self.widen(most=1)

    def _allows_a_question(self, target: int) -> bool:
        return bool(self._guide.questions(self._root(target)))

    def widen(self, most: float = inf) -> None:
        """Looks for a better tree among ever more of each state's most promising questions."""
        while self._narrowings and self._narrowings[0][0] <= most and not self._run.finished:
            width, toll = self._narrowings[0]
            if self._narrow is None:
                self._narrow = KeySearch(self._layout, self._guiding, self.budget, width, toll)
            target, upper = self._target, self._run.upper
            root, limit = self._root(target), next(iter(self._limits(target).values()), 0)
            with suppress(OutOfRoom):
                if self._narrow.bound(root, limit)[1]:
                    self._offer(self._narrow, root, MAX_STORED_NODES)
            if self._run.upper == upper or not self._cost.is_worst_case:
                del self._narrowings[0]
                self._narrow = None

    def rise(self) -> None:
        """Raises the lower bound, for a run that will not finish."""
        for _ in range(STEPS):
            if not self._run.finished and self._target < inf:
                self._settle(self._lower + (self._target - self._lower) // STEPS)

    def descend(self) -> None:
        while not self._run.finished:
            target = self._target
            if self._cost.is_worst_case and target < inf:
                target -= (target - self._lower) // STEPS
            self._settle(target)

    def _settle(self, target: float) -> None:
        """Finds a tree that costs at most the target, or proves that there is none."""
        root, limits = self._root(target), self._limits(target)
        searches = self._searches.items() or [(None, self._guide)]
        for cost, search in () if self._is_tight else searches:
            bound, is_found = search.bound(root, limits[cost] if cost else 0)
            if cost is self._cost:
                self._prove(bound)
            if not is_found:
                self._prove(target + 1)
                return
            if not self._run.finished:
                self._offer(search, root)
            if self._run.finished or self._target < target:
                return
        assert self._fronts, "with no additive cost, the search's own tree is within the target"
        if tree := self._fronts.best(root, tuple(limits.values()), self._cost):
            target = self._run.offer(tree).costs[self._cost] // self._unit - 1
        if not (tree and self._cost.is_worst_case):
            self._prove(target + 1)

    def _prove(self, bound: float) -> None:
        if bound == inf:
            self._run.refute()
        else:
            self._run.prove(int(bound) * self._unit)

    def _offer(self, search: KeySearch, root: KeyState, most_stored: float = inf) -> None:
        if tree := search.tree(root, most_stored):
            self._run.offer(tree)
