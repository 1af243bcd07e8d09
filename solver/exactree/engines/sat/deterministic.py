"""Least depth, nodes or leaves of a deterministic tree, on either back end.

Three ways take turns: the model over places, which wins where there are few subtables; the model
with rows on demand, which wins where the tree is small; and improving the best tree in pieces.
"""

from collections.abc import Callable, Iterator
from functools import partial

from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.lazy_rows import ByPlaces, ByRows, Caps, size_caps
from exactree.engines.sat.lns import improve
from exactree.runtime.budget import Work, take_turns
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets
from exactree_models.listing import Listing
from exactree_models.tree import Tree

# Shares of the memory cap.
SETS_SHARE, PLACES_SHARE, ROWS_SHARE, IMPROVING_SHARE = 0.15, 0.6, 0.15, 0.1
# With so few questions the places can usually be listed, so they get this many times the effort.
FEW_QUESTIONS, PLACES_FAVOUR = 24, 8


def run_on(listing: Listing, run: Run, backend: Backend) -> None:
    sets = RowSets(listing, backend.share(SETS_SHARE).watch)
    if sets.is_settled(sets.everything):
        run.offer(sets.tree({}))
        if run.best is None:
            run.refute()
        return
    take_turns(run, ways(sets, run, backend))


def ways(sets: RowSets, run: Run, backend: Backend) -> list[Iterator[float]]:
    """For a listing that needs at least one question."""
    each = _Ways(sets, run)
    favour = PLACES_FAVOUR if len(sets.splits) <= FEW_QUESTIONS else 1
    return [
        (effort / favour for effort in each.by_places(backend.share(PLACES_SHARE))),
        each.by_rows(backend.share(ROWS_SHARE)),
        each.improving(backend.share(IMPROVING_SHARE)),
    ]


class _Ways:
    def __init__(self, sets: RowSets, run: Run) -> None:
        self.sets, self.run, self.cost = sets, run, run.goal.cost
        # A cap that no tree needs to exceed only makes a model larger.
        self.caps = {c: int(cap) for c, cap in run.goal.caps.items() if cap < sets.most(c)}

    def by_rows(self, backend: Backend) -> Work[None]:
        rows = ByRows(self.sets, backend)
        if self.run.best is None and Cost.DEPTH in self.caps:
            yield from self._look(rows.decide, {Cost.DEPTH: self.caps[Cost.DEPTH]})
        yield from self._climb(rows.decide)

    def by_places(self, backend: Backend) -> Work[None]:
        run, cost = self.run, self.cost
        if cost is Cost.DEPTH:
            decide = partial(self._decide_by_places, backend)
            if run.best is None and size_caps(self.caps):
                yield from self._look(decide, self.caps)
            yield from self._climb(decide)
            return
        places = yield from backend.explore(Places(self.sets, self.caps.get(Cost.DEPTH)))
        cap = self.caps.get(cost, self.sets.most(cost)) if run.upper is None else int(run.upper) - 1
        model = ByPlaces(places, {**self.caps, cost: cap}, backend)
        yield from model.minimize(cost, self._offer, lambda bound: run.prove(min(bound, cap + 1)))
        if run.upper is None:
            run.refute()
        else:
            run.prove(run.upper)

    def improving(self, backend: Backend) -> Work[None]:
        best = self.run.best
        if best and isinstance(best.strategy, Tree):
            tree = best.strategy
        else:
            self.run.offer(tree := greedy_tree(self.sets.listing, "entropy", self.run.deadline))
        yield from improve(self.sets, self.sets.plan(tree), self.caps, self.run, backend)

    def _offer(self, plan: Plan) -> None:
        self.run.offer(self.sets.tree(plan))

    def _decide_by_places(self, backend: Backend, caps: Caps) -> Work[Plan | None]:
        places = yield from backend.explore(Places(self.sets, caps.get(Cost.DEPTH)))
        return (yield from ByPlaces(places, caps, backend).decide())

    def _look(self, decide: Callable[[Caps], Work[Plan | None]], caps: Caps) -> Work[None]:
        """Looks for a first tree within some of the goal's caps."""
        for effort in (work := _Outcome(decide(caps))):
            yield effort
            if self.run.best:
                return
        if work.plan is None:
            self.run.refute()
        else:
            self._offer(work.plan)

    def _climb(self, decide: Callable[[Caps], Work[Plan | None]]) -> Work[None]:
        """Tries the lower bound, again and again. Another way may raise it meanwhile."""
        run = self.run
        step = 2 if self.cost is Cost.NODES and self.sets.arity == 2 else 1
        while not run.finished:
            bound = int(run.lower)
            for effort in (work := _Outcome(decide({**self.caps, self.cost: bound}))):
                yield effort
                if run.lower > bound:
                    break
            else:
                if work.plan is not None:
                    self._offer(work.plan)
                elif bound >= self.sets.most(self.cost):
                    run.refute()
                else:
                    run.prove(bound + 1 + (bound % 2) * (step - 1))


class _Outcome:
    """Work that can be left in mid-course, and its plan once it has been run through."""

    def __init__(self, work: Work[Plan | None]) -> None:
        self._work = work
        self.plan: Plan | None = None

    def __iter__(self) -> Work[None]:
        self.plan = yield from self._work
