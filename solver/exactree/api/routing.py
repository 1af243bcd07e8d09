"""Takes a run along its route: chooses the engine, and hands it the problem or its listing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from exactree.api.reserve import Reserve
from exactree.api.routes import Method, OnListing, OnRows, OnRules, Route, is_listable, routes_for
from exactree.api.splits import derivation
from exactree.engines.thresholds import has_many_thresholds
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop, Stopped
from exactree.runtime.run import Engine, EngineName, Run, Starter
from exactree_models.costs import Goal, Queries, Splits
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand, expand, require_expandable
from exactree_models.forests import LeavesOf
from exactree_models.labelled_rows import LabelledRows
from exactree_models.listing import Listing, list_table
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table

Module = TypeVar("Module")

# No engine needs the rows to tell whether it supports a goal, so this stands in for a listing.
_NO_ROWS = Listing((), np.empty((0, 0), np.uint16), np.empty(0, np.int32), (), None)


def listing_of(problem: Problem, deadline: Deadline) -> Listing:
    return list_table(problem) if isinstance(problem, Table) else expand(problem, deadline.check)


class Router:
    """Pursues the goals of one problem, whose inputs it lists at most once."""

    def __init__(
        self, problem: Problem, deadline: Deadline, splits: Splits = Splits.MULTIWAY
    ) -> None:
        self.problem = problem
        self.binary = derivation(problem, splits)
        self.deadline = deadline
        #: The engine that had the last goal.
        self.engine: EngineName | None = None

    @cached_property
    def listing(self) -> Listing:
        listing = listing_of(self.problem, self.deadline)
        return self.binary.listing(listing) if self.binary else listing

    @cached_property
    def rows(self) -> LabelledRows:
        assert isinstance(self.problem, Table), "only a table has routes on its rows"
        rows = LabelledRows.of(self.problem)
        return self.binary.rows(rows) if self.binary else rows

    @cached_property
    def _settled_rows(self) -> LabelledRows:
        return LabelledRows.settled(self.listing)

    def pursue(self, run: Run, engine: EngineName = EngineName.AUTO) -> None:
        """Works on a run's goal until it is finished or stopped."""
        if self.problem.preparations.bear_on(run.goal.costs):
            from exactree.api.preparations import pursue_prepared

            pursue_prepared(self, run, engine)
            return
        route = self._choose(routes_for(self.problem, run.goal), run, engine)
        self.engine = route.name
        task = None if isinstance(self.problem, Table) else self.problem.task
        if isinstance(task, LeavesOf) and run.goal.asks_own_features:
            run.offer(task.tree)  # A fitted tree is the one to beat.
        if engine is EngineName.GREEDY:
            self._follow(route, run, lambda: None)
            return
        try:
            with Reserve(self.problem, run, self._work_greedily) as reserve:
                self._follow(route, run, reserve.stand_by)
        except (OutOfRoom, MemoryError) as error:
            # The stop comes only now, so that the reserve had the time that was left.
            limit = error.reason if isinstance(error, OutOfRoom) else Stop.MEMORY_LIMIT
            if not run.finished:
                self.deadline.stop(limit)
            return
        if not (run.finished or self._is_listable(run)):
            # Only a listing could close the gap.
            self.deadline.stop(Stop.MEMORY_LIMIT if can_expand(self._system) else Stop.SIZE_LIMIT)

    def follow(self, routes: Sequence[Route], run: Run, engine: EngineName) -> None:
        """As `pursue`, for a part of a larger search: one of these routes, with no reserve."""
        route = self._choose(routes, run, engine)
        self.engine = route.name
        self._follow(route, run, lambda: None)

    def _follow(self, route: Route, run: Run, before_search: Callable[[], None]) -> None:
        if route.starter and not run.finished:
            starter: Starter[Any] = self._loaded(route.starter)
            starter.start(self._subject(route.starter, run.goal), run)
            self.deadline.check()
        if not run.finished:
            subject = self._subject(route.engine, run.goal)  # First, so that the reserve shares it.
            before_search()
            if route.for_many_thresholds and has_many_thresholds(subject):
                route = replace(route, engine=route.for_many_thresholds)
            self._engine_of(route).run(subject, run)

    def _subject(self, method: Method[object], goal: Goal) -> Any:
        """What an engine or a starter works on. The type of a route makes sure that it fits."""
        if isinstance(method, OnRows):
            return self.rows if goal.allows_errors else self._settled_rows
        return self.listing if isinstance(method, OnListing) else self._system

    def _work_greedily(self, run: Run) -> None:
        """What no exact run may fall behind: bisecting each number, and the greedy engine."""
        router = Router(self.problem, run.deadline, run.goal.splits)
        if "listing" in vars(self):
            router.listing = self.listing
        if isinstance(self.problem, RuleSystem) and run.goal.asks_own_features:
            with run.deadline.loading():
                from exactree.engines.greedy.algorithm_u import offer_bisection
            offer_bisection(self.problem, run)
        router.pursue(run, EngineName.GREEDY)

    def _choose(self, routes: Sequence[Route], run: Run, engine: EngineName) -> Route:
        lacks_listing = False
        for route in routes:
            is_exact = route.name is not EngineName.GREEDY
            is_wanted = is_exact if engine is EngineName.AUTO else route.name is engine
            if is_wanted and self._serves(route, run):
                if isinstance(route.engine, OnRules) or self._is_listable(run):
                    return route
                lacks_listing = True
        if not lacks_listing:
            raise _unsupported(run.goal, engine)
        require_expandable(self._system)
        self.deadline.stop(Stop.MEMORY_LIMIT)
        raise Stopped

    def _serves(self, route: Route, run: Run) -> bool:
        if route.when and not route.when(self._system, run):
            return False
        is_on_listing = isinstance(route.engine, OnListing)
        subject: Any = _NO_ROWS if is_on_listing else self._subject(route.engine, run.goal)
        return self._engine_of(route).supports(subject, run.goal)

    def _engine_of(self, route: Route) -> Engine[Any]:
        return self._loaded(route.engine)

    def _loaded(self, method: Method[Module]) -> Module:
        with self.deadline.loading():
            return method.load()

    def _is_listable(self, run: Run) -> bool:
        return isinstance(self.problem, Table) or is_listable(self.problem, run)

    @property
    def _system(self) -> RuleSystem:
        assert isinstance(self.problem, RuleSystem), "no route of a table is on rules"
        return self.problem


def _unsupported(goal: Goal, engine: EngineName) -> InputError:
    costs = " and ".join(sorted(goal.costs))
    kind = f"--tree {goal.kind}" if goal.queries is Queries.ATTRIBUTES else "hypotheses"
    if goal.leaf_rules.uncertainty or goal.leaf_rules.least_rows > 1:
        kind = "--uncertainty" if goal.leaf_rules.uncertainty else "--min-leaf"
    advice = "" if engine is EngineName.AUTO else "; try --engine auto"
    return InputError(f"the engine {engine} does not handle {costs} with {kind}{advice}")
