"""What the search keeps, and its operations on boxes and on the pool of witnesses.

A witness is the box around some rows of the sample that no tree of some depth gets right.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types

from exactree.engines.box_pool import (
    HIGH,
    LANES,
    BoxPool,
    add_box,
    block_count,
    copy_box,
    enclose,
    inside_block,
)
from exactree.engines.even_cuts import CodedRows
from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import Matrix, ShortMatrix, ShortVector, Vector, numba_type
from exactree.runtime.vectors import lanes_less, load, maximum, minimum, select, splat, store

#: What a search returns where it does not return a feature.
NONE, LEAF, ABORTED = -1, -2, -3
# The entries of `control`. WIDTH is how many features a large node tries.
EFFORT, WIDTH, PLANNED, ROOT_DEPTH = range(4)
# The columns of `frames` after those of the open branch. The last is the size of a node's sample.
CUT, FIRST_BRANCH, SAMPLED = range(HIGH + 1, HIGH + 4)


class DepthState(NamedTuple):
    """A level is a node on the path from the root to where the search is."""

    #: The count of features, rounded up to whole vectors.
    padded: int
    table: CodedRows
    #: For each feature, how many codes it has, and how many of them thresholds are put between.
    #: Each of the others has a branch to itself, as a category or "missing" has.
    sizes: ShortVector
    intervals: ShortVector
    #: [level]: the node's rows, and those of them that are in the sample.
    rows: ShortMatrix
    sample: ShortMatrix
    is_sampled: ShortVector
    frames: Matrix
    #: [level]: a box. A feature's cuts from its least code up to its greatest are yet to be tried.
    open: ShortMatrix
    witnesses: ShortMatrix
    #: The box of all cuts, and one for scratch work.
    whole: ShortVector
    spare: ShortVector
    #: Its tiers are depths.
    pool: BoxPool
    #: [level]: what `find_even_cuts` leaves of the node's box.
    even_cuts: ShortMatrix
    #: [branch]: the first row that has taken it.
    firsts: ShortVector
    #: [node]: its parent, its branch of the parent, and its feature and cut, or LEAF and a label.
    plan: Matrix
    control: Vector
    #: The root asks only every `shares`-th feature, from `share` on. Other workers have the rest.
    share: int
    shares: int
    #: The deadline's flag, and one that says that the workers are done.
    stop: Vector
    is_over: Vector


At: TypeAlias = Any
AT = types.CPointer(numba_type(DepthState))


@helper(inline=True)
def open_all(at: At, level: int) -> None:
    """Opens every question of a node, and empties its witness."""
    witness, padded = at[0].witnesses[level], at[0].padded
    copy_box(at[0].open[level], at[0].whole, 0)
    for lane in range(0, padded, LANES):
        store(witness, lane, load(at[0].sizes, lane))
        store(witness, padded + lane, splat(witness, np.int32(0)))


@helper(inline=True)
def _narrowing(at: At, cuts: ShortVector, lane: int, low: Any, high: Any) -> int:
    """The features of a vector that have an open question which leaves a box whole."""
    first, end = load(cuts, lane), load(cuts, at[0].padded + lane)
    # Every question on a feature splits a box with two codes of which one has its own branch.
    counts = lanes_less(high, load(at[0].intervals, lane)) | ~lanes_less(low, high)
    return counts & lanes_less(first, end) & (lanes_less(first, low) | lanes_less(high, end))


@helper(inline=True)
def _is_of_use(at: At, level: int, boxes: ShortVector, start: int) -> bool:
    cuts, padded, features = at[0].open[level], at[0].padded, 0
    for lane in range(0, padded, LANES):
        low, high = load(boxes, start + lane), load(boxes, start + padded + lane)
        features |= _narrowing(at, cuts, lane, low, high)
    return features != 0


@helper(inline=True)
def close(at: At, level: int, boxes: ShortVector, start: int) -> None:
    """Closes the questions that leave a box whole."""
    cuts, padded = at[0].open[level], at[0].padded
    for lane in range(0, padded, LANES):
        low, high = load(boxes, start + lane), load(boxes, start + padded + lane)
        features = _narrowing(at, cuts, lane, low, high)
        first, end = load(cuts, lane), load(cuts, padded + lane)
        store(cuts, lane, select(features, maximum(first, low), first))
        store(cuts, padded + lane, select(features, minimum(end, high), end))


@helper(inline=True)
def strike(at: At, level: int, boxes: ShortVector, start: int) -> None:
    """Applies a witness that needs the node's whole depth, and adds it to the node's own.

    A question that leaves it whole has a branch with all its rows, and with less depth.
    """
    close(at, level, boxes, start)
    enclose(at[0].witnesses[level], boxes, start)


@helper(inline=True)
def first_open(at: At, level: int) -> int:
    """The first feature with an open question, or NONE."""
    cuts, padded = at[0].open[level], at[0].padded
    for lane in range(0, padded, LANES):
        lanes = lanes_less(load(cuts, lane), load(cuts, padded + lane))
        if lanes != 0:
            return lane + lowest_bit(lanes)
    return NONE


@helper(inline=True)
def most_promising(at: At, level: int) -> int:
    """The open feature with the easiest even cut."""
    cuts, scores, best = at[0].open[level], at[0].even_cuts[level][at[0].padded :], NONE
    for feature in range(at[0].pool.features):
        is_open = cuts[feature] < cuts[at[0].padded + feature]
        if is_open and (best == NONE or scores[feature] < scores[best]):
            best = feature
    return best


@helper()
def remember(at: At, level: int, depth: int) -> None:
    """Pools a node's witness, which no tree of this depth gets right."""
    add_box(at[0].pool, depth, at[0].witnesses[level])


@helper()
def recall(at: At, level: int, depth: int, is_enough: bool) -> bool:
    """Goes through the pooled witnesses of a depth that lie in a node, the latest first.

    The first becomes the node's own if it `is_enough`. Otherwise each strikes its questions.
    Says whether that has refuted the node.
    """
    pool = at[0].pool.boxes[depth]
    for age in range(block_count(at[0].pool, depth)):
        first, lanes = inside_block(at[0].pool, depth, age, at[0].frames, level)
        while lanes:
            start = (first + lowest_bit(lanes)) * 2 * at[0].padded
            lanes = without_lowest(lanes)
            if is_enough:
                copy_box(at[0].witnesses[level], pool, start)
                return True
            if _is_of_use(at, level, pool, start):
                strike(at, level, pool, start)
                if first_open(at, level) == NONE:
                    return True
    return False
