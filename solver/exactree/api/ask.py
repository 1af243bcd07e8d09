"""`ask`: one input's answer, reading no more of the input than a strategy needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from math import inf
from typing import NamedTuple

from exactree.api.interview import Following, Guessing, Interview, Plan, Replies
from exactree.api.results import BaseResult, Status
from exactree.api.solve_results import Result
from exactree.engines.greedy.algorithm_u import greedy_path, instant_path, known_paths
from exactree.engines.greedy.measures import Measure
from exactree.io.arguments import (
    CostNames,
    Precedences,
    PriceList,
    ProblemLike,
    SetupList,
    TreeLike,
)
from exactree.io.files import is_tree_file
from exactree.io.inputs import InputLike, Reply, as_lookup
from exactree.io.problems import as_problem_or_key
from exactree.io.rules.rule_writer import rule_text
from exactree.runtime.deadline import Deadline, Stop, Timing
from exactree_models.costs import costs_named
from exactree_models.errors import InputError, choose, unknown
from exactree_models.keys import Key
from exactree_models.preparations import Preparations
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import NAMING_RULES, TaskLike
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Answer, answer_text, answer_to_json, printable

# The greedy strategy keeps nobody waiting for long, even after "don't know".
GREEDY_DETOUR_SECONDS = 2.0


class StrategyName(StrEnum):
    GREEDY = "greedy"
    OPTIMAL = "optimal"


class _Chosen(NamedTuple):
    """The strategy to follow, and how it was found."""

    strategy: Strategy
    status: Status
    timing: Timing


@dataclass(frozen=True, kw_only=True)
class AskResult(BaseResult):
    """What `ask` returns. Its times are those of finding the strategy.

    Attributes
    ----------
    answer
        The input's answer. If unknown features leave several possible, the tuple of those.
    possible
        The answer alone, or all those that remain possible.
    values
        Each feature that was asked, in order, with its value, or with None for "don't know".
    status
        "optimal" if the strategy that was followed is proved best, and otherwise "feasible",
        as it always is after "don't know".
    problem
        None where a tree was given in its place.
    """

    json_keys = ("asked", "values", "unknown", "possible", "status", "problem")

    answer: Answer
    possible: tuple[Answer, ...]
    values: Replies
    status: Status
    problem: Problem | Key | None = field(repr=False)

    @property
    def asked(self) -> list[str]:
        """The names of the features that were asked, in order."""
        return list(self.values)

    @property
    def unknown(self) -> list[str]:
        """Those of them to which the reply was "don't know"."""
        return [name for name, value in self.values.items() if value is None]

    def _more_json(self) -> dict[str, object]:
        return {"answer": answer_to_json(self.answer)}

    def __str__(self) -> str:
        read = ", ".join(f"{name} = {v or Reply.UNKNOWN}" for name, v in self.values.items())
        is_settled, system = len(self.possible) == 1, self.problem
        answers = " or ".join(map(answer_text, self.possible))
        lines = [f"asked: {read or 'nothing'}"]
        lines.append(f"answer: {answers}" if is_settled else f"not settled; possible: {answers}")
        if is_settled and isinstance(system, RuleSystem) and isinstance(system.task, NAMING_RULES):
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
    tree: TreeLike | None = None,
    strategy: str = "greedy",
    minimize: CostNames = "depth",
    measure: Measure | str | None = None,
    task: TaskLike | None = None,
    extended: bool = False,
    costs: PriceList | None = None,
    before: Precedences | None = None,
    setup: SetupList | None = None,
    time_limit: float | None = None,
) -> AskResult:
    """Find one input's answer, and read only the features that it takes.

    After "don't know" it goes on with the best tree for what is left of the problem. If the other
    features cannot settle the answer, it ends with all the answers that remain possible.

    Parameters
    ----------
    problem
        A table, a key or a rule system, or its file. To ask about many inputs, give the result of
        `solve`, or a tree or its .json file, and that is followed. A tree alone knows no other
        questions, so after "don't know" it follows all the branches.
    input
        A function from a feature's name to its value, which is called once for each feature needed
        and for no other. A mapping or a row will do as well. A value may be "don't know" or
        `Reply.UNKNOWN`, and a function may return `Reply.BACK` to take its last reply back.
    tree
        A tree for the problem, or its file, to follow for as long as every value is known.
    strategy
        "greedy" is algorithm U for rules, and the greedy tree for a table. "optimal" solves first.
    minimize
        The costs that the optimal strategy minimizes, as for `solve`, and any strategy after
        "don't know".
    measure
        Algorithm U's measure, as for `algorithm_u`. With none, U leaves out the questions that have
        no bearing on the answer.
    task
        What a rule system's answer is, in place of its own task.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    costs
        A price for each feature, by name.
    before, setup
        The order of questions and the shared prices, as in `solve`.
    time_limit
        Seconds for finding the strategy, and again after each "don't know". If they run out first,
        a simpler one answers.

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
    is_greedy = choose(StrategyName, strategy, "strategy") is StrategyName.GREEDY
    subject: Problem | Key | None = None
    if isinstance(problem, Tree) or is_tree_file(problem):
        has_prices = costs is not None and len(costs) > 0
        if tree is not None or task or extended or has_prices or before or setup:
            raise InputError("a tree alone is followed as it is; give its problem first")
        chosen = _from_tree(guide := _loaded(problem))
        features = guide.features
    elif isinstance(problem, Result):
        if tree is not None or before or setup:
            raise InputError("a result is followed as it is; give tree, before or setup a problem")
        subject, chosen = problem.problem, _from_result(problem)
        features, is_greedy = subject.features, False
        minimize = [each.cost for each in problem.bounds if not each.cost.counts_errors] or minimize
    else:
        subject = as_problem_or_key(problem, task, costs, extended, before, setup)
        if measure is not None and not (is_greedy and isinstance(subject, RuleSystem) and not tree):
            raise InputError("a measure is for the greedy strategy on a rule system")
        if tree is not None:
            chosen = _from_tree(guide := _loaded(tree))
            subject = _matched(subject, guide)
        elif is_greedy and isinstance(subject, RuleSystem):
            chosen = _from_algorithm_u(subject, measure, Deadline(time_limit))
        else:
            chosen = _from_result(_solved(subject, minimize, time_limit, is_greedy=is_greedy))
        features = subject.features

    def replan(plans: Sequence[Plan], replies: Replies) -> Plan:
        if subject is None:
            return Guessing.of(chosen.strategy, features)
        from exactree.api.detours import Detours

        seconds = min(Deadline(time_limit).limit, GREEDY_DETOUR_SECONDS if is_greedy else inf)
        solve = partial(_solved, minimize=minimize, time_limit=seconds)
        return Detours(subject, chosen.strategy, solve)(plans, replies)

    interview = Interview(features, as_lookup(input, [f.name for f in features]), replan)
    possible = interview.possible(Following(chosen.strategy))
    return AskResult(
        answer=possible[0] if len(possible) == 1 else possible,
        possible=possible,
        values=interview.replies,
        status=Status.FEASIBLE if None in interview.replies.values() else chosen.status,
        problem=subject,
        timing=chosen.timing,
    )


def _loaded(tree: TreeLike) -> Tree:
    if isinstance(tree, Tree):
        return tree
    from exactree.api.tree import as_tree

    return as_tree(tree)


def _from_tree(tree: Tree) -> _Chosen:
    return _Chosen(tree, Status.FEASIBLE, Timing(Stop.FINISHED, 0.0, 0.0))


def _matched(problem: Problem | Key, tree: Tree) -> Problem | Key:
    """The problem with the prices and the order that the tree was made for, unless it has any."""
    names = {feature.name for feature in problem.features}
    for feature in tree.features:
        if feature.name not in names:
            raise unknown("feature for the tree's question on", feature.name, names)
    if all(feature.price == 1 for feature in problem.features):
        problem = problem.priced({feature.name: feature.price for feature in tree.features})
    return problem if problem.preparations else problem.prepared(Preparations.of(tree.features))


def _solved(
    problem: Problem | Key,
    minimize: CostNames,
    time_limit: float | None,
    *,
    is_greedy: bool = False,
) -> Result:
    from exactree.api.solve import solve

    if any(cost.counts_errors for cost in costs_named(minimize)):
        raise InputError("ask finds the right answer; for a tree with errors, use solve")
    engine = "greedy" if is_greedy else "auto"
    result = solve(problem, minimize, engine=engine, time_limit=time_limit)
    return replace(result, strategy=_from_result(result).strategy)


def _from_result(result: Result) -> _Chosen:
    if result.stopped is Stop.INTERRUPTED:
        raise KeyboardInterrupt
    if result.status is Status.INFEASIBLE:
        raise InputError("there is no strategy to follow: no tree is within the caps")
    strategy, problem = result.strategy, result.problem
    if strategy is None and isinstance(problem, Key):
        strategy = _from_result(_solved(problem, "depth", None, is_greedy=True)).strategy
    elif strategy is None:
        assert not isinstance(problem, Key)
        strategy = instant_path(problem)
    return _Chosen(strategy, result.status, result.timing)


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
    return _Chosen(path, Status.FEASIBLE, deadline.timing(finished=is_finished))
