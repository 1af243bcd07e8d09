"""The kernels that find a node's purest question, and the one with the fewest errors.

A branch's purity is the sum of its classes' squared weights over its weight. The question whose
branches have the most of it lowers the Gini impurity most.
"""

from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.runtime.kernels import Integers, helper, kernel

PUREST, RIGHTEST = range(2)
#: The feature of a choice where no question may split the node.
NO_FEATURE = -1
ROW_BITS = 32
_ROW_MASK = 2**ROW_BITS - 1


class RankedRows(NamedTuple):
    codes: NDArray[np.int32]
    labels: NDArray[np.int32]
    weights: Integers
    has_unit_weights: bool
    #: For each feature, how many codes it has, and how many of them are intervals.
    sizes: Integers
    intervals: Integers
    #: For each feature its row of `ranked`, or -1 if its codes are so few that they are counted.
    slots: Integers
    #: Each entry is a code above ROW_BITS and a row below. A node is a rising slice of each row.
    ranked: Integers
    least_rows: int
    most_branches: int


class Entries(NamedTuple):
    """A node's rows by rising code of one feature. An entry may stand for several alike rows."""

    codes: NDArray[np.int32]
    labels: NDArray[np.int32]
    weights: Integers
    rows: Integers
    #: What the entries from each one on would have as a branch.
    purity_above: NDArray[np.float64]
    right_above: Integers
    #: The weight of each class. It is all 0 between uses.
    tally: Integers


class Choices(NamedTuple):
    """The best question so far by each measure, PUREST and RIGHTEST."""

    scores: NDArray[np.float64]
    features: Integers
    cuts: Integers


@helper()
def _list_ranked(table: RankedRows, ranked: Integers, entries: Entries) -> int:
    for at in range(len(ranked)):
        row = np.uint64(ranked[at] & _ROW_MASK)
        entries.codes[at], entries.labels[at] = ranked[at] >> ROW_BITS, table.labels[row]
        entries.weights[at] = 1 if table.has_unit_weights else table.weights[row]
        entries.rows[at] = 1
    return len(ranked)


@helper()
def _list_counted(
    table: RankedRows, feature: int, members: NDArray[np.int32], entries: Entries
) -> int:
    codes, classes = table.codes[feature], len(entries.tally)
    weights, rows, cells = entries.weights, entries.rows, table.sizes[feature] * classes
    for cell in range(cells):
        weights[cell] = rows[cell] = 0
    for member in members:
        row = np.uint64(member)
        place = np.uint64(codes[row] * classes + table.labels[row])
        rows[place] += 1
        if not table.has_unit_weights:
            weights[place] += table.weights[row]
    length = 0
    for cell in range(cells):
        if rows[cell]:
            entries.codes[length], entries.labels[length] = cell // classes, cell % classes
            weights[length] = rows[cell] if table.has_unit_weights else weights[cell]
            rows[length] = rows[cell]
            length += 1
    return length


@helper(inline=True)
def _added(entries: Entries, at: int, squares: float, right: int) -> tuple[float, int]:
    """Tallies an entry, and returns the new sum of squares and the heaviest class's weight."""
    label, weight = np.uint64(entries.labels[at]), entries.weights[at]
    entries.tally[label] += weight
    after = entries.tally[label]
    return squares + float(weight) * float(2 * after - weight), max(right, after)


@helper()
def _clear(entries: Entries, start: int, end: int) -> None:
    if end - start > len(entries.tally):
        for label in range(len(entries.tally)):
            entries.tally[label] = 0
    else:
        for at in range(start, end):
            entries.tally[entries.labels[at]] = 0


@helper()
def _branch(entries: Entries, start: int, end: int) -> tuple[float, int, int]:
    """The purity, the weight that is right and the rows, of a branch with these entries."""
    squares, right, weight, rows = 0.0, int64(0), 0, 0
    for at in range(end - 1, start - 1, -1):
        squares, right = _added(entries, at, squares, right)
        weight, rows = weight + entries.weights[at], rows + entries.rows[at]
        entries.purity_above[at], entries.right_above[at] = squares / max(weight, 1), right
    _clear(entries, start, end)
    return squares / max(weight, 1), right, rows


@helper(inline=True)
def _consider(best: Choices, feature: int, cut: int, purity: float, right: int) -> None:
    if purity > best.scores[PUREST]:
        best.scores[PUREST], best.features[PUREST], best.cuts[PUREST] = purity, feature, cut
    if right > best.scores[RIGHTEST]:
        best.scores[RIGHTEST], best.features[RIGHTEST], best.cuts[RIGHTEST] = right, feature, cut


@helper()
def _try_category(
    table: RankedRows, feature: int, entries: Entries, length: int, best: Choices
) -> None:
    purity, right, branches, start = 0.0, 0, 0, int64(0)
    for end in range(1, length + 1):
        if end == length or entries.codes[end] != entries.codes[start]:
            its_purity, its_right, rows = _branch(entries, start, end)
            if rows < table.least_rows:
                return
            purity, right = purity + its_purity, right + its_right
            branches, start = branches + 1, end
    if 1 < branches <= table.most_branches:
        _consider(best, feature, 0, purity, right)


@helper()
def _try_cuts(
    table: RankedRows, feature: int, entries: Entries, length: int, best: Choices
) -> None:
    codes, least, present = entries.codes, table.least_rows, length
    while present and codes[present - 1] >= table.intervals[feature]:
        present -= 1
    missing_purity, missing_right, missing = _branch(entries, present, length)
    purity, right, all_rows = _branch(entries, int64(0), present)
    if 0 < missing < least or all_rows < least:
        return
    if missing:  # The last cut is above every number.
        last = table.intervals[feature] - 2
        _consider(best, feature, last, purity + missing_purity, right + missing_right)
        if table.most_branches < 3:
            return
    squares, right, weight, rows = 0.0, int64(0), 0, 0
    for at in range(present - 1):
        squares, right = _added(entries, at, squares, right)
        weight, rows = weight + entries.weights[at], rows + entries.rows[at]
        if codes[at] != codes[at + 1] and least <= rows <= all_rows - least:
            purity = squares / max(weight, 1) + entries.purity_above[at + 1] + missing_purity
            all_right = right + entries.right_above[at + 1] + missing_right
            _consider(best, feature, codes[at], purity, all_right)
    _clear(entries, int64(0), present)


@kernel()
def choose_questions(
    table: RankedRows, members: NDArray[np.int32], start: int, entries: Entries, best: Choices
) -> None:
    """Fills `best` for the node of these rows, whose slice begins at `start`. Ties go first."""
    for measure in range(2):
        best.scores[measure], best.features[measure] = -1.0, NO_FEATURE
    for feature, slot in enumerate(table.slots):
        if slot < 0:
            length = _list_counted(table, feature, members, entries)
        else:
            length = _list_ranked(table, table.ranked[slot, start : start + len(members)], entries)
        if table.intervals[feature]:
            _try_cuts(table, feature, entries, length, best)
        else:
            _try_category(table, feature, entries, length, best)


@kernel()
def distribute(
    ranked: Integers, child_of_row: NDArray[np.int32], bounds: Integers, spare: Integers
) -> None:
    """Sorts a node's slices by child and keeps their order. A child's begins at bounds[child]."""
    start, length, children = bounds[0], bounds[-1] - bounds[0], len(bounds) - 1
    places = spare[length:]
    for slot in range(len(ranked)):
        for at in range(length):
            spare[at] = ranked[slot, start + at]
        for child in range(children):
            places[child] = bounds[child]
        for entry in spare[:length]:
            child = child_of_row[np.uint64(entry & _ROW_MASK)]
            ranked[slot, places[child]] = entry
            places[child] += 1
