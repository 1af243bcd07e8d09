"""Kernels that find a node's first witness, and remember and log the later ones."""

import numpy as np
from numba import int64

from exactree.engines.box_pool import LANES, add_box, block_count, copy_box, inside_block
from exactree.engines.witness.nogoods import tier_of
from exactree.engines.witness.proof_log import close_step, has_room
from exactree.engines.witness.ranges.state import (
    BEST_CUT,
    BEST_FEATURE,
    CITED_END,
    KNOWN_BOUND,
    KNOWN_BUDGET,
    KNOWN_CUT,
    KNOWN_FEATURE,
    KNOWN_REASON,
    REASON,
    At,
)
from exactree.engines.witness.state import (
    BY_REASONS,
    EFFORT,
    IMPOSSIBLE,
    IS_FULL,
    LOGGED_END,
    LOGGED_STEPS,
    NONE,
)
from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import ShortVector
from exactree.runtime.vectors import lane_sum, load, maximum, minimum, store

# So many rows, and so many pooled witnesses, compete to be the one that widens a witness least.
RIVALS, COMPARED = 12, 32


@helper(inline=True)
def _growth(box: ShortVector, codes: ShortVector, lows: int, highs: int) -> int:
    """By how many codes a box must grow to hold the least and the greatest that begin there."""
    growth = 0
    for lane in range(0, len(box) >> 1, LANES):
        low, high = load(box, lane), load(box, lane + (len(box) >> 1))
        wider = maximum(high, load(codes, highs + lane)) - minimum(low, load(codes, lows + lane))
        growth += lane_sum(wider - (high - low))
    return growth


@helper(inline=True)
def _accepts(at: At, row: int, answer: int) -> bool:
    label, accepts = at[0].table.labels[np.uint64(row)], False
    for choice in range(at[0].facts.choice_starts[label], at[0].facts.choice_starts[label + 1]):
        accepts |= at[0].facts.choices[np.uint64(choice)] == answer
    return accepts


@helper(inline=True)
def _closest_row(at: At, level: int, rows: ShortVector, rejected: int) -> int:
    """A row that rejects an answer, or NONE. It adds little to this witness and to the parent's."""
    table, witnesses = at[0].table, at[0].witnesses
    best, least, left = NONE, IMPOSSIBLE, 1 if at[0].prices.weighted else RIVALS
    for row in rows:
        if not _accepts(at, row, rejected):
            start = row * table.stride
            growth = _growth(witnesses[max(0, level - 1)], table.codes, start, start)
            if rejected != NONE:
                growth += _growth(witnesses[level], table.codes, start, start)
            if growth < least:
                best, least = row, growth
            left -= 1
            if not left:
                break
    return best


@helper()
def conflict(at: At, level: int, rows: ShortVector) -> int:
    """An answer that will do for all the rows, or NONE. A few that show it become the witness."""
    table, witness, path = at[0].table, at[0].witnesses[level], at[0].path
    anchor = _closest_row(at, level, rows, int64(NONE))
    for lane in range(0, table.stride, LANES):
        store(witness, lane, load(table.codes, anchor * table.stride + lane))
        store(witness, table.stride + lane, load(witness, lane))
    path[level, CITED_END], path[level, REASON] = _first_cited(at, level), ~anchor
    cite(at, level, ~anchor)
    label, starts = table.labels[anchor], at[0].facts.choice_starts
    for answer in at[0].facts.choices[starts[label] : starts[label + 1]]:
        rival = _closest_row(at, level, rows, answer)
        if rival == NONE:
            return int(answer)
        cite(at, level, ~rival)
        for lane in range(0, table.stride, LANES):
            own, upper = load(table.codes, rival * table.stride + lane), table.stride + lane
            store(witness, lane, minimum(load(witness, lane), own))
            store(witness, upper, maximum(load(witness, upper), own))
    return NONE


@helper(inline=True)
def _tier(at: At, bound: int, budget: int) -> int:
    """Where only the budget counts, the tiers go by that."""
    memory, prices = at[0].memory, at[0].prices
    amount = bound if prices.leaf or prices.weighted else budget + 1
    return tier_of(memory.scale, amount)


@helper()
def pooled_bound(at: At, level: int, target: int, budget: int) -> int:
    """A bound of at least `target` by a pooled witness, which becomes the node's; or 0."""
    memory, witness, above = at[0].memory, at[0].witnesses[level], at[0].witnesses[level - 1]
    prices, lowest, size = at[0].prices, _tier(at, target, budget), len(witness)
    if budget < prices.distinct_steps[0] or target <= prices.node + 2 * prices.leaf:
        return 0  # A conflict is enough, and smaller.
    for tier in range(lowest, min(lowest + 2, len(memory.pooled))):
        pooled, boxes = memory.pooled[tier], memory.pool.boxes[tier]
        best, least, left = NONE, IMPOSSIBLE, COMPARED
        for age in range(block_count(memory.pool, tier)):
            first, lanes = inside_block(memory.pool, tier, age, at[0].path, level)
            while lanes and left:
                slot, lanes = first + lowest_bit(lanes), without_lowest(lanes)
                # What a witness needs under one budget it needs under any smaller one.
                if pooled[slot, KNOWN_BOUND] >= target and pooled[slot, KNOWN_BUDGET] >= budget:
                    growth = _growth(above, boxes, slot * size, slot * size + (size >> 1))
                    if growth < least:
                        best, least = slot, growth
                    left = left - 1 if growth else 0
            if not left:
                break
        if best != NONE:
            copy_box(witness, boxes, best * size)
            at[0].path[level, REASON] = pooled[best, KNOWN_REASON]
            return int(pooled[best, KNOWN_BOUND])
    return 0


@helper()
def pool_witness(at: At, level: int, bound: int, target: int, budget: int) -> None:
    """A witness that fits no tree at all is kept where the same target will look for it."""
    tier = _tier(at, target if bound == IMPOSSIBLE else bound, budget)
    known = at[0].memory.pooled[tier, add_box(at[0].memory.pool, tier, at[0].witnesses[level])]
    known[KNOWN_BOUND], known[KNOWN_BUDGET] = bound, budget
    known[KNOWN_REASON] = at[0].path[level, REASON]


@helper()
def cache_entry(at: At, level: int, budget: int) -> int:
    box, mixed = at[0].boxes[level], np.uint64(budget)
    for feature in range(at[0].memory.pool.features):
        sides = np.uint64(box[feature]) << np.uint64(32) | np.uint64(box[len(box) // 2 + feature])
        mixed = (mixed ^ mixed >> np.uint64(32) ^ sides) * np.uint64(0x2545F4914F6CDD1D)
    return int(np.int64(mixed >> np.uint64(32)) & (len(at[0].memory.cached) - 1))


@helper()
def recall(at: At, level: int, entry: int, target: int, budget: int) -> int:
    """What `least` would return, if the cache has it, or else NONE.

    A node has every row in the box around its rows. So equal boxes mean equal rows.
    """
    memory, box, node = at[0].memory, at[0].boxes[level], at[0].path[level]
    known, differing = memory.cached[entry], 0
    for side in range(len(box)):
        differing |= box[side] ^ memory.cached_nodes[entry, side]
    is_enough = known[KNOWN_BOUND] >= target or known[KNOWN_FEATURE] != NONE
    if differing or known[KNOWN_BUDGET] != budget or not is_enough:
        return NONE
    copy_box(at[0].witnesses[level], memory.cached_witnesses[entry], 0)
    node[BEST_FEATURE], node[BEST_CUT] = known[KNOWN_FEATURE], known[KNOWN_CUT]
    node[REASON] = known[KNOWN_REASON]
    return int(known[KNOWN_BOUND])


@helper()
def remember(at: At, level: int, entry: int, bound: int, budget: int) -> None:
    """The bound is the node's least cost if it has a best question."""
    memory, node = at[0].memory, at[0].path[level]
    known = memory.cached[entry]
    copy_box(memory.cached_nodes[entry], at[0].boxes[level], 0)
    copy_box(memory.cached_witnesses[entry], at[0].witnesses[level], 0)
    known[KNOWN_BOUND], known[KNOWN_BUDGET], known[KNOWN_REASON] = bound, budget, node[REASON]
    known[KNOWN_FEATURE], known[KNOWN_CUT] = node[BEST_FEATURE], node[BEST_CUT]


@helper(inline=True)
def _first_cited(at: At, level: int) -> int:
    return int(at[0].path[level - 1, CITED_END]) if level else 0


@helper(inline=True)
def cite(at: At, level: int, reason: int) -> None:
    """Adds a reason to those of the node's witness."""
    log, end = at[0].log, at[0].path[level, CITED_END]
    if log.is_on and end == log.cited.shape[1]:
        log.state[IS_FULL], at[0].control[EFFORT] = 1, 0
    elif log.is_on:
        log.cited[0, end], at[0].path[level, CITED_END] = reason, end + 1


@helper()
def conclude(at: At, level: int, rows: ShortVector, bound: int, budget: int) -> None:
    """Logs the node's witness as a step. Where rows have weights, it names them all."""
    log, node = at[0].log, at[0].path[level]
    if log.is_on:
        for row in rows[: len(rows) * at[0].prices.weighted]:
            cite(at, level, ~row)
        reasons = log.cited[0, _first_cited(at, level) : node[CITED_END]]
        if has_room(log, at[0].control, len(reasons)):
            end = log.steps[log.state[LOGGED_STEPS], LOGGED_END]
            for reason in reasons:
                log.reasons[end], end = reason, end + 1
            node[REASON] = close_step(log, end, int64(BY_REASONS), bound, budget)
