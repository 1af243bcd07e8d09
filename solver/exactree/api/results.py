"""What every result has, what `solve` returns, and what a proof amounts to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from enum import Enum, StrEnum
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from exactree.io.summary import problem_text
from exactree.runtime.deadline import Stop, Timing
from exactree_models import tree as model
from exactree_models.costs import Cost, Goal, costs_named
from exactree_models.keys import Key
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.problems import Problem
from exactree_models.side_constraints import ConstrainedGoal
from exactree_models.table import Table
from exactree_models.values import (
    Answer,
    Exact,
    answer_text,
    answer_to_json,
    exact_text,
    exact_to_json,
    printable,
)
from exactree_models.verdict import Verdict

if TYPE_CHECKING:
    from exactree.api.tree import Tree

SHOWN_LINES = 200
SHOWN_PAIRS = 20


class Status(StrEnum):
    """What is proved. Why the run stopped is a separate matter."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, value: object, lower_bound: object, *, infeasible: bool = False) -> "Status":
        """From the best checked value, or None if there is none, and the proved bound."""
        if value is None:
            return cls.INFEASIBLE if infeasible else cls.UNKNOWN
        return cls.OPTIMAL if value == lower_bound else cls.FEASIBLE

    @classmethod
    def of_stages(cls, stages: Sequence["Bounds"], *, has_tree: bool) -> "Status":
        """For costs in turn. A first bound of None says that no tree is within the caps."""
        values = [each.value for each in stages] if has_tree else None
        lower_bounds = [each.lower_bound for each in stages]
        return cls.of(values, lower_bounds, infeasible=lower_bounds[:1] == [None])

    @property
    def is_proved(self) -> bool:
        return self in (Status.OPTIMAL, Status.INFEASIBLE)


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


class Staged:
    """A result with `bounds` on costs that were minimized in turn. It may have none."""

    bounds: tuple[Bounds, ...]

    @property
    def value(self) -> Exact | None:
        return self.bounds[0].value if self.bounds else None

    @property
    def lower_bound(self) -> Exact | None:
        return self.bounds[0].lower_bound if self.bounds else None

    def _bounds_text(self) -> str:
        return ", then ".join(map(str, self.bounds))

    def _bounds_json(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        for prefix, (_, lower_bound, value) in zip(("", "second_"), self.bounds, strict=False):
            fields |= {f"{prefix}value": value, f"{prefix}lower_bound": lower_bound}
        return fields | {"minimize": ",".join(each.cost for each in self.bounds) or None}


@dataclass(frozen=True, kw_only=True)
class BaseResult:
    """What every public function's result has: why the run ended, its times, and its JSON."""

    #: The attributes that `to_json` gives, under their own names.
    json_keys: ClassVar[tuple[str, ...]] = ()

    timing: Timing

    @property
    def stopped(self) -> Stop:
        """Why the run ended. This says nothing about what was proved."""
        return self.timing.stopped

    @property
    def seconds(self) -> float:
        """From the problem in memory to the checked answer."""
        return self.timing.seconds

    @property
    def loading_seconds(self) -> float:
        """Spent on imports and on loading or compiling kernels, which `seconds` leaves out."""
        return self.timing.loading_seconds

    @property
    def _why_stopped(self) -> str:
        """The end of a summary line."""
        return "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"

    def to_json(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        named = {key: getattr(self, key) for key in self.json_keys}
        return as_json({**named, **self._more_json(), **self.timing._asdict()})

    def _more_json(self) -> Mapping[str, object]:
        """The keys that are no attributes, or that are not always there."""
        return {}


def certification(certified: bool, uncertified: str | None) -> list[str]:
    """What a report says about the certificate of its bound, if one was asked for."""
    if certified:
        return ["certified: the checker accepts the lower bound"]
    return [f"no certificate: {uncertified}"] if uncertified else []


def as_json(fields: Mapping[str, object]) -> dict[str, Any]:
    """Named values as JSON. A fraction is a number, with its exact text under `KEY_fraction`."""
    converted: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, Fraction):
            converted |= exact_to_json(key, value)
        else:
            converted[key] = _json_value(value)
    return converted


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


def _json_value(value: Any) -> object:
    if type(value) in (list, tuple):  # First, since a result may hold a million tuples of names.
        return [member if type(member) is str else _json_value(member) for member in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Problem | Key):
        return value.describe()
    if isinstance(value, model.Tree):
        from exactree.io.trees.documents import tree_to_json

        return tree_to_json(value) if len(value.stored) <= MAX_STORED_NODES else None
    if hasattr(value, "_asdict"):
        return as_json(value._asdict())
    if is_dataclass(value):
        return as_json(vars(value))
    if isinstance(value, Mapping):
        return as_json(value)
    return answer_to_json(value)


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
        from exactree.api.tree import Tree

        if not isinstance(self.strategy, model.Tree):
            return None
        return Tree.of(self.strategy, self.class_names)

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
