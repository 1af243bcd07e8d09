"""The paper's three simplifications, cell by cell: BDMR, IBDMR and BDMSDFA.

Each deletes the rows of zeros, each row that strictly holds another, the columns of zeros, and each
column that another strictly holds. They differ in how they compare two lines of the matrix, and in
the order of the rows. A row is made when its turn comes and is compared both ways with the rows
that still stand, as in the paper's Example 1, so the deleted ones are never stored.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, helper, is_set, kernel

Cells = NDArray[np.uint8]

# The automaton's states. After the last cell, the state is how line p relates to line q.
START, EQUAL, P_HOLDS_Q, Q_HOLDS_P, INCOMPARABLE = range(5)
# The next state by state and symbol. The symbols are the pairs of cells 00, 01, 10 and 11.
# DFA_row and DFA_col have the same transitions: one reads along two rows, one down two columns.
TRANSITIONS = np.array(
    [
        [EQUAL, Q_HOLDS_P, P_HOLDS_Q, EQUAL],
        [EQUAL, Q_HOLDS_P, P_HOLDS_Q, EQUAL],
        [P_HOLDS_Q, INCOMPARABLE, P_HOLDS_Q, P_HOLDS_Q],
        [Q_HOLDS_P, Q_HOLDS_P, INCOMPARABLE, Q_HOLDS_P],
        [INCOMPARABLE, INCOMPARABLE, INCOMPARABLE, INCOMPARABLE],
    ],
    np.uint8,
)
# The places in the state of `simplify_rows`: the next pair, its pass, and how many rows stand.
FIRST, SECOND, ONES, STANDING = range(4)


class StandingRows(NamedTuple):
    """The rows of the matrix that still stand, and the pair of objects behind each."""

    cells: Cells
    pairs: Integers
    #: One number: the row that last deleted a new one. It is tried first.
    last_inside: Integers


@kernel(inline=True)
def run_automaton(p: Cells, q: Cells) -> int:
    """Theorems 3 and 4: one reading of two lines gives their relation."""
    state = START
    for cell in range(len(p)):
        state = TRANSITIONS[state, 2 * p[cell] + q[cell]]
        if state == INCOMPARABLE:
            break
    return state


@helper(inline=True)
def _holds(p: Cells, q: Cells) -> bool:
    """Definitions 7 and 8: p + q = p in every cell, and p ≠ q in some."""
    cell = 0
    while cell < len(p) and p[cell] | q[cell] == p[cell]:
        cell += 1
    if cell < len(p):
        return False
    cell = 0
    while cell < len(p) and p[cell] == q[cell]:
        cell += 1
    return cell < len(p)


@helper(inline=True)
def _relate(p: Cells, q: Cells, by_automaton: bool) -> int:
    """Equal lines count as incomparable by the definitions, since neither is deleted."""
    if by_automaton:
        return run_automaton(p, q)
    return P_HOLDS_Q if _holds(p, q) else Q_HOLDS_P if _holds(q, p) else INCOMPARABLE


@helper(inline=True)
def _admit(lines: StandingRows, standing: int, by_automaton: bool, is_sorted: bool) -> int:
    """Compares the row at `standing` with those before it, and returns how many rows then stand."""
    new, kept = lines.cells[standing], 0
    last = lines.last_inside[0]
    if last < standing and _relate(new, lines.cells[last], by_automaton) == P_HOLDS_Q:
        return standing
    for at in range(standing + 1):
        old = lines.cells[at]
        if at == standing:
            relation = EQUAL
        elif is_sorted:  # No earlier row has more ones, so none can hold this one.
            relation = P_HOLDS_Q if _holds(new, old) else INCOMPARABLE
        else:
            relation = _relate(new, old, by_automaton)
        if relation == P_HOLDS_Q:  # Then it is inside no standing row, so none has been deleted.
            lines.last_inside[0] = at
            return standing
        if relation != Q_HOLDS_P:
            if kept < at:
                for cell in range(len(old)):
                    lines.cells[kept, cell] = old[cell]
                lines.pairs[kept, 0], lines.pairs[kept, 1] = lines.pairs[at, 0], lines.pairs[at, 1]
            kept += 1
    return kept


@kernel()
def simplify_rows(
    values: NDArray[np.uint32],
    labels: NDArray[np.int32],
    lines: StandingRows,
    state: Integers,
    by_automaton: bool,
    is_sorted: bool,
    flag: Integers,
) -> bool:
    """Goes on through the pairs of `values[object, attribute]`. False if full or stopped.

    Rows are sorted without being stored, by a pass over the pairs for each number of ones.
    """
    objects, width = values.shape
    first, second, ones, standing = state[FIRST], state[SECOND], state[ONES], state[STANDING]
    while standing < len(lines.cells) and not is_set(flag):
        second += 1
        if second >= objects:
            first, second = first + 1, first + 2
        if second >= objects:
            if not is_sorted or ones >= width:
                state[STANDING] = standing
                return True
            first, second, ones = 0, 0, ones + 1
        elif labels[first] != labels[second]:
            new, count = lines.cells[standing], 0
            for attribute in range(width):
                new[attribute] = values[first, attribute] != values[second, attribute]
                count += new[attribute]
            if count and (count == ones or not is_sorted):
                lines.pairs[standing, 0], lines.pairs[standing, 1] = first, second
                standing = _admit(lines, standing, by_automaton, is_sorted)
    state[FIRST], state[SECOND], state[ONES], state[STANDING] = first, second, ones, standing
    return False


@kernel()
def simplify_columns(
    columns: Cells, stands: NDArray[np.bool_], by_automaton: bool, flag: Integers
) -> None:
    """Deletes each standing column that another strictly holds."""
    for m in range(len(columns)):
        for n in range(len(columns)):
            if not stands[m] or is_set(flag):
                break
            if stands[n] and _relate(columns[n], columns[m], by_automaton) == P_HOLDS_Q:
                stands[m] = False


def simplify_matrix(
    codes: NDArray[np.integer],
    labels: NDArray[np.int32],
    budget: Budget,
    *,
    by_automaton: bool,
    is_sorted: bool,
) -> tuple[NDArray[np.bool_], Integers, NDArray[np.bool_]]:
    """BDMR, or IBDMR if `is_sorted`, or BDMSDFA if `by_automaton`. Labels stand for decisions.

    From `codes[attribute, object]`, it returns the rows that stand, the two objects behind each,
    and which columns stand.
    """
    width, flag = len(codes), budget.deadline.flag
    values = np.ascontiguousarray(codes.T, np.uint32)
    cells, pairs = np.empty((64, width), np.uint8), np.empty((64, 2), np.int64)
    last_inside, state = np.zeros(1, np.int64), np.zeros(4, np.int64)
    while not simplify_rows(
        values,
        labels,
        StandingRows(cells, pairs, last_inside),
        state,
        by_automaton,
        is_sorted,
        flag,
    ):
        budget.hold(3 * (cells.nbytes + pairs.nbytes))
        cells, pairs = np.vstack([cells, cells]), np.vstack([pairs, pairs])
    cells, pairs = cells[: state[STANDING]], pairs[: state[STANDING]]
    stands = np.asarray(cells.any(axis=0))
    simplify_columns(np.ascontiguousarray(cells.T), stands, by_automaton, flag)
    budget.deadline.check()
    return cells.view(np.bool_), pairs, stands
