"""The best trees of depth one or two. Each branch of a root question is a lane of `stumps`."""

from typing import NamedTuple

from numba import int64

from exactree.engines.errors.columns import intervals, stumps
from exactree.engines.errors.columns.fronts import (
    WHOLE,
    Trees,
    add_to,
    fill_from,
    graft,
    margin,
    offer,
    plant,
    tree_node,
)
from exactree.engines.errors.columns.intervals import FEATURE, HIGH, LOW, SIZE, fronts_of
from exactree.engines.errors.columns.nodes import (
    CODE_SHIFT,
    ROW,
    Node,
    Terms,
    end_of_branch,
    end_of_numbers,
    has_plain_question,
    outer_cut,
)
from exactree.engines.errors.columns.stumps import Lanes
from exactree.runtime.kernels import Integers, helper, is_set
from exactree.runtime.vectors import lane_count

#: While other intervals wait, one gets this many thresholds of a pass.
THRESHOLDS_PER_INTERVAL = 3


class Batch(NamedTuple):
    """The subsets of one pass. Each is a range of a column: (feature, start, end)."""

    ranges: Integers
    stumps: Trees
    #: The same with the least rows of a leaf, where there is such a rule.
    allowed: Trees
    #: The intervals of the pass, and for each its first and last threshold and its first lane.
    taken: Integers
    spans: Integers
    #: For each feature, the best stumps for its missing numbers.
    missing: Trees


@helper(inline=True)
def _row(trees: Trees, row: int) -> Trees:
    return Trees(trees.costs[row], trees.nodes[row])


@helper()
def _mark(lanes: Lanes, columns: Integers, count: int, ranges: Integers) -> None:
    """Sets each row's mask. A feature's lanes change only where a range starts or ends."""
    masks, changes = lanes.masks, lanes.changes
    for entry in columns[-1, :count]:
        masks[entry & ROW] = 1 << (lane_count(lanes.sums) - 1)
    last = 0
    for lane in range(len(ranges)):
        feature, start, end = ranges[lane, 0], ranges[lane, 1], ranges[lane, 2]
        changes[start] ^= 1 << lane
        changes[end] ^= 1 << lane
        last = max(last, end)
        if lane + 1 == len(ranges) or ranges[lane + 1, 0] != feature:
            column, bits = columns[feature], 0
            for at in range(last):
                bits, changes[at] = bits ^ changes[at], 0
                masks[column[at] & ROW] |= bits
            changes[last], last = 0, 0


@helper(inline=True)
def _set_range(batch: Batch, lane: int, feature: int, start: int, end: int) -> None:
    batch.ranges[lane, 0], batch.ranges[lane, 1], batch.ranges[lane, 2] = feature, start, end


@helper()
def _ask_plainly(terms: Terms, lanes: Lanes, batch: Batch, node: Node, feature: int) -> None:
    """Tries the question with no threshold among the rows, and scores the missing numbers."""
    state, rest = node.state[0], node.agenda.rests[feature]
    count, column, cutoff = state.count, node.columns[feature], node.cutoff[: state.width]
    numbers = end_of_numbers(column, terms.intervals[feature], count)
    is_question = has_plain_question(column, terms.intervals[feature], numbers, count)
    if numbers == 0 and not is_question:
        return
    cut = outer_cut(column, terms.intervals[feature], numbers) if numbers else WHOLE
    plant(node.growing, tree_node(feature, cut), terms.question_size, terms.question_price)
    start = used = 0
    while start < count and not is_set(terms.flag):
        used = 0
        while start < count and used < lane_count(lanes.sums) - 1:
            end = end_of_branch(column, start, 0, numbers, count)
            _set_range(batch, used, feature, start, end)
            start, used = end, used + 1
        _mark(lanes, node.columns, count, batch.ranges[:used])
        stumps.score(terms, lanes, node.columns, count, state.least_rows, batch.allowed)
        for lane in range(used):
            graft(node.growing, _row(batch.allowed, 2 * lane), state.width)
    if is_set(terms.flag):
        return
    if is_question:
        offer(node.growing, node.best, cutoff, state.tolerance)
    if numbers:  # The missing numbers were the last branch, and are so at every threshold.
        last = _row(batch.allowed, 2 * used - 2)
        for size in range(len(rest)):
            batch.missing.costs[feature, size] = last.costs[size]
            batch.missing.nodes[feature, size, 1] = last.nodes[size, 1]
        add_to(rest[: state.width], last.costs)


@helper(inline=True)
def _fill_lanes(terms: Terms, batch: Batch, node: Node, room: int) -> tuple[int, int]:
    """Takes open intervals, and spreads thresholds over them. Returns the intervals and lanes."""
    state, agenda, spans = node.state[0], node.agenda, batch.spans
    cutoff, taken, needed = node.cutoff[: state.width], 0, 0
    while agenda.tally[SIZE] and needed + 2 <= room:
        interval = batch.taken[taken]
        intervals.pop(agenda, interval, state.width)
        feature = interval[FEATURE]
        column = node.columns[feature]
        first, last = intervals.open_range(terms, column, interval, agenda.rests[feature], cutoff)
        if first <= last:
            spans[taken, 0], spans[taken, 1] = first, last
            values = (column[last] >> CODE_SHIFT) - (column[first] >> CODE_SHIFT) + 1
            spans[taken, 2] = min(values, last - first + 1, THRESHOLDS_PER_INTERVAL)
            spans[taken, 2] *= _lanes_per_threshold(terms, node, feature)
            needed, taken = needed + spans[taken, 2], taken + 1
    used = 0
    for at in range(taken):
        feature, first, last = batch.taken[at, FEATURE], spans[at, 0], spans[at, 1]
        column, step = node.columns[feature], _lanes_per_threshold(terms, node, feature)
        # The last interval may get fewer lanes than it needs, but it gets two.
        share = min(room - used, max(spans[at, 2], spans[at, 2] * (room - used) // needed))
        needed -= spans[at, 2]
        spans[at, 2], before, points = used, 0, share // step
        numbers = end_of_numbers(column, terms.intervals[feature], state.count)
        for point in range(1, points + 1):
            position = first - 1 + (last - first + 2) * point // (points + 1)
            position = intervals.threshold_near(column, max(first, position), first, last)
            if position > before:
                _set_range(batch, used, feature, 0, position)
                if step == 2:
                    _set_range(batch, used + 1, feature, position, numbers)
                used, before = used + step, position
    spans[taken, 2] = used
    return taken, used


@helper(inline=True)
def _lanes_per_threshold(terms: Terms, node: Node, feature: int) -> int:
    """The right branch is what is outside the left one, unless numbers are missing."""
    last = node.columns[feature, node.state[0].count - 1]
    return 2 if last >> CODE_SHIFT >= terms.intervals[feature] else 1


@helper(inline=True)
def _try_thresholds(terms: Terms, lanes: Lanes, batch: Batch, node: Node, used: int) -> None:
    state = node.state[0]
    cutoff, trees, is_relaxed = node.cutoff[: state.width], batch.stumps, state.least_rows > 1
    lane = 0
    while lane < used:
        feature, position = batch.ranges[lane, 0], batch.ranges[lane, 2]
        step = _lanes_per_threshold(terms, node, feature)
        left, right, rest = 2 * lane, 2 * lane + step, node.agenda.rests[feature]
        lane += step
        if margin(trees.costs[left], trees.costs[right], rest, cutoff) >= 0:
            continue
        if is_relaxed:
            trees, is_relaxed = batch.allowed, False
            stumps.score(terms, lanes, node.columns, state.count, state.least_rows, trees)
            if is_set(terms.flag):
                return
        question = tree_node(feature, node.columns[feature, position - 1] >> CODE_SHIFT)
        plant(node.growing, question, terms.question_size, terms.question_price)
        graft(node.growing, _row(trees, left), state.width)
        graft(node.growing, _row(trees, right), state.width)
        if step == 2:
            graft(node.growing, _row(batch.missing, feature), state.width)
        offer(node.growing, node.best, cutoff, state.tolerance)


@helper(inline=True)
def _split_intervals(terms: Terms, batch: Batch, node: Node, taken: int) -> None:
    width, costs = node.state[0].width, batch.stumps.costs
    cutoff = node.cutoff[:width]
    for at in range(taken):
        interval = batch.taken[at]
        feature, low = interval[FEATURE], interval[LOW]
        step = _lanes_per_threshold(terms, node, feature)
        left, right, last_left, last_right = fronts_of(interval, width)
        for lane in range(batch.spans[at, 2], batch.spans[at + 1, 2], step):
            high = batch.ranges[lane, 2]
            fronts = left, right, costs[2 * lane], costs[2 * lane + step]
            intervals.push_between(node.agenda, feature, (low, high), fronts, cutoff)
            low, left, right = high, fronts[2], fronts[3]
        fronts = left, right, last_left, last_right
        intervals.push_between(node.agenda, feature, (low, interval[HIGH]), fronts, cutoff)


@helper(inline=True)
def is_at_floor(node: Node) -> bool:
    for size in range(node.state[0].width):  # noqa: SIM110
        if node.cutoff[size] > node.floor[size]:
            return False
    return True


@helper()
def solve(terms: Terms, lanes: Lanes, batch: Batch, node: Node, part: int, parts: int) -> None:
    """Of the root's features, this takes every `parts`th."""
    state, agenda = node.state[0], node.agenda
    count, cutoff = state.count, node.cutoff[: state.width]
    stumps.find_runs(terms, lanes, node.columns, count)
    if state.depth == 1:
        _set_range(batch, 0, 0, 0, count)
        _mark(lanes, node.columns, count, batch.ranges[:1])
        stumps.score(terms, lanes, node.columns, count, state.least_rows, batch.allowed)
        if not is_set(terms.flag):
            offer(_row(batch.allowed, 0), node.best, cutoff, state.tolerance)
        return
    agenda.tally[SIZE] = 0
    for feature in range(part, len(terms.intervals), parts):
        fill_from(agenda.rests[feature], terms.question_size, terms.question_price)
        numbers = end_of_numbers(node.columns[feature], terms.intervals[feature], count)
        if numbers < count:
            _ask_plainly(terms, lanes, batch, node, feature)
        if numbers > 1:
            intervals.push_feature(terms, agenda, feature, numbers, state.width)
    while not (is_at_floor(node) or is_set(terms.flag)):
        taken, used = _fill_lanes(terms, batch, node, lane_count(lanes.sums) - 1)
        if taken == 0:
            return
        _mark(lanes, node.columns, count, batch.ranges[:used])
        stumps.score(terms, lanes, node.columns, count, int64(1), batch.stumps)
        if not is_set(terms.flag):
            _try_thresholds(terms, lanes, batch, node, used)
            _split_intervals(terms, batch, node, taken)
