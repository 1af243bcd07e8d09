"""How a Pareto front is found: from all subtables, or if they are too many from single optima."""

import gc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from exactree.engines.front_points import CostPair, FrontPoints
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.preparations import Ordering
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.fronts import RootFront, rising_fronts
from exactree.engines.subtables.graph import MOST_SUBTABLES
from exactree.engines.thresholds import has_many_thresholds, has_some_thresholds
from exactree.engines.witness.samples import room_for
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Checked, Run
from exactree_models.costs import SHAPE_COSTS, Cost
from exactree_models.errors import WrongAnswerError
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.samples import SampleGrid
from exactree_models.tree import Tree
from exactree_models.values import Exact

# Nothing tells beforehand which method will end, so each gets a short try before its long one.
SUBTABLES_BEFORE_DEPTHS = 2**17
SUBTABLES_BEFORE_ENDS = 2**20
SECONDS_OF_SOLVING = 15.0
SECONDS_OF_TRY = 1.0


class FrontSearch:
    """Keeps `front` valid at every moment, so that it can be stopped at any.

    `run` checks the trees, and has the caps, the deadline and the settings. `pursue` takes a run
    for a single cost to the engine that suits it.
    """

    def __init__(
        self, problem: Problem, front: FrontPoints, run: Run, pursue: Callable[[Run], None]
    ) -> None:
        self._problem, self._front, self._axes = problem, front, front.axes
        self._run, self._deadline, self._pursue = run, run.deadline, pursue
        #: What the runs without a further cap have proved of each cost. It holds under any cap.
        self._lower: dict[Cost, Exact] = {}
        #: Why the last unfinished run for a single cost ended.
        self._stopped = Stop.FINISHED
        #: What keeps the subtables from being listed, if something does.
        self._limit = Stop.MEMORY_LIMIT
        #: What completes the listing's trees, where it has the samples' cuts.
        self._samples: SampleGrid | None = None

    def search(self, listing: Listing | None) -> None:
        """`listing` has the problem's inputs. If they are too many to list, an axis is depth."""
        deadline, by_depth = self._deadline, Cost.DEPTH in self._axes
        if listing is not None and (listing := self._with_sample_cuts(listing)):
            self._offer_greedy_tree(listing)
            if has_many_thresholds(listing):
                self._solve_each_point(listing)
                return
            if not by_depth and has_some_thresholds(listing) and self._try_each_point(listing):
                return
            if self._list(listing, SUBTABLES_BEFORE_DEPTHS if by_depth else SUBTABLES_BEFORE_ENDS):
                return
            seconds = min(deadline.remaining / 2, SECONDS_OF_SOLVING)
            if self._solve_under_falling_cap(seconds) if by_depth else self._solve_ends(seconds):
                return
            if self._list(listing, MOST_SUBTABLES):
                return
        if not by_depth:
            deadline.stop(self._limit)
        elif not self._solve_under_falling_cap(deadline.remaining):
            deadline.stop(self._stopped)

    def _with_sample_cuts(self, listing: Listing) -> Listing | None:
        """An average may gain from a cut between two samples. None if these cuts are too many."""
        has_average = any(axis.is_average for axis in self._axes)
        if not (isinstance(self._problem, RuleSystem) and has_average):
            return listing
        if not (grid := SampleGrid(self._problem)).is_finer:
            return listing
        self._offer_greedy_tree(listing)
        self._samples = grid
        most_rows, reason = room_for(grid, self._run.settings)
        if (finer := grid.listing(listing, most_rows, self._deadline.check)) is None:
            self._limit = reason
        return finer

    def _list(self, listing: Listing, most_subtables: int) -> bool:
        with suppress(OutOfRoom):
            caps = self._run.goal.caps
            costs = [*self._axes, *sorted(caps.keys() - self._axes)]
            fronts = rising_fronts(listing, costs, caps, self._run, most_subtables)
            self._front.is_exact = any(map(self._attains, fronts))
        return self._front.is_exact

    def _attains(self, front: RootFront) -> bool:
        """Whether every point has a tree. No tree beats a point, so the front is then exact."""
        pairs: list[CostPair] = []
        for index, (first, second, *_) in enumerate(front.points):
            if pairs and second >= pairs[-1][1]:  # It is better only in a cost that is just capped.
                continue
            pairs.append((first, second))
            if not (tree := front.tree(index)):
                return False
            self._offer(tree)
        if sorted(self._front.trees) != pairs:
            raise WrongAnswerError("the checked trees do not have the costs of the front")
        return True

    def _capped_axis(self, listing: Listing) -> tuple[Cost, Exact]:
        """The axis that gets the falling cap, and the least step between two of its values."""
        capped = next((cost for cost in SHAPE_COSTS if cost in self._axes), self._axes[0])
        (step,) = CostScale(listing, [capped], {}, self._run.goal.leaf_rules.price).units
        return capped, step

    def _try_each_point(self, listing: Listing) -> bool:
        """Whether a short list of subtables, or else a short solve for each point, is enough."""
        if self._list(listing, SUBTABLES_BEFORE_DEPTHS):
            return True
        seconds = min(self._deadline.remaining / 4, SECONDS_OF_TRY)
        return self._solve_under_falling_cap(seconds, *self._capped_axis(listing), gives_up=True)

    def _solve_each_point(self, listing: Listing) -> None:
        """For any two axes, with no list of subtables."""
        capped, step = self._capped_axis(listing)
        self._offer_greedy_tree(listing, bisects=True)
        # The shallowest tree is the quickest to find, and is often good in other costs too.
        for cost in dict.fromkeys([Cost.DEPTH, capped] if self._run.goal.is_plain else [capped]):
            self._solve(cost, {}, min(self._deadline.remaining / 6, SECONDS_OF_SOLVING))
        # Each pass starts from the trees of the last, and has the time that it left.
        while not self._solve_under_falling_cap(self._deadline.remaining, capped, step):
            if self._stopped is not Stop.TIME_LIMIT:
                self._deadline.stop(self._stopped)

    def _solve_under_falling_cap(
        self, seconds: float, capped: Cost = Cost.DEPTH, step: Exact = 1, *, gives_up: bool = False
    ) -> bool:
        """The least of the other cost, under a cap that falls by steps until no tree is left.

        If every run is finished the front is exact: of the runs whose cap allows some tree, the
        last has a tree that is no worse on either axis. It `gives_up` at the first unfinished run.
        """
        (other,) = set(self._axes) - {capped}
        end, is_proved = self._deadline.seconds + seconds, True
        caps: dict[Cost, Exact] = {}
        while not caps or caps[capped] >= self._lower.get(capped, 0):
            run = self._solve(other, caps, (end - self._deadline.seconds) / 2)
            if gives_up and not run.finished:
                return False
            is_proved &= run.finished
            if run.best is None:
                break
            caps = {capped: run.best.verdict.costs[capped] - step}
        if not is_proved:
            self._solve(capped, {}, end - self._deadline.seconds)
        self._front.is_exact = is_proved
        return is_proved

    def _solve_ends(self, seconds: float) -> bool:
        """The least of each cost alone. A tree that has both is the whole front."""
        lowest = tuple(self._solve(axis, {}, seconds / 2).lower for axis in self._axes)
        self._front.is_exact = lowest in self._front.trees
        return self._front.is_exact

    def _solve(self, cost: Cost, caps: dict[Cost, Exact], seconds: float) -> Run:
        self._deadline.check()
        goal = replace(self._run.goal, cost=cost, caps={**self._run.goal.caps, **caps})
        run = Run(goal, self._run.check, Deadline(max(0.0, seconds)), self._run.settings)
        for known in self._front.trees.values():
            run.accept(*known)
        run.prove(self._lower.get(cost, 0))
        if not run.finished:
            run.deadline.run(lambda: self._pursue(run))
        if not caps:
            self._lower[cost] = run.lower
        if not run.finished:
            self._stopped = run.deadline.reason
            gc.collect()  # The exception that stopped it holds the search's arrays in a cycle.
        if run.best:
            self._front.add(run.best)
        return run

    def _offer_greedy_tree(self, listing: Listing, *, bisects: bool = False) -> None:
        if self._run.goal.is_plain:
            tree = greedy_tree(listing, "entropy", self._deadline, self._axes[1], bisects=bisects)
            self._offer(Ordering(listing, self._run.goal, self._deadline).in_order(tree))

    def _offer(self, tree: Tree) -> None:
        self._deadline.check()
        if self._samples:
            tree = self._samples.completed(tree, self._deadline.check)
        self._front.add(Checked(tree, self._run.offer(tree)))
