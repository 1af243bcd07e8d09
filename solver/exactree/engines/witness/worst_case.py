"""Does a tree fit a budget on every path? With steps of 1 the budget is a depth.

A node fits if its rows share an answer, or if some question's branches all fit what its step leaves
of the budget. A branch that does not fit returns a witness, and that refutes every question which
leaves the witness whole and has no shorter step. When no question is left, the union of these
witnesses needs more than the budget.
"""

import numpy as np
from numba import boolean, int64

from exactree.engines.witness.nodes import (
    add_to_witness,
    affordable,
    budget_at,
    clear_witness,
    common_answer,
    descend,
    hold_all_rows,
    is_halted,
    must_stop,
    one_question,
    questions_to_try,
    rank_questions,
    release_question,
    take_question,
    write_node,
)
from exactree.engines.witness.nogoods import (
    filled,
    find_inside,
    pool_witness,
    recall,
    remember,
    share_witness,
    tier_of,
)
from exactree.engines.witness.proof_log import cite, conclude
from exactree.engines.witness.state import (
    ABORTED,
    AT,
    BY_CONFLICTS,
    BY_REASONS,
    EFFORT,
    IMPOSSIBLE,
    LEAF,
    NONE,
    At,
    SearchState,
)
from exactree.runtime.bitsets import copy, first_in_both, lowest_bit, popcount, without_lowest
from exactree.runtime.kernels import helper, kernel
from exactree.runtime.pointers import Vector, pointer_to


@helper()
def _strike(at: At, level: int, slack: int, anchor: int, held: Vector) -> None:
    """Closes the questions that leave a witness whole and whose step is more than `slack`.

    The witness needs the budget less the slack. One branch of such a question has all its rows,
    and less than that to spend.
    """
    candidates, prices = at[0].frames.open[level], at[0].prices
    spared = prices.within[affordable(prices, slack)]
    for word in range(len(candidates)):
        candidates[word] &= spared[word] | ~held[word]
    add_to_witness(at, level, anchor, held)


@helper()
def _strike_from_pool(at: At, level: int, budget: int) -> None:
    """Applies the known witnesses inside a node, each time the one that strikes most."""
    frames, pool, prices, slots = at[0].frames, at[0].pool, at[0].prices, at[0].tally.slots
    inside, candidates = frames.inside[level], frames.open[level]
    # A witness with a lower bound than this fits even after the longest step.
    weakest = budget + 1 - prices.distinct_steps[len(prices.distinct_steps) - 1]
    count = 0
    for tier in range(tier_of(pool.scale, weakest), frames.inside_tiers[level]):
        start, end = filled(pool, tier)
        for word in range(start, end):
            left = inside[np.uint64(word)]
            while left and count < len(slots):
                slot = 64 * word + lowest_bit(left)
                slots[np.uint64(count)] = slot
                count += pool.bounds[np.uint64(slot)] >= weakest
                left = without_lowest(left)
    while count:
        best, most, kept = NONE, 0, 0
        for position in range(count):
            slot, struck, word = slots[position], 0, 0
            held = pool.held[np.uint64(slot)]
            while word < len(candidates):
                struck += popcount(candidates[np.uint64(word)] & held[np.uint64(word)])
                word += 1
            slots[np.uint64(kept)] = slot
            if struck > most:
                best, most = kept, struck
            kept += struck > 0
        if best == NONE:
            return
        slot, count = slots[best], kept - 1
        slots[best] = slots[count]
        _strike(at, level, budget - pool.bounds[slot], pool.anchors[slot], pool.held[slot])
        if at[0].log.is_on:
            cite(at, level, pool.reasons[slot])


@helper(inline=True)
def _harder_first(at: At, level: int, question: int, position: int) -> int:
    """The literal to try in this position: the hardest branch, and then the others in turn."""
    space, hardness = at[0].space, at[0].frames.hardness[level]
    starts, hardest = space.literal_starts, 0
    for branch in range(1, space.arity[question]):
        if hardness[starts[branch] + question] > hardness[starts[hardest] + question]:
            hardest = branch
    branch = hardest if position == 0 else position - (position <= hardest)
    return int(starts[branch] + question)


@helper(int64(AT, int64, int64))
def fits(at: At, level: int, budget: int) -> int:
    """LEAF or the first question of a tree within the budget; otherwise NONE with a witness."""
    space, frames, prices = at[0].space, at[0].frames, at[0].prices
    cheapest = prices.distinct_steps[0]
    if budget < 2 * cheapest:
        found = one_question(at, level, budget)
        if found == NONE:
            # No single question will do, and the budget does not pay for two.
            conclude(at, level, int64(BY_CONFLICTS), int64(IMPOSSIBLE), budget)
            pool_witness(at, level, budget + 1, budget)
        return found
    if must_stop(at, level):
        return ABORTED
    if common_answer(at, level) != NONE:
        return LEAF
    is_cached = budget >= 3 * cheapest
    if is_cached:
        lower, upper = recall(at, level, int64(0))
        if upper <= budget:
            return int(frames.chosen[level])
        if lower > budget:
            # These rows failed with at least this budget, and `recall` has restored the witness.
            pool_witness(at, level, budget + 1, budget)
            return NONE
    candidates = frames.open[level]
    copy(prices.within[affordable(prices, budget)], candidates)
    clear_witness(at, level)
    find_inside(at, level, budget)
    _strike_from_pool(at, level, budget)
    if first_in_both(candidates, candidates) != NONE:
        rank_questions(at, level, boolean(True))
    is_large = budget >= 4 * cheapest
    tries = questions_to_try(at, level) if is_large else IMPOSSIBLE
    while tries:
        if is_halted(at):
            return ABORTED
        question = take_question(at, level, is_large)
        if question == NONE:
            break
        step, found = prices.steps[question], LEAF
        for position in range(space.arity[question]):
            if descend(at, level, question, _harder_first(at, level, question, position)):
                found = fits(at, level + 1, budget - step)
                if found in (NONE, ABORTED):
                    break
        release_question(at, level, question)
        if found == ABORTED:
            return ABORTED
        if found != NONE:
            if is_cached:
                frames.chosen[level] = question
                remember(at, level, int64(0), int64(0), budget)
            return question
        # The branch's witness needs more than `budget - step`.
        _strike(at, level, step - 1, frames.anchors[level + 1], frames.held[level + 1])
        cite(at, level, frames.reasons[level + 1])
        if is_large and at[0].shared.threads > 1:
            _strike_from_pool(at, level, budget)
        tries -= 1
    if not tries:
        # A narrowed search gives up. That is no proof, and stays in that search's own memory.
        hold_all_rows(at, level)
    elif frames.anchors[level] == NONE:
        # The rows share no answer, and no question within the budget splits them.
        hold_all_rows(at, level)
    # Otherwise each question was struck by a part of the witness, which so needs more.
    conclude(at, level, int64(BY_REASONS), int64(IMPOSSIBLE), budget)
    if is_cached:
        share_witness(at, level, budget + 1, budget)
        remember(at, level, int64(0), budget + 1, int64(IMPOSSIBLE))
    else:
        pool_witness(at, level, budget + 1, budget)
    return NONE


@kernel()
def attempt(search: SearchState, target: int, budget: int) -> int:
    """Plans a tree within the budget and returns 0. Otherwise returns `target`, or ABORTED."""
    at, level = pointer_to(search), int64(0)
    while level != NONE:
        question = fits(at, level, budget_at(at, level, budget))
        if question == NONE and level == 0:
            return target
        # Below the root a tree is known to exist, and only a narrowed search can miss it.
        if question in (NONE, ABORTED):
            return ABORTED
        search.control[EFFORT] = IMPOSSIBLE
        level = write_node(at, level, question)
    return 0
