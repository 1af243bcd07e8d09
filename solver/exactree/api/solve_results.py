"""What `solve` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from exactree.api.results import (
    SHOWN_LINES,
    BaseResult,
    Bounds,
    Staged,
    Status,
    certification,
    users_tree,
)
from exactree.io.summary import problem_text
from exactree_models import tree as model
from exactree_models.costs import Cost, Goal
from exactree_models.errors import choose
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.side_constraints import ConstrainedGoal
from exactree_models.table import Table
from exactree_models.values import (
    Answer,
    Exact,
    answer_text,
    exact_text,
    printable,
)
from exactree_models.verdict import Verdict

if TYPE_CHECKING:
    from exactree.api.tree import Tree

SHOWN_PAIRS = 20


@dataclass(frozen=True, kw_only=True)
class Result(Staged, BaseResult):
    """What `solve` returns: the best tree found, and what is proved about it.

    Attributes
    ----------
    status
        "optimal" if no tree is better, "feasible" for a right tree that is not proved the best,
        "infeasible" if no tree is within the caps, and otherwise "unknown".
    value
        The best tree's value of the first cost, or None if there is no tree.
    lower_bound
        What no tree can beat in the first cost. None if no tree is within the caps.
    tree
        The best tree, or None if there is none or it is too large to store.
    depth
        The most questions on a path of the tree.
    nodes
        The tree's questions and leaves together.
    leaves
        The tree's leaves.
    errors
        The weight of the rows whose decision is not their leaf's answer.
    total_path_length
        The questions that all inputs take together, each input counted by its weight.
    bounds
        The `cost`, `lower_bound` and `value` of each cost that was minimized.
    engine
        The engine that did the work.
    goal
        The first cost, the caps and the kind of tree that were asked for.
    problem
        The problem that was solved.
    strategy
        The tree, or a rule for walking one that is too large to store. `ask` takes either.
    verdict
        What the independent check of the tree found.
    proof
        The folder that holds the proof, if one was asked for and made.
    no_proof
        Why a proof that was asked for is not there.
    certified
        Whether the checker has accepted a proof of the lower bounds, which `certify` asks for.
    uncertified
        Why bounds that were to be certified are not.
    class_names
        Each class that was given a name, with that name.
    count
        How many optimal trees there are. None if that was not asked for, or was cut short.
    count_lower_bound
        How many there are at least.
    margin
        How far above the optimum a counted tree may be.
    trees
        A list for `sample`, and an iterator for `all`. If the count was cut short, the list is
        empty and the iterator has only some of the trees.
    always_asked
        The features that every counted tree asks.
    never_asked
        The features that no counted tree asks.
    totally_optimal
        Whether one tree is best for each of several minimized costs alone. It comes with `count`.
    indistinguishable
        For a key, the pairs of decisions that share an input, where no tree tells them apart.

    Examples
    --------
    >>> import exactree
    >>> result = exactree.solve(exactree.Table([[0, 0], [0, 1], [1, 1]], "abc"), "nodes")
    >>> print(result.status, result.value, result.lower_bound, result.cost("average-depth"))
    optimal 5 5 5/3
    >>> result.tree.predict([[1, 1]])
    ['c']
    """

    json_keys = (
        "status",
        "engine",
        "proof",
        "no_proof",
        "certified",
        "uncertified",
        "problem",
        "tree",
    )

    status: Status
    bounds: tuple[Bounds, ...]
    engine: str
    goal: Goal = field(repr=False)
    problem: Problem | Key = field(repr=False)
    strategy: model.Strategy | None = field(repr=False)
    verdict: Verdict | None = field(repr=False)
    proof: str | None = None
    no_proof: str | None = None
    certified: bool = False
    uncertified: str | None = None
    class_names: model.ShownNames = field(default=(), repr=False)
    count: int | None = field(default=None, repr=False)
    count_lower_bound: int | None = field(default=None, repr=False)
    margin: Exact | None = field(default=None, repr=False)
    trees: "list[Tree] | Iterator[Tree] | None" = field(default=None, repr=False)
    always_asked: tuple[str, ...] | None = field(default=None, repr=False)
    never_asked: tuple[str, ...] | None = field(default=None, repr=False)
    totally_optimal: bool | None = field(default=None, repr=False)
    indistinguishable: tuple[tuple[Answer, Answer], ...] | None = field(default=None, repr=False)

    @cached_property
    def tree(self) -> "Tree | None":
        return users_tree(self.strategy, self.class_names)

    def cost(self, name: str) -> Exact | None:
        """Any cost of the tree, as the checker recomputed it."""
        cost = choose(Cost, name, "cost")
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
    def errors(self) -> Exact | None:
        return self.verdict.costs.get(Cost.ERRORS, 0) if self.verdict else None

    @property
    def total_path_length(self) -> Exact | None:
        return self.verdict.total_path_length if self.verdict else None

    def _more_json(self) -> dict[str, object]:
        fields = self._bounds_json()
        if self.count_lower_bound is not None:
            from exactree.api.set_reports import set_to_json

            fields |= set_to_json(self)
        if self.indistinguishable is not None:
            fields["indistinguishable"] = self.indistinguishable
        return {
            **fields,
            "stages": self.bounds,
            "check": self.verdict.check if self.verdict else None,
            **(self.verdict or Verdict(False, "")).costs_to_json(),
        }

    def __str__(self) -> str:
        from exactree.io.trees.text import tree_text

        tree = [tree_text(self.tree, SHOWN_LINES), ""] if self.tree else []
        if isinstance(self.trees, list) and self.trees:
            from exactree.api.set_reports import numbered_text

            tree = [numbered_text(at, each, SHOWN_LINES) for at, each in enumerate(self.trees, 1)]
        return "\n".join([problem_text(self.problem.describe()), "", *tree, *self._conclusion()])

    def _advice(self) -> list[str]:
        """For a table that no tree within the caps fits."""
        goal = self.goal
        is_perfect = not goal.allows_errors or goal.caps.get(Cost.ERRORS) == 0
        if goal.is_ordinary and is_perfect and isinstance(self.problem, Table):
            return ["--minimize errors finds the tree within the caps that makes the fewest errors"]
        return []

    def _conclusion(self) -> list[str]:
        if self.status is Status.INFEASIBLE:
            lines = [f"infeasible: no tree has {demands_text(self.goal)}", *self._advice()]
        else:
            lines = [f"{self.status}: {self._bounds_text()}"]
        if self.verdict:
            shown = (Cost.DEPTH, Cost.NODES, Cost.LEAVES, Cost.AVERAGE_DEPTH, Cost.ERRORS)
            costs = self.verdict.costs
            sizes = ", ".join(
                f"{cost} {exact_text(costs[cost])}" for cost in shown if cost in costs
            )
            lines.append(f"tree: {sizes}" if self.tree else f"strategy: at most {sizes}")
        if self.count_lower_bound is not None:
            from exactree.api.set_reports import set_lines

            lines += set_lines(self)
        if pairs := self.indistinguishable:
            named = [" and ".join(map(answer_text, pair)) for pair in pairs[:SHOWN_PAIRS]]
            more = [f"{len(pairs) - len(named):,} more pairs"] * (len(pairs) > len(named))
            lines.append(printable(f"cannot always be told apart: {'; '.join(named + more)}"))
        lines += certification(self.certified, self.uncertified)
        if self.proof or self.no_proof:
            lines.append(f"proof: in {self.proof}" if self.proof else f"no proof: {self.no_proof}")
        check = f", check: {self.verdict.check}" if self.verdict else ""
        return [*lines, f"engine: {self.engine}, {self.seconds:.3f} s{check}{self._why_stopped}"]


def demands_text(goal: Goal) -> str:
    """What a tree must have, as in "depth at most 2 and 5 rows in each leaf"."""
    rules = goal.leaf_rules
    demands = [f"{cost} at most {exact_text(cap)}" for cost, cap in goal.caps.items()]
    if rules.least_rows > 1:
        demands.append(f"{rules.least_rows} rows in each leaf")
    if rules.uncertainty:
        demands.append(f"leaves with at most {float(rules.alpha):g} of the table's uncertainty")
    if isinstance(goal, ConstrainedGoal):
        demands.append(goal.demand)
    return " and ".join(demands)
