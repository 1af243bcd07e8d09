"""All the optimal trees of a listing, once the optimum is proved."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Self, TypeAlias

from exactree.engines.plans import planned_tree
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.fronts import rising_fronts
from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables
from exactree.engines.subtables.slack import (
    Slack,
    SlackByFronts,
    SlackBySearch,
    SubtableSearch,
    SumAxes,
)
from exactree.engines.subtables.splits import ListedSplits
from exactree.engines.subtables.tree_search import GraphSearch, TreeSearch
from exactree.engines.subtables.tree_sets import Census, Numbering, TreeSet
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing
from exactree_models.tree import Tree
from exactree_models.values import Exact

NewSearch: TypeAlias = Callable[[Listing, Run], SubtableSearch]


class Gathered:
    """Some of the wanted trees, or all if `is_whole`. It keeps none of the search alive."""

    def __init__(self, search: TreeSearch, trees: TreeSet) -> None:
        self.is_whole = search.is_whole
        self.census = reduce(Census.either, trees.histogram.values())
        self._listing, self._answers = search.splits.listing, search.splits.answers
        self._numbering = Numbering(trees)

    @classmethod
    def by(cls, search: TreeSearch, caps: tuple[int, ...]) -> Self | None:
        """None if it finds no tree within the caps, or is stopped before it has one."""
        trees = search.trees(caps)
        return cls(search, trees) if trees.histogram else None

    def tree(self, number: int) -> Tree:
        """Trees are numbered from 0, and those with less of the first summed cost come first."""
        return planned_tree(self._listing, self._answers, self._numbering.plan(number), Deadline())


class Wanted:
    """The optimal trees of a listing, as caps on every cost that matters.

    `optimum` has the proved value of each stage in turn, under the run's goal. Only a lone stage
    may have a `margin`. `owners` has, for each of the listing's features, the problem's feature
    that it asks. Each way to gather the trees may raise `OutOfRoom`.
    """

    def __init__(
        self,
        listing: Listing,
        owners: Sequence[int],
        optimum: Mapping[Cost, Exact],
        margin: Exact,
        run: Run,
    ) -> None:
        self.listing, self.owners, self.run = listing, owners, run
        first, *_ = self._stages = list(optimum)
        self._optimum, highest = optimum[first], optimum[first] + margin
        self._caps = {**run.goal.caps, **optimum}
        self._caps[first] = min(highest, run.goal.caps.get(first, highest))
        self._costs = [*self._stages, *sorted(self._caps.keys() - optimum.keys())]
        self.goal = replace(run.goal, caps=self._caps)
        #: The costs that add up over the branches.
        self.summed = [cost for cost in self._costs if not cost.is_worst_case]
        # The first sum keeps the cap on the first stage, and that on a lone summed stage.
        is_lone_stage = len(self.summed) == 1 and self.summed[0] in optimum
        self._capped = [c for c in self._costs[1:] if c in run.goal.caps and not is_lone_stage]

    @cached_property
    def scale(self) -> CostScale:
        return CostScale(self.listing, self._costs, self._caps, self.goal.leaf_rules.price)

    @cached_property
    def axes(self) -> SumAxes:
        return SumAxes(self.scale, self._stages, self._capped)

    @property
    def prices(self) -> tuple[int, int, int] | None:
        """What an error, a leaf and a question add, if only one such sum and depth count."""
        is_weighed = any(cost.is_average or cost.is_priced for cost in self._costs)
        if is_weighed or len(self.axes.leaf) > 1 or not self.summed:
            return None
        question = self.axes.sums([int(cost is Cost.NODES) for cost in self._costs])
        return self.axes.error[0], self.axes.leaf[0], question[0]

    def by_fronts(self, most_subtables: int = MOST_SUBTABLES) -> Iterator[Gathered]:
        """From ever more subtables. The last is whole, unless the run is stopped."""
        for front in rising_fronts(self.listing, self._costs, self._caps, self.run, most_subtables):
            subtables = front.subtables
            # Before the front reaches the optimum, its bounds are too weak to guide the search.
            if subtables.complete or (front.points and front.points[0][0] >= self._optimum):
                splits = ListedSplits(subtables, self.scale, self.owners, expands=False)
                room = subtables.room - front.nbytes
                if gathered := self._gathered(splits, SlackByFronts(front, self.axes), room):
                    yield gathered
                    if gathered.is_whole:
                        return
            del front  # The graph is about to need its memory.

    def by_search(self, new_search: NewSearch) -> Gathered | None:
        """Lists only the subtables of the trees, and their children. It needs `prices`."""
        share = with_share_of_memory(self.run, self.goal)
        subtables = Subtables(
            self.listing,
            share.deadline,
            share.settings.memory_bytes,
            goal=replace(self.goal, caps={}),  # The budgets keep the cap on depth.
            counts_errors=any(self.axes.error),
        )
        splits = ListedSplits(subtables, self.scale, self.owners, expands=True)
        slack = SlackBySearch(splits, new_search(subtables.listing, share), self.axes)
        return self._gathered(splits, slack, subtables.room)

    def _gathered(self, splits: ListedSplits, slack: Slack, room: int) -> Gathered | None:
        return Gathered.by(GraphSearch(splits, self.axes, slack, room), self.scale.axes.cap)


def with_share_of_memory(run: Run, goal: Goal) -> Run:
    """The subtables, the sets of trees and the search that gives bounds each get a third."""
    share = replace(run.settings, memory=max(1, run.settings.memory // 3))
    return Run(goal, run.check, run.deadline, share)
