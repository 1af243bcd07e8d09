"""The best tree under a user's own constraints, by models of growing depth."""

from collections.abc import Callable
from functools import partial

from exactree.engines.sat.backends import Backend
from exactree.runtime.budget import completed, within_memory
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost
from exactree_models.encodings.constrained_trees import ConstrainedTrees
from exactree_models.encodings.error_trees import labelled_by_weight
from exactree_models.encodings.formula import Model
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import Listing
from exactree_models.side_constraints import SideConstraints
from exactree_models.tree import Tree


def search(
    listing: Listing,
    side: SideConstraints,
    engine: EngineName,
    offer: Callable[[Tree, Model], object],
    run: Run,
) -> None:
    """`offer` hands a tree to the run, once it has checked the constraints in that solution."""
    backend, goal = Backend.of(engine, run.deadline, run.settings), run.goal
    if goal.allows_errors:
        listing = labelled_by_weight(listing)

    def offer_from(trees: ConstrainedTrees, model: Model) -> None:
        offer(trees.tree(model), model)

    with within_memory(run.deadline):
        sets = RowSets(listing, backend.budget.hold, is_whole=True)
        depth = 0
        while depth <= _deepest(sets, run) and not run.finished:
            places = completed(backend.explore(Places(sets, depth, with_errors=goal.allows_errors)))
            formula = backend.formula(sets.bytes + places.bytes)
            trees = ConstrainedTrees(places, goal, formula, side)
            if goal.cost is not Cost.DEPTH:
                formula.objective, _ = trees.weights(goal.cost)
                backend.covering(formula).minimize(partial(offer_from, trees))
            elif (model := backend.covering(formula).solve()) is not None:
                offer_from(trees, model)
            depth += 1
            # The best of the shallower trees has been offered, and any other is this deep.
            if (least := _least(goal.cost, depth)) is not None:
                run.prove(least if run.upper is None else min(least, run.upper))
        if run.upper is None:
            run.refute()
        else:
            run.prove(run.upper)


def _least(cost: Cost, depth: int) -> int | None:
    """What a tree of this depth costs at least, since each question has two branches or more."""
    return {Cost.DEPTH: depth, Cost.NODES: 2 * depth + 1, Cost.LEAVES: depth + 1}.get(cost)


def _deepest(sets: RowSets, run: Run) -> int:
    """No tree within the caps is deeper."""
    depth = sets.most(Cost.DEPTH)
    for cost, cap in run.goal.caps.items():
        while depth >= 0 and (_least(cost, depth) or 0) > cap:
            depth -= 1
    return depth
