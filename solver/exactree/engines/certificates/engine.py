"""The engine `search` for the least depth of a nondeterministic tree."""

from exactree.engines.certificates import cover as covering
from exactree.engines.hitting_set.methods import by_search
from exactree.engines.sat.backends import Backend
from exactree.runtime.budget import within_memory
from exactree.runtime.run import Run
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
        from exactree.engines.certificates import cegar as blocking
        from exactree.engines.sat.pysat_engine import SOLVERS
    with within_memory(run.deadline):
        backend = Backend(SOLVERS, run.deadline, run.settings)
        blocking.least_depth(subject, run, backend, by_search(run.deadline))
