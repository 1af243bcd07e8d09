"""What the engines `sat` and `cpsat` take on, and which model gets it."""

from exactree.engines import deterministic
from exactree.engines.turns import Solvers, Workshop, within_memory
from exactree.run import Run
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
    shop = Workshop(solvers, run.deadline, run.settings)
    with within_memory(run.deadline):
        if isinstance(subject, Listing) and run.goal.kind is TreeKind.DDT:
            deterministic.run_on(subject, run, shop)
            return
        with run.deadline.loading():
            from exactree.nondeterministic import blocking, covering, hitting, smallest
        if isinstance(subject, RuleSystem):
            blocking.least_depth(subject, run, shop, hitting.by_solver(shop))
        elif run.goal.costs == {Cost.DEPTH}:
            covering.least_depth(subject, run, hitting.by_solver(shop))
        else:
            smallest.run_on(subject, run, shop)
