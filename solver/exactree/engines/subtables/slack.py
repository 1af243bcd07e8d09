"""How much of a limit each branch of a question may use, given the least that the others need.

A worst-case cost goes down as a *budget* that each branch has in full. The other costs are sums.
"""

from collections.abc import Sequence
from operator import add, le, sub
from typing import Protocol, TypeAlias

from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.fronts import RootFront
from exactree.engines.subtables.layout import INFINITE, NO_ANSWER
from exactree.engines.subtables.splits import Splits
from exactree.engines.subtables.tree_sets import Sums
from exactree_models.costs import Cost
from exactree_models.listing import Path

Budgets: TypeAlias = tuple[int, ...]


class SumAxes:
    """Turns a vector with an entry for each of a scale's costs into budgets and sums.

    The first sum has the summed `stages` as its digits, so that it orders trees as the stages do.
    No tree within the budgets and the caps is below the optimum in that order. So a tree that is
    within the optimum's first sum has just the optimum's costs. Each `capped` cost is a sum too.
    """

    def __init__(self, scale: CostScale, stages: list[Cost], capped: list[Cost]) -> None:
        costs, self._caps = scale.costs, scale.axes.cap
        self._worst = [at for at, cost in enumerate(costs) if cost.is_worst_case]
        self._digits = [costs.index(cost) for cost in stages if not cost.is_worst_case]
        self._capped = [costs.index(cost) for cost in capped if not cost.is_worst_case]
        #: What a leaf adds, and what each unit of weight adds that it gets wrong.
        self.leaf, self.error = self.sums(scale.axes.leaf), self.sums(scale.axes.error)

    def of_leaf(self, errors: int) -> Sums:
        return tuple([own + errors * each for own, each in zip(self.leaf, self.error, strict=True)])

    def budgets(self, vector: Sequence[int]) -> Budgets:
        return tuple([vector[at] for at in self._worst])

    def sums(self, vector: Sequence[int]) -> Sums:
        order = 0
        for at in self._digits:
            order = order * (self._caps[at] + 1) + vector[at]
        return order, *[vector[at] for at in self._capped]


class Slack(Protocol):
    def __len__(self) -> int:
        """How many bounds it remembers."""

    def limits(self, children: Sequence[int], budgets: Budgets, limit: Sums) -> list[Sums]:
        """For each child, what the others leave of `limit`. Empty if no trees can keep it."""


class SlackByFronts:
    """Reads each subtable's least sums from its front."""

    def __init__(self, front: RootFront, axes: SumAxes) -> None:
        self._front, self._axes = front, axes
        self._leasts: dict[tuple[int, Budgets], Sums] = {}

    def __len__(self) -> int:
        return len(self._leasts)

    def limits(self, children: Sequence[int], budgets: Budgets, limit: Sums) -> list[Sums]:
        leasts = []
        for child in children:
            if (least := self._leasts.get((child, budgets))) is None:
                least = self._leasts[child, budgets] = self._least(child, budgets)
            if not least:
                return []
            leasts.append(least)
            limit = tuple(map(sub, limit, least))
        return [tuple(map(add, limit, least)) for least in leasts] if min(limit) >= 0 else []

    def _least(self, subtable: int, budgets: Budgets) -> Sums:
        """No tree within the budgets is below this in any sum. Empty if there is no such tree."""
        within = [
            self._axes.sums(point)
            for point in self._front.of(subtable)
            if all(map(le, self._axes.budgets(point), budgets))
        ]
        return tuple(map(min, zip(*within, strict=True)))


class SubtableSearch(Protocol):
    def least(self, path: Path, depth: int | None, target: int) -> int:
        """The least sum of a tree below a path, or else a bound of at least `target`."""


class SlackBySearch:
    """For one sum, with depth as the only budget."""

    def __init__(self, splits: Splits, search: SubtableSearch, axes: SumAxes) -> None:
        self._splits, self._search, self._axes = splits, search, axes
        #: A bound on the sum, and whether a tree attains it.
        self._known: dict[tuple[int, Budgets], tuple[int, bool]] = {}

    def __len__(self) -> int:
        return len(self._known)

    def limits(self, children: Sequence[int], budgets: Budgets, limit: Sums) -> list[Sums]:
        depth, known = budgets[0] if budgets else None, self._known
        if depth is not None and depth < 0:
            return []
        for child in children:
            if (child, budgets) not in known:
                known[child, budgets] = self._first_bound(child, depth)
        spare = limit[0] - sum(known[child, budgets][0] for child in children)
        if spare < 0:
            return []
        # A small child is settled soon, and leaves the large ones a lower target to refute.
        for child in sorted(children, key=self._splits.size):
            bound, is_exact = known[child, budgets]
            if spare >= 0 and not is_exact:
                target = bound + spare + 1
                found = self._search.least(self._splits.path(child), depth, target)
                known[child, budgets] = found, found < target
                spare -= found - bound
        return [(known[child, budgets][0] + spare,) for child in children] if spare >= 0 else []

    def _first_bound(self, subtable: int, depth: int | None) -> tuple[int, bool]:
        if depth != 0 and not self._splits.is_closed(subtable):
            return self._axes.leaf[0], False  # Every tree has a leaf.
        answer, errors = self._splits.as_leaf(subtable)
        return INFINITE if answer == NO_ANSWER else self._axes.of_leaf(errors)[0], True
