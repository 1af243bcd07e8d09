"""For each number, the cut whose harder side is easiest. A search tries such cuts first.

A side is as hard as it has pairs of rows with different labels. Where a node does not fit, both
sides of an even cut are likely to fail, and two witnesses then strike the whole feature.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.box_pool import LANES, blank_vectors
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import ShortMatrix, ShortVector
from exactree.runtime.vectors import Vector, lanes_less, load, maximum, select, splat, store

BISECTIONS = 8
# The pairs among more rows would not fit a lane.
MOST_ROWS = 2**15


class CodedRows(NamedTuple):
    #: The rows one after another, `stride` apart, with a whole vector to read at each feature.
    codes: ShortVector
    stride: int
    labels: ShortVector
    #: [label]: scratch for its rows below a vector of cuts, and then for those above.
    tallies: ShortMatrix


def coded_rows(
    codes: NDArray[np.integer], labels: NDArray[np.int32], label_count: int, stride: int
) -> CodedRows:
    flat = np.zeros(len(codes) * stride + LANES, np.int32)
    flat[:-LANES].reshape(len(codes), stride)[:, : codes.shape[1]] = codes
    return CodedRows(flat, stride, labels, blank_vectors(label_count, 2 * LANES))


@helper(inline=True)
def _hardness(
    table: CodedRows, rows: ShortVector, lane: int, cuts: Vector
) -> tuple[Vector, Vector]:
    """For a vector of features, twice the conflicting pairs below and above their cuts."""
    tallies, codes = table.tallies, table.codes
    zero, one = splat(cuts, np.int32(0)), splat(cuts, np.int32(1))
    for place in range(0, tallies.size, LANES):
        store(tallies, place, zero)
    for row in rows:
        place = table.labels[np.uint64(row)] * 2 * LANES
        is_above = select(lanes_less(cuts, load(codes, row * table.stride + lane)), one, zero)
        store(tallies, place, load(tallies, place) + one - is_above)
        store(tallies, place + LANES, load(tallies, place + LANES) + is_above)
    below = above = alike_below = alike_above = zero
    for place in range(0, tallies.size, 2 * LANES):
        lower, upper = load(tallies, place), load(tallies, place + LANES)
        below, alike_below = below + lower, alike_below + lower * lower
        above, alike_above = above + upper, alike_above + upper * upper
    return below * below - alike_below, above * above - alike_above


@helper()
def find_even_cuts(table: CodedRows, rows: ShortVector, box: ShortVector) -> int:
    """Bisects all features at once within the rows' box. Returns how many rows that went through.

    The box then has each feature's even cut in place of its least code, and how hard that cut's
    harder side is in place of its greatest.
    """
    padded, rows = len(box) >> 1, rows[-MOST_ROWS:]
    for lane in range(0, padded, LANES):
        low, high = load(box, lane), load(box, padded + lane)
        best, least = low, splat(low, np.int32(2**31 - 1))
        for _ in range(BISECTIONS):
            store(box, lane, low + high)
            for feature in range(lane, lane + LANES):
                box[np.uint64(feature)] = (box[np.uint64(feature)] - 1) >> 1
            middle = load(box, lane)
            below, above = _hardness(table, rows, lane, middle)
            is_better = lanes_less(maximum(below, above), least)
            best = select(is_better, middle, best)
            least = select(is_better, maximum(below, above), least)
            is_too_high = lanes_less(above, below)
            low = select(is_too_high, low, middle + splat(low, np.int32(1)))
            high = select(is_too_high, middle, high)
        store(box, lane, best)
        store(box, padded + lane, least)
    return padded // LANES * BISECTIONS * (len(rows) + len(table.tallies))
