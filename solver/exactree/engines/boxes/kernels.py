"""Does a table have a tree of some depth? Most of its rows are never needed to tell.

`fits` searches a sample of the rows, and `grow` holds what it finds against all of them. Rows that
refute a question join the sample. What the sample does not allow, the table does not either.

A branch that does not fit returns a witness, and that strikes the cuts of every feature that lie
outside its box. So the open cuts of a feature are always one run. When no cut is left, the
witnesses together are one for the node. A witness stands for all the rows in its box, so it stays
one however the sample grows, and a pool that overwrites it only loses time.
"""

import numpy as np
from numba import boolean, int64

from exactree.engines.box_pool import FEATURE, HIGH, LANES, LOW, surround
from exactree.engines.boxes.state import (
    ABORTED,
    AT,
    CUT,
    EFFORT,
    FIRST_BRANCH,
    LEAF,
    NONE,
    PLANNED,
    ROOT_DEPTH,
    SAMPLED,
    WIDTH,
    At,
    DepthState,
    close,
    first_open,
    most_promising,
    open_all,
    recall,
    remember,
    strike,
)
from exactree.engines.even_cuts import find_even_cuts
from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import ShortMatrix, ShortVector, pointer_to
from exactree.runtime.vectors import load, maximum, minimum, splat, store

# A question's branches: below the cut, above it, and then one for each code past the intervals.
SIDES = 2
# From this depth on, a node ranks its features and looks itself up in the pool.
LARGE_DEPTH = 3
# A large node first tries the open cuts that are nearest to a feature's even cut.
STEPS_BEFORE_BISECTING = 3
# The effort of a node is its rows, and this much for each vector of a row.
EFFORT_PER_VECTOR = 50


@helper(inline=True)
def _must_stop(at: At) -> bool:
    return bool((at[0].control[EFFORT] < 0) | is_set(at[0].stop) | is_set(at[0].is_over))


@helper(inline=True)
def _middle_cut(at: At, level: int, feature: int) -> int:
    cuts = at[0].open[level]
    return int(cuts[np.uint64(feature)] + cuts[np.uint64(at[0].padded + feature)] - 1) >> 1


@helper(inline=True)
def _branch_count(at: At, feature: int) -> int:
    return int(SIDES + at[0].sizes[np.uint64(feature)] - at[0].intervals[np.uint64(feature)])


@helper(inline=True)
def _take_branch(at: At, level: int, turn: int) -> int:
    """Opens a branch of a node's question, and returns it. The likelier side to fail goes first."""
    frame = at[0].frames[level]
    intervals = at[0].intervals[frame[FEATURE]]
    branch = turn ^ frame[FIRST_BRANCH] if turn < SIDES else turn
    if branch == 0:
        frame[LOW], frame[HIGH] = 0, min(frame[CUT], intervals - 1)
    elif branch == 1:
        frame[LOW], frame[HIGH] = frame[CUT] + 1, intervals - 1
    else:
        frame[LOW] = frame[HIGH] = intervals + branch - SIDES
    sample = at[0].sample
    at[0].frames[level + 1, SAMPLED] = _pass_down(at, level, sample[level], frame[SAMPLED], sample)
    return int(branch)


@helper(inline=True)
def _pass_down(at: At, level: int, rows: ShortVector, count: int, lists: ShortMatrix) -> int:
    """Lists for the next level those of the first rows that take the open branch."""
    frame, codes, stride = at[0].frames[level], at[0].table.codes, at[0].table.stride
    feature, low, high = frame[FEATURE], frame[LOW], frame[HIGH]
    below, taken = lists[level + 1], 0
    for row in rows[:count]:
        code = codes[np.uint64(row * stride + feature)]
        below[np.uint64(taken)] = row
        taken += (low <= code) & (code <= high)
    at[0].control[EFFORT] -= count + EFFORT_PER_VECTOR * at[0].padded // LANES
    return taken


@helper(inline=True)
def _add_to_sample(at: At, level: int, row: int) -> None:
    if not at[0].is_sampled[np.uint64(row)]:
        at[0].is_sampled[row] = 1
        for above in range(level + 1):
            at[0].sample[above, at[0].frames[above, SAMPLED]] = row
            at[0].frames[above, SAMPLED] += 1


@helper(inline=True)
def _unlike_last(at: At, rows: ShortVector) -> int:
    """A row whose label is not that of the last, or NONE."""
    labels = at[0].table.labels
    for place in range(len(rows) - 2, -1, -1):
        if labels[np.uint64(rows[np.uint64(place)])] != labels[np.uint64(rows[len(rows) - 1])]:
            return int(rows[np.uint64(place)])
    return NONE


@helper(inline=True)
def _conflict(at: At, rows: ShortVector, feature: int, cut: int) -> tuple[int, int]:
    """Two rows with different labels that take one branch of a question, or NONE twice."""
    codes, labels, firsts, stride = (
        at[0].table.codes,
        at[0].table.labels,
        at[0].firsts,
        at[0].table.stride,
    )
    intervals = at[0].intervals[np.uint64(feature)]
    store(firsts, 0, splat(firsts, np.int32(NONE)))
    for branch in range(LANES, _branch_count(at, feature)):
        firsts[branch] = NONE
    for place in range(len(rows) - 1, -1, -1):
        row = int64(rows[np.uint64(place)])
        code = codes[np.uint64(row * stride + feature)]
        taken = np.uint64(int64(code > cut) if code < intervals else SIDES + code - intervals)
        first = int64(firsts[taken])
        if first == NONE:
            firsts[taken] = row
        elif labels[np.uint64(first)] != labels[np.uint64(row)]:
            return first, row
    return NONE, NONE


@helper()
def _one_question(at: At, level: int, rows: ShortVector) -> int:
    """As `fits` for the depth 1, where a witness of the branches is two rows that conflict."""
    codes, stride, padded, box = at[0].table.codes, at[0].table.stride, at[0].padded, at[0].spare
    second = _unlike_last(at, rows)
    if second == NONE:
        return LEAF
    first = int64(rows[-1])
    open_all(at, level)
    while True:
        _add_to_sample(at, level, first)
        _add_to_sample(at, level, second)
        for lane in range(0, padded, LANES):
            one, other = load(codes, first * stride + lane), load(codes, second * stride + lane)
            store(box, lane, minimum(one, other))
            store(box, padded + lane, maximum(one, other))
        strike(at, level, box, 0)
        feature = first_open(at, level)
        if feature == NONE:
            remember(at, level, int64(1))  # Each question leaves one of the pairs together.
            return NONE
        cut = _middle_cut(at, level, feature)
        first, second = _conflict(at, rows, feature, cut)
        if first == NONE:
            at[0].frames[level, FEATURE], at[0].frames[level, CUT] = feature, cut
            return feature


@helper(int64(AT, int64, int64))
def fits(at: At, level: int, depth: int) -> int:
    """LEAF or the first feature of a tree for the node's sample; otherwise NONE with a witness."""
    frame, cuts, control = at[0].frames[level], at[0].open[level], at[0].control
    rows = at[0].sample[level][: frame[SAMPLED]]
    if depth == 1:
        return _one_question(at, level, rows)
    if _unlike_last(at, rows) == NONE:
        return LEAF
    is_large = depth >= LARGE_DEPTH
    if is_large and recall(at, level, depth, boolean(True)):
        return NONE  # The node has all the rows of a witness against its depth.
    open_all(at, level)
    table, box = at[0].table, at[0].even_cuts[level]
    surround(box, table.codes, table.stride, rows)
    is_shared = level == 0 and at[0].shares > 1
    if is_shared:
        for feature in range(at[0].pool.features):
            cuts[at[0].padded + feature] *= feature % at[0].shares == at[0].share
    else:
        # A question that leaves the node's sample whole is of no use to a tree for that sample.
        close(at, level, box, 0)
    recall(at, level, depth - 1, boolean(False))
    feature, tried, steps = int64(NONE), 0, 0
    while first_open(at, level) != NONE:
        if _must_stop(at):
            return ABORTED
        if feature == NONE or cuts[feature] >= cuts[at[0].padded + feature]:
            if is_large and tried == control[WIDTH]:
                # A narrowed search gives up. That is no proof, and stays in that search's own pool.
                surround(at[0].witnesses[level], table.codes, table.stride, rows)
                break
            if is_large and tried == 0:
                control[EFFORT] -= find_even_cuts(table, rows, box)
            feature = most_promising(at, level) if is_large else first_open(at, level)
            tried, steps = tried + 1, 0
        frame[FEATURE], frame[CUT] = feature, _middle_cut(at, level, feature)
        if is_large and steps < STEPS_BEFORE_BISECTING:
            even = at[0].even_cuts[level, feature]
            frame[CUT] = min(max(even, cuts[feature]), cuts[at[0].padded + feature] - 1)
            frame[FIRST_BRANCH] = frame[CUT] < even
        steps += 1
        for turn in range(_branch_count(at, feature)):
            branch = _take_branch(at, level, turn)
            found = fits(at, level + 1, depth - 1)
            if found == ABORTED:
                return ABORTED
            if found == NONE:
                strike(at, level, at[0].witnesses[level + 1], 0)
                frame[FIRST_BRANCH] = branch == 0  # The next cut makes the other side larger.
                break
        else:
            return feature
    # Each question leaves a witness against a lesser depth whole. A shared root has skipped some.
    if not is_shared:
        remember(at, level, depth)
    return NONE


@helper(int64(AT, int64, int64, int64, int64))
def grow(at: At, level: int, count: int, depth: int, most_depth: int) -> int:
    """Plans a tree of all the node's rows, with the first depth from `depth` on that has one.

    Returns as `fits` does. The caller has written the node's parent and branch.
    """
    frame, plan, control = at[0].frames[level], at[0].plan, at[0].control
    rows, node = at[0].rows[level][:count], control[PLANNED]
    unlike = _unlike_last(at, rows)
    if unlike == NONE:
        plan[node, 2], plan[node, 3], control[PLANNED] = LEAF, at[0].table.labels[rows[0]], node + 1
        return LEAF
    _add_to_sample(at, level, unlike)
    _add_to_sample(at, level, int64(rows[-1]))
    while depth <= most_depth:
        if level == 0:
            control[ROOT_DEPTH] = depth
        feature = _one_question(at, level, rows) if depth == 1 else fits(at, level, depth)
        if feature == NONE:
            depth += 1
            continue
        if feature == ABORTED or _must_stop(at):
            return ABORTED
        plan[node, 2], plan[node, 3], control[PLANNED] = feature, frame[CUT], node + 1
        for turn in range(_branch_count(at, feature)):
            branch = _take_branch(at, level, turn)
            taken = _pass_down(at, level, rows, count, at[0].rows)
            if taken:
                plan[control[PLANNED], 0], plan[control[PLANNED], 1] = node, branch
                found = grow(at, level + 1, taken, int64(1), depth - 1)
                if found == ABORTED:
                    return ABORTED
                if found == NONE:
                    break  # The sample now refutes the question too.
        else:
            return feature
    return NONE


@kernel()
def attempt(state: DepthState, least_depth: int, most_depth: int) -> int:
    """`grow` for the whole table."""
    state.control[PLANNED], state.control[ROOT_DEPTH] = 0, 0
    return grow(pointer_to(state), int64(0), len(state.table.labels), least_depth, most_depth)
