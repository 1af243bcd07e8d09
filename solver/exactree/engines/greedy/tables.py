"""The `greedy` engine for listed inputs."""

from itertools import accumulate
from math import log2

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy import splits
from exactree.engines.greedy.bounds import prove_by_answers, prove_by_grid, prove_by_long_paths
from exactree.engines.plans import blank_plan, numbered_answers, planned_tree
from exactree.runtime.deadline import Deadline, Stopped
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.errors import unknown
from exactree_models.listing import Listing
from exactree_models.tree import Tree

MEASURES = {"entropy": splits.ENTROPY, "gini": splits.GINI, "pairs": splits.PAIRS}
# Stands in for a price of 0, which no gain can be divided by.
NEARLY_FREE = 1e-30
# With so few rows, or so shallow a tree, a search is over before the further bounds would be.
ROWS_SEARCHED_AT_ONCE, DEPTH_SEARCHED_AT_ONCE = 64, 7
# A tree this many times as deep as a balanced one is a sign that questions peel off few rows.
LOPSIDED = 3
# A large table is tallied by its rare cells alone, if they are at most this share of a sample.
MANY_CELLS, RARE, SAMPLED_ROWS = 2**14, 1 / 16, 64
CELLS_AT_ONCE = 2**22


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.is_ordinary


def run(listing: Listing, run: Run) -> None:
    """Offers the tree of each measure, and one that bisects each number, with every bound."""
    start(listing, run)
    if not run.finished:
        prove_by_long_paths(listing, run)
    others = [("gini", False), ("pairs", False)]
    if any(feature.intervals > 2 for feature in listing.features):
        others.append(("entropy", True))
    for measure, bisects in others:
        if not run.finished:
            run.deadline.check()
            run.offer(greedy_tree(listing, measure, run.deadline, run.goal.cost, bisects=bisects))


def start(listing: Listing, run: Run) -> None:
    """Offers a tree that is no deeper than bisecting each number, with the quick bounds."""
    prove_by_answers(listing, run)
    if run.infeasible:
        return
    depth = offer_first_trees(listing, run)
    if not run.finished and len(listing) > ROWS_SEARCHED_AT_ONCE:
        prove_by_grid(listing, run)
    if not run.finished and depth > max(DEPTH_SEARCHED_AT_ONCE, LOPSIDED * log2(len(listing))):
        prove_by_long_paths(listing, run)


def offer_first_trees(listing: Listing, run: Run) -> int:
    """Offers the entropy tree and returns its depth. If bisecting is shallower, offers that too."""
    cost, deadline = run.goal.cost, run.deadline
    depth = int(run.offer(greedy_tree(listing, "entropy", deadline, cost)).costs[Cost.DEPTH])
    if not run.finished and _is_deeper_than_bisection(listing, depth):
        run.offer(greedy_tree(listing, "entropy", deadline, cost, bisects=True))
    return depth


def _is_deeper_than_bisection(listing: Listing, depth: int) -> bool:
    """Whether fewer questions are enough to know every feature's code."""
    needed = (max(f.size > 1, max(f.intervals - 1, 0).bit_length()) for f in listing.features)
    return all(total < depth for total in accumulate(needed, initial=0))


def greedy_tree(
    listing: Listing,
    measure: str,
    deadline: Deadline,
    cost: Cost = Cost.DEPTH,
    *,
    bisects: bool = False,
) -> Tree:
    """Always asks the question that leaves the least uncertainty, ties to the first.

    "pairs" counts the pairs of rows with different answers in the worst branch. "gini" and
    "entropy" add up over the branches. `cost` says whether weights and prices count. With
    `bisects`, a number is only cut in the middle of what is left of it.
    """
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    answers, choice_starts, choices = numbered_answers(listing)
    features = _features(listing, cost, bisects)
    weighted = cost.is_average and listing.weights is not None
    rows = splits.SplitRows(
        np.ascontiguousarray(listing.codes),
        listing.labels,
        # A row of weight 0 must still be told from the others.
        np.maximum(listing.weights if weighted else np.ones(len(listing)), 1.0),  # type: ignore[arg-type]
        choice_starts,
        choices,
        _orders(listing, features, deadline),
        *_rare_cells(listing, features, deadline),
    )
    plan, cells = blank_plan(len(listing)), features.cell_starts[-1]
    scratch = splits.SplitScratch(
        cell_counts=np.zeros(cells),
        cell_sizes=np.zeros(cells),
        cell_terms=np.zeros(cells),
        sides=np.zeros((2, len(listing.choices))),
        votes=np.zeros(len(answers), np.int64),
        replies=np.zeros(len(listing), np.int64),
        places=np.zeros(cells + 4, np.int64),
        spare=np.zeros(len(listing), np.int32),
        spans=np.empty((len(plan), 2), np.int64),
        stop=deadline.flag,
    )
    if not (length := splits.grow(rows, features, scratch, MEASURES[measure], plan)):
        raise Stopped
    return planned_tree(listing, answers, plan[:length], deadline)


def _features(listing: Listing, cost: Cost, bisects: bool) -> splits.SplitFeatures:
    features = listing.features
    # The only question on a number with one cut reads it whole.
    intervals = np.array([0 if f.intervals == 2 else f.intervals for f in features], np.int64)
    sizes = np.array([feature.size for feature in features], np.int64)
    prices = [float(feature.price) or NEARLY_FREE for feature in features if cost.is_priced]
    return splits.SplitFeatures(
        cell_starts=np.cumulative_sum(np.where(intervals, 0, sizes), include_initial=True),
        categorical=np.flatnonzero(intervals == 0),
        numbers=np.flatnonzero(intervals),
        intervals=intervals,
        first_question=np.array(listing.question_starts, np.int64),
        prices=np.array(prices) if prices else np.ones(len(features)),
        bisects=bisects,
    )


def _orders(
    listing: Listing, features: splits.SplitFeatures, deadline: Deadline
) -> NDArray[np.int32]:
    orders = np.empty((1 + len(features.numbers), len(listing)), np.int32)
    orders[0] = np.argsort(listing.labels, kind="stable")
    for at, number in enumerate(features.numbers, 1):
        if splits.NUMBER_VISITS * at * len(listing) > splits.FREE_VISITS:
            deadline.check()
        orders[at] = np.argsort(listing.codes[:, number], kind="stable")
    return orders


def _rare_cells(
    listing: Listing, features: splits.SplitFeatures, deadline: Deadline
) -> tuple[Integers, Integers, Integers]:
    """The last three fields of `splits.SplitRows`."""
    codes, whole, starts = listing.codes, features.categorical, features.cell_starts
    none = np.empty(0, np.int64)
    if len(listing) * len(whole) < MANY_CELLS:
        return none, none, none
    # Where one value fills nearly all of a column, the median of a sample is that value.
    sample = codes[:: 1 + len(listing) // SAMPLED_ROWS]
    usual = np.sort(sample, axis=0)[len(sample) // 2]
    if (sample != usual)[:, whole].mean() > RARE:
        return none, none, none
    counts, cells, step = [], [], 1 + CELLS_AT_ONCE // len(usual)
    for first in range(0, len(listing), step):
        if first * len(usual) > splits.FREE_VISITS:
            deadline.check()
        block = codes[first : first + step]
        rows, columns = np.nonzero((block != usual) & (features.intervals == 0))
        counts.append(np.bincount(rows, minlength=len(block)))
        cells.append(starts[columns] + block[rows, columns])
    return (
        np.cumulative_sum(np.concatenate(counts), include_initial=True),
        np.concatenate(cells),
        np.repeat(starts[:-1] + usual, np.diff(starts)),
    )
