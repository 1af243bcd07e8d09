"""How a front is found: from all subtables, or where they are too many from single optima."""

from contextlib import suppress
from typing import Any

from exactree.api.models import RuleSystem, Table
from exactree.api.pareto_front import Point
from exactree.api.results import Result, Status
from exactree.api.routing import Router
from exactree.api.solve import solve
from exactree.api.tree import Tree
from exactree.checker.trees import checker_for
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.subtables.fronts import Front, Scale
from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables
from exactree.engines.subtables.sampled import room_for
from exactree.fronts.staircase import Staircase
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models import tree as model
from exactree_models.costs import Cost
from exactree_models.errors import WrongAnswerError
from exactree_models.expansion import can_expand
from exactree_models.limits import MAX_EXPANSION, require_at_most
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.samples import SampleGrid
from exactree_models.verdict import Verdict

# Nothing tells beforehand which way will end, so each gets a short try before its long one.
SUBTABLES_BEFORE_DEPTHS = 2**17
SUBTABLES_BEFORE_ENDS = 2**20
SECONDS_OF_SOLVING = 15.0


class FrontSearch:
    """Keeps `points` valid at every moment, so that it can be stopped at any."""

    def __init__(
        self, problem: Problem, axes: tuple[Cost, Cost], deadline: Deadline, settings: Settings
    ) -> None:
        self.problem = problem
        self.axes = axes
        self.deadline = deadline
        self.settings = settings
        self.points: tuple[Point, ...] = ()
        self.is_exact = False
        #: Why the last unfinished call of `solve` ended.
        self._solve_stopped = Stop.FINISHED
        #: What keeps the subtables from being listed, if something does.
        self._limit = Stop.MEMORY_LIMIT
        #: What completes the listing's trees, where it has the samples' cuts.
        self._grid: SampleGrid | None = None
        with deadline.loading():
            self._check = checker_for(problem)

    def run(self) -> None:
        """Lists the subtables. Where they are too many, `solve` finds points, or the front."""
        deadline, by_depth = self.deadline, Cost.DEPTH in self.axes
        is_listable = isinstance(self.problem, Table) or can_expand(self.problem)
        if is_listable and (listing := self._listing()):
            self._check_and_keep(greedy_tree(listing, "entropy", deadline, self.axes[1]))
            if self._list(listing, SUBTABLES_BEFORE_DEPTHS if by_depth else SUBTABLES_BEFORE_ENDS):
                return
            seconds = min(deadline.remaining / 2, SECONDS_OF_SOLVING)
            if self._solve_by_depth(seconds) if by_depth else self._solve_ends(seconds):
                return
            if self._list(listing, MOST_SUBTABLES):
                return
        elif not (by_depth or is_listable):
            assert isinstance(self.problem, RuleSystem)
            advice = "for a system this large, take depth as an axis"
            require_at_most(self.problem.input_count, MAX_EXPANSION, "inputs", advice)
        if not by_depth:
            deadline.stop(self._limit)
        elif not self._solve_by_depth(deadline.remaining):
            deadline.stop(self._solve_stopped)

    def _listing(self) -> Listing | None:
        """None where the cuts between the samples make it too large."""
        problem, deadline = self.problem, self.deadline
        listing = Router(problem, deadline).listing
        if isinstance(problem, Table) or not any(axis.is_average for axis in self.axes):
            return listing
        if not (grid := SampleGrid(problem)).is_finer:
            return listing
        self._check_and_keep(greedy_tree(listing, "entropy", deadline, self.axes[1]))
        self._grid = grid
        most_rows, reason = room_for(grid, self.settings)
        if (finer := grid.listing(listing, most_rows, deadline.check)) is None:
            self._limit = reason
        return finer

    def _list(self, listing: Listing, most_subtables: int) -> bool:
        scale, priced = Scale(listing, self.axes, {}), any(axis.is_priced for axis in self.axes)
        with suppress(OutOfRoom):
            subtables = Subtables(listing, self.deadline, self.settings.memory_bytes, priced=priced)
            rounds = subtables.rounds(most_subtables)
            return any(self._attains(Front(subtables, scale)) for _ in rounds)
        return False

    def _attains(self, front: Front) -> bool:
        """Whether every point has a tree, which makes the front exact."""
        for index in range(len(front.points)):
            if not (tree := front.tree(index)):
                return False
            self._check_and_keep(tree)
        if [point.values for point in self.points] != front.points:
            raise WrongAnswerError("the checked trees do not have the costs of the front")
        self.is_exact = True
        return True

    def _solve_by_depth(self, seconds: float) -> bool:
        """The least of the other cost, under a cap on depth that falls until no tree is left."""
        (other,) = set(self.axes) - {Cost.DEPTH}
        end, proved, cap = self.deadline.seconds + seconds, True, None
        while cap is None or cap >= 0:
            result = self._solve(other, cap, (end - self.deadline.seconds) / 2)
            if result.depth is None:
                proved &= result.status is Status.INFEASIBLE
                break
            proved &= result.status is Status.OPTIMAL
            cap = int(result.depth) - 1
        if not proved:
            self._solve(Cost.DEPTH, None, end - self.deadline.seconds)
        self.is_exact = proved
        return proved

    def _solve_ends(self, seconds: float) -> bool:
        """The least of each cost alone. A tree that has both is the whole front."""
        lowest = tuple(self._solve(axis, None, seconds / 2).lower_bound for axis in self.axes)
        self.is_exact = self.points[0].values == lowest
        return self.is_exact

    def _solve(self, cost: Cost, max_depth: int | None, seconds: float) -> Result:
        self.deadline.check()
        limits: dict[str, Any] = {"time_limit": max(0.0, seconds), "memory": self.settings.memory}
        result = solve(self.problem, cost, max_depth=max_depth, **limits)
        if result.stopped is not Stop.FINISHED:
            self._solve_stopped = result.stopped
        if result.verdict:
            self._keep(result.tree, result.verdict)
        return result

    def _check_and_keep(self, tree: model.Tree) -> None:
        self.deadline.check()
        if self._grid:
            tree = self._grid.completed(tree, self.deadline.check)
        verdict = self._check(tree)
        if not (verdict.valid and verdict.deterministic):
            raise WrongAnswerError(f"an engine's tree is wrong: {verdict.reason}")
        self._keep(Tree.of(tree), verdict)

    def _keep(self, tree: Tree | None, verdict: Verdict) -> None:
        values = verdict.costs[self.axes[0]], verdict.costs[self.axes[1]]
        known = {point.values: point for point in self.points}
        known.setdefault(values, Point(values, tree, verdict))
        self.points = tuple(known[corner] for corner in Staircase.under(known).corners)
