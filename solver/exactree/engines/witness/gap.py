"""Closes the gap between two bounds: a full search raises the lower, a narrowed one finds trees."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from exactree.engines.plans import LABEL, numbered_answers, planned_tree
from exactree.engines.witness import space
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.pointers import Matrix
from exactree.engines.witness.workers import Crew, Ground
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import Stop, Stopped
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.tree import Tree
from exactree_models.values import Exact

# Effort is counted in nodes, not seconds, so that one worker always finds the same tree.
QUICK_LOOK = 2**11
FIRST_EFFORT = 2**15
PATIENT_EFFORT = 2**17
WORDS_PER_EFFORT = 4096
EFFORT_TO_START = 300
FIRST_WIDTH = 8
# The narrowed search gets this fraction of the effort and of the memory.
NARROW_SHARE = 8


class Slope(NamedTuple):
    """One cost to minimize, within caps on at most one worst-case and one additive cost.

    An additive cap under an additive `cost` must be its optimum, as in the second half of `a,b`.
    """

    cost: Cost
    caps: Mapping[Cost, Exact]


class Climb:
    """Bounds are in the kernel's units: a budget, or the total of the additive costs."""

    def __init__(
        self, objective: Objective, slope: Slope, run: Run, finish: Callable[[Tree], Tree]
    ) -> None:
        self._objective, self._run, self._finish = objective, run, finish
        self._cost, self._caps = slope
        self._is_goal = self._cost is run.goal.cost
        #: What the more important additive cost adds to every total.
        self._base = objective.total({**self._caps, self._cost: 0})
        self._floor = self._measure(0)
        self.lower = self._measure(run.lower if self._is_goal else 0)
        self.upper = 1 + objective.most_steps if self._cost.is_worst_case else objective.ceiling
        if self._cost in self._caps:
            self.upper = min(self.upper, self._measure(self._caps[self._cost]) + 1)
        if self._is_goal and run.upper is not None:
            self.upper = min(self.upper, self._measure(run.upper))
        self._has_tree = False
        self._stride = max(1, (self.upper - self.lower) // 32)
        self._plan: Matrix | None = None

    def _measure(self, value: Exact) -> int:
        units = self._objective.units(self._cost, value)
        return units if self._cost.is_worst_case else self._base + units

    @property
    def _is_over(self) -> bool:
        return self.lower >= self.upper or (self._has_tree and not self._is_goal)

    def run(self, most_effort: float) -> None:
        """Ends at the slope's optimum, or at any tree if its cost is only a cap of the goal."""
        if not self._is_over:
            ground, memory = self._prepare()
            try:
                self._alternate(ground, memory, most_effort)
            finally:
                self._publish()
        if self.lower >= self.upper and not self._has_tree and self._run.best is None:
            self._run.refute()

    def _prepare(self) -> tuple[Ground, int]:
        objective, deadline = self._objective, self._run.deadline
        memory = self._run.settings.memory_bytes - space.bytes_needed(objective.listing)
        if memory <= 0:
            deadline.stop(Stop.MEMORY_LIMIT)
            raise Stopped
        with deadline.loading():
            if objective.additive:
                from exactree.engines.witness.additive import attempt
            else:
                from exactree.engines.witness.worst_case import attempt
        bitsets, self._origins = space.build_space(
            objective.listing, objective.prices, objective.weights, deadline
        )
        prices = objective.kernel_prices(bitsets, self._origins)
        scale = objective.pool_scale(prices, self._arguments(self.upper)[0])
        return Ground(attempt, bitsets, prices, scale, deadline), memory

    def _alternate(self, ground: Ground, memory: int, most_effort: float) -> None:
        workers, narrow_memory = self._run.settings.workers, memory // NARROW_SHARE
        prover = Crew(ground, memory - narrow_memory, workers)
        finder = Crew(ground, narrow_memory, workers, FIRST_WIDTH)
        # A node of a large table takes longer, and the rounds should not.
        slowness = 1 + min(ground.space.members.size // WORDS_PER_EFFORT, 63)
        if self._cost is not Cost.DEPTH:
            self._find(finder, QUICK_LOOK // slowness // 2)
            self._prove(prover, QUICK_LOOK // slowness)
        # Aiming straight at the best tree is quickest, if it ends. If not, shorter strides do.
        effort, self._stride = FIRST_EFFORT, self.upper - self.lower
        while not self._is_over:
            if effort > most_effort:
                raise OutOfEffort
            if not self._prove(prover, effort // slowness) and effort >= PATIENT_EFFORT:
                self._stride = max(1, min(self._stride // 4, (self.lower - self._floor) // 3))
            self._find(finder, effort // slowness // NARROW_SHARE)
            self._publish()
            effort *= 2 if effort >= PATIENT_EFFORT else 4

    def _prove(self, prover: Crew, effort: int) -> bool:
        """Raises the lower bound in strides. False if one of them took all the effort."""
        left = effort
        while left > 0 and not self._is_over:
            gap = self.upper - self.lower
            if self._is_goal and self._cost.is_worst_case:
                # Each further question multiplies the work, so depth rises one by one.
                self._stride = (
                    1 if self._cost is Cost.DEPTH else (min(2 * self._stride, gap) + 1) // 2
                )
            self._stride = min(self._stride, gap)
            spent = self._attempt(prover, self.lower + self._stride, effort, proves=True)
            if spent is None:
                return False
            self._stride *= 2 if spent < effort // 8 else 1
            left -= spent
        return True

    def _find(self, finder: Crew, effort: int) -> None:
        left = effort
        while left > 0 and not self._is_over:
            upper = self.upper
            spent = self._attempt(finder, upper, effort, proves=False)
            if spent is None:
                return
            left -= spent + EFFORT_TO_START
            if self.upper == upper or not self._cost.is_worst_case:
                finder.widen()

    def _arguments(self, target: int) -> tuple[int, int]:
        """A kernel's (target, budget) for the question whether the cost can be below `target`."""
        objective = self._objective
        if self._cost.is_worst_case:
            return (self._base + 1 if objective.additive else target), target - 1
        if objective.limited is None:
            return target, 0
        budget = objective.units(objective.limited, self._caps[objective.limited])
        return target, min(budget, objective.most_steps)

    def _attempt(self, crew: Crew, target: int, effort: int, *, proves: bool) -> int | None:
        """Moves a bound and returns the effort spent, or None if the effort was not enough."""
        self._run.deadline.check()
        bound, plan, spent = crew.attempt(*self._arguments(target), effort)
        if bound is None:
            return None
        if self._cost.is_worst_case:
            bound = target if plan is None else target - 1
        if plan is not None:
            self._plan, self._has_tree, self.upper = plan, True, bound
        if proves and (plan is None or not self._cost.is_worst_case):
            self.lower = max(self.lower, min(bound, self.upper))
            if self._is_goal:
                lower = (self.lower - self._floor) * self._objective.unit(self._cost)
                self._run.prove(int(lower) if lower.denominator == 1 else lower)
        return spent

    def _publish(self) -> None:
        """Has the last plan checked. That takes longer than many searches, so it is done seldom."""
        if (plan := self._plan) is not None:
            self._plan, listing = None, self._objective.listing
            asks = np.flatnonzero(plan[:, LABEL] >= 0)
            plan[asks, LABEL] = self._origins.questions[plan[asks, LABEL]]
            tree = planned_tree(listing, numbered_answers(listing)[0], plan, self._run.deadline)
            costs = self._run.offer(self._finish(tree)).costs
            if self._cost.is_worst_case:
                self.upper = min(self.upper, self._measure(costs[self._cost]))
