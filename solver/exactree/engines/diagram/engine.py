"""The engine: least depth, leaves or nodes of a rule system, with caps on them."""

from collections.abc import Callable
from contextlib import suppress

from exactree.engines.diagram import search as searching
from exactree.engines.diagram import subproblems as functions
from exactree.engines.diagram.construction import Plan, plan_states, source_of
from exactree.engines.diagram.order import Layout, features_by_use
from exactree.engines.diagram.space import Space
from exactree.engines.diagram.store import ENDLESS, UNCAPPED, Store
from exactree.engines.diagram.votes import plan_vote
from exactree.runtime.deadline import Stop, Stopped
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.expansion import can_expand
from exactree_models.forests import forest_of
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.tree import Tree

# The kernels recurse once for each boundary.
MAX_BOUNDARIES = 2048
BYTES_PER_STEP = 96
# Fuel counts boxes, so that a run repeats itself. A turn's fuel doubles, from at most FIRST_FUEL.
FIRST_FUEL, MOST_FUEL = 2**17, 2**21
FUEL_PER_SECOND_OF_LIMIT, FUEL_PER_MB = 2**13, 2**7
# The exact search gets this many times the fuel of each of its two aides.
EXACT_SHARE = 8
SIZES = (Cost.LEAVES, Cost.NODES)


def supports(system: RuleSystem, goal: Goal) -> bool:
    features = [system.features[index] for index in _features(system)]
    task = system.task
    is_binary = all(len(f.values) <= (0 if f.is_number else 2) for f in features)
    return (
        goal.kind is TreeKind.DDT
        and goal.queries is Queries.ATTRIBUTES
        and goal.costs <= {Cost.DEPTH, *SIZES}
        and (is_binary or not goal.costs >= {*SIZES})
        and (not task.has_free_choices if isinstance(task, Task) else can_expand(system))
        and sum(feature.size - 1 for feature in features) <= MAX_BOUNDARIES
    )


def _features(system: RuleSystem) -> list[int]:
    if isinstance(system.task, Task):
        return features_by_use(system)
    return list(range(len(system.features)))


def run(system: RuleSystem, run: Run) -> None:
    """Raises MemoryError at the memory cap, so that the caller can use the time that is left."""
    layout = Layout(system.features, _features(system))

    def plan(most_steps: int) -> Plan:
        if forest := forest_of(system):
            return plan_vote(system, forest, layout, run.deadline, most_steps)
        return plan_states(
            source_of(system, layout, run.deadline), layout, run.deadline, most_steps
        )

    _search(layout, plan, run)


def search(layout: Layout, plan: Callable[[int], Plan], run: Run) -> None:
    """Pursues a run's goal. `plan` gets the number of steps that the memory cap allows."""
    try:
        _search(layout, plan, run)
    except MemoryError:
        run.deadline.stop(Stop.MEMORY_LIMIT)


def _search(layout: Layout, plan: Callable[[int], Plan], run: Run) -> None:
    _Search(layout, plan(run.settings.memory_bytes // BYTES_PER_STEP), run).solve()


class _Search:
    def __init__(self, layout: Layout, plan: Plan, run: Run) -> None:
        self.run, goal = run, run.goal
        counts_nodes = Cost.NODES in goal.costs and goal.cost is not Cost.LEAVES
        self.space = Space(layout, plan, counts_nodes, run.deadline, run.settings.memory_bytes)
        self.root = self.space.root
        self.depth_cap = int(min(goal.caps.get(Cost.DEPTH, UNCAPPED), UNCAPPED))
        # Both sizes matter at once only where each question adds one leaf and two nodes.
        leaves, nodes = (int(goal.caps.get(cost, 4 * ENDLESS)) - 1 for cost in SIZES)
        self.size_cap = min(2 * leaves, nodes) if counts_nodes else min(leaves, nodes // 2)
        # The first turn ends early enough to leave time and room for a tree.
        in_time = FUEL_PER_SECOND_OF_LIMIT * run.deadline.limit + 64
        self.fuel = int(min(FIRST_FUEL, in_time, FUEL_PER_MB * run.settings.memory))
        self.offered: set[tuple[int | None, int]] = set()

    def solve(self) -> None:
        goal = self.run.goal
        if self.size_cap < 0 or not self._fits(self.depth_cap):
            self.run.refute()
        elif goal.cost is not Cost.DEPTH:
            self._least_size()
        elif any(cost in goal.caps for cost in SIZES):
            self._least_depth_within_size()
        else:
            while (depth := self._least_depth_known()) > self.run.lower and self._fits(depth - 1):
                pass
            self._report(None)

    @property
    def _has_tree(self) -> bool:
        """A strategy of the same cost is still worth replacing with a stored tree."""
        return self.run.best is not None and isinstance(self.run.best.strategy, Tree)

    def _least_depth_known(self) -> int:
        known = int(self.run.upper or 0) if self._has_tree else UNCAPPED
        return min(known, self.space.bounds(self.root).depth_upper)

    def _least_size(self) -> None:
        if self.depth_cap < UNCAPPED and self.run.best is None:
            self._report(None)
        # A loose cap on depth is cheaper to ignore than to carry along.
        if self.run.goal.settled is not Cost.DEPTH and not self._is_small_enough(UNCAPPED):
            self.run.refute()
        if not self.run.finished and not self._is_small_enough(self.depth_cap):
            self.run.refute()

    def _least_depth_within_size(self) -> None:
        if not self._is_small_enough(UNCAPPED):
            self.run.refute()
        while not self.run.finished:
            depth = int(self.run.lower)
            if not (self._fits(depth) and self._is_small_enough(depth)):
                self.run.prove(depth + 1)

    def _fits(self, depth: int) -> bool:
        """Whether some tree is within this depth."""
        root, bounds = self.root, self.space.bounds
        self._take_turns(
            lambda store: searching.fit_depth(store, root, depth, 1),
            lambda: bounds(root).depth_lower <= depth < bounds(root).depth_upper,
            None,
        )
        return bounds(root).depth_upper <= depth

    def _is_small_enough(self, depth: int) -> bool:
        """Whether the smallest tree within a depth is within the cap on size. It is offered."""
        subproblem = int(self.space.call(lambda store: functions.capped(store, self.root, depth)))
        bounds, budget = self.space.bounds, min(self.size_cap, ENDLESS - 1)
        self._take_turns(
            lambda store: searching.shrink(store, subproblem, budget, 1),
            lambda: bounds(subproblem).size_lower <= min(budget, bounds(subproblem).size_upper - 1),
            subproblem,
        )
        self._report(subproblem)
        if budget < bounds(subproblem).size_lower <= self.size_cap:
            self.run.deadline.stop(Stop.SIZE_LIMIT)  # The store cannot count this high.
            raise Stopped
        return bounds(subproblem).size_lower <= budget

    def _take_turns(
        self, search: Callable[[Store], None], is_open: Callable[[], bool], sized: int | None
    ) -> None:
        """Runs an exact search, and between its turns improves and reports the bounds."""
        try:
            while is_open():
                self.space.call(search, self.fuel)
                if is_open():
                    self._aid(for_depth=sized != self.root)
                    self._report(sized)
                    self.fuel = min(2 * self.fuel, MOST_FUEL)
        except MemoryError:
            with suppress(MemoryError):
                self._report(sized)
            raise
        finally:
            self._prove(sized)

    def _aid(self, *, for_depth: bool) -> None:
        root, bounds, state = self.root, self.space.bounds, self.space.state

        def polish(store: Store) -> None:
            while state["fuel"][0] >= 0 and bounds(root).width < MAX_BOUNDARIES:
                self.run.deadline.check()
                state["fuel"] -= 1
                searching.polish(store, root, bounds(root).width + 1, for_depth, 1)

        def deepen(store: Store) -> None:
            while state["fuel"][0] >= 0 and bounds(root).depth_lower < bounds(root).depth_upper:
                self.run.deadline.check()
                searching.fit_depth(store, root, bounds(root).depth_lower, 1)

        self.space.call(polish, self.fuel // EXACT_SHARE)
        if self.run.goal.cost is Cost.DEPTH:
            self.space.call(deepen, self.fuel // EXACT_SHARE)

    def _prove(self, sized: int | None) -> None:
        if self.run.goal.cost is Cost.DEPTH:
            self.run.prove(self.space.bounds(self.root).depth_lower)
        else:
            self.run.prove(1 + self.space.bounds(sized or self.root).size_lower)

    def _report(self, sized: int | None) -> None:
        """Hands in the bounds on a subproblem's size, or without one on the root's depth."""
        self._prove(sized)
        upper = self.space.bounds(sized or self.root).size_upper
        if sized is None or upper == ENDLESS:
            sized, upper = None, self.space.bounds(self.root).depth_upper
        is_settled = self.run.infeasible or (self.run.finished and self._has_tree)
        if (sized, upper) not in self.offered and not is_settled:
            self.offered.add((sized, upper))
            self.run.offer(self.space.tree(sized or self.root, UNCAPPED if sized else upper))
