"""What a lower bound on one cost says of the others."""

from collections.abc import Iterable
from itertools import count

from exactree.runtime.run import Run
from exactree_models.costs import Cost, TreeKind
from exactree_models.features import Feature
from exactree_models.packed import branch_counts


def widest_question(features: Iterable[Feature]) -> int:
    """The most branches that a question has, and at least 2."""
    return int(branch_counts(tuple(features)).max(initial=2))


def prove_leaves(run: Run, leaves: int, widest: int) -> None:
    """For deterministic trees, where each question adds at most `widest` - 1 leaves."""
    _prove(run, Cost.LEAVES, leaves)
    _prove(run, Cost.NODES, leaves + -(-(leaves - 1) // (widest - 1)))
    _prove(run, Cost.DEPTH, next(depth for depth in count() if widest**depth >= leaves))


def prove_depth(run: Run, depth: int) -> None:
    _prove(run, Cost.DEPTH, depth)
    if run.goal.kind is TreeKind.DDT:
        # Each question on the longest path has another branch, with a leaf of its own.
        _prove(run, Cost.LEAVES, depth + 1)
        _prove(run, Cost.NODES, 2 * depth + 1)


def _prove(run: Run, cost: Cost, lower: int) -> None:
    if cost is run.goal.cost:
        run.prove(lower)
    elif lower > run.goal.caps.get(cost, lower):
        run.refute()  # Every tree breaks the cap on this other cost.
