"""Which engine takes a goal, and whether it gets the problem itself or its listed inputs."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from exactree.api.reserve import in_reserve
from exactree.runtime.deadline import Deadline, Stop, Stopped
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand, expand
from exactree_models.forests import LeavesOf, forest_of
from exactree_models.listing import Listing, list_table
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import Task

# Past this many inputs, certificates are found faster from the rules than from a listing.
FEW_INPUTS = 2**16
# Up to this many cells, the greedy engine is so quick that it can wait for an exact one to stop.
FEW_CELLS = 2**13
# Past this many rules, a depth is found faster from a listing than from the rules.
FEW_RULES = 256
# Past this many intervals of one number, a listing's greedy tree often spares the box search.
FEW_INTERVALS = 32


class Route(NamedTuple):
    """A module with `supports(subject, goal)` and `run(subject, run)`.

    `starter` is the module whose `start(subject, run)` offers the first tree, unless the engine
    makes its own. Algorithm U starts from the rules, and every other starter from the listing.
    """

    engine: EngineName
    module: str
    starter: str | None = None
    listed: bool = True


_LOGICAL = {
    EngineName.SAT: "engines.sat.pysat_engine",
    EngineName.CPSAT: "engines.sat.cpsat_engine",
}
_ALGORITHM_U = Route(
    EngineName.GREEDY, "engines.greedy.algorithm_u", "engines.greedy.algorithm_u", listed=False
)
_SYMBOLIC = Route(
    EngineName.SEARCH, "engines.symbolic.engine", "engines.greedy.algorithm_u", listed=False
)
_LISTED_SEARCH = Route(EngineName.SEARCH, "engines.witness.engine", "engines.greedy.tables")
_BOXES = Route(EngineName.SEARCH, "engines.diagram.engine", listed=False)


def require_weights(problem: Problem, costs: Iterable[Cost]) -> None:
    unweighted = isinstance(problem, RuleSystem) and not (problem.samples or problem.is_uniform)
    if unweighted and any(cost.is_average for cost in costs):
        raise InputError(
            'an average over numbers or "any other value" has no natural weights;'
            " give sample rows with --samples FILE, or with weighted(rows) in Python"
        )


class Router:
    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem = problem
        self.deadline = deadline
        #: The engine that had the last goal.
        self.engine: EngineName | None = None

    @cached_property
    def listing(self) -> Listing:
        if isinstance(self.problem, Table):
            return list_table(self.problem)
        return expand(self.problem, self.deadline.check)

    def pursue(self, run: Run, engine: EngineName = EngineName.AUTO) -> None:
        """Works on a run's goal until it is finished or stopped."""
        route = self._choose(run, engine)
        self.engine = route.engine
        task = None if isinstance(self.problem, Table) else self.problem.task
        if isinstance(task, LeavesOf) and run.goal.queries is Queries.ATTRIBUTES:
            run.offer(task.tree)  # A fitted tree is the one to beat.
        if engine is EngineName.GREEDY:
            self._follow(route, run, lambda: None)
            return
        reserve = in_reserve(self.problem, run, self._work_greedily, is_quick=self._is_tiny)
        try:
            with reserve as begin:
                self._follow(route, run, begin)
        except MemoryError:
            if not run.finished:
                self.deadline.stop(Stop.MEMORY_LIMIT)
            return
        if not (run.finished or self._is_listable(run)):
            # Only a listing could close the gap.
            assert isinstance(self.problem, RuleSystem)
            self.deadline.stop(Stop.MEMORY_LIMIT if can_expand(self.problem) else Stop.SIZE_LIMIT)

    def _follow(self, route: Route, run: Run, before_search: Callable[[], None]) -> None:
        if route.starter and not run.finished:
            subject = self.problem if route.starter == _ALGORITHM_U.starter else self.listing
            self._module(route.starter).start(subject, run)
            self.deadline.check()
        if not run.finished:
            subject = self.listing if route.listed else self.problem
            before_search()
            self._module(route.module).run(subject, run)

    def _work_greedily(self, run: Run) -> None:
        """What no exact run may fall behind: bisecting each number, and the greedy engine."""
        router = Router(self.problem, run.deadline)
        if "listing" in vars(self):
            router.listing = self.listing
        if isinstance(self.problem, RuleSystem) and run.goal.queries is Queries.ATTRIBUTES:
            router._module(_ALGORITHM_U.module).offer_bisection(self.problem, run)
        router.pursue(run, EngineName.GREEDY)

    @property
    def _is_tiny(self) -> bool:
        if isinstance(self.problem, Table):
            return len(self.problem) * len(self.problem.columns) <= FEW_CELLS
        cells = self.problem.input_count * len(self.problem.features)
        return cells <= FEW_CELLS and len(self.problem.masks) <= FEW_RULES

    def _is_listable(self, run: Run) -> bool:
        if isinstance(self.problem, Table):
            return True
        # The listing and the greedy start each have a copy of the codes.
        size = self.problem.input_count * (4 * len(self.problem.features) + 100)
        return can_expand(self.problem) and size <= run.settings.memory_bytes

    def _module(self, name: str) -> Any:
        with self.deadline.loading():
            return import_module(f"exactree.{name}")

    def _supports(self, route: Route, goal: Goal) -> bool:
        """No engine needs the rows to tell, so a listing with none stands in for the real one."""
        subject: Listing | Problem = self.problem
        if route.listed:
            subject = Listing((), np.empty((0, 0), np.uint16), np.empty(0, np.int32), (), None)
        return bool(self._module(route.module).supports(subject, goal))

    def _choose(self, run: Run, engine: EngineName) -> Route:
        goal, problem, is_listable = run.goal, self.problem, self._is_listable(run)
        lacks_listing = False
        for route in self._routes(goal, engine, is_listable):
            is_exact = route.engine is not EngineName.GREEDY
            is_wanted = route.engine is engine or (engine is EngineName.AUTO and is_exact)
            if is_wanted and self._supports(route, goal):
                if is_listable or not route.listed:
                    return route
                lacks_listing = True
        if isinstance(problem, RuleSystem) and lacks_listing:
            if not can_expand(problem):
                expand(problem)  # Raises the error that names the limit.
            self.deadline.stop(Stop.MEMORY_LIMIT)
            raise Stopped
        costs = " and ".join(sorted(goal.costs))
        kind = f"--tree {goal.kind}" if goal.queries is Queries.ATTRIBUTES else "hypotheses"
        advice = "" if engine is EngineName.AUTO else "; try --engine auto"
        raise InputError(f"the engine {engine} does not handle {costs} with {kind}{advice}")

    def _routes(self, goal: Goal, engine: EngineName, is_listable: bool) -> Iterator[Route]:
        """In the order that `auto` prefers: docs/engines.md has the measurements."""
        if goal.queries is not Queries.ATTRIBUTES:
            yield Route(EngineName.SEARCH, "engines.subtables.hypothesis_engine")
            yield Route(EngineName.GREEDY, "engines.subtables.hypothesis_greedy")
            return
        listed = list(_listed_routes(goal))
        if isinstance(self.problem, Table):
            yield from listed
        elif goal.kind is TreeKind.NDT:
            exact = {EngineName.SEARCH: "engines.certificates.engine", **_LOGICAL}.items()
            unlisted = [
                _SYMBOLIC,
                *(Route(*each, "engines.greedy.algorithm_u", listed=False) for each in exact),
            ]
            is_large = self.problem.input_count > FEW_INPUTS
            yield from (unlisted + listed if is_large else listed + unlisted)
            yield _ALGORITHM_U
        else:
            if self.problem.samples:  # The other exact engines know only the rules' thresholds.
                yield Route(EngineName.SEARCH, "engines.subtables.sampled", listed=False)
            if not any(cost.is_average or cost.is_priced for cost in goal.costs):
                yield _ALGORITHM_U
            if engine in (EngineName.AUTO, EngineName.SEARCH):
                yield from self._quicker(self.problem, goal, is_listable)
            yield from (*listed, _SYMBOLIC, _ALGORITHM_U)

    def _quicker(self, system: RuleSystem, goal: Goal, is_listable: bool) -> Iterator[Route]:
        has_thresholds = any(feature.intervals > 1 for feature in system.features)
        is_truth_table = not isinstance(system.task, Task) or len(system.masks) > FEW_RULES
        if not has_thresholds and is_truth_table and goal.costs == {Cost.DEPTH}:
            # A listing has the degree bound and the table of subcubes too, with no rules to track.
            yield _LISTED_SEARCH
        if not has_thresholds and self._module(_SYMBOLIC.module).is_preferred(system, goal):
            yield _SYMBOLIC
        # The box search has no tree until its diagram is built, which may take long.
        if system.input_count > FEW_INPUTS:
            yield _BOXES if forest_of(system) else _BOXES._replace(starter=_ALGORITHM_U.starter)
        elif is_listable and any(f.intervals > FEW_INTERVALS for f in system.features):
            yield _BOXES._replace(starter=_LISTED_SEARCH.starter)
        else:
            yield _BOXES


def _listed_routes(goal: Goal) -> Iterator[Route]:
    if goal.kind is TreeKind.DDT:
        greedy, search, logical = (
            "engines.greedy.tables",
            "engines.witness.engine",
            list(_LOGICAL.items()),
        )
    else:
        greedy, search = "engines.certificates.greedy", "engines.certificates.engine"
        logical = list(reversed(_LOGICAL.items()))
    yield Route(EngineName.GREEDY, greedy)
    yield Route(EngineName.SEARCH, search, greedy)
    yield from (Route(engine, module, greedy) for engine, module in logical)
