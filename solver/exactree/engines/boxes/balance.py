"""Which question a large node tries first: the one whose harder side is easiest.

A side is as hard as it has pairs of rows with different labels. Where the node does not fit, both
sides of an even cut are likely to fail, and two witnesses then strike the whole feature.
"""

import numpy as np

from exactree.engines.boxes.state import EFFORT, LANES, NONE, At
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import ShortVector
from exactree.runtime.vectors import Vector, lanes_less, load, maximum, select, splat, store

BISECTIONS = 8
# The pairs among more rows would not fit a lane.
MOST_ROWS = 2**15


@helper(inline=True)
def _hardness(at: At, rows: ShortVector, lane: int, cuts: Vector) -> tuple[Vector, Vector]:
    """For a vector of features, twice the conflicting pairs below and above their cuts."""
    tallies, codes, features = at[0].tallies, at[0].codes, at[0].features
    zero, one = splat(cuts, np.int32(0)), splat(cuts, np.int32(1))
    for place in range(0, tallies.size, LANES):
        store(tallies, place, zero)
    for row in rows:
        place = at[0].labels[np.uint64(row)] * 2 * LANES
        is_above = select(lanes_less(cuts, load(codes, row * features + lane)), one, zero)
        store(tallies, place, load(tallies, place) + one - is_above)
        store(tallies, place + LANES, load(tallies, place + LANES) + is_above)
    below = above = alike_below = alike_above = zero
    for place in range(0, tallies.size, 2 * LANES):
        lower, upper = load(tallies, place), load(tallies, place + LANES)
        below, alike_below = below + lower, alike_below + lower * lower
        above, alike_above = above + upper, alike_above + upper * upper
    at[0].control[EFFORT] -= len(rows) + len(tallies)
    return below * below - alike_below, above * above - alike_above


@helper()
def find_even_cuts(at: At, level: int, rows: ShortVector, box: ShortVector) -> None:
    """Bisects all features at once within the rows' box, which this uses up."""
    padded, cuts, scores = at[0].padded, at[0].even_cuts[level], at[0].scores[level]
    for lane in range(0, padded, LANES):
        low, high = load(box, lane), load(box, padded + lane)
        best, least = low, splat(low, np.int32(2**31 - 1))
        for _ in range(BISECTIONS):
            store(box, lane, low + high)
            for feature in range(lane, lane + LANES):
                box[np.uint64(feature)] = (box[np.uint64(feature)] - 1) >> 1
            middle = load(box, lane)
            below, above = _hardness(at, rows[-MOST_ROWS:], lane, middle)
            is_better = lanes_less(maximum(below, above), least)
            best = select(is_better, middle, best)
            least = select(is_better, maximum(below, above), least)
            is_too_high = lanes_less(above, below)
            low = select(is_too_high, low, middle + splat(low, np.int32(1)))
            high = select(is_too_high, middle, high)
        store(cuts, lane, best)
        store(scores, lane, least)


@helper(inline=True)
def most_promising(at: At, level: int) -> int:
    """The open feature with the easiest even cut."""
    cuts, scores, best = at[0].open[level], at[0].scores[level], NONE
    for feature in range(at[0].features):
        is_open = cuts[feature] < cuts[at[0].padded + feature]
        if is_open and (best == NONE or scores[feature] < scores[best]):
            best = feature
    return best
