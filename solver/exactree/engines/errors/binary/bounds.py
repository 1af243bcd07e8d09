"""What is known of a node's branches without searching them."""

from typing import Any

from numba import int64
from numpy.typing import NDArray

from exactree.engines.errors.binary import pairs
from exactree.engines.errors.binary.columns import keep_distinct, pack_child, weigh, weight_of
from exactree.engines.errors.binary.pairs import LEAF, STUMP
from exactree.engines.errors.binary.space import WIDTH, SpacePointer
from exactree.engines.errors.jobs import UNREACHED
from exactree.runtime.kernels import Integers, helper
from exactree.runtime.vectors import greatest_lane, lane_count, load, maximum, splat, store

#: A rank ends in its question's number, which must leave room for any weight.
MOST_QUESTIONS = 2**12
MOST_WEIGHT = 2**50


@helper()
def pack(at: SpacePointer, level: int, question: int, side: int, planes: int) -> None:
    pack_child(at[0].columns, level, question, side, planes)


@helper()
def _weigh(
    at: SpacePointer, level: int, first: int, last: int, within: int, weights: Integers
) -> int:
    return weigh(at[0].columns, level, range(first, last), within, weights)


@helper()
def _count(at: SpacePointer, node: int, level: int, sheets: NDArray[Any]) -> int:
    """Fills sheets for the node itself or its packed child, and returns how many there are.

    Only the planes in which the node has entries get one.
    """
    columns, terms = at[0].columns, at[0].terms
    count, starts, filled = columns.counts[node], columns.starts[level], 0
    lines, length = pairs.sheet_shape(sheets, count)
    for plane in range(1 if terms.is_signed else terms.classes + 1):
        end = plane + 1 + terms.is_signed
        if columns.starts[node, plane] < columns.starts[node, end]:
            words, sheet = range(starts[plane], starts[end]), sheets[filled * lines * length :]
            pairs.fill_sheet(columns, level, words, starts[plane + 1], count, sheet)
            filled += 1
    return filled


@helper()
def _score(at: SpacePointer, sheets: NDArray[Any], filled: int, count: int) -> None:
    terms, merits = at[0].terms, at[0].merits
    if terms.is_signed:
        pairs.score_two_classes(sheets, count, merits)
    else:
        pairs.score_classes(
            sheets, filled - (terms.least_rows > 1), count, terms.least_rows, merits
        )


@helper()
def drop_useless_questions(at: SpacePointer, level: int) -> None:
    space = at[0]
    columns, terms = space.columns, space.terms
    first, last, least = terms.classes, terms.classes + 1, terms.least_rows
    if terms.least_rows == 1:
        # Dropping the question loses at most a branch's weight, so that must outweigh its price.
        first, last, least = int64(0), terms.classes, terms.question_price // terms.error_price + 1
    total = _weigh(at, level, first, last, int64(-1), space.line)
    for question in range(columns.counts[level]):
        space.line[question] = least <= space.line[question] <= total - least
    keep_distinct(columns, level, space.line)


@helper()
def leaf_cost(at: SpacePointer, level: int) -> int:
    columns, terms = at[0].columns, at[0].terms
    total = heaviest = 0
    for plane in range(terms.classes):
        words = range(columns.starts[level, plane], columns.starts[level, plane + 1])
        weight = weight_of(columns, level, words)
        total, heaviest = total + weight, max(heaviest, weight)
    return int(terms.error_price * (total - heaviest))


@helper()
def bound_by_stumps(at: SpacePointer, level: int) -> None:
    """Starts the lows, highs and ranks of all branches from their best leaves and stumps."""
    space = at[0]
    terms, count, everything = space.terms, space.columns.counts[level], int64(-1)
    classes, weights, doomed = terms.classes, space.weights[level], space.doomed[level]
    total = _weigh(at, level, int64(0), classes, everything, weights[1])
    lost = _weigh(at, level, classes + 1, classes + 2, everything, doomed[1])
    for question in range(count):
        weights[0, question] = total - weights[1, question]
        doomed[0, question] = lost - doomed[1, question]
        space.ranks[level, question] = question
    _score(at, space.node_sheets, _count(at, level, level, space.node_sheets), count)
    space.counted[0] = level
    depth, step = terms.depth - level - 1, terms.question_price
    for side in range(2):
        leaves, stumps = space.merits[2 * side + LEAF], space.merits[2 * side + STUMP]
        for question in range(count):
            leaves[question] = (weights[side, question] - leaves[question]) >> terms.is_signed
            stumps[question] = (weights[side, question] - stumps[question]) >> terms.is_signed
            space.ranks[level, question] += stumps[question] * MOST_QUESTIONS
        for size in range(space.frames[level + 1, WIDTH]):
            lows, highs = space.lows[level, side, size], space.highs[level, side, size]
            most = size if terms.question_size else (1 << min(depth, 2)) - 1
            # Any tree but a leaf or a stump has two questions, and gets the doomed weight wrong.
            stump_price = step if most >= 1 else UNREACHED
            deeper_price = 2 * step if most >= 2 else UNREACHED
            for question in range(count):
                leaf, stump = leaves[question], stumps[question]
                high = min(terms.error_price * leaf, terms.error_price * stump + stump_price)
                highs[question] = high
                lows[question] = min(
                    high, terms.error_price * doomed[side, question] + deeper_price
                )
            # The last vector's spare lanes must bound nothing.
            store(lows, count, splat(lows, -UNREACHED))


@helper()
def bound_by_depth_two(at: SpacePointer, level: int, question: int) -> None:
    """Finds both branches' best trees of depth two. Only the lighter branch is counted."""
    space = at[0]
    terms, count, sheets = space.terms, space.columns.counts[level], space.child_sheets
    if space.counted[0] != level:
        _count(at, level, level, space.node_sheets)
        space.counted[0] = level
    side = int64(space.weights[level, 1, question] < space.weights[level, 0, question])
    pack(at, level, question, side, terms.classes + 1)
    filled = _count(at, level, level + 1, sheets)
    _take_depth_two(at, level, question, side, filled)
    lines, length = pairs.sheet_shape(sheets, count)
    pairs.turn_to_sibling(space.node_sheets, sheets, filled * lines * length)
    _take_depth_two(at, level, question, 1 - side, filled)


@helper()
def _take_depth_two(at: SpacePointer, level: int, question: int, side: int, filled: int) -> None:
    space = at[0]
    terms, count, merits = space.terms, space.columns.counts[level], space.merits
    _score(at, space.child_sheets, filled, count)
    one_stump = two_stumps = splat(merits, 0)
    pitch = merits.shape[1]
    # The lanes past the last question hold dropped questions, which are as good as any.
    for first in range(0, count, lane_count(merits)):
        leaf_off, stump_off = load(merits, first), load(merits, pitch + first)
        leaf_on, stump_on = load(merits, 2 * pitch + first), load(merits, 3 * pitch + first)
        one_stump = maximum(one_stump, maximum(leaf_off + stump_on, stump_off + leaf_on))
        two_stumps = maximum(two_stumps, stump_off + stump_on)
    weight, price, step = (
        space.weights[level, side, question],
        terms.error_price,
        terms.question_price,
    )
    of_two = price * ((weight - greatest_lane(one_stump)) >> terms.is_signed) + 2 * step
    of_three = price * ((weight - greatest_lane(two_stumps)) >> terms.is_signed) + 3 * step
    # A deeper tree has three questions, and gets the doomed weight wrong.
    of_deeper = price * space.doomed[level, side, question] + 3 * step
    lows, highs = space.lows[level, side], space.highs[level, side]
    for size in range(2 * terms.question_size, space.frames[level + 1, WIDTH]):
        high = min(highs[size, question], of_two, UNREACHED if size == 2 else of_three)
        is_exact = size == 2 or terms.depth - level - 1 == 2
        highs[size, question] = high
        lows[size, question] = high if is_exact else max(lows[size, question], min(high, of_deeper))


@helper()
def bound_by_similarity(at: SpacePointer, level: int, question: int) -> None:
    """Raises the lows of a question's branches from those of all other branches of the node.

    A tree for one branch is a tree for another, and errs there at most on the rows that it adds.
    That fails if leaves need a least number of rows.
    """
    space = at[0]
    terms, count, both = space.terms, space.columns.counts[level], space.line
    weights, lows = space.weights[level], space.lows[level]
    own = splat(both, _weigh(at, level, int64(0), terms.classes, question, both))
    price, pitch = splat(both, terms.error_price), weights.shape[1]
    for size in range(2 * terms.question_size, space.frames[level + 1, WIDTH]):
        off = on = splat(both, 0)
        for first in range(0, count, lane_count(both)):
            # Each is named by the other question's side, and then by this one's.
            on_on = load(both, first)
            on_off, off_on = load(weights, pitch + first) - on_on, own - on_on
            off_off = load(weights, first) - off_on
            low_off, low_on = load(lows[0, size], first), load(lows[1, size], first)
            off = maximum(off, maximum(low_off - price * off_on, low_on - price * on_on))
            on = maximum(on, maximum(low_off - price * off_off, low_on - price * on_off))
        lows[0, size, question] = max(lows[0, size, question], greatest_lane(off))
        lows[1, size, question] = max(lows[1, size, question], greatest_lane(on))
