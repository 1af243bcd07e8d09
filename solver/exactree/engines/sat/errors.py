"""The engines `sat` and `cpsat` for trees with errors or large leaves, on small tables."""

from dataclasses import dataclass

from exactree.engines.sat.backends import Backend
from exactree.runtime.budget import completed, within_memory
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import SHAPE_COSTS, Cost, Goal
from exactree_models.encodings.error_trees import ErrorTrees, labelled_by_weight
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import Listing


@dataclass(frozen=True)
class ErrorSolverEngine:
    name: EngineName

    def supports(self, listing: Listing, goal: Goal) -> bool:
        is_counted = all(cost in SHAPE_COSTS or cost.counts_errors for cost in goal.costs)
        return is_counted and goal.leaf_rules.uncertainty is None

    def run(self, listing: Listing, run: Run) -> None:
        backend = Backend.of(self.name, run.deadline, run.settings)
        if run.goal.allows_errors:
            listing = labelled_by_weight(listing)
        with within_memory(run.deadline):
            sets = RowSets(listing, backend.budget.hold)
            most = int(run.goal.caps.get(Cost.DEPTH, sets.most(Cost.DEPTH)))
            search = _least_depth if run.goal.cost is Cost.DEPTH else _least_sum
            search(sets, min(most, sets.most(Cost.DEPTH)), run, backend)


SAT, CPSAT = ErrorSolverEngine(EngineName.SAT), ErrorSolverEngine(EngineName.CPSAT)


def _model(sets: RowSets, depth: int, goal: Goal, backend: Backend) -> tuple[ErrorTrees, Formula]:
    places = completed(backend.explore(Places(sets, depth, with_errors=True)))
    formula = backend.formula(sets.bytes + places.bytes)
    return ErrorTrees(places, goal, formula), formula


def _least_depth(sets: RowSets, most_depth: int, run: Run, backend: Backend) -> None:
    for depth in range(int(run.lower), most_depth + 1):
        trees, formula = _model(sets, depth, run.goal, backend)
        if (model := backend.covering(formula).solve()) is None:
            run.prove(depth + 1)  # The places have every tree of this depth or less.
        else:
            run.offer(trees.tree(model))
        if run.finished:
            return
    run.refute()  # A deeper tree breaks the cap, or asks a question that splits nothing.


def _least_sum(sets: RowSets, depth: int, run: Run, backend: Backend) -> None:
    trees, formula = _model(sets, depth, run.goal, backend)
    formula.objective, unit = trees.weights(run.goal.cost)
    # Every tree within the caps has a model that costs no more, so the solver's bounds hold.
    best = backend.covering(formula).minimize(
        lambda model: run.offer(trees.tree(model)), lambda bound: run.prove(bound * unit)
    )
    if best is None:
        run.refute()
