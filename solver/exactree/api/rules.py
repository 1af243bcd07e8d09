"""`rules`: the fewest rules that say what a table or a rule system says, or each row's best."""

from collections.abc import Callable
from enum import StrEnum
from math import inf

import numpy as np

from exactree.api.results import Status
from exactree.api.rules_requests import RuleRequest
from exactree.api.rules_results import RowRulesResult, RulesResult
from exactree.checker.covers import CoverChecker
from exactree.engines.covers.each import EachRow
from exactree.engines.covers.run import CoverRun
from exactree.io.arguments import CostNames, ProblemLike
from exactree.io.files import Location, saving
from exactree.io.formulas import source_file
from exactree.io.problems import as_problem
from exactree.runtime.budget import Budget, within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import EngineName, Settings
from exactree_models.covers import Cover, condition_count
from exactree_models.errors import InputError, WrongAnswerError, choose
from exactree_models.expansion import can_expand
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task, TaskLike
from exactree_models.values import Answer, natural_order

# A system is listed if it has at most so many inputs, or so many for each of its rules.
FEW_INPUTS, FEW_INPUTS_PER_RULE = 2**16, 32
# The last check gets this many times as long as the first took.
CHECK_MARGIN = 1.5


class Each(StrEnum):
    LENGTH = "length"
    COVERAGE = "coverage"


def rules(
    problem: ProblemLike,
    *,
    default: Answer = None,
    equations: bool = False,
    minimize: CostNames = "rules",
    each: str | None = None,
    task: TaskLike | None = None,
    engine: str = "auto",
    out: Location | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    progress: Callable[[str], object] | None = None,
) -> RulesResult | RowRulesResult:
    """Finds the fewest rules that give every input its answer, and proves that no fewer will do.

    Every input with an answer meets a rule, and every rule that it meets gives that answer, so
    their order does not matter. An input with no answer meets none. Don't-cares, and inputs that a
    table does not list, are free. A condition is a set of values, or a range of a number.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    default
        An answer to leave to an `else` line, which is not counted. It is `--else` on the command
        line.
    equations
        Whether to allow only conditions `feature = value`.
    minimize
        "rules,conditions" also proves the fewest conditions among the fewest rules. "rules" looks
        for those only briefly.
    each
        Finds instead, for every distinct row, the true rule from its own equations that is
        shortest ("length") or that the most rows meet ("coverage"). The other breaks ties.
    task
        What a rule system answers. By default it is the system's own task, with "decisions" in the
        place of one that names rules.
    engine
        "auto", "search", "sat", "cpsat", or "greedy" for a quick answer and a rough bound.
    out
        A file for the rules: .rules, .csv, .xlsx, .dmn or .pla.
    time_limit
        Seconds after which it returns the best rules so far, as Ctrl-C does.
    workers
        Threads for CP-SAT. The other engines use one.
    seed
        The random seed.
    memory
        The cap on the search's memory, in MB.
    progress
        A function that is handed a line of status many times a second.

    Returns
    -------
    RulesResult or RowRulesResult
        The rules, which an independent check has passed on all inputs, and what is proved.

    Raises
    ------
    OSError
        If `out` cannot be saved after the work. The error's `result` has the answer.

    Examples
    --------
    >>> import exactree
    >>> table = exactree.Table(["00", "01", "10", "11"], ["no", "yes", "yes", "yes"])
    >>> result = exactree.rules(table, default="no")
    >>> result.status.value, result.value, result.conditions
    ('optimal', 2, 2)
    >>> exactree.rules(table, each="length").total_length
    5
    """
    source, method = as_problem(problem, task), choose(EngineName, engine, "engine")
    shortens = _asks_for_conditions(minimize)
    criterion = None if each is None else choose(Each, each, "way to pick each row's rule called")
    if criterion and (shortens or method in (EngineName.SAT, EngineName.CPSAT)):
        raise InputError("--each has its own search; it takes no --minimize, sat or cpsat")
    if out is not None:
        from exactree.io.rules.writers import require_rules_path

        require_rules_path(out, source_file(source))
    settings = Settings(workers, seed, memory)
    deadline = Deadline(time_limit)
    request = RuleRequest(source, default, equations or criterion is not None)
    result: RulesResult | RowRulesResult
    if criterion:
        result = _best_of_each(request, criterion, method, deadline, settings)
    else:
        result = _FewestRules(request, shortens, method, deadline, settings).result(progress)
    if out is not None and result.shortest is not None:
        with saving(result):
            result.save(out)
    return result


def _asks_for_conditions(minimize: CostNames) -> bool:
    names = minimize.split(",") if isinstance(minimize, str) else minimize
    goal = ",".join(str(name).strip().lower() for name in names)
    if goal not in ("rules", "rules,conditions"):
        raise InputError(f"--minimize is rules or rules,conditions here, not {goal!r}")
    return goal != "rules"


class _FewestRules:
    """One search, with what it has found and checked so far."""

    def __init__(
        self,
        request: RuleRequest,
        shortens: bool,
        engine: EngineName,
        deadline: Deadline,
        settings: Settings,
    ) -> None:
        self._request, self._shortens = request, shortens
        self._engine, self._deadline = engine, deadline
        self._run = CoverRun(
            request.features, request.labels, request.equations, engine, deadline, settings
        )
        self._checker = CoverChecker(request.problem)
        self._checked: tuple[Cover, RuleSystem] | None = None
        self._merged: RuleSystem | None = None

    def _work(self) -> bool:
        request, problem, run = self._request, self._request.problem, self._run
        with within_memory(deadline := self._deadline):
            if not isinstance(problem, RuleSystem):
                run.start_on_listing(request.listing(deadline), ())
            elif _is_worth_listing(problem):
                run.start_on_listing(request.listing(deadline), problem.masks)
            else:
                self._merge()
                run.start_on_system(problem)
            if deadline.limit < inf:  # The last check comes after the work, and needs time too.
                started = deadline.seconds
                self._check()
                deadline.keep_back(CHECK_MARGIN * (deadline.seconds - started))
            if self._engine is EngineName.GREEDY:
                run.polish()
            else:
                run.minimize()
                if self._shortens:
                    run.shorten()
                else:
                    run.shorten_briefly()
            return True
        return False

    def _merge(self) -> None:
        if (merged := self._request.merged(self._deadline)) is None:
            return
        from exactree.api.diff import diff

        same = diff(self._request.source, merged, time_limit=self._deadline.remaining / 2).same
        _require_no("the merged rules differ from their source" if same is False else None)
        self._merged = merged if same else None

    def _check(self) -> None:
        order = list(map(natural_order, self._request.labels.answers))
        cover = sorted(
            self._run.best or (), key=lambda r: (order[r[1]], r[1], len(r[0]), sorted(r[0].items()))
        )
        if not self._checked or self._checked[0] != cover:
            system = self._request.system(cover)
            _require_no(self._checker.fault(system))
            self._checked = cover, system

    def result(self, progress: Callable[[str], object] | None) -> RulesResult:
        run, deadline = self._run, self._deadline

        def show() -> None:
            if progress:
                best = "none yet" if run.best is None else len(run.best)
                progress(f"best {best}, lower bound {run.lower}")

        is_done = deadline.run(self._work, show)
        # Rules whose first check has run out of time are given up.
        if run.best is not None and (self._checked or deadline.reason is not Stop.TIME_LIMIT):
            self._check()
        lower, fewest = run.lower, run.fewest_conditions
        system = value = conditions = None
        if self._checked:
            cover, system = self._checked
            value, conditions = len(cover), condition_count(cover)
            if value < lower or conditions < fewest:
                raise WrongAnswerError("an engine's lower bound is above rules that pass the check")
        is_open = value == lower and self._shortens and conditions != fewest
        status = Status.FEASIBLE if is_open else Status.of(value, lower)
        merged = self._merged
        if merged and value is not None and (value == lower or value <= len(merged.rules)):
            merged = None
        return RulesResult(
            status=status,
            value=value,
            lower_bound=lower,
            conditions=conditions,
            conditions_lower_bound=fewest if self._shortens or fewest == conditions else None,
            system=system,
            merged=merged,
            default=self._request.labels.answers[0],
            engine=self._engine.value,
            problem=self._request.source,
            timing=deadline.timing(finished=bool(is_done) or status.is_proved),
        )


def _is_worth_listing(system: RuleSystem) -> bool:
    few = max(FEW_INPUTS, FEW_INPUTS_PER_RULE * len(system.rules))
    return not isinstance(system.task, Task) or (system.input_count <= few and can_expand(system))


def _best_of_each(
    request: RuleRequest, each: Each, engine: EngineName, deadline: Deadline, settings: Settings
) -> RowRulesResult:
    run: EachRow | None = None

    def work() -> bool:
        nonlocal run
        with within_memory(deadline):
            budget = Budget(deadline, memory=settings.memory_bytes)
            run = EachRow(request.listing(deadline), request.labels, each is Each.LENGTH, budget)
            deadline.keep_back(deadline.seconds)  # The check takes about as long as the start.
            if engine is not EngineName.GREEDY:
                run.minimize()
            return True
        return False

    is_done = deadline.run(work)
    system, status = None, Status.UNKNOWN
    rows = places = coverages = np.zeros(0, np.int64)
    if run:
        rows, (cover, places, counts) = run.rows, run.distinct_rules()
        system, coverages = request.system(cover), counts[places]
        _require_no(CoverChecker(request.problem).fault_of_each(system, rows, places, counts))
        status = Status.OPTIMAL if run.finished else Status.FEASIBLE
    return RowRulesResult(
        status=status,
        each=each.value,
        system=system,
        default=request.labels.answers[0],
        rows=tuple(rows.tolist()),
        places=tuple(places.tolist()),
        coverages=tuple(coverages.tolist()),
        engine=engine.value,
        problem=request.source,
        timing=deadline.timing(finished=bool(is_done)),
    )


def _require_no(fault: str | None) -> None:
    if fault:
        raise WrongAnswerError(f"an engine's rules fail the check: {fault}")
