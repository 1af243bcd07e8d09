"""Searches a sample of a large table, and adds the rows that the sample's best tree gets wrong.

A tree for the table serves the sample at no higher cost, so the sample's bounds hold for the table.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy import tables
from exactree.engines.plans import LABEL, numbered_answers
from exactree.engines.witness.gap import FIRST_ROUND, GapSearch, Relaxation
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.space import is_large
from exactree.runtime.budget import Work
from exactree.runtime.pointers import Matrix
from exactree.runtime.run import Run
from exactree_models.features import Question
from exactree_models.listing import Listing, Rows
from exactree_models.tree import Tree

FIRST_ROWS = 32


def is_needed(objective: Objective) -> bool:
    """Whether the table is better not searched whole. An average depends on every row."""
    listing = objective.listing
    return listing.origin is not None and not objective.has_average and is_large(listing)


class Samples:
    """Ever larger samples, for as long as the last plan for each gets some row wrong."""

    def __init__(self, objective: Objective, seed: int) -> None:
        self._objective, self._seed = objective, seed
        self._wrong = np.arange(len(objective.listing))

    def __iter__(self) -> Iterator[Objective]:
        listing, rng = self._objective.listing, np.random.default_rng(self._seed)
        is_sampled = np.zeros(len(listing), np.bool_)
        # The first sample needs a question, as the table does.
        is_sampled[np.unique(listing.labels, return_index=True)[1]] = True
        while len(self._wrong):
            count = max(FIRST_ROWS, int(is_sampled.sum()) // 4)
            is_sampled[rng.permutation(self._wrong)[:count]] = True
            self._wrong = self._wrong[:0]
            yield self._objective.on_rows(np.flatnonzero(is_sampled))

    def judge(self, plan: Matrix) -> bool:
        """Whether a plan is right on the whole table. If not, the next sample refutes it."""
        self._wrong = _wrong_rows(self._objective.listing, plan)
        return not len(self._wrong)


def work(
    objective: Objective,
    relaxation: Relaxation,
    run: Run,
    tree_of: Callable[[Matrix], Tree],
    search_for: Callable[[Objective], type[GapSearch]],
) -> Work[None]:
    """As `GapSearch.work`, for costs that are not averages."""
    samples = Samples(objective, run.settings.seed)

    def tree_if_right(plan: Matrix) -> Tree | None:
        return tree_of(plan) if samples.judge(plan) else None

    if run.best is None:
        tables.run(objective.listing, run)  # For a loose cap, the sample would grow to the table.
    for sample in samples:
        if run.finished or (relaxation.cost is not run.goal.cost and run.best is not None):
            return
        yield from search_for(sample)(sample, relaxation, run, tree_if_right).work()
        yield FIRST_ROUND


def _wrong_rows(listing: Listing, plan: Matrix) -> Rows:
    """The rows that end in a leaf with a wrong answer, or in none."""
    _, starts, choices = numbered_answers(listing)
    label_of_choice = np.repeat(np.arange(len(listing.choices)), np.diff(starts))
    is_right = np.zeros(len(listing), np.bool_)
    for label, rows in zip(plan[:, LABEL], _rows_by_node(listing, plan), strict=True):
        if label < 0:
            is_right[rows] = np.isin(listing.labels[rows], label_of_choice[choices == ~label])
    return np.flatnonzero(~is_right)


def _rows_by_node(listing: Listing, plan: Matrix) -> list[Rows]:
    """The rows that reach each node of a plan."""
    starts, features = listing.question_starts, listing.features_asked
    reached, replies = [np.arange(len(listing))], dict[int, NDArray[np.integer]]()
    for node, (parent, branch, label) in enumerate(plan.tolist()):
        if node:
            reached.append(reached[parent][replies[parent] == branch])
        if label >= 0:
            feature = features[label]
            cut = label - starts[feature] if listing.features[feature].is_number else None
            codes = listing.codes[reached[node], feature]
            replies[node] = listing.replies_of(Question(feature, cut), codes)
    return reached
