"""Gathers all trees within some caps from a graph of subtables, from the root down.

A worst-case cost goes down as a *budget* that each branch has in full. The other costs are sums,
and a branch may use what its siblings leave at their least. Each subtable's front tells that least,
so the search enters few subtables that lie on none of the trees.
"""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import add, le, sub
from typing import NamedTuple, TypeAlias

from exactree.engines.plans import planned_tree
from exactree.engines.subtables.fronts import RootFront, rising_fronts
from exactree.engines.subtables.layout import ANSWER, ERRORS, NO_ANSWER, ROOT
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
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Words
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.errors import WrongAnswerError
from exactree_models.listing import Listing
from exactree_models.tree import Tree
from exactree_models.values import Exact

# What a remembered front, set, start or entry of a histogram takes as Python objects.
ITEM_BYTES = 300

Budgets: TypeAlias = tuple[int, ...]
#: A subtable, with the budgets and the limit on sums that its trees must keep.
Request: TypeAlias = tuple[int, Budgets, Sums]


class Gathered:
    """Some of the wanted trees, or all if `is_whole`. It keeps none of the graph alive."""

    def __init__(self, front: RootFront, trees: TreeSet, *, is_whole: bool) -> None:
        self.is_whole = is_whole
        self.census = reduce(Census.either, trees.histogram.values())
        self._listing, self._answers = front.subtables.listing, front.subtables.answers
        self._numbering = Numbering(trees)

    def tree(self, number: int) -> Tree:
        """Trees are numbered from 0, and those with less of the first summed cost come first."""
        return planned_tree(self._listing, self._answers, self._numbering.plan(number), Deadline())


def gather(
    listing: Listing,
    owners: Sequence[int],
    optimum: Mapping[Cost, Exact],
    margin: Exact,
    run: Run,
) -> Iterator[Gathered]:
    """The optimal trees, from ever more subtables. The last is whole, unless the run is stopped.

    `optimum` has the proved value of each stage in turn, under the run's goal. Only a lone stage
    may have a `margin`. `owners` has, for each of the listing's features, the problem's feature
    that it asks. This may raise `OutOfRoom`.
    """
    first, *_ = stages = list(optimum)
    caps = {**run.goal.caps, **optimum}
    caps[first] = min(optimum[first] + margin, run.goal.caps.get(first, optimum[first] + margin))
    costs = [*stages, *sorted(caps.keys() - optimum.keys())]
    capped = [cost for cost in costs[1:] if cost in run.goal.caps]
    for front in rising_fronts(listing, costs, caps, run):
        is_complete = front.subtables.complete
        # Before the front reaches the optimum, its bounds are too weak to guide the search.
        if is_complete or (front.points and front.points[0][0] >= optimum[first]):
            search = _Search(front, _Axes(front, costs, stages, capped), owners)
            trees = search.trees()
            is_whole = not search.was_hurried and (is_complete or not search.met_open_subtable)
            if trees.histogram:
                yield Gathered(front, trees, is_whole=is_whole)
            elif is_whole:
                raise WrongAnswerError("the count missed a checked tree")
            if is_whole:
                return
            del search
        del front  # The graph is about to need its memory.


class _Axes:
    """Turns a vector with an entry for each cost into budgets and sums.

    The first sum has the summed stages as its digits, so that it orders trees as the stages do.
    No tree within the budgets and the caps is below the optimum in that order. So a tree that is
    within the optimum's first sum has just the optimum's costs.
    """

    def __init__(
        self, front: RootFront, costs: Sequence[Cost], stages: list[Cost], capped: list[Cost]
    ) -> None:
        self._caps = front.scale.axes.cap
        self._worst = [at for at, cost in enumerate(costs) if cost.is_worst_case]
        self._digits = [at for at, cost in enumerate(stages) if not cost.is_worst_case]
        self._capped = [costs.index(cost) for cost in capped if not cost.is_worst_case]

    def budgets(self, vector: Sequence[int]) -> Budgets:
        return tuple([vector[at] for at in self._worst])

    def sums(self, vector: Sequence[int]) -> Sums:
        order = 0
        for at in self._digits:
            order = order * (self._caps[at] + 1) + vector[at]
        return order, *[vector[at] for at in self._capped]


class _Question(NamedTuple):
    """A question as one subtable asks it."""

    number: int
    literals: Sequence[int]
    children: Sequence[int]


class _Search:
    def __init__(self, front: RootFront, axes: _Axes, owners: Sequence[int]) -> None:
        self.met_open_subtable = self.was_hurried = False
        self._front, self._axes, self._costs = front, axes, front.scale.axes
        self._subtables = subtables = front.subtables
        self._graph, self._literals = subtables.graph, subtables.literals
        self._question_of: list[int] = self._literals.question.tolist()
        self._owner = [owners[feature] for feature in self._literals.feature.tolist()]
        self._charges: list[list[int]] = self._costs.charge.tolist()
        # The graph drops a repeated split only between neighbouring thresholds of one feature.
        self._may_repeat = {owner for owner, shares in Counter(owners).items() if shares > 1}
        for owner, feature in zip(owners, subtables.listing.features, strict=True):
            if feature.is_number and feature.values:
                self._may_repeat.add(owner)
        self._leasts: dict[Budgets, dict[int, Sums | None]] = {}
        self._sets: dict[tuple[int, Budgets], list[TreeSet]] = {}
        self._room = subtables.memory_bytes - subtables.nbytes - front.nbytes

    def trees(self) -> TreeSet:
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
        for question in self._questions(subtable):
            if starts and self._must_hurry():
                break
            charge = self._charge(subtable, question.number)
            left = tuple(map(sub, budgets, self._axes.budgets(charge)))
            own = self._axes.sums(charge)
            limits = self._child_limits(question, left, tuple(map(sub, limit, own)))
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
        return self._remember(subtable, budgets, limit, starts)

    def _must_hurry(self) -> bool:
        """Out of time or room, each subtable settles for its first start: a part of the trees."""
        self.was_hurried = bool(self._subtables.deadline.flag[0])
        return self.was_hurried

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
        if self._room < 0:
            self._subtables.deadline.stop(Stop.MEMORY_LIMIT)
        trees = TreeSet(limit, starts, histogram)
        self._sets.setdefault((subtable, budgets), []).append(trees)
        return trees

    def _leaf(self, subtable: int, limit: Sums) -> Iterator[Start]:
        answer, errors = int(self._graph.answer[subtable]), 0
        if own_leaf := self._graph.own_leaf[subtable].tolist():
            answer, errors = own_leaf[ANSWER], own_leaf[ERRORS]
        if answer != NO_ANSWER:
            parts = zip(self._costs.leaf, self._costs.error, strict=True)
            own = self._axes.sums([leaf + error * errors for leaf, error in parts])
            if all(map(le, own, limit)):
                yield Start(~answer, own, (), (), {own: Census(1, 0, 0)})

    def _questions(self, subtable: int) -> Iterator[_Question]:
        """One question for each way in which a feature splits the subtable's rows."""
        self.met_open_subtable |= bool(self._subtables.is_open(subtable))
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

    def _child_limits(self, question: _Question, budgets: Budgets, limit: Sums) -> list[Sums]:
        """For each branch, what the others leave of `limit`. Empty if no tree can keep it."""
        known, leasts = self._leasts.setdefault(budgets, {}), []
        for child in question.children:
            if child not in known:
                known[child] = self._least(child, budgets)
            if (least := known[child]) is None:
                return []
            leasts.append(least)
            limit = tuple(map(sub, limit, least))
        return [tuple(map(add, limit, least)) for least in leasts] if min(limit) >= 0 else []

    def _least(self, subtable: int, budgets: Budgets) -> Sums | None:
        """No tree within the budgets is below this in any sum. None if there is no such tree."""
        self._room -= ITEM_BYTES
        within = [
            self._axes.sums(point)
            for point in self._front.of(subtable)
            if all(map(le, self._axes.budgets(point), budgets))
        ]
        return tuple(map(min, zip(*within, strict=True))) or None
