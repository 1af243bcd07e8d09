"""The kernel that grows a greedy tree over listed rows, in time rows × features × depth."""

from math import log
from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.engines.plans import BRANCH, LABEL, PARENT
from exactree.runtime.kernels import Integers, helper, is_set, kernel

PAIRS, GINI, ENTROPY = range(3)
# Even a passed deadline allows this many cell visits, so that a small table always gets a tree.
FREE_VISITS = 20_000_000
# A visit to a number takes as long as this many to categories.
NUMBER_VISITS = 16


class SplitRows(NamedTuple):
    codes: NDArray[np.unsignedinteger]
    labels: NDArray[np.int32]
    weights: NDArray[np.float64]
    choice_starts: Integers
    choices: Integers
    #: Row 0 lists the rows by label, and row 1 + i by the i-th number. A node is a slice of each.
    orders: NDArray[np.int32]
    #: Empty, unless nearly all cells have their feature's commonest value. Then a row's others
    #: are rare_cells[rare_starts[row]:…], and `usual_cell` maps a cell to its feature's commonest.
    rare_starts: Integers
    rare_cells: Integers
    usual_cell: Integers


class SplitFeatures(NamedTuple):
    #: A feature that one question reads whole has 0 intervals here, and a cell for each code.
    #: cell_starts[f] is its first.
    cell_starts: Integers
    categorical: Integers
    numbers: Integers
    intervals: Integers
    first_question: Integers
    prices: NDArray[np.float64]
    #: Whether a number is only ever cut in the middle of the codes that are left.
    bisects: bool


class SplitScratch(NamedTuple):
    cell_counts: NDArray[np.float64]
    cell_sizes: NDArray[np.float64]
    cell_terms: NDArray[np.float64]
    #: The weight of each label below and above the cut.
    sides: NDArray[np.float64]
    votes: Integers
    replies: Integers
    places: Integers
    spare: NDArray[np.int32]
    spans: Integers
    stop: Integers


@helper(inline=True)
def _term(measure: int, weight: float) -> float:
    """What one decision of this weight adds to the sum that `_impurity` takes."""
    if measure != ENTROPY:
        return weight * weight
    return weight * log(weight) if weight > 1 else 0.0


@helper(inline=True)
def _add_branch(measure: int, others: float, size: float, terms: float) -> float:
    """The uncertainty of some branches and one more. For pairs, only the worst branch counts."""
    if measure == PAIRS:
        return max(others, size * size - terms)
    if size == 0:
        return others
    return others + (size - terms / size if measure == GINI else _term(measure, size) - terms)


@helper()
def _vote(rows: SplitRows, votes: Integers, members: NDArray[np.int32], step: int) -> int:
    """Each label among the members adds `step` to its choices. Returns how many labels voted."""
    labels = 0
    for at in range(len(members)):
        label = rows.labels[members[at]]
        if at == 0 or label != rows.labels[members[at - 1]]:
            labels += 1
            for choice in rows.choices[rows.choice_starts[label] : rows.choice_starts[label + 1]]:
                votes[choice] += step
    return labels


@helper()
def _common_answer(rows: SplitRows, votes: Integers, members: NDArray[np.int32]) -> int:
    """An answer that will do for all members, or -1. `votes` is all 0 before and after."""
    labels = _vote(rows, votes, members, int64(1))
    first, answer = rows.labels[members[0]], -1
    for choice in rows.choices[rows.choice_starts[first] : rows.choice_starts[first + 1]]:
        if answer < 0 and votes[choice] == labels:
            answer = choice
    _vote(rows, votes, members, int64(-1))
    return answer


@helper()
def _tally_cells(
    rows: SplitRows,
    features: SplitFeatures,
    scratch: SplitScratch,
    members: NDArray[np.int32],
    measure: int,
) -> float:
    """Fills the cells' sizes and terms, and returns the uncertainty of the node itself."""
    counts, sizes, terms = scratch.cell_counts, scratch.cell_sizes, scratch.cell_terms
    for cell in range(len(counts)):
        sizes[cell] = terms[cell] = 0.0
    size = own_terms = run = 0.0
    for at, row in enumerate(members):
        if at * len(features.categorical) > FREE_VISITS and is_set(scratch.stop):
            break
        codes, weight = rows.codes[row], rows.weights[row]
        run += weight
        for feature in features.categorical:
            column = np.uint64(feature)
            counts[np.uint64(features.cell_starts[column] + codes[column])] += weight
        if at + 1 == len(members) or rows.labels[members[at + 1]] != rows.labels[row]:
            for cell in range(len(counts)):
                sizes[cell] += counts[cell]
                terms[cell] += _term(measure, counts[cell])
                counts[cell] = 0.0
            size, own_terms, run = size + run, own_terms + _term(measure, run), 0.0
    return _add_branch(measure, 0.0, size, own_terms)


@helper()
def _tally_rare_cells(
    rows: SplitRows, scratch: SplitScratch, members: NDArray[np.int32], measure: int
) -> float:
    """As `_tally_cells`. A usual cell starts as the whole node, and loses what rare ones take."""
    counts, sizes, terms = scratch.cell_counts, scratch.cell_sizes, scratch.cell_terms
    for cell in range(len(counts)):
        sizes[cell] = terms[cell] = 0.0
    size = own_terms = run = 0.0
    first = 0
    for at, row in enumerate(members):
        run += rows.weights[row]
        for cell in rows.rare_cells[rows.rare_starts[row] : rows.rare_starts[row + 1]]:
            counts[cell] += rows.weights[row]
            counts[rows.usual_cell[cell]] += rows.weights[row]
        if at + 1 < len(members) and rows.labels[members[at + 1]] == rows.labels[row]:
            continue
        for alike in members[first : at + 1]:
            for cell in rows.rare_cells[rows.rare_starts[alike] : rows.rare_starts[alike + 1]]:
                usual = rows.usual_cell[cell]
                sizes[cell] += counts[cell]
                terms[cell] += _term(measure, counts[cell])
                sizes[usual] -= counts[usual]
                terms[usual] += _term(measure, run - counts[usual]) - _term(measure, run)
                counts[cell] = counts[usual] = 0.0
        size, own_terms, run, first = size + run, own_terms + _term(measure, run), 0.0, at + 1
    for cell in range(len(counts)):
        if rows.usual_cell[cell] == cell:
            sizes[cell] += size
            terms[cell] += own_terms
    return _add_branch(measure, 0.0, size, own_terms)


@helper(inline=True)
def _move(side: NDArray[np.float64], label: int, weight: float, measure: int) -> float:
    """Adds weight to a label on one side of the cut, and returns how that side's terms change."""
    side[label] += weight
    return _term(measure, side[label]) - _term(measure, side[label] - weight)


@helper()
def _best_cut(
    rows: SplitRows,
    scratch: SplitScratch,
    members: NDArray[np.int32],
    feature: int,
    intervals: int,
    measure: int,
    bisects: bool,
) -> tuple[float, int]:
    """(uncertainty, cut) for members sorted by a number. The cut is -1 if none splits them."""
    low, high = scratch.sides[0], scratch.sides[1]
    low_size = low_terms = high_size = high_terms = 0.0
    present = 0
    for row in members:
        if rows.codes[row, feature] < intervals:
            present += 1
            high_size += rows.weights[row]
            high_terms += _move(high, rows.labels[row], rows.weights[row], measure)
        else:
            low_size += rows.weights[row]
            low_terms += _move(low, rows.labels[row], rows.weights[row], measure)
    missing = _add_branch(measure, 0.0, low_size, low_terms)
    for row in members[present:]:
        low[rows.labels[row]] = 0.0
    low_size = low_terms = 0.0
    best, best_cut = np.inf, -1
    lowest = np.int64(rows.codes[members[0], feature])
    highest = np.int64(rows.codes[members[max(present - 1, 0)], feature])
    if 0 < present < len(members) and not (bisects and lowest < highest):
        best, best_cut = _add_branch(measure, missing, high_size, high_terms), intervals - 2
    for at in range(present - 1):
        row = members[at]
        label, weight = rows.labels[row], rows.weights[row]
        low_size, high_size = low_size + weight, high_size - weight
        low_terms += _move(low, label, weight, measure)
        high_terms += _move(high, label, -weight, measure)
        code, following = rows.codes[row, feature], rows.codes[members[at + 1], feature]
        if code != following and (not bisects or code <= (lowest + highest) // 2 < following):
            left = _add_branch(measure, missing, low_size, low_terms)
            left = _add_branch(measure, left, high_size, high_terms)
            if left < best:
                best, best_cut = left, int((np.int64(code) + following - 1) // 2)
    for row in members:
        low[rows.labels[row]] = high[rows.labels[row]] = 0.0
    return best, best_cut


@helper()
def _best_question(
    rows: SplitRows,
    features: SplitFeatures,
    scratch: SplitScratch,
    start: int,
    end: int,
    measure: int,
) -> tuple[int, int]:
    """The (feature, cut) of most gain for its price, ties to the first."""
    if len(rows.rare_starts):
        before = _tally_rare_cells(rows, scratch, rows.orders[0, start:end], measure)
    else:
        before = _tally_cells(rows, features, scratch, rows.orders[0, start:end], measure)
    best_gain, best_feature, best_cut, number = -np.inf, -1, 0, 0
    for feature, intervals in enumerate(features.intervals):
        if intervals:
            number += 1
            if NUMBER_VISITS * number * (end - start) > FREE_VISITS and is_set(scratch.stop):
                break
            members = rows.orders[number, start:end]
            left, cut = _best_cut(
                rows, scratch, members, feature, intervals, measure, features.bisects
            )
            splits = cut >= 0
        else:
            left, cut, branches = 0.0, 0, 0
            for cell in range(features.cell_starts[feature], features.cell_starts[feature + 1]):
                branches += scratch.cell_sizes[cell] > 0
                left = _add_branch(
                    measure, left, scratch.cell_sizes[cell], scratch.cell_terms[cell]
                )
            splits = branches > 1
        gain = (before - left) / features.prices[feature]
        if splits and gain > best_gain:
            best_gain, best_feature, best_cut = gain, feature, cut
    return best_feature, best_cut


@helper()
def _partition(order: NDArray[np.int32], scratch: SplitScratch, branches: int) -> None:
    """A stable sort by reply. Afterwards places[branch] is where that branch ends."""
    places, replies, spare = scratch.places, scratch.replies, scratch.spare
    for branch in range(branches + 1):
        places[branch] = 0
    for at, row in enumerate(order):
        places[replies[row] + 1] += 1
        spare[at] = row
    for branch in range(branches):
        places[branch + 1] += places[branch]
    for row in spare[: len(order)]:
        order[places[replies[row]]] = row
        places[replies[row]] += 1


@kernel()
def grow(
    rows: SplitRows, features: SplitFeatures, scratch: SplitScratch, measure: int, plan: Integers
) -> int:
    """Writes a plan and returns its length, or 0 if stopped."""
    spans = scratch.spans
    plan[0, PARENT], plan[0, BRANCH], spans[0, 0], spans[0, 1] = -1, 0, 0, len(rows.labels)
    node, length, visits = 0, 1, 0
    while node < length:
        start, end = spans[node, 0], spans[node, 1]
        members = rows.orders[0, start:end]
        plan[node, LABEL] = ~_common_answer(rows, scratch.votes, members)
        if plan[node, LABEL] >= 0:
            feature, cut = _best_question(rows, features, scratch, start, end, measure)
            # A choice that was broken off has counted no more than this, and so is never used.
            each = len(features.categorical) + NUMBER_VISITS * len(features.numbers)
            visits += len(members) * each
            if visits > FREE_VISITS and is_set(scratch.stop):
                return 0
            plan[node, LABEL] = features.first_question[feature] + cut
            intervals, branches = features.intervals[feature], int64(0)
            for row in members:
                code = np.int64(rows.codes[row, feature])
                scratch.replies[row] = (code > cut) + (code >= intervals) if intervals else code
                branches = max(branches, scratch.replies[row] + 1)
            for order in range(len(rows.orders)):
                _partition(rows.orders[order, start:end], scratch, branches)
            first = start
            for branch in range(branches):
                last = start + scratch.places[branch]
                if last > first:
                    plan[length, PARENT], plan[length, BRANCH] = node, branch
                    spans[length, 0], spans[length, 1] = first, last
                    length, first = length + 1, last
        node += 1
    return length
