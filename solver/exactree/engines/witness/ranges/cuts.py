"""Kernels about the ranges of cuts that a node has yet to try.

A branch's least cost never falls as it gains rows. So a bound on the rows below a cut holds for all
higher cuts, and one on the rows above it for all lower cuts.
"""

import numpy as np
from numba import int64

from exactree.engines.box_pool import FEATURE, HIGH, LANES, LOW, copy_box, enclose
from exactree.engines.even_cuts import find_even_cuts
from exactree.engines.witness.ranges.nogoods import cite
from exactree.engines.witness.ranges.state import (
    ABOVE,
    ASKED,
    BELOW,
    BOUND,
    FIRST,
    FLOOR,
    HARDNESS,
    HINT,
    IS_EXACT,
    IS_MISSING_EXACT,
    LAST,
    MISSING,
    RANGES_END,
    REACH,
    REASON,
    SHARE,
    SIZE,
    TOTAL,
    At,
)
from exactree.engines.witness.state import EFFORT, IMPOSSIBLE, NONE, TOO_DEEP
from exactree.runtime.bitsets import copy, fill
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import ShortVector, Vector
from exactree.runtime.vectors import (
    lanes_equal,
    lanes_less,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)

PAST_ALL_CODES = 2**30
# The rows within a probed range cost nothing there. They may take about this much of the node's own
# question off the sum.
GAP_SHARE = 1 / 4
# A cut is tried first if it sets apart this much of the weight with one label.
LONG_RUN = 1 / 8
# A logged floor gives up this part of the weight, so that the checker can refute many cuts at once.
SLACK = 8
# Where only a budget counts, a node with room for so many questions tries even cuts first.
RANKED = 3


@helper(inline=True)
def _splitting(at: At, box: ShortVector, feature: int) -> tuple[int, int]:
    """The first and the last cut that splits a box. A category's question counts as the cut 0."""
    low, high = box[np.uint64(feature)], box[np.uint64(at[0].table.stride + feature)]
    if low < high >= at[0].facts.intervals[np.uint64(feature)]:
        return 0, PAST_ALL_CODES  # Its greatest code has a branch to itself in every question.
    return int(low), int(high - 1)


@helper(inline=True)
def _wanted(at: At, level: int, cuts: Vector) -> tuple[int, int]:
    """Those of a range's cuts that split the node's witness, and that nothing has struck."""
    feature, unstruck = cuts[ASKED], at[0].unstruck[level]
    first, last = _splitting(at, at[0].witnesses[level], feature)
    first = max(first, cuts[FIRST], unstruck[np.uint64(feature)])
    return first, min(last, cuts[LAST], unstruck[np.uint64(at[0].table.stride + feature)] - 1)


@helper(inline=True)
def own_cost(at: At, feature: int, weight: int) -> int:
    return int(at[0].prices.node + at[0].prices.rates[feature] * weight)


@helper()
def _keep(at: At, level: int, weight: int, first: int, last: int, below: int, above: int) -> None:
    """Leaves a part of the tried range open, with these bounds on the two sides of its cuts."""
    end = at[0].path[level, RANGES_END]
    if first > last:
        return
    if end == len(at[0].ranges):
        at[0].control[TOO_DEEP], at[0].control[EFFORT] = 1, 0
        return
    cuts, at[0].path[level, RANGES_END] = at[0].ranges[end], end + 1
    copy(at[0].tried[level], cuts)
    cuts[FIRST], cuts[LAST], cuts[BELOW], cuts[ABOVE] = first, last, below, above
    branches = max(cuts[FLOOR], below + above + cuts[MISSING])
    cuts[TOTAL] = min(IMPOSSIBLE, own_cost(at, cuts[ASKED], weight) + branches)


@helper()
def _weigh_mixed(at: At, rows: ShortVector, lane: int) -> None:
    """For a vector of numbers, how much of the rows each cut leaves in a branch with two labels.

    A side has one label only if it lies within the run of equal labels at that end. `spare` gets
    the weight outside the heavier run, whether the runs leave any row, and the cut where it ends.
    """
    table, spare = at[0].table, at[0].spare
    intervals, zero = load(at[0].facts.intervals, lane), splat(spare, np.int32(0))
    bottom, top = splat(spare, np.int32(-1)), splat(spare, np.int32(PAST_ALL_CODES))
    least, least_other, least_label = top, top, bottom
    most, most_other, most_label = bottom, bottom, bottom
    for row in rows:
        code = load(table.codes, row * table.stride + lane)
        label, is_present = splat(spare, table.labels[np.uint64(row)]), lanes_less(code, intervals)
        low, high = select(is_present, code, top), select(is_present, code, bottom)
        second = minimum(least_other, maximum(least, low))
        least_other = select(lanes_equal(label, least_label), least_other, second)
        least_label, least = select(lanes_less(low, least), label, least_label), minimum(least, low)
        second = maximum(most_other, minimum(most, high))
        most_other = select(lanes_equal(label, most_label), most_other, second)
        most_label, most = select(lanes_less(most, high), label, most_label), maximum(most, high)
    past_lower = before_upper = zero
    for row in rows:
        code = load(table.codes, row * table.stride + lane)
        weight = splat(spare, at[0].facts.coarse_weights[np.uint64(row)])
        weight = select(lanes_less(code, intervals), weight, zero)
        past_lower = past_lower + select(lanes_less(code, least_other), zero, weight)
        before_upper = before_upper + select(lanes_less(most_other, code), zero, weight)
    store(spare, 0, minimum(past_lower, before_upper))
    store(spare, LANES, select(lanes_less(most_other, least_other), zero, bottom))
    is_upper = lanes_less(before_upper, past_lower)
    store(spare, 2 * LANES, select(is_upper, most_other, least_other + bottom))


@helper()
def open_features(at: At, level: int, rows: ShortVector, weight: int, budget: int) -> None:
    """Gives the node one range for each feature that is within the budget."""
    facts, prices, cuts, spare = at[0].facts, at[0].prices, at[0].tried[level], at[0].spare
    stride = at[0].table.stride
    at[0].path[level, RANGES_END] = at[0].path[level - 1, RANGES_END] if level else 0
    at[0].unstruck[level, :stride], at[0].unstruck[level, stride:] = 0, PAST_ALL_CODES
    is_ranked = not (prices.weighted or prices.leaf) and budget >= RANKED * prices.distinct_steps[0]
    if is_ranked:
        copy_box(spare[: 2 * stride], at[0].boxes[level], 0)
        find_even_cuts(at[0].table, rows, spare[: 2 * stride])
    for feature in range(len(facts.arities)):
        fill(cuts, 0)
        cuts[ASKED], cuts[HINT], lane = feature, NONE, feature % LANES
        if is_ranked:
            cuts[HINT], cuts[HARDNESS] = spare[feature], spare[stride + feature]
        elif prices.weighted and facts.strict:
            if lane == 0:
                _weigh_mixed(at, rows, feature)
            mixed = spare[lane] * facts.coarse_unit
            if mixed < weight * (1 - LONG_RUN):
                cuts[HINT] = spare[2 * LANES + lane]
            if spare[LANES + lane]:
                # A branch with two labels asks each of its rows again, and another has a leaf.
                mixed -= at[0].log.is_on * mixed // SLACK
                cuts[FLOOR] = prices.node + 3 * prices.leaf + prices.least_rate * mixed
        if prices.steps[feature] <= budget:
            # A question with two branches that splits the witness has a leaf in both.
            leaf, intervals = prices.leaf * (facts.arities[feature] == 2), facts.intervals[feature]
            _keep(at, level, weight, int64(0), intervals - 2 if intervals else 0, leaf, leaf)


@helper()
def take_range(at: At, level: int) -> int:
    """Takes out the wanted range with the least bound to be tried. Returns that, or IMPOSSIBLE."""
    ranges, end = at[0].ranges, at[0].path[level, RANGES_END]
    best, least = NONE, (IMPOSSIBLE, 0)
    for place in range(at[0].path[level - 1, RANGES_END] if level else 0, end):
        if (ranges[place, TOTAL], ranges[place, HARDNESS]) < least:
            first, last = _wanted(at, level, ranges[place])
            if first <= last:
                best, least = place, (ranges[place, TOTAL], ranges[place, HARDNESS])
    if best != NONE:
        copy(ranges[best], at[0].tried[level])
        copy(ranges[end - 1], ranges[best])
        at[0].path[level, RANGES_END] = end - 1
    return least[0]


@helper()
def choose_probe(at: At, level: int, rows: ShortVector, weight: int, best: int) -> tuple[int, int]:
    """The first and the last cut to try at once, amid the rows of the tried range.

    A witness serves all the cuts that leave it whole, so one cut is enough. But where rows have
    weights, a witness is its whole node. It then has to be made smaller to serve several cuts.
    """
    table, feature, box = at[0].table, at[0].tried[level, ASKED], at[0].boxes[level]
    first, last = _wanted(at, level, at[0].tried[level])
    hint, at[0].tried[level, HINT] = at[0].tried[level, HINT], NONE
    if first <= hint <= last:
        return hint, hint
    total = count = 0
    for row in rows:
        code = table.codes[np.uint64(row * table.stride + feature)]
        is_amid = (first <= code) & (code <= last)
        total, count = total + code * is_amid, count + is_amid
    middle = total // count if count else first
    span = box[table.stride + feature] - box[feature]
    radius = int(span * GAP_SHARE / 2 * at[0].prices.rates[feature] * weight / best)
    return max(first, middle - radius), min(last, middle + radius)


@helper()
def open_branches(at: At, level: int, rows: ShortVector, first: int, last: int) -> bool:
    """Starts each branch from the range's bounds. Says whether rows lie between the two cuts."""
    table, facts, cuts = at[0].table, at[0].facts, at[0].tried[level]
    feature = cuts[ASKED]
    intervals, branches = facts.intervals[feature], at[0].branches[level, : facts.arities[feature]]
    for branch, known in enumerate(branches):
        known[BOUND], known[SIZE], known[SHARE] = cuts[branch] if branch <= MISSING else 0, 0, 1
    has_gap = False
    for row in rows:
        code = table.codes[np.uint64(row * table.stride + feature)]
        branch = (code > first) + np.int64(code >= intervals) if intervals else code
        is_between = (first < code) & (code <= last)
        has_gap |= is_between
        branches[np.uint64(branch), SIZE] += not is_between
        if at[0].prices.weighted and not is_between:
            branches[np.uint64(branch), SHARE] += facts.weights[np.uint64(row)]
    for branch, known in enumerate(branches):
        # A branch that no row takes costs nothing.
        known[IS_EXACT] = not known[SIZE] or (branch == MISSING and cuts[IS_MISSING_EXACT] != 0)
    branches[BELOW, REACH], branches[ABOVE, REACH] = cuts[FIRST], cuts[LAST]
    return has_gap


@helper()
def next_branch(at: At, level: int, gap: int) -> tuple[int, int]:
    """Which branch to work on and towards which bound, to raise the sum by `gap`; or NONE.

    Two bounds of b are far cheaper to prove than one of 2b, so the open branches rise together.
    """
    branches = at[0].branches[level, : at[0].facts.arities[at[0].tried[level, ASKED]]]
    best, least, total, shares = NONE, (np.inf, 0), gap, 0
    for branch, known in enumerate(branches):
        if not known[IS_EXACT]:
            total, shares = total + known[BOUND], shares + known[SHARE]
            if (known[BOUND] / known[SHARE], -known[SIZE]) < least:
                best, least = branch, (known[BOUND] / known[SHARE], -known[SIZE])
    if best == NONE:
        return NONE, 0
    bound, share = branches[best, BOUND], int(np.ceil(total * (branches[best, SHARE] / shares)))
    return best, min(max(share, bound + 1), bound + gap)


@helper(inline=True)
def enter(at: At, level: int, feature: int, branch: int, first: int, last: int) -> None:
    """Makes the next level the rows that take a branch at every cut from `first` to `last`."""
    step, intervals = at[0].path[level], at[0].facts.intervals[feature]
    step[FEATURE] = feature
    if not intervals:
        step[LOW] = step[HIGH] = branch
    elif branch == MISSING:
        step[LOW] = step[HIGH] = intervals
    else:
        step[LOW], step[HIGH] = (0, first) if branch == BELOW else (last + 1, intervals - 1)


@helper()
def gather_rows(at: At, level: int, rows: ShortVector) -> int:
    """Moves the rows of the open branch to the front of the node's, and counts them."""
    table, step, count = at[0].table, at[0].path[level], 0
    feature, low, high = step[FEATURE], step[LOW], step[HIGH]
    for place in range(len(rows)):
        row = rows[np.uint64(place)]
        code = table.codes[np.uint64(row * table.stride + feature)]
        rows[np.uint64(place)], rows[np.uint64(count)] = rows[np.uint64(count)], row
        count += (low <= code) & (code <= high)
    return count


@helper()
def include_branch(at: At, level: int, branch: int, bound: int) -> None:
    """Takes a higher bound for the open branch, and adds its witness to the node's."""
    known, witness = at[0].branches[level, branch], at[0].witnesses[level + 1]
    asked, known[BOUND] = at[0].tried[level, ASKED], bound
    known[REACH] = witness[at[0].table.stride + asked] if branch == BELOW else witness[asked] - 1
    enclose(at[0].witnesses[level], witness, 0)
    cite(at, level, at[0].path[level + 1, REASON])


@helper()
def strike(at: At, level: int) -> None:
    """Closes the cuts that leave the open branch's witness whole, with no more of the budget."""
    steps, unstruck, stride = at[0].prices.steps, at[0].unstruck[level], at[0].table.stride
    for feature in range(len(steps)):
        if steps[feature] >= steps[at[0].tried[level, ASKED]]:
            first, last = _splitting(at, at[0].witnesses[level + 1], feature)
            unstruck[feature] = max(unstruck[feature], first)
            unstruck[stride + feature] = min(unstruck[stride + feature], last + 1)


@helper()
def keep_rest(at: At, level: int, weight: int, middle: int) -> None:
    """Leaves open the cuts of the tried range that the branches' new bounds do not both reach.

    With a `middle`, those bounds were too low, so the cuts that they reach stay open as two halves.
    """
    cuts, branches = at[0].tried[level], at[0].branches[level]
    if not at[0].facts.intervals[cuts[ASKED]]:
        return
    if at[0].facts.arities[cuts[ASKED]] > MISSING:
        cuts[MISSING], cuts[IS_MISSING_EXACT] = (
            branches[MISSING, BOUND],
            branches[MISSING, IS_EXACT],
        )
    below, first = branches[BELOW, BOUND], max(cuts[FIRST], branches[BELOW, REACH])
    above, last = branches[ABOVE, BOUND], min(cuts[LAST], branches[ABOVE, REACH])
    _keep(at, level, weight, cuts[FIRST], first - 1, cuts[BELOW], above)
    _keep(at, level, weight, last + 1, cuts[LAST], below, cuts[ABOVE])
    if middle != NONE:
        _keep(at, level, weight, first, middle, below, above)
        _keep(at, level, weight, middle + 1, last, below, above)
