"""The least size of a node's tree, raised one question at a time with a witness for each bound.

The least cost of a branch never falls as it gains rows. So a witness in each branch of a threshold
serves every threshold that lies between the two. A feature is first tried in the middle of the
node's witness, and from there outwards on both sides. On the way out, the near branch loses rows
and the far branch gains them: the far branch's bound stays true, and rises only when the near one
can no longer make up the sum. So a side takes a few steps for each bound, not one per threshold.
"""

from collections.abc import Callable

from numba import int64, njit

from exactree.engines.witness.numbers.pool import (
    ANY_GROWTH,
    assign,
    closest,
    enclose,
    pool_witness,
    survey_rows,
    witness_conflict,
)
from exactree.engines.witness.numbers.state import (
    ABORTED,
    AT,
    EFFORT,
    LAST_SIDE,
    NONE,
    ROWS,
    SPENT,
    TOP,
    VISITS,
    At,
    BoxSearch,
)
from exactree.runtime.bitsets import fill
from exactree.runtime.kernels import F, helper, is_set, kernel
from exactree.runtime.pointers import Matrix, pointer_to

# The far bound of a side that has no threshold left to try.
CLOSED = 2**40
# Kernels cannot call each other in a circle, so the parts of `least` are pasted into it.
_part_of_least: Callable[[F], F] = njit(inline="always")


@helper(inline=True)
def _enter(at: At, level: int, side: int, limit: int) -> None:
    stack = at[0].stack
    at[0].control[VISITS] += 1
    stack.sides[level], stack.limits[level] = side, limit
    stack.visits[level] = at[0].control[VISITS]


@helper()
def _pooled(at: At, level: int, highest: int, lowest: int, too_much: int) -> int:
    """The pool's highest bound in this range for a node, which gets its witness; or 0."""
    for bound in range(highest, lowest - 1, -1):
        slot = closest(at, level, bound, too_much)
        if slot != NONE:
            assign(at[0].stack.witnesses[level], at[0].pool.boxes[slot])
            return bound
    return 0


@helper()
def _next_side(at: At, level: int, side: int) -> int:
    """The next side after this one with an open threshold that splits the node's witness, or NONE.

    The even sides come first, so every feature is tried before any side moves outwards.
    """
    stack, sides = at[0].stack, 2 * len(at[0].arities)
    witness, frontiers = stack.witnesses[level], stack.frontiers[level]
    for _ in range(sides):
        side = side + 2 if side + 2 < sides else 1 - (side & 1)
        far = stack.far_bounds[level, side]
        highest = frontiers[side] if far else witness[side] - 1
        if far != CLOSED and highest + witness[side ^ 1] >= 0:
            return side
    return NONE


@helper()
def _next_branch(at: At, level: int, arity: int, gap: int) -> tuple[int, int]:
    """Which branch to work on and towards which bound, to raise the sum by `gap`; or NONE.

    Two bounds of b are far cheaper to prove than one of 2b, so the open branches rise level.
    """
    bounds, is_exact = at[0].stack.branch_bounds[level], at[0].stack.is_exact[level]
    lowest, count, total = NONE, 0, gap
    for branch in range(arity):
        if not is_exact[branch]:
            count, total = count + 1, total + bounds[branch]
            if lowest == NONE or bounds[branch] < bounds[lowest]:
                lowest = branch
    if lowest == NONE:
        return NONE, 0
    # A tree of thresholds has an odd number of nodes.
    share = max(total // count, bounds[lowest] + 1) | at[0].node
    return lowest, min(share, bounds[lowest] + gap)


@helper()
def _first_bound(at: At, level: int, target: int, rows: int) -> tuple[int, bool]:
    """A witness's bound for mixed rows with this hash, and whether it is their least cost."""
    solved, conflict = at[0].solved, 2 + at[0].node
    entry = solved[rows & (len(solved) - 1)]
    # A hash only spares the search for a tree. Every bound has its witness, and trees are checked.
    is_solved = entry[0] == rows and 0 < entry[1] < target and level > at[0].control[TOP]
    highest = entry[1] if is_solved else target - 1
    bound = _pooled(at, level, highest, conflict, int64(ANY_GROWTH))
    if bound:
        return bound, is_solved and bound == highest
    witness_conflict(at, level)
    pool_witness(at, level, conflict)
    return conflict, False  # Two labels need two leaves and a question.


@helper()
def _open_sides(at: At, level: int, side: int) -> None:
    """Adds the witnesses of a feature's first question to the node's, and goes on from them."""
    stack, arity = at[0].stack, at[0].arities[side >> 1]
    witnesses, bounds = stack.branch_witnesses[level], stack.branch_bounds[level]
    for branch in range(arity):
        if bounds[branch] > (arity == 2):
            enclose(stack.witnesses[level], witnesses[branch])
    for branch in range(2):
        # Where one leaf in the near branch was enough, it is enough for all of that side.
        is_open = arity == 2 and bounds[branch] > 1
        stack.far_bounds[level, side ^ branch] = bounds[1 - branch] if is_open else CLOSED
        stack.frontiers[level, side ^ branch] = witnesses[branch, side ^ branch] - 1


@_part_of_least
def _try_feature(at: At, level: int, side: int, goal: int) -> tuple[int, int]:
    """A question's cost if that is below `goal`, or else a bound, or ABORTED; and its limit."""
    stack, arity = at[0].stack, at[0].arities[side >> 1]
    bounds, is_exact = stack.branch_bounds[level], stack.is_exact[level]
    middle = (stack.witnesses[level, side] - stack.witnesses[level, side ^ 1]) >> 1
    for branch in range(arity):
        # Both branches of a threshold have rows of the witness, and so a leaf.
        bounds[branch], is_exact[branch] = arity == 2, False
    total = at[0].node + 2 * (arity == 2)
    while total < goal:
        branch, wanted = _next_branch(at, level, arity, goal - total)
        if branch == NONE:
            break  # Every branch is exact, so the sum is the cost of a tree.
        if arity > 2:
            found = least(at, level + 1, side & ~1, branch, wanted)
        else:
            found = least(at, level + 1, side ^ branch, ~middle if branch else middle, wanted)
        if found == ABORTED:
            return ABORTED, middle
        is_exact[branch] = found < wanted
        if found > bounds[branch]:
            total, bounds[branch] = total + found - bounds[branch], found
            assign(stack.branch_witnesses[level, branch], stack.witnesses[level + 1])
    _open_sides(at, level, side)
    return total, middle


@_part_of_least
def _move_outwards(at: At, level: int, side: int, goal: int) -> tuple[int, int]:
    """As `_try_feature`, for the thresholds of a side until the far branch's bound has to rise."""
    stack, node = at[0].stack, at[0].node
    witness, below = stack.witnesses[level], stack.witnesses[level + 1]
    far, limit = stack.far_bounds[level, side], stack.frontiers[level, side]
    if node + 1 + far >= goal:
        stack.far_bounds[level, side] = CLOSED
        return node + 1 + far, limit  # Each threshold that is left has a leaf in its near branch.
    # The last near witness lies farthest out, and so serves all the thresholds that were passed.
    outermost, total, raised = stack.branch_witnesses[level, 0], CLOSED, 0
    assign(outermost, witness)
    while not raised and limit + witness[side ^ 1] >= 0:
        # A better far witness that adds nothing to the node's comes free.
        _enter(at, level + 1, side ^ 1, ~limit)
        raised = _pooled(at, level + 1, far + 1 + node, far + 1, int64(1))
        if raised:
            break
        near = least(at, level + 1, side, limit, goal - node - far)
        if near == ABORTED:
            return ABORTED, limit
        if node + near + far >= goal:
            total, limit = node + near + far, below[side] - 1
            assign(outermost, below)
            continue
        raised = least(at, level + 1, side ^ 1, ~limit, goal - node - near)
        if raised == ABORTED:
            return ABORTED, limit
        if node + near + raised < goal:
            total = node + near + raised  # Both branches are exact, so this is a tree's cost.
        enclose(witness, below)
    enclose(witness, outermost)
    stack.far_bounds[level, side], stack.frontiers[level, side] = max(far, raised), limit
    return total, limit


@helper(int64(AT, int64, int64, int64, int64))
def least(at: At, level: int, own_side: int, own_limit: int, target: int) -> int:
    """A branch's least cost if that is below `target`, and otherwise a bound of at least `target`.

    The branch becomes the node of this level, and its witness proves the result.
    """
    stack, node, control = at[0].stack, at[0].node, at[0].control
    _enter(at, level, own_side, own_limit)
    bound = _pooled(at, level, target + node, target, int64(ANY_GROWTH))
    if bound:
        return bound  # The node has all the rows of a witness for this bound.
    is_mixed, rows = survey_rows(at, level)
    if not is_mixed:
        # A row needs a leaf, and a branch that no row takes costs nothing.
        return _pooled(at, level, int64(ROWS), int64(ROWS), int64(ANY_GROWTH))
    bound, is_least = _first_bound(at, level, target, rows)
    # `best` is the cost to beat. Each pass proves its `goal`, or finds a tree below that.
    best = bound if is_least else target
    while bound < best:
        goal, proved = min(best, bound + 1 + node), bound + 1 + node
        fill(stack.far_bounds[level], int64(0))
        side = _next_side(at, level, control[LAST_SIDE])
        while goal > bound and side != NONE:
            if control[SPENT] > control[EFFORT] or is_set(at[0].deadline) | is_set(at[0].pool.halt):
                return ABORTED
            if stack.far_bounds[level, side] == 0:
                total, limit = _try_feature(at, level, side, goal)
            else:
                total, limit = _move_outwards(at, level, side, goal)
            if total == ABORTED:
                return ABORTED
            if total < goal:
                best = goal = total
                stack.chosen[level, 0], stack.chosen[level, 1] = side, limit
            proved, side = min(proved, total), _next_side(at, level, side)
        if goal > bound:
            # Some best tree for the witness starts with a question that splits it. The witness has
            # rows that make each such question cost at least `proved`.
            bound = proved
            pool_witness(at, level, bound)
    if bound < target:
        entry = at[0].solved[rows & (len(at[0].solved) - 1)]
        entry[0], entry[1] = rows, bound
    return bound


@kernel()
def attempt(search: BoxSearch, path: Matrix, target: int) -> int:
    """As `least`, or ABORTED, for the node at the end of a path of (side, limit)."""
    at, top = pointer_to(search), len(path)
    search.control[TOP] = top
    for level in range(1, top):
        _enter(at, level, path[level - 1, 0], path[level - 1, 1])
    return least(at, top, path[top - 1, 0], path[top - 1, 1], target)
