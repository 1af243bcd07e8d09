"""A few rows that already show that no tree is within some caps."""

from collections.abc import Mapping

import numpy as np

from exactree.engines.greedy.tables import start
from exactree.engines.witness import engine
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Exact
from exactree_models.verdict import Verdict


def witness_rows(listing: Listing, caps: Mapping[Cost, Exact], seconds: float) -> Rows:
    """Drops ever smaller runs of rows for as long as the rest still has no tree within `caps`.

    `caps` are on depth, nodes and leaves, and the whole listing must have no tree within them.
    Given enough `seconds`, no single row of the result can be spared.
    """
    kept, deadline = [np.arange(len(listing))], Deadline(seconds)

    def shrink() -> None:
        run_length = len(listing)
        while run_length > 1:
            run_length = (run_length + 1) // 2
            for first in reversed(range(0, len(kept[0]), run_length)):
                rest = np.delete(kept[0], slice(first, first + run_length))
                if len(rest) and _has_no_tree(listing.subset(rest), caps, deadline):
                    kept[0] = rest

    deadline.run(shrink)
    return kept[0]


def _has_no_tree(listing: Listing, caps: Mapping[Cost, Exact], deadline: Deadline) -> bool:
    deadline.check()
    run = Run(Goal(min(caps), caps), _shape, deadline)
    start(listing, run)
    if not run.best and not run.infeasible:
        engine.run(listing, run)
    return run.infeasible


def _shape(tree: Strategy) -> Verdict:
    """No tree of a subset is ever returned, so its costs are all that matters."""
    assert isinstance(tree, Tree)
    costs = {Cost.DEPTH: tree.depth, Cost.NODES: tree.nodes, Cost.LEAVES: tree.leaves}
    return Verdict(True, "none", costs=costs)
