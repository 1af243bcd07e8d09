"""From a caller's options to a goal, and from goals to checked runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from exactree.api.refusals import whole_number
from exactree.api.results import Bounds, Status
from exactree.api.solve_results import Result
from exactree.api.splits import derivation, restored
from exactree.checker.splits import not_binary
from exactree.checker.trees import checker_for_goal
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Checked, EngineName, Run, Settings
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, Splits, TreeKind
from exactree_models.errors import InputError, WrongAnswerError, choose
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Strategy
from exactree_models.verdict import Verdict

# The last step for a tree with errors takes about as long as checking it this many times.
CHECKS_A_LAST_STEP = 8


def goal_of(
    cost: Cost,
    *,
    tree: str = TreeKind.DDT,
    queries: str = Queries.ATTRIBUTES,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
) -> Goal:
    """The goal that these options of a public function state."""
    caps = {
        capped: whole_number(cap, f"the cap on {capped}")
        for capped, cap in zip(SHAPE_COSTS, (max_depth, max_nodes, max_leaves), strict=True)
        if cap is not None
    }
    kind = choose(TreeKind, tree, "kind of tree called")
    return Goal(cost, caps, kind, choose(Queries, queries, "kind of queries called"))


def require_meaning(goal: Goal, costs: Iterable[Cost]) -> None:
    is_ndt = goal.kind is TreeKind.NDT
    if is_ndt and goal.queries is not Queries.ATTRIBUTES:
        raise InputError("a tree with hypotheses is deterministic; leave out --tree ndt")
    for cost in costs:
        if not (goal.is_ordinary or cost in SHAPE_COSTS or (is_ndt and cost is Cost.COST)):
            raise InputError(f"{cost} is defined for deterministic trees that ask attributes")


def require_weights(problem: Problem, costs: Iterable[Cost]) -> None:
    unweighted = isinstance(problem, RuleSystem) and not (problem.samples or problem.is_uniform)
    if unweighted and any(cost.is_average for cost in costs):
        raise InputError(
            'an average over numbers or "any other value" has no natural weights;'
            " give sample rows with --samples FILE, or with weighted(rows) in Python"
        )


def require_every_question(problem: Problem, goal: Goal, costs: Iterable[Cost]) -> None:
    """Refuses a size that a question which no engine asks could lower."""
    has_size = {Cost.NODES, Cost.LEAVES} & {*goal.caps, *costs}
    if isinstance(problem, RuleSystem) and has_size and goal.splits is Splits.MULTIWAY:
        for feature in problem.features:
            # Above its highest value, a threshold has two branches where the others have three.
            if feature.levels and feature.values:
                raise InputError(
                    f"{feature.name} is an ordered category that may be missing, and the least size"
                    " is not proved for such rules; give --splits binary, or list it with no order"
                )


def new_run(
    problem: Problem, goal: Goal, deadline: Deadline, settings: Settings = Settings()
) -> Run:
    """A run that checks each tree against the problem itself."""
    with deadline.loading():
        check = checker_for_goal(problem, goal)
        binary = derivation(problem, goal.splits)
    if goal.allows_errors:
        check = _leaving_time(check, deadline)
    if binary is None:
        return Run(goal, check, deadline, settings)

    def check_restored(derived: Strategy) -> Verdict:
        tree = binary.restored(derived)
        return not_binary(tree) or check(tree)

    return Run(goal, check_restored, deadline, settings)


def _leaving_time(
    check: Callable[[Strategy], Verdict], deadline: Deadline
) -> Callable[[Strategy], Verdict]:
    """A check that also sets aside the time that `final_tree` would need for the same tree."""

    def timed_check(tree: Strategy) -> Verdict:
        started = deadline.seconds
        verdict = check(tree)
        deadline.keep_back(CHECKS_A_LAST_STEP * (deadline.seconds - started))
        return verdict

    return timed_check


def pass_bounds(source: Run, target: Run) -> None:
    """Every tree of the target's goal must be one of the source's, at no higher cost."""
    target.prove(source.lower)
    if source.infeasible:
        target.refute()


def final_tree(problem: Problem, run: Run, costs: Sequence[Cost], found: Checked) -> Checked:
    """A run's tree as users get it. None of the `costs` that were minimized grows."""
    found = restored(problem, run.goal, found)
    if not run.goal.allows_errors:
        return found
    with run.deadline.loading():
        from exactree.api.leaves import finished
    assert isinstance(problem, Table), "only a table has errors"
    return finished(found, problem, run.goal, costs)


class Stages:
    """Minimizes costs in turn. Each stage keeps the best value of the one before it as a cap.

    `first` is the run for the first of `costs`. Other threads may read the stages at any time.
    """

    def __init__(self, first: Run, costs: Sequence[Cost]) -> None:
        self.costs = costs
        self.runs = [first]
        if 0 in (first.goal.caps.get(Cost.NODES), first.goal.caps.get(Cost.LEAVES)):
            first.refute()  # Every tree has a leaf.

    def pursue(self, work: Callable[[Run], None], *, is_exact: bool = True) -> None:
        """Calls `work` on each stage. Exact work goes on only from a proved optimum."""
        work(run := self.runs[0])
        for cost in self.costs[1:]:
            if run.best is None or (is_exact and not run.finished):
                return
            best, settled = run.best, run.goal.cost
            caps = {**run.goal.caps, settled: best.verdict.costs[settled]}
            goal = replace(run.goal, cost=cost, caps=caps, settled=settled)
            run = Run(goal, run.check, run.deadline, run.settings)
            if cost in best.verdict.costs:  # A strategy's verdict has only some costs.
                run.accept(*best)
            self.runs.append(run)
            work(run)

    def supervise(
        self,
        work: Callable[[Run], None],
        progress: Callable[[Bounds], None] | None = None,
        *,
        is_exact: bool = True,
    ) -> None:
        """As `pursue`, until the deadline. `progress` gets the bounds of the current stage."""

        def show() -> None:
            if progress:
                run = self.runs[-1]
                progress(Bounds(run.goal.cost, run.lower, run.upper))

        self.runs[0].deadline.run(lambda: self.pursue(work, is_exact=is_exact), show)

    def result(
        self,
        problem: Problem | Key,
        engine: EngineName,
        last_step: Callable[[Checked], Checked] = lambda best: best,
    ) -> Result:
        status, bounds, best = self.outcome(last_step)
        return Result(
            status=status,
            bounds=bounds,
            engine=engine.value,
            timing=self.runs[0].deadline.timing(finished=status.is_proved),
            goal=self.runs[0].goal,
            problem=problem,
            strategy=best.strategy if best else None,
            verdict=best.verdict if best else None,
        )

    def outcome(
        self, last_step: Callable[[Checked], Checked] = lambda best: best
    ) -> tuple[Status, tuple[Bounds, ...], Checked | None]:
        """What is proved, the bounds on each cost, and the best tree."""
        runs = list(self.runs)
        best = next((last_step(run.best) for run in reversed(runs) if run.best), None)
        infeasible = runs[0].infeasible
        proved = {run.goal.cost: run.lower for run in runs}
        bounds = tuple(
            Bounds(
                cost,
                None if infeasible else proved.get(cost, 0),
                best.verdict.costs.get(cost) if best else None,
            )
            for cost in self.costs
        )
        for cost, lower, value in bounds:
            if lower is not None and value is not None and value < lower:
                raise WrongAnswerError(f"a checked tree of {cost} {value} beats a proof")
        return Status.of_stages(bounds, has_tree=best is not None), bounds, best
