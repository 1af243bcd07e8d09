"""`pareto`: the trees that no other tree beats on both of two costs."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactree.api.goals import require_weights
from exactree.api.pareto_front import ParetoFront
from exactree.api.precision import within_precision
from exactree.api.results import Status
from exactree.fronts.plots import require_plot_path
from exactree.io.files import Location
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.costs import Cost, costs_named
from exactree_models.errors import InputError
from exactree_models.limits import DEFAULT_MEMORY_MB


def pareto(
    problem: Any,
    axes: str | Sequence[str] = "nodes,average-depth",
    *,
    task: Any = None,
    costs: Mapping[str, object] | None = None,
    plot: Location | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> ParetoFront:
    """The Pareto front of two costs, with a checked tree for each point.

    >>> from exactree import Table
    >>> front = pareto(Table([[0, 0], [0, 1], [1, 1]], "abc"), "nodes,depth")
    >>> front.status.value, [point.values for point in front.points]
    ('optimal', [(5, 2)])
    """
    problem, two_costs = as_problem(problem, task, costs), _two_costs(axes)
    require_weights(problem, two_costs)
    for cost in two_costs:
        problem = within_precision(problem, [cost])
    if plot is not None:
        require_plot_path(plot)
    deadline = Deadline(time_limit)
    with deadline.loading():
        from exactree.api.pareto_search import FrontSearch
    search = FrontSearch(problem, two_costs, deadline, Settings(memory=memory))
    deadline.run(search.run)
    is_exact, points = search.is_exact, search.points
    front = ParetoFront(
        Status.OPTIMAL if is_exact else Status.FEASIBLE if points else Status.UNKNOWN,
        two_costs,
        points,
        Stop.FINISHED if is_exact else deadline.reason,
        deadline.seconds,
        deadline.loading_seconds,
        problem.describe(),
    )
    if plot is not None:
        front.plot(plot)
    return front


def _two_costs(axes: str | Sequence[str]) -> tuple[Cost, Cost]:
    costs = costs_named(axes)
    if len(costs) != 2 or costs[0] is costs[1]:
        raise InputError("the axes must be two different costs, such as nodes,average-depth")
    return costs[0], costs[1]
