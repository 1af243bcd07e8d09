"""The exact engine for trees with errors. It turns a goal into jobs for a search.

A hard job comes after easier ones of less depth, whose trees are polished. So there are ever better
trees long before there is a proof.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from math import inf

from exactree.engines.errors import drafts
from exactree.engines.errors.aims import SIZES, Aim
from exactree.engines.errors.drafts import Draft
from exactree.engines.errors.equal_rows import certain_errors
from exactree.engines.errors.jobs import Prices
from exactree.engines.errors.polish import Polisher
from exactree.engines.errors.team import LITTLE_WORK, Team
from exactree.engines.greedy import errors as greedy
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Stop, Stopped
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.labelled_rows import LabelledRows
from exactree_models.tree import Tree

# Python recurses over a draft, so its depth is limited.
MOST_DEPTH = 128
# A job of this much work takes about a second. Before a quicker one, polishing is not worth it.
MUCH_WORK = 10**14


def supports(table: LabelledRows, goal: Goal) -> bool:
    return _is_supported(table, goal, None)


def supports_front(table: LabelledRows, goal: Goal, size: Cost) -> bool:
    return size in SIZES and _is_supported(table, goal, size)


def _is_supported(table: LabelledRows, goal: Goal, axis: Cost | None) -> bool:
    is_weighed = any(cost.is_average or cost.is_priced for cost in goal.costs)
    if is_weighed or goal.leaf_rules.uncertainty or not goal.allows_errors:
        return False
    aim = Aim(table, goal, axis)
    return bool(aim.prices or aim.size)


def run(table: LabelledRows, run: Run) -> None:
    if len(table) >= run.goal.leaf_rules.least_rows:
        _Pursuit(table, run).settle()
    # Every tree that is within the caps and better than the best has been ruled out.
    if run.upper is None:
        run.refute()
    else:
        run.prove(run.upper)


def front(table: LabelledRows, run: Run, size: Cost, report: Callable[[Tree], object]) -> bool:
    """Reports trees within the run's caps. Says whether those include the whole front."""
    if len(table) < run.goal.leaf_rules.least_rows:
        return True
    aim, team = Aim(table, run.goal, size), Team(table, run)
    counts_nodes, floor = aim.size is Cost.NODES, certain_errors(table)
    # For each size, what the errors of a new point must be under.
    sizes = range(1, aim.most_size(aim.most_depth()) + 1)
    below = [0] + [aim.errors_below(1, None)] * len(sizes)

    def last_size() -> int:
        return max((size for size, errors in enumerate(below) if errors > floor), default=0)

    for depth in _depths(team, lambda: aim.most_depth(last_size())):
        wanted = below[: 1 + min(last_size(), aim.most_size(depth))]
        found = team.solve(team.rows, depth, wanted, Prices(), counts_nodes)
        for draft in sorted(
            found, key=lambda draft: (draft.nodes if counts_nodes else draft.leaves, draft.errors)
        ):
            own = draft.nodes if counts_nodes else draft.leaves
            if own < len(below) and draft.errors < below[own]:
                below[own:] = [min(errors, draft.errors) for errors in below[own:]]
                report(drafts.as_tree(table, draft))
        if run.deadline.expired:
            return False
    return True


def _depths(team: Team, last: Callable[[], int]) -> Iterator[int]:
    """Rising depths, from one that is quick, to the last that is still needed."""
    depth, most = min(1, last()), min(last(), MOST_DEPTH)
    while depth < most and team.work(team.rows, depth + 1) <= LITTLE_WORK:
        depth += 1
    yield depth
    while depth < last():
        if depth == MOST_DEPTH:
            raise OutOfRoom(Stop.SIZE_LIMIT)
        # Where deep searches end at all, bounds keep their trees shallow, and they cost alike.
        depth = min(last(), MOST_DEPTH, depth + 1 if depth < 7 else 2 * depth)
        yield depth


class _Pursuit:
    def __init__(self, table: LabelledRows, run: Run) -> None:
        self._table, self._run, self._goal = table, run, run.goal
        self._aim, self._team = Aim(table, run.goal), Team(table, run)

    def settle(self) -> None:
        """Returns only once no better tree is left. A stopped run has at least a greedy tree."""
        run, team = self._run, self._team
        if team.work(team.rows, min(self._aim.most_depth(), MOST_DEPTH)) > LITTLE_WORK:
            greedy.start(self._table, run)
            run.deadline.check()
            if not run.finished:
                self._improve()
            return
        try:
            self._improve()  # This takes no longer than the greedy tree would.
        except (Stopped, OutOfRoom):
            greedy.start(self._table, run)
            raise

    def _improve(self) -> None:
        self._offer(drafts.leaf(self._table, self._team.rows))
        if self._goal.cost is Cost.DEPTH:
            self._raise_depth()
        elif self._goal.cost in SIZES and not self._aim.prices:
            self._raise_size()
        else:
            self._deepen()

    def _raise_depth(self) -> None:
        run, depth = self._run, int(self._run.lower)
        while depth <= self._last_depth() and not run.finished and not self._is_hopeless:
            if depth > MOST_DEPTH:
                raise OutOfRoom(Stop.SIZE_LIMIT)
            self._search(depth)
            depth += 1
            run.prove(min(depth, run.upper if run.upper is not None else depth))

    def _raise_size(self) -> None:
        aim, run = self._aim, self._run
        size = aim.size_within(self._goal.cost, run.lower - 1) + 1
        while size <= self._last_size() and not run.finished and not self._is_hopeless:
            if (depth := aim.most_depth(size)) > MOST_DEPTH:
                raise OutOfRoom(Stop.SIZE_LIMIT)
            # Once the depth can grow no more, all further sizes cost little more than one.
            last = self._last_size() if depth == aim.most_depth() else size
            self._search(depth, range(size, last + 1))
            size = last + 1
            run.prove(min(aim.least_cost(size), run.upper or aim.least_cost(size)))

    def _deepen(self) -> None:
        team = self._team
        for depth in _depths(team, self._last_depth):
            found = self._search(depth)
            last = min(self._last_depth(), MOST_DEPTH)
            if depth < last and team.work(team.rows, last) > MUCH_WORK:
                self._prove_floor()
                if not self._run.finished and self._goal.cost.counts_errors:
                    self._polish(depth, found)
            if self._run.finished:
                return

    def _search(self, depth: int, sizes: range | None = None) -> list[Draft]:
        """Offers the best trees of this depth that beat the run's, and raises if it was stopped."""
        aim, upper = self._aim, self._run.upper
        if aim.prices:
            below = [aim.priced_below(upper)]
        else:
            last = min(self._last_size(), aim.most_size(depth))
            sizes = sizes or range(1, last + 1)
            below = [aim.errors_below(size, upper) * (size in sizes) for size in range(last + 1)]
            if self._goal.cost not in (*SIZES, Cost.PENALIZED_ERRORS):
                # Size is only capped, so of the sizes with one limit the greatest stands for all.
                pairs = zip(below, [*below[1:], 0], strict=True)
                below = [errors * (errors != following) for errors, following in pairs]
        prices, counts_nodes = aim.prices or Prices(), aim.size is Cost.NODES
        found = self._team.solve(self._team.rows, depth, below, prices, counts_nodes)
        for draft in sorted(found, key=lambda draft: aim.costs(draft)[self._goal.cost]):
            self._offer(draft)
        self._run.deadline.check()
        return found

    def _polish(self, reach: int, found: list[Draft]) -> None:
        aim, team, run = self._aim, self._team, self._run
        depth = min(self._last_depth(), MOST_DEPTH)
        starts = list(found[:1])
        best = run.best.strategy if run.best else None
        if isinstance(best, Tree) and reach < best.depth <= depth:
            starts.append(drafts.of_tree(self._table, team.rows, best))
            # The shallow optimum's first question is often the better start, though it lost.
            if aim.prices:
                below = [drafts.leaf(self._table, team.rows).cost(aim.prices)]
                starts += team.solve(team.rows, reach, below, aim.prices, False)
        for start in starts:
            polisher = Polisher(team, run.deadline, reach, aim.prices or Prices())
            if not aim.prices:
                polisher.counts_nodes = aim.size is Cost.NODES
                size = start.nodes if polisher.counts_nodes else start.leaves
                polisher.spare = max(0, self._last_size() - size)
            self._offer(polisher.below(start, depth))
        run.deadline.check()

    def _offer(self, draft: Draft) -> None:
        costs, upper = self._aim.costs(draft), self._run.upper
        if self._goal.admits(costs) and (upper is None or costs[self._goal.cost] < upper):
            self._run.offer(drafts.as_tree(self._table, draft))

    @cached_property
    def _floor(self) -> int:
        return certain_errors(self._table)

    @property
    def _is_hopeless(self) -> bool:
        return self._run.upper is None and self._aim.errors_below(1, None) <= self._floor

    def _prove_floor(self) -> None:
        if self._is_hopeless:
            self._run.refute()
        elif self._goal.cost.counts_errors:
            least = self._aim.costs(Draft(self._team.rows, self._floor))[self._goal.cost]
            self._run.prove(int(least) if Fraction(least).denominator == 1 else least)

    def _last_size(self) -> int:
        """The greatest size that a better tree may have."""
        aim, cost, upper = self._aim, self._goal.cost, self._run.upper
        last = aim.most_size(aim.most_depth())
        if cost in SIZES and upper is not None:
            last = min(last, aim.size_within(cost, upper - 1))
        if Cost.PENALIZED_ERRORS not in self._goal.costs:
            return last if aim.errors_below(1, upper) > 0 else 0
        return bisect_left(
            range(1, last + 1), True, key=lambda size: aim.errors_below(size, upper) <= self._floor
        )

    def _last_depth(self) -> int:
        return self._aim.most_depth(self._last_size() if self._aim.size else inf)
