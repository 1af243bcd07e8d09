"""`count`, `all` and `sample`: from a proved optimum to all the trees that attain it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from exactree.api.goals import new_run
from exactree.api.refusals import whole_number
from exactree.api.results import Status
from exactree.api.routes import is_listable
from exactree.api.routing import Router
from exactree.api.solve_results import Result
from exactree.api.tolerance import amount_or_share
from exactree.api.tree import Tree
from exactree.engines.thresholds import has_many_thresholds, subtables_of_try
from exactree.io.arguments import Amount
from exactree.runtime.budget import OutOfRoom, within_memory
from exactree.runtime.deadline import Deadline, Stopped
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost, Goal
from exactree_models.declared_orders import in_declared_order
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.expansion import require_expandable
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.values import Exact

if TYPE_CHECKING:
    from exactree.engines.subtables.counting import Gathered, NewSearch, Wanted

# Up to so many, listing all subtables is quicker than searching below each that is needed.
SUBTABLES_BEFORE_SEARCH = 2**17


@dataclass(frozen=True)
class SetOptions:
    """The options as they were given. `solve` says what each means."""

    all: bool = False
    sample: int | None = None
    margin: Amount | None = None

    def require_countable(
        self, problem: Problem, goal: Goal, costs: Sequence[Cost], engine: EngineName
    ) -> None:
        """Refuses, before any long work, what cannot be counted."""
        if self.sample is not None:
            whole_number(self.sample, "--sample", 1)
        if self.all and self.sample:
            raise InputError("--all lists every tree and --sample draws some; give one of them")
        if not goal.is_ordinary:
            raise InputError("only deterministic trees that ask attributes can be counted")
        if engine is EngineName.GREEDY:
            raise InputError("counting needs a proved optimum; leave out --engine greedy")
        if self.margin is not None and len(costs) > 1:
            raise InputError("--margin is for one cost; give the others as caps")
        self.margin_over(0)
        if isinstance(problem, RuleSystem):
            _require_listable(problem, costs)

    def margin_over(self, optimum: Exact) -> Exact:
        return 0 if self.margin is None else amount_or_share(self.margin, optimum, "the margin")


def _require_listable(system: RuleSystem, costs: Sequence[Cost]) -> None:
    from exactree_models.samples import SampleGrid

    require_expandable(system, "counting trees")
    if any(cost.is_average for cost in costs) and SampleGrid(system).is_finer:
        raise InputError(
            "the best average may need thresholds between the samples of a rule system,"
            " and such trees cannot be counted; count those of a table, or by another cost"
        )


def counted(result: Result, router: Router, run: Run, options: SetOptions) -> Result:
    """The result with its set of trees. `run` is that of the first stage."""
    trees: list[Tree] | Iterator[Tree] | None = [] if options.sample else None
    if options.all:
        trees = iter(())
    if result.status is Status.INFEASIBLE:
        return replace(result, count=0, count_lower_bound=0, trees=trees)
    # Where there is any tree, there is a best one.
    result = replace(result, count_lower_bound=int(result.value is not None), trees=trees)
    if result.status is not Status.OPTIMAL:
        return result
    counting = _Counting(result, router, run, options)
    run.deadline.run(counting.work)
    return replace(counting.result, timing=run.deadline.timing(finished=counting.is_done))


class _Counting:
    """Publishes each finding in `result` at once, so that it can be stopped at any moment."""

    def __init__(self, result: Result, router: Router, run: Run, options: SetOptions) -> None:
        self._router, self._run, self._options = router, run, options
        self._optimum = {cost: value for cost, _, value in result.bounds if value is not None}
        self._margin = options.margin_over(self._optimum[run.goal.cost])
        self.result = replace(result, margin=self._margin)
        if options.all and result.tree:
            self.result = replace(self.result, trees=iter([result.tree]))
        self.is_done = False

    def work(self) -> None:
        deadline = self._run.deadline
        deadline.check()
        with within_memory(deadline):
            self._draw(self._count())
            self._compare_costs()
            self.is_done = True

    def _gather(self) -> Iterator["Gathered"]:
        problem, run, binary = self.result.problem, self._run, self._router.binary
        if isinstance(problem, RuleSystem) and not is_listable(problem, run):
            raise OutOfRoom
        with run.deadline.loading():
            from exactree.engines.subtables.counting import Wanted
        owners = binary.owners if binary else range(len(problem.features))
        wanted = Wanted(self._router.listing, owners, self._optimum, self._margin, run)
        if has_many_thresholds(wanted.listing):
            with run.deadline.loading():
                from exactree.engines.intervals import driver
            gathered = driver.gather(wanted, self._search_for_errors(wanted))
        elif whole := self._try_intervals(wanted):
            gathered = whole
        elif new_search := self._search_for_size(wanted) or self._search_for_errors(wanted):
            with suppress(OutOfRoom):
                yield from wanted.by_fronts(SUBTABLES_BEFORE_SEARCH)
            run.deadline.check()
            gathered = wanted.by_search(new_search)
        else:
            yield from wanted.by_fronts()
            return
        if gathered:
            yield gathered

    def _try_intervals(self, wanted: "Wanted") -> "Gathered | None":
        """All the trees, if a short search over intervals finds them."""
        run = self._run
        if not (most := subtables_of_try(wanted.listing, run.goal, self.result.verdict)):
            return None
        with run.deadline.loading():
            from exactree.engines.intervals import driver
            from exactree.engines.subtables.counting import Wanted
        # With a deadline of its own, a try that fills the memory does not stop the count.
        short = Run(run.goal, run.check, Deadline(), run.settings)
        tried = Wanted(wanted.listing, wanted.owners, self._optimum, self._margin, short)
        gather = partial(driver.gather, tried, self._search_for_errors(tried), most)
        with suppress(OutOfRoom):
            if (gathered := short.deadline.run(gather)) and gathered.is_whole:
                return gathered
        run.deadline.check()
        return None

    def _search_for_size(self, wanted: "Wanted") -> "NewSearch | None":
        """The witness search, if it can bound any subtable for this goal."""
        if not (wanted.prices and wanted.goal.is_plain and len(wanted.summed) == 1):
            return None
        with self._run.deadline.loading():
            from exactree.engines.witness.subtable_sizes import SubtableSizes
        return partial(SubtableSizes, wanted.summed[0])

    def _search_for_errors(self, wanted: "Wanted") -> "NewSearch | None":
        """The search with errors, if it can bound any subtable for this goal."""
        if not (wanted.prices and any(cost.counts_errors for cost in wanted.summed)):
            return None
        with self._run.deadline.loading():
            from exactree.engines.errors import jobs, subtable_costs
        rows, prices = self._router.rows, jobs.Prices(*wanted.prices)
        if not subtable_costs.supports(rows, wanted.goal, prices):
            return None
        return partial(subtable_costs.SubtableCosts, rows, prices)

    def _count(self) -> "Gathered":
        names = [feature.name for feature in self.result.problem.features]
        for gathered in self._gather():
            count, always, ever = gathered.census
            if count >= (self.result.count_lower_bound or 0):
                trees = self._stream(gathered) if self._options.all else self.result.trees
                self.result = replace(self.result, count_lower_bound=count, trees=trees)
            if gathered.is_whole:
                self.result = replace(
                    self.result,
                    count=count,
                    always_asked=tuple(n for at, n in enumerate(names) if always >> at & 1),
                    never_asked=tuple(n for at, n in enumerate(names) if not ever >> at & 1),
                )
                return gathered
        self._run.deadline.check()
        raise WrongAnswerError("the count missed a checked tree")

    def _stream(self, gathered: "Gathered") -> Iterator[Tree]:
        return (self._checked(gathered, number) for number in range(gathered.census.trees))

    def _draw(self, whole: "Gathered") -> None:
        """Each tree has one number, so a uniform number is a uniform tree."""
        random, drawn = Random(self._run.settings.seed), self.result.trees
        for _ in range(self._options.sample or 0):
            assert isinstance(drawn, list)
            self._run.deadline.check()
            drawn.append(self._checked(whole, random.randrange(whole.census.trees)))

    def _checked(self, gathered: "Gathered", number: int) -> Tree:
        tree, goal, problem = gathered.tree(number), self._run.goal, self.result.problem
        verdict = self._run.check(tree)
        is_allowed = verdict.valid and verdict.deterministic and goal.admits(verdict.costs)
        excesses = (verdict.costs[cost] - best for cost, best in self._optimum.items())
        if not (is_allowed and all(0 <= excess <= self._margin for excess in excesses)):
            raise WrongAnswerError(f"a counted tree is wrong, or is not optimal: {verdict}")
        if self._router.binary:
            tree = self._router.binary.restored(tree)
        if goal.allows_errors:
            from exactree.api.leaves import with_counts

            assert isinstance(problem, Table), "only a table has errors"
            tree = with_counts(tree, problem, goal.splits)
        return Tree.of(in_declared_order(tree, self.result.problem), self.result.class_names)

    def _compare_costs(self) -> None:
        """A tree that is best for each cost alone would be best for them in any order too."""
        first = self._run
        _, *later = self._optimum.items()
        for cost, value in later:
            goal = replace(first.goal, cost=cost)
            run = new_run(self._router.problem, goal, first.deadline, first.settings)
            self._router.pursue(run)
            if run.upper is not None and run.upper < value:
                self.result = replace(self.result, totally_optimal=False)
                return
            if run.lower < value:
                raise Stopped
        if later:
            self.result = replace(self.result, totally_optimal=True)
