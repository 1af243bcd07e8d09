"""Kernels that narrow a subproblem's bounds. `base` is the free top of the stack of questions."""

from typing import Any

from numba import int64, types

from exactree.engines.diagram.order import CATEGORY
from exactree.engines.diagram.questions import (
    is_halted,
    list_questions,
    next_question,
    price,
    upper_bounds,
)
from exactree.engines.diagram.store import CAPPED, ENDLESS, STORE, Store, wide
from exactree.engines.diagram.subproblems import capped, inherit, learn_from, saving, support_size
from exactree.runtime.kernels import helper, kernel


@helper(inline=True)
def _consider(store: Store, function: int, question: Any) -> int:
    """Takes the bounds that a question gives, and returns its size's upper bound."""
    node = store.functions[function]
    for at in range(question.start, question.end):
        # A branch's tighter cap on depth says nothing about the other questions.
        part = store.branches[at]
        child = store.functions[part]
        learn_from(store, function, wide(child.low) if child.boundary == CAPPED else part)
    size, depth = upper_bounds(store, question)
    node.size_upper, node.depth_upper = min(node.size_upper, size), min(node.depth_upper, depth)
    return size


@helper(inline=True)
def _imbalance(store: Store, question: Any) -> int:
    """Ranks a question for depth: a branch weighs its size times its support."""
    weight = 0
    for at in range(question.start, question.end):
        part = store.branches[at]
        weight += store.functions[part].size_upper * support_size(store, part)
    return weight


@helper(inline=True)
def _hardest_branch(store: Store, question: Any, depth: int) -> int:
    """The branch likeliest to need `depth` questions, or 0 if all are known to need fewer."""
    hardest, most = 0, -1
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        hardness = child.depth_lower * 2**32 + child.size_upper
        if child.depth_upper >= depth and hardness > most:
            hardest, most = store.branches[at], hardness
    return hardest


@helper(inline=True)
def _easiest_branch(store: Store, question: Any) -> tuple[int, int]:
    """A question's lower bound on size, and its smallest unsolved branch or 0."""
    lower, easiest, least = price(store, question), 0, ENDLESS
    for at in range(question.start, question.end):
        child = store.functions[store.branches[at]]
        lower += child.size_lower
        if child.size_lower < child.size_upper <= least:
            easiest, least = store.branches[at], child.size_upper
    return lower, easiest


@kernel(types.void(STORE, int64, int64, int64))
def fit_depth(store: Store, function: int, depth: int, base: int) -> None:
    """Narrows a function's bounds until they say whether `depth` questions are enough."""
    functions, node = store.functions, store.functions[function]
    # A tree within the depth has at most 2 ** bits leaves, and fewer than twice as many nodes.
    bits = depth * store.state[0].reply_bits + store.state[0].counts_nodes
    if 0 <= bits < 31 and node.size_lower >= 1 << bits:
        node.depth_lower = max(node.depth_lower, depth + 1)
    # These two parts cost nothing to find, and often settle the matter before any division.
    for part in (wide(node.high), wide(node.low)):
        if not node.depth_lower <= depth < node.depth_upper or is_halted(store):
            return
        if part == node.low or store.boundaries[node.boundary].kind != CATEGORY:
            if functions[part].depth_lower <= depth < functions[part].depth_upper:
                fit_depth(store, part, depth, base)
            inherit(store, function)
    if not node.depth_lower <= depth < node.depth_upper:
        return
    top = list_questions(store, function, base)
    if is_halted(store):
        return
    for at in range(base, top):
        _consider(store, function, store.questions[at])
        store.questions[at].rank = _imbalance(store, store.questions[at])
    for _ in range(base, top):
        question = next_question(store, base, top)
        while node.depth_lower <= depth < node.depth_upper:
            hardest = _hardest_branch(store, question, depth)
            if not hardest:
                _consider(store, function, question)
                return
            if functions[hardest].depth_lower >= depth:
                learn_from(store, function, hardest)
                break
            fit_depth(store, hardest, depth - 1, top)
            if is_halted(store):
                return
        if not node.depth_lower <= depth < node.depth_upper:
            return
    node.depth_lower = depth + 1


@kernel(types.void(STORE, int64, int64, int64))
def shrink(store: Store, subproblem: int, budget: int, base: int) -> None:
    """Narrows a subproblem's bounds until they meet, or rule out a size within `budget`."""
    functions, node = store.functions, store.functions[subproblem]
    plain = functions[node.low] if node.boundary == CAPPED else node
    if node.boundary == CAPPED:
        fit_depth(store, wide(node.low), wide(node.high), base)
        if plain.depth_lower > node.high:
            node.size_lower = ENDLESS
    for side in (wide(plain.high), wide(plain.low)):
        target = min(budget, node.size_upper - 1)
        if node.size_lower > target or is_halted(store):
            return
        if side == plain.low or store.boundaries[plain.boundary].kind != CATEGORY:
            part = capped(store, side, wide(node.high)) if node.boundary == CAPPED else side
            if functions[part].size_lower < functions[part].size_upper:
                shrink(store, part, target - saving(store, subproblem, side), base)
            if node.boundary != CAPPED:
                inherit(store, subproblem)
            elif not store.state[0].is_full:
                learn_from(store, subproblem, part)
    if node.size_lower > min(budget, node.size_upper - 1):
        return
    top = list_questions(store, subproblem, base)
    if is_halted(store):
        return
    for at in range(base, top):
        store.questions[at].rank = _consider(store, subproblem, store.questions[at])
    least = ENDLESS
    for _ in range(base, top):
        question = next_question(store, base, top)
        while True:
            target = min(budget, node.size_upper - 1)
            if node.size_lower > target or is_halted(store):
                return
            lower, easiest = _easiest_branch(store, question)
            if lower > target:
                break
            if easiest:
                shrink(store, easiest, target - lower + functions[easiest].size_lower, top)
            _consider(store, subproblem, question)
        least = min(least, lower)
    node.size_lower = max(node.size_lower, least)


@kernel(types.void(STORE, int64, int64, types.boolean, int64))
def polish(store: Store, function: int, width: int, for_depth: bool, base: int) -> None:
    """Lowers the upper bounds by trying only the `width` likeliest questions in each box."""
    node = store.functions[function]
    if node.width >= width or node.depth_upper <= 1:
        return
    top = list_questions(store, function, base)
    if is_halted(store):
        return
    for at in range(base, top):
        size = _consider(store, function, store.questions[at])
        store.questions[at].rank = _imbalance(store, store.questions[at]) if for_depth else size
    for _ in range(min(width, top - base)):
        question = next_question(store, base, top)
        for at in range(question.start, question.end):
            polish(store, store.branches[at], width, for_depth, top)
        _consider(store, function, question)
        if is_halted(store):
            return
    node.width = width
