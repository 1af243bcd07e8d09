"""The Pareto front of errors against a tree's leaves, nodes or depth."""

from dataclasses import replace
from itertools import count

from exactree.api.routing import Router
from exactree.engines.errors.engine import front as search_front
from exactree.engines.errors.engine import supports_front
from exactree.engines.front_points import FrontPoints
from exactree.engines.greedy.errors import trees_by_size
from exactree.runtime.budget import within_memory
from exactree.runtime.run import Checked, EngineName, Run
from exactree_models.costs import Cost
from exactree_models.tree import Tree


class ErrorFrontSearch:
    """`run` checks the trees, and has the caps, the deadline and the settings."""

    def __init__(self, front: FrontPoints, router: Router, run: Run) -> None:
        self._front, self._router, self._run = front, router, run
        (self._shape,) = set(front.axes) - {Cost.ERRORS}

    def search(self) -> bool:
        """False if it only has greedy points, since the goal is one for the general search."""
        rows, run, shape = self._router.rows, self._run, self._shape
        with within_memory(run.deadline):
            if shape is Cost.DEPTH:
                self._front.is_exact = self._by_rising_depth()
                return True
            for tree in trees_by_size(rows, run, shape):
                self._offer(tree)
            if not supports_front(rows, run.goal, shape):
                return False
            self._front.is_exact = search_front(rows, run, shape, self._offer)
        return True

    def _by_rising_depth(self) -> bool:
        """The fewest errors at each depth, until no tree of any depth has fewer."""
        greedy = self._solve(None, EngineName.GREEDY)
        for depth in range(self._deepest):
            self._solve(depth, EngineName.GREEDY)
        is_bounded = greedy.finished
        for depth in count():
            if depth >= self._deepest and not is_bounded:
                if not self._solve(None, EngineName.AUTO).finished:
                    return False
                is_bounded = True
            # The deepest point now has the fewest errors, and each smaller depth has been solved.
            if depth >= self._deepest:
                break
            if not self._solve(depth, EngineName.AUTO).finished:
                return False
        return True

    @property
    def _deepest(self) -> int:
        depths = (checked.verdict.costs[Cost.DEPTH] for checked in self._front.trees.values())
        return int(max(depths, default=0))

    def _solve(self, depth: int | None, wanted: EngineName) -> Run:
        outer = self._run
        caps = outer.goal.caps if depth is None else {**outer.goal.caps, Cost.DEPTH: depth}
        goal = replace(outer.goal, cost=Cost.ERRORS, caps=caps)
        run = Run(goal, outer.check, outer.deadline, outer.settings)
        try:
            self._router.pursue(run, wanted)
        finally:
            if run.best:
                self._front.add(run.best)
        outer.deadline.check()
        return run

    def _offer(self, tree: Tree) -> None:
        self._front.add(Checked(tree, self._run.offer(tree)))
