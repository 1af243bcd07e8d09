"""The thresholds that a node has yet to rule out, as intervals in a heap.

A threshold is a position in a column: the rows before it go left. An interval lies strictly between
two positions, and has bounds for the best trees on the left and on the right of each. Those bounds
are for leaves of any number of rows, or neither of the two arguments below would hold.
"""

from typing import TypeAlias

from numba import int64, njit

from exactree.engines.errors.columns.fronts import fill_from, margin
from exactree.engines.errors.columns.nodes import (
    CODE_SHIFT,
    Agenda,
    Terms,
    end_of_value,
    first_with,
)
from exactree.runtime.kernels import Integers, helper

# An interval is these numbers and then four fronts. HIGH is 0 for a question with no threshold.
KEY, FEATURE, LOW, HIGH, FRONTS = range(5)
#: The bounds on the left and the right of LOW, and then of HIGH.
Fronts: TypeAlias = tuple[Integers, Integers, Integers, Integers]
# An agenda's tally. BUSY counts the intervals that workers have taken and will split.
SIZE, BUSY, LOCK, LISTED, OVERFLOWED, TALLIES = range(6)
#: Past this many intervals the narrowest go first, which keeps the heap from growing.
CROWD = 1024
_FIRST = -(2**62)


# A helper of its own could not return a view.
@njit(inline="always")  # type: ignore[untyped-decorator]
def fronts_of(interval: Integers, width: int) -> Fronts:
    high = FRONTS + 2 * width
    return (
        interval[FRONTS : FRONTS + width],
        interval[FRONTS + width : high],
        interval[high : high + width],
        interval[high + width : high + 2 * width],
    )


@helper(inline=True)
def _sift_up(agenda: Agenda, at: int, slot: int) -> None:
    slots, heap = agenda.slots, agenda.heap
    while at and slots[heap[(at - 1) >> 1], KEY] > slots[slot, KEY]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = slot


@helper(inline=True)
def _push(agenda: Agenda, key: int, feature: int, low: int, high: int) -> int:
    """Returns the new interval's slot, for its fronts. The heap's tail holds the free slots."""
    if agenda.tally[SIZE] == len(agenda.heap):
        agenda.tally[OVERFLOWED] = 1
        agenda.tally[SIZE] -= 1
    size = agenda.tally[SIZE]
    slot = agenda.heap[size]
    interval = agenda.slots[slot]
    interval[KEY] = key if size < CROWD else _FIRST + high - low
    interval[FEATURE], interval[LOW], interval[HIGH] = feature, low, high
    _sift_up(agenda, size, slot)
    agenda.tally[SIZE] += 1
    return int(slot)


@helper(inline=True)
def pop(agenda: Agenda, interval: Integers, width: int) -> None:
    """Moves the interval with the lowest key into `interval`."""
    slots, heap = agenda.slots, agenda.heap
    top = heap[0]
    for at in range(FRONTS + 4 * width):
        interval[at] = slots[top, at]
    agenda.tally[SIZE] -= 1
    size, at = agenda.tally[SIZE], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and slots[heap[child + 1], KEY] < slots[heap[child], KEY]
        heap[at] = heap[child]
        at = child
    _sift_up(agenda, at, heap[size])
    heap[size] = top


@helper(inline=True)
def push_feature(terms: Terms, agenda: Agenda, feature: int, high: int, width: int) -> None:
    """All thresholds below `high`, of which nothing is known yet but that each side has a leaf."""
    key = _FIRST + feature - (high == 0) * len(agenda.rests)
    interval = agenda.slots[_push(agenda, key, feature, int64(0), high)]
    for front in fronts_of(interval, width):
        fill_from(front, terms.leaf_size, terms.leaf_price)


@helper(inline=True)
def push_between(
    agenda: Agenda,
    feature: int,
    ends: tuple[int, int],
    fronts: Fronts,
    cutoff: Integers,
) -> None:
    """Adds the interval between two positions, unless it is empty or ruled out."""
    (low, high), (left, _, _, right) = ends, fronts
    # More rows never cost less: a tree for them serves the fewer rows too. Every threshold here has
    # the rows below `low` on its left, and those from `high` on its right.
    key = margin(left, right, agenda.rests[feature], cutoff)
    if key < 0 and high - low > 1:
        interval = agenda.slots[_push(agenda, key, feature, low, high)]
        for which in range(4):
            for size in range(len(cutoff)):
                interval[FRONTS + which * len(cutoff) + size] = fronts[which][size]


@helper(inline=True)
def open_range(
    terms: Terms, column: Integers, interval: Integers, rest: Integers, cutoff: Integers
) -> tuple[int, int]:
    """The first and the last threshold that may beat the cutoff. With none, the first is larger."""
    low, high = interval[LOW], interval[HIGH]
    left, right_of_low, left_of_high, right = fronts_of(interval, len(cutoff))
    if margin(left, right, rest, cutoff) >= 0:
        return high, low
    # Moving a threshold by k rows saves at most k * row_cost on the side that loses them, and
    # nothing on the other. So an end that misses the cutoff rules out its neighbours.
    at_low = margin(left, right_of_low, rest, cutoff)
    at_high = margin(left_of_high, right, rest, cutoff)
    first = low + 1 + max(0, at_low) // terms.row_cost
    last = high - 1 - max(0, at_high) // terms.row_cost
    if first > last:
        return high, low
    if not is_threshold(column, first):
        first = end_of_value(column, first, high)
    if not is_threshold(column, last):
        last = first_with(column, column[last] >> CODE_SHIFT, low, last)
    return first, last


@helper(inline=True)
def is_threshold(column: Integers, position: int) -> bool:
    return bool((column[position - 1] ^ column[position]) >> CODE_SHIFT)


@helper(inline=True)
def threshold_near(column: Integers, position: int, first: int, last: int) -> int:
    """The nearest one from `first` to `last`, which are thresholds themselves."""
    if is_threshold(column, position):
        return position
    before = first_with(column, column[position] >> CODE_SHIFT, first, int64(position))
    after = end_of_value(column, position, last)
    return before if position - before <= after - position else after
