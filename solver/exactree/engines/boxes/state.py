"""What the search keeps, and its operations on boxes and on the pool of witnesses.

A box has the least code of each feature and then the greatest, both padded to whole vectors.
A witness is the box around some rows of the sample that no tree of some depth gets right.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types

from exactree.runtime.bitsets import lowest_bit
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import Matrix, ShortMatrix, ShortVector, Vector, numba_type
from exactree.runtime.vectors import lanes_less, load, maximum, minimum, select, splat, store

LANES = 16
ALL_LANES = 2**LANES - 1
#: What a search returns where it does not return a feature.
NONE, LEAF, ABORTED = -1, -2, -3
# The entries of `control`. WIDTH is how many features a large node tries.
EFFORT, WIDTH, PLANNED, ROOT_DEPTH = range(4)
# The columns of `frames`: a node's question, the codes of its open branch, and its sample's size.
FEATURE, CUT, FIRST_BRANCH, LOW, HIGH, SAMPLED = range(6)


class State(NamedTuple):
    """A level is a node on the path from the root to where the search is."""

    features: int
    #: The count of features, rounded up to whole vectors.
    padded: int
    #: The rows one after another, and a vector of padding.
    codes: ShortVector
    labels: ShortVector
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
    #: [depth]: a ring of the latest witnesses, and how many there have been.
    pool: ShortMatrix
    pooled: Vector
    slots: int
    #: [depth]: the same ring in blocks, where a vector has one side of `LANES` witnesses.
    pool_sides: ShortMatrix
    #: [level, feature]: the cut whose sides are about equally hard, and how hard they are.
    even_cuts: ShortMatrix
    scores: ShortMatrix
    #: [label]: its rows below a vector of cuts, and then those above.
    tallies: ShortMatrix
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
AT = types.CPointer(numba_type(State))


@helper(inline=True)
def copy_box(at: At, source: ShortVector, start: int, target: ShortVector, to: int) -> None:
    for lane in range(0, 2 * at[0].padded, LANES):
        store(target, to + lane, load(source, start + lane))


@helper(inline=True)
def surround(at: At, rows: ShortVector, box: ShortVector) -> None:
    """Makes `box` the least one around some rows."""
    codes, features, padded = at[0].codes, at[0].features, at[0].padded
    for lane in range(0, padded, LANES):
        low = high = load(codes, rows[0] * features + lane)
        for row in rows:
            own = load(codes, row * features + lane)
            low, high = minimum(low, own), maximum(high, own)
        store(box, lane, low)
        store(box, padded + lane, high)


@helper(inline=True)
def open_all(at: At, level: int) -> None:
    """Opens every question of a node, and empties its witness."""
    witness, padded = at[0].witnesses[level], at[0].padded
    copy_box(at, at[0].whole, 0, at[0].open[level], 0)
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
    witness, padded = at[0].witnesses[level], at[0].padded
    for lane in range(0, padded, LANES):
        upper = padded + lane
        store(witness, lane, minimum(load(witness, lane), load(boxes, start + lane)))
        store(witness, upper, maximum(load(witness, upper), load(boxes, start + upper)))


@helper(inline=True)
def first_open(at: At, level: int) -> int:
    """The first feature with an open question, or NONE."""
    cuts, padded = at[0].open[level], at[0].padded
    for lane in range(0, padded, LANES):
        lanes = lanes_less(load(cuts, lane), load(cuts, padded + lane))
        if lanes != 0:
            return lane + lowest_bit(lanes)
    return NONE


@helper()
def remember(at: At, level: int, depth: int) -> None:
    """Pools a node's witness, which no tree of this depth gets right."""
    witness, features, padded = at[0].witnesses[level], at[0].features, at[0].padded
    slot, sides = at[0].pooled[depth] & (at[0].slots - 1), at[0].pool_sides[depth]
    at[0].pooled[depth] += 1
    copy_box(at, witness, 0, at[0].pool[depth], slot * 2 * padded)
    start = slot // LANES * 2 * features * LANES + slot % LANES
    for feature in range(features):
        place = start + 2 * feature * LANES
        sides[np.uint64(place)] = witness[np.uint64(feature)]
        sides[np.uint64(place + LANES)] = witness[np.uint64(padded + feature)]


@helper(inline=True)
def _inside(at: At, level: int, sides: ShortVector, block: int) -> int:
    """The witnesses of a block whose rows all take the branches that lead to a node."""
    frames, outside = at[0].frames, 0
    for step in range(level):
        place = (block * at[0].features + frames[step, FEATURE]) * 2 * LANES
        low, high = np.int32(frames[step, LOW]), np.int32(frames[step, HIGH])
        outside |= lanes_less(load(sides, place), splat(sides, low))
        outside |= lanes_less(splat(sides, high), load(sides, place + LANES))
    return int(~outside & ALL_LANES)


@helper()
def recall(at: At, level: int, depth: int, is_enough: bool) -> bool:
    """Goes through the pooled witnesses of a depth that lie in a node, the latest first.

    The first becomes the node's own if it `is_enough`. Otherwise each strikes its questions.
    Says whether that has refuted the node.
    """
    pool, sides, pooled = at[0].pool[depth], at[0].pool_sides[depth], at[0].pooled[depth]
    blocks, latest = at[0].slots // LANES, (pooled - 1) // LANES
    for turn in range(min(blocks, latest + 1)):
        block = (latest - turn) & (blocks - 1)
        lanes = _inside(at, level, sides, block)
        if turn == 0:
            lanes &= (1 << (pooled - latest * LANES)) - 1
        while lanes:
            start = (block * LANES + lowest_bit(lanes)) * 2 * at[0].padded
            lanes &= lanes - 1
            if is_enough:
                copy_box(at, pool, start, at[0].witnesses[level], 0)
                return True
            if _is_of_use(at, level, pool, start):
                strike(at, level, pool, start)
                if first_open(at, level) == NONE:
                    return True
    return False
