"""A goal's rules for leaves, in the terms of a graph of subtables."""

from dataclasses import replace

import numpy as np

from exactree.engines.subtables.layout import INFINITE, Literals, SubtableGraph
from exactree.engines.subtables.tally import LeafLimits, RowClasses, TallyScratch, as_leaf, tally
from exactree.runtime.bitsets import words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.costs import Goal, Uncertainty
from exactree_models.listing import Listing, Rows


def labelled_by_class(listing: Listing) -> Listing:
    """Each row's label is its class. Rows of several classes share one more label, the last."""
    counts = listing.class_counts
    labels = np.empty(len(listing), np.int32)
    labels[counts.listed_row] = counts.decision
    labels[np.bincount(counts.listed_row) > 1] = len(counts.classes)
    choices = tuple((answer,) for answer in (*counts.classes, counts.classes[0]))
    return replace(listing, labels=labels, choices=choices)


class LeafTally:
    """Finds out for each new subtable whether it may be a leaf, and with how many errors."""

    def __init__(self, listing: Listing, goal: Goal, *, counts_errors: bool) -> None:
        counts, rules = listing.class_counts, goal.leaf_rules
        first = np.searchsorted(counts.listed_row, np.arange(len(listing) + 1))
        self._classes = RowClasses(first, counts.decision, counts.rows, counts.weight)
        sizes = np.bincount(counts.decision, counts.rows).astype(np.int64)
        rows, most_others, most_pairs = int(sizes.sum()), INFINITE, INFINITE
        if rules.uncertainty is Uncertainty.ME:
            most_others = int(rules.alpha * (rows - int(sizes.max())))
        if rules.uncertainty is Uncertainty.RT:
            most_pairs = int(rules.alpha * (int(sizes @ (rows - sizes)) // 2))
        least_rows = min(rules.least_rows, rows + 1)
        self._limits = LeafLimits(
            least_rows, goal.allows_errors, counts_errors, most_others, most_pairs
        )
        self._scratch = TallyScratch(
            np.zeros(words_for(len(listing)), np.int64),
            np.zeros(len(listing), np.uint32),
            *np.zeros((2, len(counts.classes)), np.int64),
        )
        #: Subtables with just one of the first so many labels are all alike as leaves.
        self.merged_labels = len(counts.classes) if least_rows == 1 else 0

    def of_rows(self, rows: Rows, common: int) -> tuple[int, int, bool]:
        """As `as_leaf`, for any of the listing's rows."""
        self._scratch.members[: len(rows)] = rows
        return as_leaf(self._classes, self._limits, self._scratch, len(rows), common)

    def fill(
        self,
        literals: Literals,
        graph: SubtableGraph,
        subtables: Integers,
        deadline: Deadline,
        *,
        is_last_level: bool,
    ) -> None:
        fixed = self._classes, self._limits, self._scratch
        tally(literals, graph, *fixed, subtables, is_last_level, deadline.flag)
        deadline.check()
