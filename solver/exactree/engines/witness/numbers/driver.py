"""Lets the search over boxes and the annealing take turns."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

from exactree.engines.witness.gap import GapSearch, Relaxation
from exactree.engines.witness.numbers.state import MOST_ROWS
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.space import threshold_count
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, Work, rounds
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Listing
from exactree_models.tree import Tree

if TYPE_CHECKING:
    from exactree.engines.witness.numbers.annealer import Annealer

# A unit of effort is about one word of the pool scanned, or one row sent down a question.
FIRST_ROUND, GROWTH = 2**18, 1.5
EFFORT_PER_NODE = 2**10
# Annealing gets between these multiples of the search's effort: more where a proof is far off.
LEAST_SHARE, MOST_SHARE = 1 / 8, 4
# Measured: with fewer thresholds, or a wider category, the search over bitsets is the quicker.
FEWEST_THRESHOLDS, THRESHOLDS_PER_FEATURE, MOST_BRANCHES = 32, 4, 64


def suits(objective: Objective) -> bool:
    """Whether `NumberSearch` can close this gap, and is the quicker way to."""
    listing = objective.listing
    return (
        objective.additive in ((Cost.NODES,), (Cost.LEAVES,))
        and objective.limited is None
        and _is_numeric(listing)
        and not listing.has_free_choices
        and len(listing) <= MOST_ROWS
        and all(len(f.values) <= (0 if f.is_number else MOST_BRANCHES) for f in listing.features)
    )


def _is_numeric(listing: Listing) -> bool:
    fewest = max(FEWEST_THRESHOLDS, THRESHOLDS_PER_FEATURE * len(listing.features))
    return threshold_count(listing) >= fewest


def without_caps(listing: Listing, run: Run, finish: Callable[[Matrix], Tree]) -> Work[None]:
    """What can be done for a run's cost on numbers if its caps are set aside.

    The bounds hold under the caps too, and the trees often keep them.
    """
    cost = run.goal.cost
    if cost not in (Cost.NODES, Cost.LEAVES, Cost.AVERAGE_DEPTH) or not _is_numeric(listing):
        return
    objective = Objective(listing, (cost,), None)
    if suits(objective):
        with suppress(OutOfRoom):
            yield from NumberSearch(objective, Relaxation(cost, {}), run, finish).work()
        return
    annealer, least = _annealer(objective, run), inf
    for effort in map(int, rounds(FIRST_ROUND, GROWTH)):
        found = annealer.cool(effort, objective.units(cost, run.lower))
        if found is not None and found < least:
            least = found
            run.offer(finish(annealer.plan()))
        run.deadline.check()
        yield effort / EFFORT_PER_NODE


def _annealer(objective: Objective, run: Run) -> "Annealer":
    with run.deadline.loading():
        from exactree.engines.witness.numbers.annealer import Annealer
    return Annealer(objective, run)


class NumberSearch(GapSearch):
    def _rounds(self) -> Work[None]:
        listing, run = self._objective.listing, self._run
        node = int(self._cost is Cost.NODES)
        with run.deadline.loading():
            from exactree.engines.witness.numbers.boxes import BoxWorkers
        workers, annealer = BoxWorkers(listing, node, run), None
        for effort in map(int, rounds(FIRST_ROUND, GROWTH)):
            try:
                with suppress(OutOfEffort):
                    if found := workers.plan_below(self.upper, Budget(run.deadline, effort)):
                        self._found(*found)
            finally:
                self._prove(workers.bound)  # Its witness is among the rows.
            if self._is_over:
                return
            annealer = annealer or _annealer(self._objective, run)
            share = max(LEAST_SHARE, MOST_SHARE * (1 - self.lower / self.upper) ** 2)
            cost = annealer.cool(int(effort * share), self.lower)
            if cost is not None and cost < self.upper:
                self._found(annealer.plan(), cost)
                self._offer()
            if self._is_over:
                return
            yield effort / EFFORT_PER_NODE
            self._catch_up()
