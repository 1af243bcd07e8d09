"""Searches a sample of a large table, and adds the rows that the sample's best tree gets wrong.

A tree for the table serves the sample at no higher cost, so the sample's bounds hold for the table.
Only the thresholds between the sample's own values get a bitset.
"""

from collections.abc import Callable

import numpy as np

from exactree.engines.greedy import tables
from exactree.engines.plans import LABEL, numbered_answers
from exactree.engines.witness.gap import FIRST_ROUND, GapSearch, Relaxation
from exactree.engines.witness.logbook import logbook
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.space import bytes_needed, rows_by_node, threshold_count
from exactree.runtime.budget import Work
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Tree

FEWEST_THRESHOLDS = 256
# A table is searched whole if its bitsets fit in this. Parts say less about an average.
MOST_BYTES, MOST_BYTES_FOR_AVERAGES = 2**22, 2**26
FIRST_ROWS = 32


def is_needed(objective: Objective) -> bool:
    """Whether the table is better not searched whole."""
    listing, has_average = objective.listing, any(cost.is_average for cost in objective.additive)
    return (
        listing.origin is not None
        and logbook.get() is None  # A certificate's steps are about the whole table.
        and threshold_count(listing) >= FEWEST_THRESHOLDS
        and bytes_needed(listing) > (MOST_BYTES_FOR_AVERAGES if has_average else MOST_BYTES)
    )


def work(
    objective: Objective,
    relaxation: Relaxation,
    run: Run,
    tree_of: Callable[[Matrix], Tree],
    search_for: Callable[[Objective], type[GapSearch]],
) -> Work[None]:
    """As `GapSearch.work`, for costs that are not averages."""
    listing, rng = objective.listing, np.random.default_rng(run.settings.seed)
    is_sampled = np.zeros(len(listing), np.bool_)
    # The first sample needs a question, as the table does.
    is_sampled[np.unique(listing.labels, return_index=True)[1]] = True
    wanted = np.arange(len(listing))

    def tree_if_right(plan: Matrix) -> Tree | None:
        nonlocal wanted
        wanted = _wrong_rows(listing, plan)
        return None if len(wanted) else tree_of(plan)

    if run.best is None:
        tables.run(listing, run)  # For a loose cap, the sample would grow to the whole table.
    while len(wanted) and not run.finished:
        if relaxation.cost is not run.goal.cost and run.best is not None:
            return
        count = max(FIRST_ROWS, int(is_sampled.sum()) // 4)
        is_sampled[rng.permutation(wanted)[:count]] = True
        sample, wanted = objective.on_rows(np.flatnonzero(is_sampled)), wanted[:0]
        yield from search_for(sample)(sample, relaxation, run, tree_if_right).work()
        yield FIRST_ROUND


def _wrong_rows(listing: Listing, plan: Matrix) -> Rows:
    """The rows that end in a leaf with a wrong answer, or in none."""
    _, starts, choices = numbered_answers(listing)
    label_of_choice = np.repeat(np.arange(len(listing.choices)), np.diff(starts))
    is_right = np.zeros(len(listing), np.bool_)
    for label, rows in zip(plan[:, LABEL], rows_by_node(listing, plan), strict=True):
        if label < 0:
            is_right[rows] = np.isin(listing.labels[rows], label_of_choice[choices == ~label])
    return np.flatnonzero(~is_right)
