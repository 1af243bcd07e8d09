"""Greedy trees with hypotheses, which list only the subtables next to their own nodes."""

from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.hypothesis_game import Player
from exactree.engines.subtables.layout import INFINITE
from exactree.runtime.budget import OutOfRoom, within_memory
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.errors import InputError
from exactree_models.listing import Listing

COSTS = frozenset({Cost.DEPTH, Cost.NODES, Cost.LEAVES})
MOST_NAMED = 12
QUERIES_OF_A_QUICK_START = 200


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.kind is TreeKind.DDT and goal.costs <= COSTS


def _require_categorical(listing: Listing) -> None:
    if numbers := [feature.name for feature in listing.features if feature.is_number]:
        named = ",".join(numbers) if len(numbers) <= MOST_NAMED else "with every such column"
        raise InputError(
            f"a hypothesis gives every feature a value, and {numbers[0]} is read by thresholds;"
            f" for a table, pass --categorical {named}"
        )


def start(listing: Listing, run: Run) -> bool:
    """Offers the greedy trees if they are small, and says so.

    A guess has a branch for each attribute, so they can be vast. A tree that only asks attributes
    never is, and comes first where it is allowed.
    """
    _require_categorical(listing)
    if run.goal.queries in (Queries.BOTH, Queries.BOTH_PROPER):
        run.offer(greedy_tree(listing, "entropy", run.deadline))
    try:
        offer_trees(listing, run, QUERIES_OF_A_QUICK_START)
    except OutOfRoom:
        return False
    return True


def run(listing: Listing, run: Run) -> None:
    if not start(listing, run):
        with within_memory(run.deadline):
            offer_trees(listing, run)


def offer_trees(listing: Listing, run: Run, most_queries: int = INFINITE) -> None:
    """Offers the greedy tree on pairs of rows and, where depth matters, the halving tree."""
    goal = run.goal
    subtables = Subtables(listing, run.deadline, run.settings.memory_bytes)
    player = Player(subtables, goal.queries, goal.cost)
    plans = [(player, player.pairs())]
    if Cost.DEPTH in goal.costs:
        halver = Player(subtables, goal.queries, Cost.DEPTH)
        plans.append((halver, halver.sizes))
    for player, values in plans:
        if tree := player.tree(values, listing=True, most_queries=most_queries):
            run.offer(tree)
