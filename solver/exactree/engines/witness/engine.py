"""The `search` engine for listed inputs."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from math import inf, prod

import numpy as np

from exactree.engines.greedy import tables
from exactree.engines.greedy.grids import grid_of
from exactree.engines.plans import numbered_answers, planned_tree
from exactree.engines.witness import lazy_rows
from exactree.engines.witness.gap import GapSearch, Relaxation
from exactree.engines.witness.numbers.driver import NumberSearch, suits, without_caps
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.shared_prices import PriceGroups
from exactree.engines.witness.whole_numbers import WholeNumbers
from exactree.runtime.budget import OutOfRoom, Work, completed, within_memory
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing
from exactree_models.tree import Tree

# The table of subcubes fills so many entries in the time that the search takes for a node.
SUBCUBES_PER_NODE = 200
AID_SHARE = 1 / 4


def supports(listing: Listing, goal: Goal) -> bool:
    return tables.supports(listing, goal)


def run(listing: Listing, run: Run) -> None:
    """The search to its end, with the two methods that can stand in for it on a large listing."""
    with within_memory(run.deadline):
        is_large = len(listing) > tables.ROWS_SEARCHED_AT_ONCE
        try:
            if is_large and not run.finished and run.goal.costs == {Cost.DEPTH}:
                _search_or_fill_subcubes(listing, run)
            completed(work(listing, run))
        except OutOfRoom:
            tables.run(listing, run)  # There is no room to search, so these trees are all.
            if not run.finished:
                raise


def work(listing: Listing, run: Run) -> Work[None]:
    """The search, for a caller that has other things to try. It may raise `OutOfRoom`.

    Between two rounds it yields the nodes that the next may take. If the best tree of the last
    relaxation still breaks a cap, the pass over all subtables decides.
    """
    if _needs_no_question(listing):
        run.offer(listing.grow(lambda rows, path: 0))
        if not run.finished:
            run.refute()  # A lone leaf is least in every cost, and even it breaks a cap.
    for relaxation in _relaxations(run.goal):
        if not run.finished and (relaxation.cost is run.goal.cost or run.best is None):
            yield from _aided(_solve(listing, relaxation, run), _by_symmetry(listing, run), run)
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.subtables import fronts
        fronts.search(listing, run)


def _by_symmetry(listing: Listing, run: Run) -> Work[None]:
    with run.deadline.loading():
        from exactree.engines.witness import symmetry
    yield from symmetry.work(listing, run)


def _needs_no_question(listing: Listing) -> bool:
    return bool(listing.common_answers(np.arange(len(listing))))


def _search_or_fill_subcubes(listing: Listing, run: Run) -> None:
    """With every input listed, the search gets about as long as the table of subcubes takes."""
    grid = grid_of(listing)
    if grid is None or not grid.is_full or any(f.intervals > 2 for f in grid.listing.features):
        return
    if _needs_no_question(listing):
        return
    subcubes = prod(size + 1 for size in grid.labels.shape)
    if subcubes > run.settings.memory_bytes * 3 // 4:
        return
    for nodes in _solve(listing, Relaxation(Cost.DEPTH, run.goal.caps), run):
        if nodes > subcubes // SUBCUBES_PER_NODE:
            break
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.symbolic.subcubes import shallowest_tree
        tree, depth = shallowest_tree(grid.listing, grid.labels, run.deadline)
        run.prove(depth)  # The table has every subcube's least depth, and the whole is one of them.
        run.offer(Tree(listing.features, tree.stored, tree.roots))


def _relaxations(goal: Goal) -> Iterator[Relaxation]:
    """Easier ones first. One whose cost is only a cap looks for any tree within it."""
    cost, caps = goal.cost, goal.caps
    others = sorted(set(caps) - {cost}, key=lambda other: (other is not goal.settled, other))
    worst_case = [other for other in others if other.is_worst_case][:1]
    additive = [other for other in others if not other.is_worst_case][:1]

    def keeping(cost: Cost, *kept: Cost) -> Relaxation:
        return Relaxation(cost, {each: caps[each] for each in (cost, *kept) if each in caps})

    yield from map(keeping, worst_case)
    if cost.is_worst_case:
        yield keeping(cost)
        for other in additive:
            yield keeping(other, *worst_case)
            yield keeping(cost, other)
    else:
        yield from (keeping(other, *worst_case) for other in additive)
        yield keeping(cost, *worst_case, *(other for other in additive if other is goal.settled))


def _solve(listing: Listing, relaxation: Relaxation, run: Run) -> Work[None]:
    costs = [*(cost for cost in relaxation.caps if cost is not relaxation.cost), relaxation.cost]
    finish: Callable[[Matrix], Tree] = partial(_planned, listing, run)
    # A kernel charges for every question, but a path pays for a number only once.
    if any(cost.is_priced for cost in costs) and any(f.may_be_free_again for f in listing.features):
        if not all(cost.is_priced for cost in costs):
            return
        groups = PriceGroups(listing, run.deadline)
        numbers = WholeNumbers(groups.merged)
        listing = numbers.whole

        def finish(plan: Matrix) -> Tree:
            return groups.apart(numbers.with_thresholds(_planned(numbers.whole, run, plan)))

    additive = tuple(cost for cost in costs if not cost.is_worst_case)
    limited = next((cost for cost in costs if cost.is_worst_case), None)
    objective = Objective(listing, additive, limited)
    if suits(objective):
        yield from NumberSearch(objective, relaxation, run, finish).work()
        return
    if lazy_rows.is_needed(objective):
        search = lazy_rows.work(objective, relaxation, run, finish, _search_for)
    else:
        search = GapSearch(objective, relaxation, run, finish).work()
    if relaxation.cost is run.goal.cost:
        search = _aided(search, without_caps(listing, run, finish), run)
    yield from search


def _search_for(objective: Objective) -> type[GapSearch]:
    return NumberSearch if suits(objective) else GapSearch


def _aided(search: Work[None], aid: Work[None], run: Run) -> Work[None]:
    """A search, with a share of its effort for other work between its rounds."""
    owed = 0.0
    with closing(search):
        for effort in search:
            owed += effort * AID_SHARE
            while owed > 0 and not run.finished:
                owed -= next(aid, inf)
            if run.finished:
                return
            yield effort


def _planned(listing: Listing, run: Run, plan: Matrix) -> Tree:
    return planned_tree(listing, numbered_answers(listing)[0], plan, run.deadline)
