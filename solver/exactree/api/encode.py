"""`encode`: a problem's model as a file for another solver."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from exactree.api.goals import goal_of, new_run, require_every_question
from exactree.api.results import BaseResult
from exactree.api.routing import Router
from exactree.engines.certificates.formulas import ndt_formula
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.formulas import claim, ddt_formula
from exactree.engines.sat.tree_models import whole_caps
from exactree.io.arguments import CostNames, ProblemLike
from exactree.io.files import Location, require_writable
from exactree.io.formulas import model_suffix, source_file, write_formula
from exactree.io.problems import as_problem
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, TreeKind, costs_named
from exactree_models.encodings.exchange import Extent
from exactree_models.encodings.row_sets import RowSets
from exactree_models.errors import InputError
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.tasks import TaskLike
from exactree_models.values import printable


@dataclass(frozen=True, kw_only=True)
class Encoding(BaseResult):
    """What `encode` returns.

    Attributes
    ----------
    file
        Where the model is, or None if the run stopped before it was written.
    variables, constraints
        The model's size, or None if it was not written.
    problem
        The problem as it was read.
    """

    json_keys = ("file", "variables", "constraints", "problem")

    file: str | None
    variables: int | None
    constraints: int | None
    problem: Problem = field(repr=False)

    def __str__(self) -> str:
        if self.file is None:
            return f"no model was written; stopped: {self.stopped}"
        return printable(
            f"{self.file}: {self.variables:,} variables, {self.constraints:,} constraints"
        )


def encode(
    problem: ProblemLike,
    out: Location,
    minimize: CostNames = "depth",
    *,
    tree: str = "ddt",
    task: TaskLike | None = None,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> Encoding:
    """Writes a tree problem as a model for another SAT, MaxSAT or CP-SAT solver.

    Every question is in the model, so constraints can be added to it. Comments in the file say
    what its variables mean.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    out
        The file to write. A `.cnf` file has a solution if some tree is within the caps, and needs
        at least one cap. The optimum of a `.wcnf` file, or of CP-SAT's `.pbtxt`, is the least cost
        within the caps.
    minimize
        The objective of a `.wcnf` or `.pbtxt` file: "depth", "nodes" or "leaves".
    tree
        "ddt" for deterministic trees, or "ndt" for nondeterministic ones.
    task
        What to find out about a rule system's rules. By default it is the system's own task.
    max_depth, max_nodes, max_leaves
        The caps: no tree may exceed them.
    time_limit
        Seconds after which to give up. Nothing is written then.
    memory
        The most that the model may take while it is built, in MB.

    Returns
    -------
    Encoding
        The file and the model's size.

    Examples
    --------
    >>> import exactree, pathlib, tempfile
    >>> system = exactree.parse_rules("a = 1 & b = 1 -> yes\\nelse -> no")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = exactree.encode(system, f"{folder}/model.cnf", max_depth=2)
    ...     print(pathlib.Path(model.file).read_text().splitlines()[0])
    c A solution shows that some DDT has depth at most 2.
    """
    problem, suffix = as_problem(problem, task), model_suffix(out)
    require_writable(out, source_file(problem))
    goal = goal_of(
        _objective(minimize),
        tree=tree,
        max_depth=max_depth,
        max_nodes=max_nodes,
        max_leaves=max_leaves,
    )
    require_every_question(problem, goal, goal.costs)
    if suffix == ".cnf" and not goal.caps:
        raise InputError("CNF has no objective, so it needs a cap on the depth, nodes or leaves")
    deadline = Deadline(time_limit)
    backend = Backend.of(EngineName.SAT, deadline, Settings(memory=memory))
    backend = replace(backend, solvers=backend.solvers._replace(has_integers=suffix == ".pbtxt"))
    size = deadline.run(partial(_write_model, problem, goal, out, backend))
    return Encoding(
        file=size and str(out),
        variables=size and size.variables,
        constraints=size and size.clauses + size.limits + size.arithmetic,
        problem=problem,
        timing=deadline.timing(finished=size is not None),
    )


def _objective(minimize: CostNames) -> Cost:
    costs = costs_named(minimize)
    if len(costs) != 1 or costs[0] not in SHAPE_COSTS:
        named = ",".join(costs)
        raise InputError(f"a model minimizes just one of depth, nodes and leaves, not {named!r}")
    return costs[0]


def _write_model(problem: Problem, goal: Goal, out: Location, backend: Backend) -> Extent | None:
    deadline = backend.deadline
    router, caps = Router(problem, deadline), whole_caps(goal.caps)
    objective = None if model_suffix(out) == ".cnf" else goal.cost
    if objective and objective not in caps:
        caps[objective] = _ample_cap(router, goal)
    formula_of = ddt_formula if goal.kind is TreeKind.DDT else ndt_formula
    with within_memory(deadline):
        sets = RowSets(router.listing, backend.budget.hold, is_whole=True)
        formula, comments, _ = formula_of(sets, caps, objective, backend)
        title = [f"A solution shows that {claim(goal.kind, caps)}."]
        title += [f"The objective is its {objective}."] if objective else []
        comments = chain(title, comments)
        write_formula(formula, out, comments, source=source_file(problem), deadline=deadline)
        return Extent.of(formula)
    return None


def _ample_cap(router: Router, goal: Goal) -> int:
    """A model needs some cap for its size. This one leaves a best tree in it."""
    router.pursue(run := new_run(router.problem, goal, router.deadline), EngineName.GREEDY)
    if run.upper is not None:
        return int(run.upper)
    nodes_per_row = 2 if goal.kind is TreeKind.DDT else 1 + len(router.listing.questions)
    return len(router.listing) * nodes_per_row
