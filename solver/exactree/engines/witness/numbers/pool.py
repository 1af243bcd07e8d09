"""Kernels that store boxes, and find those inside a node."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.core import cgutils

from exactree.engines.witness.numbers.state import LANES, NONE, ROWS, SPENT, At, Box
from exactree.runtime.bitsets import highest_bit, lowest_bit, without_lowest
from exactree.runtime.kernels import helper, instruction
from exactree.runtime.pointers import swap
from exactree.runtime.vectors import lanes_equal, lanes_less, load, maximum, splat, store

ANY_GROWTH = 2**40
# So many of the latest witnesses inside a node compete to be used.
WITNESSES_COMPARED = 32


@instruction
def _wide_sum(_: Any, vector: Any) -> Any:
    """The sum of lanes that are not negative. Unlike `lane_sum`, it does not wrap around."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        wide = builder.zext(args[0], ir.VectorType(cgutils.int32_t, LANES))
        kind = ir.FunctionType(cgutils.int32_t, [wide.type])
        add = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.add.v32i32")
        return builder.zext(builder.call(add, [wide]), ir.IntType(64))

    return types.int64(vector), generate


@helper(inline=True)
def assign(box: Box, other: Box) -> None:
    for lane in range(0, len(box), LANES):
        store(box, lane, load(other, lane))


@helper(inline=True)
def enclose(box: Box, other: Box) -> None:
    for lane in range(0, len(box), LANES):
        store(box, lane, maximum(load(box, lane), load(other, lane)))


@helper(inline=True)
def _growth(box: Box, other: Box) -> int:
    """By how many ranks a box must grow to enclose another."""
    growth = 0
    for lane in range(0, len(box), LANES):
        sides = load(box, lane)
        growth += _wide_sum(maximum(sides, load(other, lane)) - sides)
    return growth


@helper(inline=True)
def _up_to(column: Box, word: int, limit: int) -> int:
    past = splat(column, np.int16(limit + 1))
    lower, upper = load(column, 64 * word), load(column, 64 * word + LANES)
    return lanes_less(lower, past) | lanes_less(upper, past) << LANES


@helper(inline=True)
def _within(at: At, side: int, limit: int, word: int) -> int:
    """Which of a word's boxes lie in a branch: up to a threshold, or at one value of a category."""
    columns = at[0].pool.columns
    slots = _up_to(columns[np.uint64(side)], word, limit)
    if at[0].arities[np.uint64(side >> 1)] > 2:
        slots &= _up_to(columns[np.uint64(side ^ 1)], word, -limit)
    return slots


@helper(inline=True)
def _words(at: At, tier: int) -> tuple[int, int]:
    return at[0].pool.starts[tier], (at[0].indexed[tier] + 63) >> 6


@helper()
def find_inside(at: At, level: int, tier: int) -> None:
    """Brings a tier of `inside` up to date, from the nearest node above where it is."""
    stack, known = at[0].stack, level
    while stack.inside_for[known, tier] != stack.visits[known]:
        known -= 1
    start, end = _words(at, tier)
    for below in range(known + 1, level + 1):
        above, inside = stack.inside[below - 1], stack.inside[below]
        side, limit = stack.sides[below], stack.limits[below]
        for word in range(start, end):
            slots = above[np.uint64(word)]
            inside[np.uint64(word)] = slots & _within(at, side, limit, word) if slots else 0
        stack.inside_for[below, tier] = stack.visits[below]
        at[0].control[SPENT] += end - start


@helper()
def closest(at: At, level: int, tier: int, too_much: int) -> int:
    """The slot of a tier's witness inside a node, or NONE. It adds little to the parent's witness.

    Small witnesses lie inside more nodes, and leave fewer thresholds to try.
    """
    stack, boxes = at[0].stack, at[0].pool.boxes
    if stack.inside_for[level - 1, tier] != stack.visits[level - 1]:
        find_inside(at, level - 1, tier)
    above, witness = stack.inside[level - 1], stack.witnesses[level - 1]
    side, limit = stack.sides[level], stack.limits[level]
    start, end = _words(at, tier)
    best, least, left, scanned = NONE, too_much, WITNESSES_COMPARED, 4
    while end > start and left > 0:
        first = max(start, end - 8)
        words = ~lanes_equal(load(above, first), splat(above, 0)) & ((1 << end - first) - 1)
        while words and left > 0:
            word = first + highest_bit(words)
            words ^= 1 << word - first
            slots = above[np.uint64(word)] & _within(at, side, limit, word)
            while slots and left > 0:
                slot = 64 * word + lowest_bit(slots)
                growth = _growth(witness, boxes[np.uint64(slot)])
                if growth < least:
                    best, least = slot, growth
                slots, left = without_lowest(slots), left - 1 if growth else 0
                scanned += 1
            scanned += 1
        end = first
    at[0].control[SPENT] += scanned
    return best


@helper()
def _closest_row(at: At, level: int, unlike: int) -> int:
    """The node's row without this label that adds least to its own witness and its parent's."""
    stack, boxes = at[0].stack, at[0].pool.boxes
    best, least = NONE, ANY_GROWTH
    start, end = _words(at, int64(ROWS))
    for word in range(start, end):
        rows = stack.inside[level, word]
        while rows:
            row = 64 * word + lowest_bit(rows)
            if at[0].labels[row] != unlike:
                growth = _growth(stack.witnesses[level - 1], boxes[row])
                if unlike != NONE:
                    growth += _growth(stack.witnesses[level], boxes[row])
                if growth < least:
                    best, least = row, growth
            rows = without_lowest(rows)
            at[0].control[SPENT] += 1
    return best


@helper()
def witness_conflict(at: At, level: int) -> None:
    """Makes two of the node's rows that have different labels its witness."""
    witness, boxes = at[0].stack.witnesses[level], at[0].pool.boxes
    row = _closest_row(at, level, int64(NONE))
    assign(witness, boxes[row])
    enclose(witness, boxes[_closest_row(at, level, at[0].labels[row])])


@helper()
def survey_rows(at: At, level: int) -> tuple[bool, int]:
    """Whether the node's rows have different labels, and their hash."""
    find_inside(at, level, int64(ROWS))
    start, end = _words(at, int64(ROWS))
    first, last, mixed = NONE, NONE, np.uint64(0)
    for word in range(start, end):
        rows = at[0].stack.inside[level, word]
        if rows:
            last = 64 * word + highest_bit(rows)
            first = 64 * word + lowest_bit(rows) if first == NONE else first
            mixed = (mixed + np.uint64(word + 1) ^ np.uint64(rows)) * np.uint64(0x1E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x2545F4914F6CDD1D)
            mixed ^= mixed >> np.uint64(29)
    return at[0].labels[first] != at[0].labels[last], int64(mixed)


@helper()
def _index_new(at: At, level: int, tier: int) -> None:
    """Marks a tier's new witnesses in the nodes of the path that have them."""
    stack = at[0].stack
    for slot in range(at[0].indexed[tier], at[0].pool.ends[tier]):
        word, bit = slot >> 6, 1 << (slot & 63)
        older = bit - 1
        for above in range(level + 1):
            if above:
                bit &= _within(at, stack.sides[above], stack.limits[above], word)
            stack.inside[above, word] = stack.inside[above, word] & older | bit
    at[0].indexed[tier] = at[0].pool.ends[tier]


@helper()
def pool_witness(at: At, level: int, bound: int) -> None:
    """Keeps a node's witness, and takes in the other threads'. A full tier ends the attempt."""
    pool, witness = at[0].pool, at[0].stack.witnesses[level]
    is_shared = pool.threads > 1
    while is_shared and swap(pool.lock, 0, 1):
        pass
    slot = pool.ends[bound]
    if slot == 64 * pool.starts[bound + 1]:
        pool.halt[0] = 1
    else:
        assign(pool.boxes[slot], witness)
        for side in range(len(pool.columns)):
            pool.columns[side, slot] = witness[side]
        pool.ends[bound] += 1
    for tier in range(0 if is_shared else bound, len(pool.ends) if is_shared else bound + 1):
        if at[0].indexed[tier] < pool.ends[tier]:
            _index_new(at, level, tier)
    if is_shared:
        swap(pool.lock, 0, 0)
