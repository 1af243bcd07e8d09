"""Boxes around rows, and a pool that finds those inside a node.

A box has the least code of each feature and then the greatest, both padded to whole vectors. A node
is a box too, so it has all the rows of a witness if it has the box around them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.kernels import helper
from exactree.runtime.pointers import Matrix, ShortMatrix, ShortVector, Vector
from exactree.runtime.vectors import VECTOR_BYTES, lanes_less, load, maximum, minimum, splat, store

LANES = 16
ALL_LANES = 2**LANES - 1
#: A path's first columns. The branch that is open at a level has these codes of this feature.
FEATURE, LOW, HIGH = range(3)


class BoxPool(NamedTuple):
    """A ring of the latest boxes for each tier."""

    features: int
    #: How many boxes a ring holds. It is a power of two, and at least `LANES`.
    slots: int
    #: [tier]: the boxes one after another, and how many there have been.
    boxes: ShortMatrix
    cursors: Vector
    #: [tier]: the same ring in blocks, where a vector has one side of `LANES` boxes.
    sides: ShortMatrix


def padded_count(features: int) -> int:
    return LANES * max(1, -(-features // LANES))


def blank_vectors(rows: int, columns: int) -> NDArray[np.int32]:
    """Unlike `aligned_zeros` it is not cleared, since clearing a pool outlasts most searches."""
    room = np.empty(rows * columns + LANES, np.int32)
    start = -room.ctypes.data % VECTOR_BYTES // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)


def blank_pool(features: int, tiers: int, slots: int) -> BoxPool:
    boxes = blank_vectors(tiers, slots * 2 * padded_count(features))
    sides = blank_vectors(tiers, slots * 2 * features)
    return BoxPool(features, slots, boxes, np.zeros(tiers, np.int64), sides)


@helper(inline=True)
def copy_box(box: ShortVector, boxes: ShortVector, start: int) -> None:
    """Makes `box` the one that begins at `start`."""
    for lane in range(0, len(box), LANES):
        store(box, lane, load(boxes, start + lane))


@helper(inline=True)
def enclose(box: ShortVector, boxes: ShortVector, start: int) -> None:
    """Widens `box` to hold the one that begins at `start`."""
    for lane in range(0, len(box) >> 1, LANES):
        upper = lane + (len(box) >> 1)
        store(box, lane, minimum(load(box, lane), load(boxes, start + lane)))
        store(box, upper, maximum(load(box, upper), load(boxes, start + upper)))


@helper(inline=True)
def surround(box: ShortVector, codes: ShortVector, stride: int, rows: ShortVector) -> None:
    """Makes `box` the least one around some rows, whose codes begin `stride` apart."""
    for lane in range(0, len(box) >> 1, LANES):
        low = high = load(codes, rows[0] * stride + lane)
        for row in rows:
            own = load(codes, row * stride + lane)
            low, high = minimum(low, own), maximum(high, own)
        store(box, lane, low)
        store(box, lane + (len(box) >> 1), high)


@helper(inline=True)
def add_box(pool: BoxPool, tier: int, box: ShortVector) -> int:
    """Puts a box in place of the oldest of a tier, and returns its slot."""
    slot, sides = pool.cursors[tier] & (pool.slots - 1), pool.sides[tier]
    pool.cursors[tier] += 1
    for lane in range(0, len(box), LANES):
        store(pool.boxes[tier], slot * len(box) + lane, load(box, lane))
    start = slot // LANES * 2 * pool.features * LANES + slot % LANES
    for feature in range(pool.features):
        place = start + 2 * feature * LANES
        sides[np.uint64(place)] = box[np.uint64(feature)]
        sides[np.uint64(place + LANES)] = box[np.uint64((len(box) >> 1) + feature)]
    return int(slot)


@helper(inline=True)
def block_count(pool: BoxPool, tier: int) -> int:
    return int(min(pool.slots, pool.cursors[tier] + LANES - 1) // LANES)


@helper(inline=True)
def inside_block(pool: BoxPool, tier: int, age: int, path: Matrix, level: int) -> tuple[int, int]:
    """A block's first slot, and the lanes of its boxes that lie in the node at the end of a path.

    The latest block has the age 0.
    """
    count, sides = pool.cursors[tier], pool.sides[tier]
    latest = (count - 1) // LANES
    block, outside = (latest - age) & (pool.slots // LANES - 1), 0
    for step in range(level):
        place = (block * pool.features + path[step, FEATURE]) * 2 * LANES
        low, high = np.int32(path[step, LOW]), np.int32(path[step, HIGH])
        outside |= lanes_less(load(sides, place), splat(sides, low))
        outside |= lanes_less(splat(sides, high), load(sides, place + LANES))
    used = ALL_LANES if age else (1 << (count - latest * LANES)) - 1
    return block * LANES, used & ~outside
