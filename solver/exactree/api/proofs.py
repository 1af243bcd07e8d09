"""Proofs that others can check: the answer, the formula for "one better", and its refutation.

The formula is a relaxation. Any better tree would give it a solution, and it has none.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from exactree.api.results import Result, Status
from exactree.api.routes import QUICKLY_LISTED_INPUTS
from exactree.api.routing import Router
from exactree.checker.trees import checker_for
from exactree.engines.certificates import cegar as blocking
from exactree.engines.certificates import cover as covering
from exactree.engines.hitting_set.methods import by_search
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.drivers import Driver
from exactree.engines.sat.formulas import (
    Explained,
    claim,
    model_of,
    one_certificate,
    without_questions,
)
from exactree.engines.sat.lazy_rows import ByPlaces, ByRows, Caps
from exactree.engines.sat.pysat_driver import Sat
from exactree.engines.sat.pysat_engine import SOLVERS
from exactree.io.files import Location, require_folder, require_writable, write_atomically
from exactree.io.formulas import FORMULA_FILE, REFUTATION_FILE, write_refutation
from exactree.io.trees.files import save_tree
from exactree.runtime.budget import Work, completed, turns, within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, Queries, TreeKind
from exactree_models.encodings.answers import can_encode
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.expansion import can_expand
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem

ANSWER_FILE, TREE_FILE, SECOND_FOLDER = "answer.json", "tree.json", "second"
FILES = (ANSWER_FILE, TREE_FILE, FORMULA_FILE, REFUTATION_FILE)
# The model with rows is the easier one to audit, so it has this much effort to itself.
HEAD_START = 0.5
WITNESS_SECONDS = 10
# So few witness rows are all needed, and are not worth adding on demand.
FEW_ROWS = 128


def require_provable(problem: Problem, goal: Goal, costs: Sequence[Cost], folder: Location) -> None:
    """Refuses, before any long work, what can have no proof."""
    if goal.queries is not Queries.ATTRIBUTES or not set(costs).issubset(SHAPE_COSTS):
        raise InputError("proofs are for the depth, nodes and leaves of trees that ask attributes")
    require_folder(folder)
    for path in _files(folder):
        if path.exists():
            require_writable(path, _source(problem))


def write_proof(
    result: Result, folder: Location, deadline: Deadline, settings: Settings
) -> str | None:
    """Returns None if the whole proof is in the folder, or else why it is not.

    `deadline` must be a fresh one. Only an `optimal` or `infeasible` result has a proof.
    """
    problem, source = result.problem, _source(result.problem)
    for path in _files(folder):  # An earlier run's files must not pass for this one's.
        path.unlink(missing_ok=True)
    write_atomically(Path(folder, ANSWER_FILE), json.dumps(result.to_json()) + "\n")
    if result.tree:
        save_tree(result.tree, Path(folder, TREE_FILE), source=source)
    if result.status not in (Status.OPTIMAL, Status.INFEASIBLE):
        return f"the answer is {result.status}, not proved best"
    backend, written = Backend(SOLVERS, deadline, settings), list[bool]()

    def work() -> None:
        with within_memory(deadline):
            for caps, place in zip(
                _better(result), (folder, Path(folder, SECOND_FOLDER)), strict=False
            ):
                formula, comments, solver = _unsatisfiable(problem, result.goal.kind, caps, backend)
                title = f"This has a solution if {claim(result.goal.kind, caps)}."
                comments = chain([title], comments)
                write_refutation(formula, place, deadline, comments, source=source, solver=solver)
            written.append(True)

    try:
        deadline.run(work)
    except InputError as error:  # The answer stands without its proof.
        return error.cause
    except OSError as error:
        return str(error)
    return None if written else f"stopped: {deadline.reason}"


def _files(folder: Location) -> list[Path]:
    second = [Path(folder, SECOND_FOLDER, name) for name in (FORMULA_FILE, REFUTATION_FILE)]
    return [*(Path(folder, name) for name in FILES), *second]


def _source(problem: Problem) -> str:
    return str(problem.reading.get("file") or "")


def _better(result: Result) -> Iterator[Caps]:
    """The caps that no tree is within, for each cost in turn."""
    caps = {cost: int(cap) for cost, cap in result.goal.caps.items()}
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
        return model_of(RowSets(router.listing, backend.watch), kind, caps, None, backend)
    return _by_trees(router.listing, caps, backend)


def _by_one_input(router: Router, depth: int, backend: Backend) -> Explained | None:
    """The shortest of proofs, where some input needs more replies than the depth allows."""
    problem, hitting = router.problem, by_search(backend.deadline)
    goal = Goal(caps={Cost.DEPTH: depth}, kind=TreeKind.NDT)
    run = Run(goal, checker_for(problem), backend.deadline, backend.settings)
    if (
        isinstance(problem, RuleSystem)
        and can_encode(problem)
        and problem.input_count > QUICKLY_LISTED_INPUTS
    ):
        hardest = blocking.least_depth(problem, run, backend, hitting, good_enough=depth)
        if not run.infeasible and not can_expand(problem):
            raise InputError("no single input shows this depth, and there are too many to list")
    else:
        hardest = covering.least_depth(router.listing, run, hitting)
    return (
        one_certificate(hardest, problem.features, depth, backend)
        if hardest and run.infeasible
        else None
    )


def _by_trees(listing: Listing, caps: Caps, backend: Backend) -> Explained:
    """Whichever model of deterministic trees is refuted first, on the search's witness rows."""
    with backend.deadline.loading():
        from exactree.engines.witness.refuting_rows import witness_rows
    rows = witness_rows(listing, caps, min(WITNESS_SECONDS, backend.deadline.remaining / 4))
    # Dropping only a few rows saves little, and irregular rows make for more places.
    if 2 * len(rows) <= len(listing):
        listing, rows = listing.subset(rows), np.arange(len(rows))
    sets = RowSets(listing, backend.share(0.1).watch)
    backend = replace(backend, solvers=SOLVERS._replace(searching=partial(Sat, with_proof=True)))
    refuted: list[Explained] = []

    def keep(plan: Plan | None, formula: Formula, legend: Iterator[str], solver: Driver) -> None:
        if plan is not None:
            raise WrongAnswerError(f"the solver finds that {claim(TreeKind.DDT, caps)}")
        assert isinstance(solver, Sat)
        refuted.append(Explained(formula, legend, solver))

    def by_rows() -> Work[None]:
        model = ByRows(sets, backend.share(0.3))
        if len(rows) <= FEW_ROWS:
            model.rows = sum(1 << row for row in rows.tolist())
        plan = yield from model.decide(caps)
        keep(plan, model.trees.formula, model.trees.legend(), model.driver)

    def by_places() -> Work[None]:
        yield HEAD_START
        places = yield from backend.share(0.6).explore(Places(sets, caps.get(Cost.DEPTH)))
        model = ByPlaces(places, caps, backend.share(0.6))
        legend = chain(model.trees.legend(), sets.rows_legend(sets.everything))
        keep((yield from model.decide()), model.formula, legend, model.driver)

    completed(turns(lambda: bool(refuted), backend.deadline, [by_rows(), by_places()]))
    return refuted[0]
