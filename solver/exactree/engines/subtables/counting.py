"""Gathers all trees within some caps from a graph of subtables, from the root down.

The search takes a question only if bounds on its branches leave room for a tree, so it enters few
subtables that lie on none of the trees.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import groupby
from operator import le, sub
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.engines.plans import planned_tree
from exactree.engines.subtables.fronts import CostScale, rising_fronts
from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables
from exactree.engines.subtables.layout import NO_ANSWER, ROOT, SubtableGraph
from exactree.engines.subtables.slack import (
    Budgets,
    Slack,
    SlackByFronts,
    SlackBySearch,
    SubtableSearch,
    SumAxes,
)
from exactree.engines.subtables.tree_sets import (
    Census,
    Histogram,
    Numbering,
    Start,
    Sums,
    TreeSet,
    include,
    joined,
)
from exactree.runtime.deadline import Deadline, Stop, Stopped
from exactree.runtime.kernels import Words
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Listing
from exactree_models.tree import Tree
from exactree_models.values import Exact

# What a remembered front, set, start or entry of a histogram takes as Python objects.
ITEM_BYTES = 300

#: A subtable, with the budgets and the limit on sums that its trees must keep.
Request: TypeAlias = tuple[int, Budgets, Sums]


class Gathered:
    """Some of the wanted trees, or all if `is_whole`. It keeps none of the graph alive."""

    def __init__(self, subtables: Subtables, trees: TreeSet, *, is_whole: bool) -> None:
        self.is_whole = is_whole
        self.census = reduce(Census.either, trees.histogram.values())
        self._listing, self._answers = subtables.listing, subtables.answers
        self._numbering = Numbering(trees)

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
        self._listing, self._owners, self._run = listing, owners, run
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
    def _scale(self) -> CostScale:
        return CostScale(self._listing, self._costs, self._caps, self.goal.leaf_rules.price)

    @cached_property
    def _axes(self) -> SumAxes:
        return SumAxes(self._costs, self._scale.axes.cap, self._stages, self._capped)

    @property
    def prices(self) -> tuple[int, int, int] | None:
        """What an error, a leaf and a question add, if only one such sum and depth count."""
        axes, question = self._scale.axes, [int(cost is Cost.NODES) for cost in self._costs]
        is_weighed = any(cost.is_average or cost.is_priced for cost in self._costs)
        (error, *others), (leaf, *_) = self._axes.sums(axes.error), self._axes.sums(axes.leaf)
        if is_weighed or others or not self.summed:
            return None
        return error, leaf, self._axes.sums(question)[0]

    def by_fronts(self, most_subtables: int = MOST_SUBTABLES) -> Iterator[Gathered]:
        """From ever more subtables. The last is whole, unless the run is stopped."""
        run, costs, axes = self._run, self._costs, self._axes
        for front in rising_fronts(self._listing, costs, self._caps, run, most_subtables):
            # Before the front reaches the optimum, its bounds are too weak to guide the search.
            if front.subtables.complete or (front.points and front.points[0][0] >= self._optimum):
                parts = front.subtables, self._scale, axes, SlackByFronts(front, axes)
                if gathered := _Search(*parts, self._owners, front.nbytes).gathered():
                    yield gathered
                    if gathered.is_whole:
                        return
                del parts
            del front  # The graph is about to need its memory.

    def by_search(self, new_search: Callable[[Listing, Run], SubtableSearch]) -> Gathered | None:
        """Lists only the subtables of the trees, and their children. It needs `prices`."""
        assert self.prices
        run, (error, leaf, _) = self._run, self.prices
        half = replace(run.settings, memory=max(1, run.settings.memory // 2))
        subtables = Subtables(
            self._listing,
            run.deadline,
            half.memory_bytes,
            goal=replace(self.goal, caps={}),  # The budgets keep the cap on depth.
            counts_errors=error > 0,
        )
        search = new_search(subtables.listing, Run(self.goal, run.check, run.deadline, half))
        slack = SlackBySearch(subtables, search, error, leaf)
        parts = subtables, self._scale, self._axes, slack
        return _Search(*parts, self._owners, expands=True).gathered()


class _Question(NamedTuple):
    """A question as one subtable asks it."""

    number: int
    literals: Sequence[int]
    children: Sequence[int]


class _Search:
    """`held` is the memory that `slack` starts with. With `expands`, it lists what it enters."""

    def __init__(
        self,
        subtables: Subtables,
        scale: CostScale,
        axes: SumAxes,
        slack: Slack,
        owners: Sequence[int],
        held: int = 0,
        *,
        expands: bool = False,
    ) -> None:
        self._subtables, self._literals, self._costs = subtables, subtables.literals, scale.axes
        self._axes, self._slack, self._expands = axes, slack, expands
        self._is_whole = True
        self._question_of: list[int] = self._literals.question.tolist()
        self._owner = [owners[feature] for feature in self._literals.feature.tolist()]
        self._charges: list[list[int]] = self._costs.charge.tolist()
        # The graph drops a repeated split only between neighbouring thresholds of one feature.
        self._may_repeat = {owner for owner, shares in Counter(owners).items() if shares > 1}
        for owner, feature in zip(owners, subtables.listing.features, strict=True):
            if feature.is_number and feature.values:
                self._may_repeat.add(owner)
        self._sets: dict[tuple[int, Budgets], list[TreeSet]] = {}
        self._room = subtables.memory_bytes - subtables.nbytes - held

    @property
    def _graph(self) -> SubtableGraph:
        return self._subtables.graph

    def gathered(self) -> Gathered | None:
        """None if the graph has no such tree, or if it is stopped before it has one."""
        if not (trees := self._trees()).histogram:
            return None
        return Gathered(self._subtables, trees, is_whole=self._is_whole)

    def _trees(self) -> TreeSet:
        """Runs `_collect` with a stack of its own, since a tree may be very deep."""
        caps = self._costs.cap
        stack = [self._collect(ROOT, self._axes.budgets(caps), self._axes.sums(caps))]
        found: TreeSet | None = None
        while stack:
            try:
                request = next(stack[-1]) if found is None else stack[-1].send(found)
            except StopIteration as end:
                stack.pop()
                found = end.value
            else:
                stack.append(self._collect(*request))
                found = None
        assert found
        return found

    def _collect(
        self, subtable: int, budgets: Budgets, limit: Sums
    ) -> Generator[Request, TreeSet, TreeSet]:
        """A subtable's trees. It yields a request for each set of subtrees that is not known."""
        starts = list(self._leaf(subtable, limit))
        try:
            yield from self._add_questions(subtable, budgets, limit, starts)
        except Stopped:
            self._is_whole = False
        return self._remember(subtable, budgets, limit, starts)

    def _add_questions(
        self, subtable: int, budgets: Budgets, limit: Sums, starts: list[Start]
    ) -> Generator[Request, TreeSet, None]:
        for question in self._questions(subtable):
            if starts and self._subtables.deadline.flag[0]:
                raise Stopped  # Each subtable that is still entered settles for its first start.
            charge = self._charge(subtable, question.number)
            left = tuple(map(sub, budgets, self._axes.budgets(charge)))
            own = self._axes.sums(charge)
            limits = self._slack.limits(question.children, left, tuple(map(sub, limit, own)))
            if not limits:
                continue
            asked = 1 << self._owner[question.number]
            histogram, below = {own: Census(1, asked, asked)}, []
            for child, child_limit in zip(question.children, limits, strict=True):
                request = child, left, child_limit
                below.append(self._known(*request) or (yield request))
                if not (histogram := joined(histogram, below[-1].histogram, limit)):
                    break
            else:
                first = int(self._literals.first[question.number])
                branches = [literal - first for literal in question.literals]
                starts.append(Start(question.number, own, branches, below, histogram))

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
        if self._room < ITEM_BYTES * len(self._slack):
            self._subtables.deadline.stop(Stop.MEMORY_LIMIT)
        trees = TreeSet(limit, starts, histogram)
        self._sets.setdefault((subtable, budgets), []).append(trees)
        return trees

    def _leaf(self, subtable: int, limit: Sums) -> Iterator[Start]:
        answer, errors = self._subtables.as_leaf(subtable)
        if answer != NO_ANSWER:
            parts = zip(self._costs.leaf, self._costs.error, strict=True)
            own = self._axes.sums([leaf + error * errors for leaf, error in parts])
            if all(map(le, own, limit)):
                yield Start(~answer, own, (), (), {own: Census(1, 0, 0)})

    def _questions(self, subtable: int) -> Iterator[_Question]:
        """One question for each way in which a feature splits the subtable's rows."""
        if self._subtables.is_open(subtable):
            if self._expands:
                self._subtables.expand(np.array([subtable]))
            elif not self._subtables.complete:  # Or else the caps leave no room for a question.
                self._is_whole = False
        edges = slice(self._graph.first[subtable], self._graph.last[subtable])
        children: list[int] = self._graph.child[edges].tolist()
        seen, done = set(), 0
        if self._may_repeat and children:
            rows = self._rows(subtable)
        listed: list[int] = self._graph.literal[edges].tolist()
        for number, group in groupby(listed, self._question_of.__getitem__):
            literals = list(group)
            done += len(literals)
            if (owner := self._owner[number]) in self._may_repeat:
                split = owner, frozenset(map(bytes, self._literals.rows[literals] & rows))
                if split in seen:
                    continue
                seen.add(split)
            yield _Question(number, literals, children[done - len(literals) : done])

    def _rows(self, subtable: int) -> Words:
        rows = self._literals.all_rows
        while subtable != ROOT:
            rows = rows & self._literals.rows[self._graph.entry[subtable]]
            subtable = self._graph.parent[subtable]
        return rows

    def _charge(self, subtable: int, question: int) -> list[int]:
        """What a question adds to each cost here."""
        costs, charge = self._costs, self._charges[question]
        if any(costs.priced) and (bit := int(self._literals.paid_bit[question])) >= 0:
            is_paid = int(self._graph.keys[subtable, bit >> 6]) >> (bit & 63) & 1
            pairs = zip(charge, costs.priced, strict=True)
            charge = [0 if is_paid and is_priced else due for due, is_priced in pairs]
        if any(costs.weighted):
            weight = int(self._graph.weight[subtable])
            pairs = zip(charge, costs.weighted, strict=True)
            charge = [due * weight if is_weighted else due for due, is_weighted in pairs]
        return charge
