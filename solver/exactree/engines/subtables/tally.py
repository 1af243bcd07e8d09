"""What each subtable would be as a leaf, where leaves may make errors or need some rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.subtables.layout import (
    ANSWER,
    ERRORS,
    NO_ANSWER,
    Literals,
    SubtableGraph,
    find_rows,
    list_members,
)
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel


class RowClasses(NamedTuple):
    """A listed row stands for the entries range(first[row], first[row + 1]), one for each class."""

    first: Integers
    decision: Integers
    rows: Integers
    weight: Integers


class LeafLimits(NamedTuple):
    least_rows: int
    allows_errors: bool
    #: Whether a cost counts the errors, so that a question may be better than a leaf.
    counts_errors: bool
    #: The most rows outside the commonest class, and the most pairs of rows of different classes.
    most_others: int
    most_pairs: int


class TallyScratch(NamedTuple):
    rows: Words
    members: NDArray[np.uint32]
    #: For each class. Both are all 0 between two subtables.
    class_rows: Integers
    class_weight: Integers


@helper(inline=True)
def _count(classes: RowClasses, scratch: TallyScratch, size: int) -> tuple[int, int, int, int, int]:
    """The members' rows, their two uncertainties, and the heaviest class with its errors."""
    rows = weight = commonest = pairs = 0
    answer = classes.decision[classes.first[scratch.members[0]]]
    for member in scratch.members[:size]:
        for entry in range(classes.first[member], classes.first[member + 1]):
            decision, more = classes.decision[entry], classes.rows[entry]
            pairs += more * (rows - scratch.class_rows[decision])
            rows, weight = rows + more, weight + classes.weight[entry]
            scratch.class_rows[decision] += more
            scratch.class_weight[decision] += classes.weight[entry]
            commonest = max(commonest, scratch.class_rows[decision])
            if scratch.class_weight[decision] > scratch.class_weight[answer]:
                answer = decision
    errors = weight - scratch.class_weight[answer]
    for member in scratch.members[:size]:
        for entry in range(classes.first[member], classes.first[member + 1]):
            scratch.class_rows[classes.decision[entry]] = 0
            scratch.class_weight[classes.decision[entry]] = 0
    return rows, rows - commonest, pairs, answer, errors


@kernel(inline=True)
def as_leaf(
    classes: RowClasses, limits: LeafLimits, scratch: TallyScratch, size: int, common: int
) -> tuple[int, int, bool]:
    """The members' answer and errors as a leaf, and whether no question is of use to them.

    `common` is an answer that will do for them all, or NO_ANSWER.
    """
    rows, others, pairs, answer, errors = _count(classes, scratch, size)
    if not limits.allows_errors:
        answer, errors = common, 0
    is_certain = size == 1 or (others <= limits.most_others and pairs <= limits.most_pairs)
    if rows < limits.least_rows or not is_certain:
        answer = NO_ANSWER
    # A leaf is least in every cost but the errors.
    is_best = answer != NO_ANSWER and not (errors and limits.counts_errors)
    return answer, errors, is_best or size == 1 or rows < 2 * limits.least_rows


@kernel()
def tally(
    literals: Literals,
    graph: SubtableGraph,
    classes: RowClasses,
    limits: LeafLimits,
    scratch: TallyScratch,
    subtables: Integers,
    is_last_level: bool,
    stop: Integers,
) -> None:
    """Fills `own_leaf` of new subtables, and closes those where no question is of use."""
    for subtable in subtables:
        if is_set(stop):
            return
        find_rows(literals, graph, subtable, scratch.rows)
        size = list_members(scratch.rows, scratch.members)
        common = np.int64(graph.answer[subtable])
        answer, errors, is_closed = as_leaf(classes, limits, scratch, size, int(common))
        graph.own_leaf[subtable, ANSWER], graph.own_leaf[subtable, ERRORS] = answer, errors
        graph.answer[subtable] = max(answer, 0) if is_closed or is_last_level else NO_ANSWER
