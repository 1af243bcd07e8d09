"""Bounds the average depth of a large table by those of its parts, which need few bitsets.

A tree for the table serves each part, and its total path length is the sum of theirs.
"""

import numpy as np

from exactree.engines.witness.gap import GapSearch, Relaxation
from exactree.engines.witness.objective import Objective
from exactree.runtime.budget import Work
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing

FIRST_ROWS, GROWTH = 24, 1.5
# Setting up the search of a part takes as long as so many nodes.
EFFORT_PER_PART = 2**11


def work(listing: Listing, run: Run) -> Work[None]:
    """Goes on with ever larger parts, until the next would be the whole table."""
    cost, rng = Cost.AVERAGE_DEPTH, np.random.default_rng(run.settings.seed)
    objective, size = Objective(listing, (cost,), None), float(FIRST_ROWS)
    while (count := int(len(listing) / size)) > 1:
        # Every row is asked the first question. A part that needs more adds the difference.
        total, size = int(objective.weights.sum()), size * GROWTH
        for rows in np.array_split(rng.permutation(len(listing)), count):
            if not listing.common_answers(rows):
                own = Run(Goal(cost), run.check, run.deadline, run.settings)
                search = GapSearch(
                    objective.on_rows(rows), Relaxation(cost, {}), own, lambda _: None
                )
                yield from search.work()
                total += max(0, search.lower - int(objective.weights[rows].sum()))
                run.prove(total * objective.unit(cost))  # No two parts share a row.
            if run.finished:
                return
            yield EFFORT_PER_PART
