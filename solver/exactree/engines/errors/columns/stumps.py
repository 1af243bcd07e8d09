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
    Task,
    end_of_numbers,
    end_of_value,
)
from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper, is_set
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


@helper()
def find_runs(task: Task, lanes: Lanes, columns: Integers, count: int) -> None:
    """Between rows of one class, moving a cut one way or the other adds no error."""
    labels = task.labels
    for feature in range(len(task.intervals)):
        column, ends, runs = columns[feature], lanes.run_ends[feature], lanes.runs[feature]
        numbers = end_of_numbers(column, task.intervals[feature], count)
        if numbers == 0 or is_set(task.flag):
            continue
        is_signed = len(lanes.signed) > 0 and numbers == count
        entry, run = column[0], 0
        label = labels[entry & ROW]
        for at in range(1, numbers):
            following = column[np.uint64(at)]
            next_label = labels[following & ROW]
            is_cut = (entry ^ following) >> CODE_SHIFT != 0
            is_change, is_mixed = label != next_label, (entry | following) & MIXED != 0
            if is_signed:
                ends[np.uint64(at - 1)] = is_cut & (is_change | is_mixed)
            else:
                is_end = is_change | (is_cut & is_mixed)
                ends[np.uint64(at - 1)] = is_end
                runs[np.uint64(run)] = 2 * label + is_cut
                run += is_end
            entry, label = following, next_label
        ends[numbers - 1] = 1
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
    task: Task, lanes: Lanes, column: Integers, side: int, rows: Vector, least_rows: int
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
        mask, own = lanes.masks[entry & ROW] ^ -side, task.labels[entry & ROW] * 4 * count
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
def _as_leaves(task: Task, lanes: Lanes, column: Integers) -> tuple[Tally, Tally]:
    """Rows that are in the order of their classes as one leaf, inside and outside."""
    zero, one = splat(lanes.sums, 0), splat(lanes.sums, 1)
    right = right_out = total = before = rows = zero
    label = -1
    for entry in column:
        row = entry & ROW
        if task.labels[row] != label:
            right = maximum(right, total - before)
            right_out = maximum(right_out, last_lane(total - before) - (total - before))
            label, before = task.labels[row], total
        total += select(lanes.masks[row], splat(zero, lanes.weights[row]), zero)
        rows += select(lanes.masks[row], one, zero)
    right = maximum(right, total - before)
    right_out = maximum(right_out, last_lane(total - before) - (total - before))
    outside = Tally(right_out, last_lane(total) - total, last_lane(rows) - rows)
    return Tally(right, total, rows), outside


@helper()
def _note(
    task: Task, lanes: Lanes, stumps: Trees, side: int, node: int, errors: Vector, leaves: Vector
) -> None:
    """Keeps a tree in each lane where it is the cheapest so far. With no leaves there is none."""
    count, width = lane_count(lanes.found), stumps.costs.shape[1]
    store(lanes.found, 0, errors)
    store(lanes.found, count, leaves)
    is_question = node != LEAF
    for lane in range(count - 1):
        leaf_count = int64(lanes.found[count + lane])
        if leaf_count > is_question:
            cost = lanes.found[lane] * task.error_price + leaf_count * task.leaf_price
            cost += is_question * task.question_price
            smallest = leaf_count * task.leaf_size + is_question * task.question_size
            for size in range(smallest, width):
                if cost < stumps.costs[2 * lane + side, size]:
                    stumps.costs[2 * lane + side, size] = cost
                    stumps.nodes[2 * lane + side, size, 1] = node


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
def _numbers_as_leaves(task: Task, lanes: Lanes, column: Integers) -> tuple[Tally, Tally]:
    """As `_as_leaves`, for rows in any order."""
    counters, count = lanes.counters, lane_count(lanes.sums)
    zero, one = splat(counters, 0), splat(counters, 1)
    right = right_out = total = rows = zero
    for own in range(0, len(counters), 4 * count):
        store(counters, own, zero)
    for entry in column:
        mask, own = lanes.masks[entry & ROW], task.labels[entry & ROW] * 4 * count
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
    task: Task, lanes: Lanes, column: Integers, feature: int, least_rows: int, stumps: Trees
) -> None:
    """A category, or a number that some row lacks. Their stumps' sizes differ from lane to lane."""
    count, intervals, zero = len(column), task.intervals[feature], splat(lanes.sums, 0)
    numbers = start = end_of_numbers(column, intervals, count)
    inside = outside = Tally(zero, zero, zero)
    barred = barred_out = 0
    while start < count:
        end = end_of_value(column, start, count)
        leaves = _as_leaves(task, lanes, column[start:end])
        inside, barred = _with_leaf(inside, leaves[0], least_rows, barred)
        outside, barred_out = _with_leaf(outside, leaves[1], least_rows, barred_out)
        start = end
    column, node = column[:numbers], tree_node(feature, BEST_STUMP)
    leaves, cuts = _numbers_as_leaves(task, lanes, column), (zero, zero)
    if numbers and least_rows == 1:
        cuts = _many_class_cut(lanes, column, lanes.run_ends[feature], lanes.runs[feature])
    for side in range(2):
        named, bar, whole = (inside, outside)[side], (barred, barred_out)[side], leaves[side]
        errors, right = named.weight - named.right + whole.weight, cuts[side]
        if numbers == 0:
            _note(task, lanes, stumps, side, node, errors, select(bar, zero, named.rows))
            continue
        # Only the missing numbers are set apart by a cut below or above all others.
        spread = _lanes_holding(lanes, column, 0, side)
        spread &= _lanes_holding(lanes, column[::-1], intervals - 1, side)
        tree, too_few = _with_leaf(named, whole, least_rows, bar)
        apart, counts = tree_node(feature, MISSING_STUMP), select(too_few | spread, zero, tree.rows)
        _note(task, lanes, stumps, side, apart, errors - whole.right, counts)
        if least_rows > 1:
            right = _cut_with_least_rows(task, lanes, column, side, whole.rows, least_rows)
        counts = select(bar | lanes_less(right, zero), zero, named.rows + splat(zero, 2))
        _note(task, lanes, stumps, side, node, errors - right, counts)


@helper()
def score(
    task: Task, lanes: Lanes, columns: Integers, count: int, least_rows: int, stumps: Trees
) -> None:
    """Fills in `stumps`, where row 2 * lane is for the inside and the next for the outside.

    A cut that leaves one side empty may be counted, but a smaller tree then does as well.
    """
    zero, width = splat(lanes.sums, 0), lane_count(lanes.sums)
    for row in range(2 * (width - 1)):
        for size in range(stumps.costs.shape[1]):
            stumps.costs[row, size] = UNREACHED
    leaves = _as_leaves(task, lanes, columns[-1, :count])
    for side in range(2):
        leaf = leaves[side]
        counts = select(lanes_less(leaf.rows, splat(zero, least_rows)), zero, splat(zero, 1))
        _note(task, lanes, stumps, side, int64(LEAF), leaf.weight - leaf.right, counts)
    best, best_out, chosen, chosen_out = leaves[0].right, leaves[1].right, zero, zero
    for feature in range(len(task.intervals)):
        column, ends = columns[feature, :count], lanes.run_ends[feature]
        if (column[0] ^ column[-1]) >> CODE_SHIFT == 0 or is_set(task.flag):
            continue
        if column[-1] >> CODE_SHIFT >= task.intervals[feature]:
            _score_irregular(task, lanes, column, feature, least_rows, stumps)
            continue
        if least_rows > 1:
            right = _cut_with_least_rows(task, lanes, column, int64(0), leaves[0].rows, least_rows)
            out = _cut_with_least_rows(task, lanes, column, int64(1), leaves[1].rows, least_rows)
        elif len(lanes.signed):
            right, out = _two_class_cut(lanes, column, ends)
            right, out = right + leaves[0].right, out + leaves[1].right
        else:
            right, out = _many_class_cut(lanes, column, ends, lanes.runs[feature])
        chosen = select(lanes_less(best, right), splat(zero, feature), chosen)
        chosen_out = select(lanes_less(best_out, out), splat(zero, feature), chosen_out)
        best, best_out = maximum(best, right), maximum(best_out, out)
    _note_cuts(task, lanes, stumps, int64(0), leaves[0], best, chosen)
    _note_cuts(task, lanes, stumps, int64(1), leaves[1], best_out, chosen_out)


@helper(inline=True)
def _note_cuts(
    task: Task, lanes: Lanes, stumps: Trees, side: int, leaf: Tally, right: Vector, features: Vector
) -> None:
    count, better = lane_count(lanes.found), lanes_less(leaf.right, right)
    store(lanes.found, 0, leaf.weight - right)
    store(lanes.found, count, features)
    for lane in range(count - 1):
        cost = lanes.found[lane] * task.error_price + 2 * task.leaf_price + task.question_price
        for size in range(2 * task.leaf_size + task.question_size, stumps.costs.shape[1]):
            if better >> lane & 1 and cost < stumps.costs[2 * lane + side, size]:
                stumps.costs[2 * lane + side, size] = cost
                node = tree_node(int64(lanes.found[count + lane]), BEST_STUMP)
                stumps.nodes[2 * lane + side, size, 1] = node
