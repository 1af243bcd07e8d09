"""The search for an optimal tree of every box that it meets.

What the task answers on a box is stored as a reduced ordered decision diagram over the boundaries
of layout.py: a *function*. It is canonical, so boxes that answer alike are one subproblem, and a
function's *support* is exactly the boundaries that matter in its box. `low` is the function below
its first boundary, where that feature is then settled, and `high` is the function above it.

The lower bounds come from one fact: a tree for a box serves each part of it, less the questions
that no longer matter there. An upper bound is always that of some question and the upper bounds of
its branches. A *size* is what a tree costs beyond a single leaf. Every stored bound is true at
every moment, so the search may unwind anywhere and start again from the root.
"""

from typing import Any

import numpy as np
from numba import types

from exactree.bits import Integers, is_set, kernel, lowest_bit, popcount
from exactree.boxes.layout import CATEGORY, COUNTED, CUT, GUARDED, GUARDS, PRESENCE
from exactree.boxes.records import CAPPED, DUMMY, ENDLESS, STORE, UNCAPPED, Store, prefetch

_INT = types.int64
_ASKED = 2**62


@kernel(inline=True)
def _first_slot(store: Store, boundary: int, low: int, high: int) -> Any:
    key = np.uint64((low << 31 | high) ^ boundary << 50)
    mixed = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed >> np.uint64(32)) & (len(store.slots) - 1)


@kernel(inline=True)
def _slot(store: Store, boundary: int, low: int, high: int) -> int:
    """Where this function is listed, or the free slot where it belongs."""
    slot: int = _first_slot(store, boundary, low, high)
    while store.slots[slot]:
        known = store.functions[store.slots[slot]]
        if known.low == low and known.high == high and known.boundary == boundary:
            break
        slot = (slot + 1) & (len(store.slots) - 1)
    return slot


@kernel(inline=True)
def _lacks_room(store: Store, used: int, room: int) -> bool:
    state = store.state[0]
    if used >= room - state.reserve * (room >> 4):
        state.fuel, state.is_full = -1, True
    return bool(state.is_full)


@kernel(inline=True)
def _claim(store: Store, slot: int, boundary: int, low: int, high: int) -> int:
    index: int = store.state[0].used
    if _lacks_room(store, index, len(store.functions)):
        return DUMMY
    store.state[0].used += 1
    store.slots[slot] = index
    new = store.functions[index]
    new.boundary, new.low, new.high, new.sides, new.width = boundary, low, high, 0, 0
    new.size_lower, new.size_upper, new.depth_lower, new.depth_upper = 0, ENDLESS, 1, UNCAPPED
    return index


@kernel(inline=True)
def _count_below(store: Store, function: int, boundary: int) -> int:
    """How many boundaries before this one matter."""
    count = popcount(store.supports[function, boundary >> 6] & ~(-1 << (boundary & 63)))
    for word in range(boundary >> 6):
        count += popcount(store.supports[function, word])
    return count


@kernel(inline=True)
def _matters(store: Store, function: int, boundary: int) -> bool:
    return bool(store.supports[function, boundary >> 6] >> (boundary & 63) & 1)


@kernel(inline=True)
def _saving(store: Store, whole: int, part: int) -> int:
    """The least size that a box's tree sheds when it is cut down to a part of the box."""
    size = 0
    for word in range(store.supports.shape[1]):
        kept, masks = store.supports[part, word], store.masks[word]
        # A guard that still matters may hold on to any of its cuts. The carry clears their bits.
        carried = np.uint64(masks[GUARDED]) + np.uint64((kept & masks[GUARDS]) << 1)
        kept |= masks[GUARDED] & ~np.int64(carried)
        gone = store.supports[whole, word] & ~kept & masks[COUNTED]
        size += popcount(gone) + store.state[0].counts_nodes * popcount(gone & ~masks[GUARDS])
    return size


@kernel(inline=True)
def _learn_from(store: Store, whole: int, part: int) -> None:
    node, child = store.functions[whole], store.functions[part]
    size = min(child.size_lower + _saving(store, whole, part), ENDLESS)
    node.size_lower = max(node.size_lower, size)
    node.depth_lower = max(node.depth_lower, child.depth_lower)


@kernel(inline=True)
def _inherit(store: Store, function: int) -> None:
    """Takes the bounds that a question at the function's first boundary gives."""
    functions, node = store.functions, store.functions[function]
    kind, rest = store.boundaries[node.boundary].kind, np.int64(node.high)
    _learn_from(store, function, np.int64(node.low))
    if kind != CATEGORY:
        _learn_from(store, function, rest)
    size, depth, branches = functions[node.low].size_upper + 0, functions[node.low].depth_upper, 1
    if kind != CUT:
        cuts = store.boundaries[node.boundary + 1]
        branches = 2 if kind == PRESENCE else cuts.last - cuts.first + 2
        for cut in range(cuts.first, cuts.first + branches - 1):
            top = functions[rest]
            child = functions[top.low] if top.boundary <= cuts.last else top
            size, depth = size + child.size_upper, max(depth, child.depth_upper)
            if top.boundary <= (cuts.last if kind == PRESENCE else cut):
                rest = np.int64(top.high)
    size += functions[rest].size_upper + branches + store.state[0].counts_nodes
    node.size_upper = min(node.size_upper, size)
    node.depth_upper = min(node.depth_upper, max(depth, functions[rest].depth_upper) + 1)


@kernel(inline=True)
def _join(store: Store, boundary: int, low: int, high: int) -> Any:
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
        _inherit(store, index)
    return index


@kernel()
def capped(store: Store, function: int, depth: int) -> Any:
    """The subproblem of a function's trees within a depth. Its `low` and `high` are these two."""
    if depth >= _count_below(store, function, len(store.boundaries)):
        return function
    slot = _slot(store, CAPPED, function, depth)
    if store.slots[slot]:
        return store.slots[slot]
    index = _claim(store, slot, CAPPED, function, depth)
    if index != DUMMY:
        for word in range(store.supports.shape[1]):
            store.supports[index, word] = store.supports[function, word]
        _learn_from(store, index, function)
    return index


@kernel()
def load(store: Store, plan: Integers, functions: Integers) -> None:
    """Joins a plan's steps. `functions` starts with the constants, and gets the steps' results."""
    constants = len(functions) - len(plan)
    for step in range(len(plan)):
        low, high = functions[plan[step, 1]], functions[plan[step, 2]]
        functions[constants + step] = _join(store, plan[step, 0], low, high)


@kernel()
def rehash(store: Store, start: int) -> None:
    for index in range(start, store.state[0].used):
        known = store.functions[index]
        key = np.int64(known.boundary), np.int64(known.low), np.int64(known.high)
        store.slots[_slot(store, *key)] = index


@kernel(inline=True)
def _sides(store: Store, function: int, boundary: int) -> tuple[int, int]:
    """The parts of a divided function below and above a boundary, which need not matter."""
    feature, start = store.boundaries[boundary], store.functions[function].sides
    at = _count_below(store, function, boundary)
    past = at + _matters(store, function, boundary)
    below = above = function
    if at < _count_below(store, function, feature.last + 1):
        below = store.sides[start + 2 * at]
    if past > _count_below(store, function, feature.first + 0):
        above = store.sides[start + 2 * past - 1]
    return below, above


@kernel(types.void(STORE, _INT))
def _divide(store: Store, function: int) -> None:
    """Works out a function's sides from those of its `low` and `high`."""
    node, state, sides = store.functions[function], store.state[0], store.sides
    top, low, high = np.int64(node.boundary), int(node.low + 0), int(node.high + 0)
    for part in (low, high):
        if not store.functions[part].sides and not is_set(store.stop):
            _divide(store, part)
    start = end = state.sides_used
    if is_set(store.stop) or _lacks_room(store, end + 4 * len(store.boundaries), len(sides)):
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
        prefetch(store.slots, _first_slot(store, top, sides[at + spare] + 0, sides[at] + 0))
    for at in range(start + 2, end):
        slot = _first_slot(store, top, sides[at + spare] + 0, sides[at] + 0)
        prefetch(store.functions, store.slots[slot] or sides[at + spare])
        prefetch(store.functions, sides[at])
    for at in range(start + 2, end):
        if sides[at + spare]:
            sides[at] = _join(store, top, sides[at + spare] + 0, sides[at] + 0)
    if not state.is_full:
        node.sides, state.sides_used = start, end


@kernel(inline=True)
def _split(store: Store, function: int, boundary: int) -> tuple[int, int]:
    if not store.functions[function].sides:
        _divide(store, function)
    return _sides(store, function, boundary) if store.functions[function].sides else (DUMMY, DUMMY)


@kernel(inline=True)
def _is_halted(store: Store) -> bool:
    return bool(store.state[0].fuel < 0 or is_set(store.stop))


@kernel(_INT(STORE, _INT, _INT))
def _list_questions(store: Store, subproblem: int, base: int) -> int:
    """Pushes the questions worth asking, with their branches, and returns the stack's new top.

    A cut that does not matter is no better than the nearest one that does.
    """
    node, boundaries, branches = store.functions[subproblem], store.boundaries, store.branches
    function = node.low + 0 if node.boundary == CAPPED else subproblem
    top, end = base, store.questions[base - 1].end
    store.state[0].fuel -= 1
    # There are more branches than questions, and as much room for each.
    if _lacks_room(store, end + 3 * len(boundaries), len(branches)):
        return top
    guard = np.int64(-1)
    for word in range(store.supports.shape[1]):
        bits = store.supports[function, word]
        while bits:
            boundary = 64 * word + lowest_bit(bits)
            bits ^= 1 << (boundary & 63)
            start, first = end, boundary
            if boundaries[boundary].kind != CUT:
                guard, past = boundary, boundaries[boundary + 1].last + 1
                cuts = _count_below(store, function, past) - _count_below(
                    store, function, guard + 1
                )
                if cuts and boundaries[guard].kind == PRESENCE:
                    continue
                boundary = past - 1
                first = guard + 1 if boundaries[guard].kind == CATEGORY else boundary
            elif (
                0 <= guard == boundaries[boundary].first - 1 and boundaries[guard].kind == CATEGORY
            ):
                continue
            rest = function
            if 0 <= guard == boundaries[boundary].first - 1:
                branches[end], rest = _split(store, rest, guard)
                end += 1
            for cut in range(first, boundary + 1):
                branches[end], rest = _split(store, rest, cut)
                end += 1
            branches[end], end = rest, end + 1
            for at in range(start, end):
                prefetch(store.functions, branches[at])
            question = store.questions[top]
            question.boundary, question.start, question.end = boundary, start, end
            top += 1
    if node.boundary == CAPPED:
        for at in range(store.questions[base - 1].end, end):
            branches[at] = capped(store, branches[at], node.high - 1)
    return top


@kernel(inline=True)
def _upper_bounds(store: Store, question: Any) -> tuple[int, int]:
    """The size and the depth of the best known tree that starts with a question."""
    size, depth = question.end - question.start - 1 + store.state[0].counts_nodes, 0
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        size, depth = size + child.size_upper, max(depth, child.depth_upper)
    return size, depth + 1


@kernel(inline=True)
def _consider(store: Store, function: int, question: Any) -> int:
    """Takes the bounds that a question gives, and returns its size's upper bound."""
    node = store.functions[function]
    for at in range(question.start, question.end):
        # A branch's tighter cap on depth says nothing about the other questions.
        child = store.functions[store.branches[at]]
        _learn_from(
            store, function, child.low + 0 if child.boundary == CAPPED else store.branches[at]
        )
    size, depth = _upper_bounds(store, question)
    node.size_upper, node.depth_upper = min(node.size_upper, size), min(node.depth_upper, depth)
    return size


@kernel(inline=True)
def _imbalance(store: Store, question: Any) -> int:
    """Ranks a question for depth: a branch weighs its size times its support."""
    weight = 0
    for at in range(question.start, question.end):
        part = store.branches[at]
        weight += store.functions[part].size_upper * _count_below(
            store, part, len(store.boundaries)
        )
    return weight


@kernel(inline=True)
def _next_question(store: Store, base: int, top: int) -> Any:
    """The question of least rank, which then goes to the back."""
    best = store.questions[base]
    for at in range(base + 1, top):
        if store.questions[at].rank < best.rank:
            best = store.questions[at]
    best.rank = _ASKED
    return best


@kernel(types.void(STORE, _INT, _INT, _INT))
def fit_depth(store: Store, function: int, depth: int, base: int) -> None:
    """Narrows a function's bounds until they say whether `depth` questions are enough."""
    functions, node = store.functions, store.functions[function]
    # These two parts cost nothing to find, and often settle the matter before any division.
    for part in (node.high + 0, node.low + 0):
        if not node.depth_lower <= depth < node.depth_upper or _is_halted(store):
            return
        if part == node.low or store.boundaries[node.boundary].kind != CATEGORY:
            if functions[part].depth_lower <= depth < functions[part].depth_upper:
                fit_depth(store, part, depth, base)
            _inherit(store, function)
    if not node.depth_lower <= depth < node.depth_upper:
        return
    top = _list_questions(store, function, base)
    if _is_halted(store):
        return
    for at in range(base, top):
        _consider(store, function, store.questions[at])
        store.questions[at].rank = _imbalance(store, store.questions[at])
    for _ in range(base, top):
        question = _next_question(store, base, top)
        while node.depth_lower <= depth < node.depth_upper:
            hardest, hardness = np.int64(0), -1
            for at in range(question.start, question.end):
                child = functions[store.branches[at]]
                if (
                    child.depth_upper >= depth
                    and child.depth_lower * 2**32 + child.size_upper > hardness
                ):
                    hardest, hardness = (
                        store.branches[at],
                        child.depth_lower * 2**32 + child.size_upper,
                    )
            if not hardest:
                _consider(store, function, question)
                return
            if functions[hardest].depth_lower >= depth:
                _learn_from(store, function, hardest)
                break
            fit_depth(store, hardest, depth - 1, top)
            if _is_halted(store):
                return
        if not node.depth_lower <= depth < node.depth_upper:
            return
    node.depth_lower = depth + 1


@kernel(types.void(STORE, _INT, _INT, _INT))
def shrink(store: Store, subproblem: int, budget: int, base: int) -> None:
    """Narrows a subproblem's bounds until they meet, or rule out a size within `budget`."""
    functions, node = store.functions, store.functions[subproblem]
    plain = functions[node.low] if node.boundary == CAPPED else node
    if node.boundary == CAPPED:
        fit_depth(store, node.low + 0, node.high + 0, base)
        if plain.depth_lower > node.high:
            node.size_lower = ENDLESS
    for side in (plain.high + 0, plain.low + 0):
        target = min(budget, node.size_upper - 1)
        if node.size_lower > target or _is_halted(store):
            return
        if side == plain.low or store.boundaries[plain.boundary].kind != CATEGORY:
            part = capped(store, side, node.high + 0) if node.boundary == CAPPED else side
            if functions[part].size_lower < functions[part].size_upper:
                shrink(store, part, target - _saving(store, subproblem, side), base)
            if node.boundary != CAPPED:
                _inherit(store, subproblem)
            elif not store.state[0].is_full:
                _learn_from(store, subproblem, part)
    if node.size_lower > min(budget, node.size_upper - 1):
        return
    top = _list_questions(store, subproblem, base)
    if _is_halted(store):
        return
    for at in range(base, top):
        store.questions[at].rank = _consider(store, subproblem, store.questions[at])
    least = ENDLESS
    for _ in range(base, top):
        question = _next_question(store, base, top)
        while True:
            target = min(budget, node.size_upper - 1)
            if node.size_lower > target or _is_halted(store):
                return
            lower, easiest = (
                question.end - question.start - 1 + store.state[0].counts_nodes,
                np.int64(0),
            )
            for at in range(question.start, question.end):
                child = functions[store.branches[at]]
                lower += child.size_lower
                is_easier = not easiest or child.size_upper < functions[easiest].size_upper
                if child.size_lower < child.size_upper and is_easier:
                    easiest = store.branches[at]
            if lower > target:
                break
            if easiest:
                shrink(store, easiest, target - lower + functions[easiest].size_lower, top)
            _consider(store, subproblem, question)
        least = min(least, lower)
    node.size_lower = max(node.size_lower, least)


@kernel(types.void(STORE, _INT, _INT, types.boolean, _INT))
def polish(store: Store, function: int, width: int, for_depth: bool, base: int) -> None:
    """Lowers the upper bounds by trying only the `width` likeliest questions in each box."""
    node = store.functions[function]
    if node.width >= width or node.depth_upper <= 2 >= node.size_upper:
        return
    top = _list_questions(store, function, base)
    if _is_halted(store):
        return
    for at in range(base, top):
        size = _consider(store, function, store.questions[at])
        store.questions[at].rank = _imbalance(store, store.questions[at]) if for_depth else size
    for _ in range(min(width, top - base)):
        question = _next_question(store, base, top)
        for at in range(question.start, question.end):
            polish(store, store.branches[at], width, for_depth, top)
        _consider(store, function, question)
        if _is_halted(store):
            return
    node.width = width


@kernel()
def choose(store: Store, subproblems: Integers, depth: int) -> None:
    """Stacks, from 1 up, each subproblem's question of least size among those within a depth."""
    questions, branches = store.questions, store.branches
    for base in range(1, len(subproblems) + 1):
        top = _list_questions(store, subproblems[base - 1], base)
        if _is_halted(store):
            return
        for at in range(base, top):
            size, deepest = _upper_bounds(store, questions[at])
            questions[at].rank = size if depth >= UNCAPPED or deepest <= depth else _ASKED - 1
        best, start = _next_question(store, base, top), questions[base - 1].end
        end = start + best.end - best.start
        for at in range(start, end):
            branches[at] = branches[best.start + at - start]
        chosen = questions[base]
        chosen.boundary, chosen.start, chosen.end = best.boundary, start, end
