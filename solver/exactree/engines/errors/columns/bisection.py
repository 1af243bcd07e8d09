"""The search above depth two: each node tries one question at a time, branch by branch.

Workers share the root's agenda and cutoff. All nodes below it are their own.
"""

import numpy as np
from numba import int64

from exactree.engines.errors.columns import depth_two, intervals
from exactree.engines.errors.columns.core import Core, widen
from exactree.engines.errors.columns.depth_two import Batch, is_at_floor
from exactree.engines.errors.columns.fronts import (
    LEAF,
    WHOLE,
    add_to,
    allowance,
    fill_from,
    graft,
    lower_from,
    margin,
    offer,
    plant,
    tree_node,
)
from exactree.engines.errors.columns.intervals import (
    BUSY,
    FEATURE,
    HIGH,
    LOCK,
    LOW,
    SIZE,
    fronts_of,
)
from exactree.engines.errors.columns.nodes import (
    CODE_SHIFT,
    ROW,
    Node,
    Terms,
    end_of_branch,
    end_of_numbers,
    has_plain_question,
    heaviest_class,
    node_at,
    outer_cut,
)
from exactree.engines.errors.columns.stumps import Lanes
from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper, is_set, kernel
from exactree.runtime.pointers import swap

# A node's working fronts: bounds for the two sides of its threshold, and for branches to come.
LEFT, RIGHT, AHEAD, WORKING_FRONTS = range(4)
#: A probe's bounds may be loose by this part of what its interval's bound falls short.
TOLERATED_PART = 32


@helper(inline=True)
def _lock(node: Node) -> None:
    while swap(node.agenda.tally, LOCK, 1):
        pass


@helper(inline=True)
def _unlock(node: Node) -> None:
    swap(node.agenda.tally, LOCK, 0)


@helper()
def _weigh_classes(
    terms: Terms, entries: Integers, tally: Integers, answers: int
) -> tuple[int, int]:
    """The weight outside the heaviest class, and outside the heaviest `answers` classes."""
    total = 0
    for entry in entries:
        tally[terms.labels[entry & ROW]] += terms.weights[entry & ROW]
        total += terms.weights[entry & ROW]
    errors, unanswered = total - tally[heaviest_class(tally)], total if answers else 0
    for _ in range(answers):
        label = heaviest_class(tally)
        unanswered, tally[label] = unanswered - tally[label], 0
    tally[:] = 0
    return errors, unanswered


@helper()
def _start(terms: Terms, node: Node, entries: Integers, tally: Integers, is_shared: int) -> None:
    """Tries a leaf for these rows, and lowers the node's depth to what may still beat it.

    Workers must agree on the depth and width of a shared node, whose cutoff may fall at any time.
    """
    state = node.state[0]
    errors, unanswered = _weigh_classes(terms, entries, tally, terms.answers[state.depth])
    # A tree gets all the rows wrong whose class none of its leaves answers.
    for size in range(len(node.floor)):
        node.floor[size] = max(node.floor[size], unanswered * terms.error_price + terms.leaf_price)
    state.count, state.start, state.end = len(entries), len(entries), len(entries)
    plant(node.best, LEAF, terms.leaf_size, UNREACHED)
    if len(entries) >= state.least_rows and terms.leaf_size < len(node.cutoff):
        cost = errors * terms.error_price + terms.leaf_price
        node.best.costs[terms.leaf_size] = cost
        lower_from(node.cutoff, terms.leaf_size, cost)
    width = terms.widths[state.depth]
    while width > 1 and node.cutoff[width - 1] <= 0 and not is_shared:
        width -= 1
    # Each question on a path adds itself and at least one leaf to the tree.
    depth = min(state.depth, len(entries) // state.least_rows - 1) if errors else 0
    price = terms.leaf_price + terms.question_price
    if terms.leaf_size:
        depth = min(depth, (width - 2) // (1 + terms.question_size))
    elif price > 0 and not is_shared:
        depth = min(depth, (node.cutoff[0] - 1 - terms.leaf_price) // price)
    state.width = width
    state.depth = 0 if is_at_floor(node) and not is_shared else max(0, depth)


@helper()
def _list_questions(terms: Terms, node: Node) -> None:
    state, agenda = node.state[0], node.agenda
    agenda.tally[SIZE] = 0
    for feature in range(len(terms.intervals)):
        column = node.columns[feature]
        fill_from(agenda.rests[feature], terms.question_size, terms.question_price)
        numbers = end_of_numbers(column, terms.intervals[feature], state.count)
        if has_plain_question(column, terms.intervals[feature], numbers, state.count):
            intervals.push_feature(terms, agenda, feature, int64(0), state.width)
        if numbers > 1:
            intervals.push_feature(terms, agenda, feature, numbers, state.width)


@helper(inline=True)
def _begin_question(terms: Terms, node: Node) -> None:
    state = node.state[0]
    column, count = node.columns[state.feature], terms.intervals[state.feature]
    numbers, cut = end_of_numbers(column, count, state.count), WHOLE
    if state.position:
        cut = column[state.position - 1] >> CODE_SHIFT
    elif numbers:
        cut = outer_cut(column, count, numbers)
    plant(node.growing, tree_node(state.feature, cut), terms.question_size, terms.question_price)
    state.start = 0


@helper(inline=True)
def _take_question(terms: Terms, node: Node) -> bool:
    """Begins the question in the middle of the most open interval, if there is one."""
    state, agenda, interval = node.state[0], node.agenda, node.interval
    width, position = state.width, -1
    _lock(node)
    while position < 0 and agenda.tally[SIZE] and not is_at_floor(node):
        intervals.pop(agenda, interval, width)
        column, rest = node.columns[interval[FEATURE]], agenda.rests[interval[FEATURE]]
        if interval[HIGH] == 0:
            position = 0
            break
        first, last = intervals.open_range(terms, column, interval, rest, node.cutoff[:width])
        if first <= last:
            position = intervals.threshold_near(column, (first + last) // 2, first, last)
    agenda.tally[BUSY] += position >= 0
    _unlock(node)
    if position < 0:
        return False
    state.feature, state.position, state.is_probe = interval[FEATURE], position, position > 0
    left, _, _, right = fronts_of(interval, width)
    for size in range(width):
        node.fronts[LEFT, size], node.fronts[RIGHT, size] = left[size], right[size]
    _begin_question(terms, node)
    return True


@helper(inline=True)
def _aim_child(terms: Terms, node: Node, child: Node) -> None:
    """Says what the next branch must beat, and what it is known to cost."""
    state, width = node.state[0], node.state[0].width
    column, cutoff = node.columns[state.feature], node.cutoff[:width]
    numbers = end_of_numbers(column, terms.intervals[state.feature], state.count)
    state.end = end_of_branch(column, state.start, state.position, numbers, state.count)
    is_side = state.position > 0 and state.start < numbers
    left, right, rest = node.fronts[LEFT], node.fronts[RIGHT], node.agenda.rests[state.feature]
    aim = child.state[0]
    aim.depth, aim.least_rows, aim.tolerance = state.depth - 1, state.least_rows, 0
    fill_from(child.floor, terms.leaf_size, terms.leaf_price)
    if is_side:
        for size in range(width):
            child.floor[size] = right[size] if state.start else left[size]
    if is_side and state.is_probe:
        # A side that fails this rules out its whole half of the interval, and not just the probe.
        known = fronts_of(node.interval, width)[0] if state.start else right
        allowance(rest, known, cutoff, child.cutoff)
        aim.least_rows = 1
        if width == 1:
            aim.tolerance = max(0, -margin(known, child.floor, rest, cutoff)) // TOLERATED_PART
    elif state.is_probe:  # The missing numbers. Their bound serves all of the feature's thresholds.
        ahead = node.fronts[AHEAD, :width]
        fill_from(ahead, terms.leaf_size, 0)
        allowance(ahead, ahead, cutoff, child.cutoff)
    else:
        ahead, leaves = node.fronts[AHEAD, :width], int64(state.end < state.count)
        fill_from(ahead, leaves * terms.leaf_size, leaves * terms.leaf_price)
        later = right[:width] if is_side and state.start == 0 else ahead
        allowance(node.growing.costs, later, cutoff, child.cutoff)


@helper(inline=True)
def _copy_rows(lanes: Lanes, core: Core, node: Node, child: Node) -> int:
    """Gives the child the rows of the branch, in every order, and returns how many."""
    state, marks, is_core, kept = node.state[0], lanes.masks, child.state[0].is_core, 0
    branch = node.columns[state.feature, state.start : state.end]
    if is_core:
        core.holds[branch[0] & ROW] = 1  # A node needs a row.
    for entry in node.columns[-1, : state.count]:
        marks[entry & ROW] = 0
    for entry in branch:
        marks[entry & ROW] = core.holds[entry & ROW] if is_core else 1
    for feature in range(len(node.columns)):
        target, kept = child.columns[feature], 0
        for entry in node.columns[feature, : state.count]:
            target[np.uint64(kept)] = entry
            kept += marks[entry & ROW]
    return kept


@helper(inline=True)
def _enter_branch(
    terms: Terms, lanes: Lanes, core: Core, node: Node, child: Node, level: int
) -> None:
    """Starts the child of the next branch. Unless its depth is 0, it then needs a search."""
    state, aim = node.state[0], child.state[0]
    _aim_child(terms, node, child)
    branch = node.columns[state.feature, state.start : state.end]
    _start(terms, child, branch, lanes.tally, int64(0))
    aim.is_core = level == 0 and len(core.holds) > 0 and aim.depth > 0
    if aim.depth:
        count = _copy_rows(lanes, core, node, child)
        if aim.is_core:
            aim.depth = state.depth - 1  # The floor must hold for the depth that was ruled out too.
            _start(terms, child, child.columns[-1, :count], lanes.tally, int64(0))


@helper(inline=True)
def _is_empty(costs: Integers) -> bool:
    least = UNREACHED
    for cost in costs:
        least = min(least, cost)
    return least == UNREACHED


@helper(inline=True)
def _take_bounds(terms: Terms, node: Node, child: Node, numbers: int) -> None:
    state, width, bounds = node.state[0], node.state[0].width, child.cutoff
    # Past its width, the child has no other trees.
    lower_from(bounds, child.state[0].width, bounds[child.state[0].width - 1])
    for size in range(width):
        bounds[size] = max(bounds[size], child.floor[size])
    if state.position and state.start < numbers and child.state[0].least_rows == 1:
        for size in range(width):
            node.fronts[RIGHT if state.start else LEFT, size] = bounds[size]
    elif state.is_probe:
        ahead, rest = node.fronts[AHEAD, :width], node.agenda.rests[state.feature]
        fill_from(ahead, terms.question_size, terms.question_price)
        add_to(ahead, bounds)
        for size in range(width):
            rest[size] = max(rest[size], ahead[size])


@helper(inline=True)
def _take_branch(terms: Terms, core: Core, node: Node, child: Node) -> None:
    """Learns from a child whose search has ended, and goes on to the next branch."""
    state, width = node.state[0], node.state[0].width
    column, cutoff = node.columns[state.feature], node.cutoff[:width]
    numbers = end_of_numbers(column, terms.intervals[state.feature], state.count)
    left, right, rest = node.fronts[LEFT], node.fronts[RIGHT], node.agenda.rests[state.feature]
    must_repeat = False
    if child.state[0].is_core and state.is_probe:
        child.best.costs[:] = UNREACHED  # Its bounds hold for the branch, but its trees may not.
    elif child.state[0].is_core:
        must_repeat = widen(terms, core, child, column[state.start : state.end])
    _take_bounds(terms, node, child, numbers)
    if must_repeat:
        return
    graft(node.growing, child.best, width)
    state.start = state.end
    is_hopeless = state.is_probe and margin(left, right, rest, cutoff) >= 0
    is_first = node.interval[LOW] == 0 and node.interval[HIGH] == numbers
    if state.start == numbers and is_hopeless and not is_first:
        state.start = state.count
    elif state.start == state.count and (state.least_rows == 1 or not state.is_probe):
        _lock(node)
        offer(node.growing, node.best, cutoff, state.tolerance)
        _unlock(node)
    if not state.is_probe and _is_empty(node.growing.costs[:width]):
        state.start = state.count
    if state.start < state.count:
        return
    if state.is_probe and margin(left, right, rest, cutoff) < 0:
        # The probe's bounds do not settle this threshold itself, so it is searched in full.
        state.is_probe = False
        _begin_question(terms, node)
    else:
        _end_question(node)


@helper(inline=True)
def _end_question(node: Node) -> None:
    """The two halves of its interval go back on the agenda."""
    state, agenda, interval = node.state[0], node.agenda, node.interval
    left, right, cutoff = node.fronts[LEFT], node.fronts[RIGHT], node.cutoff[: state.width]
    _lock(node)
    if state.position:
        first_left, first_right, last_left, last_right = fronts_of(interval, state.width)
        ends, fronts = (interval[LOW], state.position), (first_left, first_right, left, right)
        intervals.push_between(agenda, state.feature, ends, fronts, cutoff)
        ends, fronts = (state.position, interval[HIGH]), (left, right, last_left, last_right)
        intervals.push_between(agenda, state.feature, ends, fronts, cutoff)
    agenda.tally[BUSY] -= 1
    _unlock(node)


@kernel()
def search(
    terms: Terms,
    lanes: Lanes,
    batch: Batch,
    core: Core,
    root: Node,
    stack: Node,
    worker: int,
    workers: int,
    is_first_call: bool,
) -> bool:
    """Returns whether to call again, since other workers may yet open intervals at the root."""
    if is_first_call:
        _start(terms, root, root.columns[-1], lanes.tally, int64(1))
        if 0 < root.state[0].depth <= 2:
            own = node_at(stack, 0).agenda
            columns, state, cutoff, floor, best, growing, _, interval, fronts = root
            node = Node(columns, state, cutoff, floor, best, growing, own, interval, fronts)
            depth_two.solve(terms, lanes, batch, node, worker, workers)
        if root.state[0].depth <= 2:
            return False
        _lock(root)
        if not root.agenda.tally[intervals.LISTED]:
            root.agenda.tally[intervals.LISTED] = 1
            _list_questions(terms, root)
        _unlock(root)
    level = 0
    while not is_set(terms.flag):
        node, child = node_at(stack, level - 1) if level else root, node_at(stack, level)
        state = node.state[0]
        if state.start == state.count and not _take_question(terms, node):
            if level == 0:
                return bool(root.agenda.tally[BUSY] > 0)
            level -= 1
            node, child = node_at(stack, level - 1) if level else root, node
        else:
            _enter_branch(terms, lanes, core, node, child, level)
            if child.state[0].depth > 2:
                _list_questions(terms, child)
                level += 1
                continue
            if child.state[0].depth:
                depth_two.solve(terms, lanes, batch, child, int64(0), int64(1))
        if not is_set(terms.flag):
            _take_branch(terms, core, node, child)
    return False
