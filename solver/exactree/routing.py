"""Which engine takes a goal, and whether it gets the problem itself or its listed inputs."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from exactree.deadline import Deadline, Stop, Stopped
from exactree.problems import Problem
from exactree.run import Engine, Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand, expand
from exactree_models.forests import LeavesOf, forest_of
from exactree_models.listing import Listing, list_table
from exactree_models.rules import RuleSystem
from exactree_models.table import Table

# Past this many inputs, certificates are found faster from the rules than from a listing.
FEW_INPUTS = 2**16


class Route(NamedTuple):
    """A module with `supports(subject, goal)` and `run(subject, run)`.

    `starter` is the module whose `start(subject, run)` offers the first tree, unless the engine
    makes its own.
    """

    engine: Engine
    module: str
    starter: str | None = None
    listed: bool = True


_LOGICAL = {Engine.SAT: "engines.sat", Engine.CPSAT: "engines.cpsat"}
_ALGORITHM_U = Route(Engine.GREEDY, "greedy.systems", "greedy.systems", listed=False)
_SYMBOLIC = Route(Engine.SEARCH, "symbolic.engine", "greedy.systems", listed=False)
_BOXES = Route(Engine.SEARCH, "boxes.engine", listed=False)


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
        self.engine: Engine | None = None

    @cached_property
    def listing(self) -> Listing:
        if isinstance(self.problem, Table):
            return list_table(self.problem)
        return expand(self.problem, self.deadline.check)

    def pursue(self, run: Run, engine: Engine = Engine.AUTO) -> None:
        """Works on a run's goal until it is finished or stopped."""
        route = self._choose(run, engine)
        self.engine = route.engine
        task = None if isinstance(self.problem, Table) else self.problem.task
        if isinstance(task, LeavesOf) and run.goal.queries is Queries.ATTRIBUTES:
            run.offer(task.tree)  # A fitted tree is the one to beat.
        if route.starter and not run.finished:
            self._module(route.starter).start(self._subject(route), run)
            self.deadline.check()
        if not run.finished:
            self._module(route.module).run(self._subject(route), run)
        if not (run.finished or engine is Engine.GREEDY or self._is_listable(run)):
            self.deadline.stop(Stop.MEMORY_LIMIT)  # Only a listing could close the gap.

    def _is_listable(self, run: Run) -> bool:
        if isinstance(self.problem, Table):
            return True
        # The listing and the greedy start each have a copy of the codes.
        size = self.problem.input_count * (4 * len(self.problem.features) + 100)
        return can_expand(self.problem) and size <= run.settings.memory_bytes

    def _module(self, name: str) -> Any:
        with self.deadline.loading():
            return import_module(f"exactree.{name}")

    def _subject(self, route: Route) -> Listing | Problem:
        return self.listing if route.listed else self.problem

    def _choose(self, run: Run, engine: Engine) -> Route:
        goal, problem, is_listable = run.goal, self.problem, self._is_listable(run)
        for route in self._routes(goal, engine):
            is_exact = route.engine is not Engine.GREEDY
            is_wanted = route.engine is engine or (engine is Engine.AUTO and is_exact)
            if is_wanted and (is_listable or not route.listed):
                module = self._module(route.module)
                if module.supports(self._subject(route), goal):
                    return route
        if isinstance(problem, RuleSystem) and not is_listable:
            if not can_expand(problem):
                expand(problem)  # Raises the error that names the limit.
            self.deadline.stop(Stop.MEMORY_LIMIT)
            raise Stopped
        costs = " and ".join(sorted(goal.costs))
        kind = f"--tree {goal.kind}" if goal.queries is Queries.ATTRIBUTES else "hypotheses"
        advice = "" if engine is Engine.AUTO else "; try --engine auto"
        raise InputError(f"the engine {engine} does not handle {costs} with {kind}{advice}")

    def _routes(self, goal: Goal, engine: Engine) -> Iterator[Route]:
        """In the order that `auto` prefers: docs/engines.md has the measurements."""
        if goal.queries is not Queries.ATTRIBUTES:
            yield Route(Engine.SEARCH, "hypotheses.engine")
            yield Route(Engine.GREEDY, "hypotheses.greedy")
            return
        listed = list(_listed_routes(goal))
        if isinstance(self.problem, Table):
            yield from listed
        elif goal.kind is TreeKind.NDT:
            exact = {Engine.SEARCH: "nondeterministic.search", **_LOGICAL}.items()
            unlisted = [
                _SYMBOLIC,
                *(Route(*each, "greedy.systems", listed=False) for each in exact),
            ]
            is_large = self.problem.input_count > FEW_INPUTS
            yield from (unlisted + listed if is_large else listed + unlisted)
            yield _ALGORITHM_U
        else:
            if not any(cost.is_average or cost.is_priced for cost in goal.costs):
                yield _ALGORITHM_U
            if engine in (Engine.AUTO, Engine.SEARCH):
                yield from self._quicker_unlisted(self.problem, goal)
            yield from (*listed, _SYMBOLIC, _ALGORITHM_U)

    def _quicker_unlisted(self, system: RuleSystem, goal: Goal) -> Iterator[Route]:
        has_thresholds = any(feature.intervals > 1 for feature in system.features)
        if not has_thresholds and self._module(_SYMBOLIC.module).is_preferred(system, goal):
            yield _SYMBOLIC
        # The box search has no tree until its diagram is built, which may take long.
        is_large = system.input_count > FEW_INPUTS and forest_of(system) is None
        yield _BOXES._replace(starter=_ALGORITHM_U.starter) if is_large else _BOXES


def _listed_routes(goal: Goal) -> Iterator[Route]:
    if goal.kind is TreeKind.DDT:
        greedy, search, logical = "greedy.tables", "search.engine", list(_LOGICAL.items())
    else:
        greedy, search = "nondeterministic.greedy", "nondeterministic.search"
        logical = list(reversed(_LOGICAL.items()))
    yield Route(Engine.GREEDY, greedy)
    yield Route(Engine.SEARCH, search, greedy)
    yield from (Route(engine, module, greedy) for engine, module in logical)
