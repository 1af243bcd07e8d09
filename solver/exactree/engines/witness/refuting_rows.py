"""A few rows that already show that no tree is within some caps."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

import numpy as np

from exactree.engines.greedy.bounds import prove_by_answers, prove_by_grid
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.witness.gap import FIRST_ROUND
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.ranges.worker import RangeWorker
from exactree.engines.witness.workers import KernelInput, Workers
from exactree.runtime.budget import OutOfEffort, rounds, within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing, Rows
from exactree_models.values import Exact


def witness_rows(listing: Listing, caps: Mapping[Cost, Exact], seconds: float) -> Rows:
    """Drops ever smaller runs of rows for as long as the rest still has no tree within `caps`.

    `caps` are on depth, nodes and leaves, and the whole listing must have no tree within them.
    Given enough `seconds`, and a cap on only one of nodes and leaves, no row can then be spared.
    """
    is_kept, deadline = np.ones(len(listing), np.bool_), Deadline(seconds)

    def shrink() -> None:
        length = len(listing)
        with within_memory(deadline):
            while length > 1:
                length, kept = (length + 1) // 2, np.flatnonzero(is_kept)
                for first in reversed(range(0, len(kept), length)):
                    rest = np.delete(np.flatnonzero(is_kept), slice(first, first + length))
                    if len(rest) and _has_no_tree(listing.subset(rest), caps, deadline):
                        is_kept[kept[first : first + length]] = False

    deadline.run(shrink)
    return np.flatnonzero(is_kept)


def _has_no_tree(listing: Listing, caps: Mapping[Cost, Exact], deadline: Deadline) -> bool:
    """True is proved. False only keeps rows, so the tree behind it needs no check."""
    deadline.check()
    bounds = Run(Goal(min(caps), caps), _no_check, deadline)
    prove_by_answers(listing, bounds)
    prove_by_grid(listing, bounds)
    if bounds.infeasible:
        return True
    tree = greedy_tree(listing, "entropy", deadline)
    shape = {Cost.DEPTH: tree.depth, Cost.NODES: tree.nodes, Cost.LEAVES: tree.leaves}
    if bounds.goal.admits(shape):
        return False
    if not tree.depth:
        return True  # No tree is smaller than a lone leaf.
    limited = Cost.DEPTH if Cost.DEPTH in caps else None
    objectives = [Objective(listing, (cost,), limited) for cost in caps if cost is not limited]
    objectives = objectives or [Objective(listing, (), limited)]
    return any(_is_refuted(objective, bounds) for objective in objectives)


def _no_check(_: object) -> NoReturn:
    raise AssertionError("a tree for some of the rows is never offered")


def _is_refuted(objective: Objective, bounds: Run) -> bool:
    """Whether the full search finds no tree within the caps on the objective's costs."""
    budget = objective.path_budget(bounds.goal.caps)
    target = 1 + (objective.total(bounds.goal.caps) if objective.additive else budget)
    deadline, memory, efforts = bounds.deadline, bounds.settings.memory_bytes, rounds(FIRST_ROUND)
    workers: Workers | RangeWorker
    if objective.suits_ranges:
        workers = RangeWorker(objective, target, deadline, memory)
    else:
        given = KernelInput.of(objective, target, deadline, memory)
        workers = Workers(given, given.memory, threads=1)
    while True:
        with suppress(OutOfEffort):
            return workers.attempt(target, budget, int(next(efforts))).plan is None
