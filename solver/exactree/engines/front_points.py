"""The points of a Pareto front while it is being found."""

from typing import TypeAlias

from exactree.runtime.run import Checked
from exactree_models.costs import Cost, Goal
from exactree_models.values import Exact

CostPair: TypeAlias = tuple[Exact, Exact]


class FrontPoints:
    """The checked trees within a goal's caps that no other tree found so far beats."""

    def __init__(self, axes: tuple[Cost, Cost], goal: Goal) -> None:
        self.axes, self._goal = axes, goal
        #: It is replaced and never changed, so other threads may read it at any time.
        self.trees: dict[CostPair, Checked] = {}
        #: Whether they are proved to be the whole front.
        self.is_exact = False

    def add(self, checked: Checked) -> None:
        first, second = (checked.verdict.costs[axis] for axis in self.axes)
        is_beaten = any(x <= first and y <= second for x, y in self.trees)
        if not is_beaten and self._goal.admits(checked.verdict.costs):
            kept = {(x, y): old for (x, y), old in self.trees.items() if x < first or y < second}
            self.trees = kept | {(first, second): checked}
