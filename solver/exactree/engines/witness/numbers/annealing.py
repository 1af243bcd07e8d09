"""Small trees by simulated annealing. Every tree on the way is right on all rows.

A move changes one node, and sends its rows down the old subtree. A question that no longer splits
its rows is left out, and a leaf whose rows now differ is grown greedily. The new subtree is kept if
it costs at most the old one and a random allowance.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import int64, types

from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import Matrix, ShortMatrix, Vector, numba_type, pointer_to

NONE = -1
# A tree's columns. Its nodes are in preorder, and SPAN counts those of a subtree. A leaf has the
# FEATURE NONE and its label as the CUT. BRANCH leads to the node, and SIZE counts its rows.
FEATURE, CUT, BRANCH, SPAN, SIZE, COST, COLUMNS = range(7)
# The entries of Annealing.control.
RANDOM, SPENT, DRAFTED, CONTROLS = range(4)
# The temperature at the start and the end of a call.
HOT, COLD = 0.42, 0.16
# A deeper tree could overflow the thread's stack.
MOST_DEPTH = 2000
# Out of 20 moves, those below these numbers are of the kind. The rest grow a subtree afresh.
SHIFT, LIFT, INSERT, DELETE = 7, 14, 15, 19


class Annealing(NamedTuple):
    """A tree costs `leaf` for each leaf, and for each question `node` and its rows' `weights`."""

    leaf: int
    node: int
    #: Empty where rows cost nothing.
    weights: Vector
    #: What a small step costs: the unit of temperature.
    unit: int
    #: [feature, row], and [feature]: its intervals if it is a number, and its questions' branches.
    codes: ShortMatrix
    intervals: Vector
    arities: Vector
    labels: Vector
    #: [count]: count * ln(count), scaled to a whole number.
    entropies: Vector
    #: The tree, and its rows in the order of its leaves. With a SPAN of 0 there is none yet.
    tree: Matrix
    order: Vector
    best: Matrix
    #: The subtree that a move makes, and its rows.
    draft: Matrix
    rows: Vector
    #: Scratch: for sorting, for the way to a node, and [side of a cut, label] for counting.
    keys: Vector
    path: Vector
    counts: Matrix
    control: Vector
    deadline: Vector


At: TypeAlias = Sequence[Annealing]


@helper(inline=True)
def _random(at: At, below: int) -> int:
    control = at[0].control
    # Unsigned, since the compiler may assume that a signed product does not overflow.
    state = np.uint64(control[RANDOM]) * np.uint64(6364136223846793005) + np.uint64(1)
    control[RANDOM] = int64(state)
    return int(int64(state >> np.uint64(33)) * below >> 31)


@helper()
def _random_question(at: At, top: int) -> int:
    """One of the nodes of a subtree that are no leaves."""
    while True:
        node = top + _random(at, at[0].tree[top, SPAN])
        if at[0].tree[node, FEATURE] != NONE:
            return node


@helper(inline=True)
def _reply(code: int, cut: int, intervals: int) -> int:
    return int(code > cut) + int(code >= intervals) if intervals else code


@helper()
def _only_reply(at: At, rows: Vector, feature: int, cut: int) -> int:
    """The branch of a question that all the rows take, or NONE."""
    codes, intervals = at[0].codes[feature], at[0].intervals[feature]
    first = _reply(codes[rows[0]], cut, intervals)
    for row in rows:
        if _reply(codes[np.uint64(row)], cut, intervals) != first:
            return NONE
    return first


@helper()
def _child(at: At, parent: int, branch: int) -> int:
    tree, child = at[0].tree, parent + 1
    while child < parent + tree[parent, SPAN]:
        if tree[child, BRANCH] == branch:
            return child
        child += tree[child, SPAN]
    return NONE


@helper()
def _first_to_split(at: At, rows: Vector, node: int) -> int:
    """The first node from this one down whose question splits the rows, or NONE."""
    tree = at[0].tree
    while node != NONE and tree[node, FEATURE] != NONE:
        reply = _only_reply(at, rows, tree[node, FEATURE], tree[node, CUT])
        if reply == NONE:
            return node
        node = _child(at, node, reply)
    return NONE


@helper(inline=True)
def _sort(keys: Vector) -> None:
    """Shell's sort. Numba's own would allocate, and most calls have a few keys."""
    gap = len(keys)
    while gap > 1:
        gap = gap * 3 // 7 | 1 if gap > 12 else 1
        for place in range(gap, len(keys)):
            key, to = keys[np.uint64(place)], place
            while to >= gap and keys[np.uint64(to - gap)] > key:
                keys[np.uint64(to)], to = keys[np.uint64(to - gap)], to - gap
            keys[np.uint64(to)] = key


@helper()
def _greedy_question(at: At, rows: Vector) -> tuple[int, int]:
    """The (feature, cut) that gains about the most entropy. A category counts as ordered."""
    labels, entropies, keys = at[0].labels, at[0].entropies, at[0].keys[: len(rows)]
    left, right = at[0].counts[0], at[0].counts[1]
    best, best_cut, most = NONE, 0, -(2**62)
    for feature in range(len(at[0].codes)):
        terms = 0
        for place, row in enumerate(rows):
            label = labels[row]
            keys[place] = int64(at[0].codes[feature, row]) << 32 | label
            terms += entropies[right[label] + 1] - entropies[right[label]]
            right[label] += 1
        _sort(keys)
        whole, luck = entropies[len(rows)] - terms, 64 + _random(at, 32)
        for place in range(1, len(rows) + 1):
            label, code = keys[place - 1] & 2**32 - 1, keys[place - 1] >> 32
            terms += entropies[left[label] + 1] - entropies[left[label]]
            terms -= entropies[right[label]] - entropies[right[label] - 1]
            left[label], right[label] = left[label] + 1, right[label] - 1
            if place < len(rows) and keys[place] >> 32 > code:
                rest = entropies[place] + entropies[len(rows) - place] - terms
                gain = (whole - rest) * luck * (2 if rest == 0 else 1)
                if gain > most:
                    cut = code + _random(at, (keys[place] >> 32) - code)
                    best, best_cut, most = feature, min(cut, at[0].intervals[feature] - 2), gain
        for row in rows:
            left[labels[row]] = 0
    at[0].control[SPENT] += 8 * len(rows) * len(at[0].codes)
    return best, best_cut


@helper(int64(types.CPointer(numba_type(Annealing)), int64[::1], *[int64] * 5))
def _draft(at: At, rows: Vector, old: int, feature: int, cut: int, allowed: int, depth: int) -> int:
    """Drafts a subtree after the `old` one, and returns its cost, or NONE if that is not allowed.

    Unless `feature` is NONE, that question comes first, with the old subtree in every branch.
    """
    tree, draft, control, labels = at[0].tree, at[0].draft, at[0].control, at[0].labels
    entry, leaf, cost, is_mixed = control[DRAFTED], at[0].leaf, at[0].node, False
    control[DRAFTED] += 1
    control[SPENT] += 8 + len(rows)
    for row in rows:
        if labels[np.uint64(row)] != labels[rows[0]]:
            is_mixed = True
            break
    if len(at[0].weights):
        for row in rows:
            cost += at[0].weights[np.uint64(row)]
    if not is_mixed:
        feature, cut, cost = NONE, labels[rows[0]], leaf
    elif allowed < cost + 2 * leaf or depth > MOST_DEPTH or is_set(at[0].deadline):
        return NONE
    else:
        is_old = feature == NONE or _only_reply(at, rows, feature, cut) != NONE
        if is_old:
            old = _first_to_split(at, rows, old)
            is_old = old != NONE
            feature, cut = (
                (tree[old, FEATURE], tree[old, CUT]) if is_old else _greedy_question(at, rows)
            )
        codes, intervals = at[0].codes[feature], at[0].intervals[feature]
        start = 0
        for branch in range(at[0].arities[feature]):
            end = start
            for place in range(start, len(rows)):
                row = rows[np.uint64(place)]
                rows[np.uint64(place)], rows[np.uint64(end)] = rows[np.uint64(end)], row
                end += _reply(codes[np.uint64(row)], cut, intervals) == branch
            if end > start:
                child, below = control[DRAFTED], _child(at, old, branch) if is_old else old
                left, none = allowed - cost - leaf * (end < len(rows)), int64(NONE)
                found = _draft(at, rows[start:end], below, none, none, left, depth + 1)
                if found == NONE:
                    return NONE
                draft[child, BRANCH], cost, start = branch, cost + found, end
    draft[entry, FEATURE], draft[entry, CUT], draft[entry, COST] = feature, cut, cost
    draft[entry, SPAN], draft[entry, SIZE] = control[DRAFTED] - entry, len(rows)
    return cost if cost <= allowed else NONE


@helper()
def _shifted(at: At, rows: Vector, feature: int, cut: int) -> int:
    """A cut that sends the nearest rows on one side of this one to the other."""
    codes, intervals, is_up = at[0].codes[feature], at[0].intervals[feature], _random(at, 2)
    for _ in range(1 + _random(at, 3) // 2 * _random(at, 4)):
        above, below = intervals, 0
        for row in rows:
            code = int64(codes[np.uint64(row)])
            above = min(above, code if code > cut else above)
            below = max(below, code if code <= cut else below)
        cut = above if is_up else below - 1
    return max(0, min(cut, intervals - 2))


@helper()
def _draft_move(at: At, rows: Vector, old: int, allowed: int, depth: int) -> int:
    """As `_draft`, after a random change to a node that asks a question."""
    tree, move, feature, cut = at[0].tree, _random(at, 20), int64(NONE), int64(NONE)
    changed, own_cut = old, tree[old, CUT]
    if move < SHIFT and at[0].intervals[tree[old, FEATURE]] > 2:
        tree[old, CUT] = _shifted(at, rows, tree[old, FEATURE], own_cut)
    elif move < LIFT:
        lifted = _random_question(at, old)
        feature, cut = tree[lifted, FEATURE], tree[lifted, CUT]
    elif move < INSERT:
        feature = _random(at, len(at[0].codes))
        cut = min(at[0].codes[feature, rows[_random(at, len(rows))]], at[0].intervals[feature] - 2)
    elif move < DELETE:
        old = _child(at, old, _random(at, at[0].arities[tree[old, FEATURE]]))
    else:
        old = NONE
    cost = _draft(at, rows, old, feature, cut, allowed, depth)
    tree[changed, CUT] = own_cut
    return cost


@helper()
def _copy_nodes(source: Matrix, first: int, target: Matrix, to: int, count: int) -> None:
    """The two ranges may overlap."""
    for step in range(count if first != to or source is not target else 0):
        offset = count - 1 - step if to > first else step
        for column in range(COLUMNS):
            target[to + offset, column] = source[first + offset, column]


@helper()
def _move(at: At, allowance: int) -> None:
    tree, draft, path, control = at[0].tree, at[0].draft, at[0].path, at[0].control
    old = _random_question(at, int64(0))
    node = depth = start = 0
    while node != old:
        if old < node + tree[node, SPAN]:
            path[depth], depth, node = node, depth + 1, node + 1
        else:
            start, node = start + tree[node, SIZE], node + tree[node, SPAN]
    order, rows = at[0].order[start:], at[0].rows[: tree[old, SIZE]]
    for place in range(len(rows)):
        rows[place] = order[place]
    control[DRAFTED] = 0
    if _draft_move(at, rows, old, tree[old, COST] + allowance, depth) == NONE:
        return
    for place in range(len(rows)):
        order[place] = rows[place]
    after, span = old + tree[old, SPAN], draft[0, SPAN]
    _copy_nodes(tree, after, tree, old + span, tree[0, SPAN] - after)
    control[SPENT] += (tree[0, SPAN] - after) * (old + span != after)
    for above in path[:depth]:
        tree[above, SPAN] += span - tree[old, SPAN]
        tree[above, COST] += draft[0, COST] - tree[old, COST]
    draft[0, BRANCH] = tree[old, BRANCH]
    _copy_nodes(draft, int64(0), tree, old, span)


@kernel()
def anneal(state: Annealing, effort: int, enough: int) -> None:
    """Cools the tree once, or until `best` costs `enough`. The first call grows the tree."""
    at, tree, best, control = pointer_to(state), state.tree, state.best, state.control
    zero, none = int64(0), int64(NONE)
    if not tree[0, SPAN]:
        control[DRAFTED] = 0
        if _draft(at, state.order, none, none, none, 2**61, zero) == NONE:
            return
        _copy_nodes(state.draft, zero, tree, zero, state.draft[0, SPAN])
    control[SPENT] = 0
    while True:
        if not best[0, SPAN] or tree[0, COST] < best[0, COST]:
            _copy_nodes(tree, zero, best, zero, tree[0, SPAN])
        if control[SPENT] >= effort or best[0, COST] <= enough or is_set(state.deadline):
            return
        temperature = (HOT + (COLD - HOT) * control[SPENT] / effort) * state.unit
        _move(at, int(-temperature * np.log((1 + _random(at, 2**20)) / 2**20)))
