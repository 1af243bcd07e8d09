"""Kernels that list a box's questions, and narrow its bounds by searching their branches.

`base` is the free top of the stack of questions.
"""

from typing import Any

from numba import int64, types

from exactree.engines.diagram.layout import CATEGORY, CUT, PRESENCE
from exactree.engines.diagram.subproblems import (
    CAPPED,
    DIAGRAM_STORE,
    DUMMY,
    ENDLESS,
    UNCAPPED,
    DiagramStore,
    capped,
    count_below,
    first_slot,
    inherit,
    join,
    lacks_room,
    learn_from,
    matters,
    saving,
    support_size,
    wide,
)
from exactree.runtime.bitsets import lowest_bit
from exactree.runtime.kernels import Integers, helper, is_set, kernel, prefetch

NO_GUARD = -1
_ASKED = 2**62


@helper(inline=True)
def _sides(store: DiagramStore, function: int, boundary: int) -> tuple[int, int]:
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


@helper(types.void(DIAGRAM_STORE, int64))
def _divide(store: DiagramStore, function: int) -> None:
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
def _split(store: DiagramStore, function: int, boundary: int) -> tuple[int, int]:
    if not store.functions[function].sides:
        _divide(store, function)
    return _sides(store, function, boundary) if store.functions[function].sides else (DUMMY, DUMMY)


@helper(inline=True)
def _push(store: DiagramStore, top: int, function: int, guard: int, first: int, last: int) -> None:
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
def _has_stack_room(store: DiagramStore, base: int) -> bool:
    """There are more branches than questions, and as much room for each."""
    needed = store.questions[base - 1].end + 3 * len(store.boundaries)
    return not lacks_room(store, needed, len(store.branches))


@helper(inline=True)
def _is_halted(store: DiagramStore) -> bool:
    return bool(store.state[0].effort < 0 or is_set(store.stop))


@helper(int64(DIAGRAM_STORE, int64, int64))
def _list_questions(store: DiagramStore, subproblem: int, base: int) -> int:
    """Stacks the questions worth asking, with their branches, and returns the stack's new top.

    A cut that does not matter is no better than the nearest one that does.
    """
    node, boundaries, top = store.functions[subproblem], store.boundaries, base
    function = wide(node.low) if node.boundary == CAPPED else subproblem
    store.state[0].effort -= 1
    if not _has_stack_room(store, base):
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
def _own_size(store: DiagramStore, question: Any) -> int:
    """The size that a question adds by itself."""
    return wide(question.end - question.start - 1 + store.state[0].counts_nodes)


@helper(inline=True)
def _upper_bounds(store: DiagramStore, question: Any) -> tuple[int, int]:
    """The size and the depth of the best known tree that starts with a question."""
    size, depth = _own_size(store, question), 0
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        size, depth = size + child.size_upper, max(depth, child.depth_upper)
    return size, depth + 1


@helper(inline=True)
def _next_question(store: DiagramStore, base: int, top: int) -> Any:
    """The question of least rank, which then goes to the back."""
    best = store.questions[base]
    for at in range(base + 1, top):
        if store.questions[at].rank < best.rank:
            best = store.questions[at]
    best.rank = _ASKED
    return best


@kernel()
def choose(store: DiagramStore, subproblems: Integers, depth: int) -> None:
    """Stacks, from 1 up, each subproblem's question of least size among those within a depth."""
    questions, branches = store.questions, store.branches
    for base in range(1, len(subproblems) + 1):
        node, chosen = store.functions[subproblems[base - 1]], questions[base]
        start = questions[base - 1].end
        is_fresh = not node.sides and node.boundary != CAPPED
        if (
            is_fresh
            and store.boundaries[node.boundary].kind == CUT
            and _has_stack_room(store, base)
        ):
            # Its bounds come from its first boundary alone.
            branches[start], branches[start + 1] = node.low, node.high
            chosen.boundary, chosen.start, chosen.end = node.boundary, start, start + 2
            continue
        top = _list_questions(store, subproblems[base - 1], base)
        if _is_halted(store):
            return
        for at in range(base, top):
            size, deepest = _upper_bounds(store, questions[at])
            questions[at].rank = size if depth >= UNCAPPED or deepest <= depth else _ASKED - 1
        best = _next_question(store, base, top)
        end = start + best.end - best.start
        for at in range(start, end):
            branches[at] = branches[best.start + at - start]
        chosen.boundary, chosen.start, chosen.end = best.boundary, start, end


@helper(inline=True)
def _consider(store: DiagramStore, function: int, question: Any) -> int:
    """Takes the bounds that a question gives, and returns its size's upper bound."""
    node = store.functions[function]
    for at in range(question.start, question.end):
        # A branch's tighter cap on depth says nothing about the other questions.
        part = store.branches[at]
        child = store.functions[part]
        learn_from(store, function, wide(child.low) if child.boundary == CAPPED else part)
    size, depth = _upper_bounds(store, question)
    node.size_upper, node.depth_upper = min(node.size_upper, size), min(node.depth_upper, depth)
    return size


@helper(inline=True)
def _spread_bounds(store: DiagramStore, asked: Any, base: int, top: int) -> None:
    """Hands the lower bounds of a cut's two sides to the wider sides of its number's other cuts."""
    cuts, branches = store.boundaries[asked.boundary], store.branches
    for at in range(base, top):
        other = store.questions[at]
        if cuts.first <= other.boundary <= cuts.last:
            side = -1 if other.boundary < asked.boundary else -2
            learn_from(store, branches[other.end + side], branches[asked.end + side])


@helper(inline=True)
def _weight(store: DiagramStore, function: int) -> int:
    """A guess at which of two functions needs more depth."""
    return wide(store.functions[function].size_upper) * support_size(store, function)


@kernel()
def heaviest_part(store: DiagramStore, function: int) -> int:
    """The branch, of any question, that is likeliest to need as much depth as the whole."""
    top = _list_questions(store, function, int64(1))
    heaviest = wide(DUMMY)
    for part in store.branches[: store.questions[top - 1].end]:
        if _weight(store, part) >= _weight(store, heaviest):
            heaviest = part
    return heaviest


@helper(inline=True)
def _imbalance(store: DiagramStore, question: Any) -> int:
    """Ranks a question for depth: by its heaviest branch."""
    weight = 0
    for at in range(question.start, question.end):
        weight = max(weight, _weight(store, store.branches[at]))
    return weight


@helper(inline=True)
def _hardest_branch(store: DiagramStore, question: Any, depth: int) -> int:
    """The branch likeliest to need `depth` questions, or 0 if all are known to need fewer."""
    hardest, most = 0, -1
    for at in range(question.start, question.end):
        part = store.branches[at]
        if store.functions[part].depth_lower >= depth:
            return wide(part)
        if store.functions[part].depth_upper >= depth and _weight(store, part) > most:
            hardest, most = part, _weight(store, part)
    return hardest


@helper(inline=True)
def _easiest_branch(store: DiagramStore, question: Any) -> tuple[int, int]:
    """A question's lower bound on size, and its smallest unsolved branch or 0."""
    lower, easiest, least = _own_size(store, question), 0, ENDLESS
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        lower += child.size_lower
        if child.size_lower < child.size_upper <= least:
            easiest, least = store.branches[at], child.size_upper
    return lower, easiest


@kernel(types.void(DIAGRAM_STORE, int64, int64, int64))
def fit_depth(store: DiagramStore, function: int, depth: int, base: int) -> None:
    """Narrows a function's bounds until they say whether `depth` questions are enough."""
    functions, node = store.functions, store.functions[function]
    # A tree within the depth has at most 2 ** bits leaves, and fewer than twice as many nodes.
    bits = depth * store.state[0].reply_bits + store.state[0].counts_nodes
    if 0 <= bits < 31 and node.size_lower >= 1 << bits:
        node.depth_lower = max(node.depth_lower, depth + 1)
    # These two parts cost nothing to find, and often settle the matter before any division.
    for part in (wide(node.high), wide(node.low)):
        if not node.depth_lower <= depth < node.depth_upper or _is_halted(store):
            return
        if part == node.low or store.boundaries[node.boundary].kind != CATEGORY:
            if functions[part].depth_lower <= depth < functions[part].depth_upper:
                fit_depth(store, part, depth, base)
            inherit(store, function)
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
            hardest = _hardest_branch(store, question, depth)
            if not hardest:
                _consider(store, function, question)
                return
            if functions[hardest].depth_lower >= depth:
                learn_from(store, function, hardest)
                _spread_bounds(store, question, base, top)
                break
            fit_depth(store, hardest, depth - 1, top)
            if _is_halted(store):
                return
        if not node.depth_lower <= depth < node.depth_upper:
            return
    # Every question has a branch that needs the whole depth by itself.
    node.depth_lower = depth + 1


@kernel(types.void(DIAGRAM_STORE, int64, int64, int64))
def fit_size(store: DiagramStore, subproblem: int, budget: int, base: int) -> None:
    """Narrows a subproblem's bounds until they meet, or rule out a size within `budget`."""
    functions, node = store.functions, store.functions[subproblem]
    plain = functions[node.low] if node.boundary == CAPPED else node
    if node.boundary == CAPPED:
        fit_depth(store, wide(node.low), wide(node.high), base)
        if plain.depth_lower > node.high:
            node.size_lower = ENDLESS  # No tree is within the cap.
    for side in (wide(plain.high), wide(plain.low)):
        target = min(budget, node.size_upper - 1)
        if node.size_lower > target or _is_halted(store):
            return
        if side == plain.low or store.boundaries[plain.boundary].kind != CATEGORY:
            part = capped(store, side, wide(node.high)) if node.boundary == CAPPED else side
            if functions[part].size_lower < functions[part].size_upper:
                fit_size(store, part, target - saving(store, subproblem, side), base)
            if node.boundary != CAPPED:
                inherit(store, subproblem)
            elif not store.state[0].is_full:
                learn_from(store, subproblem, part)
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
            lower, easiest = _easiest_branch(store, question)
            if lower > target:
                break  # Its branches' bounds add up to too much.
            if easiest:
                fit_size(store, easiest, target - lower + functions[easiest].size_lower, top)
            _consider(store, subproblem, question)
        least = min(least, lower)
        _spread_bounds(store, question, base, top)
    # A tree starts with one of these questions, and none of them can cost less than `least`.
    node.size_lower = max(node.size_lower, least)


@kernel(types.void(DIAGRAM_STORE, int64, int64, types.boolean, int64))
def beam_search(store: DiagramStore, function: int, width: int, for_depth: bool, base: int) -> None:
    """Lowers the upper bounds by trying only the `width` likeliest questions in each box."""
    node = store.functions[function]
    if node.width >= width or node.depth_upper <= 1:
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
            beam_search(store, store.branches[at], width, for_depth, top)
        _consider(store, function, question)
        if _is_halted(store):
            return
    node.width = width
