"""What the engines `sat` and `cpsat` take on, and which model gets it."""

from exactree.engines import deterministic
from exactree.engines.turns import Solvers, Workshop
from exactree.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.listing import Listing


def supports(subject: Listing, goal: Goal) -> bool:
    shapes = {Cost.DEPTH, Cost.NODES, Cost.LEAVES}
    return goal.queries is Queries.ATTRIBUTES and goal.costs <= shapes and goal.kind is TreeKind.DDT


def run_with(solvers: Solvers, subject: Listing, run: Run) -> None:
    deterministic.run_on(subject, run, Workshop(solvers, run.deadline, run.settings))
