"""`pareto`: the trees that no other tree beats on both of two costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from textwrap import dedent

from exactree.api.goals import final_tree, goal_of, new_run, require_every_question, require_weights
from exactree.api.keys import is_unlisted, key_run, search_front
from exactree.api.precision import within_precision
from exactree.api.preparations import require_preparable
from exactree.api.results import BaseResult, Status, users_tree
from exactree.api.routing import Router
from exactree.api.splits import with_splits
from exactree.api.tolerance import Tolerance
from exactree.api.tree import Tree
from exactree.engines.front_points import FrontPoints
from exactree.fronts.plots import plot_front, require_plot_path
from exactree.fronts.staircase import Staircase
from exactree.io.arguments import (
    Amount,
    ClassWeights,
    CostNames,
    Precedences,
    PriceList,
    ProblemLike,
    SetupList,
)
from exactree.io.files import Location
from exactree.io.problems import as_problem_or_key, expanded
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models import tree as model
from exactree_models.classes import ClassNames, names_for
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, costs_named
from exactree_models.declared_orders import in_declared_order
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand
from exactree_models.keys import Key
from exactree_models.limits import DEFAULT_MEMORY_MB, MAX_EXPANSION, require_at_most
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike
from exactree_models.values import Exact
from exactree_models.verdict import Verdict

LEAST_DECIMALS = 4
MOST_DECIMALS = 15


def pareto(
    problem: ProblemLike,
    axes: CostNames = "nodes,average-depth",
    *,
    task: TaskLike | None = None,
    splits: str = "multiway",
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    max_errors: Amount | None = None,
    min_leaf: int = 1,
    class_weights: ClassWeights | None = None,
    uncertainty: str | None = None,
    alpha: Amount | None = None,
    costs: PriceList | None = None,
    before: Precedences | None = None,
    setup: SetupList | None = None,
    plot: Location | None = None,
    class_names: ClassNames | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
) -> "ParetoFront":
    """The Pareto front of two costs, with a checked tree for each point.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that `read` makes one of.
    axes
        Two different costs of those that `solve` minimizes, as "a,b" or as a list.
    task
        What the trees answer about a rule system, as in `solve`.
    splits
        "multiway" or "binary", as in `solve`.
    max_depth, max_nodes, max_leaves, max_errors
        Only trees within these caps count, as in `solve`.
    min_leaf, class_weights, uncertainty, alpha
        As in `solve`.
    costs
        The price of each feature, by name. The others cost 1.
    before, setup
        The order of questions and the shared prices, as in `solve`.
    plot
        A .svg, .png or .pdf file that gets a picture of the front.
    class_names
        What text and pictures call a table's classes, as in `solve`.
    time_limit
        In seconds. By default there is none.
    workers
        How many threads the search may use.
    seed
        For the engines' random choices.
    memory
        The most that an engine may allocate, in MB.

    Returns
    -------
    ParetoFront
        The points, and a `status` that says whether they are proved to be the whole front.

    Examples
    --------
    >>> import exactree
    >>> table = exactree.Table([[0, 0], [0, 1], [1, 1]], "abc")
    >>> front = exactree.pareto(table, "nodes,depth")
    >>> front.status.value, [point.values for point in front.points]
    ('optimal', [(5, 2)])
    """
    given = as_problem_or_key(problem, task, costs, before=before, setup=setup)
    two_costs = _two_costs(axes)
    goal = goal_of(two_costs[0], max_depth=max_depth, max_nodes=max_nodes, max_leaves=max_leaves)
    tolerance = Tolerance(max_errors, None, min_leaf, class_weights, uncertainty, alpha)
    if plot is not None:
        require_plot_path(plot)
    subject: Problem | Key
    if isinstance(given, Key) and is_unlisted(goal, two_costs, tolerance, splits):
        subject, shown = given, names_for(given, class_names)
    else:
        subject, goal = tolerance.applied(expanded(given), goal, two_costs)
        require_weights(subject, two_costs)
        for cost in two_costs:
            subject = within_precision(subject, [cost])
        shown = names_for(subject, class_names)
        goal = with_splits(subject, goal, splits, two_costs)
        require_every_question(subject, goal, two_costs)
        require_preparable(subject, goal, two_costs, {})
    front = _front(subject, goal, two_costs, Deadline(time_limit), Settings(workers, seed, memory))
    if plot is not None:
        front.plot(plot)
    points = (
        replace(point, strategy=in_declared_order(point.strategy, given), class_names=shown)
        for point in front.points
    )
    return replace(front, points=tuple(points))


def _two_costs(axes: CostNames) -> tuple[Cost, Cost]:
    costs = costs_named(axes)
    if len(costs) != 2 or costs[0] is costs[1]:
        raise InputError("the axes must be two different costs, such as nodes,average-depth")
    return costs[0], costs[1]


def _front(
    problem: Problem | Key,
    goal: Goal,
    axes: tuple[Cost, Cost],
    deadline: Deadline,
    settings: Settings,
) -> "ParetoFront":
    if isinstance(problem, RuleSystem) and not can_expand(problem) and Cost.DEPTH not in axes:
        advice = "for a system this large, take depth as an axis"
        require_at_most(problem.input_count, MAX_EXPANSION, "inputs", advice)
    front = FrontPoints(axes, goal)
    if isinstance(problem, Key):
        run = key_run(problem, goal, deadline, settings)
        deadline.run(partial(search_front, problem, front, run))
    else:
        run = new_run(problem, goal, deadline, settings)
        deadline.run(partial(_search, problem, front, run))
    is_exact = front.is_exact  # Read first, since stopped work may still add points.
    found, front = front.trees.values(), FrontPoints(axes, goal)
    for checked in found:
        front.add(checked if isinstance(problem, Key) else final_tree(problem, run, axes, checked))
    points = tuple(Point(values, *checked) for values, checked in sorted(front.trees.items()))
    if is_exact:
        status = Status.OPTIMAL if points else Status.INFEASIBLE
    else:
        status = Status.FEASIBLE if points else Status.UNKNOWN
    timing = deadline.timing(finished=is_exact)
    return ParetoFront(status=status, axes=axes, points=points, problem=problem, timing=timing)


def _search(problem: Problem, front: FrontPoints, run: Run) -> None:
    deadline, router = run.deadline, Router(problem, run.deadline, run.goal.splits)
    is_of_errors = Cost.ERRORS in front.axes and any(axis in SHAPE_COSTS for axis in front.axes)
    if is_of_errors and not problem.preparations.prerequisites:
        with deadline.loading():
            from exactree.api.error_fronts import ErrorFrontSearch
        if ErrorFrontSearch(front, router, run).search():
            return

    def pursue(run: Run) -> None:
        Router(problem, run.deadline, run.goal.splits).pursue(run)

    with deadline.loading():
        from exactree.engines.pareto import FrontSearch
    is_listable = not isinstance(problem, RuleSystem) or can_expand(problem)
    FrontSearch(problem, front, run, pursue).search(router.listing if is_listable else None)


@dataclass(frozen=True)
class Point:
    """A checked tree of a front."""

    #: Its costs on the two axes.
    values: tuple[Exact, Exact]
    #: The tree, or a rule for walking one that is too large to store.
    strategy: model.Strategy = field(repr=False)
    #: What the checker found.
    verdict: Verdict = field(repr=False)
    #: Each class that was given a name, with that name.
    class_names: model.ShownNames = field(default=(), repr=False)

    @cached_property
    def tree(self) -> Tree | None:
        """None for a rule system's tree that is too large to store."""
        return users_tree(self.strategy, self.class_names)

    @property
    def costs(self) -> Mapping[Cost, Exact]:
        """Every cost of the tree, as the checker recomputed it."""
        return self.verdict.costs

    @property
    def total_path_length(self) -> Exact | None:
        """The sum of the inputs' depths, each times its weight."""
        return self.verdict.total_path_length


@dataclass(frozen=True, kw_only=True)
class ParetoFront(BaseResult):
    """What `pareto` returns: the trees that no other tree beats on both of two costs."""

    json_keys = ("status", "axes", "problem")

    #: With "optimal" the points are the whole front. Otherwise it was cut short: each point is
    #: still a valid tree, but points may be missing and other trees may beat them. With
    #: "infeasible" no tree is within the caps.
    status: Status
    #: The two costs.
    axes: tuple[Cost, Cost]
    #: By rising first axis.
    points: tuple[Point, ...]
    #: The table or the rule system.
    problem: Problem | Key = field(repr=False)

    @property
    def F(self) -> Staircase:
        """F(n) is the least on the second axis among the trees with at most n on the first."""
        return Staircase(tuple(point.values for point in self.points))

    @property
    def G(self) -> Staircase:
        """G(m) is the least on the first axis among the trees with at most m on the second."""
        return self.F.inverse()

    def point(self, number: int) -> Point:
        """The point with this number in the printed table, which counts from 1."""
        if not 1 <= number <= len(self.points):
            raise InputError(f"there is no point {number}; the front has {len(self.points)}")
        return self.points[number - 1]

    @property
    def headline(self) -> str:
        """How many points there are, and whether they are the whole front."""
        count = f"{len(self.points)} point{'' if len(self.points) == 1 else 's'}"
        if self.status is Status.OPTIMAL:
            return f"the exact front, {count}"
        if self.status is Status.INFEASIBLE:
            return "no tree is within the caps"
        return f"cut short ({self.stopped}), {count}, not proved to be the front"

    def plot(self, path: Location) -> None:
        """Draws the front as SVG, PNG or PDF, by the path's suffix."""
        plot_front(self.F, self.axes, self.headline.capitalize(), path)

    def _more_json(self) -> dict[str, object]:
        return {"points": [point.verdict.costs_to_json() for point in self.points]}

    def __str__(self) -> str:
        from tabulate import tabulate

        columns: dict[str, list[Exact]] = {"point": list(range(1, len(self.points) + 1))}
        for index, axis in enumerate(self.axes):
            columns[axis] = [point.values[index] for point in self.points]
        if Cost.AVERAGE_DEPTH in self.axes:
            columns["total path length"] = [point.total_path_length or 0 for point in self.points]
        cells = {name: _column(values) for name, values in columns.items()}
        table = tabulate(cells, "keys", "plain", stralign="right", disable_numparse=True)
        conclusion = f"{self.status}: {self.headline}"
        return "\n\n".join([problem_text(self.problem.describe()), dedent(table), conclusion])


def _column(values: list[Exact]) -> list[str]:
    """Whole numbers as they are, and others with as many decimals as tell them apart."""
    if all(value.denominator == 1 for value in values):
        return list(map(str, values))
    for decimals in range(LEAST_DECIMALS, MOST_DECIMALS):
        shown = [f"{float(value):.{decimals}f}" for value in values]
        if len(set(shown)) == len(set(values)):
            return shown
    return list(map(str, values))
