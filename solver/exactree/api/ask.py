"""`ask`: one input's answer, reading no more of the input than a strategy needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from exactree.api.results import Result, Status
from exactree.engines.greedy.algorithm_u import Kind, greedy_path
from exactree.engines.greedy.measures import Measure
from exactree.engines.greedy.paths import RowPath
from exactree.io.inputs import as_lookup, as_value
from exactree.io.problems import as_problem
from exactree.io.rules.rule_files import rule_text
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.errors import InputError, choose
from exactree_models.features import Feature
from exactree_models.listing import list_table
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AllRules, FamilyTask
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Answer, answer_text, answer_to_json, printable

# γ_W's tallies take longer to set up than a path takes, so a system keeps them while it lives.
_greedy_paths: "WeakKeyDictionary[RuleSystem, Strategy]" = WeakKeyDictionary()


class Way(StrEnum):
    GREEDY = "greedy"
    OPTIMAL = "optimal"


class _Guide(NamedTuple):
    strategy: Strategy
    features: Sequence[Feature]
    problem: Problem | None = None
    status: Status = Status.FEASIBLE
    stopped: Stop = Stop.FINISHED
    seconds: float = 0.0
    loading_seconds: float = 0.0


@dataclass(frozen=True)
class Reply:
    answer: Answer
    #: Each feature that was read, in order, with its value.
    values: Mapping[str, str]
    #: `optimal` if the strategy that was followed is proved best.
    status: Status
    stopped: Stop
    #: The time that it took to find the strategy.
    seconds: float
    loading_seconds: float
    problem: Problem | None = field(repr=False)

    @property
    def asked(self) -> list[str]:
        return list(self.values)

    def to_json(self) -> dict[str, object]:
        return {
            "answer": answer_to_json(self.answer),
            "asked": self.asked,
            "values": dict(self.values),
            "status": self.status.value,
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "problem": None if self.problem is None else self.problem.describe(),
        }

    def __str__(self) -> str:
        read = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        lines = [f"asked: {read or 'nothing'}", f"answer: {answer_text(self.answer)}"]
        system = self.problem
        if isinstance(system, RuleSystem) and isinstance(system.task, AllRules):
            rules = dict(zip(system.names, system.rules, strict=True))
            for name in self.answer if isinstance(self.answer, tuple) else ():
                lines.append(f"  {'' if rules[name].name else f'{name}: '}{rule_text(rules[name])}")
        if self.stopped is not Stop.FINISHED:
            lines.append(f"the strategy is not proved best; stopped: {self.stopped}")
        return "\n".join(map(printable, lines))


def ask(
    problem: Any,
    input: Callable[[str], object] | Mapping[str, object] | Sequence[object],
    *,
    strategy: str = "greedy",
    minimize: str | Sequence[str] = "depth",
    measure: Measure | str | None = None,
    task: Any = None,
    costs: Mapping[str, object] | None = None,
    time_limit: float | None = None,
) -> Reply:
    """The answer for one input, and the features that it took.

    `input` is a function from a feature's name to its value, which is called once for each feature
    needed and for no other. A mapping or a row will do as well. The "greedy" strategy is algorithm
    U, with `measure`. The "optimal" one solves for `minimize` first, within the time limit. To ask
    about many inputs, give the result of `solve`, or a tree, in the problem's place.
    """
    if isinstance(problem, Tree):
        guide = _Guide(problem, problem.features)
    elif isinstance(problem, Result):
        guide = _guide_of(problem)
    else:
        problem, way = as_problem(problem, task, costs), choose(Way, strategy, "strategy")
        if way is Way.GREEDY and isinstance(problem, RuleSystem):
            guide = _greedy_guide(problem, measure, time_limit)
        elif measure is not None:
            raise InputError("a measure is for the greedy strategy on a rule system")
        else:
            from exactree.api.solve import solve

            engine = "greedy" if way is Way.GREEDY else "auto"
            guide = _guide_of(solve(problem, minimize, engine=engine, time_limit=time_limit))
    features = {feature.name: feature for feature in guide.features}
    source, values = as_lookup(input, list(features)), dict[str, str]()

    def read(name: str) -> str:
        values[name] = as_value(features[name], source(name))
        return values[name]

    return Reply(guide.strategy.walk(read), values, *guide[3:], guide.problem)


def _guide_of(result: Result) -> _Guide:
    if result.stopped is Stop.INTERRUPTED:
        raise KeyboardInterrupt
    if result.status is Status.INFEASIBLE:
        raise InputError("there is no strategy to follow: no tree is within the caps")
    problem = result.problem
    strategy = _path_at_once(problem) if result.strategy is None else result.strategy
    facts = result.status, result.stopped, result.seconds, result.loading_seconds
    return _Guide(strategy, problem.features, problem, *facts)


def _path_at_once(problem: Problem) -> Strategy:
    """For when time ran out before there was a strategy. One path needs no tree or expansion."""
    if not isinstance(problem, RuleSystem):
        return RowPath(list_table(problem))
    measure = None if isinstance(problem.task, FamilyTask) else Kind.HEURISTIC
    return greedy_path(problem, measure, Deadline())


def _greedy_guide(system: RuleSystem, measure: Measure | str | None, limit: float | None) -> _Guide:
    deadline = Deadline(limit)
    found = [_greedy_paths[system]] if measure is None and system in _greedy_paths else []
    if not found:
        # The path holds a copy, or the cache's own entry would keep the system alive.
        twin = system.with_task(system.task)
        deadline.run(lambda: found.append(greedy_path(twin, measure, deadline)))
    if deadline.reason is Stop.INTERRUPTED:
        raise KeyboardInterrupt
    path, stopped = (found[0], Stop.FINISHED) if found else (_path_at_once(system), deadline.reason)
    if measure is None and stopped is Stop.FINISHED:
        _greedy_paths[system] = path
    clock = deadline.seconds, deadline.loading_seconds
    return _Guide(path, system.features, system, Status.FEASIBLE, stopped, *clock)
