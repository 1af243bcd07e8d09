"""Lets the search over boxes and the annealing take turns."""

from contextlib import suppress

from exactree.engines.witness.gap import GapSearch
from exactree.engines.witness.logbook import logbook
from exactree.engines.witness.numbers.state import MOST_ROWS
from exactree.engines.witness.objective import Objective
from exactree.runtime.budget import Budget, OutOfEffort, Work, rounds
from exactree_models.costs import Cost

# A unit of effort is about one word of the pool scanned, or one row sent down a question.
FIRST_ROUND, GROWTH = 2**18, 1.5
EFFORT_PER_NODE = 2**9
# Annealing gets between these multiples of the search's effort: more where a proof is far off.
LEAST_SHARE, MOST_SHARE = 1 / 8, 4
# Measured: with fewer thresholds, or a wider category, the search over bitsets is the quicker.
FEWEST_THRESHOLDS, MOST_BRANCHES = 32, 64


def suits(objective: Objective) -> bool:
    """Whether `NumberSearch` can close this gap, and is the quicker way to."""
    listing, features = objective.listing, objective.listing.features
    thresholds = sum(feature.intervals - 1 for feature in features if feature.intervals > 2)
    return (
        objective.additive in ((Cost.NODES,), (Cost.LEAVES,))
        and objective.limited is None
        and logbook.get() is None  # It keeps no log for a certificate.
        and thresholds >= max(FEWEST_THRESHOLDS, len(features))
        and len(listing) <= MOST_ROWS
        and not listing.has_free_choices
        and all(len(f.values) <= (0 if f.is_number else MOST_BRANCHES) for f in features)
    )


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
            if annealer is None:
                with run.deadline.loading():
                    from exactree.engines.witness.numbers.annealer import Annealer
                annealer = Annealer(listing, node, run)
            share = max(LEAST_SHARE, MOST_SHARE * (1 - self.lower / self.upper) ** 2)
            cost = annealer.cool(int(effort * share), self.lower)
            if cost is not None and cost < self.upper:
                self._found(annealer.plan(), cost)
                self._offer()
            if self._is_over:
                return
            yield effort // EFFORT_PER_NODE
