"""Closes the gap between two bounds: a full search raises the lower, a narrowed one finds trees."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactree.engines.witness.logbook import full_search
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.ranges.worker import RangeWorker
from exactree.engines.witness.space import is_large
from exactree.engines.witness.workers import KernelInput, Workers
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, Work, rounds
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.tree import Tree
from exactree_models.values import Exact

# Effort is counted in nodes, not seconds, so that one worker always finds the same tree.
QUICK_LOOK = 2**11
FIRST_ROUND = 2**15
EFFORT_TO_START = 300
FIRST_WIDTH = 8
# The narrowed search gets this fraction of the effort and of the memory.
NARROW_SHARE = 8

FullSearch: TypeAlias = Workers | RangeWorker


class Relaxation(NamedTuple):
    """One cost to minimize, within those of a goal's caps that a kernel can keep.

    These are on at most one worst-case and one additive cost. An additive cap under an additive
    `cost` must be its optimum, as in the second half of `a,b`.
    """

    cost: Cost
    caps: Mapping[Cost, Exact]


class GapSearch:
    """No tree of the relaxation is below `lower`, and only those below `upper` are wanted.

    Both are in the kernel's units: a budget, or the total of the additive costs. `finish` makes a
    tree for the run's problem of a plan for the objective's listing, where there is one.
    """

    def __init__(
        self,
        objective: Objective,
        relaxation: Relaxation,
        run: Run,
        finish: Callable[[Matrix], Tree | None],
    ) -> None:
        self._objective, self._run, self._finish = objective, run, finish
        self._cost, self._caps = relaxation
        self._is_goal = self._cost is run.goal.cost
        #: What the more important additive cost adds to every total.
        self._base = objective.total({**self._caps, self._cost: 0})
        self._zero = self._in_units(0)
        self.lower = self._in_units(run.lower if self._is_goal else 0)
        self.upper = 1 + objective.most_steps if self._cost.is_worst_case else objective.ceiling
        if self._cost in self._caps:
            self.upper = min(self.upper, self._in_units(self._caps[self._cost]) + 1)
        self._catch_up()
        self._has_tree = False
        #: How far above `lower` the next proof aims.
        self._stride = max(1, (self.upper - self.lower) // 32)
        self._unchecked: Matrix | None = None

    def _in_units(self, value: Exact) -> int:
        units = self._objective.units(self._cost, value)
        return units if self._cost.is_worst_case else self._base + units

    def _catch_up(self) -> None:
        """Takes the run's best tree as the one to beat. Another search may have found it."""
        if self._is_goal and self._run.upper is not None:
            self.upper = min(self.upper, self._in_units(self._run.upper))

    @property
    def _is_over(self) -> bool:
        return self.lower >= self.upper or (self._has_tree and not self._is_goal)

    def work(self) -> Work[None]:
        """Ends at the relaxation's optimum, or at any tree if its cost is only a cap of the goal.

        Between two rounds it yields the effort of the next.
        """
        if not self._is_over:
            try:
                yield from self._rounds()
            finally:
                self._offer()
        if self.lower >= self.upper and not self._has_tree and self._run.best is None:
            # With no tree known, `upper` is past the cap or past every tree. So the relaxation has
            # none, and neither has the goal, which only has more caps.
            self._run.refute()

    def _rounds(self) -> Work[None]:
        full = self._full_search()
        if self._cost is not Cost.DEPTH:
            if isinstance(full, Workers):  # The bitsets are there already.
                self._find_trees(QUICK_LOOK // 2)
            with suppress(OutOfEffort):
                self._raise_bound(full, QUICK_LOOK)
        # Aiming straight at the best tree is quickest, if it ends. If not, shorter strides do.
        self._stride = self.upper - self.lower
        effort, later = FIRST_ROUND, rounds(4 * FIRST_ROUND)
        while True:
            try:
                self._raise_bound(full, effort)
            except OutOfEffort:
                if effort > FIRST_ROUND:
                    self._stride = max(1, min(self._stride // 4, (self.lower - self._zero) // 3))
            self._find_trees(effort // NARROW_SHARE)
            self._offer()
            if self._is_over:
                return
            effort = int(next(later))
            yield effort
            self._catch_up()

    @property
    def _highest_target(self) -> int:
        return self._arguments(self.upper)[0]

    @cached_property
    def _bitsets(self) -> KernelInput:
        memory = self._objective.room_for_bitsets(self._run.settings.memory_bytes)
        return KernelInput.of(self._objective, self._highest_target, self._run.deadline, memory)

    def _full_search(self) -> FullSearch:
        objective, deadline, settings = self._objective, self._run.deadline, self._run.settings
        if not objective.suits_ranges:
            memory = self._bitsets.memory - self._bitsets.memory // NARROW_SHARE
            return full_search(objective, self._bitsets, memory, settings.workers)
        return RangeWorker(objective, self._highest_target, deadline, settings.memory_bytes // 2)

    @cached_property
    def _narrowed(self) -> Workers | None:
        """It works on bitsets, so a large table of numbers has none."""
        is_beside_ranges, threads = self._objective.suits_ranges, self._run.settings.workers
        if is_beside_ranges and is_large(self._objective.listing):
            return None
        with suppress(OutOfRoom):
            share = NARROW_SHARE // 2 if is_beside_ranges else NARROW_SHARE
            return Workers(self._bitsets, self._bitsets.memory // share, threads, FIRST_WIDTH)
        return None

    def _raise_bound(self, full: FullSearch, effort: int) -> None:
        """Goes up in strides. Raises `OutOfEffort` if a single one takes all the effort."""
        effort //= full.slowness
        budget = Budget(self._run.deadline, effort)
        while budget.left and not self._is_over:
            gap = self.upper - self.lower
            if self._is_goal and self._cost is Cost.DEPTH:
                self._stride = 1  # Each further question multiplies the work.
            elif self._is_goal and self._cost.is_worst_case:
                self._stride = (min(2 * self._stride, gap) + 1) // 2
            self._stride = min(self._stride, gap)
            spent = self._attempt(full, self.lower + self._stride, effort)
            if spent < effort // 8:
                self._stride *= 2
            budget.spend(min(spent, budget.left))

    def _find_trees(self, effort: int) -> None:
        if self._is_over or (narrowed := self._narrowed) is None:
            return
        effort //= narrowed.slowness
        budget = Budget(self._run.deadline, effort)
        with suppress(OutOfEffort):
            while budget.left and not self._is_over:
                upper = self.upper
                spent = self._attempt(narrowed, upper, effort)
                # A search for an additive cost has found the best that its width allows.
                if self.upper == upper or not self._cost.is_worst_case:
                    narrowed.widen()
                budget.spend(spent + EFFORT_TO_START)

    def _arguments(self, target: int) -> tuple[int, int]:
        """A kernel's (target, budget) for the question whether the cost can be below `target`."""
        if not self._cost.is_worst_case:
            return target, self._objective.path_budget(self._caps)
        return (self._base + 1 if self._objective.additive else target), target - 1

    def _attempt(self, workers: FullSearch, target: int, effort: int) -> int:
        """Looks for a tree below the target, moves the bounds, and returns the effort spent."""
        bound, plan, spent = workers.attempt(*self._arguments(target), effort)
        if plan is not None:
            self._found(plan, target - 1 if self._cost.is_worst_case else bound)
        if workers.is_narrowed:
            return spent  # It skips questions, so it proves nothing.
        if not self._cost.is_worst_case:
            self._prove(bound)  # The kernel gives the least total, or a bound on it.
        elif plan is None:
            self._prove(target)  # No tree fits the budget `target - 1`.
        return spent

    def _found(self, plan: Matrix, cost: int) -> None:
        self._unchecked, self._has_tree, self.upper = plan, True, cost

    def _prove(self, bound: int) -> None:
        self.lower = max(self.lower, min(bound, self.upper))
        if self._is_goal:
            # Every tree of the goal is a tree of the relaxation.
            lower = (self.lower - self._zero) * self._objective.unit(self._cost)
            self._run.prove(int(lower) if lower.denominator == 1 else lower)

    def _offer(self) -> None:
        """Has the last plan checked. That takes longer than many searches, so it is done seldom."""
        plan, self._unchecked = self._unchecked, None
        if plan is not None and (tree := self._finish(plan)) is not None:
            costs = self._run.offer(tree).costs
            if self._cost.is_worst_case:
                self.upper = min(self.upper, self._in_units(costs[self._cost]))
