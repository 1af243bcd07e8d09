"""The best stump on each side of every question, from the weights of all pairs of questions.

A *sheet* holds one plane's weights, with a lane for each question. Its first two lines are for the
question's two branches. Line 2 + h is for the entries on the second branch of both it and h.
Two classes share one sheet, in which the second class counts as negative.
"""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from exactree.engines.errors.binary.columns import Columns, weight_of
from exactree.runtime.kernels import Integers, helper
from exactree.runtime.vectors import (
    Vector,
    lane_count,
    lanes_less,
    load,
    maximum,
    minimum,
    popcounts,
    select,
    splat,
    store,
)

#: The lines of `merits`: what a leaf and the best stump get right on the first branch. Those of
#: the second branch follow. With two classes, merit is the weight right less the weight wrong.
LEAF, STUMP = 0, 1


@helper(inline=True)
def sheet_shape(sheets: NDArray[Any], count: int) -> tuple[int, int]:
    """The lines of a sheet for so many questions, and the length of a line."""
    lanes = lane_count(sheets)
    return 2 + (count + 3) // 4 * 4, (count + lanes - 1) // lanes * lanes


@helper(inline=True)
def fill_sheet(
    columns: Columns, level: int, words: range, negative_from: int, count: int, sheet: NDArray[Any]
) -> None:
    bits, weights = columns.bits[level], columns.weights[level]
    lines, length = sheet_shape(sheet, count)
    total = weight_of(columns, level, range(words.start, negative_from))
    total -= weight_of(columns, level, range(negative_from, words.stop))
    factors = columns.factors
    for word in words:
        factors[word] = weights[word] if word < negative_from else -weights[word]
    pitch, zero = bits.shape[1], splat(bits, 0)
    for first in range(0, length, lane_count(bits)):
        second_branch = zero
        for word in words:
            column = load(bits, word * pitch + first)
            second_branch += popcounts(column) * splat(bits, factors[word])
        store(sheet, first, splat(bits, total) - second_branch)
        store(sheet, length + first, second_branch)
        # Four lines at once share each load, and give the processor independent work.
        for line in range(2, lines, 4):
            a = b = c = d = zero
            for word in words:
                column, others = load(bits, word * pitch + first), bits[uint64(word)]
                factor = splat(bits, factors[uint64(word)])
                a += popcounts(column & splat(bits, others[uint64(line - 2)])) * factor
                b += popcounts(column & splat(bits, others[uint64(line - 1)])) * factor
                c += popcounts(column & splat(bits, others[uint64(line)])) * factor
                d += popcounts(column & splat(bits, others[uint64(line + 1)])) * factor
            store(sheet, line * length + first, a)
            store(sheet, (line + 1) * length + first, b)
            store(sheet, (line + 2) * length + first, c)
            store(sheet, (line + 3) * length + first, d)


@helper(inline=True)
def turn_to_sibling(parent: NDArray[Any], child: NDArray[Any], size: int) -> None:
    for at in range(0, size, lane_count(child)):
        store(child, at, load(parent, at) - load(child, at))


@helper(inline=True)
def score_two_classes(sheet: NDArray[Any], count: int, merits: Integers) -> None:
    """A stump with sums x and t - x has merit max(|t|, |2x - t|), so only the extreme x matter."""
    _, length = sheet_shape(sheet, count)
    pitch, zero = merits.shape[1], splat(sheet, 0)
    for first in range(0, length, lane_count(sheet)):
        least_off = most_off = least_on = most_on = zero
        for other in range(count):
            on = load(sheet, (2 + other) * length + first)
            off = splat(sheet, sheet[uint64(length + other)]) - on
            least_on, most_on = minimum(least_on, on), maximum(most_on, on)
            least_off, most_off = minimum(least_off, off), maximum(most_off, off)
        for side, (least, most) in enumerate(((least_off, most_off), (least_on, most_on))):
            total = load(sheet, side * length + first)
            leaf = maximum(total, zero - total)
            stump = maximum(most - (total - most), (total - least) - least)
            store(merits, (2 * side + LEAF) * pitch + first, leaf)
            store(merits, (2 * side + STUMP) * pitch + first, stump)


@helper(inline=True)
def score_classes(
    sheets: NDArray[Any], classes: int, count: int, least_rows: int, merits: Integers
) -> None:
    """If `least_rows` is above 1, a sheet that counts rows follows those of the classes."""
    lines, length = sheet_shape(sheets, count)
    area, pitch, zero = lines * length, merits.shape[1], splat(sheets, 0)
    end, least = classes * area, splat(sheets, least_rows)
    for first in range(0, length, lane_count(sheets)):
        leaf_off = leaf_on = zero
        for start in range(0, end, area):
            leaf_off = maximum(leaf_off, load(sheets, start + first))
            leaf_on = maximum(leaf_on, load(sheets, start + length + first))
        stump_off, stump_on = leaf_off, leaf_on
        for other in range(count):
            a = b = c = d = zero
            for start in range(0, end, area):
                w, x, y, z = _quarters(sheets, start, length, first, other)
                a, b, c, d = maximum(a, w), maximum(b, x), maximum(c, y), maximum(d, z)
            off, on = a + b, c + d
            if least_rows > 1:
                w, x, y, z = _quarters(sheets, end, length, first, other)
                off = select(lanes_less(minimum(w, x), least), zero, off)
                on = select(lanes_less(minimum(y, z), least), zero, on)
            stump_off, stump_on = maximum(stump_off, off), maximum(stump_on, on)
        barred = 0
        if least_rows > 1:
            fewer = minimum(load(sheets, end + first), load(sheets, end + length + first))
            barred = lanes_less(fewer, least)
        for line, merit in enumerate((leaf_off, stump_off, leaf_on, stump_on)):
            store(merits, line * pitch + first, select(barred, zero, merit))


@helper(inline=True)
def _quarters(
    sheets: NDArray[Any], start: int, length: int, first: int, other: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """The weights on either side of `other`: in each question's first branch, then its second."""
    on = load(sheets, start + (2 + other) * length + first)
    off = splat(sheets, sheets[uint64(start + length + other)]) - on
    return off, load(sheets, start + first) - off, on, load(sheets, start + length + first) - on
