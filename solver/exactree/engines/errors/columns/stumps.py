"""The best tree of depth at most one, for many subsets of a node's rows at once.

Each lane of a vector stands for a subset, and each row has a mask of the lanes that hold it. One
scan of a column finds its best stump inside every subset, and outside it too. The last lane holds
all rows, so that what is outside a subset is a difference.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.engines.errors.columns.fronts import (
    BEST_STUMP,
    LEAF,
    MISSING_STUMP,
    Trees,
    tree_node,
)
from exactree.engines.errors.columns.nodes import (
    CODE_SHIFT,
    MIXED,
    ROW,
    Terms,
    end_of_numbers,
    end_of_value,
)
from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper, is_set, kernel
from exactree.runtime.vectors import (
    Vector,
    lane_count,
    lanes_less,
    last_lane,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)

#: Rows are summed this many at a time, so that their sums stay in the nearest cache.
CHUNK = 256


class Lanes(NamedTuple):
    """What a scan works with. The lanes' type holds the weight and the count of all rows."""

    masks: NDArray[np.int32]
    weights: NDArray[Any]
    #: With two classes, the weights with the sign of the class. Otherwise empty.
    signed: NDArray[Any]
    #: For each entry of each column, whether a run ends with it. No best cut is inside a run.
    run_ends: NDArray[np.uint8]
    #: For each run of each column, twice its class, plus 1 if a threshold follows.
    runs: NDArray[np.int32]
    #: Vectors: the sums at the ends of runs, four counters a class, and the findings of a scan.
    sums: NDArray[Any]
    counters: NDArray[Any]
    found: NDArray[Any]
    #: For each position in a column, the lanes whose range starts or ends there, and a weight for
    #: each class. Both are all 0 between uses.
    changes: NDArray[np.int32]
    tally: Integers


@helper()
def find_runs(terms: Terms, lanes: Lanes, columns: Integers, count: int) -> None:
    """Between rows of one class, moving a cut one way or the other adds no error."""
    for feature in range(len(terms.intervals)):
        column, ends = columns[feature], lanes.run_ends[feature]
        numbers = end_of_numbers(column, terms.intervals[feature], count)
        if numbers == 0 or is_set(terms.flag):
            continue
        if len(lanes.signed) and numbers == count:
            _find_signed_runs(column[:numbers], terms.first_class_rows, ends)
        else:
            _find_class_runs(column[:numbers], terms.labels, ends, lanes.runs[feature])
        ends[numbers - 1] = 1


@helper(inline=True)
def _find_signed_runs(column: Integers, first_class_rows: int, ends: NDArray[np.uint8]) -> None:
    """A row's number tells its class, so this loop reads nothing else and becomes vector code."""
    for at in range(len(column) - 1):
        entry, following = column[at], column[at + 1]
        is_cut = (entry ^ following) >> CODE_SHIFT != 0
        is_change = (entry & ROW < first_class_rows) != (following & ROW < first_class_rows)
        ends[at] = is_cut & (is_change | ((entry | following) & MIXED != 0))


@helper(inline=True)
def _find_class_runs(
    column: Integers, labels: NDArray[np.int32], ends: NDArray[np.uint8], runs: NDArray[np.int32]
) -> None:
    entry, run = column[0], 0
    label = labels[entry & ROW]
    for at in range(len(column) - 1):
        following = column[at + 1]
        next_label = labels[following & ROW]
        is_cut = (entry ^ following) >> CODE_SHIFT != 0
        is_end = (label != next_label) | (is_cut & ((entry | following) & MIXED != 0))
        ends[at], runs[np.uint64(run)] = is_end, 2 * label + is_cut
        entry, label, run = following, next_label, run + is_end
    runs[run] = 2 * label + 1


@helper(inline=True)
def _sum_runs(
    lanes: Lanes, weights: NDArray[Any], column: Integers, ends: NDArray[np.uint8], total: Vector
) -> tuple[Vector, int]:
    """Adds rows to `total`, and notes it in `sums` at the end of each run. No branch is needed."""
    zero, masks, sums, noted = splat(total, 0), lanes.masks, lanes.sums, 0
    for at in range(len(column)):
        row = column[at] & ROW
        total += select(masks[row], splat(total, weights[row]), zero)
        store(sums, noted, total)
        noted += ends[at] * lane_count(sums)
    return total, noted


@helper()
def _two_class_cut(lanes: Lanes, column: Integers, ends: NDArray[np.uint8]) -> Any:
    """How far the best cut's two majorities together lead their minorities, inside and outside."""
    total = highest = lowest = highest_out = lowest_out = splat(lanes.sums, 0)
    for start in range(0, len(column), CHUNK):
        stop = start + CHUNK
        total, noted = _sum_runs(lanes, lanes.signed, column[start:stop], ends[start:stop], total)
        for at in range(0, noted, lane_count(lanes.sums)):
            inside = load(lanes.sums, at)
            outside = last_lane(inside) - inside
            highest, lowest = maximum(highest, inside), minimum(lowest, inside)
            highest_out, lowest_out = maximum(highest_out, outside), minimum(lowest_out, outside)
    return _gain(total, highest, lowest), _gain(last_lane(total) - total, highest_out, lowest_out)


@helper(inline=True)
def _gain(total: Vector, highest: Vector, lowest: Vector) -> Vector:
    """The weight that the best cut gets right beyond what a leaf does."""
    zero = splat(total, 0)
    return maximum(highest - maximum(total, zero), minimum(total, zero) - lowest)


@helper()
def _many_class_cut(
    lanes: Lanes, column: Integers, ends: NDArray[np.uint8], runs: NDArray[np.int32]
) -> Any:
    """The weight that the best cut gets right, inside and outside.

    `left` is the heaviest class so far, and `at_cut` what it was at the last threshold. For each
    class the counters hold its weight so far, and the most that is right with it as the right leaf.
    """
    counters, count = lanes.counters, lane_count(lanes.sums)
    total = before = zero = splat(counters, 0)
    left = left_out = at_cut = at_cut_out = best = best_out = zero
    for at in range(0, len(counters), count):
        store(counters, at, zero)
    run = 0
    for start in range(0, len(column), CHUNK):
        stop = start + CHUNK
        total, noted = _sum_runs(lanes, lanes.weights, column[start:stop], ends[start:stop], total)
        for at in range(0, noted, count):
            after = load(lanes.sums, at)
            added, before = after - before, after
            own, is_cut = (runs[np.uint64(run)] >> 1) * 4 * count, -(runs[np.uint64(run)] & 1)
            run += 1
            weight = load(counters, own) + added
            right = maximum(load(counters, own + count), at_cut) + added
            right_out = maximum(load(counters, own + 2 * count), at_cut_out)
            right_out += last_lane(added) - added
            store(counters, own, weight)
            store(counters, own + count, right)
            store(counters, own + 2 * count, right_out)
            left, left_out = maximum(left, weight), maximum(left_out, last_lane(weight) - weight)
            at_cut = maximum(at_cut, left & splat(left, is_cut))
            at_cut_out = maximum(at_cut_out, left_out & splat(left, is_cut))
    for own in range(0, len(counters), 4 * count):
        best = maximum(best, load(counters, own + count))
        best_out = maximum(best_out, load(counters, own + 2 * count))
    return best, best_out


@helper()
def _cut_with_least_rows(
    terms: Terms, lanes: Lanes, column: Integers, side: int, rows: Vector, least_rows: int
) -> Vector:
    """As `_many_class_cut` for one side, which has so many `rows`. Negative with no allowed cut."""
    counters, count = lanes.counters, lane_count(lanes.sums)
    zero, one, too_few = splat(rows, 0), splat(rows, 1), splat(rows, least_rows - 1)
    # Adding all the weight to this leaves it negative.
    never = splat(rows, -1 << (512 // count - 1))
    for own in range(0, len(counters), 4 * count):
        store(counters, own, zero)
        store(counters, own + count, never)
    left, seen, at_cut, best, code = zero, zero, never, never, -1
    for entry in column:
        if entry >> CODE_SHIFT != code:
            code = entry >> CODE_SHIFT
            at_cut = select(lanes_less(too_few, minimum(seen, rows - seen)), left, at_cut)
        mask, own = lanes.masks[entry & ROW] ^ -side, terms.labels[entry & ROW] * 4 * count
        added = select(mask, splat(rows, lanes.weights[entry & ROW]), zero)
        weight = load(counters, own) + added
        right = maximum(load(counters, own + count), at_cut) + added
        store(counters, own, weight)
        store(counters, own + count, right)
        left, best = maximum(left, weight), maximum(best, right)
        seen += select(mask, one, zero)
    return best


class Tally(NamedTuple):
    """Some rows as one leaf, or as several, in each lane."""

    right: Vector
    weight: Vector
    rows: Vector


@helper()
def _as_leaves(terms: Terms, lanes: Lanes, column: Integers) -> tuple[Tally, Tally]:
    """Rows that are in the order of their classes as one leaf, inside and outside."""
    zero, one = splat(lanes.sums, 0), splat(lanes.sums, 1)
    right = right_out = total = before = rows = zero
    label = -1
    for entry in column:
        row = entry & ROW
        if terms.labels[row] != label:
            right = maximum(right, total - before)
            right_out = maximum(right_out, last_lane(total - before) - (total - before))
            label, before = terms.labels[row], total
        total += select(lanes.masks[row], splat(zero, lanes.weights[row]), zero)
        rows += select(lanes.masks[row], one, zero)
    right = maximum(right, total - before)
    right_out = maximum(right_out, last_lane(total - before) - (total - before))
    outside = Tally(right_out, last_lane(total) - total, last_lane(rows) - rows)
    return Tally(right, total, rows), outside


@helper(inline=True)
def _note(
    terms: Terms,
    lanes: Lanes,
    stumps: Trees,
    side: int,
    question: tuple[Vector, int],
    errors: Vector,
    leaves: Vector,
) -> None:
    """Keeps a tree in each lane where it is the cheapest so far. With no leaves there is none.

    The question is a feature for each lane, and a kind of stump or LEAF.
    """
    store(lanes.found, 0, errors)
    store(lanes.found, lane_count(lanes.found), leaves)
    store(lanes.found, 2 * lane_count(lanes.found), question[0])
    _keep_found(terms, lanes.found, stumps, int64(side), int64(question[1]))


@helper()
def _keep_found(terms: Terms, found: NDArray[Any], stumps: Trees, side: int, cut: int) -> None:
    count, is_question = lane_count(found), cut != LEAF
    for size in range(stumps.costs.shape[1]):
        for lane in range(count - 1):
            leaves, row = int64(found[count + lane]), np.uint64(2 * lane + side)
            cost = found[lane] * terms.error_price + leaves * terms.leaf_price
            cost += is_question * terms.question_price
            fits = leaves * terms.leaf_size + is_question * terms.question_size <= size
            node = tree_node(int64(found[2 * count + lane]), cut) if is_question else LEAF
            old_cost, old_node = stumps.costs[row, size], stumps.nodes[row, size, 1]
            # A branch here would be hard to predict.
            is_better = (leaves > is_question) & fits & (cost < old_cost)
            stumps.costs[row, size] = cost if is_better else old_cost
            stumps.nodes[row, size, 1] = node if is_better else old_node


@helper(inline=True)
def _with_leaf(tree: Tally, leaf: Tally, least_rows: int, barred: int) -> tuple[Tally, int]:
    """Adds a leaf where it has rows, and bars the lanes where they are too few.

    In `tree`, `rows` counts the leaves.
    """
    zero, one = splat(leaf.rows, 0), splat(leaf.rows, 1)
    barred |= lanes_less(zero, leaf.rows) & lanes_less(leaf.rows, splat(zero, least_rows))
    leaves = tree.rows + minimum(leaf.rows, one)
    return Tally(tree.right + leaf.right, tree.weight + leaf.weight, leaves), barred


@helper(inline=True)
def _lanes_holding(lanes: Lanes, column: Integers, code: int, side: int) -> int:
    held = 0
    for entry in column:
        if entry >> CODE_SHIFT != code:
            break
        held |= lanes.masks[entry & ROW] ^ -side
    return held


@helper()
def _numbers_as_leaves(terms: Terms, lanes: Lanes, column: Integers) -> tuple[Tally, Tally]:
    """As `_as_leaves`, for rows in any order."""
    counters, count = lanes.counters, lane_count(lanes.sums)
    zero, one = splat(counters, 0), splat(counters, 1)
    right = right_out = total = rows = zero
    for own in range(0, len(counters), 4 * count):
        store(counters, own, zero)
    for entry in column:
        mask, own = lanes.masks[entry & ROW], terms.labels[entry & ROW] * 4 * count
        added = select(mask, splat(zero, lanes.weights[entry & ROW]), zero)
        store(counters, own, load(counters, own) + added)
        rows += select(mask, one, zero)
    for own in range(0, len(counters), 4 * count):
        weight = load(counters, own)
        right, right_out = maximum(right, weight), maximum(right_out, last_lane(weight) - weight)
        total += weight
    outside = Tally(right_out, last_lane(total) - total, last_lane(rows) - rows)
    return Tally(right, total, rows), outside


@helper()
def _score_irregular(
    terms: Terms, lanes: Lanes, column: Integers, feature: int, least_rows: int, stumps: Trees
) -> None:
    """A category, or a number that some row lacks. Their stumps' sizes differ from lane to lane."""
    count, intervals, zero = len(column), terms.intervals[feature], splat(lanes.sums, 0)
    numbers = start = end_of_numbers(column, intervals, count)
    inside = outside = Tally(zero, zero, zero)
    barred = barred_out = 0
    while start < count:
        end = end_of_value(column, start, count)
        leaves = _as_leaves(terms, lanes, column[start:end])
        inside, barred = _with_leaf(inside, leaves[0], least_rows, barred)
        outside, barred_out = _with_leaf(outside, leaves[1], least_rows, barred_out)
        start = end
    column, asked = column[:numbers], splat(zero, feature)
    leaves, cuts = _numbers_as_leaves(terms, lanes, column), (zero, zero)
    if numbers and least_rows == 1:
        cuts = _many_class_cut(lanes, column, lanes.run_ends[feature], lanes.runs[feature])
    for side in range(2):
        named, bar, whole = (inside, outside)[side], (barred, barred_out)[side], leaves[side]
        errors, right = named.weight - named.right + whole.weight, cuts[side]
        if numbers == 0:
            _note(
                terms,
                lanes,
                stumps,
                side,
                (asked, BEST_STUMP),
                errors,
                select(bar, zero, named.rows),
            )
            continue
        # Only the missing numbers are set apart by a cut below or above all others.
        spread = _lanes_holding(lanes, column, 0, side)
        spread &= _lanes_holding(lanes, column[::-1], intervals - 1, side)
        tree, too_few = _with_leaf(named, whole, least_rows, bar)
        counts = select(too_few | spread, zero, tree.rows)
        _note(terms, lanes, stumps, side, (asked, MISSING_STUMP), errors - whole.right, counts)
        if least_rows > 1:
            right = _cut_with_least_rows(terms, lanes, column, side, whole.rows, least_rows)
        counts = select(bar | lanes_less(right, zero), zero, named.rows + splat(zero, 2))
        _note(terms, lanes, stumps, side, (asked, BEST_STUMP), errors - right, counts)


@helper()
def score(
    terms: Terms, lanes: Lanes, columns: Integers, count: int, least_rows: int, stumps: Trees
) -> None:
    """Fills in `stumps`, where row 2 * lane is for the inside and the next for the outside.

    A cut that leaves one side empty may be counted, but a smaller tree then does as well.
    """
    zero = splat(lanes.sums, 0)
    for size in range(stumps.costs.shape[1]):
        for row in range(2 * (lane_count(lanes.sums) - 1)):
            stumps.costs[row, size] = UNREACHED
    leaves = _as_leaves(terms, lanes, columns[-1, :count])
    for side in range(2):
        leaf = leaves[side]
        counts = select(lanes_less(leaf.rows, splat(zero, least_rows)), zero, splat(zero, 1))
        _note(terms, lanes, stumps, side, (zero, LEAF), leaf.weight - leaf.right, counts)
    best, best_out, chosen, chosen_out = leaves[0].right, leaves[1].right, zero, zero
    for feature in range(len(terms.intervals)):
        column, ends = columns[feature, :count], lanes.run_ends[feature]
        if (column[0] ^ column[-1]) >> CODE_SHIFT == 0 or is_set(terms.flag):
            continue
        if column[-1] >> CODE_SHIFT >= terms.intervals[feature]:
            _score_irregular(terms, lanes, column, feature, least_rows, stumps)
            continue
        if least_rows > 1:
            right = _cut_with_least_rows(terms, lanes, column, int64(0), leaves[0].rows, least_rows)
            out = _cut_with_least_rows(terms, lanes, column, int64(1), leaves[1].rows, least_rows)
        elif len(lanes.signed):
            right, out = _two_class_cut(lanes, column, ends)
            right, out = right + leaves[0].right, out + leaves[1].right
        else:
            right, out = _many_class_cut(lanes, column, ends, lanes.runs[feature])
        chosen = select(lanes_less(best, right), splat(zero, feature), chosen)
        chosen_out = select(lanes_less(best_out, out), splat(zero, feature), chosen_out)
        best, best_out = maximum(best, right), maximum(best_out, out)
    for side, (right, features) in enumerate(((best, chosen), (best_out, chosen_out))):
        counts = select(lanes_less(leaves[side].right, right), splat(zero, 2), zero)
        _note(
            terms, lanes, stumps, side, (features, BEST_STUMP), leaves[side].weight - right, counts
        )


@kernel()
def best_cut(
    labels: NDArray[np.int32],
    weights: Integers,
    column: Integers,
    least_rows: int,
    tally: Integers,
    rights: Integers,
) -> int:
    """Where the best stump cuts these entries, which a scan does not note. -1 if none may.

    `tally` is a 0 for each class, and `rights` is room for a number per entry.
    """
    right = 0
    for at in range(len(column) - 1, -1, -1):
        row = column[at] & ROW
        tally[labels[row]] += weights[row]
        right = rights[at] = max(right, tally[labels[row]])
    tally[:] = 0
    left, most, cut = 0, -1, -1
    for at in range(len(column) - least_rows):
        row, code = column[at] & ROW, column[at] >> CODE_SHIFT
        tally[labels[row]] += weights[row]
        left = max(left, tally[labels[row]])
        is_allowed = at + 1 >= least_rows and code < column[at + 1] >> CODE_SHIFT
        if is_allowed and left + rights[at + 1] > most:
            most, cut = left + rights[at + 1], code
    tally[:] = 0
    return cut
