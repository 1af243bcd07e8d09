"""Halves each number's thresholds, and drops an interval as soon as none of it can begin a tree.

No cost falls when a subtable gains rows. So the rows below an interval and those above it bound
the two sides of each threshold in it. This fails only where a leaf needs some number of rows.
"""

from collections.abc import Iterator
from operator import le

from exactree.engines.intervals.boxes import Boxes
from exactree.engines.recursion import Recursion
from exactree.engines.subtables.slack import Budgets, Slack, SumAxes
from exactree.engines.subtables.splits import Split
from exactree.engines.subtables.tree_search import TreeSearch
from exactree.engines.subtables.tree_sets import Start, Sums, TreeSet
from exactree_models.costs import Goal


class IntervalSearch(TreeSearch):
    """Without `wants_all`, a set has a tree of the least first sum, and perhaps no other."""

    splits: Boxes

    def __init__(
        self, boxes: Boxes, axes: SumAxes, slack: Slack, room: int, goal: Goal, *, wants_all: bool
    ) -> None:
        super().__init__(boxes, axes, slack, room // 2 if wants_all else room)
        self._is_monotone = goal.leaf_rules.least_rows <= 1
        # With several sums, a tree with more of the first may be the one that fits the others.
        self._tightens = not wants_all and len(axes.leaf) == 1
        #: What tells whether an interval has a tree, where the bounds are not enough.
        self._probe = self
        if wants_all:
            self._probe = IntervalSearch(boxes, axes, slack, room // 2, goal, wants_all=False)

    @property
    def is_whole(self) -> bool:
        return not (self._was_stopped or self._probe._was_stopped)

    def _add_questions(
        self, subtable: int, budgets: Budgets, limit: Sums, starts: list[Start]
    ) -> Recursion[None]:
        if self.splits.is_closed(subtable):
            return
        # Once the bounds have passed a question that begins no tree, intervals are searched too.
        trusts_bounds, seen = True, set()
        waiting: list[range] = []
        for split, halves in self._candidates(subtable, waiting):
            self._require_room()
            self.splits.deadline.check()
            if self._tightens and starts:
                limit = (min(starts[-1].histogram)[0] - 1,)  # Only a better tree is of use.
                if limit[0] < 0:
                    return
            if not (limits := self._limits(split, budgets, limit)):
                continue
            if halves:
                if trusts_bounds or (yield from self._probe._start(split, budgets, limit, limits)):
                    waiting += halves
            elif (parts := (split.owner, frozenset(split.children))) not in seen:
                seen.add(parts)
                if start := (yield from self._start(split, budgets, limit, limits)):
                    starts.append(start)
                else:
                    trusts_bounds = False

    def _candidates(
        self, subtable: int, waiting: list[range]
    ) -> Iterator[tuple[Split, list[range]]]:
        """Each question, or an interval with its two halves, which the caller may let wait."""
        boxes = self.splits
        for feature in boxes.askable(subtable):
            for split in boxes.others(subtable, feature):
                yield split, []
            for places in reversed(boxes.intervals(subtable, feature)):
                pieces = [places] if self._is_monotone else [range(at, at + 1) for at in places]
                waiting += pieces
            while waiting:
                places = waiting.pop()
                middle = len(places) // 2
                halves = [places[middle:], places[:middle]] if middle else []
                yield boxes.interval(subtable, feature, places), halves

    def _known(self, subtable: int, budgets: Budgets, limit: Sums) -> TreeSet | None:
        for trees in self._sets.get((subtable, budgets), ()):
            # The best tree is the answer under any limit.
            if all(map(le, limit, trees.limit)) or (self._tightens and trees.histogram):
                return trees
        return None
