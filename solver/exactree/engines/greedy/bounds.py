"""Lower bounds on the deterministic trees of a listing that take a few passes over its cells."""

from fractions import Fraction
from heapq import heappop, heappush
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree.engines.implied_bounds import prove_depth, prove_leaves, widest_question
from exactree.engines.plans import numbered_answers
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Listing
from exactree_models.values import Exact, answer_key

# So many rows are tried as the start of a long path, each against so many of its nearest rivals.
ANCHORS, RIVALS = 3, 20_000


def prove_by_answers(listing: Listing, run: Run) -> None:
    """Each forced answer needs a leaf, and two of them need a question."""
    used = (listing.choices[label] for label in np.flatnonzero(np.bincount(listing.labels)))
    leaves = sum(len(answers) == 1 for answers in used)
    if leaves > 1:
        prove_leaves(run, leaves, widest_question(listing.features))
        if run.goal.cost is Cost.AVERAGE_DEPTH:
            run.prove(1)


def grid_of(listing: Listing) -> NDArray[np.int32] | None:
    """If every combination of codes is a row: the labels, with an axis for each feature.

    A feature with one code has no axis.
    """
    sizes = {at: feature.size for at, feature in enumerate(listing.features) if feature.size > 1}
    if len(sizes) >= len(listing).bit_length() or prod(sizes.values()) != len(listing):
        return None
    places = np.zeros(len(listing), np.intp)
    for at, size in sizes.items():
        places = places * size + listing.codes[:, at]
    grid = np.empty_like(listing.labels)
    grid[places] = listing.labels
    return grid.reshape(tuple(sizes.values()))


def prove_by_grid(listing: Listing, run: Run) -> None:
    """The bounds for a listing that has every input, and one right answer for each."""
    if listing.has_free_choices or (grid := grid_of(listing)) is None or not grid.ndim:
        return
    is_corner, widest = _corners(grid, run.deadline), widest_question(listing.features)
    prove_leaves(run, int(is_corner.sum()), widest)
    if run.goal.cost is Cost.AVERAGE_DEPTH and listing.weights is not None:
        codes = (listing.codes[:, at] for at, f in enumerate(listing.features) if f.size > 1)
        length = _huffman_length(listing.weights[is_corner[tuple(codes)]], widest, run.deadline)
        run.prove(Fraction(length, int(listing.weights.sum())))
    monomials = _monomials(grid, run.deadline)
    prove_depth(run, int(np.bitwise_count(monomials).max()))
    if run.goal.cost is Cost.COST:
        prices = [feature.price for feature in listing.features if feature.size > 1]
        # Floats only pick the monomial. Any other would give a true bound as well.
        bills = sum((monomials >> at & 1) * float(price) for at, price in enumerate(prices))
        dearest = int(monomials[np.argmax(bills)])
        run.prove(sum(price for at, price in enumerate(prices) if dearest >> at & 1))


def _corners(grid: NDArray[np.int32], deadline: Deadline) -> NDArray[np.bool_]:
    """The inputs that answer unlike their lower neighbour along every axis.

    A leaf's inputs form a box with one answer. All but its lowest corner have a lower neighbour in
    the box, so each such input has a leaf to itself.
    """
    is_corner = np.ones(grid.shape, np.bool_)
    for axis in range(grid.ndim):
        deadline.check()
        is_corner &= np.diff(grid, axis=axis, prepend=-1) != 0
    return is_corner


def _huffman_length(weights: Integers, widest: int, deadline: Deadline) -> int:
    """The least total path length of any tree that has these weights in different leaves."""
    heap = [0] * (-(len(weights) - 1) % (widest - 1)) + np.sort(weights).tolist()
    length = 0
    while len(heap) > 1:
        deadline.check()
        heappush(heap, joined := sum(heappop(heap) for _ in range(widest)))
        length += joined
    return length


def _monomials(grid: NDArray[np.int32], deadline: Deadline) -> Integers:
    """The masks of the axes in each monomial of the answer's polynomial.

    The polynomial is a sum of one product for each path, so some path reads all of a monomial's
    features. Answers get random numbers. A term that cancels or overflows to 0 is merely missed.
    """
    terms = np.random.default_rng(0).integers(1, 2**63, grid.max() + 1)[grid]
    masks = np.zeros(grid.shape, np.int64)
    for axis in range(grid.ndim):
        deadline.check()
        along = np.moveaxis(terms, axis, 0)
        along[1:] -= along[:1]
        np.moveaxis(masks, axis, 0)[1:] |= 1 << axis
    found: Integers = masks[terms != 0]
    return found


def prove_by_long_paths(listing: Listing, run: Run) -> None:
    """The bounds for rows that mostly reply alike, so that questions peel off a few at a time."""
    commonest = np.empty(len(listing.features), np.uint16)
    distances = np.zeros(len(listing), np.int64)
    for at, column in enumerate(listing.codes.T):
        run.deadline.check()
        commonest[at] = np.bincount(column).argmax()
        distances += column != commonest[at]
    _prove_by_peeling(listing, run, commonest)
    nearest = np.argsort(distances, kind="stable")
    firsts = np.sort(np.unique(listing.labels[nearest], return_index=True)[1])
    for anchor in nearest[firsts[:ANCHORS]].tolist():
        if not run.finished:
            _prove_by_blocks(listing, run, anchor)


def _losses(listing: Listing, codes: NDArray[np.uint16], weights: Integers, run: Run) -> list[int]:
    """For each feature, the weight of the rows that have another code than the given one."""
    losses = []
    for column, code in zip(listing.codes.T, codes, strict=True):
        run.deadline.check()
        losses.append(int(weights[column != code].sum()))
    return losses


def _prove_by_peeling(listing: Listing, run: Run, codes: NDArray[np.uint16]) -> None:
    """Follows the path that replies as `codes` does wherever the tree has such a branch.

    Questions on a feature take from that path only rows with another code there. The path cannot
    end before its rows share an answer, so the features that it reads must take all the others.
    """
    _, starts, choices = numbered_answers(listing)
    counts = np.bincount(listing.labels, minlength=len(listing.choices))
    surplus = len(listing) - int(np.bincount(choices, np.repeat(counts, np.diff(starts))).max())
    losses = _losses(listing, codes, np.ones(len(listing), np.int64), run)
    depth = sum(lost < surplus for lost in accumulate(sorted(losses, reverse=True), initial=0))
    # Paying for just the needed part of a feature's losses can only make the bill smaller.
    rates = [
        (f.price / lost, lost) for f, lost in zip(listing.features, losses, strict=True) if lost
    ]
    bill: Exact = 0
    for rate, lost in sorted(rates):
        bill += rate * min(lost, surplus)
        surplus -= min(lost, surplus)
    _prove_path(listing, run, codes, depth, bill)


def _prove_by_blocks(listing: Listing, run: Run, anchor: int) -> None:
    """A row's path must part it from each *rival*: a row that shares no answer with it.

    Rivals that differ from it on disjoint blocks of features each need a feature of their own.
    """
    codes = listing.codes[anchor]
    answers = set(map(answer_key, listing.choices[listing.labels[anchor]]))
    is_rival = np.array([answers.isdisjoint(map(answer_key, other)) for other in listing.choices])
    distances = np.zeros(len(listing), np.int64)
    for column, code in zip(listing.codes.T, codes, strict=True):
        run.deadline.check()
        distances += column != code
    rivals = np.flatnonzero(is_rival[listing.labels])
    is_taken, prices = np.zeros(len(codes), np.bool_), []
    for rival in rivals[np.argsort(distances[rivals], kind="stable")[:RIVALS]]:
        run.deadline.check()
        block = np.flatnonzero(listing.codes[rival] != codes)
        if not is_taken[block].any():
            is_taken[block] = True
            prices.append(min(listing.features[at].price for at in block))
    _prove_path(listing, run, codes, len(prices), sum(prices))


def _prove_path(
    listing: Listing, run: Run, codes: NDArray[np.uint16], features: int, bill: Exact
) -> None:
    """The path that follows `codes` reads so many features, and pays at least the bill."""
    cost = run.goal.cost
    prove_depth(run, features)
    if cost is Cost.COST:
        run.prove(bill)
    # A rule system's samples may lie between its thresholds, where the listing has no question.
    has_every_cut = not any(f.is_number for f in listing.features) or grid_of(listing) is None
    if cost.is_average and listing.weights is not None and has_every_cut:
        # The rows that are still on the path pay for its next feature. At best the largest losses
        # and the lowest prices come first.
        total = int(listing.weights.sum())
        losses = sorted(_losses(listing, codes, listing.weights, run), reverse=True)
        prices = sorted(f.price if cost.is_priced else 1 for f in listing.features)[:features]
        steps = zip(prices, accumulate(losses, initial=0), strict=False)
        run.prove(Fraction(sum(price * max(0, total - lost) for price, lost in steps), total))
