"""Proofs that others can check: the answer, the formula for "one better", and its refutation.

The formula is a relaxation. Any better tree would give it a solution, and it has none.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from exactree.api.goals import new_run
from exactree.api.routes import QUICKLY_LISTED_INPUTS
from exactree.api.routing import Router
from exactree.api.solve_results import Result
from exactree.api.tree import save_tree
from exactree.engines.certificates import cegar, cover
from exactree.engines.certificates.formulas import ndt_formula, one_certificate
from exactree.engines.hitting_set.methods import by_search
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.formulas import Explained, claim, refuted_ddts, without_questions
from exactree.engines.sat.pysat_driver import Sat
from exactree.engines.sat.tree_models import Caps, whole_caps
from exactree.io.files import Location, require_folder, require_writable, write_atomically
from exactree.io.formulas import FORMULA_FILE, REFUTATION_FILE, source_file, write_refutation
from exactree.io.problems import expanded
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, TreeKind
from exactree_models.encodings.answers import can_encode
from exactree_models.encodings.row_sets import RowSets
from exactree_models.errors import InputError
from exactree_models.expansion import can_expand
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem

ANSWER_FILE, TREE_FILE, SECOND_FOLDER = "answer.json", "tree.json", "second"
FILES = (ANSWER_FILE, TREE_FILE, FORMULA_FILE, REFUTATION_FILE)
# The most time that goes to finding the few rows that a proof needs.
WITNESS_SECONDS = 10


def require_provable(problem: Problem, goal: Goal, costs: Sequence[Cost], folder: Location) -> None:
    """Refuses, before any long work, what can have no proof."""
    if goal.queries is not Queries.ATTRIBUTES or not set(costs).issubset(SHAPE_COSTS):
        raise InputError("proofs are for the depth, nodes and leaves of trees that ask attributes")
    if not goal.asks_own_features:
        raise InputError("proofs are for multiway splits; leave out --splits binary or --proof")
    if not goal.is_plain:
        raise InputError("proofs are for trees without errors, and without --min-leaf")
    if len(costs) > 2:
        raise InputError("proofs are for one cost or two; minimize fewer, or leave out --proof")
    require_folder(folder)
    for path in _files(folder):
        if path.exists():
            require_writable(path, source_file(problem))


def write_proof(
    result: Result, folder: Location, deadline: Deadline, settings: Settings
) -> str | None:
    """Returns None if the whole proof is in the folder, or else why it is not.

    `deadline` must be a fresh one. Only an `optimal` or `infeasible` result has a proof.
    """
    for path in _files(folder):  # An earlier run's files must not pass for this one's.
        path.unlink(missing_ok=True)
    write_atomically(Path(folder, ANSWER_FILE), json.dumps(result.to_json()) + "\n")
    if result.tree:
        save_tree(
            result.tree, Path(folder, TREE_FILE), source=source_file(expanded(result.problem))
        )
    if not result.status.is_proved:
        return f"the answer is {result.status}, not proved best"
    try:
        is_written = deadline.run(partial(_write_refutations, result, folder, deadline, settings))
    except InputError as error:  # The answer stands without its proof.
        return error.cause
    except OSError as error:
        return str(error)
    return None if is_written else f"stopped: {deadline.reason}"


def _write_refutations(
    result: Result, folder: Location, deadline: Deadline, settings: Settings
) -> bool:
    problem, kind = expanded(result.problem), result.goal.kind
    backend = Backend.of(EngineName.SAT, deadline, settings)
    with within_memory(deadline):
        for caps, place in zip(
            _better(result), (folder, Path(folder, SECOND_FOLDER)), strict=False
        ):
            formula, comments, solver = _unsatisfiable(problem, kind, caps, backend)
            solver = solver or Sat(formula, deadline, with_proof=True)
            comments = chain([f"This has a solution if {claim(kind, caps)}."], comments)
            write_refutation(
                formula,
                place,
                deadline,
                comments,
                source=source_file(problem),
                refute=solver.refutation,
            )
        return True
    return False


def _files(folder: Location) -> list[Path]:
    second = [Path(folder, SECOND_FOLDER, name) for name in (FORMULA_FILE, REFUTATION_FILE)]
    return [*(Path(folder, name) for name in FILES), *second]


def _better(result: Result) -> Iterator[Caps]:
    """The caps that no tree is within, for each cost in turn."""
    caps = whole_caps(result.goal.caps)
    for cost, _, value in result.bounds:
        if value is None:
            yield caps
            return
        yield {**caps, cost: int(value) - 1}
        caps[cost] = int(value)


def _unsatisfiable(problem: Problem, kind: TreeKind, caps: Caps, backend: Backend) -> Explained:
    router, depth = Router(problem, backend.deadline), caps.get(Cost.DEPTH, -1)
    if depth >= 0 and (found := _by_one_input(router, depth, backend)):
        return found
    if trivial := without_questions(caps, is_constant=False):
        return trivial
    if kind is TreeKind.NDT:
        return ndt_formula(RowSets(router.listing, backend.budget.hold), caps, None, backend)
    with backend.deadline.loading():
        from exactree.engines.witness.refuting_rows import witness_rows
    seconds = min(WITNESS_SECONDS, backend.deadline.remaining / 4)
    return refuted_ddts(router.listing, witness_rows(router.listing, caps, seconds), caps, backend)


def _by_one_input(router: Router, depth: int, backend: Backend) -> Explained | None:
    """The shortest of proofs, where some input needs more replies than the depth allows."""
    problem, hitting = router.problem, by_search(backend.deadline)
    goal = Goal(caps={Cost.DEPTH: depth}, kind=TreeKind.NDT)
    run = new_run(problem, goal, backend.deadline, backend.settings)
    if (
        isinstance(problem, RuleSystem)
        and can_encode(problem)
        and problem.input_count > QUICKLY_LISTED_INPUTS
    ):
        hardest = cegar.least_depth(problem, run, backend, hitting, good_enough=depth)
        if not run.infeasible and not can_expand(problem):
            raise InputError("no single input shows this depth, and there are too many to list")
    else:
        hardest = cover.least_depth(router.listing, run, hitting)
    if hardest and run.infeasible:
        return one_certificate(hardest, problem.features, depth, backend)
    return None
