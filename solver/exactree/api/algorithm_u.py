"""`algorithm_u`: the whole tree of the greedy algorithm U for a rule system."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from exactree.api.results import BaseResult, users_tree
from exactree.checker.trees import checker_for
from exactree.engines.greedy.algorithm_u import GreedyFacts, measure_kind, run_u
from exactree.engines.greedy.measures import Measure
from exactree.io.arguments import ProblemLike
from exactree.io.problems import as_problem
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models import tree as model
from exactree_models.costs import Goal
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike

if TYPE_CHECKING:
    from exactree.api.tree import Tree


@dataclass(frozen=True, kw_only=True)
class GreedyResult(BaseResult):
    """What `algorithm_u` returns: U's tree, and the facts that its guarantee is made of.

    Attributes
    ----------
    depth
        Exactly the depth of U's tree, or None where that was not established.
    measure
        "gamma-w", "pairs", "heuristic" or "user".
    initial
        γ(∅), the measure before any question. The heuristic has none.
    family_size
        For "gamma-w", how many members of W can apply.
    why_not
        Why depth ≤ h^a·ln γ(∅) + 1 is not claimed, or None if it is.
    problem
        The rule system, with the task that was used.
    strategy
        The tree, or a rule for walking one that is too large to store.
    """

    json_keys = (
        "depth",
        "measure",
        "initial",
        "family_size",
        "has_bound",
        "why_not",
        "problem",
        "tree",
    )

    depth: int | None
    measure: str
    initial: float | None
    family_size: int | None
    why_not: str | None
    problem: RuleSystem = field(repr=False)
    strategy: model.Strategy | None = field(repr=False)

    @property
    def has_bound(self) -> bool:
        """Whether the depth is at most h^a·ln γ(∅) + 1 by the theorem."""
        return self.why_not is None

    @cached_property
    def tree(self) -> "Tree | None":
        """U's tree, if it is small enough to store."""
        return users_tree(self.strategy)

    def __str__(self) -> str:
        depth = "unknown" if self.depth is None else self.depth
        bound = (
            f"no bound: {self.why_not}" if self.why_not else f"at most h^a·ln {self.initial} + 1"
        )
        return (
            f"{problem_text(self.problem.describe())}\ndepth {depth} with {self.measure} ({bound})"
        )


def algorithm_u(
    problem: ProblemLike,
    measure: Measure | str | None = None,
    *,
    task: TaskLike | None = None,
    time_limit: float | None = None,
) -> GreedyResult:
    """Build the whole tree of the greedy algorithm U. `ask` follows one path of it.

    While the measure γ is above 0, U asks the question whose worst reply leaves the least γ.

    Parameters
    ----------
    problem
        A rule system, or its file.
    measure
        "gamma-w" counts the unmet conditions of the rules that may still apply. "pairs" counts the
        pairs of inputs left that have different answers. "heuristic" asks about a shortest rule.
        By default it is the first of these that the task and the system's size allow. A function
        from the {feature: value} known so far to a whole number is a measure too. If it needs two
        arguments, the first is the rule system.
    task
        What the answer is, in place of the system's own task.
    time_limit
        Seconds. A run that is stopped has no `depth`.

    Returns
    -------
    GreedyResult
        The `tree`, its `depth`, and whether it `has_bound`.

    Examples
    --------
    >>> import exactree
    >>> greedy = exactree.algorithm_u("instances/rules/s-3.rules")
    >>> greedy.measure, greedy.initial, greedy.depth, greedy.has_bound
    ('gamma-w', 24, 3, True)
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem):
        raise InputError("algorithm U is for rule systems; for a table use the engine greedy")
    deadline = Deadline(time_limit)
    run = Run(Goal(), checker_for(system), deadline)
    stopped = GreedyFacts(None, measure_kind(system, measure), why_not="the run was stopped")
    facts = deadline.run(lambda: run_u(system, run, measure)) or stopped
    return GreedyResult(
        depth=facts.depth,
        measure=facts.measure.value,
        initial=facts.initial,
        family_size=facts.family_size,
        why_not=facts.why_not,
        problem=system,
        strategy=run.best.strategy if run.best else None,
        timing=deadline.timing(),
    )
