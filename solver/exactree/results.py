"""What `solve` returns, and what a proof amounts to."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from exactree.checker.verdict import Verdict
from exactree.deadline import Stop
from exactree.problems import Problem
from exactree.render.summary import exact_text, problem_text
from exactree_models import tree as model
from exactree_models.costs import Cost, Goal, costs_named
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.values import Exact, exact_to_json

if TYPE_CHECKING:
    from exactree.trees import Tree

SHOWN_LINES = 200


class Status(StrEnum):
    """What is proved. Why the run stopped is a separate matter."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"


class Bounds(NamedTuple):
    """Where a cost's optimum lies. `value` is that of the best tree, if there is one."""

    cost: Cost
    lower_bound: Exact | None
    value: Exact | None

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.cost} at least {exact_text(self.lower_bound)}"
        if self.value == self.lower_bound:
            return f"{self.cost} {exact_text(self.value)}"
        return f"{self.cost} {exact_text(self.value)} (at least {exact_text(self.lower_bound)})"


@dataclass(frozen=True)
class Result:
    status: Status
    #: One for each cost that was minimized.
    bounds: tuple[Bounds, ...]
    stopped: Stop
    engine: str
    #: From the problem in memory to the checked answer. Loading and compiling stand apart.
    seconds: float
    loading_seconds: float
    goal: Goal = field(repr=False)
    problem: Problem = field(repr=False)
    #: The tree, or a rule for walking one that is too large to store.
    strategy: model.Strategy | None = field(repr=False)
    verdict: Verdict | None = field(repr=False)
    #: If a proof was asked for: the folder that holds it, or why there is none.
    proof: str | None = None
    no_proof: str | None = None

    @property
    def value(self) -> Exact | None:
        return self.bounds[0].value

    @property
    def lower_bound(self) -> Exact | None:
        return self.bounds[0].lower_bound

    @cached_property
    def tree(self) -> "Tree | None":
        from exactree.trees import Tree

        return Tree.of(self.strategy) if isinstance(self.strategy, model.Tree) else None

    def cost(self, name: str) -> Exact | None:
        """Any cost of the tree, as the checker recomputed it."""
        [cost] = costs_named(name)
        return self.verdict.costs.get(cost) if self.verdict else None

    @property
    def depth(self) -> Exact | None:
        return self.cost(Cost.DEPTH)

    @property
    def nodes(self) -> Exact | None:
        return self.cost(Cost.NODES)

    @property
    def leaves(self) -> Exact | None:
        return self.cost(Cost.LEAVES)

    @property
    def total_path_length(self) -> Exact | None:
        return self.verdict.total_path_length if self.verdict else None

    def to_json(self) -> dict[str, object]:
        fields: dict[str, object] = {"status": self.status.value}
        for prefix, (_, lower_bound, value) in zip(("", "second_"), self.bounds, strict=False):
            fields |= exact_to_json(f"{prefix}value", value)
            fields |= exact_to_json(f"{prefix}lower_bound", lower_bound)
        tree = self.tree
        return {
            **fields,
            "minimize": ",".join(bounds.cost for bounds in self.bounds),
            "stopped": self.stopped.value,
            "engine": self.engine,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "check": self.verdict.check if self.verdict else None,
            **(self.verdict or Verdict(False, "")).costs_to_json(),
            "proof": self.proof,
            "no_proof": self.no_proof,
            "problem": self.problem.describe(),
            "tree": tree.to_json() if tree and len(tree.stored) <= MAX_STORED_NODES else None,
        }

    def __str__(self) -> str:
        from exactree.render.text import tree_text

        tree = [tree_text(self.tree, SHOWN_LINES), ""] if self.tree else []
        return "\n".join([problem_text(self.problem.describe()), "", *tree, *self._conclusion()])

    def _conclusion(self) -> list[str]:
        if self.status is Status.INFEASIBLE:
            caps = (f"{cost} at most {exact_text(cap)}" for cost, cap in self.goal.caps.items())
            lines = [f"infeasible: no tree has {' and '.join(caps)}"]
        else:
            lines = [f"{self.status}: {', then '.join(map(str, self.bounds))}"]
        if self.verdict:
            shown = (Cost.DEPTH, Cost.NODES, Cost.LEAVES, Cost.AVERAGE_DEPTH)
            costs = self.verdict.costs
            sizes = ", ".join(
                f"{cost} {exact_text(costs[cost])}" for cost in shown if cost in costs
            )
            lines.append(f"tree: {sizes}" if self.tree else f"strategy: at most {sizes}")
        if self.proof or self.no_proof:
            lines.append(f"proof: in {self.proof}" if self.proof else f"no proof: {self.no_proof}")
        check = f", check: {self.verdict.check}" if self.verdict else ""
        stopped = "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"
        return [*lines, f"engine: {self.engine}, {self.seconds:.3f} s{check}{stopped}"]
