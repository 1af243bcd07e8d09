"""Which engines take a goal, and whether they get the problem itself or its listed inputs."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from exactree.deadline import Deadline
from exactree.problems import Problem
from exactree.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand, expand
from exactree_models.listing import Listing, list_table
from exactree_models.rules import RuleSystem
from exactree_models.table import Table


class Engine(StrEnum):
    AUTO = "auto"
    SEARCH = "search"
    SAT = "sat"
    CPSAT = "cpsat"
    GREEDY = "greedy"


class Route(NamedTuple):
    """A module with `supports(subject, goal)` and `run(subject, run)`."""

    engine: Engine
    module: str
    listed: bool = True


class Stage(NamedTuple):
    engine: Engine
    work: Callable[[Run], None]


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
        stages = self._stages(run.goal, engine)
        self.engine = stages[-1].engine
        for position, stage in enumerate(stages):
            if run.finished:
                return
            if position:
                self.deadline.check()
            stage.work(run)

    def _stages(self, goal: Goal, engine: Engine) -> list[Stage]:
        """The greedy start, then the exact engine if one is wanted."""
        greedy = self._first(
            self._greedy_routes(goal), goal, "run" if engine is Engine.GREEDY else "start"
        )
        if goal.queries is not Queries.ATTRIBUTES and engine is not Engine.GREEDY:
            greedy = None  # The exact engine starts from the greedy tree by itself.
        exact = (
            route for route in self._exact_routes(goal) if engine in (Engine.AUTO, route.engine)
        )
        last = greedy if engine is Engine.GREEDY else self._first(exact, goal, "run")
        if last is None:
            if isinstance(self.problem, RuleSystem) and not can_expand(self.problem):
                expand(self.problem)  # Raises the error that names the limit.
            costs = " and ".join(sorted(goal.costs))
            kind = f"--tree {goal.kind}" if goal.queries is Queries.ATTRIBUTES else "hypotheses"
            advice = "" if engine is Engine.AUTO else "; try --engine auto"
            raise InputError(f"the engine {engine} does not handle {costs} with {kind}{advice}")
        return [last] if greedy is None or greedy is last else [greedy, last]

    def _first(self, routes: Iterator[Route], goal: Goal, entry: str) -> Stage | None:
        for route in routes:
            if (
                route.listed
                and isinstance(self.problem, RuleSystem)
                and not can_expand(self.problem)
            ):
                continue
            try:  # TEMPORARY while the engines land
                if not find_spec(f"exactree.{route.module}"):
                    continue
            except ModuleNotFoundError:
                continue
            with self.deadline.loading():
                module: Any = import_module(f"exactree.{route.module}")
            subject = self.listing if route.listed else self.problem
            if module.supports(subject, goal):
                work = getattr(module, entry, module.run)
                return Stage(route.engine, lambda run: work(subject, run))  # noqa: B023
        return None

    def _greedy_routes(self, goal: Goal) -> Iterator[Route]:
        if goal.queries is not Queries.ATTRIBUTES:
            yield Route(Engine.GREEDY, "hypotheses.greedy")
        elif goal.kind is TreeKind.NDT:
            yield Route(Engine.GREEDY, "nondeterministic.greedy")
        else:
            yield Route(Engine.GREEDY, "greedy.tables")
        if isinstance(self.problem, RuleSystem):
            yield Route(Engine.GREEDY, "greedy.systems", listed=False)

    def _exact_routes(self, goal: Goal) -> Iterator[Route]:
        """In the order that `auto` prefers."""
        if goal.queries is not Queries.ATTRIBUTES:
            yield Route(Engine.SEARCH, "hypotheses.engine")
            return
        if goal.kind is TreeKind.NDT:
            yield Route(Engine.SEARCH, "nondeterministic.search")
        else:
            yield Route(Engine.SEARCH, "search.engine")
            yield Route(Engine.SEARCH, "fronts.engine")
        if isinstance(self.problem, RuleSystem):
            yield Route(Engine.SEARCH, "boxes.engine", listed=False)
            yield Route(Engine.SEARCH, "symbolic.engine", listed=False)
        yield Route(Engine.SAT, "engines.sat")
        yield Route(Engine.CPSAT, "engines.cpsat")
