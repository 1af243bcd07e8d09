"""`solve`: from a problem to a checked tree and a proved bound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from exactree.api.precision import within_precision
from exactree.api.results import Bounds, Result, Status
from exactree.api.routing import Router, require_weights
from exactree.checker.trees import checker_for
from exactree.io.files import Location
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, TreeKind, costs_named
from exactree_models.errors import InputError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.values import Exact


def solve(
    problem: Any,
    minimize: str | Sequence[str] = "depth",
    *,
    tree: str = "ddt",
    task: Any = None,
    queries: str = "attributes",
    engine: str = "auto",
    max_depth: int | None = None,
    max_nodes: int | None = None,
    costs: Mapping[str, object] | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    proof: Location | None = None,
    progress: Callable[[Bounds], None] | None = None,
) -> Result:
    """The best tree for a table, a rule system or a file, with what is proved about it.

    `minimize` is one of depth, nodes, leaves, average-depth, cost and average-cost, or two of them
    as "a,b". `costs` prices the features, and `memory` is in MB. At the time limit or on Ctrl-C the
    result has the best tree and bound so far. `progress` is called with them while the run lasts.
    The folder `proof` gets a refutation of any better tree, for other tools to check.
    """
    problem = as_problem(problem, task, costs)
    order = costs_named(minimize)
    if len(order) not in (1, 2) or len(set(order)) < len(order):
        raise InputError(f"minimize takes one cost or two different ones, not {minimize!r}")
    goal = Goal(
        order[0],
        checked_caps({Cost.DEPTH: max_depth, Cost.NODES: max_nodes}),
        choose(TreeKind, tree, "kind of tree called"),
        choose(Queries, queries, "kind of queries called"),
    )
    _require_meaning(problem, goal, order)
    if proof:
        from exactree.api.proofs import require_provable, write_proof

        require_provable(problem, goal, order, proof)
    solver = _Solver(
        within_precision(problem, order),
        goal,
        order,
        choose(EngineName, engine, "engine"),
        Deadline(time_limit),
        Settings(workers, seed, memory),
    )
    solver.deadline.run(solver.work, progress and (lambda: progress(solver.bounds_so_far())))
    result = solver.result()
    if not proof:
        return result
    no_proof = write_proof(
        result, proof, Deadline(solver.deadline.remaining), solver.runs[0].settings
    )
    return replace(result, proof=None if no_proof else str(proof), no_proof=no_proof)


def checked_caps(given: Mapping[Cost, int | None]) -> dict[Cost, Exact]:
    caps: dict[Cost, Exact] = {}
    for cost, cap in given.items():
        if cap is not None:
            if not hasattr(cap, "__index__") or cap < 0:
                raise InputError(f"the cap on {cost} must be a whole number from 0, not {cap!r}")
            caps[cost] = int(cap)
    return caps


def _require_meaning(problem: Problem, goal: Goal, order: list[Cost]) -> None:
    has_hypotheses = goal.queries is not Queries.ATTRIBUTES
    if has_hypotheses and goal.kind is TreeKind.NDT:
        raise InputError("a tree with hypotheses is deterministic; leave out --tree ndt")
    for cost in order:
        if cost not in SHAPE_COSTS and (has_hypotheses or goal.kind is TreeKind.NDT):
            raise InputError(f"{cost} is defined for deterministic trees that ask attributes")
    require_weights(problem, order)


class _Solver:
    """Works through the costs in turn. Each keeps the optimum of the one before it as a cap."""

    def __init__(
        self,
        problem: Problem,
        goal: Goal,
        order: list[Cost],
        engine: EngineName,
        deadline: Deadline,
        settings: Settings,
    ) -> None:
        self.problem = problem
        self.order = order
        self.wanted = engine
        self.router = Router(problem, deadline)
        self.deadline = deadline
        with deadline.loading():
            check = checker_for(problem, goal.queries)
        self.runs = [Run(goal, check, deadline, settings)]

    def work(self) -> None:
        first = self.runs[0]
        self.router.pursue(first, self.wanted)
        if (
            len(self.order) > 1
            and first.best
            and (first.finished or self.wanted is EngineName.GREEDY)
        ):
            settled = first.goal.cost
            caps = {**first.goal.caps, settled: first.best.verdict.costs[settled]}
            goal = replace(first.goal, cost=self.order[1], caps=caps, settled=settled)
            second = Run(goal, first.check, self.deadline, first.settings)
            if goal.cost in first.best.verdict.costs:
                second.accept(*first.best)
            self.runs.append(second)
            self.router.pursue(second, self.wanted)

    def bounds_so_far(self) -> Bounds:
        run = self.runs[-1]
        return Bounds(run.goal.cost, run.lower, run.upper)

    def result(self) -> Result:
        runs = list(self.runs)
        best = next((run.best for run in reversed(runs) if run.best), None)
        infeasible = runs[0].infeasible
        lowers: list[Exact] = [run.lower for run in runs] + [0]
        bounds = tuple(
            Bounds(cost, None if infeasible else lower, best and best.verdict.costs.get(cost))
            for cost, lower in zip(self.order, lowers, strict=False)
        )
        values = [each.value for each in bounds] if best else None
        status = Status.of(values, [each.lower_bound for each in bounds], infeasible=infeasible)
        return Result(
            status=status,
            bounds=bounds,
            engine=(self.router.engine or self.wanted).value,
            timing=self.deadline.timing(finished=status.is_proved),
            goal=runs[0].goal,
            problem=self.problem,
            strategy=best.strategy if best else None,
            verdict=best.verdict if best else None,
        )
