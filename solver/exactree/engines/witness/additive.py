"""The least cost of a tree, where the costs of a question's branches add up.

A question costs its own price and the least costs of its branches. Each branch is bounded by a
witness, and the bounds are raised until they are exact or their sum is too high. The least such sum
over the questions that split the union of these witnesses is then a bound for that union.

Where rows have weights, fewer rows would cost less, so each node is its own witness.
"""

import numpy as np
from numba import boolean, int64

from exactree.engines.witness.nodes import (
    RIVALS,
    add_to_witness,
    affordable,
    budget_at,
    clear_witness,
    common_answer,
    conflict,
    descend,
    hold_all_rows,
    is_halted,
    literal_of,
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
from exactree.engines.witness.proof_log import cite, cite_conflict, conclude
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
from exactree.runtime.bitsets import copy, first_in_both, lowest_bit, without_lowest
from exactree.runtime.kernels import helper, kernel
from exactree.runtime.pointers import Matrix, Vector, pointer_to

# A pending branch's columns. The questions that its witness holds follow them.
BOUND, IS_EXACT, WITNESS, REASON, HELD = range(5)


@helper(inline=True)
def _floor(at: At, literal: int) -> int:
    """What the tally proves of a branch: each label needs a leaf, and each row a question."""
    prices, tally = at[0].prices, at[0].tally
    # Where rows with different labels may share an answer, only one leaf is certain.
    labels = tally.labels[literal] if at[0].space.strict else min(1, tally.labels[literal])
    if labels < 2:
        return int(labels * prices.leaf)
    # Past its first question, a row of each label goes at least as deep as in a balanced tree.
    deeper = prices.least_weight * (prices.least_depths[labels] - labels)
    return int(prices.least_sizes[labels] + prices.least_rate * (tally.weights[literal] + deeper))


@helper()
def _best_inside(at: At, level: int, literal: int, budget: int, known: int) -> int:
    """The pool's slot from the highest tier that says more than `known` of a branch, or NONE."""
    frames, pool = at[0].frames, at[0].pool
    for tier in range(frames.inside_tiers[level] - 1, tier_of(pool.scale, known + 1) - 1, -1):
        start, end = filled(pool, tier)
        here, there, any_inside = (
            frames.inside[level, start:end],
            pool.by_literal[literal, start:end],
            0,
        )
        for word in range(len(here)):
            any_inside |= here[word] & there[word]
        word = 0
        while any_inside and word < len(here):
            left = here[word] & there[word]
            while left:
                slot = 64 * (start + word) + lowest_bit(left)
                # What a witness needs under one budget it needs under any smaller one.
                if pool.bounds[slot] > known and pool.budgets[slot] >= budget:
                    return slot
                left = without_lowest(left)
            word += 1
    return NONE


@helper(inline=True)
def _note(branch: Vector, bound: int, anchor: int, held: Vector) -> None:
    branch[BOUND], branch[WITNESS] = bound, anchor
    copy(held, branch[HELD:])


@helper()
def _open_branches(at: At, level: int, question: int, budget: int, allowed: int) -> int:
    """Sets each branch's bound from what is known, and returns their sum."""
    space, frames, pool = at[0].space, at[0].frames, at[0].pool
    pending, total = frames.pending[level], 0
    # A question with two branches that splits the node's witness has some of it in both, and so
    # a leaf in both.
    is_reached = space.arity[question] == 2 and frames.anchors[level] != NONE
    for branch in range(space.arity[question]):
        bound = frames.included[level, space.literal_starts[branch] + question]
        bound = max(bound, is_reached * at[0].prices.leaf)
        pending[branch, BOUND], pending[branch, IS_EXACT], pending[branch, WITNESS] = bound, 0, NONE
        total = min(IMPOSSIBLE, total + bound)
    for branch in range(space.arity[question]):
        literal = space.literal_starts[branch] + question
        hardness = frames.hardness[level, literal]
        pending[branch, IS_EXACT] = hardness == 0  # No row takes it, so it costs nothing.
        if total < allowed and hardness > 0:
            slot = _best_inside(at, level, literal, budget, pending[branch, BOUND])
            if slot != NONE:
                total = min(IMPOSSIBLE, total + pool.bounds[slot] - pending[branch, BOUND])
                _note(pending[branch], pool.bounds[slot], pool.anchors[slot], pool.held[slot])
                if at[0].log.is_on:
                    pending[branch, REASON] = pool.reasons[slot]
    return total


@helper()
def _next_branch(at: At, level: int, question: int, gap: int) -> tuple[int, int]:
    """Which branch to work on and towards which bound, to raise the sum by `gap`; or NONE.

    Two bounds of b are far cheaper to prove than one of 2b, so the open branches rise level.
    """
    space, frames = at[0].space, at[0].frames
    pending, hardness = frames.pending[level], frames.hardness[level]
    count, total = 0, gap
    for branch in range(space.arity[question]):
        if not pending[branch, IS_EXACT]:
            count, total = count + 1, total + pending[branch, BOUND]
    if count == 0:
        return NONE, 0
    share, best, least = (total + count - 1) // count, NONE, np.float32(0)
    for branch in range(space.arity[question]):
        effort = hardness[space.literal_starts[branch] + question]
        is_behind = not pending[branch, IS_EXACT] and pending[branch, BOUND] < share
        if is_behind and (best == NONE or effort < least):
            best, least = branch, effort
    return best, min(share, pending[best, BOUND] + gap)


@helper()
def _include_branches(at: At, level: int, question: int) -> None:
    """Adds the branches' witnesses to the node's. Each then bounds every branch that it lies in.

    A question with a shorter step leaves a larger budget, under which those bounds may not hold.
    """
    space, frames, prices = at[0].space, at[0].frames, at[0].prices
    shorter = prices.within[affordable(prices, prices.steps[question] - 1)]
    included, candidates = frames.included[level], frames.open[level]
    for branch in range(space.arity[question]):
        pending = frames.pending[level, branch]
        bound, anchor, held = pending[BOUND], pending[WITNESS], pending[HELD:]
        if anchor != NONE:
            add_to_witness(at, level, anchor, held)
            cite(at, level, pending[REASON])
            for word in range(len(candidates)):
                left = held[word] & candidates[word] & ~shorter[word]
                while left:
                    literal = literal_of(space, anchor, 64 * word + lowest_bit(left), len(held))
                    included[np.uint64(literal)] = max(included[np.uint64(literal)], bound)
                    left = without_lowest(left)


@helper(inline=True)
def _least_if_small(at: At, level: int, target: int, budget: int) -> int:
    """As `least` where looking at most one question ahead decides it, and otherwise NONE."""
    frames, prices = at[0].frames, at[0].prices
    if prices.weighted:
        if common_answer(at, level) == NONE:
            return NONE
        hold_all_rows(at, level)
        frames.reasons[level] = ~frames.anchors[level]
        return prices.leaf
    # The least that a tree with one question costs, and one with two.
    one, two = prices.node + 2 * prices.leaf, 2 * prices.node + 3 * prices.leaf
    found = one_question(at, level, budget if target > one else -1)
    if found == LEAF:
        frames.reasons[level] = ~frames.anchors[level]
        return prices.leaf
    if target <= one:
        conclude(at, level, int64(BY_REASONS), one, budget)
        return one  # The witness shares no answer, so it needs a question.
    if found != NONE:
        if at[0].space.arity[found] > 2:
            return NONE  # Another tree may have fewer leaves.
        frames.chosen[level] = found
        conclude(at, level, int64(BY_REASONS), one, budget)
        return one
    # No single question will do for the witness, so some path has two.
    if budget < 2 * prices.distinct_steps[0]:
        conclude(at, level, int64(BY_CONFLICTS), int64(IMPOSSIBLE), budget)
        pool_witness(at, level, int64(IMPOSSIBLE), budget)
        return IMPOSSIBLE
    if target <= two:
        conclude(at, level, int64(BY_CONFLICTS), two, budget)
        pool_witness(at, level, two, budget)
        return two
    return NONE


@helper(int64(AT, int64, int64, int64))
def least(at: At, level: int, target: int, budget: int) -> int:
    """A node's least cost if that is below `target`, and otherwise a bound of at least `target`.

    The node's witness proves the result. Below `target`, `chosen` is the first question or LEAF.
    """
    space, frames, prices = at[0].space, at[0].frames, at[0].prices
    rows, everything = frames.rows[level], len(space.members) - 1
    frames.chosen[level] = LEAF
    if must_stop(at, level):
        return ABORTED
    small = _least_if_small(at, level, target, budget)
    if small != NONE:
        return small
    lower, upper = recall(at, level, budget)
    if lower >= target or lower == upper:
        # The cache has proved enough of these rows, and `recall` has restored the witness.
        pool_witness(at, level, lower, budget)
        return lower
    candidates, included = frames.open[level], frames.included[level]
    copy(prices.within[affordable(prices, budget)], candidates)
    rank_questions(at, level, boolean(False))
    floor, weight = _floor(at, everything), at[0].tally.weights[everything]
    clear_witness(at, level)
    if prices.weighted:
        hold_all_rows(at, level)
    for literal in range(everything):
        included[literal] = _floor(at, literal) if prices.weighted else 0
    find_inside(at, level, target)
    # `best` is the cost to beat, and no question tried so far gives a tree below `bound`.
    best, bound = target, IMPOSSIBLE
    tries = questions_to_try(at, level)
    while tries and best > floor:
        if is_halted(at):
            return ABORTED
        question = take_question(at, level, target > 8 * prices.leaf)
        if question == NONE:
            break
        own, left = prices.node + prices.rates[question] * weight, budget - prices.steps[question]
        total = _open_branches(at, level, question, left, best - own)
        tries -= own + total < best
        # The question is dropped once its price and its branches' bounds reach `best`.
        while own + total < best:
            branch, goal = _next_branch(at, level, question, best - own - total)
            if branch == NONE:
                # Every branch is exact, so the sum is the cost of a tree.
                best, frames.chosen[level] = own + total, question
                break
            descend(at, level, question, space.literal_starts[branch] + question)
            found, pending = least(at, level + 1, goal, left), frames.pending[level, branch]
            if found == ABORTED:
                release_question(at, level, question)
                return ABORTED
            pending[IS_EXACT] = found < goal
            if found > pending[BOUND]:
                total = min(IMPOSSIBLE, total + found - pending[BOUND])
                _note(pending, found, frames.anchors[level + 1], frames.held[level + 1])
                pending[REASON] = frames.reasons[level + 1]
        release_question(at, level, question)
        is_first = frames.anchors[level] == NONE
        _include_branches(at, level, question)
        if is_first and total <= space.arity[question] * prices.leaf:
            # Only a witness that is no leaf itself must be split.
            row = first_in_both(rows, rows)
            conflict(at, level, everything, row, int64(RIVALS))
            add_to_witness(at, level, row, at[0].tally.clash)
            cite_conflict(at, level, row)
        bound = min(bound, own + total)
    if not tries:
        # A narrowed search gives up and calls its best the least. That is no proof, and stays in
        # that search's own memory.
        bound = best
        hold_all_rows(at, level)
    elif best <= floor:
        # The untried questions cannot beat the floor, which counts all the node's rows.
        bound = floor
        hold_all_rows(at, level)
    elif frames.anchors[level] == NONE:
        # No question within the budget splits the rows, so the bound is still IMPOSSIBLE.
        hold_all_rows(at, level)
    # Otherwise every question that splits the witness was tried, and none is below `bound`.
    conclude(at, level, int64(BY_REASONS), bound, budget)
    share_witness(at, level, bound, budget)
    remember(at, level, budget, bound, bound if bound < target else IMPOSSIBLE)
    return bound


@kernel()
def attempt(search: SearchState, target: int, budget: int) -> int:
    """As `least`, or ABORTED. Plans the best tree if it costs less than `target`."""
    at, frames, level = pointer_to(search), search.frames, int64(0)
    result = least(at, level, target, budget)
    if result == ABORTED or result >= target:
        return result
    search.control[EFFORT] = IMPOSSIBLE  # The tree is known to exist, so it is written in full.
    while True:
        level = write_node(at, level, frames.chosen[level])
        if level == NONE:
            return result
        found = least(at, level, result + 1, budget_at(at, level, budget))
        if found == ABORTED or found > result:
            return ABORTED


@kernel()
def attempt_below(search: SearchState, path: Matrix, target: int, budget: int) -> int:
    """As `least`, or ABORTED, for the rows that a path of (question, literal) leads to."""
    at = pointer_to(search)
    for level in range(len(path)):
        if must_stop(at, level):
            return ABORTED
        descend(at, level, path[level, 0], path[level, 1])
        find_inside(at, level + 1, target)
    return least(at, len(path), target, budget)
