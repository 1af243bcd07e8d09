"""The `search` engine for listed inputs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from math import inf, prod

import numpy as np

from exactree.engines.greedy import tables
from exactree.engines.greedy.bounds import grid_of
from exactree.engines.witness.gap import FIRST_EFFORT, Climb, Slope
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.space import bytes_needed
from exactree.engines.witness.whole_numbers import read_whole, with_thresholds
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.listing import Listing
from exactree_models.tree import Tree

# The table of subcubes fills so many entries in the time that the search takes for a node.
SUBCUBES_PER_EFFORT = 200


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.kind is TreeKind.DDT and goal.queries is Queries.ATTRIBUTES


def run(listing: Listing, run: Run, most_effort: float = inf) -> None:
    """Climbs each slope in turn. A slope may ignore some caps, so its bound holds for the goal.

    If the best tree of the last slope still breaks a cap, the pass over all subtables decides.
    `most_effort` bounds the nodes of one round, for a caller that takes turns with the search.
    """
    if listing.common_answers(np.arange(len(listing))):
        run.offer(listing.grow(lambda rows, path: 0))
        if not run.finished:
            run.refute()
    if len(listing) > tables.FEW_ROWS and not run.finished and most_effort == inf:
        if run.goal.cost is Cost.DEPTH:
            _race_subcubes(listing, run)
        if not run.finished and bytes_needed(listing) >= run.settings.memory_bytes:
            tables.run(listing, run)  # There is no room to search, so these trees are all.
    for slope in _slopes(run.goal):
        if not run.finished and (slope.cost is run.goal.cost or run.best is None):
            _climb(listing, slope, run, most_effort)
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.subtables import front_engine as engine
        engine.run(listing, run)


def _race_subcubes(listing: Listing, run: Run) -> None:
    """With every input listed, the search gets about as long as the table of subcubes takes."""
    if listing.has_free_choices or any(feature.intervals > 2 for feature in listing.features):
        return
    if (grid := grid_of(listing)) is None or run.goal.costs != {Cost.DEPTH}:
        return
    if (subcubes := prod(size + 1 for size in grid.shape)) > run.settings.memory_bytes * 3 // 4:
        return
    with suppress(OutOfEffort):
        effort = max(FIRST_EFFORT, subcubes // SUBCUBES_PER_EFFORT)
        _climb(listing, Slope(Cost.DEPTH, run.goal.caps), run, effort)
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.symbolic.subcubes import shallowest_tree
        tree, depth = shallowest_tree(listing, grid, run.deadline)
        run.prove(depth)
        run.offer(tree)


def _slopes(goal: Goal) -> Iterator[Slope]:
    """Easier ones first. One whose cost is only a cap looks for any tree within it."""
    cost, caps = goal.cost, goal.caps
    others = sorted(set(caps) - {cost}, key=lambda other: (other is not goal.settled, other))
    worst_case = [other for other in others if other.is_worst_case][:1]
    additive = [other for other in others if not other.is_worst_case][:1]

    def slope(cost: Cost, *kept: Cost) -> Slope:
        return Slope(cost, {capped: caps[capped] for capped in (cost, *kept) if capped in caps})

    yield from map(slope, worst_case)
    if cost.is_worst_case:
        yield slope(cost)
        for other in additive:
            yield slope(other, *worst_case)
            yield slope(cost, other)
    else:
        yield from (slope(other, *worst_case) for other in additive)
        yield slope(cost, *worst_case, *(other for other in additive if other is goal.settled))


def _climb(listing: Listing, slope: Slope, run: Run, most_effort: float) -> None:
    costs = [*(cost for cost in slope.caps if cost is not slope.cost), slope.cost]
    finish: Callable[[Tree], Tree] = _unchanged
    paid_once = any(feature.intervals > 2 and feature.price for feature in listing.features)
    if paid_once and any(cost.is_priced for cost in costs):
        if not all(cost.is_priced for cost in costs):
            return
        listing, finish = read_whole(listing), partial(with_thresholds, listing)
    additive = tuple(cost for cost in costs if not cost.is_worst_case)
    limited = next((cost for cost in costs if cost.is_worst_case), None)
    Climb(Objective(listing, additive, limited), slope, run, finish).run(most_effort)


def _unchanged(tree: Tree) -> Tree:
    return tree
