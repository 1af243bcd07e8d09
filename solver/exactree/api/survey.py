"""The runs behind `bounds`: one for each measure, within a shared time limit."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from exactree.api.goals import new_run
from exactree.api.routing import Router
from exactree.engines.greedy import algorithm_u
from exactree.engines.greedy.measures import Measure
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.errors import InputError, LimitError
from exactree_models.guarantees import Facts, Interval
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task

if TYPE_CHECKING:
    from exactree.hypotheses.measures import Measures


# A table whose rows share decisions is not what the measures with hypotheses are about, so they
# get only this many of its subtables.
MOST_SUBTABLES_OF_A_TABLE = 200_000
# A step that runs out of time gets another try, with the time that the others have left over.
TRIES = 2
HYPOTHESIS_MEASURES = {
    "h1": "h1",
    "h2": "h2",
    "h3": "h3",
    "halving_depth": "halving",
    "independence_dimension": "independence",
    "complete_depth": "complete_depth",
    "reduced": "reduced",
}


class Survey:
    """No lower bound is carried from one measure to another, or a guarantee could never fail."""

    def __init__(
        self,
        problem: Problem,
        measure: Measure | str | None,
        deadline: Deadline,
        settings: Settings,
    ) -> None:
        self.deadline, self.settings = deadline, settings
        self.router = Router(problem, deadline)
        self.ddt = new_run(problem, Goal(), deadline, settings)
        self.greedy = Run(Goal(), self.ddt.check, deadline, settings)
        self.ndt = Run(Goal(kind=TreeKind.NDT), self.ddt.check, deadline, settings)
        self.reason = Stop.FINISHED
        self.hypotheses: Measures | None = None
        self.known = dict.fromkeys(("ndt_depth", "ddt_depth", "greedy_depth"), Interval())
        self.facts = Facts(self.known)
        self.steps: list[Callable[[Deadline], None]]
        if isinstance(problem, RuleSystem):
            self._plan_for_system(problem, measure)
        elif measure is not None:
            raise InputError("a measure is for algorithm U on a rule system, and this is a table")
        else:
            self.known |= dict.fromkeys(("m", "rows", "pairs"), Interval())
            self.steps = [self._greedy_on_pairs, self._ndt_depth, self._ddt_depth, self._m]
            if all(not f.is_number and f.size <= 2 for f in problem.features):
                self.known |= dict.fromkeys(("h1", "h2", "h3", "halving_depth"), Interval())
                self.steps.append(self._with_hypotheses)

    def _plan_for_system(self, system: RuleSystem, measure: Measure | str | None) -> None:
        is_free = isinstance(system.task, Task) and system.task.has_free_choices
        is_whole = not system.has_numbers
        kind = algorithm_u.measure_kind(system, measure)
        self.facts.has_square_bound = is_whole and not is_free
        self.facts.greedy_measure = kind.value
        self.known["features"] = _exactly(len(system.features))
        if kind is algorithm_u.MeasureName.HEURISTIC:
            self.facts.no_greedy_bound = "a heuristic stands in for the measure"
        else:
            self.known["gamma"] = Interval()
        if kind is algorithm_u.MeasureName.GAMMA_W:
            self.known["family_size"] = Interval()
        if not is_whole:
            self.facts.no_greedy_bound = "the bound is for features that are read whole"
        self.steps = [partial(self._algorithm_u, system, measure), self._ddt_depth, self._ndt_depth]

    def work(self) -> None:
        """Each step gets an equal part of the time that is left."""
        steps = self.steps
        for _ in range(TRIES):
            unfinished = []
            for done, step in enumerate(steps):
                self.deadline.check()
                seconds = self.deadline.remaining / (len(steps) - done)
                self.router.deadline = part = Deadline(None if math.isinf(seconds) else seconds)
                part.run(partial(step, part))
                if part.reason is not Stop.FINISHED:
                    self.reason = part.reason
                if part.reason is Stop.TIME_LIMIT:
                    unfinished.append(step)
            steps = unfinished

    def facts_so_far(self) -> Facts:
        known = dict(self.known)
        for name, run in (("ndt_depth", self.ndt), ("ddt_depth", self.ddt)):
            known[name] = _interval(run)
        if known["greedy_depth"].value is None:
            known["greedy_depth"] = Interval(0, _interval(self.greedy).upper)
        for key, name in HYPOTHESIS_MEASURES.items():
            if self.hypotheses and (interval := getattr(self.hypotheses, name)):
                known[key] = interval
        if "h1" in known and known["h1"].value is None:
            known["h1"] = known["ddt_depth"]  # They are two names for one thing.
        return replace(self.facts, measures=known)

    def _ddt_depth(self, deadline: Deadline) -> None:
        self._pursue(self.ddt, deadline)

    def _ndt_depth(self, deadline: Deadline) -> None:
        with suppress(LimitError):  # Some tasks have no nondeterministic engine past expansion.
            self._pursue(self.ndt, deadline)

    def _pursue(self, run: Run, deadline: Deadline) -> None:
        run.deadline = deadline
        for best in filter(None, (self.greedy.best, self.ddt.best)):
            run.accept(*best)
        if not run.finished:
            self.router.pursue(run)

    def _algorithm_u(
        self, system: RuleSystem, measure: Measure | str | None, deadline: Deadline
    ) -> None:
        self.greedy.deadline = deadline
        found = algorithm_u.run_u(system, self.greedy, measure)
        self.facts.no_greedy_bound = found.why_not
        values = found.depth, found.initial, found.family_size
        for name, value in zip(("greedy_depth", "gamma", "family_size"), values, strict=True):
            if value is not None:
                self.known[name] = _exactly(int(value))

    def _greedy_on_pairs(self, deadline: Deadline) -> None:
        with deadline.loading():
            from exactree.engines.greedy.tables import greedy_tree
        listing = self.router.listing
        if listing.has_free_choices:
            self.facts.no_greedy_bound = "some rows have several right answers"
        self.known["rows"] = _exactly(len(listing))
        alike = int((np.bincount(listing.labels) ** 2).sum())
        self.known["pairs"] = _exactly((len(listing) ** 2 - alike) // 2)
        verdict = self.greedy.offer(greedy_tree(listing, "pairs", deadline))
        self.known["greedy_depth"] = _exactly(int(verdict.costs[Cost.DEPTH]))

    def _m(self, deadline: Deadline) -> None:
        with deadline.loading():
            from exactree.engines.certificates.cegar import over_all_tuples
            from exactree.engines.hitting_set.methods import by_search
            from exactree.engines.sat.backends import Backend
        listing, backend = self.router.listing, Backend.of(EngineName.SAT, deadline, self.settings)
        # All of a tuple's replies leave at most one row.
        replies = sum(1 + feature.is_number for feature in listing.features)

        def prove(lower: int) -> None:
            self.known["m"] = Interval(max(lower, self.known["m"].lower), replies)

        prove(0)
        with within_memory(deadline):
            self.known["m"] = _exactly(
                over_all_tuples(listing, backend, by_search(deadline), prove)
            )

    def _with_hypotheses(self, deadline: Deadline) -> None:
        with deadline.loading():
            from exactree.hypotheses.measures import Measures, measure
        listing = self.router.listing
        self.hypotheses = found = self.hypotheses or Measures.of(listing)
        limit = {} if found.is_z else {"most_subtables": MOST_SUBTABLES_OF_A_TABLE}
        measure(listing, deadline, self.settings, found, **limit)


def _interval(run: Run) -> Interval:
    return Interval(int(run.lower), None if run.upper is None else int(run.upper))


def _exactly(value: int) -> Interval:
    return Interval(value, value)
