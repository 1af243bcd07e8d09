"""The exact engines for nondeterministic trees.

The least depth is the largest of the inputs' smallest certificates, and each of those is a hitting
set. The engine `search` finds them by branch and bound, and `sat` and `cpsat` by their solvers.
So is the least cost, with prices. Only the solvers take on nodes and leaves.
"""

from dataclasses import dataclass

from exactree.engines.certificates import cegar, cover
from exactree.engines.hitting_set.methods import Hitting, by_search, by_solver
from exactree.engines.sat.backends import Backend
from exactree.runtime.budget import within_memory
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, TreeKind
from exactree_models.encodings.answers import can_encode
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem

# The goals that one input's certificate settles.
ONE_PATH_COSTS = {Cost.DEPTH}, {Cost.COST}


@dataclass(frozen=True)
class CertificateEngine:
    name: EngineName

    def supports(self, subject: Listing | RuleSystem, goal: Goal) -> bool:
        if goal.kind is not TreeKind.NDT or goal.queries is not Queries.ATTRIBUTES:
            return False
        if goal.costs in ONE_PATH_COSTS:
            return isinstance(subject, Listing) or can_encode(subject)
        has_solver = self.name is not EngineName.SEARCH
        return has_solver and isinstance(subject, Listing) and goal.costs.issubset(SHAPE_COSTS)

    def run(self, subject: Listing | RuleSystem, run: Run) -> None:
        if isinstance(subject, Listing) and self.name is EngineName.SEARCH:
            cover.least_depth(subject, run, by_search(run.deadline))  # This loads no solver.
            return
        backend = Backend.of(self.name, run.deadline, run.settings)
        with within_memory(run.deadline):
            if isinstance(subject, RuleSystem):
                cegar.least_depth(subject, run, backend, hitting_for(self.name, backend))
            elif run.goal.costs in ONE_PATH_COSTS:
                cover.least_depth(subject, run, by_solver(backend))
            else:
                with run.deadline.loading():
                    from exactree.engines.certificates.smallest import least_size
                least_size(subject, run, backend)


SEARCH = CertificateEngine(EngineName.SEARCH)
SAT = CertificateEngine(EngineName.SAT)
CPSAT = CertificateEngine(EngineName.CPSAT)


def hitting_for(engine: EngineName, backend: Backend) -> Hitting:
    if engine in (EngineName.SAT, EngineName.CPSAT):
        return by_solver(backend)
    return by_search(backend.deadline)
