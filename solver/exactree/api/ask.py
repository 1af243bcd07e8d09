"""`ask`: one input's answer, reading no more of the input than a strategy needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from exactree.api.results import BaseResult, Result, Status
from exactree.engines.greedy.algorithm_u import greedy_path, instant_path, known_paths
from exactree.engines.greedy.measures import Measure
from exactree.io.arguments import CostNames, PriceList, ProblemLike
from exactree.io.inputs import InputLike, as_lookup, as_value
from exactree.io.problems import as_problem
from exactree.io.rules.rule_writer import rule_text
from exactree.runtime.deadline import Deadline, Stop, Timing
from exactree_models.costs import costs_named
from exactree_models.errors import InputError, choose
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import NAMING_RULES, TaskLike
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Answer, answer_text, answer_to_json, printable


class StrategyName(StrEnum):
    GREEDY = "greedy"
    OPTIMAL = "optimal"


class _Chosen(NamedTuple):
    """The strategy to follow, and how it was found."""

    strategy: Strategy
    source: Problem | Tree
    status: Status
    timing: Timing


@dataclass(frozen=True, kw_only=True)
class AskResult(BaseResult):
    """What `ask` returns. Its times are those of finding the strategy.

    Attributes
    ----------
    answer
        The input's answer.
    values
        Each feature that was read, in order, with its value.
    status
        "optimal" if the strategy that was followed is proved best, and otherwise "feasible".
    problem
        None where a tree was given in its place.
    """

    json_keys = ("asked", "values", "status", "problem")

    answer: Answer
    values: Mapping[str, str]
    status: Status
    problem: Problem | None = field(repr=False)

    @property
    def asked(self) -> list[str]:
        """The names of the features that were read, in order."""
        return list(self.values)

    def _more_json(self) -> dict[str, object]:
        return {"answer": answer_to_json(self.answer)}

    def __str__(self) -> str:
        read = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        lines = [f"asked: {read or 'nothing'}", f"answer: {answer_text(self.answer)}"]
        system = self.problem
        if isinstance(system, RuleSystem) and isinstance(system.task, NAMING_RULES):
            rules = dict(zip(system.names, system.rules, strict=True))
            for name in self.answer if isinstance(self.answer, tuple) else ():
                lines.append(f"  {'' if rules[name].name else f'{name}: '}{rule_text(rules[name])}")
        if self.stopped is not Stop.FINISHED:
            lines.append(f"the strategy is not proved best; stopped: {self.stopped}")
        return "\n".join(map(printable, lines))


def ask(
    problem: ProblemLike | Result | Tree,
    input: InputLike,
    *,
    strategy: str = "greedy",
    minimize: CostNames = "depth",
    measure: Measure | str | None = None,
    task: TaskLike | None = None,
    extended: bool = False,
    costs: PriceList | None = None,
    time_limit: float | None = None,
) -> AskResult:
    """Find one input's answer, and read only the features that it takes.

    Parameters
    ----------
    problem
        A table or a rule system, or its file. To ask about many inputs, give the result of `solve`,
        or a tree, and that is followed.
    input
        A function from a feature's name to its value, which is called once for each feature needed
        and for no other. A mapping or a row will do as well.
    strategy
        "greedy" is algorithm U for rules, and the greedy tree for a table. "optimal" solves first.
    minimize
        The costs that the optimal strategy minimizes, as for `solve`.
    measure
        Algorithm U's measure, as for `algorithm_u`. With none, U leaves out the questions that have
        no bearing on the answer.
    task
        What a rule system's answer is, in place of its own task.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    costs
        A price for each feature, by name.
    time_limit
        Seconds for finding the strategy. If they run out first, a simpler one answers.

    Returns
    -------
    AskResult
        The `answer`, and the features that were `asked` with their `values`.

    Examples
    --------
    >>> import exactree
    >>> reply = exactree.ask("instances/rules/s-3.rules", {"f1": 0, "f2": 1, "f5": 1})
    >>> reply.answer, reply.asked
    ((4,), ['f1', 'f2', 'f5'])
    """
    if isinstance(problem, Tree):
        chosen = _Chosen(problem, problem, Status.FEASIBLE, Timing(Stop.FINISHED, 0.0, 0.0))
    elif isinstance(problem, Result):
        chosen = _from_result(problem)
    else:
        problem = as_problem(problem, task, costs, extended)
        is_greedy = choose(StrategyName, strategy, "strategy") is StrategyName.GREEDY
        if is_greedy and isinstance(problem, RuleSystem):
            chosen = _from_algorithm_u(problem, measure, Deadline(time_limit))
        elif measure is not None:
            raise InputError("a measure is for the greedy strategy on a rule system")
        elif any(cost.counts_errors for cost in costs_named(minimize)):
            raise InputError("ask finds the right answer; for a tree with errors, use solve")
        else:
            from exactree.api.solve import solve

            engine = "greedy" if is_greedy else "auto"
            chosen = _from_result(solve(problem, minimize, engine=engine, time_limit=time_limit))
    features = {feature.name: feature for feature in chosen.source.features}
    look_up, values = as_lookup(input, list(features)), dict[str, str]()

    def read(name: str) -> str:
        values[name] = as_value(features[name], look_up(name))
        return values[name]

    return AskResult(
        answer=chosen.strategy.walk(read),
        values=values,
        status=chosen.status,
        problem=None if isinstance(chosen.source, Tree) else chosen.source,
        timing=chosen.timing,
    )


def _from_result(result: Result) -> _Chosen:
    if result.stopped is Stop.INTERRUPTED:
        raise KeyboardInterrupt
    if result.status is Status.INFEASIBLE:
        raise InputError("there is no strategy to follow: no tree is within the caps")
    strategy = instant_path(result.problem) if result.strategy is None else result.strategy
    return _Chosen(strategy, result.problem, result.status, result.timing)


def _from_algorithm_u(
    system: RuleSystem, measure: Measure | str | None, deadline: Deadline
) -> _Chosen:
    # Starting a thread would take longer than walking a path that is known.
    path = None if measure is not None else known_paths.get(system)
    if path is None:
        path = deadline.run(lambda: greedy_path(system, measure, deadline))
    if deadline.reason is Stop.INTERRUPTED:
        raise KeyboardInterrupt
    is_finished = path is not None
    path = instant_path(system) if path is None else path
    return _Chosen(path, system, Status.FEASIBLE, deadline.timing(finished=is_finished))
