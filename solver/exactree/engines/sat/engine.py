"""The engines `sat` and `cpsat` for the least depth, nodes or leaves of a deterministic tree.

Three searches share one thread, and each uses the others' trees and bounds. The model over places
wins where there are few subtables, and the model with rows on demand where the tree is small.
Large neighbourhood search only improves the best tree.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.lns import improve
from exactree.engines.sat.tree_models import Caps, PlaceModel, RowModel, size_caps, whole_caps
from exactree.runtime.budget import Work, take_turns, within_memory
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import SHAPE_COSTS, Cost, Goal
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets
from exactree_models.listing import Listing
from exactree_models.tree import Tree

#: Finds a tree within some caps. None is a proof that there is none.
Decide: TypeAlias = Callable[[Caps], Work[Plan | None]]

# Shares of the memory cap.
SETS_SHARE, PLACES_SHARE, ROWS_SHARE, LNS_SHARE = 0.15, 0.6, 0.15, 0.1
# With so few questions the places can usually be listed, so they get this many times the effort.
FEW_QUESTIONS, PLACES_FAVOUR = 24, 8


@dataclass(frozen=True)
class SolverEngine:
    name: EngineName

    def supports(self, listing: Listing, goal: Goal) -> bool:
        return goal.is_ordinary and goal.costs.issubset(SHAPE_COSTS)

    def run(self, listing: Listing, run: Run) -> None:
        backend = Backend.of(self.name, run.deadline, run.settings)
        with within_memory(run.deadline):
            sets = RowSets(listing, backend.share(SETS_SHARE).budget.hold)
            if not settled_by_a_leaf(sets, run):
                take_turns(run, searches(sets, run, backend))


SAT, CPSAT = SolverEngine(EngineName.SAT), SolverEngine(EngineName.CPSAT)


def settled_by_a_leaf(sets: RowSets, run: Run) -> bool:
    """Finishes the run if one answer will do for every row."""
    if not sets.is_settled(sets.everything):
        return False
    run.offer(sets.tree({}))
    if run.best is None:
        run.refute()  # No tree is smaller than a leaf, and even that breaks a cap.
    return True


def searches(sets: RowSets, run: Run, backend: Backend) -> list[Iterator[float]]:
    """For a listing that needs at least one question."""
    portfolio = _Portfolio(sets, run)
    favour = PLACES_FAVOUR if len(sets.splits) <= FEW_QUESTIONS else 1
    return [
        (effort / favour for effort in portfolio.by_places(backend.share(PLACES_SHARE))),
        portfolio.by_rows(backend.share(ROWS_SHARE)),
        portfolio.by_neighbourhoods(backend.share(LNS_SHARE)),
    ]


class _Portfolio:
    def __init__(self, sets: RowSets, run: Run) -> None:
        self.sets, self.run, self.cost = sets, run, run.goal.cost
        # A cap that no tree needs to exceed only makes a model larger.
        self.caps = {c: cap for c, cap in whole_caps(run.goal.caps).items() if cap < sets.most(c)}

    def by_rows(self, backend: Backend) -> Work[None]:
        decide = RowModel(self.sets, backend).decide
        if self.run.best is None and Cost.DEPTH in self.caps:
            yield from self._find_first_tree(decide, {Cost.DEPTH: self.caps[Cost.DEPTH]})
        yield from self._raise_bound(decide)

    def by_places(self, backend: Backend) -> Work[None]:
        if self.cost is not Cost.DEPTH:
            yield from self._least_size(backend)
            return
        decide = partial(self._decide_by_places, backend)
        if self.run.best is None and size_caps(self.caps):
            yield from self._find_first_tree(decide, self.caps)
        yield from self._raise_bound(decide)

    def by_neighbourhoods(self, backend: Backend) -> Work[None]:
        best = self.run.best
        if best and isinstance(best.strategy, Tree):
            tree = best.strategy
        else:
            self.run.offer(tree := greedy_tree(self.sets.listing, "entropy", self.run.deadline))
        yield from improve(self.sets, self.sets.plan(tree), self.caps, self.run, backend)

    def _offer(self, plan: Plan) -> None:
        self.run.offer(self.sets.tree(plan))

    def _least_size(self, backend: Backend) -> Work[None]:
        run, cost = self.run, self.cost
        places = yield from backend.explore(Places(self.sets, self.caps.get(Cost.DEPTH)))
        cap = self.caps.get(cost, self.sets.most(cost)) if run.upper is None else int(run.upper) - 1
        model = PlaceModel(places, {**self.caps, cost: cap}, backend)
        # The model's bounds are for trees within the cap. Any other tree costs at least cap + 1.
        yield from model.minimize(cost, self._offer, lambda bound: run.prove(min(bound, cap + 1)))
        # The model's best tree has been offered, so none is better than the run's.
        if run.upper is None:
            run.refute()
        else:
            run.prove(run.upper)

    def _decide_by_places(self, backend: Backend, caps: Caps) -> Work[Plan | None]:
        places = yield from backend.explore(Places(self.sets, caps.get(Cost.DEPTH)))
        return (yield from PlaceModel(places, caps, backend).decide())

    def _find_first_tree(self, decide: Decide, caps: Caps) -> Work[None]:
        """`caps` are some of the goal's. No tree within them means none within all."""
        for effort in self._attempt(decide, caps, if_none=self.run.refute):
            yield effort
            if self.run.best:
                return  # Another search has found one meanwhile.

    def _raise_bound(self, decide: Decide) -> Work[None]:
        """Looks for a tree that costs just the lower bound, until there is one."""
        while not self.run.finished:
            bound = int(self.run.lower)
            caps = {**self.caps, self.cost: bound}
            for effort in self._attempt(decide, caps, if_none=partial(self._rule_out, bound)):
                yield effort
                if self.run.lower > bound:
                    break  # Another search has ruled it out meanwhile.

    def _attempt(self, decide: Decide, caps: Caps, if_none: Callable[[], None]) -> Work[None]:
        if (plan := (yield from decide(caps))) is None:
            if_none()
        else:
            self._offer(plan)

    def _rule_out(self, value: int) -> None:
        """No tree within the goal's caps costs `value` or less."""
        if value >= self.sets.most(self.cost):
            self.run.refute()  # No tree needs to cost more.
        elif self.cost is Cost.NODES and self.sets.arity == 2 and value % 2:
            self.run.prove(value + 2)  # A binary tree has an odd number of nodes.
        else:
            self.run.prove(value + 1)
