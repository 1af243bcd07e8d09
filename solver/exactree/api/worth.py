"""`worth`: for each feature, the optimum without it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from math import inf
from textwrap import dedent

from exactree.api.results import BaseResult, Status
from exactree.api.routes import QUICKLY_LISTED_INPUTS
from exactree.api.routing import listing_of
from exactree.api.solve import solve
from exactree.api.solve_results import Result, demands_text
from exactree.api.verify import verify
from exactree.checker.side_constraints import features_asked
from exactree.io.arguments import Amount, Precedences, PriceList, ProblemLike, SetupList
from exactree.io.problems import as_problem_or_key
from exactree.io.summary import problem_text
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree_models import limits
from exactree_models.blinding import AnsweredRows
from exactree_models.costs import costs_named
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.samples import SampleGrid
from exactree_models.table import Table
from exactree_models.tasks import Task, TaskLike
from exactree_models.tree import Tree
from exactree_models.values import Exact, exact_text, printable
from exactree_models.variants import part_of


@dataclass(frozen=True)
class FeatureWorth:
    """What is proved about the trees that never ask one feature."""

    name: str
    price: Fraction
    #: As in `solve`. It is "infeasible" if the feature is indispensable, or the caps need it.
    status: Status
    #: The best value without the feature, and what no tree without it can beat.
    value: Exact | None = None
    lower_bound: Exact | None = None
    #: How much higher that optimum is than the one with all features. None unless both are proved.
    worth: Exact | None = None
    #: Whether it is proved that some input has no certain answer without it.
    indispensable: bool = False


@dataclass(frozen=True, kw_only=True)
class Worth(BaseResult):
    """What `worth` returns.

    Attributes
    ----------
    status
        "optimal" if every optimum is proved, or proved not to exist. "infeasible" if no tree is
        within the caps even with all features. Otherwise "feasible", or "unknown" with no tree.
    whole
        The result of `solve` with all features.
    features
        For each feature its `name` and `price`, and the `status`, `value` and `lower_bound` without
        it. Its `worth` is how much the optimum rises then, and `indispensable` says that no tree is
        right without it.
    """

    json_keys = ("status", "features")

    status: Status
    whole: Result = field(repr=False)
    features: tuple[FeatureWorth, ...]

    def _more_json(self) -> dict[str, object]:
        (cost, lower_bound, value), problem = self.whole.bounds[0], self.whole.problem
        return {"minimize": cost, "value": value, "lower_bound": lower_bound, "problem": problem}

    def __str__(self) -> str:
        from tabulate import tabulate

        whole, head = self.whole, problem_text(self.whole.problem.describe())
        if whole.status is Status.INFEASIBLE:
            return f"{head}\n\ninfeasible: no tree has {demands_text(whole.goal)}"
        ranked = sorted(self.features, key=lambda f: -(inf if f.value is None else f.value))
        rows = [(printable(f.name), exact_text(f.price), *_verdict(f)) for f in ranked]
        headers = "feature", "price", f"{whole.goal.cost} without it", "worth"
        table = tabulate(rows, headers, "plain", disable_numparse=True)
        conclusion = f"{self.status}: {whole.bounds[0]} with all features{self._why_stopped}"
        return "\n\n".join([head, dedent(table), conclusion])


def _verdict(feature: FeatureWorth) -> tuple[str, str]:
    if feature.status is Status.INFEASIBLE:
        return "no tree", "indispensable" if feature.indispensable else "needed within the caps"
    least = f"at least {exact_text(feature.lower_bound)}"
    if feature.value is None:
        return least, "not proved"
    value = exact_text(feature.value) + f" ({least})" * (feature.status is not Status.OPTIMAL)
    return value, "not proved" if feature.worth is None else exact_text(feature.worth)


def worth(
    problem: ProblemLike,
    minimize: str = "depth",
    *,
    task: TaskLike | None = None,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    max_errors: Amount | None = None,
    costs: PriceList | None = None,
    before: Precedences | None = None,
    setup: SetupList | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = limits.DEFAULT_MEMORY_MB,
) -> Worth:
    """What each feature is worth: the optimum among the trees that never ask it.

    Every input must keep its answer. Where `before` makes other features wait for one, they are
    lost with it.

    Parameters
    ----------
    problem
        A table, a key or a rule system, or a file or data that `read` makes one of.
    minimize
        One of the costs that `solve` minimizes.
    task
        What the trees answer about a rule system, as in `solve`.
    max_depth, max_nodes, max_leaves, max_errors
        Only trees within these caps count, as in `solve`.
    costs, before, setup
        The prices and the order of questions, as in `solve`.
    time_limit
        In seconds, for all the features together. By default there is none.
    workers, seed, memory
        As in `solve`.

    Returns
    -------
    Worth
        Its `features` have each one's price, its worth, and what is proved.

    Examples
    --------
    >>> import exactree
    >>> table = exactree.Table(["000", "011", "101", "110"], "abba", ["x", "y", "xor"])
    >>> [(each.name, each.value, each.worth) for each in exactree.worth(table).features]
    [('x', 1, 0), ('y', 1, 0), ('xor', 2, 1)]
    """
    if len(costs_named(minimize)) != 1:
        raise InputError(f"worth compares one cost, not {minimize!r}")
    subject = as_problem_or_key(problem, task, costs, before=before, setup=setup)
    solver = partial(
        solve,
        minimize=minimize,
        max_depth=max_depth,
        max_nodes=max_nodes,
        max_leaves=max_leaves,
        max_errors=max_errors,
        workers=workers,
        seed=seed,
        memory=memory,
    )
    limit = Deadline(time_limit).limit
    whole = solver(subject, time_limit=limit / 2)
    deadline = Deadline(max(0.0, limit - whole.seconds))
    study = _Study(whole, solver, deadline)
    if whole.stopped is Stop.INTERRUPTED:
        deadline.stop(Stop.INTERRUPTED)
    elif whole.status is not Status.INFEASIBLE:
        deadline.run(study.run)
    features = tuple(study.outcome(f.name, f.price) for f in whole.problem.features)
    is_proved = whole.status.is_proved and all(each.status.is_proved for each in features)
    status = Status.FEASIBLE if whole.status is Status.OPTIMAL and not is_proved else whole.status
    stops = [deadline.reason, *study.stops, whole.stopped]
    timing = deadline.timing()._replace(
        stopped=next((s for s in stops if s is not Stop.FINISHED and not is_proved), Stop.FINISHED),
        seconds=whole.seconds + deadline.seconds,
        loading_seconds=whole.loading_seconds + deadline.loading_seconds,
    )
    return Worth(status=status, whole=whole, features=features, timing=timing)


class _Study:
    """What is known of each feature so far. A tree counts for every feature that it lacks."""

    def __init__(self, whole: Result, solver: Callable[..., Result], deadline: Deadline) -> None:
        self._whole, self._solver, self._deadline = whole, solver, deadline
        self._problem: Problem | Key = whole.problem
        self._names = [feature.name for feature in self._problem.features]
        self._upper: dict[str, Exact] = {}
        #: None where it is proved that there is no tree.
        self._lower: dict[str, Exact | None] = dict.fromkeys(self._names, whole.lower_bound)
        self._indispensable: set[str] = set()
        self.stops: list[Stop] = []
        self._note_tree(whole)

    def outcome(self, name: str, price: Fraction) -> FeatureWorth:
        upper, lower, least = self._upper.get(name), self._lower[name], self._whole.value
        status = Status.of(upper, lower, infeasible=lower is None)
        found = FeatureWorth(name, price, status, upper, lower, None, name in self._indispensable)
        if upper is None or least is None or {status, self._whole.status} != {Status.OPTIMAL}:
            return found
        return replace(found, worth=upper - least)

    def run(self) -> None:
        """First every feature gets a tree, or is shown to be indispensable."""
        for name in self._names:
            if self._is_open(name) and name not in self._upper:
                self._study(name, "greedy", self._deadline.remaining)
        for at, name in enumerate(self._names):
            if self._is_open(name):
                # The time that one feature does not need goes to the next ones.
                waiting = sum(map(self._is_open, self._names[at:]))
                self._study(name, "auto", self._deadline.remaining / waiting)

    def _is_open(self, name: str) -> bool:
        return self._lower[name] is not None and self._lower[name] != self._upper.get(name)

    def _study(self, name: str, engine: str, seconds: float) -> None:
        self._deadline.check()
        hidden = self._problem.preparations.with_dependents({name})
        try:
            narrow = self._without(hidden)
        except OutOfRoom as error:
            self.stops.append(error.reason)
            return
        if narrow is None:
            self._lower[name] = None
            self._indispensable.add(name)
            return
        result = self._solver(narrow, engine=engine, time_limit=seconds)
        self._note_tree(result)
        self.stops.append(result.stopped)
        lower = result.lower_bound
        self._lower[name] = None if lower is None else max(lower, self._lower[name] or 0)

    def _note_tree(self, result: Result) -> None:
        if isinstance(result.strategy, Tree) and result.value is not None:
            for name in self._lower.keys() - features_asked(result.strategy):
                self._upper[name] = min(result.value, self._upper.get(name, result.value))

    def _without(self, hidden: Collection[str]) -> Table | Key | None:
        """The same inputs and answers with fewer features. None if these cannot give them."""
        problem = self._problem
        if isinstance(problem, Key):
            key = problem.without(hidden)
            key = key.prepared(problem.preparations.among(key.positions))
            # If any tree without these features is right for the whole key, all of them are.
            tree = solve(key, engine="greedy").tree
            self._deadline.check()
            assert tree, "the greedy engine ends with a tree"
            is_right = verify(problem, tree).valid
            self._deadline.check()
            return key if is_right else None
        if isinstance(problem, Table) and self._whole.goal.allows_errors:
            return part_of(problem, slice(None), [n for n in problem.names if n not in hidden])
        if isinstance(problem, RuleSystem) and self._answer_depends_on(problem, hidden):
            return None
        blinded = self._rows.without(hidden)
        return blinded.table if blinded.is_settled else None

    def _answer_depends_on(self, system: RuleSystem, hidden: Collection[str]) -> bool:
        """A quick proof for a large system. False proves nothing."""
        task = system.task
        is_free = not isinstance(task, Task) or task.has_free_choices
        if is_free or system.input_count <= QUICKLY_LISTED_INPUTS:
            return False
        return any(self._matters(system.positions[name], inf) for name in hidden)

    @cached_property
    def _matters(self) -> Callable[[int, float], bool]:
        with self._deadline.loading():
            from exactree.engines.audit.meanings import with_plain_task
            from exactree.engines.audit.relevance import Relevance
        assert isinstance(self._problem, RuleSystem)
        return Relevance(with_plain_task(self._problem, False), self._deadline).matters

    @cached_property
    def _rows(self) -> AnsweredRows:
        problem = self._problem
        assert not isinstance(problem, Key)
        if isinstance(problem, RuleSystem) and not can_expand(problem):
            raise OutOfRoom(Stop.SIZE_LIMIT)
        listing = listing_of(problem, self._deadline)
        is_average = self._whole.goal.cost.is_average
        grid = SampleGrid(problem) if is_average and isinstance(problem, RuleSystem) else None
        if not (grid and grid.is_finer):
            return AnsweredRows.of(listing)
        if (finer := grid.listing(listing, limits.MAX_EXPANSION, self._deadline.check)) is None:
            raise OutOfRoom(Stop.SIZE_LIMIT)
        return AnsweredRows.of(finer)
