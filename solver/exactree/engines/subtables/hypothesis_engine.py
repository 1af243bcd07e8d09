"""Least depth, nodes or leaves of a tree with hypotheses, over all distinct subtables."""

from contextlib import suppress
from dataclasses import replace

from exactree.engines.subtables import hypothesis_greedy as greedy
from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables
from exactree.engines.subtables.hypothesis_game import Player, Values
from exactree.engines.subtables.layout import INFINITE, ROOT
from exactree.runtime.budget import OutOfRoom, within_memory
from exactree.runtime.deadline import Stop
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing

# A greedy tree with hypotheses can take as long as the best one. So a large one waits until a
# first try at the best has found the subtables too many.
SUBTABLES_BEFORE_GREEDY = 2**18


def supports(listing: Listing, goal: Goal) -> bool:
    return greedy.supports(listing, goal) and not {Cost.NODES, Cost.LEAVES} <= goal.costs


def run(listing: Listing, run: Run) -> None:
    if not greedy.start(listing, run):
        with suppress(OutOfRoom):
            _search(listing, run, SUBTABLES_BEFORE_GREEDY)
        if not run.finished:
            with suppress(OutOfRoom):
                greedy.offer_trees(listing, run)
    if not run.finished:
        with within_memory(run.deadline):
            _search(listing, run, MOST_SUBTABLES)


def _search(listing: Listing, run: Run, most_subtables: int) -> None:
    # A cap past what the kernels count is left to the check of each tree.
    goal = replace(run.goal, caps={c: cap for c, cap in run.goal.caps.items() if cap < INFINITE})
    subtables = Subtables(listing, run.deadline, run.settings.memory_bytes)
    (counted,) = goal.costs - {Cost.DEPTH} or {Cost.DEPTH}
    player, by_level = Player(subtables, goal.queries, counted), len(goal.costs) > 1
    for _ in subtables.rounds(most_subtables):
        values = _prove_bound(player, goal, run)
        if values and not run.finished and (tree := player.tree(values, by_level=by_level)):
            run.offer(tree)
        if run.finished:
            return
    # Every subtable is listed, so only a count that was cut off at INFINITE leaves a gap.
    run.deadline.stop(Stop.SIZE_LIMIT)


def _prove_bound(player: Player, goal: Goal, run: Run) -> Values | None:
    """Proves what the listed subtables show. Returns the values of a tree that may attain it."""
    free = player.costs()
    if len(goal.costs) == 1:
        run.prove(int(free[ROOT]))  # An open subtable counts as the least that it could cost.
        return lambda _: free
    (summed,) = goal.costs - {Cost.DEPTH}
    most, deepest = goal.caps.get(summed, INFINITE), goal.caps.get(Cost.DEPTH, INFINITE)
    if free[ROOT] > most or deepest < 0:
        run.refute()  # At any depth, every tree is past the cap on the count.
        return None
    enough = most if goal.cost is Cost.DEPTH else free[ROOT]
    layers: list[Integers] = []
    for depth, costs in enumerate(player.costs_by_depth()):
        layers.append(costs)
        if costs[ROOT] <= enough or depth + 1 > deepest:
            break
    least = int(layers[-1][ROOT])
    if least == INFINITE:
        # This is either no tree at all or too large a count. Only the depth tells which.
        shallowest = Player(player.subtables, goal.queries, Cost.DEPTH).costs()[ROOT]
        if shallowest > deepest:
            run.refute()
            return None
    if least > most:
        run.refute()  # The last layer is at the cap on depth, and its least count is too high.
        return None
    # For depth, each shallower layer was past the cap on the count. For the count, the last layer
    # is at the cap on depth or as good as any depth.
    run.prove(len(layers) - 1 if goal.cost is Cost.DEPTH else least)
    return None if least == INFINITE else lambda level: layers[-2 - level]
