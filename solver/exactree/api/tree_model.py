"""`model`: a SAT or CP-SAT model of a problem's trees, to which a user adds constraints."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from exactree.api.goals import Stages, goal_of, new_run, require_every_question
from exactree.api.refusals import whole_number
from exactree.api.routing import listing_of
from exactree.api.solve_results import Result
from exactree.api.tolerance import Tolerance
from exactree.checker.side_constraints import broken_constraint
from exactree.engines.sat.constrained import search
from exactree.io.arguments import Amount, CostNames, ProblemLike
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models import limits
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, costs_named
from exactree_models.encodings.formula import Model
from exactree_models.errors import InputError, choose, unknown
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.side_constraints import AtMost, ConstrainedGoal, Fact, SideConstraints
from exactree_models.table import Table
from exactree_models.tasks import TaskLike
from exactree_models.tree import Tree


class TreeModel:
    """What `model` returns. A literal is a whole number, and its negative is its negation."""

    def __init__(
        self, problem: Problem, goal: Goal, costs: Sequence[Cost], engine: EngineName
    ) -> None:
        require_every_question(problem, goal, costs)
        self._problem, self._costs, self._engine = problem, costs, engine
        self._goal = ConstrainedGoal(**vars(goal), demand="what the added constraints ask for")
        self._side = SideConstraints()

    def uses(self, feature: str) -> int:
        """The literal for "some node of the tree asks this feature"."""
        return self._literal(Fact(feature))

    def asks(self, feature: str, node: Sequence[int] = ()) -> int:
        """The literal for "this node asks this feature". It is false where there is no such node.

        `node` has the branches that lead to it, numbered from 0 in the order of the tree's edges.
        So () is the root, and (1, 0) is the first child of the root's second child.
        """
        if not isinstance(node, Sequence):
            raise InputError(f"a node is a tuple of branches from 0, such as (1, 0), not {node!r}")
        return self._literal(Fact(feature, tuple(whole_number(b, "a branch") for b in node)))

    def variable(self) -> int:
        """A new literal with no meaning of its own."""
        self._side.variables += 1
        return self._side.variables

    def add_clause(self, literals: Iterable[int]) -> None:
        """At least one of the literals must be true."""
        self.add_linear(literals, at_least=1)

    def add_linear(
        self,
        terms: Iterable[int] | Mapping[int, int],
        *,
        at_least: int | None = None,
        at_most: int | None = None,
    ) -> None:
        """Bounds how many of the literals are true, or with a mapping their total whole weight."""
        if not isinstance(terms, Iterable):
            raise InputError(f"a constraint takes a list of literals, not {terms!r}")
        if at_least is None and at_most is None:
            raise InputError("a linear constraint needs at_least, at_most or both")
        weights, constant = Counter[int](), 0
        for given, amount in (terms if isinstance(terms, Mapping) else Counter(terms)).items():
            literal, weight = _whole(given, "a literal"), _whole(amount, "a weight")
            if not 0 < abs(literal) <= self._side.variables:
                raise InputError(f"{literal} is not a literal of this model")
            weights[abs(literal)] += weight if literal > 0 else -weight
            constant += weight if literal < 0 else 0
        total = sum(map(abs, weights.values()))
        limits.require_at_most(total, limits.MAX_TOTAL_WEIGHT, "units of weight", "round them")
        self._side.sums += [
            AtMost(
                {variable: sign * weight for variable, weight in weights.items()},
                sign * (_whole(bound, "a bound") - constant),
            )
            for sign, bound in ((1, at_most), (-1, at_least))
            if bound is not None
        ]

    def solve(
        self,
        *,
        time_limit: float | None = None,
        workers: int = 1,
        seed: int = 0,
        memory: int = DEFAULT_MEMORY_MB,
    ) -> Result:
        """The best tree that meets the constraints so far. The options are those of `solve`."""
        deadline, settings = Deadline(time_limit), Settings(workers, seed, memory)
        stages = Stages(new_run(self._problem, self._goal, deadline, settings), self._costs)
        stages.supervise(self._work)
        return stages.result(self._problem, self._engine)

    def _work(self, run: Run) -> None:
        listing = listing_of(self._problem, run.deadline)
        search(listing, self._side, self._engine, partial(self._offer, run), run)

    def _offer(self, run: Run, tree: Tree, solution: Model) -> None:
        if run.goal.allows_errors:
            from exactree.api.leaves import with_counts

            # A question that spares no error stays, since a constraint may call for it.
            assert isinstance(self._problem, Table), "only a table has errors"
            tree = with_counts(tree, self._problem)
        run.accept(tree, broken_constraint(tree, self._side, solution) or run.check(tree))

    def _literal(self, fact: Fact) -> int:
        if fact.feature not in (names := [feature.name for feature in self._problem.features]):
            raise unknown("feature called", fact.feature, names)
        if fact not in self._side.facts:
            self._side.facts[fact] = self.variable()
        return self._side.facts[fact]


def model(
    problem: ProblemLike,
    minimize: CostNames = "depth",
    *,
    engine: str = "sat",
    task: TaskLike | None = None,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    max_errors: Amount | None = None,
    leaf_price: Amount | None = None,
    min_leaf: int = 1,
) -> TreeModel:
    """A model of a problem's deterministic trees, to add constraints to and then solve.

    It holds every feature, and every tree in which each question splits its rows and none stands
    where the answer is certain. A result's status is about all those that meet the constraints.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    minimize
        "depth", "nodes", "leaves" or "errors", or several in turn, as in "depth,nodes".
    engine
        "sat" or "cpsat".
    task
        What to find out about a rule system's rules. By default it is the system's own task.
    max_depth, max_nodes, max_leaves
        The caps: no tree may exceed them. The model grows quickly with the depth.
    max_errors, leaf_price, min_leaf
        As in `solve`.

    Returns
    -------
    TreeModel
        It has the literals, takes the constraints, and its `solve` gives a checked `Result`.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.parse_rules("a = 1 & b = 1 -> yes\\nelse -> no")
    >>> model = exactree.model(system, "nodes")
    >>> model.add_clause([model.asks("b")])
    >>> print(model.solve().nodes)
    5
    >>> model.add_clause([-model.uses("a")])
    >>> print(model.solve().status)
    infeasible
    """
    tolerance = Tolerance(max_errors, leaf_price, min_leaf)
    costs = tolerance.priced(costs_named(minimize))
    is_counted = all(cost in SHAPE_COSTS or cost.counts_errors for cost in costs)
    if not (costs and is_counted) or len(set(costs)) < len(costs):
        raise InputError(f"a model minimizes depth, nodes, leaves or errors, not {minimize!r}")
    if (wanted := choose(EngineName, engine, "engine")) not in (EngineName.SAT, EngineName.CPSAT):
        raise InputError(f"a model's engine is sat or cpsat, not {wanted}")
    goal = goal_of(costs[0], max_depth=max_depth, max_nodes=max_nodes, max_leaves=max_leaves)
    return TreeModel(*tolerance.applied(as_problem(problem, task), goal, costs), costs, wanted)


def _whole(number: object, what: str) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise InputError(f"{what} must be a whole number, not {number!r}")
    return int(number.__index__())
