"""The engine: least depth, leaves or nodes of a rule system, with caps on them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from exactree.engines.diagram.construction import DiagramPlan, plan_states, source_of
from exactree.engines.diagram.layout import CUT, BoundaryLayout, features_by_use
from exactree.engines.diagram.search import beam_search, fit_depth, fit_size, heaviest_part
from exactree.engines.diagram.store import Diagram
from exactree.engines.diagram.subproblems import ENDLESS, UNCAPPED, DiagramStore, capped
from exactree.engines.diagram.sweep import can_sweep, refuted_depths
from exactree.engines.diagram.votes import plan_vote
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Stop, Stopped
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.expansion import can_expand
from exactree_models.forests import forest_of
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.tree import Tree

# The kernels recurse once for each boundary.
MAX_BOUNDARIES = 2048
BYTES_PER_STEP = 96
# Effort counts boxes, so that a run repeats itself. It doubles with each turn.
FIRST_TURN_EFFORT, MOST_TURN_EFFORT = 2**17, 2**21
EFFORT_PER_SECOND_OF_LIMIT, EFFORT_PER_MB = 2**13, 2**7
# The exact search gets this many times the effort of each of the two that tighten its bounds.
EXACT_SHARE = 8
SIZES = (Cost.LEAVES, Cost.NODES)


def supports(system: RuleSystem, goal: Goal) -> bool:
    features = [system.features[index] for index in _features(system)]
    task = system.task
    is_binary = all(len(f.values) <= (0 if f.is_number else 2) for f in features)
    return (
        goal.is_ordinary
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
    """Raises `OutOfRoom` at the memory cap, so that the caller can use the time that is left."""
    layout = BoundaryLayout(system.features, _features(system))

    def plan(most_steps: int) -> DiagramPlan:
        if forest := forest_of(system):
            return plan_vote(system, forest, layout, run.deadline, most_steps)
        source = source_of(system, layout, run.deadline)
        return plan_states(source, layout, run.deadline, most_steps)

    search(layout, plan, run)


def search(layout: BoundaryLayout, plan: Callable[[int], DiagramPlan], run: Run) -> None:
    """Pursues a run's goal. `plan` gets the number of steps that the memory cap allows."""
    planned = plan(run.settings.memory_bytes // BYTES_PER_STEP)
    with suppress(OutOfRoom):
        _DiagramSearch(layout, planned, run).solve()
        return
    # Only out here is the full store free again, since a traceback holds on to it.
    if run.goal.cost is Cost.DEPTH and all(level.kind == CUT for level in layout.levels):
        _sweep_a_part(layout, planned, run)
    if not run.finished:
        raise OutOfRoom


def _sweep_a_part(layout: BoundaryLayout, plan: DiagramPlan, run: Run) -> None:
    """Raises the least depth to that of a hard box whose table fits the memory cap."""
    answers, memory = len(plan.answers), run.settings.memory_bytes
    diagram = Diagram(layout, plan, False, run.deadline, memory)
    part = diagram.root
    while not can_sweep([len(cuts) + 1 for cuts in diagram.cuts(part)], answers, memory):
        part = diagram.call(partial(heaviest_part, function=part))
    if run.finished or diagram.bounds(part).depth_upper <= run.lower:
        return
    cells = diagram.cells(part)
    del diagram
    for depth in refuted_depths(cells, run.deadline):
        run.prove(depth + 1)  # A tree for the whole would serve the part.
        if run.finished:
            return


class _DiagramSearch:
    def __init__(self, layout: BoundaryLayout, plan: DiagramPlan, run: Run) -> None:
        self.run, goal = run, run.goal
        counts_nodes = Cost.NODES in goal.costs and goal.cost is not Cost.LEAVES
        self.diagram = Diagram(layout, plan, counts_nodes, run.deadline, run.settings.memory_bytes)
        self.root = self.diagram.root
        self.depth_cap = int(min(goal.caps.get(Cost.DEPTH, UNCAPPED), UNCAPPED))
        # Both sizes matter at once only where each question adds one leaf and two nodes.
        leaves, nodes = (int(goal.caps.get(cost, 4 * ENDLESS)) - 1 for cost in SIZES)
        self.size_cap = min(2 * leaves, nodes) if counts_nodes else min(leaves, nodes // 2)
        # The first turn ends early enough to leave time and room for a tree.
        in_time = EFFORT_PER_SECOND_OF_LIMIT * run.deadline.limit + 64
        self.effort = int(min(FIRST_TURN_EFFORT, in_time, EFFORT_PER_MB * run.settings.memory))
        self.offered: set[tuple[int | None, int]] = set()

    def solve(self) -> None:
        goal = self.run.goal
        if self.size_cap < 0 or not self._fits(self.depth_cap):
            self.run.refute()  # Not even a leaf fits, or no tree is shallow enough.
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
        return min(known, self.diagram.bounds(self.root).depth_upper)

    def _least_size(self) -> None:
        if self.depth_cap < UNCAPPED and self.run.best is None:
            self._report(None)
        # A loose cap on depth is cheaper to ignore than to carry along.
        if self.run.goal.settled is not Cost.DEPTH and not self._is_small_enough(UNCAPPED):
            self.run.refute()  # Even at any depth, every tree is too large.
        if not self.run.finished and not self._is_small_enough(self.depth_cap):
            self.run.refute()  # The smallest tree within the depth is too large.

    def _least_depth_within_size(self) -> None:
        if not self._is_small_enough(UNCAPPED):
            self.run.refute()  # Even at any depth, every tree is too large.
        while not self.run.finished:
            depth = int(self.run.lower)
            if not (self._fits(depth) and self._is_small_enough(depth)):
                self.run.prove(depth + 1)  # No tree within this depth is small enough.

    def _fits(self, depth: int) -> bool:
        """Whether some tree is within this depth."""
        root, bounds = self.root, self.diagram.bounds
        self._take_turns(
            lambda store: fit_depth(store, root, depth, 1),
            lambda: bounds(root).depth_lower <= depth < bounds(root).depth_upper,
            None,
        )
        return bounds(root).depth_upper <= depth

    def _is_small_enough(self, depth: int) -> bool:
        """Whether the smallest tree within a depth is within the cap on size. It is offered."""
        subproblem = int(self.diagram.call(lambda store: capped(store, self.root, depth)))
        bounds, budget = self.diagram.bounds, min(self.size_cap, ENDLESS - 1)
        self._take_turns(
            lambda store: fit_size(store, subproblem, budget, 1),
            lambda: bounds(subproblem).size_lower <= min(budget, bounds(subproblem).size_upper - 1),
            subproblem,
        )
        self._report(subproblem)
        if budget < bounds(subproblem).size_lower <= self.size_cap:
            self.run.deadline.stop(Stop.SIZE_LIMIT)  # The store cannot count this high.
            raise Stopped
        return bounds(subproblem).size_lower <= budget

    def _take_turns(
        self, search: Callable[[DiagramStore], None], is_open: Callable[[], bool], sized: int | None
    ) -> None:
        """Runs an exact search, and between its turns improves and reports the bounds."""
        try:
            while is_open():
                self.diagram.call(search, self.effort)
                if is_open():
                    self._tighten(for_depth=sized != self.root)
                    self._report(sized)
                    self.effort = min(2 * self.effort, MOST_TURN_EFFORT)
        except (OutOfRoom, MemoryError):
            with suppress(OutOfRoom, MemoryError):
                self._report(sized)
            raise
        finally:
            self._prove(sized)

    def _tighten(self, *, for_depth: bool) -> None:
        """Lowers the upper bound with ever wider beams, and raises the least depth step by step."""
        root, bounds, state = self.root, self.diagram.bounds, self.diagram.state

        def widen(store: DiagramStore) -> None:
            while state["effort"][0] >= 0 and bounds(root).width < MAX_BOUNDARIES:
                self.run.deadline.check()
                state["effort"] -= 1
                beam_search(store, root, bounds(root).width + 1, for_depth, 1)

        def deepen(store: DiagramStore) -> None:
            while state["effort"][0] >= 0 and bounds(root).depth_lower < bounds(root).depth_upper:
                self.run.deadline.check()
                fit_depth(store, root, bounds(root).depth_lower, 1)

        self.diagram.call(widen, self.effort // EXACT_SHARE)
        if self.run.goal.cost is Cost.DEPTH:
            self.diagram.call(deepen, self.effort // EXACT_SHARE)

    def _prove(self, sized: int | None) -> None:
        """Every stored bound is true at every moment. A stored size leaves out one leaf."""
        if self.run.goal.cost is Cost.DEPTH:
            self.run.prove(self.diagram.bounds(self.root).depth_lower)
        else:
            self.run.prove(1 + self.diagram.bounds(sized or self.root).size_lower)

    def _report(self, sized: int | None) -> None:
        """Hands in the bounds on a subproblem's size, or without one on the root's depth."""
        self._prove(sized)
        upper = self.diagram.bounds(sized or self.root).size_upper
        if sized is None or upper == ENDLESS:
            sized, upper = None, self.diagram.bounds(self.root).depth_upper
        is_settled = self.run.infeasible or (self.run.finished and self._has_tree)
        if (sized, upper) not in self.offered and not is_settled:
            self.offered.add((sized, upper))
            self.run.offer(self.diagram.tree(sized or self.root, UNCAPPED if sized else upper))
