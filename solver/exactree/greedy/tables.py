"""The `greedy` engine for listed inputs."""

import numpy as np
from numpy.typing import NDArray

from exactree.deadline import Deadline, Stopped
from exactree.greedy import splitting
from exactree.plans import blank_plan, numbered_answers, planned_tree
from exactree.run import Run
from exactree_models.costs import Cost, Goal, Queries, TreeKind
from exactree_models.errors import unknown
from exactree_models.listing import Listing
from exactree_models.tree import Tree

MEASURES = {"entropy": splitting.ENTROPY, "gini": splitting.GINI, "pairs": splitting.PAIRS}
# Stands in for a price of 0, which no gain can be divided by.
NEARLY_FREE = 1e-30


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.kind is TreeKind.DDT and goal.queries is Queries.ATTRIBUTES


def run(listing: Listing, run: Run) -> None:
    """Offers the tree of each measure."""
    for measure in MEASURES:
        start(listing, run, measure)
        if run.finished:
            return
        run.deadline.check()


def start(listing: Listing, run: Run, measure: str = "entropy") -> None:
    """Offers one tree, and proves what counting the answers proves."""
    cost = run.goal.cost
    run.prove(_counting_bound(listing, cost))
    if not run.infeasible:
        run.offer(greedy_tree(listing, measure, run.deadline, cost))


def greedy_tree(
    listing: Listing, measure: str, deadline: Deadline, cost: Cost = Cost.DEPTH
) -> Tree:
    """Always asks the question that leaves the least uncertainty, ties to the first.

    "pairs" counts the pairs of rows with different answers in the worst branch. "gini" and
    "entropy" add up over the branches. `cost` says whether weights and prices count.
    """
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    answers, choice_starts, choices = numbered_answers(listing)
    features = _features(listing, cost)
    keys: list[NDArray[np.integer]]
    keys = [listing.labels, *(listing.codes[:, number] for number in features.numbers)]
    weighted = cost.is_average and listing.weights is not None
    rows = splitting.Rows(
        np.ascontiguousarray(listing.codes),
        listing.labels,
        # A row of weight 0 must still be told from the others.
        np.maximum(listing.weights if weighted else np.ones(len(listing)), 1.0),  # type: ignore[arg-type]
        choice_starts,
        choices,
        np.array([np.argsort(key, kind="stable") for key in keys], np.int32),
    )
    plan, cells = blank_plan(listing), features.cell_starts[-1]
    scratch = splitting.Scratch(
        cell_counts=np.zeros(cells),
        cell_sizes=np.zeros(cells),
        cell_terms=np.zeros(cells),
        sides=np.zeros((2, len(listing.choices))),
        votes=np.zeros(len(answers), np.int64),
        replies=np.zeros(len(listing), np.int64),
        places=np.zeros(cells + 4, np.int64),
        spare=np.zeros(len(listing), np.int32),
        spans=np.empty((len(plan), 2), np.int64),
    )
    if not (
        length := splitting.grow(rows, features, scratch, MEASURES[measure], plan, deadline.flag)
    ):
        raise Stopped
    return planned_tree(listing, answers, plan[:length], deadline)


def _features(listing: Listing, cost: Cost) -> splitting.Features:
    features = listing.features
    intervals = np.array([feature.intervals for feature in features], np.int64)
    values = np.array([len(feature.values) for feature in features], np.int64)
    prices = [float(feature.price) or NEARLY_FREE for feature in features if cost.is_priced]
    return splitting.Features(
        cell_starts=np.cumulative_sum(np.where(intervals, 0, values), include_initial=True),
        categorical=np.flatnonzero(intervals == 0),
        numbers=np.flatnonzero(intervals),
        intervals=intervals,
        first_question=np.cumulative_sum(np.abs(intervals - 1), include_initial=True),
        prices=np.array(prices) if prices else np.ones(len(features)),
    )


def _counting_bound(listing: Listing, cost: Cost) -> int:
    """Each forced answer needs a leaf, and a question has only so many branches."""
    used = (listing.choices[label] for label in np.flatnonzero(np.bincount(listing.labels)))
    leaves = len({answers[0] for answers in used if len(answers) == 1})
    if leaves < 2 or cost.is_priced:
        return 0
    widest = max(len(feature.values) + 2 * feature.is_number for feature in listing.features)
    if cost is Cost.DEPTH:
        return next(depth for depth in range(leaves) if widest**depth >= leaves)
    if cost is Cost.NODES:
        return leaves + -(-(leaves - 1) // (widest - 1))
    return leaves if cost is Cost.LEAVES else 1
