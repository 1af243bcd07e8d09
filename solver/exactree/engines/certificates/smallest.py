"""Nondeterministic trees whose nodes or leaves are minimized or capped, on either back end.

The best deterministic tree is the first to beat. A linear relaxation then raises the bound and
rules out most nodes, and the solver settles what is left.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil

from exactree.engines.certificates import cover
from exactree.engines.hitting_set.methods import by_solver
from exactree.engines.sat.backends import FIRST_CALL_EFFORT, Backend
from exactree.engines.sat.engine import searches, settled_by_a_leaf
from exactree.engines.sat.tree_models import size_caps, whole_caps
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, Work, rounds, take_turns, turns
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.encodings.formula import Model
from exactree_models.encodings.place_covers import PlaceCovers
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import Listing

# Below this many nodes to choose from, the solver needs no relaxation.
FEW_NODES = 150
PASSES_PER_ROUNDING = 8
FRUITLESS_PASSES = 24
ROUNDING_EFFORT = 0.3
# Where the best deterministic tree takes less, it needs neither the search nor greedy certificates.
SMALL_EFFORT = 0.15
NODES_PER_EFFORT = 2**18


class _Finished(Exception):
    """Ends a solver's call once the bounds have met."""


def least_size(listing: Listing, run: Run, backend: Backend) -> None:
    sets = RowSets(listing, backend.share(0.1).budget.hold)
    if settled_by_a_leaf(sets, run):
        return
    if run.best is None and Cost.DEPTH in run.goal.caps:
        goal = Goal(caps={Cost.DEPTH: run.goal.caps[Cost.DEPTH]}, kind=TreeKind.NDT)
        cover.least_depth(listing, shallow := _forwarding(run, goal), by_solver(backend))
        if shallow.infeasible:
            run.refute()  # Not even the cap on depth alone can be met.
    take_turns(
        run, [_by_ddts(sets, run, backend.share(0.4)), _by_places(sets, run, backend.share(0.5))]
    )


def _forwarding(run: Run, goal: Goal) -> Run:
    """A run for another goal. Its trees are offered to this one too, but its bounds are not."""
    return Run(goal, run.offer, run.deadline, run.settings)


def _by_ddts(sets: RowSets, run: Run, backend: Backend) -> Work[None]:
    """A deterministic tree is a nondeterministic one too, and is easier to find."""
    inner = _forwarding(run, replace(run.goal, kind=TreeKind.DDT, settled=None))
    budget = Budget(run.deadline, SMALL_EFFORT)
    with suppress(OutOfRoom, OutOfEffort):
        for effort in turns(lambda: inner.finished, run.deadline, searches(sets, inner, backend)):
            yield effort
            budget.spend(effort)
    if not inner.finished:
        cover.greedily(sets.listing, run)
        yield from _by_search(sets.listing, inner, backend)


def _by_search(listing: Listing, run: Run, backend: Backend) -> Work[None]:
    """The witness search finds large deterministic trees far sooner. It gets ever longer turns."""
    with backend.deadline.loading():
        from exactree.engines.witness import engine
    run.settings = replace(run.settings, memory=ceil(backend.budget.memory / 2**20))
    with suppress(OutOfRoom):
        for nodes in engine.work(listing, run):
            yield nodes / NODES_PER_EFFORT


def _by_places(sets: RowSets, run: Run, backend: Backend) -> Work[None]:
    if run.goal.cost is not Cost.DEPTH or run.best is None:
        depth = whole_caps(run.goal.caps).get(Cost.DEPTH)
        yield from _CoverSearch(sets, run, backend, depth).work()
    if run.upper is None:
        run.refute()  # The search would have offered any tree within the caps.
    elif run.goal.cost is not Cost.DEPTH:
        run.prove(run.upper)  # It has offered the smallest one.
    while not run.finished:
        depth = int(run.lower)
        yield from _CoverSearch(sets, run, backend, depth).work()
        if not run.finished:
            run.prove(depth + 1)  # A tree of this depth would have finished the run.


class _CoverSearch:
    """Among the trees of a depth, finds the best, or for the goal of least depth any one."""

    def __init__(self, sets: RowSets, run: Run, backend: Backend, depth: int | None) -> None:
        self.run, self.backend = run, backend
        self.places = Places(sets, depth, deterministic=False)
        self.cost = None if run.goal.cost is Cost.DEPTH else run.goal.cost
        self.given_caps = size_caps(whole_caps(run.goal.caps))

    def caps(self) -> dict[Cost, int]:
        """The goal's, and one less than the best tree's cost."""
        if self.cost is None:
            return self.given_caps
        if self.run.upper is None:
            most = self.given_caps.get(self.cost, len(self.covers.nodes))
        else:
            most = int(self.run.upper) - 1
        return {**self.given_caps, self.cost: most}

    def work(self) -> Work[None]:
        yield from self.backend.explore(self.places)
        self.covers = covers = PlaceCovers(self.places, self.backend.deadline.check)
        reached = 0
        for leaf in covers.leaves:
            reached |= self.places.rows[covers.nodes[leaf].place]
        if reached != self.places.sets.everything:
            return  # Some row reaches no leaf, so there is no tree.
        among, cuts = None, list[Sequence[int]]()
        if Cost.NODES in self.caps() and len(covers.nodes) > FEW_NODES:
            if (narrowed := (yield from self._relax())) is None:
                return
            among, cuts = narrowed
        for effort in rounds(3 * FIRST_CALL_EFFORT, 3):
            if self._solve(among, cuts, effort, is_exact=True):
                return
            yield effort

    def _relax(self) -> Work[tuple[list[int], list[Sequence[int]]] | None]:
        """The nodes and cuts worth giving to the solver, or None if no tree is within the caps."""
        with self.backend.deadline.loading():
            from exactree.engines.certificates.lp_bound import FlowRelaxation
        relaxation, passes, last_gain = FlowRelaxation(self.covers, self.backend), 0, 0
        while True:
            before = relaxation.bound
            has_moved = yield from relaxation.tighten()
            passes += 1
            if relaxation.bound > before:
                last_gain = passes
            is_stuck = not has_moved or passes - last_gain >= FRUITLESS_PASSES
            if self.cost is Cost.NODES:
                # Every tree of this depth obeys the bound. Cutting it down only weakens it.
                self.run.prove(min(relaxation.bound, self.caps()[Cost.NODES] + 1))
                if not self.run.finished and (is_stuck or not passes % PASSES_PER_ROUNDING):
                    support = relaxation.shares.nonzero()[0].tolist()
                    self._solve(support, relaxation.binding, ROUNDING_EFFORT, is_exact=False)
            if relaxation.bound > (cap := self.caps()[Cost.NODES]):
                return None
            if is_stuck:
                return relaxation.affordable(cap), list(relaxation.binding)

    def _solve(
        self,
        among: Collection[int] | None,
        cuts: Sequence[Sequence[int]],
        effort: float,
        *,
        is_exact: bool,
    ) -> bool:
        """Returns whether the effort was enough. Only an exact model's bounds hold for the goal."""
        formula, caps, run = self.backend.formula(self.places.bytes), self.caps(), self.run
        # A cap on the objective helps CP-SAT. For MaxSAT it would only be a large counter.
        has_integers = self.backend.solvers.has_integers
        variables = self.covers.write(formula, caps, self.cost, among, caps_objective=has_integers)
        formula.extend([variables[node] for node in cut if node in variables] for cut in cuts)

        def offer(model: Model) -> None:
            run.offer(
                self.covers.tree({n for n, variable in variables.items() if variable in model})
            )

        def prove(bound: int) -> None:
            if self.cost and is_exact:
                # The model has every tree within the cap, and any other costs at least one more.
                run.prove(min(bound, caps[self.cost] + 1))
            if run.finished or (self.cost and bound > caps[self.cost]):
                raise _Finished

        try:
            with suppress(_Finished):
                self.backend.covering(formula).minimize(offer, prove, effort)
        except OutOfEffort:
            return False
        return True
