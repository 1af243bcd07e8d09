"""What the engines `sat` and `cpsat` take on, and which model gets it."""

from exactree.engines.sat import deterministic
from exactree.engines.sat.backends import Backend, Solvers
from exactree.runtime.budget import within_memory
from exactree.runtime.run import Run
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, TreeKind
from exactree_models.encodings.answers import can_encode
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem


def supports(subject: Listing | RuleSystem, goal: Goal) -> bool:
    if goal.queries is not Queries.ATTRIBUTES:
        return False
    if isinstance(subject, Listing):
        return goal.costs.issubset(SHAPE_COSTS)
    return goal.kind is TreeKind.NDT and goal.costs == {Cost.DEPTH} and can_encode(subject)


def run_with(solvers: Solvers, subject: Listing | RuleSystem, run: Run) -> None:
    backend = Backend(solvers, run.deadline, run.settings)
    with within_memory(run.deadline):
        if isinstance(subject, Listing) and run.goal.kind is TreeKind.DDT:
            deterministic.run_on(subject, run, backend)
            return
        with run.deadline.loading():
            from exactree.engines.certificates import cegar as blocking
            from exactree.engines.certificates import cover as covering
            from exactree.engines.certificates import smallest
            from exactree.engines.hitting_set import methods as hitting
        if isinstance(subject, RuleSystem):
            blocking.least_depth(subject, run, backend, hitting.by_solver(backend))
        elif run.goal.costs == {Cost.DEPTH}:
            covering.least_depth(subject, run, hitting.by_solver(backend))
        else:
            smallest.run_on(subject, run, backend)
