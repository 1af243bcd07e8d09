"""`algorithm_u`: the whole tree of the greedy algorithm U for a rule system."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from exactree.checker.trees import checker_for
from exactree.engines.greedy.measures import Measure
from exactree.io.problems import as_problem
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run
from exactree_models.costs import Goal
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem
from exactree_models.tree import Strategy, Tree

if TYPE_CHECKING:
    from exactree.api import tree as trees
from exactree.engines.greedy.algorithm_u import Greedy, measure_kind, run_u


@dataclass(frozen=True)
class GreedyResult:
    """U's tree, if it is small enough to store, and the facts that its guarantee is made of."""

    depth: int | None
    measure: str
    initial: float | None
    family_size: int | None
    has_bound: bool
    why_not: str | None
    stopped: Stop
    seconds: float
    loading_seconds: float
    problem: RuleSystem = field(repr=False)
    strategy: Strategy | None = field(repr=False)

    @property
    def tree(self) -> "trees.Tree | None":
        from exactree.api import tree as trees

        return trees.Tree.of(self.strategy) if isinstance(self.strategy, Tree) else None

    def to_json(self) -> dict[str, object]:
        facts = {name: value for name, value in vars(self).items() if name != "strategy"}
        return {
            **facts,
            "problem": self.problem.describe(),
            "tree": self.tree and self.tree.to_json(),
        }

    def __str__(self) -> str:
        depth = "unknown" if self.depth is None else self.depth
        bound = (
            f"no bound: {self.why_not}" if self.why_not else f"at most h^a·ln {self.initial} + 1"
        )
        return (
            f"{problem_text(self.problem.describe())}\ndepth {depth} with {self.measure} ({bound})"
        )


def algorithm_u(
    problem: Any,
    measure: Measure | str | None = None,
    *,
    task: Any = None,
    time_limit: float | None = None,
) -> GreedyResult:
    """The whole tree of algorithm U for a rule system. `ask` follows one path of it.

    `measure` is "gamma-w", "pairs", "heuristic", or a function from {feature: value} to a whole
    number. By default it is the first of the three that the system's task and size allow.
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem):
        raise InputError("algorithm U is for rule systems; for a table use the engine greedy")
    deadline = Deadline(time_limit)
    work = Run(Goal(), checker_for(system), deadline)
    found = [Greedy(None, measure_kind(system, measure), why_not="the run was stopped")]
    deadline.run(lambda: found.append(run_u(system, work, measure)))
    depth, kind, initial, family_size, why_not = found[-1]
    facts = depth, kind.value, initial, family_size, why_not is None, why_not
    clock = deadline.reason, deadline.seconds, deadline.loading_seconds
    return GreedyResult(*facts, *clock, system, work.best.strategy if work.best else None)
