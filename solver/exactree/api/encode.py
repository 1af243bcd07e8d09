"""`encode`: a problem's model as a file for another solver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from exactree.api.goals import goal_of
from exactree.api.routing import Router
from exactree.checker.trees import checker_for
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.formulas import claim, model_of
from exactree.engines.sat.pysat_engine import SOLVERS
from exactree.io.files import Location, require_writable
from exactree.io.formulas import model_suffix, write_formula
from exactree.io.problems import as_problem
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import SHAPE_COSTS, Goal, TreeKind, costs_named
from exactree_models.encodings.exchange import Extent
from exactree_models.encodings.row_sets import RowSets
from exactree_models.errors import InputError, choose, unknown
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.values import printable


@dataclass(frozen=True)
class Encoding:
    #: None if the model was not written.
    file: str | None
    variables: int | None
    constraints: int | None
    stopped: Stop
    seconds: float
    loading_seconds: float
    problem: Problem = field(repr=False)

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "problem": self.problem.describe()}

    def __str__(self) -> str:
        if self.file is None:
            return f"no model was written; stopped: {self.stopped}"
        return printable(
            f"{self.file}: {self.variables:,} variables, {self.constraints:,} constraints"
        )


def encode(
    problem: Any,
    out: Location,
    minimize: str | Sequence[str] = "depth",
    *,
    tree: str = "ddt",
    task: Any = None,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> Encoding:
    """Writes a model in the format that the suffix of `out` names.

    A .cnf file has a solution if some tree is within the caps. The optimum of a .wcnf file, or of
    CP-SAT's .pbtxt, is the least depth, nodes or leaves within them. Every question is in the
    model, so constraints can be added to it.
    """
    problem, suffix = as_problem(problem, task), model_suffix(out)
    source = str(problem.reading.get("file") or "")
    require_writable(out, source)
    named = costs_named(minimize)
    if len(named) != 1 or named[0] not in SHAPE_COSTS:
        raise unknown("cost with a model called", ",".join(named), SHAPE_COSTS)
    cost, kind = named[0], choose(TreeKind, tree, "kind of tree called")
    caps = goal_of(cost, max_depth=max_depth, max_nodes=max_nodes, max_leaves=max_leaves).caps
    if suffix == ".cnf" and not caps:
        raise InputError("CNF has no objective, so it needs a cap on the depth, nodes or leaves")
    deadline = Deadline(time_limit)
    backend = Backend(
        SOLVERS._replace(has_integers=suffix == ".pbtxt"), deadline, Settings(memory=memory)
    )
    sizes: list[tuple[int, int]] = []

    def work() -> None:
        router, limits = Router(problem, deadline), {c: int(cap) for c, cap in caps.items()}
        listing, objective = router.listing, None if suffix == ".cnf" else cost
        if objective and cost not in limits:  # A model needs some cap for its size.
            router.pursue(
                run := Run(Goal(cost, caps, kind), checker_for(problem), deadline),
                EngineName.GREEDY,
            )
            ample = len(listing) * (2 if kind is TreeKind.DDT else 1 + len(listing.questions))
            limits[cost] = ample if run.upper is None else int(run.upper)
        with within_memory(deadline):
            sets = RowSets(listing, backend.watch, is_whole=True)
            formula, comments, _ = model_of(sets, kind, limits, objective, backend)
            title = [f"A solution shows that {claim(kind, limits)}."]
            title += [f"The objective is its {cost}."] if objective else []
            write_formula(formula, out, chain(title, comments), source=source, deadline=deadline)
            variables, *constraints = Extent.of(formula)
            sizes.append((variables, sum(constraints)))

    deadline.run(work)
    clock = deadline.seconds, deadline.loading_seconds
    if not sizes:
        return Encoding(None, None, None, deadline.reason, *clock, problem)
    return Encoding(str(out), *sizes[0], Stop.FINISHED, *clock, problem)
