"""What the kernels know of a job, and of each node on the path that they are searching."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.engines.errors.columns.fronts import Trees
from exactree.runtime.kernels import Integers, helper

# An entry of a column is a row with its code above it. Equal codes are in the order of the classes.
CODE_SHIFT = 32
#: Set in an entry if the job's rows with that code are of more than one class.
MIXED = 1 << 31
ROW = MIXED - 1

#: An element of a structured array, whose fields a kernel reads as attributes.
Record: TypeAlias = Any


class Terms(NamedTuple):
    """A job's rows, numbered in the order of their classes, and how it counts cost and size."""

    labels: NDArray[np.int32]
    weights: Integers
    #: For each feature, its first code that has a branch of its own. For a category that is 0.
    intervals: Integers
    #: For each depth, one more than the largest size that matters.
    widths: Integers
    #: For each depth, the most leaves of a tree, or 0 where that is too many to give a bound.
    answers: Integers
    flag: Integers
    first_class_rows: int
    error_price: int
    leaf_price: int
    question_price: int
    leaf_size: int
    question_size: int
    #: The most that one more row can add to the cost of the best tree of any one size.
    row_cost: int


STATE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "count",  # of rows
            "depth",
            "width",  # of the part of each front that matters
            "least_rows",
            "tolerance",  # how far the node's bound may stay below its best tree
            "is_core",  # whether it has only those of its branch's rows that are in the core
            # The question that is being tried:
            "feature",
            "position",  # of the first row above the threshold, or 0 with no threshold
            "start",  # of the rows of its next branch
            "end",
            "is_probe",  # whether its branches are searched only for bounds
        )
    ]
)


class Agenda(NamedTuple):
    """A node's open intervals. See `intervals`."""

    slots: Integers
    heap: Integers
    tally: Integers
    #: For each feature, bounds for a question's own node and its branch for missing numbers.
    rests: Integers


class Node(NamedTuple):
    """A set of rows under search. With one more axis on each array, it is a stack of them."""

    #: The rows in each feature's order, and last in the order of their classes.
    columns: Integers
    state: NDArray[np.void]
    #: Only cheaper trees are wanted. When the search ends, no tree is cheaper.
    cutoff: Integers
    #: What the parent already knows that no tree is cheaper than.
    floor: Integers
    best: Trees
    #: The question that is being tried, with its branches so far.
    growing: Trees
    agenda: Agenda
    #: The interval that the question comes from, and fronts to work in.
    interval: Integers
    fronts: Integers


@helper(inline=True)
def node_at(stack: Node, level: int) -> Node:
    agenda = stack.agenda
    return Node(
        stack.columns[level],
        stack.state[level],
        stack.cutoff[level],
        stack.floor[level],
        Trees(stack.best.costs[level], stack.best.nodes[level]),
        Trees(stack.growing.costs[level], stack.growing.nodes[level]),
        Agenda(agenda.slots[level], agenda.heap[level], agenda.tally[level], agenda.rests[level]),
        stack.interval[level],
        stack.fronts[level],
    )


@helper(inline=True)
def heaviest_class(tally: Integers) -> int:
    heaviest = 0
    for label in range(len(tally)):
        heaviest = label if tally[label] > tally[heaviest] else heaviest
    return heaviest


@helper()
def first_with(column: Integers, code: int, start: int, end: int) -> int:
    """The first position in the range with at least this code, or `end`."""
    while start < end:
        middle = (start + end) >> 1
        if column[middle] >> CODE_SHIFT < code:
            start = middle + 1
        else:
            end = middle
    return start


@helper(inline=True)
def end_of_value(column: Integers, start: int, end: int) -> int:
    return first_with(column, (column[start] >> CODE_SHIFT) + 1, start, end)


@helper(inline=True)
def end_of_numbers(column: Integers, intervals: int, count: int) -> int:
    """Where the missing numbers start. A category has no numbers."""
    if column[count - 1] >> CODE_SHIFT < intervals:
        return count
    return first_with(column, intervals, int64(0), count)


@helper(inline=True)
def end_of_branch(column: Integers, start: int, position: int, numbers: int, count: int) -> int:
    if start < position:
        return position
    return numbers if start < numbers else end_of_value(column, start, count)


@helper(inline=True)
def outer_cut(column: Integers, intervals: int, numbers: int) -> int:
    """A cut that has all of the node's numbers on one side, or -1."""
    if column[0] >> CODE_SHIFT > 0:
        return 0
    return intervals - 2 if column[numbers - 1] >> CODE_SHIFT < intervals - 1 else -1


@helper(inline=True)
def has_plain_question(column: Integers, intervals: int, numbers: int, count: int) -> bool:
    """Whether the feature splits the rows with no threshold among them."""
    if numbers == 0:
        return bool(column[0] >> CODE_SHIFT != column[count - 1] >> CODE_SHIFT)
    return numbers < count and outer_cut(column, intervals, numbers) >= 0
