"""The engine for any cost under any caps: the least point of the front of all those costs."""

from exactree.engines.subtables.fronts import Front, Scale
from exactree.engines.subtables.graph import Subtables
from exactree.runtime.budget import within_memory
from exactree.runtime.run import Run
from exactree_models.costs import Goal, Queries, TreeKind
from exactree_models.listing import Listing


def supports(problem: object, goal: Goal) -> bool:
    return (
        isinstance(problem, Listing)
        and goal.kind is TreeKind.DDT
        and goal.queries is Queries.ATTRIBUTES
    )


def run(listing: Listing, run: Run) -> None:
    goal = run.goal
    costs = [goal.cost, *sorted(goal.costs - {goal.cost})]
    caps = dict(goal.caps)
    if run.upper is not None:
        caps[goal.cost] = run.upper
    scale = Scale(listing, costs, caps)
    with within_memory(run.deadline):
        priced = any(cost.is_priced for cost in costs)
        subtables = Subtables(listing, run.deadline, run.settings.memory_bytes, priced=priced)
        for _ in subtables.rounds():
            _draw_bounds(Front(subtables, scale), run)
            if run.finished:
                return


def _draw_bounds(front: Front, run: Run) -> None:
    if not front.points:
        run.refute()
        return
    run.prove(front.points[0][0])
    if not run.finished and (tree := front.tree(0)):
        run.offer(tree)
