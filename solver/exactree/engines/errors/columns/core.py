"""The rows that the root's branches are searched on. Most rows of a large table decide nothing.

Fewer rows never cost more, so what is proved for a branch's core holds for the branch. And a tree
for the core that gets no other row wrong costs the same on the branch. Rows that it does get wrong
join the core. All questions here have two branches.
"""

from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.engines.errors.columns.fronts import BEST_STUMP, CUT_BITS, LEAF
from exactree.engines.errors.columns.nodes import ROW, Node, Terms, heaviest_class
from exactree.engines.errors.columns.stumps import best_cut
from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper

#: So many of the rows that a tree gets wrong join the core, and more where the tree costs more.
JOINING_ROWS, ERRORS_PER_JOINING_ROW = 16, 4


class Core(NamedTuple):
    """One worker's core. Its arrays have no rows if the branches are searched on all of theirs."""

    #: features × rows.
    codes: NDArray[np.int32]
    #: For each row, whether it is in the core.
    holds: NDArray[np.uint8]
    #: Room for a branch's rows leaf by leaf, and for where the rows of each open subtree end.
    rows: NDArray[np.int32]
    ends: Integers
    #: Room for a stump: a mark for each row, its column, and what `best_cut` needs.
    marks: NDArray[np.uint8]
    column: Integers
    tally: Integers
    rights: Integers


@helper(inline=True)
def _cut_for_core(terms: Terms, core: Core, column: Integers, rows: NDArray[np.int32]) -> int:
    """The best cut for those of the rows that are in the column."""
    count = 0
    for row in rows:
        core.marks[row] = 1
    for entry in column:
        core.column[count] = entry
        count += core.marks[entry & ROW]
    for row in rows:
        core.marks[row] = 0
    column = core.column[:count]
    return best_cut(terms.labels, terms.weights, column, int64(1), core.tally, core.rights)


@helper()
def _split(rows: NDArray[np.int32], codes: NDArray[np.int32], cut: int) -> int:
    """Moves the rows of the first branch to the front, and returns how many they are."""
    middle = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[np.uint64(middle)] = rows[np.uint64(middle)], row
        middle += codes[np.uint64(row)] <= cut
    return middle


@helper()
def _keep_wrong(terms: Terms, core: Core, start: int, end: int, wrong: int) -> int:
    """Adds a leaf's wrong rows outside the core to the first `wrong` ones of `core.rows`."""
    rows, tally = core.rows, core.tally
    for row in rows[start:end]:
        if core.holds[row]:
            tally[terms.labels[row]] += terms.weights[row]
    answer = heaviest_class(tally)
    tally[:] = 0
    for row in rows[start:end]:
        if terms.labels[row] != answer and not core.holds[row]:
            rows[wrong] = row
            wrong += 1
    return wrong


@helper()
def _find_wrong(terms: Terms, core: Core, child: Node, tree: Integers, branch: Integers) -> int:
    """Puts the rows outside the core that a tree gets wrong first in `core.rows`."""
    rows, ends = core.rows, core.ends
    for at in range(len(branch)):
        rows[at] = branch[at] & ROW
    start = wrong = level = int64(0)
    ends[0] = len(branch)
    for node in tree[1 : 1 + tree[0]]:
        end = ends[level]
        if node != LEAF:
            feature, cut = node >> CUT_BITS, node & (2**CUT_BITS - 1)
            if cut != BEST_STUMP:
                level += 1
                ends[level] = start + _split(rows[start:end], core.codes[feature], cut)
                continue
            column = child.columns[feature, : child.state[0].count]
            cut = _cut_for_core(terms, core, column, rows[start:end])
            middle = start + _split(rows[start:end], core.codes[feature], cut)
            start, wrong = middle, _keep_wrong(terms, core, start, middle, wrong)
        wrong = _keep_wrong(terms, core, start, end, wrong)
        start, level = end, level - 1
    return int(wrong)


@helper()
def widen(terms: Terms, core: Core, child: Node, branch: Integers) -> bool:
    """Whether the core had to grow. If not, the child's trees cost the same on the whole branch."""
    costs = child.best.costs
    for size in range(len(costs)):
        if costs[size] > child.cutoff[size] or costs[size] == UNREACHED:
            costs[size] = UNREACHED  # It is not wanted, so no row need join for it.
            continue
        wrong = _find_wrong(terms, core, child, child.best.nodes[size], branch)
        if wrong:
            errors = costs[size] // terms.row_cost
            joining = min(wrong, JOINING_ROWS + errors // ERRORS_PER_JOINING_ROW)
            for at in range(joining):
                core.holds[core.rows[(2 * at + 1) * wrong // (2 * joining)]] = 1
            return True
    return False
