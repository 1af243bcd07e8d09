"""Whole formulas for "some tree is within these caps", with comments that explain them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from exactree.engines.sat.backends import Backend
from exactree.engines.sat.drivers import Driver
from exactree.engines.sat.pysat_driver import Sat
from exactree.engines.sat.tree_models import Caps, PlaceModel, RowModel, size_caps
from exactree.runtime.budget import OutOfRoom, Work, completed, turns
from exactree_models.bitmasks import mask_of
from exactree_models.costs import Cost, TreeKind
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets
from exactree_models.encodings.row_trees import CompleteTrees, NumberedTrees, RowTrees
from exactree_models.errors import WrongAnswerError
from exactree_models.listing import Listing, Rows

# The model over places is preferred while it needs no more of the memory cap than this.
PLACES_SHARE_OF_A_FILE = 0.5
# In a proof, the model with rows is the easier one to audit, so it has this much effort to itself.
HEAD_START = 0.5
# So few witness rows are all needed, and are not worth adding on demand.
FEW_WITNESS_ROWS = 128


class Explained(NamedTuple):
    formula: Formula
    comments: Iterable[str]
    #: The solver that has refuted it, keeping a proof, if one has.
    solver: Sat | None = None


def claim(kind: TreeKind, caps: Caps) -> str:
    limits = " and ".join(f"{cost} at most {cap}" for cost, cap in caps.items())
    return f"some {kind.upper()} has {limits}"


def without_questions(caps: Caps, is_constant: bool, cost: Cost | None = None) -> Explained | None:
    """The formula where a single leaf is the best tree, or the only one that the caps allow."""
    room = min(cap - (capped is not Cost.DEPTH) for capped, cap in caps.items())
    if room > 0 and not is_constant:
        return None
    formula = Formula()
    leaf = formula.true_variable()
    if room < 0 or not is_constant:
        formula.add([-leaf])
    formula.objective = {leaf: 1} if cost in (Cost.NODES, Cost.LEAVES) else {}
    return Explained(formula, ["variable 1: a single leaf is a tree within the caps"])


def ddt_formula(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    """Its solutions are trees of all the rows. Its objective is `cost`, which must be capped."""
    if trivial := without_questions(caps, sets.is_settled(sets.everything), cost):
        return trivial
    if cost is not Cost.DEPTH:
        with suppress(OutOfRoom):
            return _over_places(sets, caps, cost, backend.share(PLACES_SHARE_OF_A_FILE))
    return _over_rows(sets, caps, cost, backend)


def _over_places(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    model = PlaceModel(
        completed(backend.explore(Places(sets, caps.get(Cost.DEPTH)))), caps, backend
    )
    if cost and (within := model.within[cost]):
        steps = pairwise(within)
        model.formula.objective = {-within[size]: larger - size for size, larger in steps}
        model.formula.objective[model.formula.true_variable()] = min(within)
    return Explained(model.formula, model.trees.legend())


def _over_rows(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    formula = backend.formula()
    trees: RowTrees
    if size_caps(caps):
        trees = NumberedTrees(sets, formula, caps)
        formula.objective = trees.weights[cost].copy() if cost else {}
    else:
        trees = CompleteTrees(sets, formula, caps[Cost.DEPTH], graded=cost is not None)
    formula.objective[formula.true_variable()] = 1
    for row in range(len(sets.listing)):
        trees.add_row(row)
    return Explained(formula, trees.legend())


def refuted_ddts(listing: Listing, witness: Rows, caps: Caps, backend: Backend) -> Explained:
    """Whichever model is refuted first. No tree of the `witness` rows may be within the caps."""
    # Dropping only a few rows saves little, and irregular rows make for more places.
    if 2 * len(witness) <= len(listing):
        listing, witness = listing.subset(witness), np.arange(len(witness))
    sets = RowSets(listing, backend.share(0.1).budget.hold)
    proving = backend.solvers._replace(searching=partial(Sat, with_proof=True))
    backend = replace(backend, solvers=proving)
    refuted: list[Explained] = []

    def keep(plan: Plan | None, formula: Formula, legend: Iterator[str], solver: Driver) -> None:
        if plan is not None:
            raise WrongAnswerError(f"the solver finds that {claim(TreeKind.DDT, caps)}")
        assert isinstance(solver, Sat)
        refuted.append(Explained(formula, legend, solver))

    def by_rows() -> Work[None]:
        model = RowModel(sets, backend.share(0.3))
        if len(witness) <= FEW_WITNESS_ROWS:
            model.rows = mask_of(witness.tolist())
        plan = yield from model.decide(caps)
        keep(plan, model.trees.formula, model.trees.legend(), model.driver)

    def by_places() -> Work[None]:
        yield HEAD_START
        places = yield from backend.share(0.6).explore(Places(sets, caps.get(Cost.DEPTH)))
        model = PlaceModel(places, caps, backend.share(0.6))
        legend = chain(model.trees.legend(), sets.rows_legend(sets.everything))
        keep((yield from model.decide()), model.formula, legend, model.driver)

    completed(turns(lambda: bool(refuted), backend.deadline, [by_rows(), by_places()]))
    return refuted[0]
