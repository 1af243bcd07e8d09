"""The least cost of a tree, as in `additive`, with a range of cuts in place of each question.

The rows below a range and those above it are parts of the two branches of each of its cuts. So
their bounds hold for all those cuts. Where only a budget counts, every tree that fits it costs 0.
"""

from numba import int32, int64

from exactree.engines.box_pool import copy_box, surround
from exactree.engines.plans import BRANCH, LABEL, PARENT
from exactree.engines.witness.ranges.cuts import (
    choose_probe,
    enter,
    gather_rows,
    include_branch,
    keep_rest,
    next_branch,
    open_branches,
    open_features,
    own_cost,
    strike,
    take_range,
)
from exactree.engines.witness.ranges.nogoods import (
    cache_entry,
    conclude,
    conflict,
    pool_witness,
    pooled_bound,
    recall,
    remember,
)
from exactree.engines.witness.ranges.state import (
    ASKED,
    AT,
    BEST_CUT,
    BEST_FEATURE,
    BOUND,
    IS_EXACT,
    PLANNED_CUT,
    At,
    RangeState,
)
from exactree.engines.witness.state import (
    ABORTED,
    EFFORT,
    IMPOSSIBLE,
    LEAF,
    NONE,
    PLANNED,
    SPENT,
    TOO_DEEP,
)
from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import ShortVector, pointer_to

# A unit of effort is a probe, or so many of its rows.
ROWS_PER_EFFORT = 128


@helper(inline=True)
def _must_stop(at: At, level: int) -> bool:
    control = at[0].control
    control[TOO_DEEP] |= level + 1 == len(at[0].path)
    return bool(control[TOO_DEEP] or control[SPENT] > control[EFFORT] or is_set(at[0].deadline))


@helper(inline=True)
def _first_bound(at: At, level: int, rows: ShortVector, budget: int) -> tuple[int, int]:
    """What rows with no common answer cost at least, and their weight."""
    table, prices, weight = at[0].table, at[0].prices, 0
    surround(at[0].boxes[level], table.codes, table.stride, rows)
    if prices.weighted:
        # Fewer rows would cost less, so the node is its own witness.
        copy_box(at[0].witnesses[level], at[0].boxes[level], 0)
        for row in rows:
            weight += at[0].facts.weights[row]
    if budget < prices.distinct_steps[0]:
        return IMPOSSIBLE, weight
    # They need a question, which every row is asked, and two leaves.
    return prices.node + prices.least_rate * weight + 2 * prices.leaf, weight


@helper(int64(AT, int64, int32[::1], int64, int64))
def least(at: At, level: int, rows: ShortVector, target: int, budget: int) -> int:
    """A node's least cost if that is below `target`, and otherwise a bound of at least `target`.

    The node's witness proves the result. Below `target`, the path has the first question or LEAF.
    """
    node, prices, branches = at[0].path[level], at[0].prices, at[0].branches[level]
    answer = conflict(at, level, rows)
    if answer != NONE:
        node[BEST_FEATURE], node[BEST_CUT] = LEAF, answer
        return prices.leaf
    floor, weight = _first_bound(at, level, rows, budget)
    if floor >= target:
        conclude(at, level, rows, floor, budget)
        return floor
    entry = cache_entry(at, level, budget)
    bound = recall(at, level, entry, target, budget)
    if bound != NONE:
        return bound
    open_features(at, level, rows, weight, budget)
    # `best` is the cost to beat, and no cut that is closed so far gives a tree below `bound`.
    best, bound, node[BEST_FEATURE] = target, IMPOSSIBLE, NONE
    while True:
        at[0].control[SPENT] += 1 + len(rows) // ROWS_PER_EFFORT
        if _must_stop(at, level):
            return ABORTED
        least_open = take_range(at, level)
        if least_open >= best:
            break
        feature = at[0].tried[level, ASKED]
        first, last = choose_probe(at, level, rows, weight, best)
        has_gap = open_branches(at, level, rows, first, last)
        total, left = own_cost(at, feature, weight), budget - prices.steps[feature]
        for branch in range(at[0].facts.arities[feature]):
            total += branches[branch, BOUND]
        while total < best:
            branch, goal = next_branch(at, level, best - total)
            if branch == NONE:
                break
            enter(at, level, feature, branch, first, last)
            found = pooled_bound(at, level + 1, goal, left)
            if not found:
                found = least(at, level + 1, rows[: gather_rows(at, level, rows)], goal, left)
            if found == ABORTED:
                return ABORTED
            branches[branch, IS_EXACT] = found < goal
            if found > branches[branch, BOUND]:
                total = min(IMPOSSIBLE, total + found - branches[branch, BOUND])
                include_branch(at, level, branch, found)
                # Any question that has this witness in one branch has a leaf in another.
                struck = min(IMPOSSIBLE, prices.node + found + prices.leaf)
                if struck >= best:
                    bound = min(bound, struck)
                    strike(at, level)
        if total < best and has_gap:
            keep_rest(at, level, weight, (first + last) >> 1)
            continue
        if total < best:
            # Every branch is exact, and they have all the rows. So this is the cost of a tree.
            best, node[BEST_FEATURE], node[BEST_CUT] = total, feature, first
        bound = min(bound, total)
        keep_rest(at, level, weight, int64(NONE))
    # Some best tree for the witness starts with a cut that splits it. Each of those is closed, or
    # in a range that is still open.
    bound = min(bound, least_open)
    conclude(at, level, rows, bound, budget)
    if bound:
        pool_witness(at, level, bound, target, budget)
    remember(at, level, entry, bound, budget)
    return bound


@helper(int64(AT, int64, int32[::1], int64, int64))
def _write(at: At, level: int, rows: ShortVector, cost: int, budget: int) -> int:
    """Plans the tree of a node that has just been solved. Returns its entry, or ABORTED."""
    plan, control, node = at[0].plan, at[0].control, at[0].path[level]
    entry, feature, cut = control[PLANNED], node[BEST_FEATURE], node[BEST_CUT]
    control[PLANNED] += 1
    plan[entry, LABEL], plan[entry, PLANNED_CUT] = ~cut if feature == LEAF else feature, cut
    if feature == LEAF:
        return int(entry)
    if _must_stop(at, level):
        return ABORTED
    left = budget - at[0].prices.steps[feature]
    for branch in range(at[0].facts.arities[feature]):
        enter(at, level, feature, branch, cut, cut)
        taken = rows[: gather_rows(at, level, rows)]
        if len(taken):
            found = least(at, level + 1, taken, cost + 1, left)
            child = ABORTED if found == ABORTED else _write(at, level + 1, taken, found, left)
            if child == ABORTED:
                return ABORTED
            plan[child, PARENT], plan[child, BRANCH] = entry, branch
    return int(entry)


@kernel()
def attempt(search: RangeState, target: int, budget: int) -> int:
    """As `least`, or ABORTED. Plans the best tree if it costs less than `target`."""
    at, root = pointer_to(search), int64(0)
    result = least(at, root, search.rows, target, budget)
    if result == ABORTED or result >= target:
        return result
    search.control[EFFORT] = IMPOSSIBLE  # The tree is known to exist, so it is written in full.
    return ABORTED if _write(at, root, search.rows, result, budget) == ABORTED else result
