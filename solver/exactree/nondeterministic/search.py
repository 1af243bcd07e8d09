"""The engine `search` for the least depth of a nondeterministic tree."""

from exactree.engines.turns import Workshop, within_memory
from exactree.nondeterministic import covering
from exactree.nondeterministic.hitting import by_search
from exactree.run import Run
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.encodings.answers import can_encode
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem


def supports(subject: Listing | RuleSystem, goal: Goal) -> bool:
    is_known = isinstance(subject, Listing) or can_encode(subject)
    return is_known and goal.kind is TreeKind.NDT and goal.costs == {Cost.DEPTH}


def run(subject: Listing | RuleSystem, run: Run) -> None:
    if isinstance(subject, Listing):
        covering.least_depth(subject, run, by_search(run.deadline))
        return
    with run.deadline.loading():
        from exactree.engines.sat import SOLVERS
        from exactree.nondeterministic import blocking
    with within_memory(run.deadline):
        shop = Workshop(SOLVERS, run.deadline, run.settings)
        blocking.least_depth(subject, run, shop, by_search(run.deadline))
