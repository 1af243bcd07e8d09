"""`bounds`: a problem's depths, each found on its own, and the guarantees that tie them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from exactree.api.goals import new_run
from exactree.api.results import BaseResult
from exactree.api.routing import Router
from exactree.engines.greedy import algorithm_u
from exactree.engines.greedy.measures import Measure
from exactree.io.arguments import ProblemLike
from exactree.io.problems import as_problem
from exactree.io.summary import problem_text
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.errors import InputError, LimitError
from exactree_models.guarantees import Check, Facts, Interval
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task, TaskLike
from exactree_models.values import Number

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
# Each measure's JSON key, with its symbol and meaning.
MEANINGS = {
    "ndt_depth": ("h^a", "least depth of a nondeterministic tree"),
    "m": ("M", "largest smallest certificate, over all tuples of values"),
    "ddt_depth": ("h^d", "least depth of a deterministic tree"),
    "greedy_depth": ("greedy", "depth of the greedy tree"),
    "gamma": ("gamma", "the greedy measure before any question"),
    "family_size": ("|W|", "special subsets of rules"),
    "features": ("n", "features"),
    "rows": ("N", "distinct rows"),
    "pairs": ("P", "pairs of rows with different decisions"),
    "h1": ("h^(1)", "least depth with attributes"),
    "h2": ("h^(2)", "least depth with hypotheses"),
    "h3": ("h^(3)", "least depth with both"),
    "halving_depth": ("halving", "depth of the halving algorithm's tree"),
    "independence_dimension": ("I", "independence dimension"),
    "complete_depth": ("d", "depth of the deepest complete tree"),
    "reduced": ("r", "least r for which it is r-reduced"),
}
VERDICTS = {True: "holds", False: "BROKEN", None: "undecided"}


@dataclass(frozen=True, kw_only=True)
class BoundsResult(BaseResult):
    """What `bounds` returns.

    Attributes
    ----------
    ndt_depth, ddt_depth, greedy_depth
        h^a, h^d and the greedy tree's depth. Each is None if it was not settled.
    intervals
        For each measure that has a meaning for the problem, its proved `lower` and `upper` bound.
    checks
        Each guarantee that applies, with its `name`, `left` and `right` side and `slack`. `holds`
        is None where the intervals leave it open.
    broken
        The checks that do not hold.
    greedy_measure
        What the greedy algorithm chose its questions by.
    no_greedy_bound
        Why the greedy depth has no guarantee, or None if it has one.
    problem
        The problem as it was read.
    """

    json_keys = ("greedy_measure", "no_greedy_bound", "problem")

    intervals: Mapping[str, Interval]
    checks: tuple[Check, ...]
    greedy_measure: str
    no_greedy_bound: str | None
    problem: Problem = field(repr=False)

    @property
    def ndt_depth(self) -> int | None:
        return self.intervals["ndt_depth"].value

    @property
    def ddt_depth(self) -> int | None:
        return self.intervals["ddt_depth"].value

    @property
    def greedy_depth(self) -> int | None:
        return self.intervals["greedy_depth"].value

    @property
    def broken(self) -> list[Check]:
        return [check for check in self.checks if check.holds is False]

    def _more_json(self) -> dict[str, object]:
        return {
            **{name: interval.value for name, interval in self.intervals.items()},
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "checks": [check.to_json() for check in self.checks],
        }

    def __str__(self) -> str:
        notes = {"greedy_depth": f" ({self.greedy_measure})"}
        measures = [
            (symbol, _range(self.intervals[name]), meaning + notes.get(name, ""))
            for name, (symbol, meaning) in MEANINGS.items()
            if name in self.intervals
        ]
        checks = [("guarantee", "left", "right", "slack", ""), *map(_check_row, self.checks)]
        lines = [problem_text(self.problem.describe()), "", _table(measures), "", _table(checks)]
        if self.no_greedy_bound:
            lines.append(f"the greedy depth has no guarantee: {self.no_greedy_bound}")
        return "\n".join([*lines, "", f"{self.seconds:.3f} s{self._why_stopped}"])


def _check_row(check: Check) -> tuple[str, ...]:
    sides = _range(check.left_bounds), _range(check.right_bounds)
    return check.name, *sides, _number(check.slack), VERDICTS[check.holds]


def _number(number: Number | None) -> str:
    if number is None:
        return "?"
    return f"{number:.2f}" if isinstance(number, float) else str(number)


def _range(bounds: tuple[Number, Number | None]) -> str:
    lower, upper = bounds
    return _number(lower) if lower == upper else f"{_number(lower)}..{_number(upper)}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    """Text in the outer columns, and numbers between them."""
    from tabulate import tabulate

    alignments = ["left", *["right"] * (len(rows[0]) - 2), "left"]
    return tabulate(rows, tablefmt="plain", colalign=alignments, disable_numparse=True)


def bounds(
    problem: ProblemLike,
    *,
    task: TaskLike | None = None,
    extended: bool = False,
    measure: Measure | str | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
) -> BoundsResult:
    """h^a, h^d, the greedy depth, and each guarantee that applies, with both of its sides.

    What the time limit leaves unproved is an interval, and a guarantee that the intervals do not
    settle is undecided.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    task
        What to find out about a rule system's rules. By default it is the system's own task.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    measure
        For a rule system, the measure of algorithm U, as `algorithm_u` takes it.
    time_limit
        Seconds in all. The measures share them equally.
    workers
        How many threads an engine may use.
    seed
        The seed of the engines' random choices.
    memory
        The most that an engine may allocate, in MB.

    Returns
    -------
    BoundsResult
        The measures and the guarantees.

    Examples
    --------
    >>> import exactree
    >>> result = exactree.bounds(exactree.generate("and-or", levels=2, width=2))
    >>> result.ndt_depth, result.ddt_depth, result.broken
    (2, 4, [])
    """
    problem, deadline = as_problem(problem, task, extended=extended), Deadline(time_limit)
    survey = _Survey(problem, measure, deadline, Settings(workers, seed, memory))
    deadline.run(survey.work)
    facts = survey.facts_so_far()
    timing = deadline.timing(finished=True)
    if any(interval.value is None for interval in facts.measures.values()):
        reasons = (why for why in (deadline.reason, survey.reason) if why is not Stop.FINISHED)
        timing = timing._replace(stopped=next(reasons, Stop.SIZE_LIMIT))
    return BoundsResult(
        intervals=facts.measures,
        checks=tuple(facts.checks()),
        greedy_measure=facts.greedy_measure,
        no_greedy_bound=facts.no_greedy_bound,
        problem=problem,
        timing=timing,
    )


class _Survey:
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
