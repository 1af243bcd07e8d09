"""Lower bounds on the deterministic trees of a listing that take a few passes over its cells."""

from fractions import Fraction
from heapq import heappop, heappush
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy.grids import ABSENT, Grid, grid_of
from exactree.engines.implied_bounds import prove_depth, prove_leaves, widest_question
from exactree.engines.plans import numbered_answers
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Codes, Listing
from exactree_models.values import Exact, answer_key

# So many rows are tried as the start of a long path, each against so many of its nearest rivals.
ANCHORS, NEAREST_RIVALS = 3, 20_000


def prove_by_answers(listing: Listing, run: Run) -> None:
    """Each forced answer needs a leaf, and two of them need a question."""
    used = (listing.choices[label] for label in np.flatnonzero(np.bincount(listing.labels)))
    leaves = sum(len(answers) == 1 for answers in used)
    if leaves > 1:
        prove_leaves(run, leaves, widest_question(listing.features))
        if run.goal.cost is Cost.AVERAGE_DEPTH:
            run.prove(1)


def prove_by_grid(listing: Listing, run: Run) -> None:
    """The bounds for a listing that has all or most inputs, and one right answer for each."""
    if (grid := grid_of(listing)) is None:
        return
    listing, deadline = grid.listing, run.deadline
    is_corner, widest = _corners(grid.labels, deadline), widest_question(listing.features)
    prove_leaves(run, int(is_corner.sum()), widest)  # Each corner has a leaf to itself.
    if run.goal.cost is Cost.AVERAGE_DEPTH and listing.weights is not None:
        # No tree puts the corners in leaves of their own by shorter paths than Huffman's code.
        weights = listing.weights[is_corner[tuple(listing.codes.T)]]
        run.prove(Fraction(_huffman_length(weights, widest, deadline), int(listing.weights.sum())))
    # Some path reads all the features of a monomial, and pays for them.
    monomials = _monomials(grid, deadline)
    prove_depth(run, int(np.bitwise_count(monomials).max()))
    if run.goal.cost is Cost.COST:
        prices = [feature.own_price for feature in listing.features]
        # Floats only pick the monomial. Any other would give a true bound as well.
        totals = sum((monomials >> at & 1) * float(price) for at, price in enumerate(prices))
        dearest = int(monomials[np.argmax(totals)])
        run.prove(sum(price for at, price in enumerate(prices) if dearest >> at & 1))


def _corners(labels: NDArray[np.int32], deadline: Deadline) -> NDArray[np.bool_]:
    """The rows whose lower neighbours in the grid are all rows with another answer.

    A leaf's inputs form a box whose rows have one answer. All but the box's lowest corner have a
    lower neighbour in it, so each such row is the lowest corner of its leaf.
    """
    is_corner: NDArray[np.bool_] = labels != ABSENT
    for axis in range(labels.ndim):
        deadline.check()
        along = np.moveaxis(labels, axis, 0)
        np.moveaxis(is_corner, axis, 0)[1:] &= (along[1:] != along[:-1]) & (along[:-1] != ABSENT)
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


def _monomials(grid: Grid, deadline: Deadline) -> Integers:
    """The masks of the axes in some monomials that every right tree's polynomial has, and 0.

    Give each answer a number. A tree is then a sum of one product for each path, so some path reads
    all of a monomial's features. A coefficient adds and subtracts the numbers in one subcube.
    """
    if grid.is_full:
        # A coefficient that cancels or overflows to 0 is merely missed.
        numbers = np.random.default_rng(0).integers(1, 2**63, grid.labels.max() + 1)
        is_certain = _over_subcubes(numbers[grid.labels], np.subtract, deadline) != 0
    else:
        # With the numbers 0 and 1, what a tree answers at an absent input moves a coefficient by at
        # most 1. It cannot cancel one that is larger than its subcube's count of absent inputs.
        labels = _away_from_absent(grid.labels)
        is_commonest = labels == np.bincount(grid.listing.labels).argmax()
        coefficients = _over_subcubes(is_commonest.astype(np.int64), np.subtract, deadline)
        absent = _over_subcubes((labels == ABSENT).astype(np.int64), np.add, deadline)
        is_certain = np.abs(coefficients) > absent
    masks = np.zeros(is_certain.shape, np.int64)
    for axis in range(masks.ndim):
        deadline.check()
        np.moveaxis(masks, axis, 0)[1:] |= 1 << axis
    return np.append(masks[is_certain], 0)


def _over_subcubes(numbers: Integers, operation: np.ufunc, deadline: Deadline) -> Integers:
    """Folds into each cell, in place, the subcube that it spans with the first cell."""
    for axis in range(numbers.ndim):
        deadline.check()
        along = np.moveaxis(numbers, axis, 0)
        operation(along[1:], along[:1], out=along[1:])
    return numbers


def _away_from_absent(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Reorders each axis so that large subcubes around the first cell have no absent input."""
    near = absent = np.flatnonzero(labels == ABSENT)
    for axis, size in enumerate(labels.shape):
        codes = near // prod(labels.shape[axis + 1 :]) % size
        rarest = int(np.bincount(codes, minlength=size).argmin())
        labels = np.roll(labels, -rarest, axis)
        near = near[codes == rarest] if rarest in codes else absent
    return labels


def prove_by_long_paths(listing: Listing, run: Run) -> None:
    """The bounds for rows that mostly reply alike, so that questions peel off a few at a time."""
    commonest = np.empty(len(listing.features), listing.codes.dtype)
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


def _losses(listing: Listing, codes: Codes, weights: Integers, run: Run) -> list[int]:
    """For each feature, the weight of the rows that have another code than the given one."""
    losses = []
    for column, code in zip(listing.codes.T, codes, strict=True):
        run.deadline.check()
        losses.append(int(weights[column != code].sum()))
    return losses


def _prove_by_peeling(listing: Listing, run: Run, codes: Codes) -> None:
    """Follows the path that replies as `codes` does wherever the tree has such a branch.

    Questions on a feature take from that path only rows with another code there. The path cannot
    end before its rows share an answer, so the features that it reads must take all the others.
    """
    _, starts, choices = numbered_answers(listing)
    counts = np.bincount(listing.labels, minlength=len(listing.choices))
    surplus = len(listing) - int(np.bincount(choices, np.repeat(counts, np.diff(starts))).max())
    losses = _losses(listing, codes, np.ones(len(listing), np.int64), run)
    depth = sum(lost < surplus for lost in accumulate(sorted(losses, reverse=True), initial=0))
    # Paying for just the needed part of a feature's losses can only make the sum smaller.
    rates = [
        (f.own_price / lost, lost) for f, lost in zip(listing.features, losses, strict=True) if lost
    ]
    paid: Exact = 0
    for rate, lost in sorted(rates):
        paid += rate * min(lost, surplus)
        surplus -= min(lost, surplus)
    _prove_path(listing, run, codes, depth, paid)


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
    for rival in rivals[np.argsort(distances[rivals], kind="stable")[:NEAREST_RIVALS]]:
        run.deadline.check()
        block = np.flatnonzero(listing.codes[rival] != codes)
        if not is_taken[block].any():
            is_taken[block] = True
            prices.append(min(listing.features[at].own_price for at in block))
    _prove_path(listing, run, codes, len(prices), sum(prices))


def _prove_path(listing: Listing, run: Run, codes: Codes, features: int, paid: Exact) -> None:
    """The path that follows `codes` reads so many features, and pays at least so much."""
    cost = run.goal.cost
    prove_depth(run, features)
    if cost is Cost.COST:
        run.prove(paid)
    # A rule system's samples may lie between its thresholds, where the listing has no question.
    # Its listing has every combination of codes.
    has_numbers = any(feature.is_number for feature in listing.features)
    has_every_cut = not has_numbers or prod(f.size for f in listing.features) != len(listing)
    if cost.is_average and listing.weights is not None and has_every_cut:
        # The rows that are still on the path pay for its next feature. At best the largest losses
        # and the lowest prices come first.
        total = int(listing.weights.sum())
        losses = sorted(_losses(listing, codes, listing.weights, run), reverse=True)
        prices = sorted(f.own_price if cost.is_priced else 1 for f in listing.features)[:features]
        steps = zip(prices, accumulate(losses, initial=0), strict=False)
        run.prove(Fraction(sum(price * max(0, total - lost) for price, lost in steps), total))
