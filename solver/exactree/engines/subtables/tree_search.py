"""Gathers a subtable's trees within some limits, from the root down.

The search takes a question only if bounds on its branches leave room for a tree, so it enters few
subtables that lie on none of the trees.
"""

from abc import ABC, abstractmethod
from operator import le, sub

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.subtables.layout import NO_ANSWER, ROOT
from exactree.engines.subtables.slack import Budgets, Slack, SumAxes
from exactree.engines.subtables.splits import ListedSplits, Split, Splits
from exactree.engines.subtables.tree_sets import (
    Census,
    Histogram,
    Start,
    Sums,
    TreeSet,
    include,
    joined,
)
from exactree.runtime.deadline import Stop, Stopped

# What a remembered bound, set, start or entry of a histogram takes as Python objects.
ITEM_BYTES = 300


class TreeSearch(ABC):
    """Once it has used `room` bytes it stops the run. A stopped search keeps what it has found."""

    def __init__(self, splits: Splits, axes: SumAxes, slack: Slack, room: int) -> None:
        self.splits, self._axes, self._slack, self._room = splits, axes, slack, room
        self._was_stopped = False
        self._sets: dict[tuple[int, Budgets], list[TreeSet]] = {}

    @property
    def is_whole(self) -> bool:
        """Whether the sets so far lack no tree."""
        return not self._was_stopped

    def trees(self, caps: tuple[int, ...]) -> TreeSet:
        """The whole listing's trees within a cap on each cost."""
        return unwound(self._collect(ROOT, self._axes.budgets(caps), self._axes.sums(caps)))

    @abstractmethod
    def _add_questions(
        self, subtable: int, budgets: Budgets, limit: Sums, starts: list[Start]
    ) -> Recursion[None]:
        """Adds to `starts` each question that begins some tree."""

    def _collect(self, subtable: int, budgets: Budgets, limit: Sums) -> Recursion[TreeSet]:
        starts = []
        answer, errors = self.splits.as_leaf(subtable)
        if answer != NO_ANSWER and all(map(le, own := self._axes.of_leaf(errors), limit)):
            starts.append(Start(~answer, own, (), (), {own: Census(1, 0, 0)}))
        try:
            yield from self._add_questions(subtable, budgets, limit, starts)
        except Stopped:
            self._was_stopped = True
        return self._remember(subtable, budgets, limit, starts)

    def _limits(self, split: Split, budgets: Budgets, limit: Sums) -> list[Sums]:
        """What each branch may use. Empty if the bounds leave no room for this question."""
        left = tuple(map(sub, budgets, self._axes.budgets(split.charge)))
        shared = tuple(map(sub, limit, self._axes.sums(split.charge)))
        return self._slack.limits(split.children, left, shared)

    def _start(
        self, split: Split, budgets: Budgets, limit: Sums, limits: list[Sums]
    ) -> Recursion[Start | None]:
        """The trees that begin with a question, if there are any."""
        left = tuple(map(sub, budgets, self._axes.budgets(split.charge)))
        own, asked = self._axes.sums(split.charge), 1 << split.owner
        histogram, below = {own: Census(1, asked, asked)}, []
        for child, child_limit in zip(split.children, limits, strict=True):
            request = child, left, child_limit
            below.append(self._known(*request) or (yield self._collect(*request)))
            if not (histogram := joined(histogram, below[-1].histogram, limit)):
                return None
        return Start(split.question, own, split.branches, below, histogram)

    def _known(self, subtable: int, budgets: Budgets, limit: Sums) -> TreeSet | None:
        """A set with a wider limit will do, since joining drops the trees that are too costly."""
        for trees in self._sets.get((subtable, budgets), ()):
            if all(map(le, limit, trees.limit)):
                return trees
        return None

    def _remember(
        self, subtable: int, budgets: Budgets, limit: Sums, starts: list[Start]
    ) -> TreeSet:
        histogram: Histogram = {}
        for start in starts:
            self._room -= ITEM_BYTES * (1 + len(start.histogram))
            for sums, census in start.histogram.items():
                include(histogram, sums, census)
        self._room -= ITEM_BYTES * (2 + len(histogram))
        self._require_room()
        trees = TreeSet(limit, starts, histogram)
        self._sets.setdefault((subtable, budgets), []).append(trees)
        return trees

    def _require_room(self) -> None:
        if self._room < ITEM_BYTES * len(self._slack):
            self.splits.deadline.stop(Stop.MEMORY_LIMIT)


class GraphSearch(TreeSearch):
    """Tries each question that a graph of subtables lists."""

    splits: ListedSplits

    @property
    def is_whole(self) -> bool:
        return super().is_whole and self.splits.is_whole

    def _add_questions(
        self, subtable: int, budgets: Budgets, limit: Sums, starts: list[Start]
    ) -> Recursion[None]:
        for split in self.splits.of(subtable):
            if starts and self.splits.deadline.flag[0]:
                raise Stopped  # Each subtable that is still entered settles for its first start.
            limits = self._limits(split, budgets, limit)
            if limits and (start := (yield from self._start(split, budgets, limit, limits))):
                starts.append(start)
