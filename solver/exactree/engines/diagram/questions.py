"""Kernels that list a box's questions, with the subproblem behind each branch."""

from typing import Any

from numba import int64, types

from exactree.engines.diagram.order import CATEGORY, CUT, PRESENCE
from exactree.engines.diagram.store import CAPPED, DUMMY, STORE, UNCAPPED, Store, wide
from exactree.engines.diagram.subproblems import (
    capped,
    count_below,
    first_slot,
    join,
    lacks_room,
    matters,
)
from exactree.runtime.bitsets import lowest_bit
from exactree.runtime.kernels import Integers, helper, is_set, kernel, prefetch

NO_GUARD = -1
_ASKED = 2**62


@helper(inline=True)
def _sides(store: Store, function: int, boundary: int) -> tuple[int, int]:
    """The parts of a divided function below and above a boundary, which need not matter."""
    feature, start = store.boundaries[boundary], store.functions[function].sides
    at = count_below(store, function, boundary)
    past = at + matters(store, function, boundary)
    below = above = function
    if at < count_below(store, function, feature.last + 1):
        below = store.sides[start + 2 * at]
    if past > count_below(store, function, wide(feature.first)):
        above = store.sides[start + 2 * past - 1]
    return below, above


@helper(types.void(STORE, int64))
def _divide(store: Store, function: int) -> None:
    """Works out a function's sides from those of its `low` and `high`."""
    node, state, sides = store.functions[function], store.state[0], store.sides
    top, low, high = wide(node.boundary), wide(node.low), wide(node.high)
    for part in (low, high):
        if not store.functions[part].sides and not state.is_full and not is_set(store.stop):
            _divide(store, part)
    start = end = state.sides_used
    if is_set(store.stop) or lacks_room(store, end + 4 * len(store.boundaries), len(sides)):
        return
    # Three passes, so that the cache misses overlap. The parts of `low` wait in the free room.
    spare = 2 * len(store.boundaries)
    for word in range(store.supports.shape[1]):
        bits = store.supports[function, word]
        while bits:
            boundary = 64 * word + lowest_bit(bits)
            bits ^= 1 << (boundary & 63)
            sides[end], sides[end + 1] = _sides(store, high, boundary)
            sides[end + spare], sides[end + spare + 1] = _sides(store, low, boundary)
            if boundary <= store.boundaries[top].last:
                sides[end + spare + 1] = 0
            end += 2
    sides[start], sides[start + 1] = low, high
    for at in range(start + 2, end):
        prefetch(store.slots, first_slot(store, top, wide(sides[at + spare]), wide(sides[at])))
    for at in range(start + 2, end):
        slot = first_slot(store, top, wide(sides[at + spare]), wide(sides[at]))
        prefetch(store.functions, store.slots[slot] or sides[at + spare])
        prefetch(store.functions, sides[at])
    for at in range(start + 2, end):
        if sides[at + spare]:
            sides[at] = join(store, top, wide(sides[at + spare]), wide(sides[at]))
    if not state.is_full:
        node.sides, state.sides_used = start, end


@helper(inline=True)
def _split(store: Store, function: int, boundary: int) -> tuple[int, int]:
    if not store.functions[function].sides:
        _divide(store, function)
    return _sides(store, function, boundary) if store.functions[function].sides else (DUMMY, DUMMY)


@helper(inline=True)
def _push(store: Store, top: int, function: int, guard: int, first: int, last: int) -> None:
    """Stacks the question that asks about a guard, if it is not NO_GUARD, and a run of cuts."""
    question, branches = store.questions[top], store.branches
    start = end = store.questions[top - 1].end
    for boundary in range(first - (guard != NO_GUARD), last + 1):
        branches[end], function = _split(store, function, guard if boundary < first else boundary)
        prefetch(store.functions, branches[end])
        end += 1
    branches[end] = function
    prefetch(store.functions, function)
    question.boundary, question.start, question.end = last, start, end + 1


@helper(inline=True)
def has_stack_room(store: Store, base: int) -> bool:
    """There are more branches than questions, and as much room for each."""
    needed = store.questions[base - 1].end + 3 * len(store.boundaries)
    return not lacks_room(store, needed, len(store.branches))


@helper(inline=True)
def is_halted(store: Store) -> bool:
    return bool(store.state[0].fuel < 0 or is_set(store.stop))


@helper(int64(STORE, int64, int64))
def list_questions(store: Store, subproblem: int, base: int) -> int:
    """Stacks the questions worth asking, with their branches, and returns the stack's new top.

    A cut that does not matter is no better than the nearest one that does.
    """
    node, boundaries, top = store.functions[subproblem], store.boundaries, base
    function = wide(node.low) if node.boundary == CAPPED else subproblem
    store.state[0].fuel -= 1
    if not has_stack_room(store, base):
        return top
    guard, past, is_asked = wide(NO_GUARD), 0, False
    for word in range(store.supports.shape[1]):
        bits = store.supports[function, word]
        while bits:
            first = last = 64 * word + lowest_bit(bits)
            bits ^= 1 << (first & 63)
            if first >= past:
                guard, is_asked = NO_GUARD, False
            if boundaries[first].kind != CUT:
                guard, past = first, boundaries[first + 1].last + 1
                cuts = count_below(store, function, past) - count_below(store, function, guard + 1)
                if cuts and boundaries[guard].kind == PRESENCE:
                    continue
                # A category is asked whole. Any cut will do to ask only if a number is missing.
                last = past - 1
                first = guard + 1 if boundaries[guard].kind == CATEGORY else last
            if not is_asked:
                _push(store, top, function, guard, first, last)
                top, is_asked = top + 1, first < last
    if node.boundary == CAPPED:
        for at in range(store.questions[base - 1].end, store.questions[top - 1].end):
            store.branches[at] = capped(store, store.branches[at], node.high - 1)
    return top


@helper(inline=True)
def price(store: Store, question: Any) -> int:
    """The size that a question adds by itself."""
    return wide(question.end - question.start - 1 + store.state[0].counts_nodes)


@helper(inline=True)
def upper_bounds(store: Store, question: Any) -> tuple[int, int]:
    """The size and the depth of the best known tree that starts with a question."""
    size, depth = price(store, question), 0
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        size, depth = size + child.size_upper, max(depth, child.depth_upper)
    return size, depth + 1


@helper(inline=True)
def next_question(store: Store, base: int, top: int) -> Any:
    """The question of least rank, which then goes to the back."""
    best = store.questions[base]
    for at in range(base + 1, top):
        if store.questions[at].rank < best.rank:
            best = store.questions[at]
    best.rank = _ASKED
    return best


@kernel()
def choose(store: Store, subproblems: Integers, depth: int) -> None:
    """Stacks, from 1 up, each subproblem's question of least size among those within a depth."""
    questions, branches = store.questions, store.branches
    for base in range(1, len(subproblems) + 1):
        node, chosen = store.functions[subproblems[base - 1]], questions[base]
        start = questions[base - 1].end
        is_fresh = not node.sides and node.boundary != CAPPED
        if is_fresh and store.boundaries[node.boundary].kind == CUT and has_stack_room(store, base):
            # Its bounds come from its first boundary alone.
            branches[start], branches[start + 1] = node.low, node.high
            chosen.boundary, chosen.start, chosen.end = node.boundary, start, start + 2
            continue
        top = list_questions(store, subproblems[base - 1], base)
        if is_halted(store):
            return
        for at in range(base, top):
            size, deepest = upper_bounds(store, questions[at])
            questions[at].rank = size if depth >= UNCAPPED or deepest <= depth else _ASKED - 1
        best = next_question(store, base, top)
        end = start + best.end - best.start
        for at in range(start, end):
            branches[at] = branches[best.start + at - start]
        chosen.boundary, chosen.start, chosen.end = best.boundary, start, end
