"""Kernels that store each box's subproblem once, with its bounds.

What the task answers on a box is stored as a reduced ordered decision diagram over the boundaries
of the layout: a *function*. It is canonical, so boxes that answer alike are one subproblem, and a
function's *support* is exactly the boundaries that matter in its box. `low` is the function below
its first boundary, where that feature is then settled, and `high` is the function above it.

The lower bounds come from a function's degree, and from this: a tree for a box serves each part of
it, less the questions that no longer matter there. An upper bound is always that of some question
and the upper bounds of its branches. A *size* is what a tree costs beyond a single leaf. Every
stored bound is true at every moment, so the search may unwind anywhere and start again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from exactree.engines.diagram.layout import (
    BOUNDARY,
    CATEGORY,
    COUNTED,
    CUT,
    GUARDED,
    GUARDS,
    PRESENCE,
)
from exactree.runtime.bitsets import popcount
from exactree.runtime.kernels import Integers, Words, helper, kernel

# `sides` is 0 until the function is divided. `width` is that of the last finished `beam_search`.
# `_bound_by_degree` explains the last two.
FUNCTION = np.dtype(
    [(name, np.int32) for name in ("low", "high", "size_lower", "size_upper", "sides")]
    + [(name, np.int16) for name in ("boundary", "depth_lower", "depth_upper", "width")]
    + [("degree", np.int16), ("leading", np.int16)],
    align=True,
)
# Its branches are `branches[start:end]`, in the order of the layout's codes.
QUESTION = np.dtype([(name, np.int64) for name in ("boundary", "start", "end", "rank")], align=True)
# The search unwinds once `effort` is negative. `reserve` sixteenths of each array are kept free.
# No question has more than 2 ** `reply_bits` branches.
STATE = np.dtype(
    [(name, np.int64) for name in ("used", "sides_used", "effort", "reserve", "counts_nodes")]
    + [("reply_bits", np.int64), ("is_full", np.bool_)],
    align=True,
)

#: The `boundary` of a constant, which sorts after all others, and of a subproblem with a depth cap.
CONSTANT, CAPPED = 2**15 - 1, 2**15 - 2
#: The depth and the size that stand for "this much or more".
UNCAPPED, ENDLESS = 2**14, 2**30
#: Function 0 marks a free slot. Function 1 is a constant that a full store hands out.
DUMMY, FIRST_ANSWER = 1, 2


#: Widens a narrow field, so that numba compiles each helper for one type only.
wide = cast("Callable[[Any], int]", np.int64)


class DiagramStore(NamedTuple):
    functions: NDArray[Any]
    #: functions × words. Each row lies right behind its function, so one cache miss fetches both.
    supports: Words
    #: An open hash table of the functions.
    slots: NDArray[np.int32]
    #: From a function's `sides` on: its parts below and above each boundary that matters.
    sides: NDArray[np.int32]
    #: Two stacks. Question 0 is empty.
    questions: NDArray[Any]
    branches: Integers
    boundaries: NDArray[Any]
    masks: Words
    state: NDArray[Any]
    stop: Integers


DIAGRAM_STORE = types.NamedTuple(
    [
        from_dtype(FUNCTION)[:],
        types.int64[:, :],
        types.int32[::1],
        types.int32[::1],
        from_dtype(QUESTION)[::1],
        types.int64[::1],
        from_dtype(BOUNDARY)[::1],
        types.int64[:, ::1],
        from_dtype(STATE)[::1],
        types.int64[::1],
    ],
    DiagramStore,
)


@helper(inline=True)
def first_slot(store: DiagramStore, boundary: int, low: int, high: int) -> Any:
    key = np.uint64((low << 31 | high) ^ boundary << 50)
    mixed = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return wide(mixed >> np.uint64(32)) & (len(store.slots) - 1)


@helper(inline=True)
def _slot(store: DiagramStore, boundary: int, low: int, high: int) -> int:
    """Where this function is listed, or the free slot where it belongs."""
    slot: int = first_slot(store, boundary, low, high)
    while store.slots[slot]:
        known = store.functions[store.slots[slot]]
        if known.low == low and known.high == high and known.boundary == boundary:
            break
        slot = (slot + 1) & (len(store.slots) - 1)
    return slot


@helper(inline=True)
def lacks_room(store: DiagramStore, used: int, room: int) -> bool:
    state = store.state[0]
    if used >= room - state.reserve * (room >> 4):
        state.effort, state.is_full = -1, True
    return bool(state.is_full)


@helper(inline=True)
def _claim(store: DiagramStore, slot: int, boundary: int, low: int, high: int) -> int:
    index: int = store.state[0].used
    if lacks_room(store, index, len(store.functions)):
        return DUMMY
    store.state[0].used += 1
    store.slots[slot] = index
    new = store.functions[index]
    new.boundary, new.low, new.high, new.sides, new.width = boundary, low, high, 0, 0
    # It is no constant, so it takes a question.
    new.size_lower, new.size_upper, new.depth_lower, new.depth_upper = 0, ENDLESS, 1, UNCAPPED
    return index


@helper(inline=True)
def count_below(store: DiagramStore, function: int, boundary: int) -> int:
    """How many boundaries before this one matter."""
    count = popcount(store.supports[function, boundary >> 6] & ~(-1 << (boundary & 63)))
    for word in range(boundary >> 6):
        count += popcount(store.supports[function, word])
    return count


@helper(inline=True)
def support_size(store: DiagramStore, function: int) -> int:
    return count_below(store, function, len(store.boundaries))


@helper(inline=True)
def matters(store: DiagramStore, function: int, boundary: int) -> bool:
    return bool(store.supports[function, boundary >> 6] >> (boundary & 63) & 1)


@helper(inline=True)
def saving(store: DiagramStore, whole: int, part: int) -> int:
    """The least size that a box's tree sheds when it is cut down to a part of the box."""
    size = 0
    for word in range(store.supports.shape[1]):
        kept, masks = store.supports[part, word], store.masks[word]
        # A guard that still matters may hold on to any of its cuts. The carry clears their bits.
        carried = np.uint64(masks[GUARDED]) + np.uint64((kept & masks[GUARDS]) << 1)
        kept |= masks[GUARDED] & ~wide(carried)
        gone = store.supports[whole, word] & ~kept & masks[COUNTED]
        size += popcount(gone) + store.state[0].counts_nodes * popcount(gone & ~masks[GUARDS])
    return size


@helper(inline=True)
def learn_from(store: DiagramStore, whole: int, part: int) -> None:
    """A box's best tree serves a part of it, so the part's lower bounds hold for the box."""
    node, child = store.functions[whole], store.functions[part]
    size = min(child.size_lower + saving(store, whole, part), ENDLESS)
    node.size_lower = max(node.size_lower, size)
    node.depth_lower = max(node.depth_lower, child.depth_lower)


@helper(inline=True)
def inherit(store: DiagramStore, function: int) -> None:
    """Takes the bounds that a question at the function's first boundary gives."""
    functions, node = store.functions, store.functions[function]
    kind, rest = store.boundaries[node.boundary].kind, wide(node.high)
    learn_from(store, function, wide(node.low))
    if kind != CATEGORY:
        learn_from(store, function, rest)
    size, depth, branches = wide(functions[node.low].size_upper), functions[node.low].depth_upper, 1
    if kind != CUT:
        cuts = store.boundaries[node.boundary + 1]
        branches = 2 if kind == PRESENCE else cuts.last - cuts.first + 2
        for cut in range(cuts.first, cuts.first + branches - 1):
            top = functions[rest]
            child = functions[top.low] if top.boundary <= cuts.last else top
            size, depth = size + child.size_upper, max(depth, child.depth_upper)
            if top.boundary <= (cuts.last if kind == PRESENCE else cut):
                rest = wide(top.high)
    size += functions[rest].size_upper + branches + store.state[0].counts_nodes
    node.size_upper = min(node.size_upper, size)
    node.depth_upper = min(node.depth_upper, max(depth, functions[rest].depth_upper) + 1)


@helper(inline=True)
def _leading(function: Any, degree: int) -> int:
    return wide(function.leading) if function.degree == degree else 0


@helper(inline=True)
def _bound_by_degree(store: DiagramStore, function: int) -> None:
    """Takes the bound on depth that a function gives as a polynomial, with answers as numbers.

    A variable says that a feature is above a boundary, and no term has two of one feature. No term
    has more than `degree` variables. `leading` is the sum of those with just so many, modulo
    2 ** 16, where each variable is an arbitrary odd number. If it is not 0, there is such a term.
    """
    node = store.functions[function]
    boundary, low, high = wide(node.boundary), store.functions[node.low], store.functions[node.high]
    last = store.boundaries[boundary + (store.boundaries[boundary].kind != CUT)].last
    just_above = store.functions[high.low] if high.boundary <= last else high
    degree = max(low.degree + 1, just_above.degree + 1, wide(high.degree))
    step = _leading(just_above, degree - 1) - _leading(low, degree - 1)
    node.degree, node.leading = degree, _leading(high, degree) + (2 * boundary + 1) * step
    if node.leading:
        # A tree is the sum of its leaves, and a leaf's terms have only the features on its path.
        node.depth_lower = max(node.depth_lower, node.degree)


@helper(inline=True)
def join(store: DiagramStore, boundary: int, low: int, high: int) -> Any:
    """The function that is `low` up to a boundary and `high` above it."""
    above = store.functions[high]
    if low == (above.low if above.boundary <= store.boundaries[boundary].last else high):
        return high
    slot = _slot(store, boundary, low, high)
    if store.slots[slot]:
        return store.slots[slot]
    index = _claim(store, slot, boundary, low, high)
    if index != DUMMY:
        for word in range(store.supports.shape[1]):
            store.supports[index, word] = store.supports[low, word] | store.supports[high, word]
        store.supports[index, boundary >> 6] |= 1 << (boundary & 63)
        inherit(store, index)
        _bound_by_degree(store, index)
    return index


@kernel()
def capped(store: DiagramStore, function: int, depth: int) -> Any:
    """The subproblem of a function's trees within a depth. Its `low` and `high` are these two."""
    if depth >= support_size(store, function):
        return function  # No path needs to ask about a boundary twice.
    slot = _slot(store, CAPPED, function, depth)
    if store.slots[slot]:
        return store.slots[slot]
    index = _claim(store, slot, CAPPED, function, depth)
    if index != DUMMY:
        for word in range(store.supports.shape[1]):
            store.supports[index, word] = store.supports[function, word]
        learn_from(store, index, function)
    return index


@kernel()
def load(store: DiagramStore, plan: Integers, functions: Integers) -> None:
    """Joins a plan's steps. `functions` starts with the constants, and gets the steps' results."""
    constants = len(functions) - len(plan)
    for step in range(len(plan)):
        low, high = functions[plan[step, 1]], functions[plan[step, 2]]
        functions[constants + step] = join(store, plan[step, 0], low, high)


@kernel()
def rehash(store: DiagramStore, start: int) -> None:
    for index in range(start, store.state[0].used):
        known = store.functions[index]
        key = wide(known.boundary), wide(known.low), wide(known.high)
        store.slots[_slot(store, *key)] = index
